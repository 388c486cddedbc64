"""How far a cell is from its standing level. docs/regressions.md gives the reasons."""

import math
from collections.abc import Sequence
from statistics import fmean, median
from typing import Literal, NamedTuple

from frinkbench.ledger.cell import Cell
from frinkbench.model.metric import SPEED
from frinkbench.regression.level import Point, best_run, noise_between

THRESHOLD = 0.05
# The most that a machine is taken to differ by from one day to another.
_DRIFT = 0.15
# A pass must rule out a loss this far beyond the threshold.
_BLIND_SPOT = 0.10
# Measuring goes on until the interval is below the second multiple of the threshold, or above the
# first. Between them either answer is right enough.
_SURELY_MOVED, _SURELY_NOT = 0.6, 1.5

Outcome = Literal["ok", "cannot tell", "SLOWER"]


class Change(NamedTuple):
    """`loss` and `noise` are logs. `level` is the receipts that the cell is held to."""

    cell: Cell
    level: Sequence[Point]
    now: Point
    by_gap: bool
    loss: float
    noise: float

    @property
    def moved(self) -> float:
        """-0.3 for a fall from 100 to 70, whether or not more is better."""
        return math.expm1(-self.loss if self.cell.metric.more_is_better else self.loss)

    def outcome(self, threshold: float) -> Outcome:
        limit, metric = _as_loss(threshold), self.cell.metric
        if metric is not SPEED:
            # The threshold is for speed's band, and grows or shrinks with another metric's.
            limit *= math.log(metric.level.high) / math.log(SPEED.level.high)
            # Measuring stops when speed is known, so another metric fails only where it is plain.
            return "SLOWER" if self.loss - self.noise > limit else "ok"
        if self.loss > limit:
            return "SLOWER" if self.loss > self.noise else "cannot tell"
        return "ok" if self.loss + self.noise <= limit + _BLIND_SPOT else "cannot tell"

    @property
    def is_known(self) -> bool:
        """Whether more rounds would be unlikely to change the outcome."""
        limit, own = _as_loss(THRESHOLD), self.now.noise
        if self.loss > limit:
            return self.loss > self.noise and self.loss - own > _SURELY_MOVED * limit
        is_beyond_help = own < self.noise / 2
        is_ok = self.outcome(THRESHOLD) == "ok"
        return self.loss + own < _SURELY_NOT * limit and (is_ok or is_beyond_help)


def change_from(points: Sequence[Point], cell: Cell, threshold: float = THRESHOLD) -> Change:
    """By the gap while the baseline is unchanged, and by the rate across a change of baseline."""
    now = Point.of(cell)
    if not cell.metric.is_timed:
        # No day is slow or fast for these, so the baseline has nothing to cancel.
        level = best_run(points, [point.subject for point in points], cell.metric)
        loss = now.subject - fmean(point.subject for point in level)
        return Change(cell, level, now, False, loss, noise_between(level, now))
    start = len(points)
    for index in reversed(range(len(points))):
        if _baseline_sped_up(points[index], [*points, now][index + 1]):
            break
        start = index
    alike = [point for point in points[start:] if _same_baseline(point, now)]
    ids = set(map(id, alike))
    others = [point for point in points if id(point) not in ids]
    if not alike:
        return _by_rate(cell, others, alike, now)
    level = best_run(alike, [point.gap for point in alike], cell.metric)
    loss = now.gap - fmean(point.gap for point in level)
    by_gap = Change(cell, level, now, True, loss, noise_between(level, now))
    if others and by_gap.outcome(threshold) != "SLOWER":
        by_rate = _by_rate(cell, others, alike, now)
        return by_rate if by_rate.outcome(threshold) == "SLOWER" else by_gap
    return by_gap


def _by_rate(cell: Cell, others: list[Point], alike: list[Point], now: Point) -> Change:
    level = best_run(others, [point.subject for point in others], cell.metric)
    theirs = [point.baseline for point in level if point.baseline is not None]
    today, drift = now.subject, 0.0
    if now.baseline is not None:
        # Against its own usual rate, today's baseline shows how today's machine is.
        usual = median(point.baseline or 0 for point in (*alike, now))
        today -= now.baseline - usual
        drift = usual - fmean(theirs) if theirs else 0
    drifts = [drift]
    if unchanged := [point.subject for point in others if _same_subject(point, now)]:
        drifts.append(today - fmean(unchanged))
    loss = today - fmean(point.subject for point in level)
    loss -= max(0, min(loss, max((drift for drift in drifts if drift <= _DRIFT), default=0)))
    return Change(cell, level, now, False, loss, noise_between(level, now))


def _same_baseline(one: Point, other: Point) -> bool:
    return one.baseline_identity is not None and one.baseline_identity == other.baseline_identity


def _same_subject(one: Point, other: Point) -> bool:
    return one.subject_identity is not None and one.subject_identity == other.subject_identity


def _baseline_sped_up(before: Point, after: Point) -> bool:
    """The gap grew though the subject kept its rate, and a fast day does not explain that."""
    if not _same_baseline(before, after):
        return False
    grew, own = after.gap - before.gap, after.subject - before.subject
    is_real = grew > max(_as_loss(THRESHOLD), noise_between([before], after))
    is_theirs = _same_subject(before, after) or grew - own > _DRIFT
    return is_real and own < grew / 3 and is_theirs


def _as_loss(threshold: float) -> float:
    return -math.log1p(-threshold) if threshold < 1 else math.inf
