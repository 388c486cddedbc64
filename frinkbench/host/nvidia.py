"""NVIDIA cards, through NVML. Without the driver there are none, and that is no error."""

import os
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from functools import cache
from itertools import takewhile
from typing import Any, NamedTuple

lazy import pynvml

# NVML's handle for a card, or for a MIG instance of one.
Card = Any

# Hardware slowdown, software and hardware thermal slowdown, and the power brake. The ordinary
# power cap is left out: a busy card always runs against it.
_THROTTLED = 0x08 | 0x20 | 0x40 | 0x80


class Gpu(NamedTuple):
    """A fact that the card does not report is None."""

    name: str
    compute_capability: str | None
    driver: str | None
    total_bytes: int | None
    reserved_bytes: int | None
    free_bytes: int | None
    bandwidth_bytes_per_second: int | None


class GpuLoad(NamedTuple):
    busy_percent: int | None
    throttled: bool | None


def gpus(cards: Sequence[Card] | None = None) -> list[Gpu]:
    """By default, those that an engine started from here may see."""
    cards = cuda_cards(os.environ) if cards is None else cards
    return list(map(_describe, all_cards() if cards is None else cards))


def cuda_cards(env: Mapping[str, str], chosen: Sequence[int] = ()) -> list[Card] | None:
    """The cards that a CUDA program sees or, of those, the ones with the `chosen` numbers.

    NVML counts along the PCI bus and CUDA puts the fastest first, so among unlike cards a number
    says nothing. Then this is None.
    """
    cards, visible = all_cards(), env.get("CUDA_VISIBLE_DEVICES")
    if not cards:
        return []
    names = {_ask(pynvml.nvmlDeviceGetName, card) for card in cards}
    is_in_bus_order = len(names) == 1 or env.get("CUDA_DEVICE_ORDER") == "PCI_BUS_ID"
    words = None if visible is None else list(map(str.strip, visible.split(",")))
    by_number = bool(chosen) if words is None else any(map(str.isdecimal, words))
    if by_number and not is_in_bus_order:
        return None
    if words is not None:
        # CUDA stops at the first word that is no device.
        cards = list(takewhile(lambda card: card is not None, map(_card_called, words)))
    return [cards[number] for number in chosen if number < len(cards)] if chosen else cards


def cards_at(bus_ids: Iterable[str]) -> list[Card]:
    """Another maker's card at such a place gives none."""
    if not all_cards():
        return []
    found = (_ask(pynvml.nvmlDeviceGetHandleByPciBusId, bus_id) for bus_id in bus_ids)
    return [card for card in found if card is not None]


def gpu_load(handles: Sequence[Card]) -> GpuLoad:
    """The worst of any of these cards."""
    if not handles:
        return GpuLoad(None, None)
    use = [_ask(pynvml.nvmlDeviceGetUtilizationRates, handle) for handle in handles]
    reasons = [_ask(pynvml.nvmlDeviceGetCurrentClocksThrottleReasons, handle) for handle in handles]
    return GpuLoad(
        max((rates.gpu for rates in use if rates), default=None),
        max((bool(mask & _THROTTLED) for mask in reasons if mask is not None), default=None),
    )


def bytes_used_by(pids: Container[int]) -> int:
    """0 where the driver does not say, as inside a container, which numbers processes anew."""
    if not (handles := all_cards()):
        return 0
    # Vulkan counts as graphics, and a process may be in both lists.
    lists = (
        pynvml.nvmlDeviceGetComputeRunningProcesses,
        pynvml.nvmlDeviceGetGraphicsRunningProcesses,
    )
    used = {
        (number, process.pid): process.usedGpuMemory or 0
        for number, handle in enumerate(handles)
        for question in lists
        for process in _ask(question, handle) or ()
        if process.pid in pids
    }
    return sum(used.values())


def _describe(handle: Card) -> Gpu:
    # Only the second version of this call tells the driver's reserve from memory in use.
    memory = _ask(pynvml.nvmlDeviceGetMemoryInfo, handle, pynvml.nvmlMemory_v2)
    # A MIG instance has its own name and memory, and only a share of its card's bandwidth.
    whole = _ask(pynvml.nvmlDeviceGetDeviceHandleFromMigDeviceHandle, handle)
    capability = _ask(pynvml.nvmlDeviceGetCudaComputeCapability, whole or handle)
    bus_bits = None if whole else _ask(pynvml.nvmlDeviceGetMemoryBusWidth, handle)
    megahertz = _ask(pynvml.nvmlDeviceGetMaxClockInfo, handle, pynvml.NVML_CLOCK_MEM)
    return Gpu(
        name=_ask(pynvml.nvmlDeviceGetName, handle) or "unknown NVIDIA card",
        compute_capability=".".join(map(str, capability)) if capability else None,
        driver=_ask(pynvml.nvmlSystemGetDriverVersion),
        total_bytes=memory.total if memory else None,
        reserved_bytes=memory.reserved if memory else None,
        free_bytes=memory.free if memory else None,
        # Two transfers a clock.
        bandwidth_bytes_per_second=bus_bits // 8 * megahertz * 2_000_000
        if bus_bits and megahertz
        else None,
    )


@cache
def all_cards() -> list[Card]:
    # The binding takes longer to import than the driver's control node takes to look for.
    if not any(map(os.path.exists, ("/dev/nvidiactl", "/dev/dxg"))):
        return []
    _ask(pynvml.nvmlInit)
    count = _ask(pynvml.nvmlDeviceGetCount) or 0
    found = (_ask(pynvml.nvmlDeviceGetHandleByIndex, index) for index in range(count))
    return [card for card in found if card is not None]


def _card_called(word: str) -> Card | None:
    cards = all_cards()
    if word.isdecimal():
        return cards[int(word)] if int(word) < len(cards) else None
    # An older name for a MIG instance is `MIG-GPU-uuid/1/0`, and only its card can be found.
    if (start := word.removeprefix("MIG-").partition("/")[0]).startswith("GPU-"):
        uuids = ((card, _ask(pynvml.nvmlDeviceGetUUID, card) or "") for card in cards)
        return next((card for card, uuid in uuids if uuid.startswith(start)), None)
    return _ask(pynvml.nvmlDeviceGetHandleByUUID, word) if word.startswith("MIG-") else None


def _ask(question: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return question(*arguments)
    except pynvml.NVMLError:
        return None
