"""Receipts as points on a log scale where higher is worse, and the best level among them."""

import math
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from frinkbench.ledger.cell import Cell
from frinkbench.model.comparison import Side
from frinkbench.model.estimate import scatter_of
from frinkbench.model.metric import USUAL_NOISE, Metric

# A run of receipts is ranked by its mean plus this many half-widths, so a lucky one does not win.
_DOUBT = 1.5
# For that ranking, no receipt is taken to be surer than this many times its metric's usual noise.
_LEAST_NOISE = 0.04 / USUAL_NOISE
_MOST_NOISE = 10


class Point(NamedTuple):
    """What the gate needs of a cell, so that it need not keep the receipt.

    `subject` and `baseline` are the logs of their costs, and `noise` is a half-width.
    """

    subject: float
    baseline: float | None
    noise: float
    # Equal for two points only if that side is known to be the same build, settings and file.
    subject_identity: object | None
    baseline_identity: object | None
    # As they are shown.
    build: str | None
    value: float
    stated_gap: float | None

    @classmethod
    def of(cls, cell: Cell) -> Point:
        ours, theirs = cell.sides
        assert ours.value is not None
        cost = cell.metric.gap
        return cls(
            subject=math.log(cost(ours.value, 1)),
            baseline=math.log(cost(theirs.value, 1)) if theirs.value and cell.gap else None,
            noise=_noise(cell),
            subject_identity=_subject_identity(cell),
            baseline_identity=_baseline_identity(cell),
            build=cell.entry.subject_build,
            value=ours.value,
            stated_gap=theirs.reading.gap,
        )

    @property
    def gap(self) -> float:
        return self.subject - (self.baseline or 0)


def best_run(points: Sequence[Point], costs: Sequence[float], metric: Metric) -> Sequence[Point]:
    """The consecutive receipts over which the cell was most surely at its best."""
    sums = [0, *accumulate(costs)]
    least = _LEAST_NOISE * metric.noise
    squares = [0, *accumulate(max(point.noise, least) ** 2 for point in points)]

    def doubted_mean(run: tuple[int, int]) -> float:
        start, end = run
        doubt = _DOUBT * math.sqrt(squares[end] - squares[start])
        return (sums[end] - sums[start] + doubt) / (end - start)

    count = len(points)
    sizes = {count, *(2**power for power in range(count.bit_length()))}
    runs = ((start, start + size) for size in sorted(sizes) for start in range(count - size + 1))
    start, end = min(runs, key=doubted_mean)
    return points[start:end]


def noise_between(level: Sequence[Point], now: Point) -> float:
    return math.hypot(now.noise, math.hypot(*(point.noise for point in level)) / len(level))


def _subject_identity(cell: Cell) -> object | None:
    """A version number alone does not say which build it is."""
    build, key = cell.receipt.subject.build, cell.key
    is_known = build.digest or build.commit
    return (build.key, key.subject_chosen, key.subject_file) if is_known else None


def _baseline_identity(cell: Cell) -> object | None:
    build, key = cell.baseline.contender.build, cell.key
    if not (cell.gap and (build.label or build.number)):
        return None
    return cell.baseline_build, key.baseline, key.baseline_chosen, key.baseline_file


def _noise(cell: Cell) -> float:
    if not cell.metric.noise:
        return 0  # Its interval is over the text, which is the same in every receipt.
    if interval := cell.baseline.reading.interval:
        return math.log(interval[1] / interval[0]) / 2
    return min(math.hypot(*(_value_noise(cell, side) for side in cell.sides)), _MOST_NOISE)


def _value_noise(cell: Cell, side: Side) -> float:
    """Two standard deviations, not errors: runs that were not paired share none of their luck."""
    if side.value is None:
        return 0
    values = cell.launches(side.position) or [
        value
        for sample in cell.samples
        if sample.contender == side.position
        for value in sample.values[cell.metric.name]
    ]
    if len(values) < 2:
        return 2 * (side.reading.stddev or 0) / side.value
    return 2 * scatter_of(values) / math.sqrt(len(values) - 1) / side.value
