"""How much memory there is to fill, and the arithmetic behind that figure."""

from collections.abc import Mapping
from typing import NamedTuple

from frinkbench.files import MIB
from frinkbench.fit.sizes import size_text
from frinkbench.gguf.formats import GGML_FORMATS, Format
from frinkbench.host import nvidia
from frinkbench.host.memory import available_bytes, metal_working_set_bytes
from frinkbench.host.system import IS_MAC
lazy from frinkbench.fit.target import Target

# An engine's code, vocabulary and threads; on CUDA, its context and kernels.
PROCESS_BYTES, CUDA_PROCESS_BYTES = 128 * MIB, 512 * MIB


class Budget(NamedTuple):
    bytes: int
    arithmetic: str
    process_bytes: int = PROCESS_BYTES
    formats: Mapping[str, Format] = GGML_FORMATS
    # Whether it is a card's own memory, beside which the host's holds what is not offloaded.
    is_card: bool = False

    def can_load(self, format: Format) -> bool:
        """A device that loads every known GGML type is taken to load a newer one too."""
        return format.name in self.formats or self.formats.keys() >= GGML_FORMATS.keys()


def given_budget(size: int) -> Budget:
    return Budget(size, "as given by --memory")


def target_budget(name: str, target: Target) -> Budget:
    total = target.total_bytes.value
    reserved = target.reserved_bytes.value if target.reserved_bytes else 0
    less = f"{size_text(reserved)} reserved" if target.reserved_bytes else "an unknown reserve"
    return Budget(
        total - reserved,
        f"{name} ({target.product.value}): {size_text(total)} total − {less}",
        CUDA_PROCESS_BYTES if target.compute_capability else PROCESS_BYTES,
        target.loadable(),
        is_card=target.compute_capability is not None,
    )


def host_budget(backend: str | None = None, used: list[nvidia.Card] | None = None) -> Budget | None:
    """What is free now. By default on the GPU, if any. None where a GPU's memory cannot be read."""
    cards = nvidia.gpus(used if backend is None else used or [])
    if free := sum(card.free_bytes or 0 for card in cards):
        names = " + ".join(card.name for card in cards)
        return Budget(free, f"free now on {names}", CUDA_PROCESS_BYTES * len(cards), is_card=True)
    available = available_bytes()
    if backend == "metal" or (backend is None and IS_MAC):
        limit = metal_working_set_bytes()
        both = f"{size_text(available)} available now and Metal's limit of {size_text(limit)}"
        return Budget(min(available, limit), f"the lesser of {both}")
    return Budget(available, "available now on this machine") if backend in (None, "cpu") else None
