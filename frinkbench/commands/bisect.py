from contextlib import closing
from typing import Annotated

import typer

from frinkbench.commands import measuring
from frinkbench.commands.measuring import DEFAULTS
from frinkbench.commands.options import DEFAULT_BENCH_DIR, BenchDir
from frinkbench.commands.output import out, say
from frinkbench.measure.options import Options
lazy from frinkbench.ledger.bench import open_bench
lazy from frinkbench.measure.one_off import OneOff
lazy from frinkbench.measure.plan import Request
lazy from frinkbench.measure.revisions import Revisions
lazy from frinkbench.regression.bisect import Search
lazy from frinkbench.regression.trials import Trials
lazy from frinkbench.views.markdown.bisect import bisect_report


def command(
    good: Annotated[str, typer.Option(metavar="REV", help="A revision that is fast.")],
    bad: Annotated[str, typer.Option(metavar="REV", help="A later one that is slow.")] = "HEAD",
    build: measuring.Build = None,
    subject: measuring.Subject = None,
    models: measuring.Models = None,
    ids: measuring.Ids = None,
    backends: measuring.Backends = None,
    test: Annotated[str, typer.Option(metavar="NAME", help="Only this test.")] = "",
    output: Annotated[
        bool, typer.Option("--output", help="Look only for where the output began to differ.")
    ] = False,
    n_prompt: measuring.NPrompt = None,
    n_gen: measuring.NGen = None,
    depth: measuring.Depth = None,
    concurrency: measuring.Concurrency = None,
    repetitions: measuring.Repetitions = DEFAULTS.repetitions,
    precision: measuring.Precision = None,
    max_rounds: measuring.MaxRounds = DEFAULTS.max_rounds,
    max_seconds: measuring.MaxSeconds = DEFAULTS.max_seconds,
    max_load: measuring.MaxLoad = DEFAULTS.max_load,
    wait: measuring.Wait = DEFAULTS.wait,
    cooldown: measuring.Cooldown = DEFAULTS.cooldown,
    timeout: measuring.Timeout = DEFAULTS.timeout,
    no_slicing: measuring.NoSlicing = False,
    machine: measuring.Machine = None,
    no_output_check: measuring.NoOutputCheck = False,
    bench_dir: BenchDir = DEFAULT_BENCH_DIR,
) -> None:
    """Find the commit that made the engine slower, or its output wrong."""
    bench = open_bench(bench_dir)
    given = OneOff(
        subject[0] if subject else None,
        models=models or [],
        backends=backends or [],
        check_output=not no_output_check,
        metrics=["speed"],
    )
    budget = repetitions, max_rounds, max_seconds, precision
    request = Request(
        Options(*budget, max_load, wait, cooldown, timeout, not no_slicing),
        measuring.sizes(n_prompt, n_gen, depth, concurrency),
        ids=tuple(ids or ()),
        backends=tuple(backends or ()),
        machine=machine,
    )
    revisions = Revisions(bench.suite, bench.folder, given, build, say)
    repository = revisions.repository
    ends = repository.at(good).key, repository.at(bad).key
    trials = Trials(revisions, request, test, f"{ends} {output}", say)
    search = Search(trials, repository.between(*ends))
    with closing(revisions.builds):
        ending = search.run(only_output=output)
    out(bisect_report(search, ending, repository))
    trials.forget()
    raise typer.Exit(0 if ending in ("slow", "output") else 1)
