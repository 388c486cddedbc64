"""A file of any format that `import` knows, to its rows."""

import json
import re
import sqlite3
from contextlib import closing

from frinkbench.engines.llama_cpp.output.rows import plain_lines, read_rows
from frinkbench.files import decode
from frinkbench.importing.benchy import report_rows
from frinkbench.importing.others import other_tool
from frinkbench.importing.row import Found, Row
from frinkbench.importing.tables import pasted_rows

_CRASH = re.compile(
    r"^.{0,300}(?:\b(?:error|crash|abort|failed|(?:seg)?fault|killed)|assert).*", re.I | re.M
)


def text_of(data: bytes) -> str:
    """A database as its dump, and a notebook as what its cells printed. Raises ValueError."""
    if data.startswith(b"SQLite format 3\0"):
        return _dump(data)
    text = decode(data)
    return _printed(text) if text.lstrip().startswith("{") and '"nbformat"' in text else text


def _dump(data: bytes) -> str:
    try:
        with closing(sqlite3.connect(":memory:")) as database:
            # These two bytes ask for a write-ahead log, which a copy in memory cannot have.
            database.deserialize(data[:18] + b"\1\1" + data[20:])
            return "\n".join(database.iterdump())
    except sqlite3.Error as error:
        raise ValueError(f"the database is damaged ({error})") from error


def _printed(notebook: str) -> str:
    try:
        outputs = (*cell.get("outputs", []) for cell in json.loads(notebook)["cells"])
        return "".join("".join(output.get("text", "")) for output in outputs)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise ValueError(f"this is a notebook, but not a valid one ({error})") from error


def find_rows(text: str) -> Found:
    """Raises UnreadableRow rather than drop or guess a row."""
    if text.lstrip().startswith("{") and '"pp_throughput"' in text:
        return Found(list(report_rows(text)), [])
    structured, pasted = read_rows(text), pasted_rows(plain_lines(text))
    seen = {row.as_printed for row in structured}
    more = [row for row in pasted.rows if row.names or row.bench.as_printed not in seen]
    return Found([*map(Row, structured), *more], pasted.skipped)


def why_empty(text: str, found: Found) -> str:
    known = "import reads llama-bench, compare-llama-bench.py and llama-benchy"
    if tool := other_tool(text):
        return f"it looks like the output of {tool}, and {known}"
    if found.skipped:
        largest = max(found.skipped, key=lambda skipped: skipped.rows)
        return f"line {largest.line} has {largest.what}, and {known}"
    if crash := _CRASH.search(text):
        return f"if it is a log, the run failed first: {crash[0].strip()[:200]}"
    return f"{known}, and it is none of those, or it ends before its first row"
