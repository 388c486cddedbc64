"""The interval and the stopping rule together, on noise whose true gap is known."""

import math
import random
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

from frinkbench.measure.options import Options
from frinkbench.measure.stopping import is_settled
from frinkbench.model.estimate import METHOD, conclude
from frinkbench.model.metric import SPEED
from frinkbench.model.sample import Sample
from frinkbench.model.verdict import judge


def samples_of(round, values):
    return [
        Sample(contender=position, test="tg1", round=round, values={"speed": [value]})
        for position, value in enumerate(values)
    ]


def concluded(rounds):
    samples = [
        sample for round, values in enumerate(rounds) for sample in samples_of(round, values)
    ]
    return conclude(METHOD, SPEED, samples, range(len(rounds[0])))


def measured(draw):
    """The final interval, and the rounds that it took."""
    samples = []
    for round in range(Options().max_rounds):
        samples += samples_of(round, draw())
        interval = conclude(METHOD, SPEED, samples, [0, 1])[1].interval
        if is_settled(interval, round + 1, None):
            break
    return interval, samples


@given(st.lists(st.tuples(*[st.floats(1, 1e4)] * 3), min_size=3, max_size=20))
def test_the_values_divide_to_every_gap(rounds):
    subject, *baselines = concluded(rounds).values()
    for value, gap, (low, high) in baselines:
        assert value / subject.value == pytest.approx(gap)
        assert low < gap < high


def test_a_slow_launch_counts():
    _, gap, interval = concluded([(100, 100), (101, 100), (50, 101), (99, 100)])[1]
    assert (gap, judge(*interval)) == (pytest.approx(1.19, abs=0.01), "open")


def test_drift_that_both_engines_share_cancels():
    launches = [100 * 0.99**n for n in range(16)]
    rounds = [(launches[2 * n + n % 2], launches[2 * n + 1 - n % 2]) for n in range(8)]
    assert concluded(rounds)[1].gap == pytest.approx(1)


@pytest.mark.parametrize("truth", [1, 1.03, 1.05, 1.08, 1.5])
def test_stopping_early_keeps_the_interval_honest(truth):
    chance = random.Random(0)

    def draw(noise):
        return chance.lognormvariate(0, noise), truth * chance.lognormvariate(0, noise)

    intervals = [measured(partial(draw, noise))[0] for noise in (0.005, 0.02, 0.03) * 300]
    assert sum(low <= truth <= high for low, high in intervals) >= 0.93 * len(intervals)


def test_a_very_noisy_machine_rarely_colours_equal_engines():
    launch = partial(random.Random(0).lognormvariate, 0, 0.25 / math.sqrt(2))
    verdicts = [judge(*measured(lambda: (launch(), launch()))[0]) for _ in range(500)]
    assert verdicts.count("faster") + verdicts.count("slower") <= 0.02 * len(verdicts)


@pytest.mark.parametrize(("speeds", "truth"), [((1, 1, 1, 0.5), 2**0.25), ((1.2, 1 / 1.2), 1)])
def test_once_both_speeds_are_seen_the_colour_is_not_wrong(speeds, truth):
    chance, verdicts = random.Random(0), []
    for _ in range(300):
        interval, samples = measured(
            lambda: (chance.choice(speeds) * chance.lognormvariate(0, 0.02), 1.0)
        )
        ours = [sample.mean("speed") for sample in samples[::2]]
        if math.log(max(ours) / min(ours)) > 0.25:
            verdicts.append(judge(*interval))
    wrong = [verdict for verdict in verdicts if verdict not in ("open", judge(truth, truth))]
    assert len(wrong) <= 0.02 * len(verdicts) > 2
