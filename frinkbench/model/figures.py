"""How numbers and lists are spelled for people."""

import re
from collections.abc import Iterable
from functools import lru_cache

MISSING = "—"


def rate_text(rate: float | None) -> str:
    """No decimals from 100 up, one below, and never fewer than two significant digits."""
    if rate is None:
        return MISSING
    return f"{rate:.0f}" if round(rate, 1) >= 100 else f"{rate:.{max(1, _decimals(rate))}f}"


def seconds_text(seconds: float) -> str:
    return f"{rate_text(1000 * seconds)} ms" if seconds < 1 else f"{seconds:.2f} s"


def bytes_text(size: float) -> str:
    return f"{size / 2**20:,.0f} MiB" if size < 10 << 30 else f"{size / 2**30:,.1f} GiB"


def gap_text(gap: float, decimals: int = 2) -> str:
    return f"{gap:.{decimals if gap >= 0.01 else _decimals(gap)}f}"


def _decimals(value: float) -> int:
    """The decimals that two significant digits take."""
    return 1 - int(f"{value:.1e}".partition("e")[2])


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Iterable[str]) -> str:
    """`a, b and c`."""
    *first, last = names
    return f"{', '.join(first)} and {last}" if first else last


@lru_cache(maxsize=4096)
def natural(text: str) -> tuple[str | int, ...]:
    """A key by which `threads=2` sorts before `threads=10`."""
    parts = re.split(r"([0-9]{1,18})", text)
    return tuple(int(part) if index % 2 else part for index, part in enumerate(parts))
