"""The fleet file: how to reach each host, and what is different there. It is never published."""

import posixpath
from collections import Counter
from typing import Annotated, Self

from pydantic import Field, model_validator

from frinkbench.config.engine import Argv, EngineSpec, Word
from frinkbench.config.section import Section
from frinkbench.config.suite import ModelEntry, Suite, Text
from frinkbench.errors import Refusal


class FleetHost(Section):
    """One host. `root` and `workdir` are relative to the remote home, and other paths to `root`."""

    ssh: Text = Field(description="An alias from the SSH configuration, or [user@]host[:port].")
    machine: Text | None = Field(
        default=None, description="Published. Tells look-alike hosts apart."
    )
    root: Text = Field(default="~", description="Where the suite's relative paths start from.")
    models: Text | None = Field(
        default=None, description="A folder with every model, by file name."
    )
    subject: Argv | None = Field(default=None, description="Replaces the suite's command.")
    baseline: Argv | None = Field(default=None, description="Likewise, for the only baseline.")
    engines: dict[str, Argv] = Field(default={}, description="Likewise, by an engine's name.")
    backends: list[Text] = Field(
        default=[], description="Only these. By default, all of the suite's."
    )
    target: Text | None = None
    env: dict[Annotated[str, Field(pattern=r"^[A-Za-z_]\w*$")], Word] = {}
    python: Text = Field(default="python3", description="Python 3.15 or later.")
    install: bool = Field(
        default=True, description="False if `python` has frinkbench's dependencies."
    )
    workdir: Text = ".cache/frinkbench-fleet"

    @property
    def target_name(self) -> str | None:
        return self.target and posixpath.basename(self.target).removesuffix(".json")

    def suite_for(self, suite: Suite) -> Suite:
        """Only what the host needs to measure, with paths that hold there."""
        subject, *baselines = suite.engines
        if self.baseline and baselines[1:]:
            raise Refusal("the suite has several baselines, so give each command under `engines`")
        if unknown := self.engines.keys() - {engine.name for engine in suite.engines}:
            raise Refusal(f"engines: the suite has no engine called {min(unknown)!r}")
        changes: dict[str, object] = {
            "subject": self._engine(subject, self.subject),
            "baseline": [self._engine(baseline, self.baseline) for baseline in baselines],
        }
        changes["models"] = [self._model(entry) for entry in suite.models]
        return suite.model_copy(
            update=changes | {"receipts": "receipts", "template": None, "summaries": []}
        )

    def _engine(self, spec: EngineSpec, by_role: list[str] | None) -> EngineSpec:
        command = self.engines.get(spec.name) or by_role
        if command is None:
            return spec
        # The host's command stands for every backend that it runs.
        backends = spec.backends and {
            name: own and own.model_copy(update={"command": None})
            for name, own in spec.backends.items()
        }
        changes = {"command": command} | ({"backends": backends} if backends else {})
        return spec.model_copy(update=changes)

    def _model(self, entry: ModelEntry) -> ModelEntry:
        engines = {name: self._moved(own, "gguf") for name, own in entry.engines.items()}
        moved = self._moved(entry, "gguf", "subject_gguf", "baseline_gguf")
        return moved.model_copy(update={"engines": engines})

    def _moved[S: Section](self, section: S, *keys: str) -> S:
        changes = {
            key: posixpath.join(self.models, posixpath.basename(name))
            for key in keys
            if self.models and (name := getattr(section, key))
        }
        return section.model_copy(update=changes)


class Fleet(Section):
    hosts: Annotated[list[FleetHost], Field(min_length=1, max_length=256)]
    ssh_config: Text | None = Field(default=None, description="In place of ~/.ssh/config.")

    @model_validator(mode="after")
    def _each_host_once(self) -> Self:
        ssh, count = Counter(host.ssh for host in self.hosts).most_common(1)[0]
        if count > 1:
            raise ValueError(f"hosts: {ssh!r} is listed {count} times")
        return self
