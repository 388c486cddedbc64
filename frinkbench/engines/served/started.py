"""A server that frinkbench starts from a recipe, whose log shows what it really did."""

import os
import re
import tempfile
import time
from pathlib import Path

from frinkbench.engines.engine import Batch, CannotRun, Launch, NoDevice
from frinkbench.engines.launched import load_failure
from frinkbench.engines.llama_cpp.build import facts_in_log
from frinkbench.engines.llama_cpp.device import flash_attention, observe_log
from frinkbench.engines.served import ollama, prompts
from frinkbench.engines.served.endpoint import EXTENSIONS, Endpoint
from frinkbench.engines.served.local import LocalServer, free_port
from frinkbench.engines.served.remote import build_of
from frinkbench.engines.served.reply import BadReply, Reply
from frinkbench.engines.served.session import ServedSession
from frinkbench.engines.steps import read_build, read_settings
from frinkbench.errors import CellFailure
from frinkbench.gguf.parts import model_bytes
from frinkbench.host.footprint import Footprint
from frinkbench.model.contender import Build, Server
from frinkbench.model.metric import LOAD_TIME
from frinkbench.model.sample import Serving
from frinkbench.model.workload import Workload
lazy from frinkbench.engines.served.engine import Needs, ServerEngine

_READY_SECONDS = 5


class StartedSession(ServedSession):
    def __init__(self, engine: ServerEngine, needs: Needs, repetitions: int) -> None:
        super().__init__(engine.name, repetitions)
        self._engine, self._needs = engine, needs
        self._folder: tempfile.TemporaryDirectory[str] | None = None
        self._running: tuple[LocalServer, Endpoint] | None = None
        self._described: Launch | None = None
        self._built: dict[str, object] = {}
        self._starts, self._began = 0, 0.0
        self._is_idle: bool | None = None

    def command(self, batch: Batch) -> list[str]:
        return self._engine.launcher(self._needs, "{port}", "{folder}").argv

    def endpoint(self) -> Endpoint:
        self._running = self._running or self._start()
        return self._running[1]

    def run(self, batch: Batch, seed: str = "") -> Launch:
        launch = super().run(batch, seed)
        if self._running is None or self._engine.is_relayed:
            return launch
        footprint = self._running[0].footprint
        footprint.look()
        peak = footprint.peak(model_bytes(self._needs.model))
        return launch.with_memory(peak, self._needs.largest)

    def time_start(self, workload: Workload) -> Launch:
        """Until its first answer, since Ollama loads nothing before it is asked."""
        self.stop()
        with self._failures_named():
            prompt = prompts.prompt(workload.tokens, os.urandom(8).hex())
            (reply,) = self.endpoint().complete([prompt], 1)
            values = {LOAD_TIME.name: [reply.first_token - self._began]}
            return self.describe(reply)._replace(values={workload: values}, serving=None)

    def describe(self, reply: Reply) -> Launch:
        if self._described is None:
            assert self._running is not None
            self._described = self._read_log(self._running[0].log, reply)
        return self._described

    def failure(self, bad: BadReply) -> CellFailure:
        if self._running is None:
            return super().failure(bad)
        so_far = self._running[0].so_far
        if so_far.status is not None:
            self.stop()  # It has died, and the next test needs another.
        never_ran = self._starts == 1 and self._described is None
        return (never_ran and load_failure(self.name, so_far)) or so_far.failure(
            self.name, str(bad)
        )

    def how_built(self) -> dict[str, object]:
        return self._built

    def rest(self, *, may_stay: bool) -> None:
        if self._running and may_stay and self._is_idle is None:
            self._is_idle = self._running[0].is_idle()
        if not (may_stay and self._is_idle):
            self.stop()

    def stop(self) -> None:
        if self._running:
            self._running[0].stop()
        self._running, self._described = None, None
        self._warm.clear()

    def close(self) -> None:
        self.stop()
        if self._folder:
            self._folder.cleanup()

    def _start(self) -> tuple[LocalServer, Endpoint]:
        timeout, port = self._engine.program.timeout, free_port()
        self._folder = self._folder or tempfile.TemporaryDirectory(prefix="frinkbench-")
        endpoint = self._prepare(port, Path(self._folder.name))
        launcher = self._engine.launcher(self._needs, str(port), self._folder.name)
        self._began = time.perf_counter()
        server = LocalServer(self.name, launcher, Footprint(on_gpu=self._needs.backend != "cpu"))
        self._running = server, endpoint
        self._starts += 1
        ready = endpoint.root + (self._engine.spec.ready or "/v1/models")
        if problem := server.wait_until(
            lambda: endpoint.ask(ready, timeout=_READY_SECONDS)[0] == 200, timeout
        ):
            so_far = server.so_far
            self.stop()
            never_ready = CannotRun(f"{self.name} {problem}", so_far.log_tail)
            raise load_failure(self.name, so_far) or never_ready
        return server, endpoint

    def _prepare(self, port: int, folder: Path) -> Endpoint:
        spec, needs = self._engine.spec, self._needs
        model, extras = spec.model or str(needs.model), EXTENSIONS
        if spec.protocol == "ollama":
            ollama.lay_out_store(folder / "models", needs.model)
            model, extras = ollama.MODEL, {"num_gpu": 0} if needs.backend == "cpu" else {}
        base, timeout = f"http://127.0.0.1:{port}/v1", self._engine.program.timeout
        protocol = spec.protocol or "completions"
        return Endpoint(base, protocol, timeout, model, extras=extras | spec.request)

    def _read_log(self, log: str, reply: Reply) -> Launch:
        engine = self._engine
        self._built = facts_in_log(log)
        effective = read_settings(engine.spec.settings, log)
        slots = effective.pop("slots", "")
        server = Server(
            recipe=engine.spec.recipe or "custom",
            slots=int(slots) if slots.isdecimal() else None,
            context=self._needs.context,
        )
        logged = Build(version=effective.pop("version", None))
        builds = logged, read_build(engine.program, engine.spec.version), build_of(reply)
        effective |= flash_attention(log)
        device, proof, bus_ids = self._device(log, effective)
        return Launch(
            self.command(()),
            {},
            next((build for build in builds if build.label), logged),
            effective,
            device,
            proof,
            serving=Serving(start=self._starts),
            server=server,
            bus_ids=bus_ids,
        )

    def _device(
        self, log: str, effective: dict[str, str]
    ) -> tuple[str | None, str | None, tuple[str, ...]]:
        """The cards' names if the log gives them, the proof, and their places on the bus."""
        backend = self._needs.backend
        pattern = self._engine.backend_step(backend).pattern
        found = re.search(pattern, log, re.MULTILINE) if pattern else None
        device = found.groupdict().get("device") if found else None
        if seen := observe_log(log):
            if seen.contradicts(backend):
                kind = CannotRun if seen.backends else NoDevice
                raise kind(f"{self.name} ran on {seen.place}, not {backend}: {seen.proof}")
            effective |= {"ngl": seen.offload} if seen.offload else {}
            return seen.cards or device, seen.proof, seen.bus_ids
        if pattern and found is None:
            raise CannotRun(f"{self.name} did not run on {backend}: its log lacks {pattern}")
        return device, f"its log says {found[0][:100]!r}" if found else None, ()
