import re
from pathlib import Path
from typing import Annotated

import typer

from frinkbench.commands import measuring
from frinkbench.commands.measuring import DEFAULTS
from frinkbench.commands.options import DEFAULT_BENCH_DIR, BenchDir
from frinkbench.commands.output import out, say, say_or_stop
from frinkbench.measure.options import Options
lazy from frinkbench.ledger.bench import open_bench
lazy from frinkbench.ledger.update import dry_run_lines, measure_only, update_ledger
lazy from frinkbench.measure.plan import Request, plan_tasks
lazy from frinkbench.regression.watch import Undecided
lazy from frinkbench.views.paste import comparison_table
lazy from frinkbench.views.publish import publish


def _shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d{1,6})/(\d{1,6})", text.strip())
    if match is None or not 1 <= int(match[1]) <= int(match[2]):
        raise typer.BadParameter(f"{text!r} is not K/N with K from 1 to N", param_hint="--shard")
    return int(match[1]), int(match[2])


def command(
    bench_dir: BenchDir = DEFAULT_BENCH_DIR,
    ids: measuring.Ids = None,
    backends: Annotated[
        list[str] | None,
        typer.Option("--backend", metavar="NAME", help="Only this backend. Repeatable."),
    ] = None,
    n_prompt: measuring.NPrompt = None,
    n_gen: measuring.NGen = None,
    depth: measuring.Depth = None,
    concurrency: measuring.Concurrency = None,
    smoke: Annotated[
        bool, typer.Option("--smoke", help="Try every test at a tiny size, and record nothing.")
    ] = False,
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
    target: Annotated[
        str | None, typer.Option(metavar="NAME", help="Refuse unless this is that device.")
    ] = None,
    root: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Find engines and models from here.")
    ] = None,
    shard: Annotated[
        str | None, typer.Option(metavar="K/N", help="Measure part K of N, and do not render.")
    ] = None,
    fit_host: Annotated[
        bool, typer.Option("--fit-host", help="Skip models that do not fit.")
    ] = False,
    skip_missing: Annotated[
        bool, typer.Option("--skip-missing", help="Skip models that are not there.")
    ] = False,
    force: Annotated[bool, typer.Option("--force", help="Measure unchanged cells again.")] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print the plan and the exact commands.")
    ] = False,
    no_render: Annotated[bool, typer.Option("--no-render", help="Only record receipts.")] = False,
    for_fleet: Annotated[bool, typer.Option("--for-fleet", hidden=True)] = False,
) -> None:
    """Measure the engines, record the receipts, and render."""
    options = Options(
        repetitions,
        max_rounds,
        max_seconds,
        precision,
        max_load,
        wait,
        cooldown,
        timeout,
        not no_slicing,
    )
    request = Request(
        options._replace(max_rounds=3, max_load=0) if smoke else options,
        measuring.sizes(n_prompt, n_gen, depth, concurrency, smoke),
        ids=tuple(ids or ()),
        backends=tuple(backends or ()),
        root=root,
        machine=machine,
        target=target,
        shard=None if shard is None else _shard(shard),
        skip_missing=skip_missing,
        fit_host=fit_host,
        force=force,
        dry_run=dry_run,
        local_commands=for_fleet,
    )
    bench, progress = open_bench(bench_dir), say_or_stop if for_fleet else say
    tasks = plan_tasks(bench.suite, bench.folder, request, progress)
    if dry_run:
        out("\n".join(dry_run_lines(bench, tasks, request, progress)))
        return
    if smoke:
        outcome = measure_only(tasks, request, progress)
    else:
        outcome = update_ledger(
            bench, tasks, request, Undecided, say=progress, saved=out, rescue=out
        )
    has_news = (outcome.recorded or outcome.up_to_date) and not outcome.hidden
    if has_news and not no_render and shard is None:
        publish(bench, say)
    say(str(outcome))
    if outcome.receipts and (smoke or not no_render):
        out("\n" * bool(outcome.recorded) + comparison_table(outcome.receipts, bench))
    raise typer.Exit(1 if outcome.failed or outcome.hidden else 0)
