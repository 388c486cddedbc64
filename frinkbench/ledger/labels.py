"""What a row is called: its model, and whatever tells it from that model's other rows."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from frinkbench.config.suite import Suite
from frinkbench.ledger.cell import Cell
from frinkbench.model.comparison import Side
from frinkbench.model.contender import ModelFile
from frinkbench.model.key import CellKey

# One test of one receipt: a cell for each baseline.
Line = tuple[Cell, ...]
RowKey = frozenset[CellKey]


class Label(NamedTuple):
    """`settings` are those whose values the text gives."""

    text: str
    settings: set[str]


def row_of(line: Line) -> RowKey:
    return frozenset([cell.row for cell in line])


def sides_of(line: Line) -> list[Side]:
    return [line[0].subject, *(cell.baseline for cell in line)]


def label_rows(lines: Iterable[Line], suite: Suite) -> dict[RowKey, Label]:
    """A label for each row, unique among the rows of its machine, backend and engines."""
    names = {model.id: model.name or model.id for model in suite.models}
    variants = _variants(lines)
    uses = Counter((place, names.get(model_id, model_id)) for place, model_id in variants)
    labels = {}
    for (place, model_id), rows in variants.items():
        varied = _varied_settings(rows.values())
        files = {_files(line) for line in rows.values() if not _is_former(line)}
        for row, line in rows.items():
            # The suite's name is that of today's file.
            name = model_id if _is_former(line) else names.get(model_id, model_id)
            details = [model_id] if uses[place, name] > 1 and name != model_id else []
            if _is_former(line) or len(files) > 1:
                details += _file_names(line)
            if varied:
                details.append(describe_chosen(line, varied) or "defaults")
            if len(rows) > 1 and line[0].key.subject_chosen is None:
                details.append("baseline only")
            labels[row] = Label(f"{name} ({'; '.join(details)})" if details else name, varied)
    return labels


def describe_chosen(line: Line, names: Collection[str]) -> str:
    """`fa=1` where every side chose it, and `frink: fa=1` where one did."""
    sides = sides_of(line)
    chosen = [side.contender.chosen for side in sides]
    if line[0].receipt.origin == "imported":
        # A sweep's rows all give their value, even the one that is the default.
        stated = [side.contender.effective for side in sides if side.contender.effective]
        chosen = [
            (side.contender.effective or stated[0] if stated else {}) | side.contender.chosen
            for side in sides
        ]
    if not any(chosen):
        return ""
    if line[0].key.subject_chosen is None:
        chosen[0] = chosen[1]
    wanted = sorted(names)
    shared = [name for name in wanted if len({settings.get(name) for settings in chosen}) == 1]
    parts = [listed_settings(chosen[0], shared)]
    for side, settings in zip(sides, chosen, strict=True):
        own = listed_settings(settings, [name for name in wanted if name not in shared])
        parts.append(own and f"{side.name}: {own}")
    return "; ".join(filter(None, parts))


def listed_settings(settings: Mapping[str, str], names: Iterable[str]) -> str:
    present = (name for name in names if name in settings)
    return ", ".join(f"{name}={settings[name]}" if settings[name] else name for name in present)


def _variants(lines: Iterable[Line]) -> dict[tuple[frozenset[object], str], dict[RowKey, Line]]:
    """The rows of each place and model."""
    variants: dict[tuple[frozenset[object], str], dict[RowKey, Line]] = defaultdict(dict)
    for line in lines:
        place: frozenset[object] = frozenset(cell.key.place for cell in line)
        variants[place, line[0].key.model_id][row_of(line)] = line
    return variants


def _varied_settings(lines: Collection[Line]) -> set[str]:
    by_side: dict[str | None, list[dict[str, str]]] = defaultdict(list)
    for line in lines if len(lines) > 1 else ():
        first = line[0].key
        ours = first.baseline_chosen if first.subject_chosen is None else first.subject_chosen
        by_side[None].append(dict(ours))
        for cell in line:
            by_side[cell.key.baseline].append(dict(cell.key.baseline_chosen))
    return {
        name
        for settings in by_side.values()
        for name in set().union(*settings)
        if len({chosen.get(name) for chosen in settings}) > 1
    }


def _is_former(line: Line) -> bool:
    return any(cell.former_file for cell in line)


def _files(line: Line) -> frozenset[tuple[str, str, str]]:
    return frozenset((c.key.subject_file, c.key.baseline, c.key.baseline_file) for c in line)


def _file_names(line: Line) -> list[str]:
    files = (side.contender.model for side in sides_of(line))
    return list(dict.fromkeys(_file_name(file) for file in files if file))


def _file_name(file: ModelFile) -> str:
    detail = file.sha256[:8] if file.sha256 else file.size_bytes and f"of {file.size_bytes:,} bytes"
    return f"{file.name} {detail}" if detail else file.name
