from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any, get_args
lazy from dataclasses import replace

import typer

from frinkbench.commands import measuring
from frinkbench.commands.measuring import DEFAULTS
from frinkbench.commands.options import DEFAULT_BENCH_DIR, BenchDir, SubjectName, published
from frinkbench.commands.output import out, say
from frinkbench.errors import Refusal
from frinkbench.measure.options import Options
lazy from frinkbench.ledger.bench import empty_bench, open_bench
lazy from frinkbench.ledger.update import measure_only, update_ledger
lazy from frinkbench.measure.one_off import OneOff
lazy from frinkbench.measure.plan import Request, plan_tasks
lazy from frinkbench.measure.revisions import Revisions
lazy from frinkbench.model.comparison import comparisons_of
lazy from frinkbench.model.metric import Family
lazy from frinkbench.regression.watch import Undecided
lazy from frinkbench.views.paste import comparison_json, comparison_table
lazy from frinkbench.views.publish import publish


def _published(names: list[str] | None) -> list[str]:
    return [name for name in map(published, names or ()) if name]


def _families(lists: list[str] | None) -> list[Any]:
    names = [name.strip() for text in lists or () for name in text.split(",")]
    if unknown := set(names) - set(known := get_args(Family)):
        problem = f"{min(unknown)!r} is not one of {', '.join(known)}"
        raise typer.BadParameter(problem, param_hint="--metrics")
    return names


def command(
    models: measuring.Models = None,
    subject: measuring.Subject = None,
    baselines: Annotated[
        list[str] | None,
        typer.Option("--baseline", metavar="CMD", help="What it is measured against. Repeatable."),
    ] = None,
    baseline_rev: Annotated[
        str | None, typer.Option(metavar="REV", help="Or the subject, built at a git revision.")
    ] = None,
    subject_rev: Annotated[
        str | None, typer.Option(metavar="REV", help="In place of the working tree.")
    ] = None,
    build: measuring.Build = None,
    ids: measuring.Ids = None,
    subject_name: SubjectName = None,
    baseline_names: Annotated[
        list[str] | None,
        typer.Option(
            "--baseline-name", callback=_published, metavar="NAME", help="One for each baseline."
        ),
    ] = None,
    subject_models: Annotated[
        list[Path] | None,
        typer.Option("--subject-model", metavar="FILE", help="The subject's file, for each -m."),
    ] = None,
    backends: measuring.Backends = None,
    n_prompt: measuring.NPrompt = None,
    n_gen: measuring.NGen = None,
    depth: measuring.Depth = None,
    concurrency: measuring.Concurrency = None,
    metrics: Annotated[
        list[str] | None,
        typer.Option(
            "--metrics", metavar="NAME,NAME", help="Of speed, memory, load_time and quality."
        ),
    ] = None,
    quality_text: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Measure perplexity on this text.")
    ] = None,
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
    allow_handicap: Annotated[
        bool, typer.Option("--allow-handicap", help="Give a verdict on a build made to be slow.")
    ] = False,
    fail_if_slower: Annotated[
        bool, typer.Option("--fail-if-slower", help="Exit 1 on a 🔴 gap, or on none.")
    ] = False,
    save: Annotated[bool, typer.Option("--save", help="Add the receipts to the ledger.")] = False,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print records, as `export` does.")
    ] = False,
    bench_dir: BenchDir = DEFAULT_BENCH_DIR,
) -> None:
    """Measure one command against others, or one revision against another. Needs no ledger."""
    if baseline_rev is None and (subject_rev or build):
        raise Refusal("--subject-rev and --build need --baseline-rev")
    if baseline_rev is not None and baselines:
        raise Refusal("give --baseline or --baseline-rev, not both")
    bench = open_bench(bench_dir) if save or baseline_rev else empty_bench(bench_dir)
    given = OneOff(
        subject[0] if subject else None,
        baselines or [],
        subject_name,
        baseline_names or [],
        models or [],
        subject_models or [],
        backends or [],
        check_output=not no_output_check,
        handicap_intended=allow_handicap,
        metrics=_families(metrics),
        quality_text=quality_text,
    )
    budget = repetitions, max_rounds, max_seconds, precision
    request = Request(
        Options(*budget, max_load, wait, cooldown, timeout, not no_slicing),
        measuring.sizes(n_prompt, n_gen, depth, concurrency),
        ids=tuple(ids or ()),
        backends=tuple(backends or ()),
        root=Path.cwd(),
        machine=machine,
        force=True,
    )
    with ExitStack() as held:
        if baseline_rev is None:
            suite = given.suite(bench.suite, bench.root)
            tasks = plan_tasks(suite, bench.folder, request, say)
        else:
            revisions = Revisions(bench.suite, bench.folder, given, build, say)
            held.callback(revisions.builds.close)
            suite, tasks = revisions.plan_named(subject_rev, baseline_rev, request)
        if save:
            outcome = update_ledger(
                bench,
                tasks,
                request,
                Undecided,
                say=say,
                saved=lambda path: say(f"saved {path}"),
                rescue=out,
            )
        else:
            outcome = measure_only(tasks, request, say)
    if outcome.receipts or as_json:
        show = comparison_json if as_json else comparison_table
        out(show(outcome.receipts, replace(bench, suite=suite)))
    if outcome.recorded and not outcome.hidden:
        publish(bench, say)
    comparisons = [*comparisons_of(receipt) for receipt in outcome.receipts]
    judged = (found for found in comparisons if found.metric.family in suite.metrics)
    slower = [found for found in judged if fail_if_slower and found.is_slower_or_missing]
    for found in slower:
        what = f"{found.receipt.model_id} {found.measure} vs {found.baseline.name}"
        say(f"FAILED {what}: {found.gap_in_words}")
    raise typer.Exit(1 if outcome.failed or outcome.hidden or slower else 0)
