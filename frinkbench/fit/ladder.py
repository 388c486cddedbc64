"""Rungs: a model's tensors as a file stores them, or as another precision would."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from frinkbench.gguf.formats import GGML_FORMATS, Format
from frinkbench.gguf.header import Header, Tensor
from frinkbench.gguf.hyperparameters import Hyperparameters
from frinkbench.gguf.roles import TensorRole, tensor_roles
lazy from frinkbench.fit.target import Target


class Rung(NamedTuple):
    """`formats` has one item for each of the header's tensors."""

    name: str
    header: Header
    formats: list[Format]
    estimate: bool

    @property
    def sizes(self) -> list[int]:
        stored = zip(self.formats, self.header.tensors, strict=True)
        return [format.bytes_for(tensor.shape) for format, tensor in stored]


class _Mix(NamedTuple):
    """What llama-quantize gives most matrices, the output, and the most sensitive kinds."""

    most: str
    output: str
    sensitive: str | None = None
    some_layers: bool = False


_COMMON = {
    "F16": _Mix("F16", "F16"),
    "Q8_0": _Mix("Q8_0", "Q8_0"),
    "Q6_K": _Mix("Q6_K", "Q6_K"),
    "Q5_K_M": _Mix("Q5_K", "Q6_K", "Q6_K", some_layers=True),
    "Q4_K_M": _Mix("Q4_K", "Q6_K", "Q6_K", some_layers=True),
    "Q4_0": _Mix("Q4_0", "Q6_K"),
    "Q3_K_M": _Mix("Q3_K", "Q6_K", "Q4_K"),
    "Q2_K": _Mix("Q2_K", "Q6_K", "Q3_K"),
}
# For rows that do not divide into blocks of 256.
_FALLBACK = {"Q2_K": "Q4_0", "Q3_K": "Q4_0", "Q4_K": "Q5_0", "Q5_K": "Q5_1", "Q6_K": "Q8_0"}
_SENSITIVE = re.compile(r"blk\.(\d{1,9})\.(attn_v|attn_qkv|attn_output|ffn_down\w*)\.weight")


def file_rungs(headers: list[Header]) -> list[Rung]:
    """Best precision first, by bits a weight."""
    unique = len({header.path.name for header in headers}) == len(headers)
    rungs = [
        Rung(h.path.name if unique else str(h.path), h, [t.format for t in h.tensors], False)
        for h in headers
    ]
    return sorted(rungs, key=_bytes_per_value, reverse=True)


def _bytes_per_value(rung: Rung) -> float:
    return sum(rung.sizes) / max(sum(tensor.values for tensor in rung.header.tensors), 1)


def common_rungs(header: Header) -> Iterator[Rung]:
    tensors = list(zip(header.tensors, tensor_roles(header), strict=True))
    layers = Hyperparameters(header).layers
    for name, mix in _COMMON.items():
        yield Rung(name, header, [_quantised(*tensor, mix, layers) for tensor in tensors], True)


def device_rungs(header: Header, target: Target) -> Iterator[Rung]:
    formats = target.loadable()
    for rung in target.ladder:
        names = (rung.matrices if len(t.shape) > 1 else rung.vectors for t in header.tensors)
        yield Rung(rung.name, header, [formats[name] for name in names], True)


def _quantised(tensor: Tensor, role: TensorRole, mix: _Mix, layers: int) -> Format:
    if len(tensor.shape) < 2 or re.search(
        r"ffn_gate_inp|ssm_conv|position_embd|bias$", tensor.name
    ):
        return GGML_FORMATS["F32"]
    name = mix.output if role == "output" else _boosted(tensor.name, mix, layers) or mix.most
    for candidate in (name, _FALLBACK.get(name, name)):
        if tensor.shape[0] % GGML_FORMATS[candidate].columns == 0:
            return GGML_FORMATS[candidate]
    return GGML_FORMATS["F16"]


def _boosted(name: str, mix: _Mix, layers: int) -> str | None:
    match = _SENSITIVE.fullmatch(name)
    if match is None:
        return None
    if mix.some_layers:
        # The first and last eighth of the layers, and every third between.
        layer, first, last = int(match[1]), layers // 8, 7 * layers // 8
        if match[2] == "attn_output" or (first <= layer < last and (layer - first) % 3 != 2):
            return None
    return mix.sensitive
