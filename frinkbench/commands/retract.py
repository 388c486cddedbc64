from pathlib import Path
from typing import Annotated

import typer

from frinkbench.commands.options import DEFAULT_BENCH_DIR, BenchDir, Reason
from frinkbench.commands.output import out, say
from frinkbench.errors import Refusal
lazy from frinkbench.api import load
lazy from frinkbench.files import shown
lazy from frinkbench.ledger.decisions import add_decision, receipt_name
lazy from frinkbench.views.publish import publish


def command(
    receipts: Annotated[list[Path], typer.Argument(help="Paths, or names as `export` gives them.")],
    reason: Reason,
    bench_dir: BenchDir = DEFAULT_BENCH_DIR,
) -> None:
    """Take bad receipts out of the tables. They stay in the ledger, with the reason."""
    ledger = load(bench_dir)
    known = set(ledger.names_of_receipts)
    names = {receipt_name(ledger.bench, path, known) for path in receipts}
    if names == known:
        raise Refusal("that would leave no receipt for the table. Measure again first.")
    out(shown(add_decision(ledger.bench, "retract", reason, {name: [] for name in names})))
    publish(ledger.bench, say)
