"""Each subject run to the one baseline run that it may be compared with, or else why not."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from frinkbench.importing.runs import Run
from frinkbench.model.figures import listed
from frinkbench.model.privacy import shown, without_endpoints

_MODEL = {"model", "file", "size"}
_EXPLAINED = 5


class Match(NamedTuple):
    subject: Run | None
    baseline: Run | None


class _Rule(NamedTuple):
    """How two runs are compared. It depends only on which facts each has, not on their values."""

    # One of these lists must agree throughout.
    equal: list[list[str]]
    # What one side has and the other's table left out, with that side's defaults.
    defaults: dict[str, list[str]]

    @classmethod
    def between(cls, one: Run, other: Run, across: Collection[str]) -> _Rule:
        shared = sorted((one.facts.keys() & other.facts.keys()) - set(across))
        # Forks describe and count one file differently, but not in both ways at once.
        spared = ("size", "model") if "file" in shared else ("",)
        # What markdown leaves out is at its default. What JSON leaves out, that engine lacks.
        defaults = {
            name: values
            for has, lacks in ((one, other), (other, one))
            for name in has.facts.keys() - lacks.facts.keys() - set(across)
            if not lacks.first.complete and (values := lacks.defaults(name))
        }
        if "model" not in across and not {"model", "file"} & set(shared):
            defaults |= {"model": [], "file": []}
        return cls([[name for name in shared if name != spare] for spare in spared], defaults)

    def keys(self, run: Run) -> Iterator[object]:
        if not self._chosen(run):
            for number, names in enumerate(self.equal):
                yield number, *(run.facts[name] for name in names)

    def differences(self, one: Run, other: Run) -> list[str]:
        unequal = ([n for n in names if one.facts[n] != other.facts[n]] for names in self.equal)
        return min(unequal, key=len) + self._chosen(one) + self._chosen(other)

    def _chosen(self, run: Run) -> list[str]:
        facts = run.facts
        return [n for n, usual in self.defaults.items() if n in facts and facts[n] not in usual]


class Pairing:
    """Files have few shapes of row, so the baselines are indexed once for each two shapes."""

    def __init__(self, baselines: list[Run], across: Collection[str]) -> None:
        self._across = {*across, *(_MODEL if _MODEL & set(across) else ())}
        self._baselines = baselines
        self._repeats: dict[object, list[Run]] = defaultdict(list)
        self._shapes: dict[object, list[Run]] = defaultdict(list)
        for run in baselines:
            self._repeats[run.setup].append(run)
        for first, *_ in self._repeats.values():
            self._shapes[_shape(first)].append(first)
        self._indexes: dict[object, list[tuple[_Rule, dict[object, list[Run]]]]] = {}

    def matches(self, subjects: list[Run]) -> Iterator[Match]:
        """Every run appears at least once, so no number is lost for want of a partner."""
        used: set[Run] = set()
        repeats: Counter[object] = Counter()
        for subject in subjects:
            partner, options = None, self._options(subject)
            if len(options) == 1:
                runs = self._repeats[options[0].setup]
                partner = runs[min(repeats[subject.setup], len(runs) - 1)]
                if partner in used:
                    shared = {
                        test: row for test, row in partner.rows.items() if test in subject.rows
                    }
                    partner = replace(partner, rows=shared) if shared else None
                else:
                    used.add(partner)
            repeats[subject.setup] += 1
            yield Match(subject, partner)
        yield from (Match(None, run) for run in self._baselines if run not in used)

    def _options(self, subject: Run) -> list[Run]:
        """The setups that it could be paired with. Of many, only some."""
        if (shape := _shape(subject)) not in self._indexes:
            self._indexes[shape] = [self._index(subject, runs) for runs in self._shapes.values()]
        found = (
            run
            for rule, index in self._indexes[shape]
            for key in rule.keys(subject)
            for test in subject.rows
            for run in index.get((key, test), [])[:2]
        )
        return list(dict.fromkeys(found))

    def _index(self, subject: Run, runs: list[Run]) -> tuple[_Rule, dict[object, list[Run]]]:
        rule = _Rule.between(subject, runs[0], self._across)
        index: dict[object, list[Run]] = defaultdict(list)
        for run in runs:
            for key in rule.keys(run):
                for test in run.rows:
                    index[key, test].append(run)
        return rule, index

    def reasons(self, matches: list[Match]) -> list[str]:
        """Why the first few subject runs that have no partner have none."""
        lone = (subject for subject, baseline in matches if subject and not baseline)
        return [f"line {run.first.line}: {self._why(run)}" for run in islice(lone, _EXPLAINED)]

    def _why(self, subject: Run) -> str:
        if (options := self._options(subject))[1:]:
            lines = listed(str(run.first.line) for run in options[:2])
            return f"it fits the baseline's lines {lines} alike. Keep one of them"
        near = [
            (rule.differences(subject, run), run)
            for (rule, _), runs in zip(
                self._indexes[_shape(subject)], self._shapes.values(), strict=True
            )
            for run in runs
            if run.rows.keys() & subject.rows.keys()
        ]
        names, run = min(near, key=lambda item: len(item[0]), default=([], None))
        if not (names and run):
            return f"the baseline has no {next(iter(subject.rows))} for it"
        values = "; ".join(f"{n} is {_value(subject, n)} against {_value(run, n)}" for n in names)
        fields = ",".join(dict.fromkeys("model" if name in _MODEL else name for name in names))
        return (
            f"{values} (the baseline's line {run.first.line}). "
            f"If that is what you are comparing, add --across {fields}"
        )


def _shape(run: Run) -> object:
    return frozenset(run.facts), run.first.complete, tuple(run.defaults("fa"))


def _value(run: Run, name: str) -> str:
    if name not in run.facts:
        return "its default" if run.defaults(name) else "not given"
    value = run.facts[name]
    return shown(name, value, reported=True) if name in run.settings else without_endpoints(value)
