import os
import shlex
from typing import Annotated

import typer

from frinkbench.commands.options import DEFAULT_BENCH_DIR, BenchDir
from frinkbench.commands.output import say
lazy from frinkbench.files import shown
lazy from frinkbench.model.figures import counted
lazy from frinkbench.views.publish import render


def command(
    bench_dir: BenchDir = DEFAULT_BENCH_DIR,
    check: Annotated[
        bool, typer.Option("--check", help="Write nothing. If stale, print a diff and exit 1.")
    ] = False,
    staged: Annotated[
        bool,
        typer.Option("--staged", help="Read git's index, and exit 1 until it holds the table."),
    ] = False,
) -> None:
    """Generate RESULTS.md from the receipts."""
    updates = render(bench_dir, check=check, staged=staged)
    stale = [update for update in updates if update.stale]
    if not stale or not (check or staged):
        for update in updates:
            say(update.outcome)
        return
    fixes = []
    elsewhere = [] if bench_dir == DEFAULT_BENCH_DIR else ["--bench-dir", str(bench_dir)]
    again = ["frinkbench", "render", *elsewhere]
    if check:
        print("\n".join(update.diff() for update in stale))
        fixes.append([*again, *["--staged"] * staged])
    if staged:
        fixes.append(["git", "add", *(shown(update.path) for update in stale)])
    names = ", ".join(shown(update.path) for update in stale)
    say(f"{names}: {'stale' if check else 'regenerated, but not yet staged'}. Run:")
    for fix in fixes:
        say(f"  {shlex.join(fix)}")
    if left_out := stale[0].left_out:
        where = shlex.quote(shown(os.path.commonpath(left_out)))
        say(f"The table leaves out {counted(len(left_out), 'receipt')} that git lacks. To publish:")
        say(f"  git add {where} && {shlex.join(again)} && {shlex.join(fixes[-1])}")
    raise typer.Exit(1)
