"""The gate's findings, in words."""

from collections.abc import Iterator
from itertools import groupby
from math import expm1
from statistics import geometric_mean

from frinkbench.ledger.select import place_of
from frinkbench.model.figures import counted, gap_text
from frinkbench.model.metric import SPEED
from frinkbench.regression.change import Change
from frinkbench.regression.gate import Findings
from frinkbench.text import columns, printable


def findings_text(findings: Findings) -> str:
    return "\n".join(_lines(findings))


def _lines(findings: Findings) -> Iterator[str]:
    labels = findings.labels
    for place, changes in groupby(findings.changes, lambda change: place_of(change.cell.key)):
        rows = [["", "model", "test", "builds", "judged by", "change", "noise", ""]]
        rows += (_row(c, labels[c.cell.key], findings.threshold) for c in changes)
        yield f"{printable(place)}\n{columns(rows, (5, 6), '  ')}\n"
    for title, reasons in (("Not compared", findings.not_compared), ("FAILED", findings.failed)):
        for why, cells in reasons.items():
            named = list(dict.fromkeys((labels[c.key], c.measure, place_of(c.key)) for c in cells))
            yield f"{title}, because {printable(why)}:\n{columns(named, indent='  ')}\n"
    if findings.vanished:
        names = columns([[name] for name in findings.vanished], indent="  ")
        yield f"FAILED, because these have vanished. Restore each, and `retract` it:\n{names}\n"
    slower, unsure = (len(findings.having(outcome)) for outcome in ("SLOWER", "cannot tell"))
    if unsure:
        yield "Where it cannot tell, measure again with `suite --force`."
    if slower or findings.failed:
        yield "If it is meant, `accept --id ID --reason WHY`. After a rename, see `was`."
    yield (
        f"{counted(len(findings.changes), 'cell')} compared, {slower} worse by more than both "
        f"{findings.threshold * 100:g}% and the noise, {unsure} too noisy to tell, "
        f"{sum(map(len, findings.not_compared.values()))} not compared."
    )


def _row(change: Change, label: str, threshold: float) -> list[str]:
    now, outcome = change.cell, change.outcome(threshold)
    ends = change.level, [change.now]
    if change.by_gap:
        gaps = (geometric_mean(point.stated_gap or 1 for point in end) for end in ends)
        what, power = ("speedup", -1) if now.as_speedup else ("gap", 1)
        figures = f"{what} " + " → ".join(f"{gap_text(gap**power)}×" for gap in gaps)
    else:
        values = (geometric_mean(point.value for point in end) for end in ends)
        figures = "rate " * (now.metric is SPEED) + " → ".join(map(now.metric.text, values))
    return [
        outcome if now.metric.is_timed else outcome.replace("SLOWER", "WORSE"),
        label,
        now.measure,
        " → ".join(end[-1].build or "unknown" for end in ends),
        figures,
        f"{change.moved:+z.1%}",
        f"{expm1(change.noise):.1%}",
        now.caveats_in_brief,
    ]
