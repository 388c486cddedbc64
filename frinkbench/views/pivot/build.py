"""A ledger to its pivot."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping

from frinkbench.ledger.cell import Cell
from frinkbench.ledger.cells import Ledger
from frinkbench.ledger.labels import Label, Line, RowKey, label_rows
from frinkbench.ledger.names import without_kernel
from frinkbench.ledger.order import version_key
from frinkbench.model.comparison import Gap
from frinkbench.model.contender import BuildKey
from frinkbench.model.metric import SPEED
from frinkbench.views.pivot.model import RANGE_TITLES, Baseline, Pivot, Section, contests
from frinkbench.views.pivot.notes import brief_caveats
from frinkbench.views.pivot.staleness import outdated_builds
from frinkbench.views.pivot.tables import build_tables

_BACKEND_ORDER = {"metal": 0, "cuda": 1, "cpu": 2}

# By a baseline's name.
Builds = dict[str, BuildKey]


def build_pivot(ledger: Ledger) -> Pivot:
    cells = ledger.shown_cells
    together: dict[object, list[Cell]] = defaultdict(list)
    for cell in cells:
        together[cell.entry, cell.key.test, cell.key.metric].append(cell)
    arranger = _Arranger(ledger)
    comparisons = sections = arranger.sections([(cell,) for cell in cells])
    if len(together) < len(cells):
        lines = [tuple(sorted(line, key=lambda cell: cell.against)) for line in together.values()]
        sections = arranger.sections(lines)
    shown = {entry.name for entries in ledger.shown.values() for entry in entries}
    retracted = len(ledger.decisions.retracted)
    superseded, as_speedup = ledger.size - len(shown), ledger.bench.suite.ratio == "speedup"
    return Pivot(comparisons, ledger.size, superseded, sections, retracted, as_speedup)


class _Arranger:
    def __init__(self, ledger: Ledger) -> None:
        self._suite = ledger.bench.suite
        self._outdated = outdated_builds(ledger)
        self._machines = _machines(ledger)

    def sections(self, lines: list[Line]) -> list[Section]:
        labels = label_rows(lines, self._suite)
        places: dict[object, list[Line]] = defaultdict(list)
        for line in sorted(lines, key=lambda line: line[0].entry, reverse=True):
            places[frozenset(cell.key.place for cell in line)].append(line)
        sections = [
            self._section(members, builds, labels)
            for here in places.values()
            for builds, members in _by_baseline_builds(here)
        ]
        ranks = [
            (
                title,
                s.machine,
                _BACKEND_ORDER.get(s.backend, 3),
                s.backend,
                -len(s.baselines),
                number,
            )
            for number, (title, s) in enumerate(zip(contests(sections), sections, strict=True))
        ]
        return [sections[rank[-1]] for rank in sorted(ranks)]

    def _section(
        self, lines: list[Line], builds: Mapping[str, str], labels: Mapping[RowKey, Label]
    ) -> Section:
        key = lines[0][0].key
        order = [cell.key.baseline for cell in lines[0]]
        lines = [tuple(sorted(line, key=lambda c: order.index(c.key.baseline))) for line in lines]
        tables, labelled = build_tables(lines, labels)
        standing = [(label, cell) for label, cell in labelled if not cell.retired]
        cells = [cell for _, cell in standing]
        machine, device = self._machines[key.machine]
        return Section(
            subject=key.subject,
            baselines=[
                Baseline(cell.baseline.name, builds[cell.key.baseline]) for cell in lines[0]
            ],
            machine=machine,
            backend=key.backend,
            device=device,
            subject_builds=_subject_builds(cell for _, cell in labelled),
            tables=tables,
            labelled_cells=labelled,
            summarised_build=", ".join(_subject_builds(cells)) or "none",
            stale=any(
                (key.subject, key.backend, cell.entry.subject_build) in self._outdated
                for cell in cells
                if cell.subject.value
            ),
            caveats=brief_caveats(standing),
            ranges=_ranges(cells),
        )


def _machines(ledger: Ledger) -> dict[str, tuple[str, str | None]]:
    """For each heading, the machine to show it under, and the card if that name lacks it.

    One processor's backends are one machine. With two cards on one backend, it may be two.
    """
    headings: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for machine, backend in {(key.machine, key.backend) for key in ledger.cells}:
        headings[ledger.names.boxes[machine][0]][backend].add(machine)
    machines: dict[str, tuple[str, str | None]] = {}
    for by_backend in headings.values():
        all_of_them = set().union(*by_backend.values())
        is_one = len(all_of_them) > 1 and all(len(found) == 1 for found in by_backend.values())
        machines |= {h: ledger.names.boxes[h] if is_one else (h, None) for h in all_of_them}
    # frink's own headings name the kernel, and stay as it writes them.
    own = {
        machines[c.key.machine][0] for c in ledger.current_cells if c.receipt.origin == "measured"
    }
    uses = Counter(map(without_kernel, {name for name, _ in machines.values()}))
    short = {name: without_kernel(name) for name in own if uses[without_kernel(name)] == 1}
    return {heading: (short.get(name, name), card) for heading, (name, card) in machines.items()}


def _by_baseline_builds(lines: list[Line]) -> Iterator[tuple[dict[str, str], list[Line]]]:
    """Newest first. A baseline without a number is compared with nothing, so its line can stay
    beside the rest of its receipt, or else with the newest."""
    groups: list[tuple[Builds, list[Line]]] = []
    for line in sorted(lines, key=lambda line: sum(not cell.baseline.value for cell in line)):
        ran = {cell.key.baseline: build for cell in line if (build := cell.baseline_build)}
        every = {(cell.key.baseline, cell.baseline.contender.build.key) for cell in line}
        fitting = [group for group in groups if ran.items() <= (ran | group[0]).items()]
        group = max(fitting, key=lambda group: len(group[0].items() & every), default=None)
        if group is None:
            groups.append(group := ({}, []))
        group[0].update(ran)
        group[1].append(line)
    distinct = {*builds.items() for builds, _ in groups}
    uses = Counter((name, label) for name, (label, *_) in distinct)
    for builds, members in groups:
        names = dict.fromkeys((cell.key.baseline for cell in members[0]), "none")
        for name, (label, number, backends, digest) in builds.items():
            detail = (
                f" {digest[:8] or f'{backends} {number}'.strip()}" if uses[name, label] > 1 else ""
            )
            names[name] = (label or "unknown") + detail
        yield names, members


def _subject_builds(cells: Iterable[Cell]) -> list[str]:
    builds = {cell.entry.subject_build or "unknown" for cell in cells if cell.subject.value}
    return sorted(builds, key=lambda build: (version_key(build) or (), build))


def _ranges(cells: list[Cell]) -> dict[str, list[Gap]]:
    gaps: dict[str, list[Gap]] = defaultdict(list)
    for cell in cells:
        title = (cell.phase or "other tests").capitalize()
        gaps[title if cell.metric is SPEED else cell.metric.title] += filter(None, [cell.gap])
    return {title: _ends(gaps[title]) for title in RANGE_TITLES if gaps[title]}


def _ends(gaps: list[Gap]) -> list[Gap]:
    """The lowest and the highest as shown, or one where they read the same."""
    gaps = sorted(gaps, key=lambda gap: (gap.shown, gap.verdict))
    return list({(gap.text, gap.verdict): gap for gap in (gaps[0], gaps[-1])}.values())
