"""The commands as one program, and its exit statuses."""

import os
import sys
from importlib import import_module
from typing import Annotated

import typer

from frinkbench import __version__
from frinkbench.commands.output import ready_streams, say
from frinkbench.commands.signals import interrupt_on_signals
from frinkbench.errors import CellFailure, Refusal

COMMANDS = (
    "render",
    "suite",
    "init",
    "compare",
    "bisect",
    "import",
    "history",
    "gate",
    "accept",
    "retract",
    "export",
    "report",
    "fit",
    "targets",
    "fleet",
    "schema",
)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"frinkbench {__version__}")
        raise typer.Exit


def _program(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Measure an LLM inference engine against its rivals, keep the receipts, generate the table.

    Exit status: 0 done, 1 the answer is no, 2 bad input or usage, 130 interrupted.
    """


def run(arguments: list[str]) -> None:
    app = typer.Typer(
        callback=_program,
        add_completion=False,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    for name in [name for name in COMMANDS if [name] == arguments[:1]] or COMMANDS:
        module = import_module(f"frinkbench.commands.{name.replace('import', 'import_')}")
        app.command(name)(module.command)
    interrupt_on_signals()
    try:
        with ready_streams():
            app(arguments, prog_name="frinkbench")
    except Refusal as refusal:
        _exit(2, str(refusal))
    except CellFailure as failure:
        _exit(1, str(failure))
    except OSError as error:
        _exit(
            2, f"{os.fsdecode(error.filename)}: {error.strerror}" if error.filename else str(error)
        )


def _exit(status: int, message: str) -> None:
    say(f"frinkbench: {message}")
    sys.exit(status)
