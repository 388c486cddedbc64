"""A ledger's acceptances and retractions. Each is a file of its own, so branches merge cleanly."""

from collections.abc import Container, Iterable, Mapping
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path

from pydantic import ValidationError

from frinkbench.errors import Refusal, field_problems
from frinkbench.files import decode, shown, write_atomically
from frinkbench.ledger.bench import Bench
from frinkbench.ledger.parse import RECEIPT_LIMIT
from frinkbench.ledger.tree import read_if_present
lazy from frinkbench.model.decision import Decision, Kind, Mention


class Decisions:
    """One holds only for a receipt that is still as it was when the decision was made."""

    def __init__(self, bench: Bench, decisions: Iterable[Decision]) -> None:
        self.all = sorted(decisions, key=lambda decision: (decision.time, decision.reason))
        self.retracted: dict[str, Decision] = {}
        self.accepted: dict[tuple[str, str], Decision] = {}
        mentioned = {mention.receipt for decision in self.all for mention in decision.receipts}
        present = mentioned and mentioned.intersection(bench.tree.list_json(bench.receipts_folder))
        digests = {name: _digest(bench, name) for name in present}
        for decision in self.all:
            for mention in decision.receipts:
                if digests.get(mention.receipt) != mention.sha256:
                    continue
                if decision.kind == "retract":
                    self.retracted[mention.receipt] = decision
                else:
                    self.accepted |= {(mention.receipt, test): decision for test in mention.tests}


def read_decisions(bench: Bench) -> list[Decision]:
    folder, decisions = _folder(bench), []
    for name in bench.tree.list_json(folder):
        data = read_if_present(bench.tree, folder / name, RECEIPT_LIMIT) or b""
        try:
            decisions.append(Decision.model_validate_json(decode(data)))
        except ValidationError as error:
            path = shown(folder / name) + bench.tree.where
            raise Refusal(f"{path}: {field_problems(error)[0]}. Restore it from git.") from error
    return decisions


def add_decision(bench: Bench, kind: Kind, reason: str, tests: Mapping[str, list[str]]) -> Path:
    """`tests` has each receipt's name, with the tests accepted in it."""
    if not reason.strip():
        raise Refusal("--reason is empty. Say why, for whoever reads the history.")
    decision = Decision(
        format="frinkbench-decision",
        version=1,
        kind=kind,
        time=datetime.now(UTC),
        reason=reason.strip(),
        receipts=[
            Mention(receipt=name, sha256=_digest(bench, name), tests=tests[name])
            for name in sorted(tests)
        ],
    )
    data = decision.model_dump_json(indent=2, exclude_defaults=True).encode() + b"\n"
    name = f"{decision.time:%Y%m%dT%H%M%SZ}_{kind}_{sha256(data).hexdigest()[:12]}.json"
    write_atomically(_folder(bench) / name, data)
    return _folder(bench) / name


def receipt_name(bench: Bench, given: Path, known: Container[str]) -> str:
    """From a path, or from a name as `export` gives it."""
    folder, path = bench.receipts_folder.resolve(), given.parent.resolve() / given.name
    name = str(path.relative_to(folder) if path.is_relative_to(folder) else given)
    if name not in known:
        raise Refusal(f"{given} is no receipt in {shown(folder)}, or is retracted already")
    return name


def _folder(bench: Bench) -> Path:
    return bench.receipts_folder.with_name("decisions")


def _digest(bench: Bench, name: str) -> str:
    """The same whatever git does to line endings."""
    data = read_if_present(bench.tree, bench.receipts_folder / name, RECEIPT_LIMIT) or b""
    return sha256("".join(decode(data).split()).encode()).hexdigest()
