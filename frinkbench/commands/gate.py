from typing import Annotated

import typer

from frinkbench.commands import options
from frinkbench.commands.options import DEFAULT_BENCH_DIR, BenchDir, fraction
from frinkbench.commands.output import say
lazy from frinkbench.api import load
lazy from frinkbench.regression.gate import gate
lazy from frinkbench.views.terminal.gate import findings_text


def command(
    version: Annotated[
        str | None, typer.Option(metavar="BUILD", help="Compare with this version of the subject.")
    ] = None,
    revision: Annotated[
        str | None,
        typer.Option("--rev", metavar="REV", help="Compare with the ledger at a git revision."),
    ] = None,
    threshold: Annotated[
        float,
        typer.Option(
            parser=fraction, metavar="PERCENT", show_default="5%", help="The slowdown to tolerate."
        ),
    ] = 0.05,
    allow_empty: Annotated[
        bool, typer.Option("--allow-empty", help="Pass even if nothing could be compared.")
    ] = False,
    model: options.ModelFilter = None,
    machine: options.MachineFilter = None,
    backend: options.BackendFilter = None,
    test: options.TestFilter = None,
    metric: options.MetricFilter = "",
    bench_dir: BenchDir = DEFAULT_BENCH_DIR,
) -> None:
    """Exit 1 if a cell is below its standing level, or too noisy to tell."""
    findings = gate(
        load(bench_dir),
        options.filters(model, machine, backend, test, metric),
        threshold,
        version,
        revision,
    )
    print(findings_text(findings))
    if findings.is_empty and not allow_empty:
        say("Nothing was compared, and that is not a pass. Measure again, or give --allow-empty.")
    raise typer.Exit(0 if findings.passed(allow_empty=allow_empty) else 1)
