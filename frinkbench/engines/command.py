"""Any engine with a command line: argument templates go in, and patterns read what comes out."""

import re
from collections.abc import Mapping, Sequence

from frinkbench.config.command_line import arguments_start
from frinkbench.config.engine import EngineSpec, Step
from frinkbench.engines.engine import Launch, NoText, Prompt, Unable
from frinkbench.engines.launched import CHUNK_TOKENS, Job, LaunchedEngine, QualityCommand
from frinkbench.engines.llama_cpp.output.rows import plain_text
from frinkbench.engines.process import Finished
from frinkbench.engines.program import Program, Programs
from frinkbench.engines.recipes import read_recipe, with_recipe
from frinkbench.engines.steps import backend_step, filled, read_build, read_settings
from frinkbench.errors import CellFailure, Refusal
from frinkbench.model.contender import Timing
from frinkbench.model.record import MAX_VALUE, MIN_VALUE
from frinkbench.model.settings import (
    is_flag,
    is_setting_flag,
    without_settings,
)
from frinkbench.model.workload import Workload

_RATE_GROUPS = {"rate", "ms", "ms_per_token"}


class CommandEngine(LaunchedEngine):
    def __init__(self, spec: EngineSpec, programs: Programs) -> None:
        super().__init__(with_recipe(spec), programs)
        if self.spec.timing is None:
            raise Refusal(f'{self.name}: say what it times: "timing": "kernels" or "end-to-end"')

    def _divide(self, program: Program) -> tuple[list[str], list[str]]:
        return program.command, []

    @property
    def timing(self) -> Timing:
        return self.spec.timing or "kernels"

    @property
    def settings(self) -> dict[str, str]:
        """Well-known flags at the end of its command count too, though they stay where they are."""
        command = self.spec.command
        tail = command[arguments_start(command, self.program.find) :]
        known = all(map(is_setting_flag, filter(is_flag, tail)))
        return self.spec.chosen(command[: len(self.program.wrappers)], tail if known else ())

    @property
    def own_words(self) -> set[str]:
        recipe = read_recipe("command", self.spec.recipe) if self.spec.recipe else None
        steps = (recipe.prefill, recipe.decode, recipe.text) if recipe else ()
        return {*step.args for step in steps if step}

    def bench_argv(self, job: Job) -> list[str]:
        n_prompt, n_gen, depth, _ = job.batch[0]
        return self._argv(
            self.program.command,
            self._step(job.batch[0]),
            job,
            tokens=n_prompt + n_gen,
            n_prompt=n_prompt,
            n_gen=n_gen,
            depth=depth,
            repetitions=job.repetitions,
        )

    def read(self, job: Job, done: Finished) -> Launch:
        output = plain_text(f"{done.stdout}\n{done.stderr}")
        pattern = re.compile(self._step(job.batch[0]).pattern or "", re.MULTILINE)
        matches = list(pattern.finditer(output))
        if not matches:
            raise done.failure(self.name, f"printed nothing that matches {pattern.pattern}")
        try:
            samples = [self._sample(job, match.groupdict()) for match in matches]
        except (ValueError, ZeroDivisionError) as error:
            raise done.failure(self.name, f"printed an unusable result ({error})") from error
        effective = read_settings(self.spec.settings, output)
        proof, device = None, None
        if wanted := backend_step(self.spec, job.backend).pattern:
            found = re.search(wanted, output, re.MULTILINE)
            if found is None:
                raise self.wrong_device(job, "another device", f"nothing matches {wanted}")
            proof, device = f"its output says {found[0][:100]!r}", found.groupdict().get("device")
        values = {job.batch[0]: {"speed": samples}}
        build = read_build(self.program, self.spec.version)
        return Launch(self.bench_argv(job), values, build, effective, device, proof)

    def text_argv(self, job: Job, effective: Mapping[str, str], prompt: Prompt) -> list[str]:
        if self.spec.text is None:
            raise NoText("its description has no text step")
        command = self.spec.text_command or self.program.command
        return self._argv(command, self.spec.text, job, prompt=prompt.text, tokens=prompt.tokens)

    def quality_tool(self) -> Program:
        if self.spec.quality is None:
            raise Unable(f"{self.name} has no quality step")
        pattern = self.spec.quality.pattern
        if pattern and not re.compile(pattern).groupindex.keys() & {"running", "perplexity"}:
            raise Refusal(
                f"{self.name}: the quality pattern needs the group (?P<running>...) or "
                "(?P<perplexity>...)"
            )
        return self.text_tool or self.program

    def quality_command(
        self, job: Job, effective: Mapping[str, str], text: str, chunks: int
    ) -> QualityCommand:
        tool, step = self.quality_tool(), self.spec.quality
        assert step is not None
        argv = self._argv(tool.command, step, job, text=text, tokens=CHUNK_TOKENS, chunks=chunks)
        return QualityCommand(argv, pattern=step.pattern) if step.pattern else QualityCommand(argv)

    def _step(self, workload: Workload) -> Step:
        step = {"prefill": self.spec.prefill, "decode": self.spec.decode, None: None}[
            workload.phase
        ]
        if step is None:
            raise Unable(f"{self.name} has no step for {workload}")
        groups = re.compile(step.pattern or "").groupindex.keys()
        if "tokens" not in groups or not groups & _RATE_GROUPS:
            raise Refusal(
                f"{self.name}: the {workload.phase} pattern needs the groups (?P<tokens>...) and "
                "one of (?P<rate>...), (?P<ms>...) or (?P<ms_per_token>...)"
            )
        if workload.depth and "depth" not in groups:
            raise Unable(
                f"the {workload.phase} pattern of {self.name} has no group to confirm the depth"
            )
        return step

    def _argv(self, command: Sequence[str], step: Step, job: Job, **values: object) -> list[str]:
        values |= {
            "model": job.model,
            "model_folder": job.model.parent,
            "model_name": job.model.name,
        }
        values |= {"backend": job.backend, "words": _words}
        backend = backend_step(self.spec, job.backend)
        words = (*command, *step.args, *without_settings(backend.args, backend.setting_args))
        return [*filled(self.name, words, values), *self.args]

    def _sample(self, job: Job, found: Mapping[str, str | None]) -> float:
        tokens, depth = int(found["tokens"] or 0), int(found.get("depth") or 0)
        prefill = job.batch[0].phase == "prefill"
        # Decoding from an empty context takes one token to start from, in every engine.
        primed = not prefill and depth == 1 and job.batch[0].depth == 0
        reported = Workload(tokens * prefill, tokens * (not prefill), 0 if primed else depth)
        self.check_work(job, [str(reported) or "no tokens"])
        if int(found.get("cached") or 0):
            raise CellFailure(f"{self.name} took {found['cached']} tokens from its prompt cache")
        if per_token := found.get("ms_per_token"):
            rate = 1000 / float(per_token)
        elif total := found.get("ms"):
            rate = 1000 * tokens / float(total)
        else:
            rate = float(found.get("rate") or 0)
        if self.spec.counts_first_token and not prefill:
            rate *= (tokens - 1) / tokens
        if not MIN_VALUE < rate < MAX_VALUE:
            raise ValueError(f"a rate of {rate:g}")
        return rate


def _words(count: int) -> str:
    """Text that common tokenizers turn into exactly `count` tokens."""
    return " ".join(["a"] * count)
