"""A target profile: a device's facts, each with its kind and its source."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from frinkbench.config.section import Section, read_section
from frinkbench.errors import Refusal
from frinkbench.fit.sizes import size_text
from frinkbench.gguf.formats import GGML_FORMATS, Format
from frinkbench.model.record import Name
from frinkbench.text import columns

SHIPPED = Path(__file__).parent / "profiles"
ANY_GGUF = "GGUF"

Count = Annotated[int, Field(gt=0)]


class Fact[T](Section):
    value: T
    kind: Literal["architectural", "measured"]
    source: Name


class BlockFormat(Section):
    """A block of `rows` by `columns` values takes `bytes`."""

    name: Name
    rows: Count = 1
    columns: Count
    bytes: Count


class Precision(Section):
    """A rung: the model with its matrices in one format and its vectors in another."""

    name: Name
    matrices: Name
    vectors: Name


class Target(Section):
    product: Fact[Name]
    compute_capability: Fact[Name] | None = None
    total_bytes: Fact[Count]
    reserved_bytes: Fact[Annotated[int, Field(ge=0)]] | None = None
    bandwidth_bytes_per_second: Fact[Count] | None = None
    formats: Fact[list[Name | BlockFormat]] = Field(
        description=f"GGML type names, {ANY_GGUF!r} for all of them, or formats of its own."
    )
    ladder: list[Precision] = Field(
        default=[], description="For a device that converts a model to load it."
    )

    def loadable(self) -> dict[str, Format]:
        formats = {}
        for item in self.formats.value:
            if isinstance(item, BlockFormat):
                formats[item.name] = Format(item.name, item.columns, item.bytes, item.rows)
            elif item == ANY_GGUF:
                formats |= GGML_FORMATS
            elif item.upper() in GGML_FORMATS:
                formats[item.upper()] = GGML_FORMATS[item.upper()]
            else:
                raise ValueError(f"formats: {item!r} is no GGML type. Give its columns and bytes")
        return formats

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        named = {*(rung.matrices, rung.vectors) for rung in self.ladder}
        if unknown := named - self.loadable().keys():
            raise ValueError(f"ladder: {min(unknown)!r} is not among the formats")
        if self.reserved_bytes and self.reserved_bytes.value >= self.total_bytes.value:
            raise ValueError("reserved_bytes is not less than total_bytes")
        return self


def known_targets(bench_dir: Path) -> dict[str, Path]:
    """A user's own profile stands in for a shipped one of the same name."""
    folders = (SHIPPED, bench_dir / "targets")
    return {path.stem: path for folder in folders for path in sorted(folder.glob("*.json"))}


def load_target(name: str, bench_dir: Path) -> Target:
    """By name, or from the path of a profile."""
    known = known_targets(bench_dir)
    path = Path(name) if name.endswith(".json") else known.get(name)
    if path is None:
        raise Refusal(
            f"there is no target {name!r}, only {', '.join(known)}. "
            "Add one with `frinkbench targets --capture NAME`."
        )
    return read_section(Target, path)


def targets_table(bench_dir: Path) -> str:
    rows = [["name", "product", "capability", "total", "reserved", "bandwidth"]]
    for name in known_targets(bench_dir):
        target = load_target(name, bench_dir)
        capability, reserved = target.compute_capability, target.reserved_bytes
        bandwidth = target.bandwidth_bytes_per_second
        rows.append(
            [
                name,
                target.product.value,
                capability.value if capability else "—",
                size_text(target.total_bytes.value),
                size_text(reserved.value) if reserved else "—",
                f"{bandwidth.value / 1e9:,.0f} GB/s" if bandwidth else "—",
            ]
        )
    return columns(rows, range(2, 6))
