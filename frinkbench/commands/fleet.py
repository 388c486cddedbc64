from pathlib import Path
from typing import Annotated

import typer

from frinkbench.commands.options import DEFAULT_BENCH_DIR, BenchDir
from frinkbench.commands.output import say
lazy from frinkbench.fleet.run import read_fleet, run_fleet
lazy from frinkbench.ledger.bench import open_bench
lazy from frinkbench.ledger.tree import json_names
lazy from frinkbench.model.figures import counted
lazy from frinkbench.text import printable
lazy from frinkbench.views.publish import publish


def command(
    suite_args: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[-- SUITE OPTIONS]", help="Passed to `frinkbench suite` on every host."
        ),
    ] = None,
    file: Annotated[
        Path | None, typer.Option("--hosts", metavar="FILE", help="The fleet file.")
    ] = None,
    addresses: Annotated[
        list[str] | None,
        typer.Option(
            "--host", metavar="ADDRESS", help="An SSH alias or user@host:port. Repeatable."
        ),
    ] = None,
    ssh_config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="In place of ~/.ssh/config.")
    ] = None,
    accept_new_keys: Annotated[
        bool, typer.Option("--accept-new-keys", help="Trust a host met for the first time.")
    ] = False,
    bench_dir: BenchDir = DEFAULT_BENCH_DIR,
) -> None:
    """Run the suite on many machines over SSH, and render once."""
    fleet = read_fleet(file, addresses or [], ssh_config)
    bench = open_bench(bench_dir)
    visits = run_fleet(bench, fleet, suite_args or [], accept_new_keys=accept_new_keys, say=say)
    if json_names(bench.receipts_folder):
        publish(bench, say)
    for visit in visits:
        problems = "".join(f"; FAILED: {problem}" for problem in visit.problems)
        print(
            printable(f"{visit.host.ssh}: {counted(len(visit.fetched), 'new receipt')}{problems}")
        )
    raise typer.Exit(1 if any(visit.problems for visit in visits) else 0)
