"""One engine as it was built, configured and run."""

from typing import Literal

from pydantic import Field

from frinkbench.model.record import Name, Record

Timing = Literal["kernels", "end-to-end"]
Outcome = Literal["same", "differs", "unchecked"]
BuildKey = tuple[str, int, str, str]


class Revision(Record):
    """The source that an engine was built from."""

    commit: Name
    branch: str | None = None
    dirty: bool | None = None


class Build(Record):
    """One build of an engine. `digest` covers its own files; `files` adds every library loaded."""

    version: str | None = None
    commit: str | None = None
    number: int | None = None
    backends: str | None = None
    digest: str | None = None
    files: dict[str, str] | None = None
    revision: Revision | None = None
    cpu_features: dict[str, bool] | None = Field(
        default=None, description="Whether each instruction set is compiled in, as far as known."
    )
    gpu_architectures: list[int] | None = None
    traits: list[Literal["debug", "asserts", "sanitizer"]] | None = None

    @property
    def label(self) -> str | None:
        return self.version or self.commit or (self.digest[:8] if self.digest else None)

    @property
    def true_number(self) -> int | None:
        """llama-bench is younger than build 1000, so a lower number comes from a shallow clone."""
        return self.number if (self.number or 0) >= 1000 else None

    @property
    def key(self) -> BuildKey:
        """Equal for two runs of one build."""
        return (self.label or "", self.number or 0, self.backends or "", self.digest or "")


class ModelFile(Record):
    """A model as one engine loaded it. Of a split model, the size and hash cover every part."""

    name: str
    size_bytes: int | None = None
    sha256: str | None = None
    vocabulary: str | None = Field(default=None, description="A digest of its tokenizer.")


class Server(Record):
    """An engine that was measured over HTTP. It never holds an address."""

    recipe: str | None = Field(description="What frinkbench started it from; null for a URL.")
    slots: int | None = None
    context: int | None = None


class OutputCheck(Record):
    """Whether the engine continued a predictable prompt in the known way."""

    outcome: Outcome
    reason: str | None = None
    expected: str | None = None
    argv: list[str] | None = None
    text: str | None = None


class Contender(Record):
    """One engine as it ran. Other chosen settings, or another model file, make another cell."""

    name: Name
    build: Build
    model: ModelFile | None = None
    timing: Timing | None = None
    server: Server | None = None
    chosen: dict[str, str] = Field(default_factory=dict, description="What the user set.")
    tags: dict[str, str] = Field(
        default_factory=dict,
        description="For each chosen value not known to be public, a digest of it as given.",
    )
    local: tuple[str, ...] = Field(
        default=(), description="The chosen settings that it inherited from the shell."
    )
    host_command: bool = Field(
        default=False, description="Whether a fleet file may have replaced the suite's command."
    )
    effective: dict[str, str] = Field(
        default_factory=dict, description="What the engine says that it used."
    )
    env: dict[str, str] = Field(default_factory=dict)
    device_proof: str | None = Field(default=None, description="How the backend was confirmed.")
    output: OutputCheck | None = None
    handicap_intended: bool = False

    @property
    def exact_settings(self) -> dict[str, str]:
        """Equal for two runs only if the same values were given, whatever is shown of them."""
        return self.chosen | self.tags
