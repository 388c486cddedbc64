"""The `frinkbench` command."""

import atexit
import gc
import os
import sys

lazy from frinkbench.commands.app import run


def main() -> None:
    _start_quickly()
    status: str | int | None = None
    # The first to be registered runs last, once every other clean-up is done.
    atexit.register(lambda: _skip_teardown(status))
    try:
        run(sys.argv[1:])
    except KeyboardInterrupt:
        status = 130
    except SystemExit as ending:
        status = ending.code
    sys.exit(status)


def _start_quickly() -> None:
    # Start-up and a ledger make many objects and no garbage, so collecting only costs time.
    gc.set_threshold(1_000_000)
    # The search for plugins reads every installed package.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
    # The commit hook uses little of its libraries. A command that measures must not do this: an
    # import could then fall inside a timed request.
    if sys.argv[1:2] == ["render"]:
        sys.set_lazy_imports("all")


def _skip_teardown(status: str | int | None) -> None:
    """Python would free every module before it exits, and the user would wait for that."""
    if isinstance(status, int):
        os._exit(status)


if __name__ == "__main__":
    main()
