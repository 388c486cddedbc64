"""The subject against one baseline, on one test and metric of a receipt."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from frinkbench.model.caveats import Caveat, caveats_of
from frinkbench.model.contender import BuildKey, Contender, Outcome
from frinkbench.model.estimate import Interval
from frinkbench.model.figures import MISSING, gap_text
from frinkbench.model.handicap import handicaps
from frinkbench.model.metric import MEMORY, METRICS, SPEED, Metric
from frinkbench.model.receipt import Reading, Receipt, Result
from frinkbench.model.sample import Sample
from frinkbench.model.verdict import MARKS, Verdict, judge
from frinkbench.model.workload import Phase, Workload, canonical_test, parse_test

OUTPUT_DIFFERS = "output differs"
# About three times what Q8_0 does to a small model.
_MOST_KL_IF_ALIKE = 0.01


class Gap(NamedTuple):
    value: float
    interval: Interval | None
    verdict: Verdict
    unpaired: bool
    # The verdict that the numbers give, where a handicap leaves it open.
    withheld: Verdict | None = None
    decimals: int = 2
    # Whether it is shown the other way up, so that more is better.
    as_speedup: bool = False

    @property
    def shown(self) -> float:
        return 1 / self.value if self.as_speedup else self.value

    @property
    def shown_interval(self) -> Interval | None:
        if self.interval and self.as_speedup:
            return 1 / self.interval[1], 1 / self.interval[0]
        return self.interval

    @property
    def mark(self) -> str:
        return MARKS[self.verdict]

    @property
    def text(self) -> str:
        return f"{gap_text(self.shown, self.decimals)}×"

    @property
    def qualifier(self) -> str | None:
        if ends := self.shown_interval:
            return "–".join(gap_text(end, self.decimals) for end in ends)
        return "unpaired" if self.unpaired else None


class Side(NamedTuple):
    """One contender's part in a comparison. `name` differs from the other side's."""

    name: str
    position: int
    contender: Contender
    reading: Reading
    value: float | None

    @property
    def has_wrong_output(self) -> bool:
        return self.contender.output is not None and self.contender.output.outcome == "differs"

    @property
    def effective(self) -> dict[str, str]:
        return self.contender.effective | (self.reading.best or {})

    @property
    def bytes_per_second(self) -> float | None:
        size = self.reading.bytes_per_token
        return self.value * size if self.value and size else None


def baseline_title(subject: str, baseline: str) -> str:
    return f"{baseline} (baseline)" if baseline == subject else baseline


@dataclass(frozen=True, eq=False)
class Comparison:
    """All of it is derived. `against` is the baseline's position among the contenders."""

    receipt: Receipt
    result: Result
    against: int
    as_speedup: bool = field(default=False, kw_only=True)

    @cached_property
    def subject(self) -> Side:
        contender, reading = self.receipt.subject, self.result.readings[0]
        return Side(contender.name, 0, contender, reading, reading.value)

    @cached_property
    def baseline(self) -> Side:
        contender, reading = (
            self.receipt.contenders[self.against],
            self.result.readings[self.against],
        )
        name = baseline_title(self.receipt.subject.name, contender.name)
        return Side(name, self.against, contender, reading, reading.value)

    @property
    def sides(self) -> tuple[Side, Side]:
        return self.subject, self.baseline

    @cached_property
    def metric(self) -> Metric:
        return METRICS[self.result.metric]

    @property
    def test(self) -> str:
        return canonical_test(self.result.test)

    @cached_property
    def workload(self) -> Workload | None:
        return parse_test(self.result.test)

    @property
    def phase(self) -> Phase | None:
        return self.workload.phase if self.workload else None

    @property
    def measure(self) -> str:
        """What its numbers are of, such as `tg128`, `Memory, tg128` or `Load time`."""
        if self.metric is SPEED:
            return self.test
        return f"{self.metric.title}, {self.test}" if self.metric.is_per_test else self.metric.title

    @cached_property
    def samples(self) -> list[Sample]:
        """Both sides', in run order where that is known, less the trials of `best_of`."""
        positions = [side.position for side in self.sides if side.value]
        return [sample for sample in self._of_everyone if sample.contender in positions]

    @cached_property
    def _of_everyone(self) -> list[Sample]:
        test, metric = self.result.test, self.result.metric
        samples = self.receipt.samples
        return [s for s in samples if s.test == test and s.trial is None and metric in s.values]

    @property
    def rounds(self) -> int:
        return len({sample.round for sample in self.samples} - {None})

    @cached_property
    def set_aside(self) -> dict[int, str]:
        """The rounds that do not count, each with its cause, which a third engine may have met."""
        return {
            sample.round: sample.set_aside
            for sample in self._of_everyone
            if sample.set_aside
            and sample.round is not None
            and self.result.readings[sample.contender].value
        }

    def launches(self, position: int) -> list[float]:
        """A contender's value in each round that counts."""
        metric, left_out = self.result.metric, {None, *self.set_aside}
        return [
            sample.mean(metric)
            for sample in (self._of_everyone if self.result.readings[position].value else ())
            if sample.contender == position and sample.round not in left_out
        ]

    def mapped_bytes(self, side: Side) -> float | None:
        """Of the side's memory, the part that is mapped files and not its own allocations."""
        if self.metric is not MEMORY:
            return None
        sizes = [s.mapped_bytes for s in self.samples if s.contender == side.position]
        known = [size for size in sizes if size is not None]
        return sum(known) / len(known) if known else None

    @property
    def predicts_differently(self) -> bool:
        """Damage can move many predictions, and leave the perplexity almost where it was."""
        divergence = self.baseline.reading.divergence
        return divergence is not None and divergence.kl > _MOST_KL_IF_ALIKE

    @property
    def is_alone(self) -> bool:
        """Whether the subject was imported with nothing to compare it with."""
        return self.receipt.origin == "imported" and not self.baseline.value

    @cached_property
    def has_different_files(self) -> bool:
        one, other = (side.contender.model for side in self.sides)
        if not (one and other):
            return False
        return one.sha256 != other.sha256 if one.sha256 and other.sha256 else one.name != other.name

    @cached_property
    def output(self) -> Outcome | None:
        """The worse of the two sides' outcomes, or None where no check was made."""
        outcomes = [check.outcome for side in self.sides if (check := side.contender.output)]
        return min(outcomes, key=("differs", "unchecked", "same").index, default=None)

    @cached_property
    def gap(self) -> Gap | None:
        """None where a side is missing, or the two did not compute the same thing."""
        value, interval = self.baseline.reading.gap, self.baseline.reading.interval
        if value is None or self.output == "differs":
            return None
        too_few_rounds = self.receipt.method and not interval
        verdict = judge(*interval or (value, value), self.metric.level)
        unpaired = self.receipt.origin == "imported"
        gap = Gap(
            value, interval, verdict, unpaired, None, self.metric.gap_decimals, self.as_speedup
        )
        if too_few_rounds or (verdict == "level" and self.predicts_differently):
            return gap._replace(verdict="open")
        loser = {"faster": self.baseline, "slower": self.subject}.get(verdict)
        if (
            self.metric.is_timed
            and loser
            and self.own_handicaps(loser)
            and not loser.contender.handicap_intended
        ):
            return gap._replace(verdict="open", withheld=verdict)
        return gap

    @cached_property
    def handicaps(self) -> tuple[set[str], set[str]]:
        """The subject's and the baseline's."""
        host, backend = self.receipt.host, self.receipt.backend
        ours, theirs = (handicaps(side.contender, host, backend) for side in self.sides)
        return ours, theirs

    def own_handicaps(self, side: Side) -> set[str]:
        """Those that the other side does not share."""
        ours, theirs = self.handicaps
        return theirs - ours if side.position else ours - theirs

    @property
    def gap_in_words(self) -> str:
        gap = self.gap
        if gap is None:
            return OUTPUT_DIFFERS if self.output == "differs" else MISSING
        return f"{gap.text} ({gap.qualifier})" if gap.qualifier else gap.text

    @property
    def is_slower_or_missing(self) -> bool:
        return self.gap is None or "slower" in (self.gap.verdict, self.gap.withheld)

    @property
    def baseline_build(self) -> BuildKey | None:
        """What must match for two gaps to be comparable. None where there is no baseline number."""
        return self.baseline.contender.build.key if self.baseline.value else None

    def ceiling_share(self, side: Side) -> float | None:
        """The decode rate as a share of the most that the memory's bandwidth allows."""
        read, bandwidth = side.bytes_per_second, self.receipt.host.bandwidth_bytes_per_second
        return read / bandwidth if read and bandwidth else None

    @cached_property
    def caveats(self) -> list[Caveat]:
        return caveats_of(self)

    @property
    def caveats_in_brief(self) -> str:
        """Less those that the gap's own words give."""
        briefs = dict.fromkeys(caveat.brief for caveat in self.caveats)
        return ", ".join(brief for brief in briefs if brief not in self.gap_in_words)


def comparisons_of(receipt: Receipt) -> list[Comparison]:
    baselines = range(1, len(receipt.contenders))
    return [Comparison(receipt, result, at) for result in receipt.results for at in baselines]
