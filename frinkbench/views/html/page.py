"""The ledger explorer: one HTML file that needs no network."""

import re
from collections import Counter
from collections.abc import Callable
from math import log
from typing import get_args

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from frinkbench.files import MIB
from frinkbench.ledger.cell import Cell
from frinkbench.ledger.cells import Ledger
from frinkbench.ledger.select import place_of
from frinkbench.model.comparison import Gap
from frinkbench.model.figures import counted
from frinkbench.model.metric import METRICS, Metric
from frinkbench.model.verdict import Verdict
from frinkbench.views.html.introduction import introduction
from frinkbench.views.html.runs import Runs, digest
from frinkbench.views.pivot.curves import Axis, curves
from frinkbench.views.pivot.model import Pivot, Section
from frinkbench.views.pivot.table import Row, Table
from frinkbench.views.templating import TEMPLATES

_NOISE = re.compile(
    r"(?<=\)) (Linux|macOS)( \d\S*)?|\((R|TM)\)|\b(\d+-Core )?Processor\b| with Radeon Graphics"
    r"|(?<=\+ )NVIDIA( GeForce)?"
)
_SIGNS: dict[Verdict, str] = {"faster": "▲", "level": "=", "slower": "▼", "open": "?"}


def report_page(ledger: Ledger, pivot: Pivot) -> str:
    current = [*comparison.cells for comparison in pivot.comparisons]
    cell_id, past = _cell_ids(current), Runs(ledger, current)
    plots = [[_plots(table, cell_id) for table in section.tables] for section in pivot.sections]
    data = {
        "signs": _SIGNS,
        "ratio": "Speedup" if pivot.as_speedup else "Gap",
        "receipts": past.receipts,
        "cells": {
            cell_id(cell): {
                "title": f"{model}, {cell.measure}",
                "place": place_of(cell.key._replace(machine=comparison.machine)),
                "view": view_id(comparison.machine),
                "engines": [side.name for side in cell.sides],
                "metric": cell.metric.name,
                "total": len(ledger.cells[cell.key]),
                **past.of(cell),
            }
            for comparison in pivot.comparisons
            for model, cell in comparison.labelled_cells
        },
        "metrics": {metric.name: _scale(metric, pivot.as_speedup) for metric in METRICS.values()},
        "plots": plots,
    }
    template = _environment().get_template("page.html.j2")
    return template.render(
        pivot=pivot,
        introduction=introduction(ledger.bench),
        cell_id=cell_id,
        plots=plots,
        data=data,
        decisions=ledger.decisions.all,
        past=past,
        reach=max((abs(log(cell.gap.value)) for cell in current if cell.gap), default=0),
    )


def _scale(metric: Metric, as_speedup: bool) -> dict[str, object]:
    """How to plot its values: in what unit, and what each is divided by for that."""
    unit, divisor = ("MiB", MIB) if metric.unit == "bytes" else (metric.unit, 1)
    return {
        "title": metric.title,
        "unit": unit,
        "divisor": divisor,
        "better": "more" if metric.more_is_better else "less",
        "level": sorted(1 / edge if as_speedup else edge for edge in metric.level),
    }


def _plots(table: Table, cell_id: Callable[[Cell], str]) -> list[dict[str, object]]:
    """The table's sweeps. In its rows' labels, the test follows the model."""
    labelled = [
        (labels[0].removesuffix(cell.workload.conditions), cell)
        for (labels, _), row in zip(table.lines, table.rows, strict=True)
        for cell in row.cells
        if cell and cell.workload
    ]
    return [
        {
            "title": f"{curve.title}, against {axis}",
            "axis": axis,
            "cells": list(map(cell_id, curve.cells)),
            "traces": [
                [name, engine, [(x, side.value) for x, _, side in points]]
                for name, engine, points in curve.traces
            ],
        }
        for axis in get_args(Axis)
        for curve in curves(labelled, axis)
    ]


def view_id(machine: str) -> str:
    return f"{re.sub(r'[^a-z0-9]+', '-', machine.lower())[:40].strip('-')}-{digest(machine)[:4]}"


def _cell_ids(cells: list[Cell]) -> Callable[[Cell], str]:
    """A link to a cell outlives its receipt. Only tied receipts need more than the cell's key."""
    uses = Counter(cell.key for cell in cells)
    return lambda cell: digest((*cell.key, cell.entry.name if uses[cell.key] > 1 else ""))


def _cell_of(gap: Gap, section: Section) -> Cell:
    return next(cell for cell in section.cells if cell.gap is gap)


def _words(row: Row, section: Section) -> str:
    """What a filter finds a row by, beside its text."""
    tests = dict.fromkeys(f"{cell.test} {cell.phase or ''}" for cell in row.cells if cell)
    return " ".join([*tests, str(section.engines), section.machine, section.backend_title])


def _tab_label(machine: str, machines: list[str]) -> str:
    """A heading without its OS and trademarks, as long as that still tells it from the others."""
    short = {name: " ".join(_NOISE.sub(" ", name).split()) for name in machines}
    return short[machine] if short[machine] and len(set(short.values())) == len(short) else machine


def _position(gap: float, reach: float) -> str:
    """Along a strip whose middle is parity, on a log scale, as a percentage."""
    return f"{50 + 46 * log(gap) / max(reach, log(1.25)):.1f}"


def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(TEMPLATES / "report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "sort_keys": True}
    environment.globals |= {"signs": _SIGNS}
    environment.filters |= {
        "cell_in": _cell_of,
        "words": _words,
        "counted": counted,
        "position": _position,
        "short": _tab_label,
        "view_id": view_id,
    }
    return environment
