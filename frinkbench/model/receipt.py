"""frinkbench's receipt. Everything downstream reads this model and no other."""

import math
from collections import Counter
from typing import Annotated, Final, Literal, Self

from pydantic import Field, model_validator

from frinkbench.model.contender import Contender
from frinkbench.model.estimate import METHODS, Interval, conclude
from frinkbench.model.host import Host
from frinkbench.model.metric import METRICS, Metric
from frinkbench.model.record import Name, Ratio, Record, Spread, Time, Value
from frinkbench.model.sample import Sample, Slicing
from frinkbench.model.workload import canonical_test, parse_test

FORMAT: Final = "frinkbench-receipt"
VERSION: Final = 2

Origin = Literal["measured", "imported", "frink"]
Backend = Annotated[str, Field(pattern=r"^[^A-Z]+$")]
_Figures = tuple[float | None, float | None, Interval | None]
_NOTHING: _Figures = (None, None, None)
_FIGURE_NAMES = ("value", "gap", "interval's low end", "interval's high end")
FailureKind = Literal["not_asked", "unsupported", "cannot_load", "error"]


class Failure(Record):
    """Why a contender has no number. What is `unsupported` will not work next time either."""

    kind: FailureKind
    reason: str


class Divergence(Record):
    """How far the subject's predictions are from a baseline's, over the text's first chunks."""

    kl: Spread = Field(description="The mean Kullback-Leibler divergence, in nats.")
    same_top: Annotated[float, Field(ge=0, le=1)] = Field(description="The share of tokens.")


class Reading(Record):
    """One contender's result on one test and metric. A baseline's also holds the gap to it."""

    value: Value | None = None
    stddev: Spread | None = None
    gap: Ratio | None = Field(default=None, description="Below 1, the subject is better.")
    interval: tuple[Ratio, Ratio] | None = Field(default=None, description="95%, on the gap.")
    failure: Failure | None = None
    best: dict[str, str] | None = Field(default=None, description="What `best_of` picked.")
    argv: list[str] | None = None
    bytes_per_token: Annotated[int, Field(gt=0)] | None = Field(
        default=None,
        description="Of a decode test: active weights, plus the KV cache at its depth.",
    )
    predicted_bytes: int | None = Field(default=None, description="Of memory: what `fit` gives.")
    divergence: Divergence | None = None


class Result(Record):
    """What was concluded for one test and metric: a reading for each contender, in their order."""

    test: Name
    metric: Name
    readings: list[Reading]


class Method(Record):
    """How frinkbench measured. A `max_load` of 0 means that the host checks were waived."""

    name: str = Field(description="The function that gives the results from the samples.")
    frinkbench: str
    repetitions: int
    max_rounds: int
    max_seconds: float
    precision: float | None
    max_load: float
    fingerprint: str | None = Field(
        description="Of all that was measured; null if not all is known."
    )


class Repeat(Record):
    """Receipts of one import that share a cell have one `group`, and are shown side by side."""

    group: Name
    number: int = Field(description="Its place among them in the file, from 1.")


class Receipt(Record):
    """A subject and its baselines on one model, backend and machine."""

    format: Literal["frinkbench-receipt"]
    version: Literal[2]
    origin: Origin
    time: Time | None
    model_id: Name
    backend: Backend
    host: Host
    host_was_quiet: bool | None = Field(
        default=None,
        description="As another tool judged it. frinkbench's samples say for themselves.",
    )
    method: Method | None = None
    repeat: Repeat | None = None
    contenders: Annotated[list[Contender], Field(min_length=2, description="The subject first.")]
    results: Annotated[list[Result], Field(min_length=1)]
    samples: list[Sample] = []

    @property
    def subject(self) -> Contender:
        return self.contenders[0]

    @property
    def baselines(self) -> list[Contender]:
        return self.contenders[1:]

    def result(self, test: str, metric: str = "speed") -> Result:
        return next(r for r in self.results if (canonical_test(r.test), r.metric) == (test, metric))

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if self.backend == "cpu" and self.host.accelerator:
            raise ValueError(f"backend is 'cpu', but host.accelerator is {self.host.accelerator!r}")
        if self.origin == "measured" and not (self.time and self.method):
            raise ValueError("a measured receipt needs its time and its method")
        if self.method and self.method.name not in METHODS:
            raise ValueError(f"method.name: {self.method.name!r} is unknown. Upgrade frinkbench")
        check_unique("baseline", [baseline.name for baseline in self.baselines])
        check_unique("result", [f"{canonical_test(r.test)} {r.metric}" for r in self.results])
        by_test: dict[str, list[Sample]] = {result.test: [] for result in self.results}
        contenders = len(self.contenders)
        for sample in self.samples:
            if (samples := by_test.get(sample.test)) is None or sample.contender >= contenders:
                number = self.samples.index(sample)
                raise ValueError(f"samples[{number}]: its test or contender is not in the receipt")
            samples.append(sample)
            if sample.slicing and not _follows_from_its_pauses(sample, sample.slicing):
                number = self.samples.index(sample)
                raise ValueError(f"samples[{number}]: its rates do not follow from its pauses")
        for number, result in enumerate(self.results):
            try:
                self._check_result(result, by_test[result.test])
            except ValueError as error:
                raise ValueError(f"results[{number}] ({result.test}): {error}") from error
        return self

    def _check_result(self, result: Result, samples: list[Sample]) -> None:
        metric, readings = METRICS.get(result.metric), result.readings
        if metric is None:
            raise ValueError(f"the metric {result.metric!r} is unknown. Upgrade frinkbench")
        if len(readings) != len(self.contenders):
            raise ValueError(f"{len(readings)} readings for {len(self.contenders)} contenders")
        finished = [index for index, reading in enumerate(readings) if reading.value]
        if not finished:
            raise ValueError("no contender has a value")
        if self.method:
            derived = conclude(self.method.name, metric, samples, finished)
            for index, reading in enumerate(readings):
                stored = (reading.value, reading.gap, reading.interval)
                if stored != (wanted := derived.get(index, _NOTHING)):
                    _check_close(self.contenders[index].name, stored, wanted)
        elif readings[0].gap or any(reading.interval for reading in readings):
            raise ValueError("it has an interval, but no method and gap to check that by")
        else:
            for reading in readings[1:]:
                check_gap(reading.gap, readings[0].value, reading.value, metric)


def _follows_from_its_pauses(sample: Sample, slicing: Slicing) -> bool:
    workload = parse_test(sample.test)
    return workload is not None and sample.values.get("speed") == slicing.rates(workload.tokens)


def _check_close(who: str, stored: _Figures, derived: _Figures) -> None:
    """Another machine's logarithm, or another Python's sum, may differ in its last digit."""
    for name, found, wanted in zip(_FIGURE_NAMES, _flat(stored), _flat(derived), strict=True):
        if not math.isclose(found, wanted, rel_tol=1e-6):
            ours, theirs = (f"{number:.7g}" if number else "none" for number in (found, wanted))
            raise ValueError(f"the {name} of {who} is {ours}, but the samples give {theirs}")


def _flat(figures: _Figures) -> tuple[float, ...]:
    value, gap, ends = figures
    return value or 0, gap or 0, *(ends or (0, 0))


def check_gap(
    gap: float | None, subject: float | None, baseline: float | None, metric: Metric
) -> None:
    """Refuse a gap that the two values contradict by more than rounding to two decimals could."""
    if gap is None:
        return
    if subject is None or baseline is None:
        raise ValueError(f"gap is {gap:g}, but one of the two values is missing")
    ratio = metric.gap(subject, baseline)
    if abs(gap - ratio) > min(0.005, 0.05 * ratio) + 0.001 * ratio:
        above, below = (baseline, subject) if metric.more_is_better else (subject, baseline)
        raise ValueError(f"gap is {gap:.10g}, but {above:.10g} ÷ {below:.10g} = {ratio:.4f}")


def check_unique(what: str, names: list[str]) -> None:
    if len(set(names)) < len(names):
        raise ValueError(f"the {what} {Counter(names).most_common(1)[0][0]!r} appears twice")
