"""Receipts to RESULTS.md and the summary blocks."""

import fcntl
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple
lazy from difflib import unified_diff

from frinkbench.config.section import CONFIG_LIMIT
from frinkbench.errors import Refusal
from frinkbench.files import decode, shown, write_atomically
from frinkbench.ledger.bench import Bench, open_bench
from frinkbench.ledger.cells import load_ledger
from frinkbench.ledger.tree import Tree, WorkingTree, json_names, read_if_present
from frinkbench.views.markdown.render import (
    SUMMARY_TEMPLATE,
    render_markdown,
    render_own_template,
)
from frinkbench.views.markdown.splice import DOCUMENT_LIMIT, SUMMARY, TABLE, splice
from frinkbench.views.pivot.build import build_pivot
from frinkbench.views.pivot.model import Pivot
lazy from frinkbench.ledger.git import GitTree

Blocks = dict[str, str]


class Update(NamedTuple):
    """A file as it is, and as the receipts say that it should be."""

    path: Path
    old: bytes
    new: bytes
    # Of a stale file in git's index: receipts that are only on disk, and so are not published.
    left_out: tuple[Path, ...] = ()

    @property
    def stale(self) -> bool:
        return self.old != self.new

    @property
    def outcome(self) -> str:
        return f"{shown(self.path)} {'was updated' if self.stale else 'is up to date'}"

    def diff(self) -> str:
        old, new = (decode(text).splitlines() for text in (self.old, self.new))
        name = shown(self.path)
        return "\n".join(unified_diff(old, new, name, f"{name} (from the receipts)", lineterm=""))


def render(bench_dir: str | Path, *, check: bool = False, staged: bool = False) -> list[Update]:
    """Bring the working files up to date, unless `check` is set.

    The updates returned describe the files as they were: in git's index if `staged`, else on disk.
    """
    tree: Tree = WorkingTree()
    if staged:
        tree = GitTree(Path(bench_dir))
    with _one_render_at_a_time(Path(bench_dir)):
        bench = open_bench(bench_dir, tree)
        documents = _documents(bench, build_pivot(load_ledger(bench)))
        # Every file is spliced before any is written, so a refusal leaves all as they were.
        found = [_update(tree, path, blocks) for path, blocks in documents.items()]
        if not check:
            working = (
                [_update(WorkingTree(), *item) for item in documents.items()] if staged else found
            )
            for update in working:
                if update.stale:
                    write_atomically(update.path, update.new)
    if staged and any(update.stale for update in found):
        folder = bench.receipts_folder
        names = sorted(set(json_names(folder)) - set(tree.list_json(folder)))
        left_out = tuple(folder / name for name in names)
        return [update._replace(left_out=left_out) for update in found]
    return found


def publish(bench: Bench, say: Callable[[str], None]) -> None:
    for update in render(bench.folder):
        say(update.outcome)


def results_block(bench: Bench, pivot: Pivot) -> str:
    if bench.suite.template is None:
        return _unformatted(render_markdown(pivot))
    path = bench.root / bench.suite.template
    source = read_if_present(bench.tree, path, CONFIG_LIMIT)
    if source is None:
        raise Refusal(
            f"{shown(bench.suite_path)}: template: there is no {shown(path)}{bench.tree.where}. "
            "The path is relative to the bench dir's parent."
        )
    return _unformatted(render_own_template(pivot, decode(source), shown(path)))


def _unformatted(markdown: str) -> str:
    """A formatter in the same commit hook would undo the block, which would then undo it."""
    return (
        "\n<!-- prettier-ignore-start -->\n<!-- markdownlint-disable -->\n\n"
        + markdown.strip("\n")
        + "\n\n<!-- markdownlint-restore -->\n<!-- prettier-ignore-end -->\n\n"
    )


def _documents(bench: Bench, pivot: Pivot) -> dict[Path, Blocks]:
    documents = {bench.results_path.resolve(): {TABLE: results_block(bench, pivot)}}
    summary = render_markdown(pivot, SUMMARY_TEMPLATE) if bench.suite.summaries else ""
    for name in bench.suite.summaries:
        path = (bench.root / name).resolve()
        if path.suffix.lower() not in (".md", ".markdown") or not path.is_file():
            raise Refusal(
                f"{shown(bench.suite_path)}: summaries: {shown(path)} is not a markdown file that "
                "exists. The path is relative to the bench dir's parent."
            )
        documents.setdefault(path, {})[SUMMARY] = _unformatted(summary)
    return documents


def _update(tree: Tree, path: Path, blocks: Blocks) -> Update:
    old = new = read_if_present(tree, path, DOCUMENT_LIMIT) or b""
    for marker, block in blocks.items():
        new = splice(new, block, shown(path) + tree.where, marker)
    return Update(path, old, new)


@contextmanager
def _one_render_at_a_time(bench_dir: Path) -> Iterator[None]:
    """Otherwise a slow render of an older ledger could be the last to write."""
    with ExitStack() as held:
        # Locking the folder leaves no file to ignore. NFS refuses, and writes stay atomic there.
        with suppress(OSError):
            descriptor = os.open(bench_dir, os.O_RDONLY | os.O_DIRECTORY)
            held.callback(os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
