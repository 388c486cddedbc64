"""A bisect's measurements. Each is kept in the cache, so an interrupted bisect repeats none."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from frinkbench.cache import Store
from frinkbench.engines.builds.pool import BuildFailed
from frinkbench.errors import Refusal
from frinkbench.host.lock import sole_measurer
from frinkbench.host.quiet import QuietHost
from frinkbench.ledger.parse import parse_receipt, serialise
from frinkbench.measure.plan import Request, Say
from frinkbench.measure.revisions import Revisions
from frinkbench.measure.run import measure_all
from frinkbench.measure.task import Task
from frinkbench.model.comparison import Comparison, comparisons_of
from frinkbench.model.estimate import Interval
from frinkbench.model.metric import SPEED
from frinkbench.model.receipt import Receipt
from frinkbench.model.workload import canonical_test

Enough = Callable[[Interval], bool]


class Trial(NamedTuple):
    """`found` has a comparison for each test, or else `problem` says why there is none."""

    commit: str
    against: str
    found: list[Comparison]
    problem: str | None = None


class Trials:
    def __init__(
        self, revisions: Revisions, request: Request, test: str, topic: str, say: Say
    ) -> None:
        self._revisions, self._request, self._say = revisions, request, say
        self._test = canonical_test(test)
        self._store = Store(f"bisect {topic} {revisions.description} {request} {test}")
        self._journal = self._store.load()
        self.done: list[Trial] = []

    def run(
        self,
        commit: str,
        against: str,
        like: Comparison | None = None,
        enough: Enough | None = None,
    ) -> Trial:
        """On every test, or only on that of `like`."""
        key = f"{len(self.done)} {commit} {against}"
        if key not in self._journal:
            self._journal[key] = self._measure(commit, against, like, enough)
            # The ends failing is for the user to mend, and so must be tried afresh.
            if self.done or not isinstance(self._journal[key], str):
                self._store.save(self._journal)
        if isinstance(kept := self._journal[key], str):
            self.done.append(Trial(commit, against, [], kept))
        else:
            found = [*comparisons_of(parse_receipt(data)) for data in kept]
            self.done.append(Trial(commit, against, [c for c in found if c.metric is SPEED]))
        return self.done[-1]

    def spare(self, commit: str) -> None:
        self._revisions.builds.spare(commit)

    def forget(self) -> None:
        self._store.save({})

    def _measure(
        self, commit: str, against: str, like: Comparison | None, enough: Enough | None
    ) -> list[bytes] | str:
        sources = list(map(self._revisions.repository.at, (commit, against)))
        request = self._request
        if like:
            request = replace(
                request, ids=(like.receipt.model_id,), backends=(like.receipt.backend,)
            )
        self._revisions.builds.get(sources[1])
        try:
            _, tasks = self._revisions.plan(sources, (commit[:9], against[:9]), request)
        except BuildFailed as failure:
            self._say(str(failure))
            return "does not build"
        except Refusal as refusal:
            if like is None:
                raise
            self._say(str(refusal))
            return "does not run"
        receipts: list[Receipt] = []

        def undecided(receipt: Receipt) -> set[str]:
            found = ((c, c.baseline.reading.interval) for c in comparisons_of(receipt))
            return {
                c.test
                for c, ends in found
                if c.metric is SPEED and enough and ends and not enough(ends)
            }

        with sole_measurer(self._say):
            measure_all(
                self._only(tasks, like.test if like else self._test),
                receipts.append,
                self._say,
                undecided,
            )
        if not receipts:
            # Raises if the machine is to blame, so that the commit is not.
            QuietHost(request.options.max_load, 0, self._say).wait(tasks[0].backend, 0)
        return list(map(serialise, receipts)) or "does not run"

    def _only(self, tasks: list[Task], test: str) -> list[Task]:
        chosen = (
            replace(t, workloads=[w for w in t.workloads if test in ("", str(w))]) for t in tasks
        )
        if not (tasks := [task for task in chosen if task.workloads]):
            raise Refusal(f"--test {test} is not among the tests. Add it with -p, -n, -d or -c.")
        return tasks
