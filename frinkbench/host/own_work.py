"""CPU time that is frinkbench's own, and so is no sign of a busy machine."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil

_BUSY_PERCENT = 10

_accounts: list[Account] = []


class Account:
    """One server's CPU time. The system credits it to us only in part, and only once it is dead."""

    def __init__(self) -> None:
        self.pid: int | None = None
        self.uncredited = 0.0

    @contextmanager
    def following(self, pid: int) -> Iterator[None]:
        self.pid = pid
        try:
            yield
        finally:
            self.pid, self.uncredited = None, family_cpu_seconds(pid) + _credited()


@contextmanager
def adopted() -> Iterator[Account]:
    """To be left after the server has been killed and waited for."""
    account = Account()
    _accounts.append(account)
    try:
        yield account
    finally:
        account.uncredited = max(account.uncredited - _credited(), 0)


def own_cpu_seconds() -> float:
    living = sum(family_cpu_seconds(account.pid) for account in _accounts if account.pid)
    return _credited() + living + sum(account.uncredited for account in _accounts)


def family_cpu_seconds(pid: int) -> float:
    total = 0.0
    with suppress(psutil.Error):
        root = psutil.Process(pid)
        for member in (root, *root.children(recursive=True)):
            with suppress(psutil.Error):
                total += sum(member.cpu_times()[:4])
    return total


def busiest_process(seconds: float) -> str | None:
    """The one, not ours, that uses the most CPU over this time, such as `cc1plus (pid 4242)`."""
    ours = {os.getpid(), *(child.pid for child in psutil.Process().children(recursive=True))}
    list(psutil.process_iter(["cpu_percent"]))
    time.sleep(seconds)
    others = (
        p.info for p in psutil.process_iter(["cpu_percent", "name", "pid"]) if p.pid not in ours
    )
    busiest = max(others, key=lambda info: info["cpu_percent"] or 0, default=None)
    if busiest is None or (busiest["cpu_percent"] or 0) < _BUSY_PERCENT:
        return None
    return f"{busiest['name']} (pid {busiest['pid']})"


def _credited() -> float:
    return sum(os.times()[:4])
