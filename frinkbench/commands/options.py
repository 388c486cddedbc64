"""Options that several commands share."""

import os
from pathlib import Path
from typing import Annotated

import typer

lazy from frinkbench.ledger.git import ledger_above
lazy from frinkbench.ledger.select import Filters

DEFAULT_BENCH_DIR = Path("benchmarks")


def _nearest_ledger(context: typer.Context, given: Path) -> Path:
    """As git finds its repository, so that a command in a subfolder starts no second ledger."""
    source = context.get_parameter_source("bench_dir")
    if given.exists() or not source or source.name != "DEFAULT":
        return given
    return ledger_above(given) or given


def once[T](values: list[T] | None) -> list[T] | None:
    """An option's last value usually wins, which would drop the others in silence."""
    if values and values[1:]:
        raise typer.BadParameter("give it once, and the other values in further runs")
    return values


def published(text: str | None) -> str | None:
    """Checks a name that goes into a receipt."""
    if text and text != text.encode(errors="replace").decode():
        raise typer.BadParameter(f"{os.fsencode(text)!r} is not UTF-8")
    return text or None


BenchDir = Annotated[
    Path,
    typer.Option(
        callback=_nearest_ledger,
        metavar="DIR",
        help="Holds suite.json, RESULTS.md and receipts/engine/.",
    ),
]
SubjectName = Annotated[
    str | None, typer.Option(callback=published, metavar="NAME", help="The subject's name.")
]
BaselineName = Annotated[
    str | None, typer.Option(callback=published, metavar="NAME", help="The baseline's name.")
]

Reason = Annotated[
    str, typer.Option(callback=lambda text: published(text) or "", metavar="TEXT", help="Why.")
]

ModelFilter = Annotated[
    list[str] | None,
    typer.Option(
        "--id",
        "--model",
        callback=once,
        metavar="TEXT",
        help="Only models whose id or name has this.",
    ),
]
MachineFilter = Annotated[
    list[str] | None,
    typer.Option(callback=once, metavar="TEXT", help="Only machines whose heading has this."),
]
BackendFilter = Annotated[
    list[str] | None, typer.Option(callback=once, metavar="NAME", help="Only this backend.")
]
TestFilter = Annotated[
    list[str] | None,
    typer.Option(callback=once, metavar="NAME", help="Only this test, such as tg128."),
]

MetricFilter = Annotated[
    str, typer.Option(metavar="NAME", help="Only this metric, even if the suite does not list it.")
]


def filters(
    model: list[str] | None,
    machine: list[str] | None,
    backend: list[str] | None,
    test: list[str] | None,
    metric: str = "",
) -> Filters:
    model_name, machine_name, backend_name, test_name = (
        given[0] if given else "" for given in (model, machine, backend, test)
    )
    return Filters(model_name, machine_name, backend_name, test_name, metric)


def fraction(text: str | float) -> float:
    """`2%`, `2` and `0.02` are all two percent."""
    typed = str(text).strip()
    try:
        value = float(typed.removesuffix("%"))
    except ValueError:
        value = -1
    if not 0 <= value < 100:
        raise typer.BadParameter(f"{typed!r} is not a percentage such as 2%")
    if typed.endswith("%") or value >= 1:
        return value / 100
    if value > 0.25:
        raise typer.BadParameter(f"{typed} could be {typed}% or {value:.0%}. Write the % sign.")
    return value
