"""What every type of engine can do."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import ClassVar, NamedTuple

from frinkbench.config.command_line import arguments_start, variables_in
from frinkbench.config.engine import EngineSpec
from frinkbench.engines.identity import Identity, identify
from frinkbench.engines.program import Program, Programs
from frinkbench.errors import CellFailure, Refusal
from frinkbench.host import nvidia
from frinkbench.host.footprint import RELAYS, Peak
from frinkbench.model.contender import Build, ModelFile, Server, Timing
from frinkbench.model.metric import GPU_MEMORY, MEMORY, Metric
from frinkbench.model.sample import Serving, Slicing
from frinkbench.model.settings import chosen_settings
from frinkbench.model.workload import Workload

Batch = tuple[Workload, ...]
# By metric, a value for each repetition.
Values = dict[str, list[float]]


class Launch(NamedTuple):
    """One run of a batch of tests, already checked to have done them on the right device."""

    argv: list[str]
    values: dict[Workload, Values]
    build: Build
    effective: dict[str, str]
    accelerator: str | None
    device_proof: str | None
    slicing: dict[Workload, Slicing] | None = None
    serving: Serving | None = None
    server: Server | None = None
    # What a server at a URL calls its model.
    model: ModelFile | None = None
    mapped_bytes: int | None = None
    # Where on the PCI bus the cards that it used are, if it says.
    bus_ids: tuple[str, ...] = ()

    def with_memory(self, peak: Peak | None, test: Workload | None) -> Launch:
        """`test` is the one whose peak it is."""
        if peak is None or test is None or test not in self.values:
            return self
        sizes = {MEMORY.name: peak.total, GPU_MEMORY.name: peak.gpu}
        values = self.values[test] | {name: [float(size)] for name, size in sizes.items() if size}
        return self._replace(values=self.values | {test: values}, mapped_bytes=peak.mapped)


class Prompt(NamedTuple):
    text: str
    tokens: int
    # What every working model goes on with.
    expected: str


class Completion(NamedTuple):
    argv: list[str]
    text: str


class Unable(Refusal):
    """The engine has no way to run this test."""


class CannotRun(CellFailure):
    """No test of this model will work on this backend, so there is no use in trying another."""


class CannotLoad(CannotRun):
    """`cause` is the engine's own line about why."""

    def __init__(self, summary: str, log: str, cause: str) -> None:
        super().__init__(summary, log)
        self.cause = cause


class UnknownArchitecture(CannotLoad):
    pass


class NoDevice(CannotRun):
    """The engine says itself that it has no such device."""


class NoText(Exception):
    """The engine has no way to produce text with the code that was timed."""


class Session(ABC):
    """An engine at work on one model and backend."""

    @abstractmethod
    def batches(self, workloads: Sequence[Workload]) -> list[Batch]:
        """The tests, grouped into those that one launch can run."""

    @abstractmethod
    def command(self, batch: Batch) -> list[str]:
        """What `run` would start. Raises Refusal for a fault of the suite."""

    @abstractmethod
    def run(self, batch: Batch, seed: str = "") -> Launch:
        """Raises CellFailure unless it did exactly these tests. One seed gives the same prompts."""

    @abstractmethod
    def time_start(self, workload: Workload) -> Launch:
        """Its one value is `load_time`: from a new process to the end of its first pass."""

    @abstractmethod
    def complete(self, prompt: Prompt, effective: Mapping[str, str]) -> Completion:
        """Greedy text, with the settings that were timed. Raises NoText or CellFailure."""

    @abstractmethod
    def how_built(self) -> dict[str, object]:
        """Fields of the engine's `Build` that its runs so far have shown."""

    def rest(self, *, may_stay: bool) -> None:  # noqa: B027
        """Its turn is over. Unless it may stay and is idle, nothing of it is left running."""

    @abstractmethod
    def close(self) -> None: ...


class Engine(ABC):
    signature: ClassVar[bytes | None] = None
    help_args: ClassVar[tuple[str, ...]] = ("--help",)
    how_to_get: ClassVar[str] = "Install it"

    def __init__(self, spec: EngineSpec, programs: Programs) -> None:
        self.spec, self.name, self.programs = spec, spec.name, programs
        command, flags = self._divide(programs.get(spec.command, spec.env))
        # Settings written into `command` are as much chosen as those in `args`.
        self.args = spec.with_flags(flags)
        self.program = programs.get(command, spec.env, self.help_args)
        self._flags_as_written = spec.command[len(spec.command) - len(flags) :]
        for name, value in variables_in(self.program.wrappers).items():
            if name in spec.best_of or spec.env.get(name, value) != value:
                raise Refusal(
                    f"{self.name}: its command sets {name}, which would override the value in "
                    "`env` or `best_of`. Move it from the command to the engine's `env`."
                )

    def _divide(self, program: Program) -> tuple[list[str], list[str]]:
        cut = arguments_start(program.command, program.find)
        return program.command[:cut], program.command[cut:]

    @abstractmethod
    def open(
        self, model: Path, backend: str, repetitions: int, workloads: Sequence[Workload] = ()
    ) -> Session:
        """Starts nothing until the session is first asked to run one of the workloads."""

    @abstractmethod
    def check_able(self, workload: Workload, backend: str) -> None:
        """Raises Unable."""

    @abstractmethod
    def check_gives(self, metric: Metric) -> None:
        """Raises Unable. Of `load_time` and `quality`, which have launches of their own."""

    def cards(self, backend: str) -> list[nvidia.Card] | None:
        """The NVIDIA cards that it will use. None where only a launch can tell."""
        if backend != "cuda":
            # Vulkan numbers the cards of every maker, in an order of its own.
            return None if backend == "vulkan" and nvidia.all_cards() else []
        env = self.program.env | variables_in(self.program.wrappers)
        chosen = re.findall(r"CUDA(\d+)", chosen_settings(self.args).get("dev", ""))
        return nvidia.cuda_cards(env, list(map(int, chosen)))

    @property
    def is_relayed(self) -> bool:
        """Whether its command has the work done elsewhere, as `docker run` does."""
        return any(Path(word).name in RELAYS for word in self.program.command)

    @property
    def address(self) -> str | None:
        """The host and port of an engine that frinkbench does not start."""
        return None

    @property
    def help_text(self) -> str:
        return self.program.probe.text

    @property
    def timing(self) -> Timing:
        return "kernels"

    @property
    def settings(self) -> dict[str, str]:
        """What the user chose, as given."""
        wrappers = self.spec.command[: len(self.program.wrappers)]
        return self.spec.chosen(wrappers, self._flags_as_written)

    @property
    def own_words(self) -> set[str]:
        """Arguments that frinkbench gives this type of engine, which hold nothing private."""
        return set()

    @cached_property
    def identity(self) -> Identity:
        return identify(self.program, self.signature, tuple(self.spec.files))

    @cached_property
    def candidates(self) -> list[tuple[dict[str, str], Engine]]:
        """The engine at each combination that `best_of` lists, or else itself."""
        if not self.spec.best_of:
            return [({}, self)]
        try:
            specs = self.spec.candidates()
        except ValueError as error:
            raise Refusal(f"{self.name}: {error}") from error
        return [(values, type(self)(spec, self.programs)) for values, spec in specs]

    def check_present(self) -> None:
        programs = {"command": self.program}
        if self.spec.text_command:
            programs["text_command"] = self.program.sibling(self.spec.text_command)
        for key, program in programs.items():
            if word := program.missing:
                where = f"at {program.root / word}" if "/" in word else f"`{word}` on PATH"
                raise Refusal(
                    f"{self.name}: there is no program {where}. {self.how_to_get}, or correct its "
                    f"{key}."
                )

    def check_unchanged(self) -> None:
        if path := self.identity.changed_file():
            raise CellFailure(f"{self.name} was rebuilt during the run: {path.name} changed")

    @property
    def makes_text(self) -> bool:
        """False where a program that is not installed yet would allow the output check."""
        return True

    def usual_backend(self) -> str | None:
        """Where it computes when left to itself, if it can be asked."""
        return None

    def job_env(self, backend: str) -> dict[str, str]:
        """Variables that frinkbench adds to hold the engine to the backend."""
        return {}
