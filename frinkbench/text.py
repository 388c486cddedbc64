"""Users' text and plain tables, for a terminal or a log."""

from collections.abc import Container, Sequence

lazy from rich.cells import cell_len

# Controls, line separators, changes of writing direction, and halves of a character.
_UNPRINTABLE = (0, 0x1F), (0x7F, 0x9F), (0x2028, 0x202E), (0x2066, 0x2069), (0xD800, 0xDFFF)
_AS_SPACES = {code: " " for first, last in _UNPRINTABLE for code in range(first, last + 1)}


def printable(text: str) -> str:
    """Users' text, without the characters that would move the cursor or restyle what follows."""
    return text if text.isprintable() else text.translate(_AS_SPACES)


def columns(rows: Sequence[Sequence[str]], right: Container[int] = (), indent: str = "") -> str:
    """Columns whose indexes are in `right` are aligned to the right."""
    texts = [list(map(printable, row)) for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*texts, strict=True)]
    to_the_right = [at in right for at in range(len(widths))]
    lines = ("  ".join(map(padded, row, widths, to_the_right, strict=True)) for row in texts)
    return "\n".join((indent + line).rstrip() for line in lines)


def padded(text: str, width: int, to_the_right: bool) -> str:
    """To a width on a terminal, where some characters take two places and some none."""
    room = " " * (width - cell_len(text))
    return room + text if to_the_right else text + room
