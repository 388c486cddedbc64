"""Timed requests to a server, and the checks that make their times worth something."""

import os
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from frinkbench.engines.engine import Batch, Completion, Launch, NoText, Prompt, Session, Values
from frinkbench.engines.served import prompts
from frinkbench.engines.served.endpoint import Endpoint
from frinkbench.engines.served.figures import figures, most_at_once
from frinkbench.engines.served.reply import BadReply, Reply
from frinkbench.errors import CellFailure
from frinkbench.model.sample import Serving
from frinkbench.model.workload import Workload

# Two prompts may begin with the same few words by chance.
_CACHED_BY_CHANCE = 4
# Ollama counts some tens of milliseconds as loading even when the model is loaded.
_LOADING_SECONDS = 0.3
_WARM_UP_TOKENS = 4
_SKIM_FROM, _SKIPPED_SHARE = 16, 0.85
# More than a token that opens every text is a chat template.
_RAW_OVERHEAD = 2


class ServedSession(Session):
    def __init__(self, name: str, repetitions: int) -> None:
        self.name, self._repetitions = name, repetitions
        self._sizer: prompts.Sizer | None = None
        # For each test that has been warmed up, the bytes of an answer that need not be timed.
        self._warm: dict[Workload, int] = {}

    @abstractmethod
    def endpoint(self) -> Endpoint:
        """Of a server that is ready. Raises CellFailure or BadReply."""

    @abstractmethod
    def describe(self, reply: Reply) -> Launch:
        """A launch without values. Raises CellFailure if it ran on the wrong device."""

    def batches(self, workloads: Sequence[Workload]) -> list[Batch]:
        return [(workload,) for workload in workloads]

    def run(self, batch: Batch, seed: str = "") -> Launch:
        (workload,) = batch
        with self._failures_named():
            endpoint = self.endpoint()
            # Untimed, and wakes a server that unloads its model when idle or when another is asked.
            (woken,) = endpoint.complete([prompts.short_prompt(_nonce())], 1)
            launch = self.describe(woken)
            if workload not in self._warm:
                warm_up = self._prompts(workload, _nonce())
                tokens = min(max(workload.n_gen, 1), _WARM_UP_TOKENS)
                self._warm[workload] = _skippable(workload, endpoint.complete(warm_up, tokens))
            bursts = [self._timed(workload, f"{seed} {n}") for n in range(self._repetitions)]
            values: Values = {}
            for replies in bursts:
                for metric, value in figures(workload, replies).items():
                    values.setdefault(metric, []).append(value)
        everything = [*replies for replies in bursts]
        serving = Serving(
            start=launch.serving.start if launch.serving else None,
            at_once=max(map(most_at_once, bursts)) if workload.n_gen else None,
            cache_reported=all(reply.cached_tokens is not None for reply in everything),
            speculated=any(reply.speculated for reply in everything),
        )
        return launch._replace(values={workload: values}, serving=serving)

    def complete(self, prompt: Prompt, effective: Mapping[str, str]) -> Completion:
        with self._failures_named():
            (reply,) = self.endpoint().complete([prompt.text], prompt.tokens)
            text = " ".join("".join(reply.texts).split())
            if prompt.expected not in text and self._sized().overhead > _RAW_OVERHEAD:
                raise NoText("it puts every prompt into a chat template")
        return Completion([], text)

    def _timed(self, workload: Workload, seed: str) -> list[Reply]:
        texts = self._prompts(workload, seed)
        replies = self.endpoint().complete(
            texts, max(workload.n_gen, 1), timed=True, skippable=self._warm[workload]
        )
        for reply in replies:
            self._check(workload, reply)
        return replies

    def _check(self, workload: Workload, reply: Reply) -> None:
        if size := workload.n_prompt or workload.depth:
            _, counted = self._sized().words_for(size, _ending(workload))
            if abs(reply.prompt_tokens - counted) > max(1, counted / 100):
                raise BadReply(f"took {reply.prompt_tokens:,} tokens of a prompt of {counted:,}")
        if workload.n_gen and reply.output_tokens != workload.n_gen:
            raise BadReply(
                f"wrote {reply.output_tokens:,} tokens when asked for {workload.n_gen:,}"
            )
        if (reply.cached_tokens or 0) > self._sized().overhead + _CACHED_BY_CHANCE:
            raise BadReply(f"took {reply.cached_tokens:,} tokens of a new prompt from its cache")
        if reply.load_seconds > _LOADING_SECONDS:
            raise BadReply(f"spent {reply.load_seconds:.1f} s of a timed request loading the model")

    def _prompts(self, workload: Workload, seed: str) -> list[str]:
        seeds = [f"{seed} {workload} {number}" for number in range(workload.concurrency)]
        if not (size := workload.n_prompt or workload.depth):
            return list(map(prompts.short_prompt, seeds))
        words, _ = self._sized().words_for(size, _ending(workload))
        return [prompts.prompt(words, seed, _ending(workload)) for seed in seeds]

    def _sized(self) -> prompts.Sizer:
        def count(words: int, ending: str) -> int:
            (reply,) = self.endpoint().complete([prompts.prompt(words, _nonce(), ending)], 1)
            return reply.prompt_tokens

        self._sizer = self._sizer or prompts.Sizer(count)
        return self._sizer

    @contextmanager
    def _failures_named(self) -> Iterator[None]:
        try:
            yield
        except BadReply as bad:
            raise self.failure(bad) from bad

    def failure(self, bad: BadReply) -> CellFailure:
        return CellFailure(f"{self.name} {bad}")


def _skippable(workload: Workload, warm_up: list[Reply]) -> int:
    """Only of many streams, from a server that sends a chunk for each token."""
    is_regular = all(len(r.texts) == r.output_tokens and not r.speculated for r in warm_up)
    if workload.concurrency < _SKIM_FROM or not is_regular:
        return 0
    return int(_SKIPPED_SHARE * workload.n_gen * min(reply.chunk_bytes for reply in warm_up))


def _ending(workload: Workload) -> str:
    return prompts.OPENING if workload.n_gen else ""


def _nonce() -> str:
    return os.urandom(8).hex()
