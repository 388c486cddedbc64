"""A comparison in its place in a ledger."""

from dataclasses import dataclass
from datetime import UTC
from functools import cached_property

from frinkbench.ledger.order import Entry
from frinkbench.model.caveats import Caveat, caveats_of
from frinkbench.model.comparison import Comparison
from frinkbench.model.key import CellKey
from frinkbench.model.metric import QUALITY

_NO_QUALITY = Caveat("quality not measured", "Quality was not measured")


@dataclass(frozen=True, eq=False)
class Cell(Comparison):
    key: CellKey
    entry: Entry
    # Whether the model's id has since come to mean another file.
    former_file: bool = False
    # Why it stays out of the summaries, if it does.
    retired: str | None = None
    # Whether the ledger compares the quality of these two builds and files.
    has_quality: bool = False

    @cached_property
    def row(self) -> CellKey:
        return self.key.row

    @property
    def when(self) -> str | None:
        return f"{self.receipt.time.astimezone(UTC):%Y-%m-%d %H:%M}" if self.receipt.time else None

    @cached_property
    def caveats(self) -> list[Caveat]:
        found = caveats_of(self)
        if self.retired:
            found.insert(
                0, Caveat("not in the suite", f"† Left out of the summaries: {self.retired}")
            )
        if self.gap and self.has_different_files and not self.has_quality:
            found += () if self.metric is QUALITY else (_NO_QUALITY,)
        return found
