"""Progress and results of a long run. A stream that cannot be written stops nothing."""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

# A closed pipe or terminal: nobody is left to miss the results.
_READER_GONE = (errno.EPIPE, errno.EIO)
_lost_results: list[OSError] = []


@contextmanager
def ready_streams() -> Iterator[None]:
    """Both are UTF-8, and there even after `2>&-`. Raises OSError if any results were lost."""
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name) or open(os.devnull, "w")  # noqa: SIM115
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")
        setattr(sys, name, stream)
    try:
        yield
    finally:
        out("", end="")
        if _lost_results:
            raise _lost_results[0]


def say(message: str) -> None:
    _write(sys.stderr, f"{message}\n")


def out(result: str, end: str = "\n") -> None:
    if (error := _write(sys.stdout, result + end)) and error.errno not in _READER_GONE:
        _lost_results.append(error)


def say_or_stop(message: str) -> None:
    """On a fleet's host, where no reader means that the fleet was stopped."""
    if _write(sys.stderr, f"{message}\n"):
        raise KeyboardInterrupt


def _write(stream: TextIO, text: str) -> OSError | None:
    try:
        print(text, end="", file=stream, flush=True)
    except OSError as error:
        # What is still in the buffer would fail again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        return error
    return None
