"""The shape of the pivot. Templates, the user's own included, read these classes."""

from collections.abc import Iterator
from itertools import compress
from typing import NamedTuple

from frinkbench.ledger.cell import Cell
from frinkbench.model.backends import backend_title
from frinkbench.model.comparison import Gap
from frinkbench.model.figures import listed
from frinkbench.model.metric import GPU_MEMORY, LOAD_TIME, MEMORY, QUALITY
from frinkbench.views.pivot.table import Note, Table

_OTHER_METRICS = (MEMORY, GPU_MEMORY, LOAD_TIME, QUALITY)
RANGE_TITLES = ("Prefill", "Decode", "Other tests", *(metric.title for metric in _OTHER_METRICS))


class Engines(NamedTuple):
    """`baseline` lists several baselines, and is empty for a subject that was imported alone."""

    subject: str
    baseline: str

    def __str__(self) -> str:
        return f"{self.subject} vs {self.baseline}" if self.baseline else self.subject


class Baseline(NamedTuple):
    name: str
    build: str


class Heading(NamedTuple):
    """`depth` is 0 for the outermost headings that the ledger needs."""

    depth: int
    text: str


class Section(NamedTuple):
    """Rows that may be compared: one machine, backend, subject, and build of each baseline.

    From `summarised_build` on, the fields leave out the cells that are no longer in the suite.
    """

    subject: str
    baselines: list[Baseline]
    machine: str
    backend: str
    # The card, where the machine's name does not give it.
    device: str | None
    subject_builds: list[str]
    tables: list[Table]
    labelled_cells: list[tuple[str, Cell]]
    summarised_build: str
    stale: bool
    caveats: list[Note]
    # The lowest and the highest gap, under those of RANGE_TITLES that it has any of.
    ranges: dict[str, list[Gap]]

    @property
    def prefill(self) -> list[Gap]:
        return self.ranges.get("Prefill", [])

    @property
    def decode(self) -> list[Gap]:
        return self.ranges.get("Decode", [])

    @property
    def compared(self) -> list[Baseline]:
        """The baselines that have a number in it."""
        having = {cell.baseline.name for cell in self.cells if cell.baseline.value}
        return [baseline for baseline in self.baselines if baseline.name in having]

    @property
    def engines(self) -> Engines:
        if all(cell.is_alone for cell in self.cells):
            return Engines(self.subject, "")
        return Engines(self.subject, listed(baseline.name for baseline in self.baselines))

    @property
    def backend_title(self) -> str:
        title = backend_title(self.backend)
        return f"{title} on {self.device}" if self.device else title

    @property
    def subject_build(self) -> str:
        return ", ".join(self.subject_builds) or "none"

    @property
    def baseline_build(self) -> str:
        return ", ".join(baseline.build for baseline in self.baselines)

    @property
    def cells(self) -> list[Cell]:
        return [cell for _, cell in self.labelled_cells]


class Pivot(NamedTuple):
    """`sections` put baselines that ran together side by side. `comparisons` take one at a time."""

    comparisons: list[Section]
    receipts: int
    superseded: int
    sections: list[Section]
    retracted: int = 0
    as_speedup: bool = False

    @property
    def ratio(self) -> str:
        """How to read a ratio of speeds, as a sentence."""
        ours, theirs = self.subject, self.baseline
        if self.as_speedup:
            return f"Speedup = {ours} ÷ {theirs}, so above 1 {ours} is faster"
        return f"Gap = {theirs} ÷ {ours}, so below 1 {ours} is faster"

    @property
    def has_baselines(self) -> bool:
        """False for a subject that was imported alone."""
        return any(engines.baseline for engines in self.engines)

    @property
    def range_titles(self) -> list[str]:
        having = {*section.ranges for section in self.summary}
        return [title for title in RANGE_TITLES if title in having]

    @property
    def summary(self) -> list[Section]:
        """The comparisons that have a cell which is still in the suite."""
        return [line for line in self.comparisons if not all(cell.retired for cell in line.cells)]

    @property
    def engines(self) -> list[Engines]:
        return list(dict.fromkeys(comparison.engines for comparison in self.comparisons))

    @property
    def machines(self) -> list[str]:
        return sorted({comparison.machine for comparison in self.comparisons})

    @property
    def has_several_pairs(self) -> bool:
        return len(self.engines) > 1

    @property
    def has_stale(self) -> bool:
        return any(comparison.stale for comparison in self.comparisons)

    @property
    def title(self) -> str:
        first, *others = dict.fromkeys(contests(self.sections))
        return "Engine benchmarks" if others else str(first)

    @property
    def subject(self) -> str:
        first, *others = {engines.subject for engines in self.engines}
        return "the subject" if others else first

    @property
    def baseline(self) -> str:
        return "the baseline" if self.has_several_pairs else self.engines[0].baseline

    @property
    def where(self) -> str:
        first, *others = self.machines
        return f"{1 + len(others)} machines" if others else first

    @property
    def outline(self) -> Iterator[tuple[list[Heading], Section]]:
        """Each section, after the headings that it opens. One contest or machine needs none."""
        titles = contests(self.sections)
        needed = (len(set(titles)) > 1, len(self.machines) > 1, True)
        above: list[str] = []
        for title, section in zip(titles, self.sections, strict=True):
            path = list(compress((str(title), section.machine, section.backend_title), needed))
            opened = [
                Heading(n, text) for n, text in enumerate(path) if path[: n + 1] != above[: n + 1]
            ]
            yield opened, section
            above = path


def contests(sections: list[Section]) -> list[Engines]:
    """The engines that head each section. A baseline that sits a backend out starts no other."""
    together: dict[str, dict[str, None]] = {}
    for section in sections:
        if section.baselines[1:]:
            names = together.setdefault(section.subject, {})
            names |= dict.fromkeys(baseline.name for baseline in section.baselines)
    return [
        Engines(section.subject, listed(together[section.subject]))
        if section.baselines[0].name in together.get(section.subject, ())
        else section.engines
        for section in sections
    ]
