"""Receipts as points on a log scale where higher is worse, and the best level among them."""

import math
from collections.abc import Sequence
from itertools import accumulate
from statistics import stdev
from typing import NamedTuple

from frinkbench.ledger.cell import Cell
from frinkbench.model.comparison import Side
from frinkbench.model.metric import USUAL_NOISE

# A run of receipts is ranked by its mean plus this many half-widths, so a lucky one does not win.
_DOUBT = 1.5
# For that ranking, no receipt is taken to be surer than this many times its metric's usual noise.
_LEAST_NOISE = 0.04 / USUAL_NOISE
_MOST_NOISE = 10


class Point(NamedTuple):
    """`subject` and `baseline` are the logs of their costs, and `noise` is a half-width."""

    cell: Cell
    subject: float
    baseline: float | None
    noise: float

    @classmethod
    def of(cls, cell: Cell) -> Point:
        ours, theirs = (
            math.log(cell.metric.gap(side.value, 1)) if side.value else None for side in cell.sides
        )
        assert ours is not None
        return cls(cell, ours, theirs if cell.gap else None, _noise(cell))

    @property
    def gap(self) -> float:
        return self.subject - (self.baseline or 0)


def best_run(points: Sequence[Point], costs: Sequence[float]) -> Sequence[Point]:
    """The consecutive receipts over which the cell was most surely at its best."""
    sums = [0, *accumulate(costs)]
    least = _LEAST_NOISE * points[0].cell.metric.noise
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
    return 2 * (stdev(values) if values[1:] else side.reading.stddev or 0) / side.value
