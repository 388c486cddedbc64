"""When one comparison has had rounds enough. docs/method.md gives the reasons."""

import math

from frinkbench.model.estimate import Interval
from frinkbench.model.verdict import LEVEL, Band, judge, on_an_edge

# A colour is a claim, and stopping is a chance to make it by luck. So it must clear its edge by
# this share of the interval's half-width.
_CLEARANCE = 0.2
# A wide interval shows a machine far noisier than the method assumes, where luck reaches further.
_WIDE, _MARGIN_IF_WIDE = 1.07, 1.12
# Before this many rounds, a gap near an edge may yet be told from it cheaply.
_EDGE_FROM = 8


def is_settled(
    interval: Interval | None, rounds: int, precision: float | None, level: Band = LEVEL
) -> bool:
    if interval is None:
        return False
    low, high = interval
    half = math.sqrt(high / low)
    if precision is not None and half > 1 + precision:
        return False
    margin = max(half**_CLEARANCE, _MARGIN_IF_WIDE if half > _WIDE else 1)
    is_clear = (
        judge(low, high, level) == "level" or judge(low / margin, high * margin, level) != "open"
    )
    return is_clear or (rounds >= _EDGE_FROM and on_an_edge(low, high, level) is not None)
