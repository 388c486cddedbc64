import sys
from enum import StrEnum
from itertools import chain
from typing import Annotated

import typer

from frinkbench.commands import options
from frinkbench.commands.options import DEFAULT_BENCH_DIR, BenchDir
lazy from frinkbench.api import load, records
lazy from frinkbench.views.export import write_csv, write_json


class Format(StrEnum):
    JSON = "json"
    CSV = "csv"


def command(
    format: Annotated[
        Format, typer.Option(case_sensitive=False, help="What to print.")
    ] = Format.JSON,
    everything: Annotated[bool, typer.Option("--all", help="Superseded receipts too.")] = False,
    metric: Annotated[str, typer.Option(metavar="NAME", help="What the records hold.")] = "speed",
    model: options.ModelFilter = None,
    machine: options.MachineFilter = None,
    backend: options.BackendFilter = None,
    test: options.TestFilter = None,
    bench_dir: BenchDir = DEFAULT_BENCH_DIR,
) -> None:
    """Print the current rows as JSON or CSV."""
    rows = records(
        load(bench_dir),
        options.filters(model, machine, backend, test, metric),
        superseded=everything,
    )
    first = next(rows)  # A refusal comes before any output.
    (write_csv if format is Format.CSV else write_json)(chain([first], rows), sys.stdout)
