"""Waiting for a quiet machine.

The load average is no use here: one pegged core hides under it, and our own last launch inflates
it. What counts is the CPU time that processes other than ours used since the last look.
"""

import re
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

import psutil

from frinkbench.errors import CellFailure
from frinkbench.host import nvidia
from frinkbench.host.memory import available_bytes
from frinkbench.host.own_work import busiest_process, own_cpu_seconds
from frinkbench.host.system import IS_MAC, ask, ask_macos
from frinkbench.model.host import QUIET_GPU_PERCENT, HostState
from frinkbench.text import printable

# CPU time is counted in ticks of 10 ms, so a shorter window would be mostly rounding.
_WINDOW_SECONDS = 0.25
# Over a longer window, a process that has only just started would be averaged away.
_STALE_SECONDS = 15
# The machine's CPU time is sampled and a process's is counted, so their difference is this rough.
_ACCOUNTING_ERROR = 0.03
_CPU_SENSORS = ("coretemp", "k10temp", "zenpower", "cpu_thermal")


class _Clock(NamedTuple):
    wall: float
    others: float
    ours: float
    stolen: float


# Ends a watch, and gives the host's state with what happened during it.
Watch = Callable[[], HostState | None]
Cards = Sequence[nvidia.Card]


def _read_clock() -> _Clock:
    times, ours = psutil.cpu_times(), own_cpu_seconds()
    busy = times.user + times.nice + times.system
    return _Clock(time.monotonic(), busy - ours, ours, getattr(times, "steal", 0))


class QuietHost:
    """`max_load` is in cores. At 0, the state is recorded and never waited for."""

    def __init__(self, max_load: float, patience: float, say: Callable[[str], None]) -> None:
        self._max_load, self._patience, self._say = max_load, patience, say
        self._since = _read_clock()
        self._other_cores: float | None = None
        # Once its patience has run out, it only looks, until it finds the machine quiet again.
        self._has_given_up = False

    def wait(self, backend: str, model_bytes: int, cards: Cards = ()) -> HostState:
        started, announced = time.monotonic(), False
        state = self._read(cards)
        while self._max_load and (problem := self._problem(state, backend, model_bytes)):
            waited = time.monotonic() - started
            # The first look covers our own last launch, which may have run outside our family.
            if waited > max(0 if self._has_given_up else self._patience, _WINDOW_SECONDS):
                lasted = (
                    "is still busy" if self._has_given_up else f"stayed busy for {waited:.0f} s"
                )
                self._has_given_up = True
                raise CellFailure(
                    f"the machine {lasted}: {problem}{self._culprit(state)}. Stop what is running, "
                    "raise --max-load or --wait, or waive the checks with --max-load 0."
                )
            if waited > 2 and not announced:
                waiting = f"waiting up to {self._patience:g} s for a quiet machine"
                self._say(f"{waiting}: {problem}{self._culprit(state)}")
                announced = True
            time.sleep(_WINDOW_SECONDS)
            state = self._read(cards)
        self._has_given_up = False
        return state

    def _culprit(self, state: HostState) -> str:
        name = (
            busiest_process(_WINDOW_SECONDS) if (state.other_cores or 0) >= self._max_load else None
        )
        return f". The busiest is {printable(name)}" if name else ""

    def _read(self, cards: Cards) -> HostState:
        gpu = nvidia.gpu_load(cards)
        return HostState(
            other_cores=self._measure_others(),
            available_bytes=available_bytes(),
            gpu_busy_percent=gpu.busy_percent,
            throttled=_throttled(gpu),
        )

    def _measure_others(self) -> float | None:
        """The window is the previous round, so on a quiet machine this costs no time."""
        if self._max_load and time.monotonic() - self._since.wall > _STALE_SECONDS:
            self._since, self._other_cores = _read_clock(), None
        if self._max_load and self._other_cores is None:
            time.sleep(max(0, self._since.wall + _WINDOW_SECONDS - time.monotonic()))
        now = _read_clock()
        if (elapsed := now.wall - self._since.wall) >= _WINDOW_SECONDS:
            self._other_cores = round(max(0, now.others - self._since.others) / elapsed, 2)
            self._since = now
        return self._other_cores

    def _problem(self, state: HostState, backend: str, model_bytes: int) -> str | None:
        if (state.other_cores or 0) >= self._max_load:
            return f"others use {state.other_cores} cores, and the limit is {self._max_load:g}"
        available = state.available_bytes
        if backend in ("cpu", "metal") and available is not None and available < model_bytes:
            return f"{available >> 20:,} MiB is free, and the model takes {model_bytes >> 20:,} MiB"
        if (state.gpu_busy_percent or 0) > QUIET_GPU_PERCENT:
            return (
                f"the GPU is {state.gpu_busy_percent}% busy, and the limit is {QUIET_GPU_PERCENT}%"
            )
        return "it is thermally throttled" if state.throttled else None


def watch(before: HostState, cards: Cards) -> Watch:
    """Start watching one launch. `before` is the state that its round began in."""
    start = _read_clock()

    def finish() -> HostState:
        end = _read_clock()
        seen: dict[str, object] = {"throttled": _throttled(nvidia.gpu_load(cards))}
        if (wall := end.wall - start.wall) >= _WINDOW_SECONDS:
            ours, stolen = end.ours - start.ours, end.stolen - start.stolen
            others = end.others - start.others - _ACCOUNTING_ERROR * ours
            seen["cores_during"] = round(max(others, 0) / wall, 2)
            seen["stolen_share"] = round(stolen / max(ours + stolen, wall), 3)
        return before.model_copy(update=seen)

    return finish


def _throttled(gpu: nvidia.GpuLoad) -> bool | None:
    return max(
        (seen for seen in (gpu.throttled, cpu_throttled()) if seen is not None), default=None
    )


def cpu_throttled() -> bool | None:
    """None where it cannot be read, which is not the same as cool."""
    if IS_MAC:
        # pmset speaks only on Intel. A thermal state of 2 is "serious".
        if limit := re.search(r"CPU_Speed_Limit\s*=\s*(\d+)", ask("pmset", "-g", "therm") or ""):
            return int(limit[1]) < 100
        state = ask_macos("Foundation", "$.NSProcessInfo.processInfo.thermalState")
        return None if state is None else state >= 2
    sensors = psutil.sensors_temperatures()
    readings = [*sensors.get(name, []) for name in _CPU_SENSORS]
    # `high` is only where the fans speed up.
    return max((s.current >= s.critical for s in readings if s.critical), default=None)
