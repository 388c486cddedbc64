"""One `import`: its files, to receipts and an account of what was left out."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from frinkbench.errors import Refusal
from frinkbench.importing.pairing import Pairing
from frinkbench.importing.placing import STDIN, name_of, read_file
from frinkbench.importing.recording import receipt_of_match, with_repeats_marked
from frinkbench.importing.row import Found, Row
from frinkbench.importing.runs import FACTS, group_runs
from frinkbench.model.figures import listed
from frinkbench.model.receipt import Receipt
from frinkbench.model.settings import SETTING_NAMES, setting_name

_SKIPS_NAMED = 10


@dataclass(frozen=True)
class Request:
    subject: Path
    baseline: Path | None
    baseline_rev: str | None
    names: tuple[str | None, str | None]
    host: str | None
    backend: str | None
    date: str | None
    across: list[str]


class Converted(NamedTuple):
    receipts: list[Receipt]
    read: int
    skipped: int
    remarks: list[str]


def convert(request: Request, date: datetime | None) -> Converted:
    if request.subject == request.baseline == STDIN:
        raise Refusal("only one of the two files can be standard input")
    paths = list(filter(None, (request.subject, request.baseline)))
    files = [read_file(path, request.host, request.backend) for path in paths]
    rows = _with_roles(files, request)
    across = _fields(request.across, rows)
    cpus = sorted({row.bench.cpu for row in rows if row.bench.cpu})
    if request.host and cpus[1:] and "cpu" not in across:
        raise Refusal(
            f"--host names one machine, but the rows come from {listed(cpus)}. "
            "Import each machine's files on their own, or drop --host."
        )
    contests: dict[object, list[Row]] = defaultdict(list)
    for row in rows:
        # The two sides of a side-by-side row are each other's only partners.
        contests[row.names and (row.names, row.setup)].append(row)
    skipped = [(path, s) for path, file in zip(paths, files, strict=True) for s in file.skipped]
    remarks = [f"{name_of(p)}: line {s.line}: skipped {s.what}" for p, s in skipped[:_SKIPS_NAMED]]
    receipts: list[Receipt] = []
    for members in contests.values():
        subjects, baselines = (
            group_runs([r for r in members if r.is_baseline == side], one_host=bool(request.host))
            for side in (False, True)
        )
        pairing, names = Pairing(baselines, across), _names(members, request)
        matches = list(pairing.matches(subjects))
        receipts += (receipt_of_match(match, names, request.host, date) for match in matches)
        reasons = pairing.reasons(matches) if baselines else []
        remarks += (f"no gap for {name_of(request.subject)}, {reason}" for reason in reasons)
    left_out = sum(skip.rows for _, skip in skipped)
    return Converted(with_repeats_marked(receipts), len(rows), left_out, remarks)


def _with_roles(files: list[Found], request: Request) -> list[Row]:
    if (request.baseline or request.baseline_rev) and any(r.names for f in files for r in f.rows):
        raise Refusal("a side-by-side table holds both sides. Give it alone, as --subject")
    ours, theirs = files[0].rows, files[1].rows if files[1:] else []
    if rev := request.baseline_rev:
        if theirs:
            raise Refusal("give --baseline or --baseline-rev, not both")
        builds = sorted({row.bench.build.commit or "" for row in ours} - {""})
        meant = [build for build in builds if build.startswith(rev) or rev.startswith(build)]
        if len(meant) != 1 or len(builds) == 1:
            found = ", ".join(builds) or "none"
            raise Refusal(
                f"--baseline-rev must be one of several builds, and the file has: {found}"
            )
        return [row._replace(is_baseline=row.bench.build.commit in meant) for row in ours]
    return ours + [row._replace(is_baseline=True) for row in theirs]


def _fields(typed: list[str], rows: list[Row]) -> set[str]:
    fields = {setting_name(word.strip().lower()) for text in typed for word in text.split(",")}
    known = {*FACTS, *(*row.bench.settings for row in rows)} if fields else set()
    if unknown := fields - known - SETTING_NAMES:
        raise Refusal(f"--across {min(unknown)}: the fields are {', '.join(sorted(known))}")
    return fields


def _names(rows: list[Row], request: Request) -> tuple[str, str]:
    """A flag's name, or the column's. llama-benchy does not say which server it measured."""
    timings = {row.is_baseline: row.timing for row in rows}
    usual = [
        "server" if timings.get(side, timings[False]) == "end-to-end" else "llama.cpp"
        for side in (False, True)
    ]
    subject, baseline = rows[0].names or usual
    return request.names[0] or subject, request.names[1] or baseline
