from pathlib import Path
from typing import Annotated

import typer

from frinkbench.commands.options import DEFAULT_BENCH_DIR, BaselineName, BenchDir, SubjectName
from frinkbench.commands.output import say
lazy from frinkbench.measure.discover import Request
lazy from frinkbench.views.start import init

Command = Annotated[str | None, typer.Option(metavar="CMD", help="By default, looked for on PATH.")]


def command(
    models: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where to look for GGUFs. By default, here.")
    ] = None,
    hub_models: Annotated[
        list[str] | None,
        typer.Option(
            "--hf", metavar="OWNER/REPO/FILE", help="A model on Hugging Face. Repeatable."
        ),
    ] = None,
    subject: Command = None,
    baseline: Command = None,
    subject_name: SubjectName = None,
    baseline_name: BaselineName = None,
    backend: Annotated[
        str | None, typer.Option(metavar="NAME", help="By default, the one that both would use.")
    ] = None,
    bench_dir: BenchDir = DEFAULT_BENCH_DIR,
) -> None:
    """Start a ledger: suite.json, RESULTS.md and the commit hook."""
    engines = (subject, baseline, subject_name, baseline_name)
    init(Request(bench_dir, models, hub_models or [], *engines, backend), say)
