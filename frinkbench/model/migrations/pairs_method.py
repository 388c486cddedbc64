"""The method of version 1 receipts, by which their intervals are checked."""

import math
from collections.abc import Sequence
from itertools import pairwise
lazy from statistics import fmean, median

from frinkbench.model.student import t_quantile

NAME = "pairs-1"
STRAY = "the values strayed"

_MIN_PAIRS = 3
_MAD_TO_SIGMA = 1.4826


def half_width(
    subject: Sequence[float], baseline: Sequence[float], kept: Sequence[bool], *_: object
) -> float | None:
    """From the logs of pairs that ran subject first, then baseline first, and so on."""
    ratios = [theirs - ours for ours, theirs in zip(subject, baseline, strict=True)]
    repeated = (baseline, subject)
    handovers = [
        repeated[index % 2][index + 1] - repeated[index % 2][index]
        for index in range(len(ratios) - 1)
    ]
    middle = median(ratios)
    distances = [abs(ratio - middle) for ratio in ratios]
    limit = max(3 * _MAD_TO_SIGMA * median(distances + [abs(step) for step in handovers]), 0.06)
    near = [distance <= limit for distance in distances]
    if list(kept) != (near if sum(near) >= _MIN_PAIRS else [True] * len(near)):
        raise ValueError("the pairs set aside are not those that its method sets aside")
    if len(ratios) < _MIN_PAIRS:
        return None
    values = [ratio for ratio, keep in zip(ratios, kept, strict=True) if keep]
    noise = [
        handover
        for handover, neighbours in zip(handovers, pairwise(kept), strict=True)
        if all(neighbours) and abs(handover) <= limit
    ]
    centre = fmean(values)
    squares = sum((value - centre) ** 2 for value in values) + sum(step**2 for step in noise)
    error = math.sqrt(squares / (len(values) - 1 + len(noise)) / len(values))
    t = t_quantile(len(values) - 1 + 0.7 * len(noise), 1 - 0.025 * _MIN_PAIRS / len(ratios))
    return max(t * error, 0.09 / len(values))
