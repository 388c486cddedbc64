"""From samples to values, gaps and 95% intervals. docs/method.md gives the reasons.

A receipt names the method that drew its conclusions, and is checked against it whenever it is
read. So a released method never changes: a better one gets a new name.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import compress
from operator import sub
from typing import Literal, NamedTuple

from frinkbench.model.metric import USUAL_NOISE, Metric
from frinkbench.model.migrations import pairs_method
from frinkbench.model.sample import Sample
from frinkbench.model.student import t_quantile

METHOD = "rounds-1"
MIN_ROUNDS = 3

# A handover shares its launches with two rounds, so it is worth less than a degree of freedom.
_HANDOVER_WORTH = 0.7
# A few launches can agree by luck. So they count as no steadier than they would be beside this many
# degrees of freedom of a usual machine's noise.
_PRIOR_FREEDOM, _SLICED_SHARE_OF_NOISE = 7, 0.025 / USUAL_NOISE
# Each look is another chance to stop on a fluke, so each is stricter than 5%.
_RISK_A_LOOK = 0.027

Interval = tuple[float, float]
Turns = Literal["alternating", "sliced", "mixed"]


class Conclusion(NamedTuple):
    """One contender's value and, for a baseline, the subject's gap to it."""

    value: float
    gap: float | None = None
    interval: Interval | None = None


def scatter_of(values: Sequence[float]) -> float:
    """The root of their squared distances from their mean. `statistics` is far slower at it."""
    return math.dist(values, [sum(values) / len(values)] * len(values))


def _half_width(
    subject: Sequence[float],
    baseline: Sequence[float],
    kept: Sequence[bool],
    turns: Turns,
    starts: Mapping[int, int],
    usual_noise: float,
) -> float | None:
    """Of the mean log ratio, from each round's logs. `starts` counts server starts by round."""
    ratios = list(compress(map(sub, baseline, subject, strict=True), kept))
    count = len(ratios)
    if count < MIN_ROUNDS:
        return None
    scatter = scatter_of(ratios)
    if not usual_noise:
        # The rounds are the chunks of a text, which is read once and to its end.
        return t_quantile(count - 1, 0.975) * scatter / math.sqrt(count * (count - 1))
    # Where two rounds meet, one engine runs twice in a row. The difference is pure noise, over
    # the same stretch of time as the difference within a round.
    repeated = (baseline, subject)
    handovers = [
        repeated[index % 2][index + 1] - repeated[index % 2][index]
        for index in range(len(kept) - 1 if turns == "alternating" else 0)
        if kept[index] and kept[index + 1]
    ]
    squares = math.hypot(scatter, *handovers) ** 2
    terms = count - 1 + len(handovers)
    usual = usual_noise * (_SLICED_SHARE_OF_NOISE if turns == "sliced" else 1)
    blended = (squares + _PRIOR_FREEDOM * usual**2) / (terms + _PRIOR_FREEDOM)
    error = math.sqrt(max(squares / terms, blended) / count)
    if starts:
        error = max(error, _error_between_starts(ratios, compress(range(len(kept)), kept), starts))
    freedom = count - 1 + _HANDOVER_WORTH * len(handovers) + _PRIOR_FREEDOM
    return t_quantile(freedom, 1 - _RISK_A_LOOK / 2) * error


def _error_between_starts(
    ratios: list[float], rounds: Iterable[int], starts: Mapping[int, int]
) -> float:
    """However many rounds one process serves, it is one sample of what varies between starts."""
    groups: dict[int, list[float]] = {}
    for ratio, round in zip(ratios, rounds, strict=True):
        groups.setdefault(starts.get(round, 0), []).append(ratio)
    means, count = [sum(group) / len(group) for group in groups.values()], len(groups)
    return scatter_of(means) / math.sqrt(max(count - 1, 1) * count)


METHODS: dict[str, Callable[..., float | None]] = {
    METHOD: _half_width,
    pairs_method.NAME: pairs_method.half_width,
}


def conclude(
    method: str, metric: Metric, samples: Iterable[Sample], contenders: Sequence[int]
) -> dict[int, Conclusion]:
    """From one test's samples. `contenders` are those that have the metric, in order.

    Every value is the geometric mean over the same rounds, so the values divide to the gaps.
    Raises ValueError unless each contender has one sample in each round.
    """
    logs: dict[int, list[float]] = {index: [] for index in contenders}
    aside, sliced, name = set(), 0, metric.name
    only_two = len(contenders) == 2
    starts: dict[int, int] = {}
    for sample in samples:
        if (round := sample.round) is None or (values := sample.values.get(name)) is None:
            continue
        if (launches := logs.get(sample.contender)) is None:
            only_two = False
        elif round != len(launches):
            raise ValueError(f"round {len(launches)} of a contender is missing or repeated")
        else:
            launches.append(math.log(sum(values) / len(values)))
            sliced += sample.slicing is not None
            if sample.serving and sample.serving.start:
                starts[round] = starts.get(round, 0) + sample.serving.start
            if sample.set_aside:
                aside.add(round)
    subject = logs[contenders[0]]
    kept = [round not in aside for round in range(len(subject))]
    count = len(kept) - len(aside)
    turns: Turns = "alternating" if only_two and not sliced else "mixed"
    turns = "sliced" if sliced == len(kept) * len(logs) else turns
    conclusions: dict[int, Conclusion] = {}
    for index, launches in logs.items():
        if count < 1 or len(launches) != len(kept):
            raise ValueError("its contenders do not have samples from the same rounds")
        value = math.exp(sum(compress(launches, kept)) / count)
        if 0 not in conclusions:
            conclusions[index] = Conclusion(value)
            continue
        gap = metric.gap(conclusions[0].value, value)
        half = METHODS[method](subject, launches, kept, turns, starts, metric.noise)
        ends = None if half is None else (gap / math.exp(half), gap * math.exp(half))
        conclusions[index] = Conclusion(value, gap, ends)
    return conclusions
