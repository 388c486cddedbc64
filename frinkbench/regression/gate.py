"""Is any cell below its standing level, or not known to be at it?"""

from collections import defaultdict
from dataclasses import dataclass, field

from frinkbench.errors import Refusal
from frinkbench.ledger.cell import Cell
from frinkbench.ledger.cells import Ledger
from frinkbench.ledger.clock import refuse_future_receipts
from frinkbench.ledger.select import Filters, current_of, select_cells
from frinkbench.model.key import CellKey
from frinkbench.regression.change import THRESHOLD, Change, Outcome, change_from
from frinkbench.regression.reference import ACCEPTED, Base, Case, at_version, standing

_WRONG_OUTPUT = "the output differs"


@dataclass
class Findings:
    """`failed` and `not_compared` have cells by the reason. `vanished` has receipts' names."""

    threshold: float
    labels: dict[CellKey, str]
    changes: list[Change] = field(default_factory=list)
    failed: dict[str, list[Cell]] = field(default_factory=lambda: defaultdict(list))
    not_compared: dict[str, list[Cell]] = field(default_factory=lambda: defaultdict(list))
    vanished: list[str] = field(default_factory=list)

    def having(self, outcome: Outcome) -> list[Change]:
        return [change for change in self.changes if change.outcome(self.threshold) == outcome]

    @property
    def is_empty(self) -> bool:
        return not self.changes and ACCEPTED not in self.not_compared

    def passed(self, *, allow_empty: bool = False) -> bool:
        is_sound = self.having("ok") == self.changes and not self.failed and not self.vanished
        return is_sound and (allow_empty or not self.is_empty)

    def judge(self, case: Case) -> None:
        now, earlier, required = case
        is_gone = isinstance(earlier, str) and earlier == now.retired
        if not now.subject.value and earlier != ACCEPTED:
            earlier = "the subject has no number"
        if now.subject.has_wrong_output and not (is_gone or now.former_file):
            self.failed[_WRONG_OUTPUT].append(now)
        elif isinstance(earlier, str):
            (self.failed if required else self.not_compared)[earlier].append(now)
        else:
            self.changes.append(change_from(earlier, now, self.threshold))


def gate(
    ledger: Ledger,
    filters: Filters,
    threshold: float = THRESHOLD,
    version: str | None = None,
    revision: str | None = None,
) -> Findings:
    if version is not None and revision is not None:
        raise Refusal("give --version or --rev, not both")
    refuse_future_receipts(ledger)
    findings = Findings(threshold, select_cells(ledger, filters))
    current = current_of(ledger, findings.labels)
    if revision is not None:
        base = Base(ledger, revision)
        cases, findings.vanished = base.cases(current), base.vanished()
    else:
        cases = (
            standing(ledger, current) if version is None else at_version(ledger, current, version)
        )
    for case in cases:
        findings.judge(case)
    return findings


def to_accept(ledger: Ledger, filters: Filters) -> list[Cell]:
    """The matching cells that are not `ok`, so that the others keep their levels. Else them all."""
    findings = gate(ledger, filters)
    cells = [cell for cell in current_of(ledger, findings.labels) if not cell.former_file]
    if wrong := findings.failed.get(_WRONG_OUTPUT):
        raise Refusal(f"the output of {wrong[0].key.model_id} differs, and that cannot be accepted")
    fine = {change.cell for change in findings.having("ok")}
    return [cell for cell in cells if cell not in fine] or cells
