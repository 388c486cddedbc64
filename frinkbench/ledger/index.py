"""Validate and shelve every receipt of a ledger, fast enough for 100,000 of them.

All the tricks are here. Only files not seen before are read, and what they gave is cached. Reading
and `stat` are spread over every core. Entries travel as plain tuples. Of frink's receipts, one
for each shelf is translated.
"""

import os
import sys
import threading
import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any
lazy from concurrent.futures import ProcessPoolExecutor
lazy from multiprocessing import get_context, parent_process

from frinkbench.cache import Stamp, Store, stamp
from frinkbench.errors import Refusal
from frinkbench.files import shown
from frinkbench.ledger.order import Entry, rank, version_of
from frinkbench.ledger.parse import RECEIPT_LIMIT, InvalidReceipt, validate
from frinkbench.ledger.shelf import PlainShelf, Shelf, plain_shelf
from frinkbench.ledger.tree import Tree
from frinkbench.model.receipt import Receipt

# Below this many receipts, the cache costs more than it saves.
CACHE_FROM = 400
# How many of each are worth a round trip to another process.
READS_A_CHUNK, STATS_A_CHUNK = 1000, 10_000
_CHUNKS_FROM = 4

# The cache holds plain tuples, and this names their fields without a call into Python.
_as_entry = partial(tuple.__new__, Entry)
_NAME = Entry._fields.index("name")

Shelved = dict[PlainShelf, list[tuple[Any, ...]]]
# The shelf, the POSIX time, the subject's build as shown, and its version number.
Filing = tuple[PlainShelf, float | None, str | None, str | None]


def scan(tree: Tree, folder: Path) -> tuple[dict[Shelf, list[Entry]], dict[str, Receipt]]:
    """Each shelf's entries, oldest first, and of a small ledger, the receipts that were read."""
    listing = tree.list_json(folder)
    stamps = dict(listing) if isinstance(listing, Mapping) else _stat_all(folder, listing)
    store = Store(f"{type(tree).__name__} {folder}") if len(stamps) >= CACHE_FROM else None
    cached = store.load() if store else {}
    known, shelved = cached.get("stamps", {}), cached.get("shelved", {})
    # Popping is the one pass over 100,000 names: what is then left in `known` has been deleted.
    unread = [name for name, stamp in stamps.items() if known.pop(name, None) != stamp or not stamp]
    outdated = known.keys() | unread
    if shelved and sum(map(len, shelved.values())) > len(stamps) - len(unread):
        shelved = _without(outdated, shelved)

    reader = Reader(tree, folder, keep=store is None)
    problems = _shelve(reader, unread, shelved)
    for name in problems:
        del stamps[name]
    # Saving costs more than reading a few files again next time.
    if store and len(outdated) * 200 > len(stamps):
        store.save({"stamps": stamps, "shelved": shelved})
    if problems:
        lines = sorted(
            f"{shown(folder / name)}{tree.where}: {line}"
            for name, found in problems.items()
            for line in found
        )
        way_out = "Restore each of these receipts from git, or remove it and measure again."
        raise Refusal("\n".join([*lines, way_out]))
    shelves = {
        Shelf.of(shelf): list(map(_as_entry, entries))
        for shelf, entries in shelved.items()
        if entries
    }
    return shelves, reader.receipts


def _stat_all(folder: Path, names: list[str]) -> dict[str, Stamp | None]:
    if not names:
        return {}
    # Through a descriptor, each stat has a name or two to look up and not a whole path.
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        stamps = _spread(partial(_stat, descriptor, time.time_ns()), names, STATS_A_CHUNK)
    finally:
        os.close(descriptor)
    return dict(zip(names, stamps, strict=True))


def _stat(folder: int, now_ns: int, names: list[str]) -> list[Stamp | None]:
    stamps: list[Stamp | None] = []
    for name in names:
        try:
            stamps.append(stamp(os.stat(name, dir_fd=folder), now_ns))
        except OSError:
            stamps.append(None)
    return stamps


def _without(names: set[str], shelved: Shelved) -> Shelved:
    return {
        shelf: [entry for entry in entries if entry[_NAME] not in names]
        for shelf, entries in shelved.items()
    }


def _shelve(reader: Reader, names: list[str], shelved: Shelved) -> dict[str, list[str]]:
    """Adds the valid receipts to `shelved`, and returns what is wrong with each of the others."""
    problems = {}
    added: Shelved = {}
    outcomes = _spread(reader.file_many, names, READS_A_CHUNK)
    for name, outcome in zip(names, outcomes, strict=True):
        if isinstance(outcome, list):
            problems[name] = outcome
        else:
            shelf, when, build, version = outcome
            added.setdefault(shelf, []).append((rank(when, version), name, when, build, version))
    for shelf, entries in added.items():
        shelved[shelf] = sorted(shelved.get(shelf, []) + entries)
    return problems


class Reader:
    """With `keep`, it holds on to each receipt, since most of a small ledger will be shown."""

    def __init__(self, tree: Tree, folder: Path, *, keep: bool) -> None:
        self._tree, self._folder, self._keep = tree, folder, keep
        self.receipts: dict[str, Receipt] = {}
        # Receipts of one shelf get the very same tuple, which is then pickled once.
        self._shelves: dict[object, PlainShelf] = {}

    def file_many(self, names: list[str]) -> list[Filing | list[str]]:
        """Where each receipt belongs, or what is wrong with it."""
        outcomes: list[Filing | list[str]] = []
        files = self._tree.read_many(self._folder, names, RECEIPT_LIMIT)
        for name, data in zip(names, files, strict=True):
            if isinstance(data, OSError):
                outcomes.append([f"cannot be read: {data.strerror}"])
                continue
            try:
                outcomes.append(self.file(name, data))
            except InvalidReceipt as invalid:
                outcomes.append(invalid.problems)
        return outcomes

    def file(self, name: str, data: bytes) -> Filing:
        receipt = validate(data)
        if self._keep:
            receipt = receipt if isinstance(receipt, Receipt) else receipt.translate()
            self.receipts[name] = receipt
        if not isinstance(receipt, Receipt):
            if (shelf := self._shelves.get(identity := receipt.identity())) is None:
                shelf = self._shelves[identity] = plain_shelf(receipt.translate())
            return shelf, None, receipt.version or None, receipt.version or None
        shelf, build = plain_shelf(receipt), receipt.subject.build
        when = receipt.time.timestamp() if receipt.time else None
        return self._shelves.setdefault(shelf, shelf), when, build.label, version_of(build)


# What the workers inherit when they are forked, so that only indexes and answers are pickled.
_work: Callable[[int], list[Any]]


def _spread[T](work: Callable[[list[str]], list[T]], names: list[str], chunk: int) -> list[T]:
    """`work(names)`, on every core where that pays."""
    cores = os.process_cpu_count() or 1
    can_fork = sys.platform == "linux" and threading.active_count() == 1
    if len(names) < _CHUNKS_FROM * chunk or cores == 1 or not can_fork:
        return work(names)

    # Done before the fork, the first name also builds whatever every worker would have to.
    answers = work(names[:1])
    with ProcessPoolExecutor(
        min(cores, 8),
        get_context("fork"),
        _start_worker,
        (lambda start: work(names[start : start + chunk]),),
    ) as workers:
        for part in workers.map(_work_from, range(1, len(names), chunk)):
            answers += part
    return answers


def _start_worker(work: Callable[[int], list[Any]]) -> None:
    global _work
    _work = work
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    """A pool's workers would wait for ever on a parent that was killed."""
    if parent := parent_process():
        parent.join()
        os._exit(1)


def _work_from(start: int) -> list[Any]:
    return _work(start)
