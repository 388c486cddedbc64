"""What successive runs of one model on one machine share. A ledger shelves them together."""

from typing import Any, NamedTuple

from frinkbench.model.contender import Contender
from frinkbench.model.key import CellKey, cell_keys
from frinkbench.model.receipt import Receipt

# A shelf as plain tuples, which can be cached and passed between processes.
PlainShelf = tuple[Any, ...]


class Machine(NamedTuple):
    name: str | None
    cpu: str | None
    cores: int | None
    accelerator: str | None
    label: str

    @property
    def hardware(self) -> Machine:
        """Less the label, which an update of the OS changes."""
        return self._replace(label="")


class File(NamedTuple):
    name: str
    size_bytes: int | None
    sha256: str | None


class Shelf(NamedTuple):
    """A file that the receipts do not describe is None."""

    machine: Machine
    subject_file: File | None
    baseline_files: tuple[tuple[str, File | None], ...]
    # Each cell, and whether the subject has a number in it.
    cells: tuple[tuple[CellKey, bool], ...]

    @classmethod
    def of(cls, plain: PlainShelf) -> Shelf:
        machine, subject_file, baseline_files, cells = plain
        return cls(
            Machine(*machine),
            subject_file and File(*subject_file),
            tuple((name, file and File(*file)) for name, file in baseline_files),
            tuple((CellKey(*key), has_subject) for key, has_subject in cells),
        )

    @property
    def first_key(self) -> CellKey:
        """For the backend, the subject and the model, which all its cells share."""
        return self.cells[0][0]


def plain_shelf(receipt: Receipt) -> PlainShelf:
    host = receipt.host
    return (
        (host.name, host.cpu, host.cores, host.accelerator, host.label),
        _file(receipt.subject),
        tuple([(baseline.name, _file(baseline)) for baseline in receipt.baselines]),
        tuple([(tuple(key), has_subject) for key, has_subject in cell_keys(receipt)]),
    )


def _file(contender: Contender) -> tuple[object, ...] | None:
    """A name alone, which is all that imported rows have, is already their model's id."""
    model = contender.model
    known = model and (model.sha256 or model.size_bytes or contender.server)
    return (model.name, model.size_bytes, model.sha256) if model and known else None
