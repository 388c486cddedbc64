"""Perplexity on a text, chunk by chunk. It is the same at every run, so it is kept in the cache."""

import math
import re
import tempfile
from collections.abc import Mapping, Sequence
from hashlib import sha256
from itertools import pairwise
from pathlib import Path
from typing import Any

from frinkbench.cache import Store
from frinkbench.engines.launched import SCRATCH, Launches, QualityCommand
from frinkbench.engines.process import Finished
from frinkbench.model.estimate import MIN_ROUNDS
from frinkbench.model.receipt import Divergence

MOST_CHUNKS = 1024
# A chunk's logits take 510 bytes on disk for each word of the vocabulary.
_MOST_CHUNKS_OF_LOGITS = 16
_SCORES_KEPT = 500
_TEXT, _LOGITS = "text.txt", "logits"
_DIVERGENCE_ROW = r"^ *\d+ +(?P<running>\S+) ± .* %$"
_DIVERGENCE = re.compile(r"Mean +KLD: +(-?[\d.]+) .*Same top p: +([\d.]+)", re.DOTALL)


class Scorer:
    """One engine, with the settings that it said it used. Methods raise CellFailure or NoText."""

    def __init__(self, session: Launches, effective: Mapping[str, str], text: str) -> None:
        self._session, self._effective, self._text = session, effective, text
        self._who = f"{session.engine.name}'s perplexity command"
        self._store, self._perplexities = Store("quality"), list[float]()

    @property
    def command(self) -> QualityCommand:
        return self._command(SCRATCH, MOST_CHUNKS)

    def perplexities(self) -> list[float]:
        """Of each chunk."""
        self._perplexities = self._perplexities or self._recall(self._key) or []
        if not self._perplexities:
            with tempfile.TemporaryDirectory() as scratch:
                done = self._run(scratch, MOST_CHUNKS)
            self._perplexities = self._chunks_in(done, self.command.pattern)
        self._keep(self._key, self._perplexities)
        return self._perplexities

    def divergence_from(self, reference: Scorer) -> Divergence | None:
        """None unless both are llama.cpp. Of a short text, it leaves both sides' chunks known."""
        if not (self.command.compares_logits and reference.command.compares_logits):
            return None
        key = self._key and reference._key and f"{self._key} {reference._key}"
        if not (found := self._recall(key)):
            with tempfile.TemporaryDirectory() as scratch:
                logits = "--kl-divergence-base", f"{scratch}/{_LOGITS}"
                theirs = reference._run(scratch, _MOST_CHUNKS_OF_LOGITS, logits)
                reference._note_whole_text(theirs, reference.command.pattern)
                ours = self._run(scratch, _MOST_CHUNKS_OF_LOGITS, (*logits, "--kl-divergence"))
            if (figures := _DIVERGENCE.search(ours.stdout + ours.stderr)) is None:
                raise ours.failure(self._who, "printed no KL divergence")
            self._note_whole_text(ours, _DIVERGENCE_ROW)
            self._keep(key, found := [max(float(figures[1]), 0.0), float(figures[2]) / 100])
        return Divergence(kl=found[0], same_top=found[1])

    @property
    def _key(self) -> str:
        text = sha256(self._text.encode()).hexdigest()
        return self._session.inputs_of(
            [*self.command.argv, text], self._session.engine.quality_tool()
        )

    def _recall(self, key: str) -> Any:
        return self._store.load().get(key)

    def _keep(self, key: str, values: list[float]) -> None:
        if key and key not in (known := self._store.load()):
            self._store.save(dict(list(known.items())[-_SCORES_KEPT:]) | {key: values})

    def _command(self, scratch: str, chunks: int) -> QualityCommand:
        session = self._session
        return session.engine.quality_command(
            session.job, self._effective, f"{scratch}/{_TEXT}", chunks
        )

    def _run(self, scratch: str, chunks: int, more: Sequence[str] = ()) -> Finished:
        Path(scratch, _TEXT).write_bytes(self._text.encode())
        command = self._command(scratch, chunks)
        return self._session.run_tool([*command.argv, *more], self._who, command.env)

    def _note_whole_text(self, done: Finished, pattern: str) -> None:
        if len(chunks := self._chunks_in(done, pattern)) < _MOST_CHUNKS_OF_LOGITS:
            self._perplexities = self._perplexities or chunks

    def _chunks_in(self, done: Finished, pattern: str) -> list[float]:
        found = re.finditer(pattern, f"{done.stdout}\n{done.stderr}", re.MULTILINE)
        groups = [match.groupdict() for match in found][:MOST_CHUNKS]
        if len(groups) < MIN_ROUNDS:
            problem = f"scored {len(groups)} chunks, and an interval needs {MIN_ROUNDS}"
            raise done.failure(self._who, f"{problem}. Is the text too short?")
        try:
            logs = [math.log(float(each.get("running") or each["perplexity"])) for each in groups]
            if "running" in groups[0]:
                sums = [0, *(count * log for count, log in enumerate(logs, 1))]
                logs = [after - before for before, after in pairwise(sums)]
            if not all(-1 < log < 30 for log in logs):
                raise ValueError
        except ValueError:
            raise done.failure(self._who, "printed a perplexity that is no number") from None
        return list(map(math.exp, logs))
