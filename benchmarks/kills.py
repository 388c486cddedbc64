"""kill -9 at random moments of `suite`, `render` and `import`, and check that nothing is lost.

    python benchmarks/kills.py [KILLS_EACH]

After each kill, every earlier receipt must be intact, every new one valid, and RESULTS.md either
what it was or what the receipts give. Moments are drawn from the last 40% of an unbroken run,
since a command only starts up before that.
"""

import random
import subprocess
import sys
import time
from collections import Counter
from datetime import date, timedelta
from pathlib import Path

from harness import REPOSITORY, expect, finish, scratch

from frinkbench import api

sys.path.insert(0, str(REPOSITORY))
from tests.support.project import Project
from tests.support.receipts import frink

HEADER = "| model | backend | test | t/s |\n|-|-|-|-|\n"


def prepare(project: Project, command: str, number: int) -> list[str]:
    """Each run has something new to write."""
    if command == "render":
        project.add(frink(frink_version=f"1.{number}"))
        return ["render"]
    if command == "suite":
        return ["suite", "--max-load", "0"]
    rows = (f"| m{model} | CPU | pp8 | {number + 1}.0 ± 0.1 |\n" for model in range(10))
    Path(project.root, "in.md").write_text(HEADER + "".join(rows))
    day = date(2001, 1, 1) + timedelta(number)
    return ["import", "--subject", "in.md", "--host", "h", "--date", str(day)]


def kill_often(project: Project, command: str, kills: int) -> Counter[str]:
    chance, outcomes = random.Random(0), Counter[str]()
    project.results.write_text("prose above\n")
    for number in range(2):
        started = time.perf_counter()
        project.run(*prepare(project, command, number))
        whole = time.perf_counter() - started
    while outcomes.total() < kills:
        number += 1
        arguments = prepare(project, command, number)
        old = project.results.read_bytes()
        receipts = {path: path.read_bytes() for path in project.receipt_paths()}
        running, started = project.start(*arguments), time.perf_counter()
        try:
            running.wait(whole * chance.uniform(0.6, 1))
            whole = time.perf_counter() - started  # Or a machine that sped up would never be hit.
            continue
        except subprocess.TimeoutExpired:
            running.kill()
            running.wait()
        (update,) = api.render(project.bench, check=True)
        intact = all(path.read_bytes() == data for path, data in receipts.items())
        state = "old" if update.old == old else "torn" if update.stale else "new"
        grew = (
            "some receipts added" if len(project.receipt_paths()) > len(receipts) else "none added"
        )
        outcomes[f"table {state}, {grew}" if intact else "receipt lost"] += 1
        for path in set(project.receipt_paths()) - receipts.keys():
            path.unlink()  # A growing ledger would move the moments.
    project.run(*prepare(project, command, number + 1))
    return outcomes


def main(kills: str = "200") -> None:
    for command in ("suite", "render", "import"):
        with scratch() as folder:
            project = Project(folder / "project").with_stand_ins(models=("a", "b", "c"))
            outcomes = kill_often(project, command, int(kills))
        print(f"{command}: {dict(outcomes)}", flush=True)
        expect(not any("torn" in name or "lost" in name for name in outcomes), command)
    finish()


if __name__ == "__main__":
    main(*sys.argv[1:])
