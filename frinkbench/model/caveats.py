"""Everything in a receipt that qualifies a comparison. Wherever its number goes, these go too."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from frinkbench.model.backends import backend_title, gpu_backends
from frinkbench.model.figures import bytes_text
from frinkbench.model.handicap import in_words
from frinkbench.model.host import QUIET_CORES, QUIET_GPU_PERCENT
from frinkbench.model.metric import GPU_MEMORY, MEMORY, QUALITY, SPEED
from frinkbench.model.settings import FITTER_SETTINGS
from frinkbench.model.verdict import on_an_edge
lazy from frinkbench.model.comparison import Comparison, Side

_DRIFT = 0.15
# Two groups of launches are two speeds if they are this far apart, as a log and in deviations.
_APART, _APART_DEVIATIONS = 0.12, 4
_TIMING = {"kernels": "times its kernels alone", "end-to-end": "times end to end"}
# Where the size of the last-level cache is not known: more than any GPU's L2.
_ASSUMED_CACHE_BYTES = 128 << 20
WITHHELD = "No verdict, because "


class Caveat(NamedTuple):
    """`brief` is for a summary or a chart, and `text` is a sentence without its full stop."""

    brief: str
    text: str


def caveats_of(comparison: Comparison) -> list[Caveat]:
    found, is_timed = [*_about_output(comparison)], comparison.metric.is_timed
    for side in comparison.sides:
        found += _about_side(comparison, side)
        if comparison.receipt.origin == "imported":
            found += _about_imported(comparison, side) if side.value else ()
        elif is_timed and side.contender.server and side.value:
            found += _about_server(comparison, side)
    found += _about_host(comparison) if is_timed else _about_scope(comparison)
    if comparison.subject.value and comparison.baseline.value:
        found[:0] = _about_handicaps(comparison) if is_timed else ()
        found += _about_differences(comparison)
    if comparison.receipt.method and is_timed:
        found += _about_launches(comparison)
    return list(dict.fromkeys(found))


def _about_imported(comparison: Comparison, side: Side) -> Iterator[Caveat]:
    contender, settings = side.contender, side.contender.effective
    if contender.server:
        yield Caveat("end to end", "Timed end to end by another tool, so the network is included")
    has_gpu = gpu_backends(contender.build.backends or "") and settings.get("dev") != "none"
    may_help = comparison.phase != "decode" and settings.get("nopo") != "1"
    if has_gpu and may_help and settings.get("ngl") == "0":
        yield Caveat(
            "a GPU may have helped", "With no layer offloaded, a GPU can still take prompts"
        )


def _about_output(comparison: Comparison) -> Iterator[Caveat]:
    for side in comparison.sides:
        check = side.contender.output
        if check is None or check.outcome != comparison.output:
            continue
        if check.outcome == "differs":
            yield Caveat(
                "output differs", f"No verdict, because the output differs: {check.reason}"
            )
        elif check.outcome == "unchecked" and comparison.baseline.reading.gap:
            yield Caveat("output unchecked", f"Output unchecked: {check.reason}")


def _about_side(comparison: Comparison, side: Side) -> Iterator[Caveat]:
    receipt, engine = comparison.receipt, side.name
    backend, built = backend_title(receipt.backend), side.contender.build.backends
    if failure := side.reading.failure:
        yield Caveat(f"no number from {engine}", f"{engine} has no number: {failure.reason}")
    elif receipt.origin == "measured" and side.contender.device_proof is None:
        yield Caveat(
            "device unconfirmed",
            f"{engine} does not say which device it used, so {backend} is unconfirmed",
        )
    if receipt.origin == "frink" and built and receipt.backend not in ("cpu", *gpu_backends(built)):
        yield Caveat(
            f"{engine} ran elsewhere",
            f"{engine} was built without {backend} (only {built}), so it ran elsewhere",
        )
    layers = side.effective.get("ngl", "all") if receipt.origin == "measured" else "all"
    is_fitted = "ngl" not in side.contender.chosen or FITTER_SETTINGS & side.contender.chosen.keys()
    if receipt.backend != "cpu" and is_fitted and side.value:
        if layers != "all":
            yield Caveat("partial offload", f"{engine} put only {layers} layers on the GPU")
        elif side.effective.get("ot", "0") != "0" and "ot" not in side.contender.chosen:
            yield Caveat("partial offload", f"{engine} kept some tensors off the GPU, to fit")
    if inherited := side.contender.local:
        chosen = ", ".join(f"{name}={side.contender.chosen.get(name)}" for name in inherited)
        yield Caveat("settings from the shell", f"Set by the shell, not the suite: {chosen}")
    cache = receipt.host.cache_bytes or _ASSUMED_CACHE_BYTES
    outgrows_cache = (side.reading.bytes_per_token or 0) > 2 * cache
    if outgrows_cache and (share := comparison.ceiling_share(side) or 0) > 1:
        yield Caveat(
            "faster than the memory allows",
            f"{engine} decodes {comparison.test} at {share:.0%} of what the memory's bandwidth "
            "allows: work was probably skipped",
        )


def _about_server(comparison: Comparison, side: Side) -> Iterator[Caveat]:
    name, server, workload = side.name, side.contender.server, comparison.workload
    seen = [s.serving for s in comparison.samples if s.serving and s.contender == side.position]
    if server and server.recipe is None:
        yield Caveat(
            "reached by URL",
            f"{name} was reached by URL, so its machine, model and load are unconfirmed, the times "
            "include the network, and it was never restarted",
        )
    if not all(serving.cache_reported for serving in seen):
        yield Caveat(
            "cache unreported",
            f"{name} does not report cache hits, so only the newness of each prompt rules them out",
        )
    if any(serving.speculated for serving in seen):
        yield Caveat("speculation", f"{name} speculates, so its decode rate depends on the text")
    observed = max((serving.at_once or 0 for serving in seen), default=0)
    at_once = min(filter(None, (observed, server.slots if server else None)), default=None)
    if workload and at_once and at_once < workload.concurrency:
        yield Caveat(
            "requests queued",
            f"{name} served at most {at_once} of the {workload.concurrency} requests at once",
        )


def _about_host(comparison: Comparison) -> Iterator[Caveat]:
    receipt = comparison.receipt
    if receipt.method and not receipt.method.max_load:
        yield Caveat("host checks waived", "The quiet-host checks were waived")
    if receipt.host_was_quiet is False:
        yield Caveat("busy host", "The host was not quiet")
    states = [sample.host for sample in receipt.samples if sample.host and not sample.set_aside]
    if (cores := max((state.other_cores or 0 for state in states), default=0)) >= QUIET_CORES:
        yield Caveat("busy host", f"The host was not quiet: others used up to {cores:.1f} cores")
    if any((state.gpu_busy_percent or 0) > QUIET_GPU_PERCENT for state in states):
        yield Caveat("busy host", "The host was not quiet: others were using the GPU")
    if any(state.throttled for state in states):
        yield Caveat("throttled", "The host was thermally throttled")


def _about_scope(comparison: Comparison) -> Iterator[Caveat]:
    receipt, files = comparison.receipt, [side.contender.model for side in comparison.sides]
    has_gpu_figure = any(GPU_MEMORY.name in sample.values for sample in comparison.samples)
    if comparison.metric is MEMORY and receipt.backend != "cpu" and not has_gpu_figure:
        yield Caveat("host memory only", "Memory is the host's alone: the GPU's could not be read")
    if comparison.predicts_differently and comparison.gap and comparison.gap.verdict == "open":
        yield Caveat("predictions differ", "The perplexities are close, but the predictions differ")
    is_unread = not all(file and file.vocabulary for file in files)
    if comparison.metric is QUALITY and comparison.has_different_files and is_unread:
        yield Caveat(
            "tokenizer unconfirmed",
            "The two files' tokenizers could not be compared, and perplexity needs them alike",
        )


def _about_launches(comparison: Comparison) -> Iterator[Caveat]:
    test, metric, gap = comparison.test, comparison.metric, comparison.gap
    if aside := comparison.set_aside:
        causes = " or ".join(dict.fromkeys(aside.values()))
        yield Caveat(
            "rounds set aside",
            f"Set aside {len(aside)} of {comparison.rounds} rounds of {test}, because {causes}",
        )
    everyone = list(map(comparison.launches, range(len(comparison.result.readings))))
    runs = [everyone[side.position] for side in comparison.sides]
    fall = min(1 - run[-1] / run[0] for run in everyone if run) if all(runs) else 0
    if metric is SPEED and fall > _DRIFT:
        yield Caveat("machine slowed", f"The machine slowed by {fall:.0%} over the {test} rounds")
    slow_rounds = list(map(_lower_group, runs))
    # Where both were slow in the same rounds, it was the machine.
    for side, launches, slow in zip(comparison.sides, runs, slow_rounds, strict=True):
        if slow and metric is SPEED and slow_rounds[0] != slow_rounds[1]:
            low = sum(launches[round] for round in slow)
            high = (sum(launches) - low) / (len(launches) - len(slow))
            yield Caveat(
                f"{side.name} has two speeds",
                f"{side.name} has two speeds on {test}: about {metric.text(low / len(slow))} in "
                f"{len(slow)} of {len(launches)} launches, and {metric.text(high)} in the rest",
            )
    if (
        metric is SPEED
        and gap
        and gap.interval
        and (edge := on_an_edge(*gap.interval, metric.level))
    ):
        about = f"about {abs(edge - 1):.0%} {'slower' if edge > 1 else 'faster'}"
        yield Caveat(about, f"{comparison.subject.name} is {about} on {test}: on the edge of ⚪")


def _lower_group(launches: list[float]) -> set[int]:
    """The rounds with the lower values, if the launches fall into two distinct groups."""
    if len(launches) < 4:
        return set()
    logs = sorted(map(math.log, launches))
    step, cut = max((above - below, at) for at, (below, above) in enumerate(pairwise(logs), 1))
    if step < _APART:
        return set()
    groups = logs[:cut], logs[cut:]
    scatter = math.hypot(*(log - sum(group) / len(group) for group in groups for log in group))
    if step < _APART_DEVIATIONS * scatter / math.sqrt(len(logs) - 2):
        return set()
    return {round for round, value in enumerate(launches) if math.log(value) < logs[cut]}


def _about_handicaps(comparison: Comparison) -> Iterator[Caveat]:
    withheld = comparison.gap and comparison.gap.withheld
    for side in comparison.sides:
        if own := comparison.own_handicaps(side):
            text = f"{side.name} was built {in_words(own)}"
            if side.contender.handicap_intended:
                text += ", as the suite intends"
            elif withheld == ("faster" if side.position else "slower"):
                text = WITHHELD + text
            yield Caveat(f"{side.name} is handicapped", text)
    if shared := set.intersection(*comparison.handicaps):
        yield Caveat("both handicapped", f"Both engines were built {in_words(shared)}")


def _about_differences(comparison: Comparison) -> Iterator[Caveat]:
    ours, theirs = comparison.sides
    if comparison.receipt.origin == "imported":
        yield Caveat(
            "unpaired",
            "Imported, so unpaired: the sides ran apart, and the gap includes any drift between",
        )
    timings = [_TIMING[timing] for side in comparison.sides if (timing := side.contender.timing)]
    if len(set(timings)) > 1 and comparison.metric.is_timed:
        yield Caveat(
            "mixed timing", f"Mixed timing: {ours.name} {timings[0]}, {theirs.name} {timings[1]}"
        )
    if comparison.has_different_files:
        files = ", ".join(map(_file_of, comparison.sides))
        yield Caveat("different model files", f"Different model files: {files}")
    # Where each side got its own best of the same values, they are meant to differ.
    same_search = ours.contender.chosen.items() & theirs.contender.chosen.items()
    searched = dict(same_search).keys() & (ours.reading.best or {}).keys()
    their_settings = theirs.effective
    differing = {
        name: f"{name} {value} vs {their_settings[name]}"
        for name, value in sorted(ours.effective.items())
        if their_settings.get(name, value) != value and name not in searched
    }
    if not comparison.metric.is_timed:
        differing.pop("threads", None)
    if differing:
        details = ", ".join(differing.values())
        yield Caveat(
            "unequal threads" if "threads" in differing else "settings differ",
            f"Settings differ ({ours.name} vs {theirs.name}): {details}",
        )


def _file_of(side: Side) -> str:
    file = side.contender.model
    assert file is not None
    size = f" ({bytes_text(file.size_bytes)})" if file.size_bytes else ""
    return f"{side.name} {file.name}{size}"
