from pathlib import Path
from typing import Annotated

import typer

from frinkbench.commands.options import (
    DEFAULT_BENCH_DIR,
    BaselineName,
    BenchDir,
    SubjectName,
    once,
    published,
)
from frinkbench.commands.output import out, say
lazy from frinkbench.files import shown
lazy from frinkbench.importing.request import Request
lazy from frinkbench.ledger.bench import open_bench
lazy from frinkbench.ledger.intake import import_results
lazy from frinkbench.views.paste import comparison_table
lazy from frinkbench.views.publish import publish


def command(
    subject: Annotated[
        list[Path],
        typer.Option(callback=once, metavar="FILE", help="The results. - is standard input."),
    ],
    baseline: Annotated[
        list[Path] | None,
        typer.Option(callback=once, metavar="FILE", help="The baseline's output."),
    ] = None,
    host: Annotated[
        str | None,
        typer.Option(
            callback=published, metavar="LABEL", help="The machine, where the file does not say."
        ),
    ] = None,
    backend: Annotated[
        str | None,
        typer.Option(
            callback=published, metavar="NAME", help="The backend, where the file leaves it open."
        ),
    ] = None,
    across: Annotated[
        list[str] | None,
        typer.Option(metavar="FIELD", help="Pair rows that differ in this, such as fa or gpu."),
    ] = None,
    baseline_rev: Annotated[
        str | None,
        typer.Option(metavar="COMMIT", help="This build's rows in the file are the baseline."),
    ] = None,
    subject_name: SubjectName = None,
    baseline_name: BaselineName = None,
    date: Annotated[
        str | None, typer.Option(metavar="YYYY-MM-DD", help="Orders a file that has no dates.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show the table, and write nothing.")
    ] = False,
    bench_dir: BenchDir = DEFAULT_BENCH_DIR,
) -> None:
    """Turn the output of llama-bench or llama-benchy into receipts, and render."""
    request = Request(
        subject=subject[0],
        baseline=baseline[0] if baseline else None,
        baseline_rev=baseline_rev,
        names=(subject_name, baseline_name),
        host=host,
        backend=backend,
        date=date,
        across=across or [],
    )
    bench = open_bench(bench_dir)
    intake = import_results(bench, request, say, dry_run=dry_run)
    if dry_run:
        out(comparison_table(intake.receipts, bench))
    else:
        publish(bench, say)
    for path in intake.added:
        out(shown(path))
    say(intake.account)
