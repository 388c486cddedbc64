"""Where a cell's speed really moved."""

from collections.abc import Iterator, Sequence

from frinkbench.ledger.cell import Cell
from frinkbench.ledger.order import precedes
from frinkbench.regression.change import Change, change_from
from frinkbench.regression.level import Point

_LOOK_BACK = 6


def steps(history: Sequence[Cell]) -> Iterator[tuple[Cell, Cell, Change]]:
    """The receipts on each side of a step. The receipt after it, if any, must bear it out."""
    cells = [cell for cell in history if cell.subject.value and not cell.subject.has_wrong_output]
    points, start = list(map(Point.of, cells)), 0
    for index in range(1, len(cells)):
        plateau = points[max(start, index - _LOOK_BACK) : index]
        changes = [change_from(plateau, cell) for cell in cells[index : index + 2]]
        least = cells[index].metric.level.high - 1
        has_moved = all(abs(c.moved) > least and abs(c.loss) > c.noise for c in changes)
        is_one_way = len({change.loss > 0 for change in changes}) == 1
        if has_moved and is_one_way and precedes(cells[index - 1].entry, cells[index].entry):
            start = index
            yield cells[index - 1], cells[index], changes[0]
