"""The errors that users are expected to meet. The CLI prints them without a traceback."""

from collections.abc import Sequence

lazy from pydantic import ValidationError

_MOST_PROBLEMS = 20


class Refusal(Exception):
    """Bad input or usage. The message names the cause and the way out."""


class CellFailure(Exception):
    """One measurement cannot be trusted or finished. The others go on.

    `summary` is in frinkbench's own words. `log` is the engine's, and is never published.
    """

    def __init__(self, summary: str, log: str = "") -> None:
        super().__init__(f"{summary}. Its stderr ends:{log}" if log else summary)
        self.summary = summary


def field_problems(error: ValidationError) -> list[str]:
    """One line a problem, such as `tests[0].gap: Input should be greater than 0, not -1`."""
    problems = []
    for detail in error.errors(include_url=False)[:_MOST_PROBLEMS]:
        message = detail["msg"].removeprefix("Value error, ")
        found = detail["input"]
        if detail["type"] not in ("json_invalid", "value_error") and _is_scalar(found):
            message += f", not {found!r:.60}"
        field = _dotted(detail["loc"])
        problems.append(f"{field}: {message}" if field else message)
    if (more := error.error_count() - _MOST_PROBLEMS) > 0:
        problems.append(f"and {more:,} more problems")
    return problems


def _is_scalar(value: object) -> bool:
    return value is None or isinstance(value, str | int | float)


def _dotted(location: Sequence[int | str]) -> str:
    # A step in parentheses names a member of a union, and is nothing that the user wrote.
    written = (step for step in location if not str(step).startswith("("))
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in written)
    return "".join(steps).removeprefix(".")
