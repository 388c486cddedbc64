"""A sparse checkout may hold only a part of a ledger, which would read as the whole."""

import os
import shlex
from pathlib import Path

from frinkbench.errors import Refusal
from frinkbench.model.figures import counted
lazy from frinkbench.ledger.git import git_lines


def refuse_sparse_checkout(parts: list[Path]) -> None:
    real = [Path(os.path.realpath(part)) for part in parts]
    top = next((folder for folder in real[0].parents if (folder / ".git").exists()), None)
    # In a linked worktree `.git` is a file, and only git can say.
    if top is None or not (
        (top / ".git").is_file() or (top / ".git/info/sparse-checkout").exists()
    ):
        return
    inside = [str(path) for path in real if path.is_relative_to(top)]
    listed = git_lines(top, "--literal-pathspecs", "ls-files", "-t", "-z", "--", *inside)
    skipped = (line[2:] for line in listed if line.startswith("S ") and line.endswith(".json"))
    if absent := [name for name in skipped if not (top / name).exists()]:
        folder = shlex.quote(os.path.commonpath(list(map(os.path.dirname, absent))))
        raise Refusal(
            f"this sparse checkout lacks {counted(len(absent), 'file')} of the ledger, such as "
            f"{absent[0]}. Run `git sparse-checkout add {folder}`, or use `render --staged`."
        )
