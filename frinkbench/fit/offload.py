"""Which of a model's tensors and layers llama.cpp's settings put on a card."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from frinkbench.gguf.header import NotUnderstood
from frinkbench.gguf.roles import TensorRole

_LAYER = re.compile(r"blk\.(\d{1,9})\.")


class Offload(NamedTuple):
    """By default, all that llama.cpp ever puts there."""

    # It counts the output as a layer, and fills the card from that end.
    layers: int | None = None
    cpu_expert_layers: int = 0
    # Each pattern, and whether its tensors go to the card. The first that matches decides.
    overrides: tuple[tuple[re.Pattern[str], bool], ...] = ()
    takes_cache: bool = True

    @classmethod
    def of(cls, settings: Mapping[str, str]) -> Offload:
        layers, experts = settings.get("ngl", ""), settings.get("ncmoe", "")
        rules = re.findall(r"([^;\s]+?)=(\w+)", settings.get("ot", ""))
        try:
            overrides = tuple((re.compile(p.lstrip(",")), "CPU" not in to) for p, to in rules)
        except re.error as error:
            raise NotUnderstood(f"the pattern of -ot is not understood: {error}") from error
        return cls(
            int(layers) if layers.isdecimal() else None,
            int(experts)
            if experts.isdecimal()
            else 10**9 * bool({"cmoe", "cpu_moe"} & {*settings}),
            overrides,
            settings.get("nkvo", "0") == "0",
        )

    def has_layer(self, number: int, of: int) -> bool:
        return self.layers is None or number > of - self.layers

    def has_tensor(self, name: str, role: TensorRole, layers: int) -> bool:
        number = int(found[1]) if (found := _LAYER.match(name)) else layers
        for pattern, to_card in self.overrides:
            if pattern.search(name):
                return to_card
        # A table is only looked up in, which the host does.
        if role in ("embedding", "lookup") or (
            role == "experts" and number < self.cpu_expert_layers
        ):
            return False
        return self.has_layer(number, layers)
