"""Run the suite on every host at once, and bring the receipts home."""

import shutil
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from frinkbench.config.section import read_section
from frinkbench.errors import Refusal
from frinkbench.files import resolved, shown
from frinkbench.fit.target import load_target
from frinkbench.fleet.bundle import bundle
from frinkbench.fleet.hosts import Fleet, FleetHost
from frinkbench.fleet.link import Link
from frinkbench.fleet.visit import Visit
from frinkbench.ledger.bench import Bench
from frinkbench.ledger.cells import Ledger
from frinkbench.ledger.clock import refuse_future_receipts
from frinkbench.ledger.shelf import Shelf, plain_shelf
from frinkbench.ledger.store import check_writable
lazy from frinkbench.fleet.ssh import on_every_host


def read_fleet(file: Path | None, addresses: list[str], ssh_config: Path | None) -> Fleet:
    """With both, the addresses pick hosts from the file, and those not in it are added."""
    if file is None and not any(addresses):
        raise Refusal("name the hosts with --hosts FILE, or with --host ADDRESS")
    listed = read_section(Fleet, file) if file else None
    known = {host.ssh: host for host in listed.hosts} if listed else {}
    picked = [known.get(name) or FleetHost(ssh=name) for name in dict.fromkeys(addresses) if name]
    config = ssh_config
    if config is None and file and listed and listed.ssh_config:
        config = resolved(file.parent, listed.ssh_config)
    if config and not config.is_file():
        raise Refusal(f"there is no SSH configuration at {config}")
    return Fleet(hosts=picked or list(known.values()), ssh_config=str(config) if config else None)


def run_fleet(
    bench: Bench,
    fleet: Fleet,
    suite_args: list[str],
    *,
    accept_new_keys: bool,
    say: Callable[[str], None],
) -> list[Visit]:
    if find_spec("pyinfra") is None:
        raise Refusal("`fleet` needs pyinfra. Install frinkbench with its [fleet] extra.")
    if shutil.which("ssh") is None:
        raise Refusal("`fleet` connects with OpenSSH's `ssh`, and there is none on PATH")
    if not bench.suite.models:
        raise Refusal(
            f"{shown(bench.suite_path)} lists no models. Start one with `frinkbench init`."
        )
    ledger, hosts = Ledger(bench), {host.ssh: host for host in fleet.hosts}
    refuse_future_receipts(ledger)
    check_writable(bench.receipts_folder)
    targets = {
        host.ssh: load_target(host.target, bench.folder) for host in fleet.hosts if host.target
    }

    def visit_host(address: str, link: Link) -> Visit:
        visit = Visit(hosts[address], link, bench.receipts_folder, str(bench.folder), say)
        visit.make(partial(bundle, ledger, visit.host, targets.get(address)), suite_args)
        say(f"[{address}] {'FAILED' if visit.problems else 'done'}")
        return visit

    visits = on_every_host(
        list(hosts), fleet.ssh_config, visit_host, accept_new_keys=accept_new_keys, say=say
    )
    _warn_of_look_alikes(visits, say)
    return visits


def _warn_of_look_alikes(visits: list[Visit], say: Callable[[str], None]) -> None:
    makers: dict[object, set[str]] = defaultdict(set)
    for visit in visits:
        for receipt in visit.fetched.values():
            shelf = Shelf.of(plain_shelf(receipt))
            makers[shelf.machine.hardware, shelf.first_key.row].add(visit.host.ssh)
    for alike in sorted({tuple(sorted(hosts)) for hosts in makers.values() if len(hosts) > 1}):
        say(
            f"{' and '.join(alike)} look like one machine, so only the last to finish is shown. "
            "To show each, give it a `machine` in the fleet file."
        )
