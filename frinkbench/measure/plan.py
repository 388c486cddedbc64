"""Which tasks a suite has on this machine. Every refusal comes before any measuring."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from frinkbench.config.engine import EngineSpec
from frinkbench.config.sizes import Sizes
from frinkbench.config.suite import LineupEntry, ModelEntry, Suite
from frinkbench.engines.engine import Engine, Unable
from frinkbench.engines.program import Programs
from frinkbench.engines.types import make_engine
from frinkbench.errors import Refusal
from frinkbench.files import resolved, shown
from frinkbench.host.facts import describe_host
from frinkbench.host.system import IS_MAC
from frinkbench.measure.corpus import DEFAULT_TEXT, Corpus, read_corpus
from frinkbench.measure.loading import first_pass
from frinkbench.measure.models import MissingModel, locate_model
from frinkbench.measure.options import Options
from frinkbench.measure.task import Entrant, Task
from frinkbench.model.backends import backend_name
from frinkbench.model.host import Host
from frinkbench.model.metric import LOAD_TIME, QUALITY, SPEED, Family, Metric
from frinkbench.model.receipt import Failure
from frinkbench.model.workload import Workload
lazy from frinkbench.fit.observed import verify_target
lazy from frinkbench.fit.target import load_target

Say = Callable[[str], None]

_NOT_ASKED = Failure(kind="not_asked", reason="the suite gives it other tests")


@dataclass(frozen=True)
class Request:
    """What the user asked to have measured. Empty filters select everything."""

    options: Options = field(default_factory=Options)
    sizes: Sizes = field(default_factory=Sizes)
    ids: tuple[str, ...] = ()
    backends: tuple[str, ...] = ()
    root: Path | None = None
    machine: str | None = None
    target: str | None = None
    shard: tuple[int, int] | None = None
    skip_missing: bool = False
    fit_host: bool = False
    force: bool = False
    dry_run: bool = False
    local_commands: bool = False

    def root_for(self, bench_dir: Path) -> Path:
        return resolved(Path.cwd(), self.root).resolve() if self.root else bench_dir.parent


def plan_tasks(suite: Suite, bench_dir: Path, request: Request, say: Say) -> list[Task]:
    cells, root = _select(suite, bench_dir, request, say), request.root_for(bench_dir)
    if not root.is_dir():
        raise Refusal(f"there is no folder at {root} for the suite's paths to start from")
    tests = {model.id: request.sizes.applied(suite.workloads(model)) for model, _ in cells}
    if cells and not any(tests.values()):
        raise Refusal("the prompt and generation sizes are both 0, so there is no test to run")
    text = resolved(root, suite.quality_text) if suite.quality_text else DEFAULT_TEXT
    corpus = read_corpus(text) if "quality" in suite.metrics else None
    keys = {engine.api_key_env for engine in suite.engines if engine.api_key_env}
    programs = Programs(root, request.options.timeout, withheld=keys)
    lineups = [suite.lineup(model, backend) for model, backend in cells]
    hosts = {
        backend: _host(bench_dir, request, backend, [entry.spec for entry in lineup])
        for backend, lineup in {
            b: lineup for (_, b), lineup in zip(cells, lineups, strict=True)
        }.items()
    }
    engines = [[make_engine(entry.spec, programs) for entry in lineup] for lineup in lineups]
    problems = [problem for group in engines for e in group if (problem := _why_absent(e))]
    tasks: list[Task] = []
    for (model, backend), lineup, group in zip(cells, lineups, engines, strict=True):
        download = not request.dry_run and not problems
        try:
            files = [
                Path(model.id)
                if entry.spec.url
                else locate_model(model, entry.gguf, root, download=download)
                for entry in lineup
            ]
        except MissingModel as missing:
            if request.skip_missing:
                say(f"skipped {model.id} on {backend}: {missing.fact}")
            else:
                problems.append(str(missing))
            continue
        if problems or not (workloads := tests[model.id]):
            continue
        entrants = [
            _entrant(engine, file, backend, workloads, _asked(entry, lineup[0], request.sizes))
            for engine, file, entry in zip(group, files, lineup, strict=True)
        ]
        task = Task(
            model.id,
            backend,
            entrants,
            workloads,
            request.options,
            hosts[backend],
            model.check_output,
            model.estimated_ram_gb,
            request.local_commands,
            wants_memory="memory" in suite.metrics,
            as_speedup=suite.ratio == "speedup",
        )
        tasks += _for_each_metric(task, suite.metrics, corpus)
    if problems:
        raise Refusal("\n".join(dict.fromkeys(problems)))
    for task in tasks:
        _check_comparable(task)
        task.commands()  # A template that cannot be filled is refused now.
    return tasks


def _for_each_metric(task: Task, metrics: list[Family], corpus: Corpus | None) -> Iterator[Task]:
    if {"speed", "memory"} & set(metrics):
        yield task
    once = task.options._replace(repetitions=1)
    if "load_time" in metrics:
        yield replace(_task_for(LOAD_TIME, task), options=once)
    if corpus:
        # No other load on the machine can change a perplexity.
        options = once._replace(max_load=0, precision=None)
        yield replace(_task_for(QUALITY, task), options=options, corpus=corpus)


def _task_for(metric: Metric, task: Task) -> Task:
    probe = first_pass(task.entrants[0].model)
    entrants = [
        _entrant(engine, model, task.backend, [probe], {probe}, metric)
        for engine, model, _ in task.entrants
    ]
    return replace(task, entrants=entrants, workloads=[probe], metric=metric, wants_memory=False)


def _why_absent(engine: Engine) -> str | None:
    try:
        engine.check_present()
    except Refusal as refusal:
        return str(refusal)
    return None


def _asked(entry: LineupEntry, subject: LineupEntry, sizes: Sizes) -> set[Workload]:
    if entry.workloads == subject.workloads:
        return set(sizes.applied(entry.workloads))
    return {*sizes.resized(workload) for workload in entry.workloads}


def _entrant(
    engine: Engine,
    model: Path,
    backend: str,
    workloads: list[Workload],
    asked: set[Workload],
    metric: Metric = SPEED,
) -> Entrant:
    sits_out = {workload: _NOT_ASKED for workload in workloads if workload not in asked}
    for workload in asked.intersection(workloads):
        try:
            if metric is not SPEED:
                engine.check_gives(metric)
            engine.candidates[0][1].check_able(workload, backend)
        except Unable as unable:
            sits_out[workload] = Failure(kind="unsupported", reason=str(unable))
    return Entrant(engine, model, sits_out)


def _check_comparable(task: Task) -> None:
    """One baseline of several may sit a test out. Without the subject or them all, it is idle."""
    subject, *baselines = task.entrants
    for workload in task.workloads:
        for group in ([subject], baselines):
            causes = [entrant.sits_out.get(workload) for entrant in group]
            reasons = [cause.reason for cause in causes if cause and cause.kind == "unsupported"]
            if len(reasons) == len(group):
                what, kind = (
                    (workload, "test") if task.metric is SPEED else (task.metric.name, "metric")
                )
                raise Refusal(
                    f"{task.model_id} cannot be measured on {what}: {'; '.join(reasons)}. "
                    f"Drop that {kind}, or change the engine."
                )


def _select(
    suite: Suite, bench_dir: Path, request: Request, say: Say
) -> list[tuple[ModelEntry, str]]:
    path = bench_dir / "suite.json"
    models, where = suite.models, shown(path)
    if not models:
        problem = "lists no models" if path.exists() else "does not exist"
        raise Refusal(f"{where} {problem}. Start one with `frinkbench init`, or give --bench-dir.")
    known = [model.id for model in models]
    if unknown := set(request.ids) - set(known):
        raise Refusal(f"--id {min(unknown)}: {where} has only {', '.join(known)}")
    backends = set(map(backend_name, request.backends))
    cells = [
        (model, backend)
        for model in models
        for backend in suite.backends(model)
        if model.id in (request.ids or known) and (not backends or backend in backends)
    ]
    if not cells:
        wanted = " or ".join(sorted(backends)) or "a backend"
        raise Refusal(f"no model chosen from {where} lists {wanted}. Add it to its `backends`.")
    if request.shard:
        # By backend first, so that one which a pool cannot run leaves its shards even.
        number, count = request.shard
        mine = sorted((backend, model.id) for model, backend in cells)[number - 1 :: count]
        cells = [(model, backend) for model, backend in cells if (backend, model.id) in mine]
    impossible = "cuda" if IS_MAC else "metal"
    is_local = not all(engine.url for engine in suite.engines)
    if (
        is_local
        and impossible not in backends
        and any(backend == impossible for _, backend in cells)
    ):
        say(f"skipped the {impossible} cells: this operating system has no such backend")
        return [cell for cell in cells if cell[1] != impossible]
    return cells


def _host(bench_dir: Path, request: Request, backend: str, engines: list[EngineSpec]) -> Host:
    if remote := [engine.name for engine in engines if engine.url]:
        if request.machine is None:
            raise Refusal(
                f"{remote[0]} is at a URL, so this machine says nothing of its hardware. Name the "
                "one that every engine runs on, such as --machine 'RTX 4090, Ryzen 7950X'."
            )
        return Host(label=request.machine)
    host = describe_host(request.machine)
    if request.target is None:
        return host
    target = load_target(request.target, bench_dir)
    verify_target(request.target, target)
    # A card's bandwidth says nothing of a CPU row, nor the main memory's of a card.
    applies = (backend in ("cpu", "metal")) == (target.compute_capability is None)
    bandwidth = target.bandwidth_bytes_per_second if applies else None
    return host.model_copy(
        update={
            "target": Path(request.target).name,
            "bandwidth_bytes_per_second": bandwidth and bandwidth.value,
        }
    )
