"""Which receipts the gate judges, and what each is held to."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

from frinkbench.errors import Refusal
from frinkbench.ledger.bench import open_bench
from frinkbench.ledger.cell import Cell
from frinkbench.ledger.cells import Ledger
from frinkbench.ledger.git import GitTree
from frinkbench.ledger.order import Entry
from frinkbench.regression.level import Point
from frinkbench.regression.past import Past

ACCEPTED = "it was accepted"


class Case(NamedTuple):
    """`earlier` is the cell's past, or why it has none. That fails where it is `required`."""

    now: Cell
    earlier: list[Point] | str
    required: bool = False


def standing(ledger: Ledger, current: Iterable[Cell]) -> Iterator[Case]:
    past = Past(ledger)
    for now in current:
        if why := _why_gone(ledger, now):
            yield Case(now, why)
        elif past.acceptance(now) == now.entry:
            yield Case(now, ACCEPTED)
        elif earlier := past.before(now):
            yield Case(now, earlier)
        elif len(ledger.current[now.key]) > 1:
            yield Case(now, "its receipts cannot be ordered (see `import --date`)")
        else:
            yield Case(now, "it has no earlier receipt")


def at_version(ledger: Ledger, current: Iterable[Cell], version: str) -> Iterator[Case]:
    def is_wanted(entry: Entry) -> bool:
        build, wanted = (entry.subject_build or "").removeprefix("v"), version.removeprefix("v")
        # Commits are abbreviated to any length. 0.1 is not short for 0.10.
        short, long = sorted((build, wanted), key=len)
        is_commit = "." not in long and len(short) >= 6 and long.startswith(short)
        return is_commit or build == wanted or entry.subject_version == wanted.removeprefix("b")

    if not any(is_wanted(entry) for entries in ledger.shelves.values() for entry in entries):
        newest_first = sorted(chain(*ledger.shelves.values()), reverse=True)
        builds = list(dict.fromkeys(entry.subject_build or "unknown" for entry in newest_first))
        raise Refusal(
            f"no receipt was measured at version {version}. The newest builds in the ledger are "
            f"{', '.join(builds[:8])}. For a git revision of the ledger, use --rev."
        )
    for now in current:
        entry = next(filter(is_wanted, reversed(ledger.cells[now.key])), None)
        if why := _why_gone(ledger, now):
            yield Case(now, why)
        elif is_wanted(now.entry):
            yield Case(now, f"it has not been measured since {version}")
        elif entry is None:
            yield Case(now, f"it was not measured at {version}")
        elif (
            not (then := ledger.cell(now.key, entry)).subject.value or then.subject.has_wrong_output
        ):
            yield Case(now, f"it had no right answer at {version}")
        else:
            yield Case(now, [Point.of(then)])


class Base:
    """The ledger at a git revision, read with today's names and decisions."""

    def __init__(self, ledger: Ledger, revision: str) -> None:
        folder, suite = ledger.bench.folder, ledger.bench.suite
        try:
            bench = open_bench(folder, GitTree(folder, revision))
        except Refusal as refusal:
            raise Refusal(f"--rev {revision}: {refusal}") from refusal
        bench = replace(bench, suite=suite.model_copy(update={"receipts": bench.suite.receipts}))
        self._ledger, self._revision = ledger, revision
        self._old = Ledger(bench, ledger.decisions.all)
        self._then, self._today = Past(ledger, self._old), Past(ledger)
        self._names = set(self._old.names_of_receipts)

    def cases(self, current: Iterable[Cell]) -> Iterator[Case]:
        """Every receipt added since, whether or not it is the newest."""
        ledger = self._ledger
        for newest in {cell.key: cell for cell in current}.values():
            key = newest.key
            added = [e for e in ledger.cells[key] if self._is_added(e, e in ledger.current[key])]
            if not added:
                yield Case(newest, f"it has not been measured since {self._revision}")
            for now in (ledger.cell(key, entry) for entry in added):
                accepted = self._today.acceptance(now)
                if accepted in added and now.entry <= accepted:
                    yield Case(now, ACCEPTED)
                    continue
                earlier = self._today.before(now) if accepted in added else self._then.whole(now)
                yield Case(now, earlier or f"it has no past at {self._revision}", required=True)

    def vanished(self) -> list[str]:
        """The receipts that were a cell's newest, and are gone with nothing in their place."""
        today = set(self._ledger.names_of_receipts)
        gone = {
            entries[-1].name
            for key, entries in self._then.entries.items()
            if entries[-1].name not in today or key not in self._today.entries
            if all(entry.name in self._names for entry in self._today.entries.get(key, ()))
        }
        return sorted(gone)

    def _is_added(self, entry: Entry, is_current: bool) -> bool:
        """frink writes a new receipt over the old one."""
        if entry.name not in self._names:
            return True
        return is_current and self._old.receipts([entry]) != self._ledger.receipts([entry])


def _why_gone(ledger: Ledger, cell: Cell) -> str | None:
    suite = ledger.bench.suite
    is_unlisted = cell.receipt.origin == "frink" and suite.says_what_to_measure
    if is_unlisted and all(model.id != cell.key.model_id for model in suite.models):
        return "suite.json does not list this model"
    return cell.retired or ("the model is another file now" if cell.former_file else None)
