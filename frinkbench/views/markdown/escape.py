"""Users' text, made to stay text in GitHub's markdown."""

import re

from frinkbench.text import printable

_ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}
_SYNTAX = re.compile(
    r"""[\\`*\[\]|~$#<>&]
    | (?<![^\W_])_ | _(?![^\W_])        # an underscore inside a word is no emphasis
    | :(?=//|[\w+-]+:) | (?<=www)\.     # links and emoji that need no brackets
    | (?<=\w)@(?=[\w-]+\.\w)""",
    re.VERBOSE,
)
_LIST_START = re.compile(r"^(\s*(?:\d{1,9}(?=[.)](?:\s|$))|(?=[-+](?:\s|$))))")
_PLAIN_CODE = re.compile(r"[\w.+ ,-]+")


class Markdown(str):
    """Text that is markdown already, and is printed as it is."""


def escape(value: object) -> Markdown:
    if isinstance(value, Markdown):
        return value
    text = printable(str(value))
    text = _SYNTAX.sub(lambda match: _ENTITIES.get(match[0], f"\\{match[0]}"), text)
    return Markdown(_LIST_START.sub(r"\1\\", text))


def code(text: str) -> Markdown:
    """A code span, where the text holds nothing that could end one or a table cell."""
    return Markdown(f"`{text}`") if _PLAIN_CODE.fullmatch(text) else escape(text)
