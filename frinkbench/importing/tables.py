"""The tables in pasted text. Logs may stand inside one, and a terminal may have wrapped it."""

import re
from dataclasses import dataclass, field

from frinkbench.engines.llama_cpp.output.record import UnreadableRow
from frinkbench.importing.layout import Layout, layout_of
from frinkbench.importing.others import other_tool
from frinkbench.importing.row import Found, Row, Skipped

FOOTER = re.compile(r"\bbuild:\s*(\w+) \((\d{1,9})\)")
_MARKUP = re.compile(r"\*\*|`|</?(?:b|i|em|strong|code)>")
_RULE = re.compile(r":?[-=]+:?")
_LOOKS_LIKE_ROW = re.compile(r"[|\t]\s*(?:pp|tg) ?\d+[^|\t]*[|\t][^\w|\t]*\d|\d ± [\d.]+ *\|$")
_WRAPS = 3


@dataclass
class _Table:
    """Without a layout, it is foreign."""

    line: int
    header: list[str]
    layout: Layout | None
    rows: list[tuple[int, list[str]]] = field(default_factory=list)


class _Scanner:
    def __init__(self) -> None:
        # Tables and `build:` lines, in order. A table that is interrupted comes again.
        self.parts: list[_Table | re.Match[str]] = []
        self.skipped: list[Skipped] = []
        self._known: _Table | None = None
        self._foreign: _Table | None = None
        self._awaits_rule = False
        # The last lines that were neither header nor row.
        self._loose: list[str] = []

    def read(self, number: int, line: str) -> None:
        loose, self._loose = self._loose, []
        if footer := FOOTER.search(line):
            self.parts.append(footer)
        elif "|" not in line and "\t" not in line and not (loose and "±" in line):
            return
        elif all(_RULE.fullmatch(cell) or not cell for cell in _cells(line)):
            self._rule(number, loose)
        elif header := _header(line, loose):
            self._open(number, header)
        elif not self._take(number, line, loose):
            self._loose = [*loose[1 - _WRAPS :], line]

    def _rule(self, number: int, loose: list[str]) -> None:
        if loose and not self._awaits_rule:
            self._open(number - 1, _cells(loose[-1]))
        self._awaits_rule = False

    def _open(self, number: int, header: list[str]) -> None:
        layout = None if any(map(_RULE.fullmatch, header)) else layout_of(header)
        table = _Table(number, header, layout)
        self.parts.append(table)
        self._known, self._foreign = (table, None) if layout else (self._known, table)
        self._awaits_rule = True

    def _take(self, number: int, line: str, loose: list[str]) -> bool:
        if self._foreign and self._is_foreign(self._foreign, line):
            self._foreign.rows.append((number, []))
            # It may yet turn out to be the header of the next one.
            self._awaits_rule = False
            return False
        joined = [" ".join([*loose[start:], line]) for start in range(len(loose), -1, -1)]
        if any(self._add(number, text) for text in joined):
            self._awaits_rule = False
            return True
        ends_row = line.endswith("|") or not self._known
        if ends_row and (text := next(filter(_LOOKS_LIKE_ROW.search, joined), None)):
            raise UnreadableRow(number, self._problem(text))
        return False

    def _is_foreign(self, table: _Table, line: str) -> bool:
        if "test" in map(str.lower, table.header):
            return True
        # SYCL prints its table of devices between llama-bench's header and the first row.
        interrupts = self._known and not self._known.rows and _LOOKS_LIKE_ROW.search(line)
        return len(_cells(line)) == len(table.header) and not interrupts

    def _add(self, number: int, text: str) -> bool:
        if not (self._known and (layout := self._known.layout)):
            return False
        cells = _fitted(layout, text)
        if len(cells) != len(layout.columns) or not layout.has_test(cells):
            return False
        if (
            layout.may_be_cut(cells)
            and "|" in text
            and text.rpartition("|")[2].strip() in cells[-1:]
        ):
            return False
        if (instead := layout.lacks_a_rate(cells)) is not None:
            self.skipped.append(Skipped(number, f"a row with {instead!r:.40} for a rate"))
            return True
        if layout.misfit(cells):
            return False
        if self.parts[-1] is not self._known:
            self._known = _Table(number, self._known.header, layout)
            self.parts.append(self._known)
        self._known.rows.append((number, cells))
        self._foreign = None
        return True

    def _problem(self, text: str) -> str:
        header = "Paste its own `| model | ... | test | t/s |` line too"
        if not (self._known and (layout := self._known.layout)):
            return f"a row with no header above it. {header}"
        cells = _fitted(layout, text)
        if len(cells) != len(layout.columns):
            return (
                f"a row with {len(cells)} cells under a header of {len(layout.columns)}. {header}"
            )
        return layout.misfit(cells) or "a row that ends early"


def pasted_rows(lines: list[str]) -> Found:
    scanner = _Scanner()
    for number, line in enumerate(lines, 1):
        # Without pipes, a tab at either end stands for an empty cell.
        bare = _MARKUP.sub("", line).strip(None if "|" in line else " ")
        scanner.read(number, bare.lstrip("> "))
    builds = _builds(scanner.parts)
    rows: list[Row] = []
    for at, table in enumerate(scanner.parts):
        if not isinstance(table, _Table):
            continue
        if table.layout is None:
            scanner.skipped.append(Skipped(table.line, _described(table), len(table.rows)))
            continue
        shared = builds.get(at, {}) if table.layout.tool == "llama-bench" else _caching(table)
        rows += (*table.layout.rows(*entry, shared) for entry in table.rows)
    return Found(rows, sorted(scanner.skipped))


def _builds(parts: list[_Table | re.Match[str]]) -> dict[int, dict[str, str]]:
    """Each table's footer. Where the lines stand above their tables instead, none is used."""
    order = "".join("T" if isinstance(part, _Table) else "B" for part in parts)
    above = {*range(*run.span()) for run in re.finditer("(?<!T)(?:BT)+(?!B)", order)}
    return {
        at - 1: {"build_commit": part[1], "build_number": part[2]}
        for at, part in enumerate(parts)
        if isinstance(part, re.Match) and at not in above
    }


def _caching(table: _Table) -> dict[str, str]:
    fills_cache = any(cell.startswith("ctx_pp") for _, cells in table.rows for cell in cells)
    return {"prefix_cache": "1"} if fills_cache else {}


def _described(table: _Table) -> str:
    header = " | ".join(table.header)
    if any(map(_RULE.fullmatch, table.header)):
        return "a table that has lost its line breaks"
    return f"a table of {tool}" if (tool := other_tool(header)) else f"the table {header!r:.70}"


def _cells(line: str) -> list[str]:
    if "|" in line:
        cells = re.split(r"(?<!\\)\|", line.strip().removeprefix("|").removesuffix("|"))
    else:
        cells = line.split("\t")
    return [cell.strip().replace("\\|", "|") for cell in cells]


def _header(line: str, loose: list[str]) -> list[str] | None:
    """That of any table of tests. Other tables are known by the rule under their header."""
    cells = _cells(line)
    if loose and not _has(cells, "model") and _has(_cells(loose[-1]), "model"):
        line = f"{loose[-1]} {line}".replace("| |", "|")
        cells = _cells(line)
    if line.endswith("|") and not line.startswith("|") and _has(cells[1:2], "model"):
        cells = cells[1:]
    is_open = line.startswith("|") and not line.endswith("|")
    if is_open and "t/s" not in cells[-1] and layout_of(cells[:-1]):
        cells = cells[:-1]
    wrapped = is_open and not layout_of(cells)
    return cells if _has(cells, "test") and not wrapped and not _is_row(cells) else None


def _has(cells: list[str], title: str) -> bool:
    return title in map(str.lower, cells)


def _is_row(cells: list[str]) -> bool:
    """A model may be called `test`."""
    return not any(map(_RULE.fullmatch, cells)) and any(re.match(r"[\d.]+( |$)", c) for c in cells)


def _fitted(layout: Layout, line: str) -> list[str]:
    """The cells, less what a log or an editor added outside the row."""
    cells, width = _cells(line), len(layout.columns)
    while len(cells) > width and not cells[-1]:
        cells.pop()
    if len(cells) > width and "|" in line and not line.startswith("|"):
        cells = cells[1:]
    if len(cells) > width and "|" in line and not line.endswith("|"):
        cells = cells[:-1]
    if (surplus := len(cells) - width) > 0 and "ot" in layout.columns:
        # Tensor overrides are regular expressions, printed with their pipes bare.
        at = layout.columns.index("ot")
        return [*cells[:at], "|".join(cells[at : at + surplus + 1]), *cells[at + surplus + 1 :]]
    return cells
