"""A measurement's finished tests to a receipt. This is where everything private is hidden."""

from collections import defaultdict
from datetime import UTC, datetime
from typing import Any

from frinkbench import __version__
from frinkbench.gguf.traffic import decode_bytes
from frinkbench.host.facts import with_accelerator
from frinkbench.measure.redaction import Redactor
from frinkbench.measure.room import predicted_bytes
from frinkbench.measure.runner import Runner
from frinkbench.measure.schedule import Measurement
from frinkbench.measure.series import Series
from frinkbench.measure.task import Task
from frinkbench.model import privacy
from frinkbench.model.contender import Build, Contender, OutputCheck
from frinkbench.model.estimate import METHOD
from frinkbench.model.host import Host
from frinkbench.model.metric import MEMORY, QUALITY, SPEED, Metric
from frinkbench.model.receipt import FORMAT, VERSION, Failure, Method, Reading, Receipt, Result
from frinkbench.model.sample import Sample

# Well under the limit on the values in one receipt.
_MOST_VALUES, _VALUES_A_SAMPLE = 60_000, 19
_UNSEEN = Failure(
    kind="unsupported", reason="its memory cannot be seen, or told from another test's"
)


def receipts_of(measurement: Measurement) -> list[Receipt]:
    """One, unless a long sweep would pass the limit on a receipt's size."""
    parts: list[list[Series]] = []
    room = 0
    for series in measurement.finished:
        size = len(series.samples) * (_VALUES_A_SAMPLE + 3 * measurement.task.options.repetitions)
        if size > room:
            parts.append([])
            room = _MOST_VALUES
        parts[-1].append(series)
        room -= size
    return [receipt_of(measurement, tests) for tests in parts]


def receipt_of(measurement: Measurement, tests: list[Series]) -> Receipt:
    task, options = measurement.task, measurement.task.options
    names = [entrant.engine.name for entrant in task.entrants]
    redactors = [Redactor(entrant, task.backend, names) for entrant in task.entrants]
    sides = list(zip(measurement.runners, redactors, strict=True))
    samples = [*series.samples for series in tests]
    return Receipt(
        format=FORMAT,
        version=VERSION,
        origin="measured",
        time=datetime.now(UTC),
        model_id=task.model_id,
        backend=task.backend,
        host=_host(measurement),
        method=Method(
            name=METHOD,
            frinkbench=__version__,
            repetitions=options.repetitions,
            max_rounds=options.max_rounds,
            max_seconds=options.max_seconds,
            precision=options.precision,
            max_load=options.max_load,
            fingerprint=measurement.fingerprint,
        ),
        contenders=[_contender(measurement, *side) for side in sides],
        results=[_result(task, s, metric, sides) for s in tests for metric in s.metrics],
        samples=[
            _sample(sample, redactors[sample.contender])
            for sample in sorted(samples, key=lambda sample: sample.at or 0)
        ],
    )


def _host(measurement: Measurement) -> Host:
    task = measurement.task
    if task.backend == "cpu" or task.local_entrants != task.entrants:
        return task.host
    launches = filter(None, (runner.first_launch for runner in measurement.runners))
    named = next((launch.accelerator for launch in launches if launch.accelerator), None)
    named = named and privacy.without_endpoints(named)
    return with_accelerator(task.host, named, task.backend, measurement.cards)


def _contender(measurement: Measurement, runner: Runner, redactor: Redactor) -> Contender:
    task, engine, launch = measurement.task, runner.engine, runner.first_launch
    code = {"digest": engine.identity.digest, "files": engine.identity.files or None}
    revision = {"revision": task.revisions[runner.position]} if task.revisions else {}
    ran = {s.winners.get(runner.position, 0) for s in measurement.finished} if launch else ()
    built = {k: v for candidate in ran for k, v in runner.sessions[candidate].how_built().items()}
    inherited = task.inherited(engine)
    chosen = engine.settings | inherited
    effective = redactor.settings(_effective(measurement, runner), reported=True)
    if launch and launch.accelerator:
        effective["device"] = privacy.without_endpoints(launch.accelerator)
    output = measurement.outputs.get(runner.position)
    return Contender(
        name=engine.name,
        build=(launch.build if launch else Build()).model_copy(update=built | code | revision),
        model=launch.model
        if launch and engine.address
        else task.model_files.get(runner.entrant.model),
        server=launch.server if launch else None,
        timing=engine.timing,
        chosen=redactor.settings(chosen),
        tags=privacy.tags(chosen),
        local=tuple(inherited),
        host_command=task.local_commands,
        effective=effective,
        env=redactor.environment(task.environment(engine)),
        device_proof=redactor.text(launch.device_proof) if launch and launch.device_proof else None,
        output=output and _output(output, redactor),
        handicap_intended=engine.spec.handicap_intended,
    )


def _effective(measurement: Measurement, runner: Runner) -> dict[str, str]:
    """What held in every test, or each value in turn. With `best_of`, a reading has its own."""
    launches = filter(None, (s.launches.get(runner.position) for s in measurement.finished))
    values: dict[str, dict[str, None]] = defaultdict(dict)
    for launch in launches:
        for name, value in launch.effective.items():
            values[name][value] = None
    is_searched = bool(runner.engine.spec.best_of)
    return {k: ",".join(found) for k, found in values.items() if len(found) == 1 or not is_searched}


def _output(check: OutputCheck, redactor: Redactor) -> OutputCheck:
    return check.model_copy(
        update={
            "reason": check.reason and redactor.text(check.reason),
            "argv": check.argv and redactor.argv(check.argv, for_text=True),
            "text": check.text and redactor.text(check.text),
        }
    )


def _result(
    task: Task, series: Series, metric: Metric, sides: list[tuple[Runner, Redactor]]
) -> Result:
    conclusions = series.conclusions(metric)
    readings = []
    for runner, redactor in sides:
        if failure := series.failures.get(runner.position):
            public = failure.model_copy(update={"reason": redactor.text(failure.reason)})
            readings.append(Reading(failure=public))
        elif found := conclusions.get(runner.position):
            details = _how_it_ran(series, runner, redactor) if metric is series.metric else {}
            if metric.family == "memory":
                effective = series.launches[runner.position].effective
                size = predicted_bytes(task, runner.entrant, series.workload, effective, metric)
                details["predicted_bytes"] = size
            readings.append(Reading(**found._asdict(), **details))
        else:
            readings.append(Reading(failure=_UNSEEN if metric is MEMORY else None))
    return Result(test=series.name, metric=metric.name, readings=readings)


def _how_it_ran(series: Series, runner: Runner, redactor: Redactor) -> dict[str, Any]:
    launch, workload, read = series.launches[runner.position], series.workload, None
    # Requests that run together share one reading of the weights.
    is_one_decode = workload.phase == "decode" and workload.concurrency == 1
    if series.metric is SPEED and is_one_decode and not runner.engine.address:
        read = decode_bytes(runner.entrant.model, workload.depth, launch.effective)
    best, _ = runner.engine.candidates[series.winners.get(runner.position, 0)]
    return {
        "best": redactor.settings(best) or None,
        "argv": redactor.argv(launch.argv, for_text=series.metric is QUALITY) or None,
        "bytes_per_token": read,
        "divergence": series.divergences.get(runner.position),
    }


def _sample(sample: Sample, redactor: Redactor) -> Sample:
    return sample.model_copy(update={"trial": sample.trial and redactor.settings(sample.trial)})
