"""One host's turn: fetch what it still holds, set it up, run the suite there, fetch the rest.

A receipt waits in the host's outbox until it is safely in the ledger, so a dropped connection
loses nothing.
"""

import posixpath
import shlex
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path

from frinkbench.errors import Refusal
from frinkbench.fleet.bundle import requirements
from frinkbench.fleet.hosts import FleetHost
from frinkbench.fleet.link import Link, LinkDown
from frinkbench.ledger.clock import check_not_future
from frinkbench.ledger.parse import RECEIPT_LIMIT, InvalidReceipt, parse_receipt
from frinkbench.ledger.store import add_receipt
from frinkbench.model.receipt import Receipt

_OUTBOX = "benchmarks/receipts/engine"
_MOST_RECEIPTS = 10_000


@dataclass
class Visit:
    host: FleetHost
    link: Link
    receipts_folder: Path
    ledger_id: str
    say: Callable[[str], None]
    fetched: dict[Path, Receipt] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)

    def make(self, bundle: Callable[[Iterable[Path]], bytes], suite_args: list[str]) -> None:
        started = False
        try:
            self.link.connect()
            self._shell("the work folder cannot be made", f"mkdir -p {_OUTBOX}")
            self._fetch()
            python = self._set_up(bundle(self.fetched))
            started = True
            self._measure(python, suite_args)
            self._fetch()
        except (LinkDown, Refusal) as error:
            self.problems.append(str(error))
            if started and isinstance(error, LinkDown):
                with suppress(LinkDown, Refusal):
                    self.link.connect()
                    self._fetch()

    @property
    def _folder(self) -> str:
        # Hosts may share a home folder, and each needs an outbox of its own.
        name = sha256(f"{self.ledger_id} {self.host.ssh}".encode()).hexdigest()[:16]
        return posixpath.join(self.host.workdir.removeprefix("~/"), name)

    def _script(self, body: str) -> str:
        folder = shlex.quote(posixpath.join(".", self._folder))
        exports = "".join(f"export {k}={shlex.quote(v)}; " for k, v in self.host.env.items())
        return f"set -e; {exports}mkdir -p {folder}; cd {folder}; {body}"

    def _shell(self, failure: str, body: str) -> list[str]:
        reply = self.link.run(self._script(body))
        if not reply.succeeded:
            raise Refusal(f"{failure}: {' '.join(reply.stderr[-4:])[-600:]}")
        return reply.stdout

    def _set_up(self, bundle: bytes) -> str:
        """Returns the shell word for a Python that can run the bundle."""
        name = self.host.python
        in_home = "/" in name and not name.startswith("/")
        python = '"$HOME"/' + shlex.quote(name.removeprefix("~/")) if in_home else shlex.quote(name)
        self.link.put(bundle, f"{self._folder}/bundle.zip")
        too_old = "import sys; sys.exit(sys.version_info < (3, 15) and sys.version)"
        self._shell(
            "Python 3.15 or later is needed (see `python` in the fleet file)",
            f"{python} -c {shlex.quote(too_old)}; rm -rf code known; "
            f"{python} -m zipfile -e bundle.zip .; "
            f"mkdir -p known; ln -sfn ../../../known {_OUTBOX}/known",
        )
        if not self.host.install:
            return python
        needs = shlex.join(requirements())
        venv = f"venv-{sha256(f'{name} {needs}'.encode()).hexdigest()[:8]}"
        self.say(f"[{self.host.ssh}] checking frinkbench's dependencies")
        self._shell(
            "frinkbench's dependencies cannot be installed",
            f"if [ ! -e {venv}/ready ]; then rm -rf venv-*; {python} -m venv {venv}; "
            f"{venv}/bin/python -m pip install --quiet {needs}; touch {venv}/ready; fi",
        )
        return f"{venv}/bin/python"

    def _measure(self, python: str, suite_args: list[str]) -> None:
        host = self.host
        root = host.root if host.root.startswith("~") else posixpath.join("~", host.root)
        args = ["suite", "--no-render", "--for-fleet", f"--root={root}", *suite_args]
        args += [f"--backend={backend}" for backend in host.backends]
        args += [f"--machine={host.machine}"] if host.machine else []
        args += [f"--target={host.target_name}"] if host.target else []
        # Its stdout names receipts by their paths there, which mean nothing here.
        quiet = "" if "--dry-run" in suite_args else " >/dev/null"
        reply = self.link.run(
            self._script(f"exec {python} code {shlex.join(args)}{quiet}"), echo=True
        )
        if not reply.succeeded:
            self.problems.append("the suite failed there (see its lines above)")

    def _fetch(self) -> None:
        """The name of a receipt in the ledger comes from its content, never from the host."""
        listing = self._shell(
            "the outbox cannot be listed", f"find {_OUTBOX} -type f -name '*.json'"
        )
        for name in sorted(listing)[:_MOST_RECEIPTS]:
            if not name.startswith(f"{_OUTBOX}/"):
                continue  # A login script's chatter.
            data = self.link.get(f"{self._folder}/{name}", RECEIPT_LIMIT)
            try:
                receipt = _measured_receipt(data)
            except InvalidReceipt as invalid:
                self.problems.append(
                    f"refused {name!r}, now in {self._folder}/refused: {invalid}"[:600]
                )
                clear = f"mkdir -p refused; mv {shlex.quote(name)} refused/"
            else:
                path, is_new = add_receipt(self.receipts_folder, receipt)
                self.fetched |= {path: receipt} if is_new else {}
                clear = f"rm {shlex.quote(name)}"
            self._shell("the outbox cannot be cleared", clear)


def _measured_receipt(data: bytes) -> Receipt:
    receipt = parse_receipt(data)
    if receipt.origin != "measured":
        raise InvalidReceipt(["not a receipt that `frinkbench suite` makes"])
    try:
        check_not_future(receipt, "the receipt")
    except Refusal as refusal:
        raise InvalidReceipt([str(refusal)]) from refusal
    return receipt
