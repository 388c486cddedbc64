"""A ledger's receipts, grouped into cells and ordered within each."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from frinkbench.errors import Refusal
from frinkbench.files import shown
from frinkbench.ledger.bench import Bench
from frinkbench.ledger.cell import Cell
from frinkbench.ledger.decisions import Decisions, read_decisions
from frinkbench.ledger.index import scan
from frinkbench.ledger.names import Names
from frinkbench.ledger.order import Entry, newest, rank
from frinkbench.ledger.parse import RECEIPT_LIMIT, InvalidReceipt, parse_receipt, serialise
from frinkbench.ledger.renames import Renames
from frinkbench.ledger.shelf import Shelf, plain_shelf
from frinkbench.ledger.sparse import refuse_sparse_checkout
from frinkbench.ledger.standing import with_standing
from frinkbench.ledger.tree import MemoryTree, WorkingTree
from frinkbench.model.key import CellKey
from frinkbench.model.metric import QUALITY
from frinkbench.model.receipt import Receipt
lazy from frinkbench.model.decision import Decision


class Ledger:
    """Every receipt is validated on opening, but held in full only once it is asked for."""

    def __init__(self, bench: Bench, decisions: list[Decision] | None = None) -> None:
        """`decisions` are in place of the bench's own."""
        self.bench, self._renames = bench, Renames(bench.suite)
        shelves, held = scan(bench.tree, bench.receipts_folder)
        self._held = {name: self._renames.receipt(receipt) for name, receipt in held.items()}
        self.decisions = Decisions(bench, read_decisions(bench) if decisions is None else decisions)
        self.shelves = self._renames.shelves(_without(shelves, self.decisions.retracted))
        self.size = sum(map(len, self.shelves.values()))
        self.names = Names(self.shelves.items(), bench.suite.machines)
        self.cells: dict[CellKey, list[Entry]] = {}
        self._fill_cells()

    def _fill_cells(self) -> None:
        baseline_only = []
        for shelf, entries in self.shelves.items():
            for key, has_subject in self.names.cells(shelf):
                if has_subject:
                    self._add(key, entries)
                else:
                    baseline_only.append((key, entries))
        # A test that the subject did not run supersedes none that it did.
        taken = set(self.cells) if baseline_only else ()
        for key, entries in baseline_only:
            self._add(key._replace(subject_chosen=None) if key in taken else key, entries)

    def _add(self, key: CellKey, entries: list[Entry]) -> None:
        self.cells[key] = sorted(self.cells[key] + entries) if key in self.cells else entries

    @cached_property
    def current(self) -> dict[CellKey, list[Entry]]:
        """Each cell's newest receipt, or several where they cannot be ordered."""
        return {key: newest(entries) for key, entries in self.cells.items()}

    @cached_property
    def shown(self) -> dict[CellKey, list[Entry]]:
        """The current receipts, and those that were imported together with them."""
        receipts = self.receipts(entry for entries in self.current.values() for entry in entries)
        shown = dict(self.current)
        for key, entries in self.current.items():
            if groups := {r.group for entry in entries if (r := receipts[entry.name].repeat)}:
                all_of_them, current = self.receipts(self.cells[key]), set(entries)
                shown[key] = [
                    entry
                    for entry in self.cells[key]
                    if entry in current
                    or ((repeat := all_of_them[entry.name].repeat) and repeat.group in groups)
                ]
        return shown

    @cached_property
    def current_cells(self) -> list[Cell]:
        """Each cell's newest numbers. Copies of one receipt count once."""
        receipts = self.receipts(entry for entries in self.shown.values() for entry in entries)
        cells = []
        for key, entries in self.shown.items():
            tied = [self.cell(key, entry, receipts[entry.name]) for entry in entries]
            cells += _each_once(tied) if tied[1:] else tied
        cells = with_standing(cells, self.bench.suite, lambda machine: self.names.boxes[machine][0])
        if not (scored := {_builds(cell) for cell in cells if cell.metric is QUALITY and cell.gap}):
            return cells
        return [replace(cell, has_quality=_builds(cell) in scored) for cell in cells]

    @cached_property
    def shown_cells(self) -> list[Cell]:
        """The current cells of the metrics that the suite lists or, if it has none yet, all."""
        listed = self.bench.suite.metrics
        return [c for c in self.current_cells if c.metric.family in listed] or self.current_cells

    @property
    def names_of_receipts(self) -> Iterator[str]:
        return (entry.name for entries in self.shelves.values() for entry in entries)

    def cells_of_new(self, receipt: Receipt) -> list[Cell]:
        """Where a receipt that was just measured would stand."""
        assert receipt.time is not None
        when = receipt.time.timestamp()
        entry = Entry(rank(when, None), "", when, receipt.subject.build.label, None)
        keys = self.names.cells(Shelf.of(plain_shelf(receipt)))
        return [self.cell(key, entry, receipt) for key, _ in keys]

    def cell(self, key: CellKey, entry: Entry, receipt: Receipt | None = None) -> Cell:
        """Without the entry's receipt, it is read and kept."""
        receipt = receipt or self.receipts([entry])[entry.name]
        against = 1 + [baseline.name for baseline in receipt.baselines].index(key.baseline)
        result = receipt.result(key.test, key.metric)
        as_speedup = self.bench.suite.ratio == "speedup"
        return Cell(receipt, result, against, key, entry, as_speedup=as_speedup)

    def receipts(self, entries: Iterable[Entry]) -> dict[str, Receipt]:
        """The entries' receipts by name, kept for the next caller."""
        names = dict.fromkeys(entry.name for entry in entries)
        self._held |= self.stream([name for name in names if name not in self._held])
        return {name: self._held[name] for name in names}

    def stream(self, names: list[str]) -> Iterator[tuple[str, Receipt]]:
        """Receipts one at a time, for callers that would not have room for them all."""
        for name, data in zip(names, self.raw(names), strict=True):
            try:
                yield name, self._renames.receipt(parse_receipt(data))
            except InvalidReceipt as invalid:
                raise self._changed(name, invalid) from invalid

    def raw(self, names: list[str]) -> Iterator[bytes]:
        files = self.bench.tree.read_many(self.bench.receipts_folder, names, RECEIPT_LIMIT)
        for name, data in zip(names, files, strict=True):
            if isinstance(data, OSError):
                raise self._changed(name, data)
            yield data

    def _changed(self, name: str, cause: Exception) -> Refusal:
        path = shown(self.bench.receipts_folder / name)
        return Refusal(f"{path} changed while the ledger was being read ({cause}). Run again.")


def _without(shelves: dict[Shelf, list[Entry]], names: Collection[str]) -> dict[Shelf, list[Entry]]:
    if not names:
        return shelves
    kept = (
        (shelf, [e for e in entries if e.name not in names]) for shelf, entries in shelves.items()
    )
    return {shelf: entries for shelf, entries in kept if entries}


def _each_once(tied: list[Cell]) -> list[Cell]:
    """Of one cell's receipts that cannot be ordered, those that add something."""
    tied = list({_numbers(cell.receipt): cell for cell in tied}.values())
    # A row that was also imported alone, before its file had grown, counts once.
    repeated = {(c.subject.value, c.baseline.value) for c in tied if c.receipt.repeat}
    tied = [
        c for c in tied if c.receipt.repeat or (c.subject.value, c.baseline.value) not in repeated
    ]
    # A subject imported alone, and then with a baseline, does not disagree with itself.
    compared = {cell.subject.value for cell in tied if cell.baseline.reading.gap}
    return [c for c in tied if c.baseline.value or c.subject.value not in compared]


def _builds(cell: Cell) -> object:
    return cell.key.row, *(side.contender.build.key for side in cell.sides)


def _numbers(receipt: Receipt) -> object:
    builds = tuple(baseline.build.key for baseline in receipt.baselines)
    outputs = tuple(c.output and c.output.outcome == "differs" for c in receipt.contenders)
    values = frozenset(
        (result.test, result.metric, *((r.value, r.gap, r.interval) for r in result.readings))
        for result in receipt.results
    )
    return builds, tuple(map(bool, outputs)), values, receipt.repeat and receipt.repeat.number


def ledger_of(receipts: Sequence[Receipt], bench: Bench) -> Ledger:
    """Receipts on their own, under the bench's names for models and machines."""
    tree = MemoryTree(list(map(serialise, receipts)))
    return Ledger(replace(bench, suite=bench.suite.names_only(), tree=tree), [])


def load_ledger(bench: Bench) -> Ledger:
    """A ledger with something in it."""
    if isinstance(bench.tree, WorkingTree):
        refuse_sparse_checkout([bench.suite_path, bench.receipts_folder.parent])
    ledger = Ledger(bench)
    if not ledger.size:
        stage = " and `git add` them" if bench.tree.where else ""
        raise Refusal(
            f"no receipts: no *.json under {shown(bench.receipts_folder)}{bench.tree.where}. "
            f"Make some with `frinkbench suite` or `frinkbench import`{stage}, or give --bench-dir."
        )
    return ledger
