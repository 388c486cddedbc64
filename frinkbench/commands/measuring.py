"""The options that `suite` and `compare` share."""

from pathlib import Path
from typing import Annotated, Any

import typer

from frinkbench.commands.options import fraction, once, published
from frinkbench.measure.options import Options
lazy from frinkbench.config.sizes import Sizes
lazy from frinkbench.model.workload import parse_sizes

DEFAULTS = Options()


def _finite(value: float) -> float:
    if not 0 <= value < 1e9:
        raise typer.BadParameter(f"{value} is not from 0 to a billion")
    return value


def _positive(value: float) -> float:
    if _finite(value) == 0:
        raise typer.BadParameter("it must be above 0")
    return value


def _sizes_option(*flags: str, help: str) -> Any:
    return typer.Option(*flags, metavar="N,N", help=f"{help} A list, or repeatable.")


def sizes(
    prompts: list[str] | None,
    gens: list[str] | None,
    depths: list[str] | None,
    concurrencies: list[str] | None,
    smoke: bool = False,
) -> Sizes:
    def parsed(flag: str, texts: list[str] | None) -> list[int]:
        try:
            return [*parse_sizes(text) for text in texts or ()]
        except ValueError as error:
            raise typer.BadParameter(str(error), param_hint=flag) from error

    if 0 in (at_once := parsed("-c", concurrencies)):
        raise typer.BadParameter("it must be 1 or more", param_hint="-c")
    return Sizes(parsed("-p", prompts), parsed("-n", gens), parsed("-d", depths), at_once, smoke)


Models = Annotated[
    list[Path] | None, typer.Option("-m", "--model", metavar="FILE", help="A model. Repeatable.")
]
Ids = Annotated[
    list[str] | None, typer.Option("--id", metavar="ID", help="Only this model. Repeatable.")
]
Subject = Annotated[
    list[str] | None,
    typer.Option(callback=once, metavar="CMD", help="Such as 'build/bin/llama-bench -fa 1'."),
]
Backends = Annotated[
    list[str] | None,
    typer.Option(
        "--backend", metavar="NAME", help="By default, the one that all would use. Repeatable."
    ),
]
Build = Annotated[
    str | None,
    typer.Option(metavar="CMD", help="A shell command that builds a checkout of the engine."),
]
NoOutputCheck = Annotated[
    bool, typer.Option("--no-output-check", help="Waive the check of the output.")
]
NPrompt = Annotated[
    list[str] | None, _sizes_option("-p", "--n-prompt", help="Prefill sizes; 0 omits prefill.")
]
NGen = Annotated[
    list[str] | None, _sizes_option("-n", "--n-gen", help="Decode sizes; 0 omits decode.")
]
Depth = Annotated[
    list[str] | None, _sizes_option("-d", "--n-depth", help="Tokens already in the context.")
]
Concurrency = Annotated[
    list[str] | None, _sizes_option("-c", "--concurrency", help="Requests at once, for servers.")
]
Repetitions = Annotated[
    int,
    typer.Option(
        "-r", "--repetitions", min=1, max=100, metavar="N", help="Timed passes inside one launch."
    ),
]
Precision = Annotated[
    float | None,
    typer.Option(
        parser=fraction, metavar="PERCENT", help="Go on until the interval is within ± this."
    ),
]
MaxRounds = Annotated[
    int,
    typer.Option(
        "--max-rounds",
        "--max-pairs",
        min=3,
        max=200,
        metavar="N",
        help="Budget of rounds for a test.",
    ),
]
MaxSeconds = Annotated[
    float,
    typer.Option(
        callback=_finite, metavar="S", help="Budget of time for a test, after three rounds."
    ),
]
MaxLoad = Annotated[
    float,
    typer.Option(
        callback=_finite,
        metavar="CORES",
        help="CPU that other processes may use. 0 waives the host checks.",
    ),
]
Wait = Annotated[
    float, typer.Option(callback=_finite, metavar="S", help="How long to wait for a quiet machine.")
]
Cooldown = Annotated[
    float, typer.Option(callback=_finite, metavar="S", help="Rest before each launch.")
]
Timeout = Annotated[
    float, typer.Option(callback=_positive, metavar="S", help="Limit on one launch.")
]
NoSlicing = Annotated[
    bool, typer.Option("--no-slicing", help="Never let the engines take turns within a launch.")
]
Machine = Annotated[
    str | None,
    typer.Option(
        callback=published, metavar="NAME", help="Tells this machine from one that looks alike."
    ),
]
