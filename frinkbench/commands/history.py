from typing import Annotated

import typer

from frinkbench.commands import options
from frinkbench.commands.options import DEFAULT_BENCH_DIR, BenchDir
lazy from frinkbench.api import load
lazy from frinkbench.ledger.clock import refuse_future_receipts
lazy from frinkbench.views.terminal.history import history


def command(
    model: options.ModelFilter = None,
    machine: options.MachineFilter = None,
    backend: options.BackendFilter = None,
    test: options.TestFilter = None,
    metric: options.MetricFilter = "",
    last: Annotated[int, typer.Option(min=0, metavar="N", help="Receipts a cell; 0 for all.")] = 10,
    bench_dir: BenchDir = DEFAULT_BENCH_DIR,
) -> None:
    """Show each cell across versions."""
    refuse_future_receipts(ledger := load(bench_dir))
    for block in history(ledger, options.filters(model, machine, backend, test, metric), last):
        print(block)
