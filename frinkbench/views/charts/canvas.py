"""What every chart shares: its panels, its colours, and the way to a light and a dark file."""

import io
import re
import textwrap
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from frinkbench.ledger.cell import Cell
from frinkbench.text import printable
from frinkbench.views.pivot.model import Section

INK, FAINT = "#1f2328", "#d1d9e0"
# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
_SERIES = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#8a6d00", "#59636e")
_DARK_SERIES = ("#56b4e9", "#e69f00", "#2bc296", "#e08fbd", "#f0e442", "#9198a1")
_DARK = dict(zip((INK, FAINT, *_SERIES), ("#e6edf3", "#3d444d", *_DARK_SERIES), strict=True))
_SHAPES = "osD^vPX*"
_WIDTH, _MARGIN, _LINE = 6.0, 0.85, 0.17
_CAPTION_COLUMNS = 95
# More than anyone would post, and few enough to draw in seconds.
_MOST_ROWS, _FEWEST_ROWS_A_PANEL, MOST_PANELS = 160, 4, 24
_STYLE = {
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.color", "ytick.color"), INK),
    **dict.fromkeys(("axes.edgecolor", "grid.color"), FAINT),
    **dict.fromkeys(("axes.spines.top", "axes.spines.right", "legend.frameon"), False),
    "axes.axisbelow": True,
    "font.size": 9,
    "grid.linewidth": 0.5,
    "svg.fonttype": "none",
    "svg.hashsalt": "frinkbench",
    "text.parse_math": False,
}


def colour(number: int) -> str:
    return _SERIES[number % len(_SERIES)]


def shape(number: int) -> str:
    return _SHAPES[number % len(_SHAPES)]


def light_and_dark(draw: Callable[[], Figure | None]) -> dict[str, bytes]:
    """It is drawn once. The dark one is the same file in other colours."""
    output = io.BytesIO()
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        # Text stays text in the file, so the reader's fonts draw what matplotlib's lack.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        if (figure := draw()) is None:
            return {}
        metadata = {"Date": None, "Creator": None}
        figure.savefig(
            output, format="svg", transparent=True, bbox_inches="tight", metadata=metadata
        )
    light = output.getvalue().decode().replace("'Bitstream Vera Sans',", "Verdana,")
    dark = re.sub(r'(style="[^"]*")', lambda found: _in_dark_colours(found[0]), light)
    return {"light": light.encode(), "dark": dark.encode()}


def _in_dark_colours(style: str) -> str:
    return re.sub("#[0-9a-f]{6}", lambda found: _DARK.get(found[0], found[0]), style)


def panels(
    layout: Sequence[tuple[list[str], float]], left_out: int = 0
) -> tuple[Figure, list[Axes]]:
    """One under another, each with its caption's lines and its height in inches.

    They are stacked by hand, because a layout engine takes minutes over hundreds of rows.
    """
    captions = [
        [*textwrap.wrap(printable(line), _CAPTION_COLUMNS) for line in lines] for lines, _ in layout
    ]
    total = sum(height + _MARGIN for _, height in layout) + _LINE * sum(map(len, captions))
    figure, found, top = Figure((_WIDTH, total)), [], total
    for caption, (_, height) in zip(captions, layout, strict=True):
        top -= _LINE * len(caption) + height + _MARGIN
        found.append(figure.add_axes((0, (top + 0.7 * _MARGIN) / total, 1, height / total)))
        found[-1].set_title("\n".join(caption), loc="left", fontsize=9.5, y=1, pad=7)
    if left_out:
        figure.text(0, 0, f"{left_out:,} more panels are left out. RESULTS.md has every number.")
    return figure, found


def caption(section: Section, what: str = "") -> list[str]:
    where = f"{section.machine}, {section.backend_title}"
    return [f"{section.engines}: {what}" if what else str(section.engines), where]


def caveat_lines(cells: Iterable[Cell]) -> list[str]:
    briefs = dict.fromkeys(caveat.brief for cell in cells for caveat in cell.caveats)
    return [f"Caveats: {', '.join(briefs)}"] if briefs else []


def within_room[T](
    rows: list[T], panels: int, rank: Callable[[T], float]
) -> tuple[list[T], list[str]]:
    """Of too many rows, both extremes, and a line that says so."""
    half = max(_MOST_ROWS // panels, _FEWEST_ROWS_A_PANEL) // 2
    if len(rows) <= 2 * half:
        return rows, []
    ranked = sorted(range(len(rows)), key=lambda index: rank(rows[index]))
    kept = [rows[index] for index in sorted(ranked[:half] + ranked[-half:])]
    return kept, [f"The {half} best and the {half} worst of {len(rows):,} rows"]


def legend(axes: Axes, handles: Sequence[Any], labels: Iterable[str]) -> None:
    # A label that starts with an underscore would be dropped.
    texts = [f" {printable(label)}" for label in labels]
    axes.legend(handles, texts, loc="upper left", bbox_to_anchor=(1.01, 1), labelspacing=0.3)
