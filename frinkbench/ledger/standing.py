"""Which current cells are still what `suite.json` describes. Only those stand in the summaries.

It looks at no file and no PATH, so that rendering gives the same on any machine.
"""

import os
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

from frinkbench.config.command_line import latest_arguments_start, possible_wrappers
from frinkbench.config.engine import EngineSpec
from frinkbench.config.suite import LineupEntry, Suite
from frinkbench.ledger.cell import Cell
from frinkbench.ledger.order import Entry, precedes
from frinkbench.model import privacy
from frinkbench.model.contender import Contender
from frinkbench.model.settings import is_flag

_OTHER_FILE = "the model is another file now"
_OTHER_SETTINGS = "these are not the settings in suite.json"

Entries = tuple[LineupEntry | None, LineupEntry | None]


def with_standing(cells: list[Cell], suite: Suite, box_of: Callable[[str], str]) -> list[Cell]:
    """The same cells, with `former_file` and `retired` filled in."""
    asked = _Asked(suite)
    ran = [cell for cell in cells if cell.receipt.origin != "imported"]
    has_its_files, distance_of = _once_a_pair(asked.has_its_files), _once_a_pair(asked.distance)
    renamed = {cell for cell in cells if not has_its_files(cell)}
    replaced = _replaced([cell for cell in ran if cell not in renamed], ran, box_of)
    retired = dict.fromkeys(replaced, _OTHER_FILE)
    rivals: dict[object, list[tuple[int, Cell]]] = defaultdict(list)
    for cell in ran:
        if cell.receipt.origin != "measured" or not asked.measures or cell in retired:
            continue
        if why := asked.why_not(cell) or (cell in renamed and _OTHER_FILE):
            retired[cell] = why
        elif (distance := distance_of(cell)) is None:
            retired[cell] = _OTHER_SETTINGS
        else:
            key = cell.key
            # Of two texts that quality was measured on, the later is the suite's.
            test = key.test if cell.metric.is_per_test else None
            rivals[key.place, key.model_id, test, key.metric].append((distance, cell))
    # A variable left in the shell makes a row of its own, which yields to the suite's own row.
    for group in (group for group in rivals.values() if group[1:]):
        _, best = max(group, key=lambda item: (-item[0], item[1].entry))
        retired |= {cell: _OTHER_SETTINGS for _, cell in group if cell.key != best.key}
    former = renamed | replaced
    return [
        replace(cell, former_file=cell in former, retired=retired.get(cell))
        if cell in former or cell in retired
        else cell
        for cell in cells
    ]


def _once_a_pair[T](question: Callable[[Cell], T]) -> Callable[[Cell], T]:
    """For what is the same on every test and metric of one receipt's subject and baseline."""
    answers: dict[object, T] = {}

    def ask(cell: Cell) -> T:
        if (pair := (cell.entry.name, cell.against)) not in answers:
            answers[pair] = question(cell)
        return answers[pair]

    return ask


def _replaced(later: list[Cell], cells: list[Cell], box_of: Callable[[str], str]) -> set[Cell]:
    """The cells of a file that some computer has since replaced with another under the same id.

    Two computers may well have different files without either being replaced.
    """

    def files(cell: Cell) -> list[tuple[object, str]]:
        key = cell.key
        ours, theirs = (key.model_id, 0, key.subject), (key.model_id, 1, key.baseline)
        return [(ours, key.subject_file), (theirs, key.baseline_file)]

    uses = {*files(cell) for cell in cells}
    if len(dict(uses)) == len(uses):
        return set()
    newest: dict[object, tuple[Entry, str]] = {}
    for cell in sorted(later, key=lambda cell: cell.entry):
        box = box_of(cell.key.machine)
        newest |= {(box, user): (cell.entry, file) for user, file in files(cell)}
    replaced_by: dict[object, Entry] = {}
    for cell in cells:
        for user, file in files(cell):
            entry, latest = newest.get((box_of(cell.key.machine), user), (cell.entry, file))
            if latest != file and precedes(cell.entry, entry):
                replaced_by[user, file] = max(entry, replaced_by.get((user, file), entry))
    return {
        cell
        for cell in cells
        for use in files(cell)
        if use in replaced_by and precedes(cell.entry, replaced_by[use])
    }


class _Asked:
    """What the suite would measure."""

    def __init__(self, suite: Suite) -> None:
        self._models = {model.id: model for model in suite.models}
        self._suite = suite
        self._entries: dict[object, Entries] = {}
        self._readings: dict[int, list[dict[str, str]]] = {}
        self.measures = suite.says_what_to_measure

    def entries(self, cell: Cell) -> Entries:
        key = cell.key
        if (pair := (key.model_id, key.backend, key.subject, key.baseline)) not in self._entries:
            model = self._models.get(key.model_id)
            lineup = self._suite.lineup(model, key.backend) if model else []
            self._entries[pair] = (
                next((entry for entry in lineup[:1] if entry.spec.name == key.subject), None),
                next((entry for entry in lineup[1:] if entry.spec.name == key.baseline), None),
            )
        return self._entries[pair]

    def has_its_files(self, cell: Cell) -> bool:
        for side, entry in zip(cell.sides, self.entries(cell), strict=True):
            if entry and not entry.spec.url and (file := side.contender.model):
                model = self._models[cell.key.model_id]
                paths = [entry.gguf, model.hf_file if entry.gguf == model.gguf else None]
                names = {os.path.basename(path.rstrip("/")) for path in paths if path}
                if names and file.name not in names:
                    return False
        return True

    def why_not(self, cell: Cell) -> str | None:
        key, (ours, theirs) = cell.key, self.entries(cell)
        model = self._models.get(key.model_id)
        if model is None or key.backend not in self._suite.backends(model):
            return "suite.json does not list this model on this backend"
        if ours is None or theirs is None:
            return f"suite.json does not compare {key.subject} with {key.baseline}"
        asked = theirs.workloads if cell.baseline.value else ours.workloads
        is_listed = cell.workload in asked or not cell.metric.is_per_test
        return None if is_listed else "suite.json does not list this test"

    def distance(self, cell: Cell) -> int | None:
        """Lower for settings nearer to the suite's, and None for ones that contradict it."""
        total = 0
        for side, entry in zip(cell.sides, self.entries(cell), strict=True):
            assert entry is not None
            spec = entry.spec
            if id(spec) not in self._readings:
                self._readings[id(spec)] = _readings(spec)
            ways = [spec.chosen()] if side.contender.host_command else self._readings[id(spec)]
            distances = (_distance(side.contender, way) for way in ways)
            nearest = min((found for found in distances if found is not None), default=None)
            if nearest is None:
                return None
            total += nearest
        return total


def _readings(spec: EngineSpec) -> list[dict[str, str]]:
    """The settings that the engine may have. Only PATH could tell where its program is."""
    if not (command := spec.command):
        return [spec.chosen()]
    latest = len(command) if spec.type == "command" else latest_arguments_start(command)
    cuts = [at for at, word in enumerate(command[:latest]) if is_flag(word)]
    wrappers = possible_wrappers(command)
    return [
        spec.chosen(prefix, command[cut:])
        for cut in (*cuts, latest)
        for prefix in wrappers
        if len(prefix) < cut
    ]


def _distance(contender: Contender, given: dict[str, str]) -> int | None:
    found = contender.exact_settings
    extra = found.keys() - given.keys()
    if not given.keys() <= found.keys() or not (
        contender.host_command or extra <= set(contender.local)
    ):
        return None
    unsure = 0
    for name, value in given.items():
        if found[name] != privacy.exact(name, value):
            # A version 1 receipt kept nothing by which to tell a value that it hid.
            if name in contender.tags or not privacy.was_scrubbed(found[name]):
                return None
            unsure += 1
    return len(extra) + unsure - len(given)
