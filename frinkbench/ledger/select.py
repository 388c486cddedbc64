"""Choosing cells by what a user types, and reading a cell's past."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from frinkbench.errors import Refusal
from frinkbench.ledger.cell import Cell
from frinkbench.ledger.cells import Ledger
from frinkbench.ledger.labels import label_rows, row_of
from frinkbench.ledger.order import Entry
from frinkbench.model.backends import backend_name, backend_title
from frinkbench.model.comparison import baseline_title
from frinkbench.model.figures import natural
from frinkbench.model.key import CellKey
from frinkbench.model.metric import METRIC_RANKS, METRICS
from frinkbench.model.workload import canonical_test, parse_test


class Filters(NamedTuple):
    """An empty filter lets everything through, and for `metric`, those that the suite lists."""

    model: str = ""
    machine: str = ""
    backend: str = ""
    test: str = ""
    metric: str = ""


def select_cells(ledger: Ledger, filters: Filters) -> dict[CellKey, str]:
    """The matching cells in a stable order, each with its row's label."""
    if filters.metric not in ("", *METRICS):
        raise Refusal(f"--metric {filters.metric}: it is not one of {', '.join(METRICS)}")
    cells = ledger.current_cells if filters.metric else ledger.shown_cells
    lines = {cell.key: (cell,) for cell in cells}
    labels = label_rows(lines.values(), ledger.bench.suite)
    # An exact id means that model alone, even where it is the start of another's.
    exact = any(key.model_id == filters.model for key in ledger.cells)
    chosen = {}
    for key, line in lines.items():
        label = labels[row_of(line)].text
        named = filters.model.casefold() in f"{key.model_id}\n{label}".casefold()
        if (
            (key.model_id == filters.model if exact else named)
            and filters.machine.casefold() in key.machine.casefold()
            and backend_name(filters.backend) in ("", key.backend)
            and canonical_test(filters.test) in ("", key.test)
            and filters.metric in ("", key.metric)
        ):
            chosen[key] = label
    if not chosen:
        given = ", ".join(f"{name} {value!r}" for name, value in filters._asdict().items() if value)
        raise Refusal(f"none of the ledger's {len(ledger.cells):,} cells matches {given}")
    order = sorted(
        chosen,
        key=lambda k: (k.place, natural(chosen[k]), METRIC_RANKS[k.metric], _test_order(k.test)),
    )
    return {key: chosen[key] for key in order}


def _test_order(test: str) -> tuple[str, tuple[int, ...]]:
    """By name, but a sweep's depths as numbers."""
    workload = parse_test(test)
    return (str(workload.sizes), workload) if workload else (test, ())


def current_of(ledger: Ledger, keys: Iterable[CellKey]) -> list[Cell]:
    """The current numbers of these cells, in their order."""
    order = {key: index for index, key in enumerate(keys)}
    cells = (cell for cell in ledger.current_cells if cell.key in order)
    return sorted(cells, key=lambda cell: order[cell.key])


def stream_cells(ledger: Ledger, wanted: Iterable[tuple[CellKey, Entry]]) -> Iterator[list[Cell]]:
    """The cells of one receipt at a time, in the order of first mention. No receipt is kept."""
    by_name: dict[str, list[tuple[CellKey, Entry]]] = defaultdict(list)
    for key, entry in wanted:
        by_name[entry.name].append((key, entry))
    for name, receipt in ledger.stream(list(by_name)):
        yield [ledger.cell(key, entry, receipt) for key, entry in by_name[name]]


def place_of(key: CellKey) -> str:
    engines = f"{key.subject} vs {baseline_title(key.subject, key.baseline)}"
    return f"{engines} on {key.machine}, {backend_title(key.backend)}"
