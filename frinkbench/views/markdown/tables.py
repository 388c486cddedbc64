"""The pivot's tables, and the figures in them, as markdown."""

from collections.abc import Iterable, Sequence

from frinkbench.ledger.cell import Cell
from frinkbench.model.comparison import Gap
from frinkbench.model.figures import MISSING, listed
from frinkbench.views.markdown.escape import Markdown, code, escape
from frinkbench.views.pivot.model import Baseline, Pivot
from frinkbench.views.pivot.table import Entry, Table


def grid(table: Table) -> Markdown:
    """With its notes."""
    titles = [*table.heads, *(field.title for field in table.fields)]
    rows = [_row([*labels, *map(_entry, entries)]) for labels, entries in table.lines]
    notes = ["", *(f"- {escape(note)}" for note in table.notes)] if table.notes else []
    return Markdown("\n".join([_row(titles), rule(table), *rows, *notes]))


def rule(table: Table) -> Markdown:
    fields = ("---|" if field.side is None else "---:|" for field in table.fields)
    return Markdown("|" + "---|" * len(table.heads) + "".join(fields))


def glance(pivot: Pivot) -> Markdown:
    """A row for each comparison in the summary. One pair's names go into the headings."""
    lines, ranges, several = pivot.summary, pivot.range_titles, pivot.has_several_pairs
    has_caveats = any(line.caveats for line in lines)
    engines = ("Subject", "Baseline") if several else (pivot.subject, pivot.baseline or "Baseline")
    titles = ["Machine", "Backend", *engines, *ranges, *["Caveats"] * has_caveats]
    rows = [_row(titles), "|" + "---|" * len(titles)]
    for line in lines:
        name, stale = f"{escape(line.subject)} " if several else "", " ⚠️" if line.stale else ""
        ours = Markdown(f"{name}{code(line.summarised_build)}{stale}")
        theirs: str = MISSING
        if compared := line.compared:
            theirs = builds(compared) if several else code(line.baseline_build)
        gaps = [gap_range(line.ranges.get(title, [])) for title in ranges]
        caveats = ["; ".join(note.in_brief for note in line.caveats)] * has_caveats
        rows.append(_row([line.machine, line.backend_title, ours, theirs, *gaps, *caveats]))
    return Markdown("\n".join(rows))


def builds(baselines: list[Baseline]) -> Markdown:
    return Markdown(listed(f"{escape(name)} {code(build)}" for name, build in baselines))


def gap_cell(cell: Cell | None) -> str:
    if cell is None or (gap := cell.gap) is None:
        return cell.gap_in_words if cell else MISSING
    qualifier = f" ({words})" if (words := gap.qualifier) else ""
    return Markdown(f"{_marked(gap)}{qualifier}{' †' if cell.retired else ''}")


def gap_range(ends: Sequence[Gap]) -> Markdown:
    return Markdown(" to ".join(map(_marked, ends)) or MISSING)


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(map(escape, cells))} |"


def _entry(entry: Entry) -> str:
    if entry.field.side is None:
        return gap_cell(entry.cell)
    return Markdown(f"**{entry.value_text}**" if entry.is_best else entry.value_text)


def _marked(gap: Gap) -> str:
    return f"{gap.mark} **{gap.text}**"
