"""Measure tasks one after another, and hand over each receipt as soon as it exists."""

from collections.abc import Callable
from contextlib import closing
from functools import partial

from frinkbench.errors import CellFailure
from frinkbench.host.quiet import QuietHost
from frinkbench.measure.plan import Say
from frinkbench.measure.progress import Progress
from frinkbench.measure.quality import Scoring
from frinkbench.measure.recording import receipt_of, receipts_of
from frinkbench.measure.schedule import Measurement
from frinkbench.measure.series import Series
from frinkbench.measure.task import Task
from frinkbench.model.metric import MEMORY, METRICS
from frinkbench.model.receipt import Receipt

# The tests of a receipt that should have more rounds than their verdicts need.
Undecided = Callable[[Receipt], set[str]]


def measure_all(
    tasks: list[Task], keep: Callable[[Receipt], None], say: Say, undecided: Undecided | None = None
) -> list[str]:
    """Returns what failed. Even an interrupt lets `keep` have the tests that were finished."""
    failed: list[str] = []
    if not tasks:
        return failed
    quiet = QuietHost(tasks[0].options.max_load, tasks[0].options.wait, say)
    with closing(Progress(tasks, say)) as progress:
        for index, task in enumerate(tasks):
            progress.begin(index)
            measurement = (Scoring if task.corpus else Measurement)(task, quiet, say)
            try:
                measurement.run(partial(_reopen, measurement, undecided), progress.round_done)
            except (CellFailure, OSError) as failure:
                cause = failure if isinstance(failure, CellFailure) else CellFailure(str(failure))
                measurement.errors[cause] += [series.workload for series in measurement.open]
            except KeyboardInterrupt:
                say(f"interrupted during {task}. Run it again to measure the rest.")
                raise
            finally:
                measurement.drop_rebuilt_engines()
                receipts = receipts_of(measurement)
                for receipt in receipts:
                    keep(receipt)
            failed += _report(measurement, receipts, say)
    return failed


def _reopen(measurement: Measurement, undecided: Undecided | None, tests: list[Series]) -> None:
    options = measurement.task.options
    ending = [s for s in tests if s.finished and not s.is_lost and s.has_budget(options)]
    if ending and undecided:
        wanted = undecided(receipt_of(measurement, ending))
        for series in ending:
            series.finished = series.name not in wanted


def _report(measurement: Measurement, receipts: list[Receipt], say: Say) -> list[str]:
    task, failed = measurement.task, []
    for failure, workloads in measurement.errors.items():
        failed.append(f"{task} ({', '.join(map(task.name_of, workloads))})")
        say(f"FAILED {failed[-1]}: {failure}")
    results = [*receipt.results for receipt in receipts]
    if not task.wants_memory:
        results = [result for result in results if METRICS[result.metric].family != "memory"]
    elif results and all(result.metric != MEMORY.name for result in results):
        say(f"{task}: memory is unknown, because the engines' work cannot be seen from here")
    for position, contender in enumerate(receipts[0].contenders if receipts else ()):
        failures = (result.readings[position].failure for result in results)
        for reason in {why.reason for why in failures if why and why.kind != "error"}:
            say(f"{task}: {contender.name} has no number: {reason}")
        if contender.output and contender.output.outcome == "differs":
            say(f"FAILED {task}: output differs: {contender.output.reason}")
            failed.append(f"{task} (output differs)")
    return list(dict.fromkeys(failed))
