"""One table of the pivot.

A wide table has a column for each test, and a row for each model. A long one has a row for each
model and measure, which is what keeps a sweep or many metrics readable.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from frinkbench.ledger.cell import Cell
from frinkbench.model.comparison import Side
from frinkbench.model.figures import MISSING, bytes_text
from frinkbench.model.metric import SPEED
from frinkbench.model.workload import Phase


class Column(NamedTuple):
    """A test, against one baseline. `number` counts the baselines from 0.

    In a sweep, `test` leaves the depth to each row's label. In a long table it is None.
    """

    test: str | None
    phase: Phase | None
    baseline: str = ""
    number: int = 0
    title: str = ""

    def __str__(self) -> str:
        return self.test or ""


class Row(NamedTuple):
    """`cells` has one item for each column. In a long table, `model` ends with the measure."""

    model: str
    cells: list[Cell | None]

    @property
    def first(self) -> Cell:
        return next(filter(None, self.cells))


class Field(NamedTuple):
    """What stands under one heading: the gap of a column, or the value of one side of it."""

    title: str
    column: int
    side: int | None = None


class Entry(NamedTuple):
    """One field of one row. `is_best` marks the best value of a sweep."""

    field: Field
    cell: Cell | None
    is_best: bool = False

    @property
    def side(self) -> Side | None:
        return (
            self.cell.sides[self.field.side] if self.cell and self.field.side is not None else None
        )

    @property
    def value_text(self) -> str:
        if self.cell is None or (side := self.side) is None:
            return MISSING
        text, mapped = self.cell.metric.text(side.value), self.cell.mapped_bytes(side)
        return f"{text} ({bytes_text(mapped)} mapped)" if mapped else text


class Note(NamedTuple):
    """Something that a reader must know about some rows. No `models` means all of them."""

    text: str
    models: list[str]

    def __str__(self) -> str:
        return f"{', '.join(self.models)}: {self.text}." if self.models else f"{self.text}."

    @property
    def in_brief(self) -> str:
        where = f"{len(self.models)} models" if self.models[3:] else ", ".join(self.models)
        return f"{self.text} ({where})" if where else self.text


class Table(NamedTuple):
    """A section's notes are all on its last table."""

    columns: list[Column]
    rows: list[Row]
    notes: list[Note]

    @property
    def heads(self) -> list[str]:
        """The headings of a row's labels."""
        if self.columns[0].test:
            return ["Model"]
        return ["Model", "Test" if self.rows[0].first.metric is SPEED else "Measure"]

    @property
    def fields(self) -> list[Field]:
        """Those that are not empty throughout."""
        return list(_fields(self.columns, self.rows))

    @property
    def lines(self) -> list[tuple[list[str], list[Entry]]]:
        """Each row as it is printed: its labels, and then its entries."""
        fields = self.fields
        best = set(_best_of_sweeps(self.rows, fields))
        return [
            (
                self._labels(row),
                [Entry(f, row.cells[f.column], (number, f) in best) for f in fields],
            )
            for number, row in enumerate(self.rows)
        ]

    @property
    def marks_a_best(self) -> bool:
        return any(_best_of_sweeps(self.rows, self.fields))

    def _labels(self, row: Row) -> list[str]:
        if self.columns[0].test:
            return [row.model]
        return [row.model.removesuffix(f", {row.first.measure}"), row.first.measure]


def _fields(columns: list[Column], rows: list[Row]) -> Iterator[Field]:
    subject = rows[0].first.subject.name
    cells = [[cell for row in rows if (cell := row.cells[at])] for at in range(len(columns))]
    for at, column in enumerate(columns):
        if any(cell.gap or cell.output == "differs" for cell in cells[at]):
            yield Field(column.title, at)
    for at, column in enumerate(columns):
        # The subject's value is the same beside every baseline.
        for side, name in ((0, subject), (1, column.baseline))[bool(column.number) :]:
            if any(cell.sides[side].value for cell in cells[at]):
                yield Field(f"{name} {column}".rstrip(), at, side)


def _best_of_sweeps(rows: list[Row], fields: list[Field]) -> Iterator[tuple[int, Field]]:
    """Where one model ran one test at several settings or concurrencies, the highest rate."""
    sweeps: dict[tuple[Field, object], list[tuple[float, int, object]]] = defaultdict(list)
    models = [row.first.key.model_id for row in rows]
    uses = Counter(models)
    swept = [(number, row) for number, row in enumerate(rows) if uses[models[number]] > 1]
    for field in fields:
        for number, row in swept if field.side is not None else ():
            cell = row.cells[field.column]
            if cell is None or cell.metric is not SPEED or cell.retired or not cell.workload:
                continue
            side, test = cell.sides[field.side or 0], cell.workload
            if side.value and not side.has_wrong_output:
                varied = frozenset(side.contender.chosen.items()), test.concurrency
                sweep = cell.key.model_id, test._replace(concurrency=1)
                sweeps[field, sweep].append((side.value, number, varied))
    for (field, _), members in sweeps.items():
        if len({varied for *_, varied in members}) > 1:
            yield max(members, key=lambda member: member[0])[1], field
