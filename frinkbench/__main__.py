"""The `frinkbench` command."""

import atexit
import gc
import os
import sys
from contextlib import suppress
from importlib import import_module
from types import ModuleType

lazy from frinkbench.commands.app import run


def main() -> None:
    # Start-up and a ledger make many objects and no garbage, so collecting only costs time.
    gc.set_threshold(1_000_000)
    status: str | int | None = None
    # The first to be registered runs last, once every other clean-up is done.
    atexit.register(lambda: _skip_teardown(status))
    try:
        _do_without_pydantic_plugins()
        run(sys.argv[1:])
    except KeyboardInterrupt:
        status = 130
    except SystemExit as ending:
        status = ending.code
    sys.exit(status)


def _skip_teardown(status: str | int | None) -> None:
    """Python would free every module before it exits, and the user would wait for that."""
    if isinstance(status, int):
        os._exit(status)


def _do_without_pydantic_plugins() -> None:
    """Its loader would search every package, with a module that takes 10 ms to import."""
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
    if "importlib.metadata" not in sys.modules:
        stand_in = sys.modules["importlib.metadata"] = ModuleType("importlib.metadata")
        vars(stand_in).update(entry_points=lambda **_: (), distributions=tuple)
        try:
            with suppress(ImportError):
                import_module("pydantic.plugin._loader")
        finally:
            del sys.modules["importlib.metadata"]


if __name__ == "__main__":
    main()
