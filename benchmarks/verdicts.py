"""How often the default method is right, and what it costs, where the true gap is known.

    python benchmarks/verdicts.py [--models N] [--stalls] RECORDING...

`frinkbench suite` runs with its defaults on replay.py. A RECORDING is a file
from record_noise.py, or a percentage such as 2% for independent log-normal noise a launch. Cost is
the time that the launches would have taken, over that of llama-bench run by hand on each side.
"""

import argparse
import json
import math
import os
import random
import sys
import zlib
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from harness import REPOSITORY, current_rows, expect, finish, frinkbench, scratch, write_suite

from frinkbench.model.verdict import judge

Noise = dict[str, list[list[float]]]


class Target(NamedTuple):
    least_right: float = 0
    most_cost: tuple[float, float] = (math.inf, math.inf)


TARGETS = {
    1.0: Target(0.85, (2.4, 4.5)),
    1.12: Target(0.92, (1.8, 3.0)),
    1 / 1.12: Target(0.92, (1.8, 3.0)),
    1.5: Target(1, (0.9, 1.5)),
    1.03: Target(),
    1.05: Target(),
    1.08: Target(),
}
# Seconds to load, for a prefill pass and for a decode pass, on a CPU and on a GPU.
PROFILES = ((0.1, 2.7, 1.9), (2.5, 0.05, 0.9))
BY_HAND = [{"pp": 6, "tg": 5}] * 2
# The speeds that a subject's launch takes at random.
BEHAVIOURS = {"half speed one time in four": (1, 1, 1, 0.5), "20% up or down": (1.2, 1 / 1.2)}
LAUNCHES_SIMULATED = 4000


def recording(name: str) -> Noise:
    if not name.endswith("%"):
        return json.loads(Path(name).read_text())
    chance, sigma = random.Random(0), float(name[:-1]) / 100
    return {
        kind: [[round(100 * chance.lognormvariate(0, sigma), 3)] for _ in range(LAUNCHES_SIMULATED)]
        for kind in ("pp", "tg")
    }


def model_names(how_many: int, launches: int) -> list[str]:
    """The replay starts where a model's name hashes to. These starts are spread evenly."""
    starts = {index * launches // how_many for index in range(how_many)}
    names = []
    for name in (f"m{number}" for number in count()):
        if (start := zlib.crc32(f"{name}.gguf".encode()) % launches) in starts:
            starts.remove(start)
            names.append(name)
        if not starts:
            return names
    raise AssertionError


def replay_engine(name: str, speed: float, noise: str = "noise.json", state: str = "state") -> Any:
    replay = [sys.executable, "-S", str(REPOSITORY / "benchmarks/replay.py")]
    return {"name": name, "command": [*replay, noise, state, str(speed)]}


def run_suite(names: list[str], subject: Any, *options: str) -> list[dict[str, Any]]:
    for name in names:
        Path(f"{name}.gguf").touch()
    models = [{"id": name, "gguf": f"{name}.gguf"} for name in names]
    write_suite(subject=subject, baseline=replay_engine("theirs", 1), models=models)
    os.environ["REPLAY_LOG"] = os.path.abspath("passes.jsonl")
    # A replay is not slowed by other work, so there is no need to wait for a quiet machine.
    done = frinkbench("suite", "--max-load", "999", *options)
    assert done.returncode == 0, done.stderr
    return current_rows()


def seconds(launches: Sequence[dict[str, int]], profile: tuple[float, float, float]) -> float:
    load, prefill, decode = profile
    return sum(load + prefill * launch["pp"] + decode * launch["tg"] for launch in launches)


def shares(rows: list[dict[str, Any]], truth: float) -> tuple[float, float]:
    """Of the right colour, and of a wrong one."""
    colour = judge(truth, truth)
    verdicts = [row["verdict"] for row in rows]
    return verdicts.count(colour) / len(rows), fmean(v not in (colour, "open") for v in verdicts)


def verdicts(name: str, noise: Noise, models: int) -> list[bool]:
    """Returns, for every test, whether its interval held the true gap."""
    held: list[bool] = []
    for truth, target in TARGETS.items():
        with scratch():
            Path("noise.json").write_text(json.dumps(noise))
            names = model_names(models, len(noise["pp"]))
            rows = run_suite(names, replay_engine("ours", 1 / truth))
            launches = list(map(json.loads, Path("passes.jsonl").read_text().splitlines()))
        costs = [seconds(launches, p) / seconds(BY_HAND, p) / len(names) for p in PROFILES]
        right, wrong = shares(rows, truth)
        held += [row["gap_low"] <= truth <= row["gap_high"] for row in rows]
        figures = f"{right:.0%} | {wrong:.1%} | {costs[0]:.2f} | {costs[1]:.2f}"
        print(f"| {name} | {truth:.2f} | {figures} | {fmean(held[-len(rows) :]):.0%} |", flush=True)
        where = f"{name} at {truth:.2f}"
        expect(
            right >= target.least_right and (wrong <= 0.01 or truth == 1.05), f"{where}: colours"
        )
        expect(all(map(float.__le__, costs, target.most_cost, strict=True)), f"{where}: cost")
    return held


def stalls(name: str, noise: Noise, models: int) -> None:
    chance = random.Random(0)
    for behaviour, speeds in BEHAVIOURS.items():
        uneven = {
            kind: [[launches[n % len(launches)][0] * chance.choice(speeds)] for n in range(2000)]
            for kind, launches in noise.items()
        }
        with scratch():
            Path("noise.json").write_text(json.dumps(noise))
            Path("uneven.json").write_text(json.dumps(uneven))
            rows = run_suite(
                model_names(models, 2000), replay_engine("ours", 1, "uneven.json", "own")
            )
            both = [row for row in rows if _met_both(row)]
        _, wrong = shares(both, 1 / math.exp(fmean(map(math.log, speeds))))
        met = f"{len(both)} of {len(rows)} tests met both, and {wrong:.1%} of those were wrong"
        print(f"{name}, {behaviour}: {met}", flush=True)
        expect(wrong <= 0.02, f"{name}, {behaviour}")


def _met_both(row: dict[str, Any]) -> bool:
    receipt = json.loads(Path("benchmarks/receipts/engine", row["receipt"]).read_text())
    ours = [s for s in receipt["samples"] if s["test"] == row["test"] and s["contender"] == 0]
    rates = [sample["values"]["speed"][0] for sample in ours]
    return max(rates) / min(rates) > 1.3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recordings", nargs="+")
    parser.add_argument("--models", type=int, default=80)
    parser.add_argument("--stalls", action="store_true", help="try a subject with two speeds")
    arguments = parser.parse_args()
    noises = {Path(name).name: recording(name) for name in arguments.recordings}
    if arguments.stalls:
        for name, noise in noises.items():
            stalls(name, noise, arguments.models)
        finish()
    print("| Noise | True gap | Right | Wrong | Cost, CPU | Cost, GPU | Interval holds the gap |")
    print("|---|---:|---:|---:|---:|---:|---:|")
    held = [h for name, noise in noises.items() for h in verdicts(name, noise, arguments.models)]
    print(f"\nThe interval held the gap in {fmean(held):.1%} of {len(held):,} tests.")
    expect(fmean(held) >= 0.93, "the interval")
    finish()


if __name__ == "__main__":
    main()
