"""Comparable cells to tables: the usual prefill and decode, any other tests, any other metrics."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from pathlib import PurePosixPath

from frinkbench.ledger.cell import Cell
from frinkbench.ledger.labels import Label, Line, RowKey, row_of
from frinkbench.model.figures import natural
from frinkbench.model.metric import METRIC_RANKS, SPEED
from frinkbench.model.workload import Phase, Workload
from frinkbench.views.pivot.notes import reading_notes, section_notes
from frinkbench.views.pivot.table import Column, Row, Table

_PHASES: tuple[Phase, Phase] = ("prefill", "decode")
_USUAL_SIZES = {"pp512", "tg128"}

Labelled = list[tuple[str, Line]]


def build_tables(
    comparable: list[Line], labels: Mapping[RowKey, Label]
) -> tuple[list[Table], list[tuple[str, Cell]]]:
    """The tables, and their cells in order, each with its model's label."""
    lines = sorted(filter(_says_something_new, _with_ties_apart(comparable, labels)), key=_order)
    speeds = [item for item in lines if item[1][0].metric is SPEED]
    sizes, usual = _usual_sizes(speeds)
    wide = [item for item in speeds if item[0] in usual]
    swept = [item for item in speeds if item[0] not in usual]
    others = [item for item in lines if item[1][0].metric is not SPEED]
    tables = [_wide_table(sizes, wide)] if wide else []
    tables += (_long_table(members) for members in (swept, others) if members)
    if tables:
        notes = [*reading_notes(tables), *section_notes(lines, labels)]
        tables[-1] = tables[-1]._replace(notes=notes)
    return tables, [(label, cell) for label, line in (*wide, *swept, *others) for cell in line]


def _says_something_new(item: tuple[str, Line]) -> bool:
    cell = item[1][0]
    return not cell.metric.for_concurrency or _conditions(item[1]).concurrency > 1


def _order(item: tuple[str, Line]) -> tuple[object, ...]:
    label, (cell, *_) = item
    test = cell.workload or Workload()
    kind = (*_PHASES, None).index(cell.phase)
    return natural(label), label, METRIC_RANKS[cell.key.metric], kind, test, natural(cell.key.test)


def _size_of(line: Line) -> str:
    workload = line[0].workload
    return str(workload.sizes) if workload else line[0].key.test


def _conditions(line: Line) -> Workload:
    workload = line[0].workload
    return Workload(0, 0, workload.depth, workload.concurrency) if workload else Workload()


def _usual_sizes(lines: Labelled) -> tuple[dict[Phase | None, str], set[str]]:
    """The commonest prefill and decode, and the models that have no other test."""
    sizes_of: dict[str, set[tuple[Phase | None, str]]] = defaultdict(set)
    for label, line in lines:
        sizes_of[label].add((line[0].phase, _size_of(line)))
    plain = [s for s in sizes_of.values() if len(dict(s)) == len(s) and None not in dict(s)]
    uses = Counter(size for sizes in plain for size in sizes)
    usual = dict(sorted(uses, key=lambda size: (size[1] in _USUAL_SIZES, uses[size], size)))
    return usual, {label for label, sizes in sizes_of.items() if sizes <= usual.items()}


def _wide_table(sizes: Mapping[Phase | None, str], members: Labelled) -> Table:
    conditions = {_conditions(line).conditions for _, line in members}
    # One depth goes into the headers. Several make a sweep, and go into the rows' labels.
    shared = conditions.pop() if len(conditions) == 1 else None
    phases = [phase for phase in _PHASES if phase in sizes]
    columns = [
        *_columns(members, sizes[phase] + (shared or ""), phase, phase.capitalize())
        for phase in phases
    ]
    by_row: dict[str, dict[Phase | None, Line]] = defaultdict(dict)
    for label, line in sorted(members, key=lambda item: (*_order(item)[:2], _conditions(item[1]))):
        suffix = _conditions(line).conditions if shared is None else ""
        by_row[label + suffix][line[0].phase] = line
    empty = [None] * len(members[0][1])
    rows = [
        Row(label, [*found.get(phase, empty) for phase in phases])
        for label, found in by_row.items()
    ]
    return Table(columns, rows, [])


def _long_table(members: Labelled) -> Table:
    cell = members[0][1][0]
    is_speed = cell.metric is SPEED
    title = "Gap" if not cell.as_speedup else "Speedup" if is_speed else "Advantage"
    rows = [Row(f"{label}, {line[0].measure}", list(line)) for label, line in members]
    return Table(_columns(members, None, None, title), rows, [])


def _columns(members: Labelled, test: str | None, phase: Phase | None, title: str) -> list[Column]:
    names = [cell.baseline.name for cell in members[0][1]]
    return [
        Column(test, phase, name, number, f"{title} vs {name}" if names[1:] else title)
        for number, name in enumerate(names)
    ]


def _with_ties_apart(lines: list[Line], labels: Mapping[RowKey, Label]) -> Labelled:
    """Receipts that cannot be ordered get a row each, named by whatever tells them apart."""
    rows: dict[RowKey, list[Line]] = defaultdict(list)
    for line in lines:
        rows[row_of(line)].append(line)
    labelled = []
    for row, members in rows.items():
        label = labels[row].text
        if len({(line[0].key.test, line[0].key.metric) for line in members}) == len(members):
            labelled += [(label, line) for line in members]
            continue
        repeats = {line[0].entry: line[0].receipt.repeat for line in members}
        entries = sorted(repeats)
        builds = [entry.subject_build for entry in entries]
        runs = [f"run {repeat.number}" if repeat else "" for repeat in map(repeats.get, entries)]
        if len(set(builds)) > 1:
            runs = [
                run and ", ".join(filter(None, (run, b)))
                for run, b in zip(runs, builds, strict=True)
            ]
        namings = (
            builds,
            runs,
            [PurePosixPath(entry.name).stem for entry in entries],
            [entry.name for entry in entries],
        )
        names = next(names for names in namings if all(names) and len(set(names)) == len(names))
        name_of = dict(zip(entries, names, strict=True))
        labelled += [(f"{label} ({name_of[line[0].entry]})", line) for line in members]
    return _made_unique(labelled)


def _made_unique(lines: Labelled) -> Labelled:
    """Two rows that read alike, as a name and a hidden value can make them, stay two rows."""
    rows: dict[str, dict[RowKey, int]] = defaultdict(dict)
    for label, line in sorted(lines, key=lambda item: item[1][0].entry):
        rows[label].setdefault(row_of(line), len(rows[label]) + 1)
    return [
        (f"{label} ({rows[label][row_of(line)]})" if len(rows[label]) > 1 else label, line)
        for label, line in lines
    ]
