"""Where a run is, its ratios so far and the time left: one live display, or lines in a log."""

import sys
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from statistics import fmean

lazy from rich.console import Console
lazy from rich.live import Live

from frinkbench.measure.series import Series
from frinkbench.measure.task import Task
from frinkbench.model.comparison import Gap
from frinkbench.model.estimate import MIN_ROUNDS, Conclusion
from frinkbench.model.metric import Metric
from frinkbench.text import columns, printable

_ROUNDS_WHEN_CLOSE = 8
_MOST_LIVE_ROWS = 12


class Progress:
    """It draws only between rounds, and so takes nothing from a timed launch."""

    def __init__(self, tasks: list[Task], say: Callable[[str], None]) -> None:
        self._tasks, self._say = tasks, say
        self._index, self._began = 0, 0.0
        # What each finished task took, for each of its tests.
        self._seconds: dict[Metric, list[float]] = defaultdict(list)
        self._live = _live_display() if sys.stderr.isatty() else None

    def begin(self, index: int) -> None:
        if index:
            last = self._tasks[self._index]
            self._seconds[last.metric].append(
                (time.monotonic() - self._began) / len(last.workloads)
            )
        self._index, self._began = index, time.monotonic()
        self._draw(f"{self._where}: starting")

    def round_done(self, tests: list[Series]) -> None:
        rows = [[series.name, f"round {series.rounds}", self._ratios(series)] for series in tests]
        left = self._seconds_left(tests)
        estimate = f", about {_duration(left)} left" if left else ""
        if self._live:
            table = columns(rows[:_MOST_LIVE_ROWS], indent="  ") if rows else ""
            self._draw(f"{self._where}{estimate}\n{table}")
        else:
            for name, round, ratios in rows:
                test = f" {name}" if self._tasks[self._index].metric.is_per_test else ""
                self._say(f"{self._where}{test} {round}: {ratios}{estimate}")

    def close(self) -> None:
        with suppress(OSError):
            if self._live:
                self._live.stop()

    @property
    def _where(self) -> str:
        return printable(f"[{self._index + 1}/{len(self._tasks)}] {self._tasks[self._index]}")

    def _draw(self, text: str) -> None:
        # A terminal that has gone away stops nothing.
        with suppress(OSError):
            if self._live:
                self._live.update(text, refresh=True)
                self._live.start(refresh=True)

    def _ratios(self, series: Series) -> str:
        task = self._tasks[self._index]
        texts = [
            _ratio(found, task.as_speedup)
            + f" vs {task.entrants[position].engine.name}" * (len(task.entrants) > 2)
            for position, found in series.conclusions().items()
            if found.gap
        ]
        return ", ".join(texts) or "no ratio"

    def _seconds_left(self, tests: list[Series]) -> float | None:
        """From the launches alone, since the checks around the first round are not repeated."""
        if not tests or tests[0].rounds < 2:
            return None
        left = sum(s.seconds / s.rounds * _rounds_left(s) for s in tests if not s.finished)
        whole = (time.monotonic() - self._began + left) / len(self._tasks[self._index].workloads)
        for later in self._tasks[self._index + 1 :]:
            left += len(later.workloads) * fmean(self._seconds[later.metric] or [whole])
        return left


def _live_display() -> Live:
    console = Console(file=sys.stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)
    # What is redirected goes to the console, so a stdout that leads elsewhere is left alone.
    return Live(
        console=console, auto_refresh=False, transient=True, redirect_stdout=sys.stdout.isatty()
    )


def _rounds_left(series: Series) -> int:
    return max((_ROUNDS_WHEN_CLOSE if series.is_close else MIN_ROUNDS) - series.rounds, 1)


def _ratio(found: Conclusion, as_speedup: bool) -> str:
    gap = Gap(found.gap or 1, found.interval, "open", False, as_speedup=as_speedup)
    return f"{gap.text} ({gap.qualifier})" if gap.qualifier else gap.text


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
