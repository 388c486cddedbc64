"""A pyinfra connector over the user's own `ssh`, which alone decides whom to trust.

Importing this module starts gevent.
"""

# ruff: noqa: E402
from gevent import monkey

monkey.patch_all()

import os
import re
import shlex
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pyinfra.api import Config, Inventory, State
from pyinfra.api.output import set_echo
from pyinfra.connectors.local import LocalConnector
from pyinfra.connectors.util import run_local_process

from frinkbench.fleet.link import LinkDown, Reply
from frinkbench.text import printable

_WITH_PORT = re.compile(r"((?:.*@)?)(?:([^:@]+)|\[(.+)\]):(\d{1,5})")
_SSH_ITSELF_FAILED = 255
# ssh keeps the first value that it reads. Unlike its options, a file also reaches the jump hosts.
_CONFIG = """\
BatchMode yes
StrictHostKeyChecking {policy}
{own}
Match all
ConnectTimeout 15
ServerAliveInterval 15
"""
_USUAL_CONFIG = "Include ~/.ssh/config\nInclude /etc/ssh/ssh_config"
_ONLY_A_COMMAND = ("-T", "-oRemoteCommand=none", "-oClearAllForwardings=yes")
# An ssh that a ProxyCommand starts has none of our settings, and must not wait for an answer.
_NEVER_ASK = ("env", "SSH_ASKPASS_REQUIRE=force", "SSH_ASKPASS=false")
# A login script may print before a file does.
_FILE_FOLLOWS = "frinkbench-file:"


class OpenSsh(LocalConnector):  # type: ignore[misc]
    """All of a host's commands share one connection."""

    def __init__(self, state: Any, host: Any) -> None:
        super().__init__(state, host)
        folder = Path(host.data.folder)
        self._scratch = Path(tempfile.mkdtemp(dir=folder))
        self._options = ["-F", str(folder / "config"), "-S", str(self._scratch / "link")]
        self._address = host.data.address
        if parts := _WITH_PORT.fullmatch(self._address):
            self._address = parts[1] + (parts[2] or parts[3])
            self._options += ["-p", parts[4]]

    def connect(self) -> None:
        self.disconnect()
        # The connection stays behind, and would hold a pipe open.
        if self._ssh(["-oControlMaster=yes", "-oControlPersist=60"], "true", ">/dev/null 2>&1")[0]:
            # Only a plain ssh passes on what a jump host's has said.
            status, output = self._ssh(["-oControlMaster=no"], "true", "")
            if status:
                raise LinkDown(_why_not(output.stderr))

    def disconnect(self) -> None:
        self._ssh(["-O", "exit"], "", ">/dev/null 2>&1")

    def run(self, script: str, *, echo: bool = False, redirect: str = "") -> Reply:
        remote = shlex.join(["sh", "-c", script])
        status, output = self._ssh(["-oControlMaster=no"], remote, redirect, echo=echo)
        if status == _SSH_ITSELF_FAILED:
            raise LinkDown("the connection dropped")
        return Reply(status == 0, output.stdout_lines, output.stderr_lines)

    def put(self, data: bytes, path: str) -> None:
        (self._scratch / "file").write_bytes(data)
        self._transfer(f"cat >{shlex.quote(path)}", "<")

    def get(self, path: str, limit: int) -> bytes:
        self._transfer(f"printf {_FILE_FOLLOWS}; head -c {limit + 1} <{shlex.quote(path)}", ">")
        with (self._scratch / "file").open("rb") as file:
            return file.read(2 * limit).partition(_FILE_FOLLOWS.encode())[2][: limit + 1]

    def _transfer(self, script: str, direction: str) -> None:
        reply = self.run(script, redirect=direction + shlex.quote(str(self._scratch / "file")))
        if not reply.succeeded:
            raise LinkDown(f"a file cannot be copied: {' '.join(reply.stderr[-2:])[-300:]}")

    def _ssh(self, options: list[str], remote: str, redirect: str, *, echo: bool = False) -> Any:
        ssh = ["ssh", *self._options, *_ONLY_A_COMMAND, *options, "--", self._address]
        command = f"exec {shlex.join([*_NEVER_ASK, *ssh, *filter(None, [remote])])} {redirect}"
        prefix = f"[{self.host.data.address}] "
        return run_local_process(command, print_output=echo, print_prefix=prefix)


def on_every_host[T](
    addresses: list[str],
    ssh_config: str | None,
    visit: Callable[[str, OpenSsh], T],
    *,
    accept_new_keys: bool,
    say: Callable[[str], None],
) -> list[T]:
    """Visit all at once, in pyinfra's pool. The results are in the order of the addresses."""
    set_echo(lambda line, **_: say(printable(line)))
    own = os.fsdecode(Path(ssh_config).read_bytes()) if ssh_config else _USUAL_CONFIG
    config = _CONFIG.format(policy="accept-new" if accept_new_keys else "yes", own=own)
    # A socket's path must be short, and macOS's own temporary folder is not.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        Path(folder, "config").write_bytes(os.fsencode(config))
        hosts = [(f"host{n}", {"address": a, "folder": folder}) for n, a in enumerate(addresses)]
        inventory = Inventory((hosts, {}))
        for host in inventory:
            host.connector_cls = OpenSsh
        state = State(inventory, Config(PARALLEL=len(hosts)))
        links = [host.connector for host in inventory]
        try:
            return list(
                state.pool.map(lambda pair: visit(*pair), zip(addresses, links, strict=True))
            )
        finally:
            state.pool.kill()
            for link in links:
                link.disconnect()


def _why_not(log: str) -> str:
    if changed := re.search(r"Host key for (\S+) has changed", log):
        return f"the host key has CHANGED for {changed[1]}. If you expected that, run ssh-keygen -R"
    if unknown := re.search(r"No .* host key is known for (\S+)", log):
        way_out = "Connect once with ssh, or give --accept-new-keys"
        return f"the host key is unknown for {unknown[1]}. {way_out}"
    return " ".join(log.strip().splitlines()[-3:])[-400:] or "ssh failed"
