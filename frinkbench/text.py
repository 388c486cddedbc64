"""Users' text and plain tables, for a terminal or a log."""

from collections.abc import Container, Sequence
from textwrap import indent as indented

lazy from rich.console import Console
lazy from rich.table import Column, Table
lazy from rich.text import Text

# Controls, line separators, changes of writing direction, and halves of a character.
_UNPRINTABLE = (0, 0x1F), (0x7F, 0x9F), (0x2028, 0x202E), (0x2066, 0x2069), (0xD800, 0xDFFF)
_AS_SPACES = {code: " " for first, last in _UNPRINTABLE for code in range(first, last + 1)}
_NEVER_WRAPPED = 1_000_000


def printable(text: str) -> str:
    """Users' text, without the characters that would move the cursor or restyle what follows."""
    return text if text.isprintable() else text.translate(_AS_SPACES)


def columns(rows: Sequence[Sequence[str]], right: Container[int] = (), indent: str = "") -> str:
    """Columns whose indexes are in `right` are aligned to the right."""
    # One tall cell for each column is laid out three times as fast as a cell for each value.
    cells = [Text("\n".join(map(printable, column))) for column in zip(*rows, strict=True)]
    layout = (Column(justify="right" if at in right else "left") for at in range(len(cells)))
    table = Table.grid(*layout, padding=(0, 2))
    table.add_row(*cells)
    lines = Console(width=_NEVER_WRAPPED).render_lines(table, pad=False)
    return indented(
        "\n".join("".join(part.text for part in line).rstrip() for line in lines), indent
    )
