"""Choose a budget, and plan against it."""

from collections.abc import Mapping
from pathlib import Path

from frinkbench.errors import Refusal
from frinkbench.fit.budget import given_budget, host_budget, target_budget
from frinkbench.fit.plan import Plan, plan_fit
from frinkbench.fit.sizes import parse_size
from frinkbench.gguf.traffic import cache_types
lazy from frinkbench.fit.target import load_target


def fit(
    models: list[Path],
    context: int,
    cache: Mapping[str, str],
    *,
    target: str | None,
    memory: str | None,
    ladder: bool,
    bench_dir: Path,
) -> Plan:
    if target is not None and memory is not None:
        raise Refusal("give --target or --memory, not both")
    types = cache_types(cache)
    if target is not None:
        profile = load_target(target, bench_dir)
        budget = target_budget(target, profile)
        return plan_fit(models, budget, context, types, ladder=ladder, target=profile)
    here = host_budget() if memory is None else given_budget(parse_size(memory))
    assert here is not None
    return plan_fit(models, here, context, types, ladder=ladder)
