"""What was observed: one contender's figures for one test, from one launch."""

from typing import Annotated

from pydantic import Field

from frinkbench.model.host import HostState
from frinkbench.model.record import MIN_VALUE, Name, Record, Value

Index = Annotated[int, Field(ge=0)]


class Slicing(Record):
    """How the rates of an engine that took turns were corrected, for each repetition."""

    reported: list[Value] = Field(
        description="By its own clock, which ran on while it was stopped."
    )
    paused_seconds: list[Annotated[float, Field(ge=0)]]

    def rates(self, tokens: int) -> list[float]:
        passes = zip(self.reported, self.paused_seconds, strict=True)
        return [tokens / max(tokens / rate - paused, MIN_VALUE) for rate, paused in passes]


class Serving(Record):
    """What a server's answers showed, besides their times."""

    start: int | None = Field(default=None, description="Which of its starts; null for a URL.")
    at_once: int | None = Field(default=None, description="The most answers under way together.")
    cache_reported: bool | None = None
    speculated: bool | None = None


class Sample(Record):
    """A receipt lists its samples in run order, where that is known."""

    contender: Index
    test: Name
    round: Index | None = Field(
        default=None, description="Null outside those compared. Of `quality`, the chunk."
    )
    at: float | None = Field(default=None, description="Seconds since the first launch began.")
    values: dict[str, Annotated[list[Value], Field(min_length=1)]] = Field(
        description="By metric, a value for each repetition."
    )
    mapped_bytes: Index | None = Field(
        default=None, description="Of its `memory`, the pages of mapped files, such as the model."
    )
    slicing: Slicing | None = None
    serving: Serving | None = None
    host: HostState | None = None
    set_aside: Name | None = Field(default=None, description="Why its round does not count.")
    trial: dict[str, str] | None = Field(
        default=None, description="The settings that `best_of` tried. No values means a failure."
    )

    def mean(self, metric: str) -> float:
        values = self.values[metric]
        return sum(values) / len(values)
