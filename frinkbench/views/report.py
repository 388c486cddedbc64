"""Write the explorer page and the charts."""

from importlib.util import find_spec
from pathlib import Path

from frinkbench.errors import Refusal
from frinkbench.files import shown, write_atomically
from frinkbench.ledger.bench import open_bench
from frinkbench.ledger.cells import load_ledger
from frinkbench.views.html.page import report_page
from frinkbench.views.pivot.build import build_pivot
lazy from frinkbench.views.charts.files import charts


def write_report(bench_dir: Path, page: Path | None, chart_folder: Path | None) -> list[Path]:
    if page is None and chart_folder is None:
        raise Refusal("give --output FILE for the page, --charts DIR for the SVGs, or both")
    if page and page.suffix.lower() in (".md", ".json"):
        raise Refusal(f"--output {shown(page)} would be overwritten with HTML. Name an .html file.")
    if chart_folder and find_spec("matplotlib") is None:
        raise Refusal("--charts needs matplotlib. Install frinkbench with its [charts] extra.")
    ledger = load_ledger(open_bench(bench_dir))
    pivot = build_pivot(ledger)
    files = {page: report_page(ledger, pivot).encode(errors="replace")} if page else {}
    if chart_folder:
        files |= {chart_folder / name: svg for name, svg in charts(ledger, pivot).items()}
        if not files:
            raise Refusal("no speed that suite.json lists has been measured, so there is no chart")
    for path, data in files.items():
        write_atomically(path, data)
    return list(files)
