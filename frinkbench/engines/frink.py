"""frink, read through the receipt that every version of `frink bench` can write."""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field, ValidationError

from frinkbench.engines.engine import Batch, Launch, NoDevice, NoText, Prompt, Unable
from frinkbench.engines.launched import (
    CHUNK_TOKENS,
    SCRATCH,
    Job,
    LaunchedEngine,
    QualityCommand,
)
from frinkbench.engines.process import Finished
from frinkbench.engines.program import Program
from frinkbench.errors import field_problems
from frinkbench.files import MIB, read_bytes
from frinkbench.model.backends import backend_name
from frinkbench.model.contender import Build
from frinkbench.model.record import Value
from frinkbench.model.settings import chosen_settings, flag_groups, setting_name
from frinkbench.model.workload import Workload, canonical_test

_RESERVED = "-m --model -p --n-prompt -n --n-gen -d --n-depth -pg -r --repetitions --receipt"
_RECEIPT = "receipt.json"
# Its help cannot say: frink rewrites a flag such as `-pg` to a long one, and lists only that.
_SINCE = {"-d": (0, 52), "-pg": (0, 53)}
# Settings that the output check gives `frink run` anyway, and so must not give twice.
_RUN_SPELLINGS = {
    "c": "-c",
    "ctx_size": "-c",
    "ngl": "-ngl",
    "threads": "-t",
    "type_k": "--ctk",
    "type_v": "--ctk",
}


class _Test(BaseModel):
    test: str
    frink_samples: Annotated[list[Value], Field(min_length=1)]


class _Report(BaseModel):
    frink_version: str
    backend_active: str
    accelerator: str | None = None
    threads: int | None = None
    tests: Annotated[list[_Test], Field(min_length=1)]


class Frink(LaunchedEngine):
    signature = b"frink_tps"
    warms_up = True
    help_args = ("bench", "--help")
    how_to_get = "Get it with `cargo install frink-cli --locked`"

    def _divide(self, program: Program) -> tuple[list[str], list[str]]:
        command, args = super()._divide(program)
        return command[:-1] if command[1:][-1:] == ["bench"] else command, args

    @property
    def own_words(self) -> set[str]:
        return {"bench", "run", "perplexity", f"{SCRATCH}/{_RECEIPT}"}

    def usual_backend(self) -> str | None:
        return "cpu" if self._has_only_cpu else None

    def how_built(self) -> dict[str, object]:
        """frink picks its kernels as it starts. cargo keeps a debug build in a folder so named."""
        is_debug = any(path.parts[-2:] == ("debug", "frink") for path in self.identity.hashes)
        return {"traits": ["debug"]} if is_debug else {}

    def check_device(self, backend: str) -> None:
        if backend != "cpu" and self._has_only_cpu:
            raise NoDevice(f"{self.name} lists no device but the CPU")

    @property
    def _has_only_cpu(self) -> bool:
        return self.program.ask("--list-devices").stdout.split() == ["Available", "devices:", "CPU"]

    def batches(self, workloads: Sequence[Workload]) -> list[Batch]:
        """One launch takes one prefill and one decode, at one depth."""
        batches: list[list[Workload]] = []
        for workload in workloads:
            partners = (b for b in batches if len(b) == 1 and _can_share(b[0], workload))
            if batch := next(partners, None):
                batch.append(workload)
            else:
                batches.append([workload])
        return list(map(tuple, batches))

    def bench_argv(self, job: Job) -> list[str]:
        self.refuse_reserved(_RESERVED)
        first = job.batch[0]
        n_prompt, n_gen = sum(t.n_prompt for t in job.batch), sum(t.n_gen for t in job.batch)
        sizes = {"-p": str(n_prompt), "-n": str(n_gen)}
        if first.phase is None:
            sizes = {"-p": "0", "-n": "0", "-pg": f"{n_prompt},{n_gen}"}
        if first.depth:
            sizes["-d"] = str(first.depth)
        for flag in sizes.keys() & _SINCE.keys():
            if self._version and self._version < _SINCE[flag]:
                since = ".".join(map(str, _SINCE[flag]))
                raise Unable(f"{self.name} has no {flag} flag before version {since}")
        offload = [] if "ngl" in chosen_settings(self.args) else ["--n-gpu-layers", _layers(job)]
        return [
            *(*self.program.command, "bench", *self.args, "-m", str(job.model)),
            *(*size for size in sizes.items()),
            *("-r", str(job.repetitions), *offload, "--backend-label", job.backend),
            # frink's own guard would take the previous launch for someone else's load.
            *("--max-load", "0", "--receipt", f"{job.scratch}/{_RECEIPT}"),
        ]

    def read(self, job: Job, done: Finished) -> Launch:
        try:
            report = _Report.model_validate_json(read_bytes(Path(job.scratch, _RECEIPT), 4 * MIB))
        except OSError as error:
            raise done.failure(self.name, "wrote no result") from error
        except ValidationError as error:
            problem = f"wrote an unusable result ({field_problems(error)[0]})"
            raise done.failure(self.name, problem) from error
        tests = [canonical_test(test.test) for test in report.tests]
        rates = {name: test.frink_samples for name, test in zip(tests, report.tests, strict=True)}
        self.check_work(job, tests, list(map(len, rates.values())))
        proof = f"it reports {report.backend_active} as its active backend"
        if backend_name(report.backend_active) != job.backend:
            raise self.wrong_device(job, backend_name(report.backend_active), proof)
        effective = {"ngl": "0" if job.backend == "cpu" else "all"}
        if report.threads:
            effective["threads"] = str(report.threads)
        if cache := self._cache_type():
            effective |= {"type_k": cache, "type_v": cache}
        build = Build(version=report.frink_version)
        values = {workload: {"speed": rates[str(workload)]} for workload in job.batch}
        argv = self.bench_argv(job._replace(scratch=SCRATCH))
        return Launch(argv, values, build, effective, report.accelerator, proof)

    def text_argv(self, job: Job, effective: Mapping[str, str], prompt: Prompt) -> list[str]:
        tool = self.text_tool
        argv = [*tool.command, "-m", str(job.model), "-p", prompt.text, "-n", str(prompt.tokens)]
        argv += ["--no-cnv", "--temp", "0", "--repeat-penalty", "1.0"]
        argv += ["-dev", "none"] if job.backend == "cpu" else []
        timed = {
            "-c": "512",
            "-ngl": _layers(job),
            "-t": effective.get("threads"),
            "--ctk": self._cache_type(),
        }
        for flag, values in flag_groups(self.args):
            if spelling := _RUN_SPELLINGS.get(setting_name(flag)):
                timed[spelling] = " ".join(values)
            elif tool.flags and flag not in tool.flags:
                raise NoText(f"its text command does not take {flag}")
            else:
                argv += [flag, *values]
        return argv + [*(flag, value) for flag, value in timed.items() if value]

    def quality_tool(self) -> Program:
        return self.program

    def quality_command(
        self, job: Job, effective: Mapping[str, str], text: str, chunks: int
    ) -> QualityCommand:
        """It has no flags for settings, and reads the variables that `frink bench` sets itself."""
        argv = [*self.program.command, "perplexity", "-m", str(job.model), "-f", text]
        env = dict.fromkeys(("FRINK_METAL", "FRINK_CUDA"), "0" if job.backend == "cpu" else "auto")
        env |= {"FRINK_CTK": cache} if (cache := self._cache_type()) else {}
        return QualityCommand([*argv, "-c", str(CHUNK_TOKENS), "--chunks", str(chunks)], env)

    @cached_property
    def text_tool(self) -> Program:
        return self.program.sibling(self.spec.text_command or [*self.program.command, "run"])

    @property
    def _version(self) -> tuple[int, ...]:
        found = re.match(r"\S+ (\d+)\.(\d+)", self.program.ask("--version").stdout)
        return tuple(map(int, found.groups())) if found else ()

    def _cache_type(self) -> str | None:
        return chosen_settings(self.args).get("type_k") or self.program.env.get("FRINK_CTK")


def _can_share(one: Workload, other: Workload) -> bool:
    return one.depth == other.depth and {one.phase, other.phase} == {"prefill", "decode"}


def _layers(job: Job) -> str:
    return "0" if job.backend == "cpu" else "999"
