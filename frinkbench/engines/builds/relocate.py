"""An engine's paths, moved from the user's checkout to a built copy of it."""

import os
from pathlib import Path
from typing import NamedTuple

from frinkbench.config.engine import BackendSpec, EngineSpec
from frinkbench.engines.builds.pool import BuildFailed
from frinkbench.files import resolved


class Move(NamedTuple):
    """Relative paths start at `root`, which is inside `top`."""

    root: Path
    top: Path
    built: Path

    def engine(self, spec: EngineSpec, name: str) -> EngineSpec:
        backends = spec.backends and {
            backend: own and self._moved(own, required=False)
            for backend, own in spec.backends.items()
        }
        return self._moved(spec, required=True).model_copy(
            update={"name": name, "backends": backends}
        )

    def _moved[Spec: (EngineSpec, BackendSpec)](self, spec: Spec, *, required: bool) -> Spec:
        changes: dict[str, object] = {}
        for key in ("command", "text_command"):
            if words := getattr(spec, key):
                changes[key] = [self._word(word, is_first=not at) for at, word in enumerate(words)]
        is_stuck = spec.command and changes["command"] == spec.command
        if spec.command and is_stuck and (required or self._names_the_checkout(spec.command[0])):
            # Otherwise every revision would run one and the same program, and none would differ.
            raise BuildFailed(
                f"the build made no file that {' '.join(spec.command)!r} names. Give the engine by "
                "its path in the repository, such as build/bin/llama-bench"
            )
        if spec.files:
            changes["files"] = [self._path(name) for name in spec.files]
        if spec.env:
            changes["env"] = {name: self._paths(name, value) for name, value in spec.env.items()}
        return spec.model_copy(update=changes)

    def _names_the_checkout(self, word: str) -> bool:
        return "/" in word and self._inside(word) is not None

    def _word(self, word: str, *, is_first: bool) -> str:
        name, equals, value = word.partition("=")
        if equals and name.isidentifier():
            return f"{name}={self._paths(name, value)}"
        moved = self._path(word)
        # The shell's rule: a first word without a slash is on PATH.
        return moved if os.path.isfile(moved) and ("/" in word or not is_first) else word

    def _paths(self, variable: str, value: str) -> str:
        """Not `BACKEND=cuda`, though the repository has a folder of that name."""
        if "/" not in value and not variable.endswith(("PATH", "DIR")):
            return value
        return ":".join(self._path(part) if part else part for part in value.split(":"))

    def _path(self, name: str) -> str:
        inside = self._inside(name)
        return str(self.built / inside) if inside and (self.built / inside).exists() else name

    def _inside(self, name: str) -> Path | None:
        path = resolved(self.root, name)
        for spelling in (Path(os.path.abspath(path)), path.parent.resolve() / path.name):
            if spelling.is_relative_to(self.top):
                return spelling.relative_to(self.top)
        return None
