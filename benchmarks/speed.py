"""Time whole commands against two yardsticks, in one run.

    python benchmarks/speed.py [--sizes 100,10000,100000] [--model FILE.gguf] [--targets-only]
                               [--formats frink,own]

I is Python importing typer, jinja2 and pydantic. L is a bare loop that reads each receipt and calls
json.loads. Each timed command alternates with its yardstick, and medians are reported.
The ledgers come from ledgers.py.
Exits 1 if a target is missed.
"""

import argparse
import compileall
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from itertools import count
from pathlib import Path
from statistics import median

from harness import FRINKBENCH, REPOSITORY, expect, finish, scratch
from ledgers import frink_receipt, own_receipts, write_ledger

IMPORTS = [sys.executable, "-c", "import typer, jinja2; from pydantic import BaseModel"]
BARE_LOOP = [
    sys.executable,
    "-c",
    "import json, os\n"
    "for entry in os.scandir('benchmarks/receipts/engine'):\n"
    "    if entry.is_file():\n"
    "        with open(entry.path, 'rb') as file: json.loads(file.read())",
]
ONE_ROW = "| model | backend | test | t/s |\n|-|-|-|-|\n| m | CPU | pp512 | {}.5 ± 0.1 |\n"
_serial = count(1)


def run(argv: list[str]) -> tuple[float, float]:
    """Seconds, and the largest process's peak resident megabytes."""
    started = time.perf_counter()
    child = subprocess.Popen(argv, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    seconds = time.perf_counter() - started
    child.returncode = os.waitstatus_to_exitcode(status)
    assert child.returncode == 0 or (child.returncode == 1 and argv[0] == FRINKBENCH), argv
    return seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def report(
    name: str,
    argv: list[str],
    unit: str,
    runs: int,
    target: float | None = None,
    prepare: Callable[[], None] = lambda: None,
) -> None:
    timings = []
    for _ in range(runs):
        prepare()
        timings.append((*run(argv), run(IMPORTS if unit == "I" else BARE_LOOP)[0]))
    seconds, megabytes, yardstick = map(median, zip(*timings, strict=True))
    ratio = seconds / yardstick
    goal = f"≤ {target} {unit}" if target else ""
    print(
        f"| {name} | {seconds:.2f} s | {ratio:.2f} {unit} | {goal} | {megabytes:.0f} MB |",
        flush=True,
    )
    expect(not target or (ratio <= target and megabytes <= 250), name)


def forget() -> None:
    shutil.rmtree(os.environ["FRINKBENCH_CACHE"], ignore_errors=True)
    Path("benchmarks/RESULTS.md").write_text("")


def add_receipt() -> None:
    folder, number = Path("benchmarks/receipts/engine"), next(_serial)
    text = (folder / "model00_q4km_cpu__host-0_0000.json").read_text()
    text = text.replace("2025-01-01T00:00:00", f"2026-01-01T00:{number % 60:02}:00")
    (folder / f"new-{number}.json").write_text(text.replace('"0.58.0"', f'"0.59.{number}"'))


def new_import() -> None:
    Path("result.md").write_text(ONE_ROW.format(next(_serial)))


def open_page(size: int) -> None:
    """From opening the page to seeing a cell's evidence. The last column is the file's size."""
    if (chromium := shutil.which("chromium")) is None:
        return
    from playwright.sync_api import sync_playwright

    path = Path("page.html").resolve()
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        started = time.perf_counter()
        page.goto(path.as_uri())
        page.get_by_role("tab").nth(1).click()
        page.locator("a[href*='cell=']:visible").first.click()
        page.get_by_role("dialog").wait_for()
        seconds, megabytes = time.perf_counter() - started, path.stat().st_size / 1e6
    print(f"| The page in Chromium, {size:,} | {seconds:.2f} s | | ≤ 2 s | {megabytes:.1f} MB |")
    expect(seconds <= 2 and megabytes < 10, f"the page, {size:,}")


def time_ledger(size: int, kind: str, everything: bool) -> None:
    print(f"| **{kind} receipts** | | | | |")
    write_ledger(Path("benchmarks"), size, frink_receipt if kind == "frink" else own_receipts())
    for command in ("init -q", "add benchmarks"):
        subprocess.run(["git", *command.split()], check=True)
    os.sync()
    small, large = size <= 100, size >= 100_000
    unit, runs = ("I", 21) if small else ("L", 5)
    render = [FRINKBENCH, "render"]
    first = 1.5 if small else 1.2 if large else None
    report(f"`render`, {size:,}, first run", render, unit, runs, first, forget)
    report(f"`render`, {size:,}, one new", render, unit, runs, 0.3 if large else None, add_receipt)
    run([*render, "--staged"])
    report(
        f"`render --staged`, {size:,}", [*render, "--staged"], unit, runs, 1.6 if small else None
    )
    if kind == "frink" and (frink := shutil.which("frink")):
        report(f"`frink bench --render`, {size:,}", [frink, "bench", "--render"], unit, runs)
        Path("benchmarks/RESULTS.md").write_text("")  # frink added a second block.
    others = [
        "history",
        "gate",
        "export",
        "export --all",
        "report -o page.html",
        "report --charts svg",
    ]
    for command in others if everything else ():
        report(f"`{command}`, {size:,}", [FRINKBENCH, *command.split()], unit, 3 if small else 1)
    if everything:
        open_page(size)
        argv = [FRINKBENCH, "import", "--subject", "result.md", "--host", "box"]
        report(f"`import`, {size:,}", argv, unit, 3, prepare=new_import)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", default="100,10000,100000")
    parser.add_argument("--formats", default="frink,own")
    parser.add_argument("--model", type=os.path.abspath)
    parser.add_argument("--targets-only", action="store_true")
    arguments = parser.parse_args()
    # As after `pip install`, whatever PYTHONDONTWRITEBYTECODE says.
    compileall.compile_dir(REPOSITORY / "frinkbench", quiet=1)
    print("| Whole process | Time | Ratio | Target | Memory |\n|---|---:|---:|---:|---:|")
    report("`--help`", [FRINKBENCH, "--help"], "I", 21, 1.5)
    if arguments.model:
        report("`fit`, one model", [FRINKBENCH, "fit", arguments.model], "I", 21, 2)
        opening = [sys.executable, "-c", "import gguf, sys; gguf.GGUFReader(sys.argv[1])"]
        report("`gguf.GGUFReader`, the same model", [*opening, arguments.model], "I", 3)
        with scratch():
            os.truncate(shutil.copy(arguments.model, "sparse.gguf"), 100 * 10**9)
            report("`fit`, a 100 GB sparse file", [FRINKBENCH, "fit", "sparse.gguf"], "I", 21, 2)
    for size in map(int, filter(None, arguments.sizes.split(","))):
        for kind in arguments.formats.split(","):
            with scratch():
                time_ledger(size, kind, not arguments.targets_only)
    finish()


if __name__ == "__main__":
    main()
