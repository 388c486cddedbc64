"""The notes under a section's tables, and the brief ones in a summary."""

from collections import defaultdict
from collections.abc import Container, Iterator, Mapping

from frinkbench.ledger.cell import Cell
from frinkbench.ledger.labels import (
    Label,
    Line,
    RowKey,
    describe_chosen,
    listed_settings,
    row_of,
    sides_of,
)
from frinkbench.model.caveats import WITHHELD
from frinkbench.model.figures import listed
from frinkbench.model.metric import QUALITY, SPEED
from frinkbench.views.pivot.table import Note, Table

# For each model's label, its places in a sweep, such as ` @ d4096`.
Places = dict[str, dict[str, None]]


def reading_notes(tables: list[Table]) -> Iterator[Note]:
    """How to read what the legend above does not cover."""
    if any(table.marks_a_best for table in tables):
        yield Note("A rate in bold is the best of its sweep", [])
    cells = [row.first for table in tables for row in table.rows if row.first.metric is not SPEED]
    if any(cell.gap for cell in cells):
        way = "above" if cells[0].as_speedup else "below"
        bands = [
            f"{metric.level.high - 1:.0%} for {metric.title.lower()}"
            for metric in dict.fromkeys(cell.metric for cell in cells)
            if metric.level != SPEED.level
        ]
        level = f" Level is within {listed(bands)}" if bands else ""
        better = f"On every measure, {way} 1 {cells[0].subject.name} is better."
        yield Note((better + level).removesuffix("."), [])


def section_notes(lines: list[tuple[str, Line]], labels: Mapping[RowKey, Label]) -> list[Note]:
    """Each is said once. Those that hold for the same few rows are one note."""
    everywhere: Places = defaultdict(dict)
    found: dict[str, Places] = defaultdict(lambda: defaultdict(dict))
    for label, line in lines:
        place = line[0].workload.conditions if line[0].workload else None
        everywhere[label] |= {} if place is None else {place: None}
        for text in line_notes(line, labels[row_of(line)].settings):
            found[text][label] |= everywhere[label] if place is None else {place: None}
    # One row's verdict may be withheld for a reason that another's is only qualified by.
    for text in [text for text in found if WITHHELD + text in found]:
        for label, withheld in found.pop(WITHHELD + text).items():
            found[text][label] |= withheld
        found[f"{text}, so a gap that this could explain has no verdict"] = found.pop(text)
    general, by_rows = [], defaultdict(list)
    for text, places in found.items():
        if places == everywhere:
            general.append(Note(text, []))
        else:
            by_rows[tuple(_row_names(places, everywhere))].append(text)
    return general + [Note(". ".join(texts), list(rows)) for rows, texts in by_rows.items()]


def _row_names(places: Places, everywhere: Places) -> Iterator[str]:
    """A model's label alone stands for its whole sweep."""
    for label, some in places.items():
        whole = some == everywhere[label]
        yield from [label] if whole else (label + (place or " @ d0") for place in some)


def line_notes(line: Line, labelled: Container[str] = ()) -> list[str]:
    """`labelled` are the settings that the row's label gives already."""
    notes = [caveat.text for cell in line for caveat in cell.caveats]
    names = {*side.contender.chosen for side in sides_of(line)} - {"size"}
    if chosen := describe_chosen(line, [name for name in names if name not in labelled]):
        notes.append(f"Run with {chosen}")
    if searched := {side.name: side.reading.best for side in sides_of(line) if side.reading.best}:
        winners: dict[str, list[str]] = defaultdict(list)
        for name, best in searched.items():
            winners[listed_settings(best, best)].append(name)
        found = "; ".join(f"{best} for {listed(names)}" for best, names in winners.items())
        test = line[0].workload.sizes if line[0].workload else line[0].measure.lower()
        notes.append(
            f"Scored with {found}" if line[0].metric is QUALITY else f"Best on {test}: {found}"
        )
    for cell in line:
        if divergence := cell.baseline.reading.divergence:
            notes.append(
                f"KL divergence from {cell.baseline.name} is {divergence.kl:.5f}, and the top "
                f"token is the same {divergence.same_top:.1%} of the time"
            )
    return list(dict.fromkeys(notes))


def brief_caveats(cells: list[tuple[str, Cell]]) -> list[Note]:
    everything = {label for label, _ in cells}
    models: dict[str, dict[str, None]] = defaultdict(dict)
    for label, cell in cells:
        for caveat in cell.caveats:
            models[caveat.brief][label] = None
    return [
        Note(brief, [] if names.keys() == everything else list(names))
        for brief, names in models.items()
    ]
