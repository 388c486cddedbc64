"""One server's address and dialect: how to ask it for a completion."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from frinkbench.config.engine import Protocol
from frinkbench.engines.served import client
from frinkbench.engines.served.reply import BadReply, Reply, read_reply
from frinkbench.files import MIB

_BYTES_A_TOKEN = 4096
# Above this share of a core, answers wait for the client and their times are its own.
_MOST_BUSY, _LONG_ENOUGH_TO_TELL = 0.85, 0.1
_PATHS: dict[Protocol, str] = {
    "completions": "/completions",
    "chat": "/chat/completions",
    "ollama": "/api/generate",
}
# No server has them all, and most ignore those that they lack.
EXTENSIONS: dict[str, Any] = {
    "ignore_eos": True,
    "cache_prompt": False,
    "repeat_penalty": 1.0,
    "repetition_penalty": 1.0,
}


@dataclass
class Endpoint:
    """`base` ends in `/v1`, or in whatever the server has in its place."""

    base: str
    protocol: Protocol
    timeout: float
    model: str = ""
    key: str | None = field(default=None, repr=False)
    # More of a request's body. For Ollama, its `options`.
    extras: Mapping[str, Any] = field(default_factory=dict)

    @property
    def root(self) -> str:
        return self.base.removesuffix("/v1")

    def complete(
        self, prompts: Sequence[str], tokens: int, *, timed: bool = False, skippable: int = 0
    ) -> list[Reply]:
        """All at once. Raises BadReply if any fails, because the survivors' times would flatter."""
        bodies = [json.dumps(self._body(prompt, tokens)).encode() for prompt in prompts]
        url = (self.root if self.protocol == "ollama" else self.base) + _PATHS[self.protocol]
        room = MIB + _BYTES_A_TOKEN * tokens + 8 * len(prompts[0])
        burst = client.send(url, bodies, self._headers, self.timeout, room, skippable)
        replies = list(map(read_reply, burst.exchanges))
        share = burst.cpu_seconds / burst.seconds
        if timed and burst.seconds > _LONG_ENOUGH_TO_TELL and share > _MOST_BUSY:
            raise BadReply(
                f"answers faster than frinkbench can read, which took {share:.0%} of a core. "
                "Lower the concurrency"
            )
        return replies

    def ask(self, url: str, timeout: float | None = None) -> tuple[int, Any]:
        """The status, 0 if there was no answer, and the JSON if it is that. It is never timed."""
        (done,) = client.send(url, [None], self._headers, timeout or self.timeout, MIB).exchanges
        try:
            return done.status, json.loads(b"".join(done.pieces))
        except ValueError, RecursionError:
            return done.status, done.problem

    @property
    def _headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.key}"} if self.key else {}

    def _body(self, prompt: str, tokens: int) -> dict[str, Any]:
        """Greedy, with neutral penalties and no seed, whatever the server's defaults are."""
        neutral = {"temperature": 0, "frequency_penalty": 0, "presence_penalty": 0}
        if self.protocol == "ollama":
            options = {**neutral, "repeat_penalty": 1, "num_predict": tokens, **self.extras}
            whole = {"raw": True, "truncate": False, "shift": False}
            return {"model": self.model, "prompt": prompt, **whole, "options": options}
        chat = {"messages": [{"role": "user", "content": prompt}]}
        return {
            "model": self.model,
            **(chat if self.protocol == "chat" else {"prompt": prompt}),
            **neutral,
            "max_tokens": tokens,
            "stream": True,
            "stream_options": {"include_usage": True},
            **self.extras,
        }
