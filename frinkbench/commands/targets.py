from typing import Annotated

import typer

from frinkbench.commands.options import DEFAULT_BENCH_DIR, BenchDir
lazy from frinkbench.files import shown
lazy from frinkbench.fit.observed import capture_target
lazy from frinkbench.fit.sizes import parse_size
lazy from frinkbench.fit.target import targets_table


def command(
    capture: Annotated[
        str | None, typer.Option(metavar="NAME", help="Save this machine's profile under a name.")
    ] = None,
    cpu: Annotated[bool, typer.Option("--cpu", help="Capture the CPU, even beside a GPU.")] = False,
    bandwidth: Annotated[
        str | None, typer.Option(metavar="SIZE", help="Bytes a second, such as 89.6GB/s.")
    ] = None,
    bench_dir: BenchDir = DEFAULT_BENCH_DIR,
) -> None:
    """List the device profiles, or capture this machine's."""
    if capture is None:
        print(targets_table(bench_dir))
    else:
        per_second = parse_size(bandwidth.removesuffix("/s")) if bandwidth else None
        print(shown(capture_target(capture, bench_dir, cpu=cpu, bandwidth=per_second)))
