"""Hand-written JSON: an unknown key is ignored and named. A near miss or a repeat is refused."""

import json
from collections import Counter
from collections.abc import Collection, Iterator
from difflib import SequenceMatcher
from functools import cache
from pathlib import Path
from typing import Any, ClassVar
lazy import logging

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import from_json

from frinkbench.errors import Refusal, field_problems
from frinkbench.files import MIB, json_text, read_bytes, shown
from frinkbench.text import printable

CONFIG_LIMIT = 4 * MIB
# Ignoring one of these would measure without the settings that it holds.
_SYNONYMS = {
    **dict.fromkeys(("arguments", "extra_args", "flags", "options"), "args"),
    **dict.fromkeys(("env_vars", "environment"), "env"),
}


class Section(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        strict=True,
        extra="ignore",
        allow_inf_nan=False,
        defer_build=True,
    )

    # Keys that only describe, and so need no word when they are ignored.
    descriptive: ClassVar[tuple[str, ...]] = ("$schema",)

    def overruled(self) -> dict[str, str]:
        """Known keys that were given but have no effect, each with the reason."""
        return {}

    @model_validator(mode="before")
    @classmethod
    def _refuse_typos(cls, data: Any) -> Any:
        if isinstance(data, dict):
            for key in sorted(data.keys() - cls.model_fields.keys() - set(cls.descriptive)):
                if meant := _near_miss(key, cls.model_fields):
                    raise ValueError(f"unknown key {key!r}: did you mean {meant!r}?")
        return data


def parse_section[S: Section](model: type[S], data: bytes, name: str) -> S:
    """Read a hand-written JSON file, refusing with every field that is wrong."""
    try:
        text = json_text(data)
        content = json.loads(text, object_pairs_hook=_without_repeats)
        from_json(text)  # Holds it to a receipt's limit on nesting.
        section = model.model_validate(content)
    except ValidationError as error:
        problems = field_problems(error)
    except RecursionError:
        problems = ["nested too deeply"]
    except ValueError as error:
        problems = [f"cannot be read as JSON: {error}{_habit_behind(error)}"]
    else:
        if ignored := ", ".join(_ignored_keys(section, content, "")):
            _warn_once(printable(f"{name}: ignored {ignored}"))
        return section
    raise Refusal("\n".join(f"{name}: {problem}" for problem in problems))


def _habit_behind(error: ValueError) -> str:
    """What other formats allow and JSON does not, for which Python only says what it expected."""
    if not isinstance(error, json.JSONDecodeError):
        return ""
    before, rest = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    if rest.startswith(("//", "/*", "#")):
        return ". JSON has no comments"
    if before.endswith(",") and rest.startswith(("]", "}")):
        return ". JSON allows no trailing comma"
    return ". JSON takes only double quotes" if rest.startswith(("'", "“", "”")) else ""


def read_section[S: Section](model: type[S], path: Path) -> S:
    try:
        return parse_section(model, read_bytes(path, CONFIG_LIMIT), shown(path))
    except OSError as error:
        raise Refusal(f"cannot read {shown(path)}: {error.strerror}") from error


@cache
def _warn_once(message: str) -> None:
    # Unless a program has set logging up, this prints to stderr.
    logging.getLogger("frinkbench").warning(message)


def _ignored_keys(parsed: object, given: Any, path: str) -> Iterator[str]:
    if isinstance(parsed, Section):
        prefix = f"{path}." if path else ""
        for key, value in given.items():
            if key in type(parsed).model_fields:
                yield from _ignored_keys(getattr(parsed, key), value, prefix + key)
            elif key not in parsed.descriptive:
                yield prefix + key
        yield from (f"{prefix}{key} ({why})" for key, why in parsed.overruled().items())
    elif isinstance(parsed, list):
        for index, (item, value) in enumerate(zip(parsed, given, strict=True)):
            yield from _ignored_keys(item, value, f"{path}[{index}]")
    elif isinstance(parsed, dict):
        for item, (key, value) in zip(parsed.values(), given.items(), strict=True):
            yield from _ignored_keys(item, value, f"{path}.{key}")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise ValueError(f"the key {key!r} appears {count} times in one object")
    return dict(pairs)


def _near_miss(key: str, known: Collection[str]) -> str | None:
    typed = key.strip().lower()
    if _SYNONYMS.get(typed) in known:
        return _SYNONYMS[typed]
    likeness = {
        name: 1.0 if sorted(typed) == sorted(name) else SequenceMatcher(None, typed, name).ratio()
        for name in known
        if abs(len(typed) - len(name)) <= 2
    }
    best = max(likeness, key=likeness.__getitem__, default=None)
    # `_tests` is how people comment a key out of JSON.
    return best if best and likeness[best] >= 0.75 and typed[:1].isalpha() else None
