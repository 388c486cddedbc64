"""Each cell's receipts as the page holds them: a few figures of all, and evidence while it fits."""

import json
from hashlib import sha256

from frinkbench.files import decode
from frinkbench.ledger.cell import Cell
from frinkbench.ledger.cells import Ledger
from frinkbench.ledger.order import Entry
from frinkbench.ledger.select import stream_cells
from frinkbench.model.key import CellKey
from frinkbench.views.html.evidence import cell_evidence, receipt_evidence

# Together these keep the page under 10 MB. Current evidence is never left out, and counts first.
HISTORY_POINTS = 24_000
EVIDENCE_BYTES = 4_000_000


class Runs:
    """Old receipts pass through one at a time, newest first, so that none stays in memory."""

    def __init__(self, ledger: Ledger, current: list[Cell]) -> None:
        self._ledger, self._room = ledger, EVIDENCE_BYTES
        self.receipts: dict[str, object] = {}
        self._runs: dict[tuple[CellKey, Entry], list[object]] = {}
        self._last = max(HISTORY_POINTS // max(len(current), 1), 2)
        self.limit = self._last * any(ledger.cells[cell.key][self._last :] for cell in current)
        for cell in current:
            self._room -= self._add(cell, with_evidence=True)
        aged = {
            (age, entry, cell.key)
            for cell in current
            for age, entry in enumerate(reversed(self._entries(cell)))
            if (cell.key, entry) not in self._runs
        }
        oldest_last = sorted(aged, key=lambda item: (item[0], item[1].name))
        for cells in stream_cells(ledger, ((key, entry) for _, entry, key in oldest_last)):
            has_room = self._room > 0
            for cell in cells:
                self._room -= self._add(cell, with_evidence=has_room)
        self.without_evidence = ledger.size - len(self.receipts) if aged and self._room <= 0 else 0

    def of(self, cell: Cell) -> dict[str, object]:
        entries = self._entries(cell)
        runs = [self._runs[cell.key, entry] for entry in entries]
        return {"runs": runs, "current": entries.index(cell.entry)}

    def _entries(self, cell: Cell) -> list[Entry]:
        entries = self._ledger.cells[cell.key][-self._last :]
        return entries if cell.entry in entries else [cell.entry, *entries]

    def _add(self, cell: Cell, *, with_evidence: bool) -> int:
        """Returns the bytes of evidence that it added."""
        name, added = cell.entry.name, [cell_evidence(cell)] if with_evidence else []
        if with_evidence and name not in self.receipts:
            (raw,) = self._ledger.raw([name])
            added.append(receipt_evidence(name, cell.receipt, decode(raw)))
            self.receipts[name] = added[-1]
        self._runs[cell.key, cell.entry] = _run(cell, added[0] if added else None)
        return sum(len(json.dumps(part)) for part in added)


def digest(value: object) -> str:
    return sha256(ascii(value).encode()).hexdigest()[:12]


def _run(cell: Cell, evidence: object) -> list[object]:
    """Positional, since there may be tens of thousands. The script's `readRun` names the parts."""
    gap, values = cell.gap, [side.value for side in cell.sides]
    return [
        digest(cell.entry.name)[:6],
        cell.when,
        [side.contender.build.label for side in cell.sides],
        digest(cell.baseline_build)[:4],
        [value and float(f"{value:.5g}") for value in values],
        [cell.metric.text(value) for value in values],
        [float(f"{ratio:.4g}") for ratio in (gap.shown, *(gap.shown_interval or ()))]
        if gap
        else [],
        gap.verdict if gap else None,
        cell.gap_in_words,
        int(cell.output == "differs"),
        evidence,
    ]
