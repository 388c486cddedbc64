"""Receipt version 1: one subject and one baseline, in tokens a second."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import Field

from frinkbench.model import privacy
from frinkbench.model.contender import Build, ModelFile, Outcome, Timing
from frinkbench.model.host import Host, HostState
from frinkbench.model.migrations import pairs_method
from frinkbench.model.receipt import FORMAT, VERSION, Backend, Origin, Receipt
from frinkbench.model.record import Name, Ratio, Record, Spread, Time, Value
from frinkbench.model.variables import inherited_settings

Rates = Annotated[list[Value], Field(min_length=1)]
Plain = dict[str, Any]


class Side(Record):
    name: Name
    build: Build
    model: ModelFile | None = None
    timing: Timing | None = None
    chosen: dict[str, str] = Field(default_factory=dict)
    effective: dict[str, str] = Field(default_factory=dict)
    env: dict[str, str] = Field(default_factory=dict)
    device_proof: str | None = None
    failure: str | None = None


class Reading(Record):
    rate: Value
    stddev: Spread | None = None
    samples: list[Value] | None = None
    argv: list[str] | None = None
    bytes_per_token: Annotated[int, Field(gt=0)] | None = None


class Pair(Record):
    first: Literal["subject", "baseline"]
    subject: Rates
    baseline: Rates | None
    kept: bool
    host: HostState


class Result(Record):
    test: Name
    subject: Reading | None
    baseline: Reading | None
    gap: Ratio | None
    interval: tuple[Ratio, Ratio] | None = None
    pairs: list[Pair] = []


class Method(Record):
    frinkbench: str
    repetitions: int
    max_pairs: int
    max_seconds: float
    precision: float | None
    max_load: float
    fingerprint: str | None


class TextRun(Record):
    argv: list[str]
    text: str


class OutputCheck(Record):
    outcome: Outcome
    reason: str | None = None
    expected: str | None = None
    subject: TextRun | None = None
    baseline: TextRun | None = None


class Version1(Record):
    format: Literal["frinkbench-receipt"]
    version: Literal[1]
    origin: Origin
    time: Time | None
    model_id: Name
    backend: Backend
    host: Host
    host_was_quiet: bool | None = None
    subject: Side
    baseline: Side
    method: Method | None = None
    output_check: OutputCheck | None = None
    results: Annotated[list[Result], Field(min_length=1)]

    def translate(self) -> Receipt:
        """Raises ValidationError where its conclusions do not follow from its samples."""
        method = self.method and dict(self.method)
        if method:
            method |= {"name": pairs_method.NAME, "max_rounds": method.pop("max_pairs")}
        outputs = _outputs(self.output_check)
        return Receipt.model_validate(
            {
                "format": FORMAT,
                "version": VERSION,
                "origin": self.origin,
                "time": self.time,
                "model_id": self.model_id,
                "backend": self.backend,
                "host": self.host,
                # Of a measured receipt it only said that a limit was set. The pairs say more.
                "host_was_quiet": None if self.origin == "measured" else self.host_was_quiet,
                "method": method,
                "contenders": list(
                    map(self._contender, (self.subject, self.baseline), outputs, strict=True)
                ),
                "results": list(map(self._result, self.results)),
                "samples": [*_samples(result) for result in self.results],
            }
        )

    def _contender(self, side: Side, output: Plain | None) -> Plain:
        contender = dict(side) | {"output": output}
        del contender["failure"]
        if self.origin != "measured":
            return contender
        unchosen = {name: value for name, value in side.env.items() if name not in side.chosen}
        inherited = inherited_settings(unchosen, self.backend, side.build.files or ())
        chosen = side.chosen | inherited
        # With the tags that the same values get today, the next receipt joins the same cell.
        given = {name: value for name, value in chosen.items() if not privacy.was_scrubbed(value)}
        tags = privacy.tags(given)
        return contender | {"chosen": chosen, "tags": tags, "local": tuple(inherited)}

    def _result(self, result: Result) -> Plain:
        baseline = _reading(result.baseline, self.baseline.failure)
        return {
            "test": result.test,
            "metric": "speed",
            "readings": [
                _reading(result.subject, self.subject.failure),
                baseline | {"gap": result.gap, "interval": result.interval},
            ],
        }


def _reading(reading: Reading | None, failure: str | None) -> Plain:
    if reading:
        kept = {"stddev", "argv", "bytes_per_token"}
        return {"value": reading.rate} | {name: value for name, value in reading if name in kept}
    if failure is None:
        return {}
    lasting = re.search(r"(?i)(unknown|unsupported) (model )?arch", failure)
    return {"failure": {"kind": "unsupported" if lasting else "cannot_load", "reason": failure}}


def _samples(result: Result) -> Iterator[Plain]:
    for round, pair in enumerate(result.pairs):
        launches = list(enumerate((pair.subject, pair.baseline)))
        for contender, rates in launches if pair.first == "subject" else reversed(launches):
            if rates:
                yield {
                    "contender": contender,
                    "test": result.test,
                    "round": round,
                    "values": {"speed": rates},
                    "host": pair.host,
                    "set_aside": None if pair.kept else pairs_method.STRAY,
                }
    for contender, reading in enumerate((result.subject, result.baseline)):
        if reading and reading.samples:
            yield {
                "contender": contender,
                "test": result.test,
                "values": {"speed": reading.samples},
            }


def _outputs(check: OutputCheck | None) -> tuple[Plain | None, Plain | None]:
    """Only the subject's output could differ, since the baseline's was the yardstick."""
    if check is None:
        return None, None
    subject: Plain = {"outcome": check.outcome, "reason": check.reason, "expected": check.expected}
    baseline = subject | ({"outcome": "same", "reason": None} if check.outcome == "differs" else {})
    return subject | dict(check.subject or ()), baseline | dict(check.baseline or ())
