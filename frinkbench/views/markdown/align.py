"""Markdown whose tables also read well as plain text, in a terminal."""

import re
from itertools import groupby

from rich.cells import cell_len

from frinkbench.text import padded


def aligned(markdown: str) -> str:
    groups = groupby(markdown.split("\n"), lambda line: line.startswith("|"))
    return "\n".join(
        line for is_table, lines in groups for line in (_table(list(lines)) if is_table else lines)
    )


def _table(lines: list[str]) -> list[str]:
    header, rule, *body = (
        [c.strip() for c in re.split(r"(?<!\\)\|", line)[1:-1]] for line in lines
    )
    widths = [max(3, *map(cell_len, column)) for column in zip(header, *body, strict=True)]
    to_the_right = [dashes.endswith(":") for dashes in rule]
    rule = [dashes.rjust(width, "-") for dashes, width in zip(rule, widths, strict=True)]
    return [
        f"| {' | '.join(map(padded, row, widths, to_the_right, strict=True))} |"
        for row in (header, rule, *body)
    ]
