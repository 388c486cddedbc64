"""The earlier receipts that a cell is held to."""

from collections import defaultdict

from frinkbench.ledger.cell import Cell
from frinkbench.ledger.cells import Ledger
from frinkbench.ledger.order import Entry, precedes
from frinkbench.model.key import CellKey
from frinkbench.model.receipt import Receipt
from frinkbench.regression.level import Point

# Of a long history: this many of the newest, and as many again spread over the rest.
_SAMPLED = 24

Placed = tuple[Entry, CellKey]


class Past:
    """The receipts of `source`, under the names that `ledger` has for machines and files."""

    def __init__(self, ledger: Ledger, source: Ledger | None = None) -> None:
        self._source, self._accepted = source or ledger, ledger.decisions.accepted
        self.entries: dict[CellKey, list[Entry]] = defaultdict(list)
        self._last_read: dict[str, Receipt] = {}
        self._relatives: dict[object, list[CellKey]] = defaultdict(list)
        for shelf, entries in self._source.shelves.items():
            for key, has_subject in ledger.names.cells(shelf):
                self.entries[key] += entries if has_subject else ()
        self.entries = {key: sorted(entries) for key, entries in self.entries.items() if entries}
        for key in self.entries:
            self._relatives[_family(key)].append(key)

    def before(self, now: Cell) -> list[Point]:
        lineage = self._lineage(now.key, now.entry)
        return self._read([placed for placed in lineage if precedes(placed[0], now.entry)])

    def whole(self, now: Cell) -> list[Point]:
        """Whether or not they are older than this one."""
        return self._read(self._lineage(now.key, now.entry))

    def acceptance(self, now: Cell) -> Entry | None:
        """The cell's newest accepted receipt."""
        entries = reversed(self.entries.get(now.key) or [now.entry])
        return next((e for e in entries if (e.name, now.key.test) in self._accepted), None)

    def _lineage(self, key: CellKey, first: Entry) -> list[Placed]:
        """A new flag, file or baseline makes a new cell, which takes over from one that ended."""
        lineage: list[Placed] = []
        following: CellKey | None = key
        while following:
            entries = self.entries.get(following, [])
            lineage[:0] = [(entry, following) for entry in entries]
            first = entries[0] if entries else first
            ended = (
                k for k in self._relatives[_family(key)] if precedes(self.entries[k][-1], first)
            )
            following = max(ended, key=lambda k: self.entries[k][-1], default=None)
        return lineage

    def _read(self, lineage: list[Placed]) -> list[Point]:
        """From the last acceptance on. A speed with wrong output was never one to keep up with."""
        accepted = (n for n, (e, key) in enumerate(lineage) if (e.name, key.test) in self._accepted)
        lineage = lineage[max(accepted, default=0) :]
        older = lineage[:-_SAMPLED]
        chosen = older[:: len(older) // _SAMPLED + 1] + lineage[-_SAMPLED:]
        receipts = self._receipts([entry.name for entry, _ in chosen])
        cells = (self._source.cell(key, entry, receipts[entry.name]) for entry, key in chosen)
        return [Point.of(cell) for cell in cells if not cell.subject.has_wrong_output]

    def _receipts(self, names: list[str]) -> dict[str, Receipt]:
        """Only the last cell's are kept. The next is usually another test in the same receipts."""
        kept = {name: self._last_read[name] for name in names if name in self._last_read}
        self._last_read = kept | dict(self._source.stream([n for n in names if n not in kept]))
        return self._last_read


def _family(key: CellKey) -> object:
    return key.machine, key.backend, key.subject, key.model_id, key.test, key.metric
