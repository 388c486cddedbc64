"""Receipts on their own, as a command prints them for pasting."""

import json
from collections.abc import Sequence

from frinkbench.ledger.bench import Bench
from frinkbench.ledger.cells import ledger_of
from frinkbench.ledger.select import Filters
from frinkbench.model.contender import Revision
from frinkbench.model.receipt import Receipt
from frinkbench.views.export import records
from frinkbench.views.markdown.align import aligned
from frinkbench.views.markdown.escape import escape
from frinkbench.views.markdown.render import COMPARE_TEMPLATE, render_markdown
from frinkbench.views.pivot.build import build_pivot
from frinkbench.views.sentences import sentences


def comparison_table(receipts: Sequence[Receipt], bench: Bench) -> str:
    """Markdown: the tables, and then the verdicts in words."""
    pivot = build_pivot(ledger_of(receipts, bench))
    built = [
        f"- {escape(contender.name)} is {_revision_text(revision)}."
        for contender in receipts[0].contenders
        if (revision := contender.build.revision)
    ]
    said = [f"- {escape(sentence)}" for sentence in sentences(pivot)]
    parts = aligned(render_markdown(pivot, COMPARE_TEMPLATE).strip()), "\n".join(built + said)
    return "\n\n".join(filter(None, parts))


def _revision_text(revision: Revision) -> str:
    branch = f" on {escape(revision.branch)}" if revision.branch else ""
    changes = "dirty: with uncommitted changes" if revision.dirty else "clean"
    return f"`{revision.commit[:12]}`{branch} ({changes})"


def comparison_json(receipts: Sequence[Receipt], bench: Bench) -> str:
    """`export`'s records, with the revision of each side that frinkbench built."""
    if not receipts:
        return "[]"
    built = {
        f"{role}_revision": revision.model_dump()
        for role, contender in zip(("subject", "baseline"), receipts[0].contenders, strict=False)
        if (revision := contender.build.revision)
    }
    ledger = ledger_of(receipts, bench)
    metrics = dict.fromkeys(
        c.metric for c in ledger.shown_cells if c.metric.name == c.metric.family
    )
    found = (*records(ledger, Filters(metric=metric.name)) for metric in metrics)
    rows = [{**row, "receipt": None, **built} for row in found]
    return json.dumps(rows, indent=2)
