from collections import defaultdict

from frinkbench.commands import options
from frinkbench.commands.options import DEFAULT_BENCH_DIR, BenchDir, Reason
from frinkbench.commands.output import out, say
lazy from frinkbench.api import load
lazy from frinkbench.files import shown
lazy from frinkbench.ledger.decisions import add_decision
lazy from frinkbench.ledger.select import place_of
lazy from frinkbench.regression.gate import to_accept
lazy from frinkbench.text import printable


def command(
    reason: Reason,
    model: options.ModelFilter = None,
    machine: options.MachineFilter = None,
    backend: options.BackendFilter = None,
    test: options.TestFilter = None,
    bench_dir: BenchDir = DEFAULT_BENCH_DIR,
) -> None:
    """Record that a slowdown is meant. The gate then holds the cell to its new level."""
    ledger = load(bench_dir)
    tests: dict[str, list[str]] = defaultdict(list)
    for cell in to_accept(ledger, options.filters(model, machine, backend, test)):
        if (key := cell.key).test not in tests[cell.entry.name]:
            tests[cell.entry.name].append(key.test)
            say(printable(f"accepting {key.model_id} {key.test}, {place_of(key)}"))
    out(shown(add_decision(ledger.bench, "accept", reason, tests)))
