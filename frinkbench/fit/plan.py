"""Walk a ladder, best precision first, to the first rung that the device can load and that fits."""

from bisect import bisect_right
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from frinkbench.errors import Refusal
from frinkbench.fit.budget import Budget
from frinkbench.fit.ladder import Rung, common_rungs, device_rungs, file_rungs
from frinkbench.fit.offload import Offload
from frinkbench.gguf.attention import (
    CELL_PADDING,
    MICRO_BATCH,
    CacheTypes,
    KvCache,
    kv_cache,
    padded,
)
from frinkbench.gguf.header import Header, NotUnderstood, read_model
from frinkbench.gguf.hyperparameters import Hyperparameters
from frinkbench.gguf.roles import active_bytes, tensor_roles
lazy from frinkbench.fit.target import Target

MAX_CONTEXT = 1 << 32
# For each pair of a batch's token and a cached one: the attention mask and its copies.
_MASK_BYTES = 12
_NO_CACHE = KvCache([], 0, is_exact=True)
_WINDOWS_UNKNOWN = "the header does not say which layers keep to its window, so this is the most"


class Cost(NamedTuple):
    """Where `unknown` says why the KV cache is not known, the need leaves it out."""

    name: str
    weights_bytes: int
    kv_bytes: int | None
    reserve_bytes: int
    need_bytes: int
    spare_bytes: int
    fits: bool | None
    max_context: int
    trained_context: int | None
    active_bytes_per_token: int
    estimate: bool
    cannot_load: list[str]
    # Weights and cache that stay in the host's memory, beside a card.
    host_bytes: int
    unknown: str | None


class Plan(NamedTuple):
    budget: Budget
    context: int
    rungs: list[Cost]

    @property
    def chosen(self) -> Cost | None:
        return next((rung for rung in self.rungs if rung.fits and not rung.cannot_load), None)


def plan_fit(
    models: list[Path],
    budget: Budget,
    context: int,
    types: CacheTypes,
    *,
    ladder: bool = False,
    target: Target | None = None,
    offload: Offload | None = None,
) -> Plan:
    # Each part of a split model leads to the same first part.
    headers = list({header.path.resolve(): header for header in map(read_model, models)}.values())
    files = file_rungs(headers)
    rungs: Iterable[Rung] = files
    if target and target.ladder:
        if len(headers) > 1:
            raise Refusal("this target converts one model to formats of its own. Give one file.")
        rungs = device_rungs(headers[0], target)
    elif ladder:
        if len(headers) > 1:
            raise Refusal("--ladder takes one model. Several files are a ladder already.")
        rungs = common_rungs(headers[0])
    offload = offload or (Offload() if budget.is_card else None)
    return Plan(budget, context, [_cost(rung, budget, context, types, offload) for rung in rungs])


def _cost(
    rung: Rung, budget: Budget, context: int, types: CacheTypes, offload: Offload | None
) -> Cost:
    header, sizes, roles = rung.header, rung.sizes, tensor_roles(rung.header)
    whole_cache, unknown = _cache_or_why_not(header, types)
    cache, weights = whole_cache or _NO_CACHE, sum(sizes)
    if offload:
        layers = Hyperparameters(header).layers
        tensors = zip(header.tensors, roles, sizes, strict=True)
        weights = sum(size for t, role, size in tensors if offload.has_tensor(t.name, role, layers))
        cache = _on_card(cache, offload, layers)
    fixed_reserve = budget.process_bytes + _batch_bytes(header)

    def reserve(tokens: int) -> int:
        return fixed_reserve + _MASK_BYTES * MICRO_BATCH * padded(tokens)

    def need(tokens: int) -> int:
        return weights + cache.allocated(tokens) + reserve(tokens)

    # Without the cache, the need is too low. With every layer at its full size, it is too high.
    fits = need(context) <= budget.bytes
    is_known = (
        unknown is None or (fits and whole_cache) or weights + reserve(context) > budget.bytes
    )
    contexts = range(CELL_PADDING, MAX_CONTEXT + 1, CELL_PADDING)
    return Cost(
        name=rung.name,
        weights_bytes=weights,
        kv_bytes=cache.allocated(context) if whole_cache else None,
        reserve_bytes=reserve(context),
        need_bytes=need(context),
        spare_bytes=budget.bytes - need(context),
        fits=fits if is_known else None,
        max_context=CELL_PADDING
        * bisect_right(contexts, budget.bytes, key=need)
        * bool(whole_cache),
        trained_context=Hyperparameters(header).number("context_length", 0) or None,
        active_bytes_per_token=active_bytes(header, roles, sizes),
        estimate=rung.estimate,
        cannot_load=sorted({f.name for f in rung.formats if not budget.can_load(f)}),
        host_bytes=sum(sizes)
        - weights
        + (whole_cache or cache).allocated(context)
        - cache.allocated(context),
        unknown=unknown,
    )


def _cache_or_why_not(header: Header, types: CacheTypes) -> tuple[KvCache | None, str | None]:
    try:
        cache = kv_cache(header, types)
    except NotUnderstood as problem:
        return None, str(problem)
    return cache, None if cache.is_exact else _WINDOWS_UNKNOWN


def _on_card(cache: KvCache, offload: Offload, layers: int) -> KvCache:
    if not offload.takes_cache:
        return _NO_CACHE
    return cache._replace(layers=[x for x in cache.layers if offload.has_layer(x.number, layers)])


def _batch_bytes(header: Header) -> int:
    """One batch's logits and widest activations, as 32-bit floats."""
    model = Hyperparameters(header)
    tables = (tensor.shape for tensor in header.tensors if tensor.name == "token_embd.weight")
    vocabulary = max(next(tables, ()), default=0)
    experts = model.number("expert_feed_forward_length", 0) * model.number("expert_used_count", 0)
    inner = max(*model.per_layer("feed_forward_length", [0] * model.layers), experts)
    return 4 * MICRO_BATCH * (vocabulary + 4 * model.number("embedding_length", 0) + 3 * inner)
