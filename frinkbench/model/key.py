"""What makes two results the same thing."""

from typing import NamedTuple

from frinkbench.model.contender import Contender
from frinkbench.model.receipt import Receipt
from frinkbench.model.workload import canonical_test

Settings = tuple[tuple[str, str], ...]


class CellKey(NamedTuple):
    """One subject against one baseline, on one test and metric. A newer receipt supersedes it.

    In a ledger, `machine` is the machine's heading, and each file is what tells it from others.
    """

    machine: str
    backend: str
    subject: str
    baseline: str
    model_id: str
    subject_file: str
    baseline_file: str
    # None where only the baseline ran.
    subject_chosen: Settings | None
    baseline_chosen: Settings
    test: str
    metric: str

    @property
    def place(self) -> tuple[str, str, str, str]:
        return self.machine, self.backend, self.subject, self.baseline

    @property
    def row(self) -> CellKey:
        """What the cells of one row share."""
        return CellKey(*self[:-2], test="", metric="")


def cell_keys(receipt: Receipt) -> list[tuple[CellKey, bool]]:
    """Each cell, and whether the subject has a number in it.

    Only a whole ledger can say which spellings mean one machine or one file, so those are blank.
    """
    subject, *baselines = receipt.contenders
    tests = [(canonical_test(result.test), result.metric) for result in receipt.results]
    has_subject = [bool(result.readings[0].value) for result in receipt.results]
    ours = _settings(subject) if any(has_subject) else None
    keys: list[tuple[CellKey, bool]] = []
    for baseline in baselines:
        place = "", receipt.backend, subject.name, baseline.name
        row = (*place, receipt.model_id, "", "", ours, _settings(baseline))
        keys += zip([CellKey(*row, *test) for test in tests], has_subject, strict=True)
    return keys


def _settings(contender: Contender) -> Settings:
    return tuple(sorted(contender.exact_settings.items()))
