from pathlib import Path
from typing import Annotated

import typer

from frinkbench.commands.options import DEFAULT_BENCH_DIR, BenchDir
lazy from frinkbench.files import shown
lazy from frinkbench.views.report import write_report


def command(
    output: Annotated[
        str | None, typer.Option("--output", "-o", metavar="FILE", help="The HTML page to write.")
    ] = None,
    charts: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A folder for SVG charts, light and dark.")
    ] = None,
    bench_dir: BenchDir = DEFAULT_BENCH_DIR,
) -> None:
    """Write one self-contained HTML page, and charts for a README."""
    page = Path(output) if output else None
    if output and (output.endswith("/") or Path(output).is_dir()):
        page = Path(output, "index.html")
    for path in write_report(bench_dir, page, charts):
        print(shown(path))
