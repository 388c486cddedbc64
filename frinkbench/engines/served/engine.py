"""The `server` type of engine."""

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from frinkbench.config.engine import BackendSpec, EngineSpec
from frinkbench.engines.engine import Engine, Session, Unable
from frinkbench.engines.identity import Identity, identify
from frinkbench.engines.program import Program, Programs
from frinkbench.engines.recipes import with_recipe
from frinkbench.engines.served.local import Launcher
from frinkbench.engines.steps import backend_step, filled
from frinkbench.errors import Refusal
from frinkbench.model.contender import Timing
from frinkbench.model.metric import QUALITY, Metric
from frinkbench.model.settings import flag_groups, is_flag, overlaid, without_settings
from frinkbench.model.workload import Workload
lazy from frinkbench.engines.served.remote import RemoteSession
lazy from frinkbench.engines.served.started import StartedSession

MAX_CONCURRENCY = 1024
SMALLEST_PROMPT = 16
# Room for the output check's prompt, a chat template and the words that open a decode.
_SMALLEST_CONTEXT, _CONTEXT_MARGIN = 512, 128
_RESERVED = ("--host", "--port", "-m", "--model", "--model-path")


class Needs(NamedTuple):
    """What a server must be started with to run all of a task's tests."""

    model: Path
    backend: str
    slots: int
    context: int
    # The test that sets those sizes, and so the one whose memory the server's is.
    largest: Workload | None = None


class ServerEngine(Engine):
    signature = b"/v1/chat/completions"

    def __init__(self, spec: EngineSpec, programs: Programs) -> None:
        super().__init__(with_recipe(spec), programs)
        if self.spec.url is None and self.spec.start is None:
            raise Refusal(f"{self.name}: a server needs a `url`, a `recipe`, or `start` arguments")
        for word in self.args:
            if (flag := word.partition("=")[0]) in _RESERVED:
                raise Refusal(f"{self.name}: frinkbench sets {flag} itself. Remove it.")

    def _divide(self, program: Program) -> tuple[list[str], list[str]]:
        command, flags = super()._divide(program) if program.command else ([], [])
        start = self.spec.start.args[:1] if self.spec.start else []
        # In `ollama serve`, the recipe has the second word.
        return command[:-1] if command[1:] and command[-1:] == start else command, flags

    @property
    def timing(self) -> Timing:
        return "end-to-end"

    @property
    def address(self) -> str | None:
        return self.spec.url and urlsplit(self.spec.url).netloc

    @property
    def own_words(self) -> set[str]:
        return {"serve", "127.0.0.1", "{port}"}

    @property
    def help_text(self) -> str:
        return "" if self.spec.url else super().help_text

    @cached_property
    def identity(self) -> Identity:
        if self.spec.url:
            return Identity({}, None, False, {}, [])
        return identify(self.program, self.signature, tuple(self.spec.files))

    def check_present(self) -> None:
        variable = self.spec.api_key_env
        if variable and not os.environ.get(variable, "").strip():
            raise Refusal(f"{self.name}: its api_key_env names {variable}, which is not set")
        if self.spec.url is None:
            super().check_present()

    def check_able(self, workload: Workload, backend: str) -> None:
        if workload.n_prompt and workload.depth:
            raise Unable(f"{self.name} is a server, which has no way to skip a prompt's first part")
        if workload.n_gen == 1 or 0 < workload.n_prompt + workload.depth < SMALLEST_PROMPT:
            raise Unable(
                f"{self.name} is a server, and needs a prompt of {SMALLEST_PROMPT} tokens and an "
                "answer of 2 at least"
            )
        if workload.concurrency > MAX_CONCURRENCY:
            raise Unable(f"the limit on requests at once is {MAX_CONCURRENCY:,}")
        if self.spec.url is None:
            self.backend_step(backend)

    def check_gives(self, metric: Metric) -> None:
        if metric is QUALITY:
            raise Unable(f"{self.name} is a server, which gives no perplexity")
        if self.spec.url:
            raise Unable(f"{self.name} is at a URL, so its start cannot be timed")

    def job_env(self, backend: str) -> dict[str, str]:
        return {k: v for k, v in self.spec.start_env.items() if k not in self.spec.env}

    def open(
        self, model: Path, backend: str, repetitions: int, workloads: Sequence[Workload] = ()
    ) -> Session:
        if self.spec.url:
            return RemoteSession(self.spec, str(model), repetitions, self.program.timeout)
        slots = max((workload.concurrency for workload in workloads), default=1)
        longest = max((workload.context for workload in workloads), default=0)
        context = max(-(-(longest + _CONTEXT_MARGIN) // 256) * 256, _SMALLEST_CONTEXT)
        largest = max(workloads, key=lambda test: test.context * test.concurrency, default=None)
        return StartedSession(self, Needs(model, backend, slots, context, largest), repetitions)

    def backend_step(self, backend: str) -> BackendSpec:
        return backend_step(self.spec, backend)

    def launcher(self, needs: Needs, port: str, folder: str) -> Launcher:
        spec, step = self.spec, self.backend_step(needs.backend)
        assert spec.start is not None
        values = needs._asdict() | {"port": port, "folder": folder}
        del values["largest"]
        own = [*spec.start.args, *without_settings(step.args, step.setting_args)]
        args = overlaid(filled(self.name, self._taken(own), values), self.args)
        env = dict(
            zip(spec.start_env, filled(self.name, spec.start_env.values(), values), strict=True)
        )
        # A variable that holds the port or the private folder is not the user's to change.
        forced = {k: env[k] for k, v in spec.start_env.items() if "{port}" in v or "{folder}" in v}
        variables = {**self.program.env, **env, **spec.env, **forced}
        return Launcher([*self.program.command, *args], variables, self.program.root)

    def _taken(self, args: list[str]) -> list[str]:
        """A recipe's flags, less any that this build's help shows it to lack."""
        flags = self.program.flags
        if self.spec.recipe is None or "--port" not in flags:
            return args
        return without_settings(
            args, [flag for flag, _ in flag_groups(args) if is_flag(flag) and flag not in flags]
        )
