"""llama-bench's settings, as llama.cpp's other programs take them. Both `--help`s decide how."""

from collections.abc import Mapping, Sequence

from frinkbench.engines.engine import NoText
from frinkbench.engines.program import Program
from frinkbench.model.settings import FITTER_SETTINGS, asks_to_fit, flag_groups, setting_name

# The programs have different defaults for these, so what was timed is passed on.
_EFFECTIVE = {"threads": "-t", "type_k": "-ctk", "type_v": "-ctv", "fa": "-fa"}
_FITTED = {"ngl": "-ngl", "ts": "-ts", "ot": "-ot"}
_BENCH_ONLY = {"delay", "progress", "prio", "v", "verbose", "no_warmup", "w", "warmup"}
_SWITCH = {"0": "off", "false": "off", "off": "off", "1": "on", "true": "on", "on": "on", "": "on"}
# What llama-bench has in place of the commas of a list.
_SEPARATORS = {"dev": "/", "ts": "/", "ot": ";"}


def timed_settings(
    bench: Program, tool: Program, args: Sequence[str], effective: Mapping[str, str]
) -> list[str]:
    """Raises NoText for a setting that the tool cannot be given."""
    fitted = _FITTED if asks_to_fit(args) else {}
    dropped = {*_BENCH_ONLY, *FITTER_SETTINGS, *fitted}
    settings = {f: " ".join(v) for f, v in flag_groups(args) if setting_name(f) not in dropped}
    given = {setting_name(flag): flag for flag, value in settings.items() if value != "auto"}
    settings = {flag: settings[flag] for flag in given.values()}
    for name, flag in (_EFFECTIVE | fitted).items():
        if name in effective and name not in given and flag in tool.flags:
            settings[flag] = effective[name]
    argv = ["-fit", "off"] if "-fit" in tool.flags else []
    return argv + [*_translate(bench, tool, *setting) for setting in settings.items()]


def _translate(bench: Program, tool: Program, flag: str, value: str) -> list[str]:
    name, usage = setting_name(flag), bench.usage(flag)
    if name in ("ot", "ts") and value == "0":
        return []
    value = "999" if (name, value) == ("ngl", "all") else value
    value = value.replace(_SEPARATORS.get(name, ","), ",")
    if not tool.flags:
        return [flag, *filter(None, [value])]
    spelling = next((s for s in (flag, *usage.spellings) if s in tool.flags), None)
    is_switch = (
        value in _SWITCH and name != "ngl" and usage.placeholder in ("", "<0|1>", "<on|off|auto>")
    )
    if spelling and (tool.usage(spelling).placeholder or not is_switch):
        return [spelling, _SWITCH.get(value, value) if name == "fa" else value]
    if is_switch:
        words = {name, *(spelling.lstrip("-") for spelling in (flag, *usage.spellings))}
        negatives = sorted(
            tool.flags & {f"{no}{word}" for word in words for no in ("--no-", "-no-")}
        )
        wanted = [spelling] * bool(spelling) if _SWITCH[value] == "on" else negatives[:1]
        # A tool that has only the one way of a switch is the other way by default.
        if spelling or negatives:
            return list(map(str, wanted))
    # A build without a GPU lists no flag to keep off one.
    if (name, value) == ("ngl", "0"):
        return []
    raise NoText(f"its text command does not take {flag}")
