"""Receipts are published. A value that is known to be a setting goes in. Any other is hidden."""

import os
import re
from collections.abc import Mapping
from functools import lru_cache
from hashlib import pbkdf2_hmac

from frinkbench.model.settings import BEST_OF, SETTING_NAMES, is_setting_flag
from frinkbench.model.variables import TUNING_VARIABLE, is_switch

HIDDEN = "<hidden>"

# A tag can confirm a guess at its value, so each guess is made to cost about 50 ms.
_GUESS_COST = 200_000
# Not compiled here, since that would cost every `render` more than it ever uses them.
_SWITCH = r"(?i:on|off|true|false|yes|no|auto|none|all|b?f16|f32|i?q\d_\w{1,4})"
_NUMBER = r"-?\d{1,6}(?:\.\d{1,6})?"
_WORD = r"-{0,2}[A-Za-z_][\w-]{0,23}|0x[\dA-Fa-f]+|-?\d{1,9}(?:[-.]\d{1,9}){0,2}"
_NUMBERS = rf"(?:(?:{_SWITCH}|{_NUMBER})(?:[,/ ](?:{_SWITCH}|{_NUMBER})){{0,63}})?"
_WORDS = rf"(?:(?:{_WORD})(?:[,/;= ](?:{_WORD})){{0,63}})?"
# These hold regular expressions or a model's own keys, which have no simple shape.
_FREE_FORM = ("ot", "override_kv")
_FLAG = r"--[A-Za-z][\w-]{0,40}|-(?:no-)?[A-Za-z][a-z]{0,5}\d{0,3}"
# llama.cpp names a device on another machine after its address.
_ENDPOINT = r"RPC\d*\[[^\s]{1,300}\]|(?<!\S)[^\s,]+:\d{4,5}\b"
_NAMED_FILE = r"[\w.+-]+\.(gguf|so|dylib)(\.\d+)*"
_PASSWORD = r"secret|passw|passphrase|credential|cookie|bearer|(^|_)(pwd|pin)$"
# A number under one of these names may as well be a setting, as in `--bos-token 128000`.
_KEY = r"(^|_)(token|(api)?keys?|auth|authorization|pass|hft)$"
_ABOUT_A_PLACE = (
    r"(^|_)(?<!no_)(host|hostname|server|rpc|url|endpoint|addr|address|user|username)(_|$)"
)


def is_credential(name: str, value: str) -> bool:
    """A credential is no setting: it is never shown or tagged, and a new one makes no new cell."""
    if is_switch(value):
        return False
    words = _words_of(name)
    return bool(re.search(_PASSWORD, words) or (re.search(_KEY, words) and not value.isdecimal()))


def is_public_flag(word: str) -> bool:
    """Not `-pSECRET`, where the value is part of the word."""
    return bool(re.fullmatch(_FLAG, word)) or is_setting_flag(word)


def is_public(name: str, value: str, *, reported: bool = False) -> bool:
    """Any setting may be a number or a switch. A known one, or an engine's own, may be words."""
    if is_credential(name, value) or re.search(_KEY, _words_of(name)):
        return is_switch(value)
    if name in _FREE_FORM:
        return re.search(r"RPC|[/@~]", value) is None
    value = value.removeprefix(BEST_OF)
    known = reported or name in SETTING_NAMES or TUNING_VARIABLE.match(name)
    may_be_words = known and not re.search(_ABOUT_A_PLACE, _words_of(name))
    return bool(re.fullmatch(_NUMBERS, value) or (may_be_words and re.fullmatch(_WORDS, value)))


def exact(name: str, value: str, *, reported: bool = False) -> str:
    """What stands for the value in a cell's key: itself, or a tag that differs where it does."""
    if is_public(name, value, reported=reported):
        return value
    # An engine reports no password, and a file to import may hold thousands of values.
    return (
        HIDDEN
        if is_credential(name, value)
        else tag(f"{name}={value}", 1 if reported else _GUESS_COST)
    )


def tags(settings: Mapping[str, str]) -> dict[str, str]:
    return {k: exact(k, value) for k, value in settings.items() if not is_public(k, value)}


def shown(name: str, value: str, *, reported: bool = False) -> str:
    """What may be printed of a setting. Of a model or a library, that is its file's name."""
    stand_in = exact(name, value, reported=reported)
    if stand_in in (value, HIDDEN):
        return stand_in
    file = re.fullmatch(_NAMED_FILE, os.path.basename(value))
    return f"{file[0]} {stand_in}" if file else stand_in


@lru_cache(maxsize=4096)
def tag(text: str, cost: int = _GUESS_COST) -> str:
    data = text.encode(errors="backslashreplace")
    return f"<hidden {pbkdf2_hmac('sha256', data, b'frinkbench', cost, 4).hex()}>"


def was_scrubbed(value: str) -> bool:
    """Of a value in a version 1 receipt, which kept nothing to tell it by."""
    return "<hidden" in value or "…" in value


def without_endpoints(text: str) -> str:
    return re.sub(_ENDPOINT, "RPC", text)


def _words_of(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|\W+", "_", name).lower()
