"""An engine whose true speed is known: it answers as llama-bench with a recording's rates.

    python benchmarks/replay.py RECORDING STATE_FOLDER SPEED [llama-bench's arguments]

Engines that share a state folder draw from one timeline, as they would on one machine. Where it
starts depends on the model's file name. The passes that a launch would have cost are appended to
the file named by REPLAY_LOG.
"""

import json
import os
import sys
import zlib

FLAGS = ("-m", "-p", "-n", "-r", "-o")


def next_launch(launches: list[list[float]], state: str, model: str, test: str) -> list[float]:
    os.makedirs(state, exist_ok=True)
    with open(os.path.join(state, f"{model}.{test}"), "ab") as tally:
        position = zlib.crc32(model.encode()) + tally.tell()
        tally.write(b".")
    return launches[position % len(launches)]


def main(recording: str, state: str, speed: str, *arguments: str) -> None:
    if "--help" in arguments:
        print("\n".join(f"  {flag} <value>" for flag in FLAGS))
        return
    given = {flag: arguments[arguments.index(flag) + 1] for flag in FLAGS if flag in arguments}
    model, repetitions = os.path.basename(given["-m"]), int(given.get("-r", 5))
    with open(recording) as file:
        noise = json.load(file)
    build = {"build_commit": f"{zlib.crc32(speed.encode()):08x}", "backends": "CPU"}
    rows, passes = [], {"pp": 0, "tg": 0}
    # llama-bench warms up with a whole prompt, but with only one generated token.
    for phase, flag, key, warm_up in (("pp", "-p", "n_prompt", 1), ("tg", "-n", "n_gen", 0)):
        for size in filter(None, map(int, given[flag].split(","))):
            recorded = next_launch(noise[phase], state, model, f"{phase}{size}")
            rates = [float(speed) * rate for rate in (recorded * repetitions)[:repetitions]]
            result = {key: size, "avg_ts": sum(rates) / repetitions, "samples_ts": rates}
            rows.append(build | {"model_filename": model, "n_prompt": 0, "n_gen": 0} | result)
            passes[phase] += warm_up + repetitions
    if log := os.environ.get("REPLAY_LOG"):
        with open(log, "a") as file:
            print(json.dumps(passes), file=file)
    print(json.dumps(rows))


if __name__ == "__main__":
    main(*sys.argv[1:])
