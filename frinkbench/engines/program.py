"""An engine's command: finding it, running it, and what its `--help` gives away."""

import os
import re
import shutil
import tempfile
from collections.abc import Container, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from frinkbench.config.command_line import WRAPPERS
from frinkbench.engines.process import Finished, run_child
from frinkbench.host.footprint import Footprint

_LOADED = re.compile(r"(?:calling init:|initialize program:|dyld\[\d+\]: <[\w-]+>) (/.+)")
_FLAG = re.compile(r"(?<![\w-])--?[A-Za-z][\w-]*")
_USAGE = re.compile(r"^ *(-[\w-]+(?:,? +-[\w-]+)*)(?: ([^\s,-]\S*))?", re.MULTILINE)
_PROBE_SECONDS = 30


class Probe(NamedTuple):
    """What `--help` printed, and every program and library that was loaded to print it."""

    text: str
    loaded: list[Path]


class Usage(NamedTuple):
    """A flag's spellings, and what the help shows in place of its value, if it shows one."""

    spellings: list[str]
    placeholder: str


class Programs:
    """One run's programs. Each is asked about itself once, however many models it measures."""

    def __init__(self, root: Path, timeout: float, withheld: Container[str] = ()) -> None:
        """No program inherits a variable in `withheld`."""
        self.root, self.timeout = root, timeout
        self.inherited = {name: value for name, value in os.environ.items() if name not in withheld}
        self._known: dict[object, Program] = {}

    def get(
        self,
        command: Sequence[str],
        env: Mapping[str, str],
        help_args: Sequence[str] = ("--help",),
    ) -> Program:
        key = tuple(command), frozenset(env.items()), tuple(help_args)
        if key not in self._known:
            self._known[key] = Program(command, env, help_args, self)
        return self._known[key]


class Program:
    def __init__(
        self,
        command: Sequence[str],
        env: Mapping[str, str],
        help_args: Sequence[str],
        programs: Programs,
    ) -> None:
        self.command = [os.path.expanduser(word) for word in command]
        self.own_env, self.root, self.timeout = env, programs.root, programs.timeout
        self.env = {**programs.inherited, "LC_NUMERIC": "C", **env}
        self._help_args, self._programs = help_args, programs
        self._answers: dict[tuple[str, ...], Finished] = {}

    def ask(self, *args: str) -> Finished:
        """For a question whose answer does not change, such as `--version`."""
        if args not in self._answers:
            self._answers[args] = self.run([*self.command, *args])
        return self._answers[args]

    def run(
        self,
        argv: Sequence[str],
        env: Mapping[str, str] | None = None,
        footprint: Footprint | None = None,
    ) -> Finished:
        return run_child(argv, {**self.env, **(env or {})}, self.root, self.timeout, footprint)

    def find(self, word: str) -> Path | None:
        name = str(self.root / word) if "/" in word else word
        found = shutil.which(name, path=self.env.get("PATH"))
        return Path(found) if found else None

    @cached_property
    def position(self) -> int | None:
        """Which word of the command is the program itself, past wrappers such as `taskset`."""
        for index, word in enumerate(self.command):
            if word.startswith("PATH="):
                return None
            if (found := self.find(word)) and found.name not in WRAPPERS:
                return index
        return None

    @property
    def wrappers(self) -> list[str]:
        """The words before the program."""
        return self.command[: -1 if self.position is None else self.position]

    @property
    def executable(self) -> Path | None:
        return None if self.position is None else self.find(self.command[self.position])

    @property
    def missing(self) -> str | None:
        """The word of the command that should be a program, if none is found."""
        if self.find(self.command[0]) is None:
            return self.command[0]
        moves_path = any(word.startswith("PATH=") for word in self.command)
        return self.command[-1] if self.position is None and not moves_path else None

    @cached_property
    def probe(self) -> Probe:
        # The dynamic loader's own log sees through scripts, LD_LIBRARY_PATH and dlopen.
        with tempfile.TemporaryDirectory() as folder:
            log = os.path.join(folder, "loaded")
            trace = {"LD_DEBUG": "files", "LD_DEBUG_OUTPUT": log, "DYLD_PRINT_LIBRARIES": "1"}
            argv, timeout = [*self.command, *self._help_args], min(self.timeout, _PROBE_SECONDS)
            done = run_child(argv, self.env | trace, self.root, timeout)
            logs = [os.fsdecode(path.read_bytes()) for path in Path(folder).iterdir()]
        loaded = {Path(name) for text in (*logs, done.stderr) for name in _LOADED.findall(text)}
        return Probe(f"{done.stdout}\n{done.stderr}"[:1_000_000], sorted(loaded))

    @cached_property
    def flags(self) -> frozenset[str]:
        return frozenset(_FLAG.findall(self.probe.text))

    def usage(self, flag: str) -> Usage:
        """From the line of the help that introduces the flag."""
        for spellings, placeholder in _USAGE.findall(self.probe.text):
            if flag in (names := _FLAG.findall(spellings)):
                return Usage(names, placeholder)
        return Usage([], "")

    def sibling(self, command: Sequence[str]) -> Program:
        """Another program, in the same folder and environment."""
        return self._programs.get(command, self.own_env)
