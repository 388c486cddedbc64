"""Rows in JSON, JSONL, SQL and CSV, among log lines and perhaps cut short by a crash."""

import csv
import json
import re
from collections.abc import Iterator
from itertools import chain, pairwise

from frinkbench.engines.llama_cpp.output.record import RawRow, UnreadableRow

_OBJECT_START = re.compile(r'\{(?=\s*"|[ \t]*\n)')
_OBJECT_LINE = re.compile(
    r'^[ \t]*(?:"\w+"\s*:.*|[{}].*|-?\d[\d.eE+-]*,?\s*|\],?\s*)$', re.MULTILINE
)
_NOT_A_NUMBER = re.compile(r"(?<=[:,\[] )-?(?:nan|inf)\b(?=\s*[,\]}])")
_STRING = re.compile(r'"(?:[^"\\\n]|\\.)*"?')
_INSERT_START = re.compile(r"INSERT\s+INTO", re.IGNORECASE)
# A database's dump names the columns only where it creates the table.
_TABLE = re.compile(r'CREATE TABLE (?:IF NOT EXISTS )?"?(\w+)"?\s*\(([^;()]*)\)')
_DUMPED = re.compile(r'INSERT INTO "?(\w+)"? VALUES\((.*)\);')
_INSERT = re.compile(r"[^(]+\(([\w,\s]+)\)\s*VALUES\s*\((.*?')\s*\)\s*;", re.IGNORECASE | re.DOTALL)


def json_rows(text: str) -> Iterator[RawRow]:
    """Rows are flat objects, so each lies between one opening brace and the next."""
    for line, piece in _pieces(text, _OBJECT_START, '"avg_ts"'):
        if (fields := _object(piece, line)) is not None:
            yield RawRow(line, fields)


def _pieces(text: str, opening: re.Pattern[str], needed: str) -> Iterator[tuple[int, str]]:
    """The text from each opening to the next, if it holds what is needed, with its first line."""
    line, counted = 1, 0
    starts = (match.start() for match in opening.finditer(text))
    for start, end in pairwise(chain(starts, [len(text)])):
        if needed in (piece := text[start:end]):
            line, counted = line + text.count("\n", counted, start), start
            yield line, piece


def _object(piece: str, line: int) -> dict[str, object] | None:
    piece = _NOT_A_NUMBER.sub("NaN", piece)
    try:
        return _decode(piece)
    except ValueError, RecursionError:
        without_logs = "\n".join(_OBJECT_LINE.findall(piece))
    try:
        return _decode(without_logs)
    except (ValueError, RecursionError) as error:
        if "}" not in _STRING.sub("", without_logs):
            return None
        raise UnreadableRow(line, f"the row that starts here is not valid JSON: {error}") from error


def _decode(text: str) -> dict[str, object]:
    fields: dict[str, object] = json.JSONDecoder().raw_decode(text)[0]
    return fields


def sql_rows(text: str) -> Iterator[RawRow]:
    tables = {
        name: [column.split()[0].strip('"') for column in columns.split(",") if column.strip()]
        for name, columns in _TABLE.findall(text)
    }
    for line, piece in _pieces(text, _INSERT_START, ""):
        if dumped := _DUMPED.match(piece):
            if "avg_ts" in (names := tables.get(dumped[1], [])):
                values = _cells(dumped[2], ",", line, quote="'")
                row = _paired(names, values, line)
                yield row._replace(fields={k: v for k, v in row.fields.items() if v != "NULL"})
        elif "avg_ts" not in piece:
            continue
        elif insert := _INSERT.match(piece):
            names = "".join(insert[1].split()).split(",")
            # llama-bench does not escape a quote inside a value, so only `', '` divides them.
            values = re.split(r"',\s*'", insert[2].strip().removeprefix("'").removesuffix("'"))
            yield _paired(names, values, line)
        elif re.search(r"\)\s*;", piece):
            raise UnreadableRow(line, "an INSERT that is not as llama-bench writes it")


def csv_rows(lines: list[str]) -> Iterator[RawRow]:
    names: list[str] = []
    delimiter = ","
    for number, line in enumerate(lines, 1):
        if "avg_ts" in line.lower() and "(" not in line and ":" not in line:
            delimiter = max(",;\t", key=line.count)
            header = [name.lower() for name in _cells(line, delimiter, number)]
            if len(header) > 2 and "avg_ts" in header:
                names = header
                continue
        # With fewer than half the cells, it is a log line.
        if names and 2 * line.count(delimiter) >= len(names):
            values = _cells(line, delimiter, number)
            cut_short = len(values) < len(names) or line.count('"') % 2
            if any(values) and not (cut_short and _is_last_row(lines, number, delimiter, names)):
                yield _paired(names, values, number)


def _is_last_row(lines: list[str], number: int, delimiter: str, names: list[str]) -> bool:
    return all(2 * line.count(delimiter) < len(names) for line in lines[number:])


def _cells(line: str, delimiter: str, number: int, quote: str = '"') -> list[str]:
    try:
        cells = next(
            csv.reader([line], delimiter=delimiter, quotechar=quote, skipinitialspace=True)
        )
    except csv.Error as error:
        raise UnreadableRow(number, f"not valid CSV: {error}") from error
    return [cell.strip() for cell in cells]


def _paired(names: list[str], values: list[str], line: int) -> RawRow:
    if len(values) < len(names) or any(values[len(names) :]):
        raise UnreadableRow(line, f"{len(values)} values for {len(names)} columns")
    return RawRow(line, {name: value for name, value in zip(names, values, strict=False) if name})
