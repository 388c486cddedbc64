import json
from pathlib import Path
from typing import Annotated

import typer

from frinkbench.commands.options import DEFAULT_BENCH_DIR, BenchDir
lazy from frinkbench.fit.choose import fit
lazy from frinkbench.fit.explain import plan_json, plan_text


def command(
    models: Annotated[list[Path], typer.Argument(help="GGUF files to choose from.")],
    context: Annotated[
        int,
        typer.Option("--ctx", "-c", min=1, max=1 << 32, metavar="N", help="Context, in tokens."),
    ] = 4096,
    target: Annotated[
        str | None, typer.Option(metavar="NAME", help="A device profile. See `frinkbench targets`.")
    ] = None,
    memory: Annotated[
        str | None, typer.Option(metavar="SIZE", help="A budget, such as 8GiB.")
    ] = None,
    ladder: Annotated[
        bool, typer.Option("--ladder", help="Estimate one model at each common precision.")
    ] = False,
    cache_type_k: Annotated[
        str, typer.Option("--cache-type-k", "-ctk", metavar="TYPE", help="Such as q8_0.")
    ] = "f16",
    cache_type_v: Annotated[
        str, typer.Option("--cache-type-v", "-ctv", metavar="TYPE", help="Such as q8_0.")
    ] = "f16",
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    bench_dir: BenchDir = DEFAULT_BENCH_DIR,
) -> None:
    """Will this model fit, at which precision and context."""
    cache = {"type_k": cache_type_k, "type_v": cache_type_v}
    plan = fit(
        models, context, cache, target=target, memory=memory, ladder=ladder, bench_dir=bench_dir
    )
    print(json.dumps(plan_json(plan), indent=2) if as_json else plan_text(plan))
    raise typer.Exit(0 if plan.chosen else 1)
