"""How `suite.json` describes an engine."""

import re
from collections.abc import Sequence
from itertools import product
from math import prod
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, field_validator, model_validator

from frinkbench.config.command_line import given_settings
from frinkbench.config.section import Section
from frinkbench.model.backends import backend_name
from frinkbench.model.contender import Timing
from frinkbench.model.record import Name
from frinkbench.model.settings import (
    BEST_OF,
    chosen_settings,
    flag_groups,
    is_flag,
    is_setting_flag,
    overlaid,
    setting_name,
    setting_value,
    without_settings,
)

EngineType = Literal["llama-bench", "frink", "command", "server"]
Protocol = Literal["completions", "chat", "ollama"]
Word = Annotated[str, Field(pattern=r"^[^\x00]*$")]
Argv = Annotated[list[Word], Field(min_length=1)]
Variable = Annotated[str, Field(pattern=r"^[^=\x00]+$")]
BackendName = Annotated[Name, AfterValidator(backend_name)]

MAX_CANDIDATES = 64
_KEYS_OF_TYPE = {
    "command": "recipe version settings pattern timing counts_first_token prefill decode "
    "text quality",
    "server": "recipe version settings pattern url model api_key_env protocol request start "
    "start_env ready exclusive",
}
_ONLY_IF_STARTED = ("command", "args", "env", "best_of", "files", "start", "start_env")


def _compiles(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"not a regular expression: {error}") from error
    return pattern


def _is_url(text: str) -> str:
    parts = urlsplit(text)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("it is not a URL such as http://127.0.0.1:8000/v1")
    if parts.username or parts.query or parts.fragment:
        raise ValueError("a URL may hold no name, key or query. Give the key through api_key_env")
    return text


def _flag_or_variable(key: str) -> str:
    if not re.fullmatch(r"--?[A-Za-z][\w-]*|[A-Z_][A-Z\d_]*", key):
        raise ValueError(f"{key!r} is neither a flag such as -t nor a variable in capitals")
    return key


Pattern = Annotated[str, AfterValidator(_compiles)]
BestOf = dict[
    Annotated[str, AfterValidator(_flag_or_variable)],
    Annotated[list[int | float | Word], Field(min_length=1)],
]


class Step(Section):
    """Arguments to add to a `command` engine's command, and what to look for in its output."""

    args: list[Word] = []
    pattern: Pattern | None = None


class Tuning(Section):
    """Chosen settings. Other ones make another cell."""

    args: list[Word] = []
    env: dict[Variable, Word] = {}
    best_of: BestOf = Field(default={}, description="Flags or variables, with the values to try.")

    @model_validator(mode="after")
    def _searched_settings_are_not_fixed(self) -> Self:
        for key in self.best_of:
            if key in self.env or without_settings(self.args, [key]) != self.args:
                raise ValueError(f"best_of searches {key}, which is also set here. Keep one")
        return self


class BackendSpec(Tuning):
    """What is different about an engine on one backend."""

    command: Argv | None = None
    text_command: Argv | None = None
    files: list[Name] = []
    pattern: Pattern | None = Field(
        default=None, description="Of a `command` engine: the output that proves the device."
    )

    @property
    def describes_a_step(self) -> bool:
        """Of a `command` engine: whether it says how to reach the device, or only what differs."""
        return not self.model_fields_set or bool(self.model_fields_set & {"args", "pattern"})

    @property
    def setting_args(self) -> list[str]:
        """Of a `command` engine: its well-known settings. Its other arguments pick the device."""
        groups = flag_groups(without_settings(self.args, ["-ngl", "-dev"]))
        return [*(flag, *values) for flag, values in groups if is_setting_flag(flag)]


class EngineSpec(Tuning):
    """One engine."""

    name: Name
    type: EngineType = "llama-bench"
    command: list[Word] = Field(
        default=[],
        description="An argv prefix, which never goes through a shell. A URL needs none.",
    )
    text_command: Argv | None = Field(
        default=None, description="Prints greedy text, for the output check."
    )
    files: list[Name] = Field(
        default=[], description="The engine's code, where it cannot be found out."
    )
    backends: dict[BackendName, BackendSpec | None] | None = Field(
        default=None, description="Null for a backend leaves this baseline out of it."
    )
    public: list[Name] = Field(
        default=[], description="Flags and variables whose values may be published."
    )
    build: Argv | None = Field(
        default=None, description="Builds the subject in a fresh checkout, for compare and bisect."
    )
    was: list[Name] = Field(default=[], description="Earlier names, whose history it keeps.")
    handicap_intended: bool = Field(
        default=False, description="Give a verdict even though this engine was built to be slow."
    )

    recipe: Name | None = Field(default=None, description="A shipped set of the keys below.")
    timing: Timing | None = Field(
        default=None, description="What a `command` engine's rates include."
    )
    counts_first_token: bool = Field(
        default=False, description="Its decode clock starts after a token that it counts even so."
    )
    prefill: Step | None = None
    decode: Step | None = None
    text: Step | None = None
    quality: Step | None = None
    version: Step | None = None
    settings: dict[str, Pattern] = Field(
        default={}, description="Patterns for the settings in effect."
    )

    url: Annotated[str, AfterValidator(_is_url)] | None = Field(
        default=None, description="Of a server that is running already, such as http://box:8000/v1."
    )
    model: Name | None = Field(default=None, description="What the server calls the model.")
    api_key_env: Name | None = Field(default=None, description="The variable that holds its key.")
    protocol: Protocol | None = None
    request: dict[str, Any] = Field(default={}, description="More of each request's body.")
    start: Step | None = Field(default=None, description="The arguments that start a server.")
    start_env: dict[Variable, Word] = {}
    ready: Annotated[str, Field(pattern=r"^/")] | None = Field(
        default=None, description="A path that answers 200 once it is ready."
    )
    exclusive: bool = Field(default=False, description="It takes the device's whole memory.")

    @field_validator("backends", mode="before")
    @classmethod
    def _each_backend_once(cls, given: Any) -> Any:
        if isinstance(given, dict) and len(set(map(backend_name, given))) < len(given):
            raise ValueError(f"two of {', '.join(given)} are one backend")
        return given

    @model_validator(mode="after")
    def _keys_suit_the_type(self) -> Self:
        given = {key for key in self.model_fields_set if getattr(self, key)}
        given |= {"pattern" for own in (self.backends or {}).values() if own and own.pattern}
        allowed = _KEYS_OF_TYPE.get(self.type, "").split()
        for kind, keys in _KEYS_OF_TYPE.items():
            if wrong := given.intersection(keys.split()).difference(allowed):
                raise ValueError(f'{min(wrong)!r} needs "type": "{kind}", not "{self.type}"')
        if self.url and (wrong := given.intersection(_ONLY_IF_STARTED)):
            raise ValueError(f"{min(wrong)!r} can have no effect on a server at a `url`")
        if self.api_key_env and not self.url:
            raise ValueError("'api_key_env' needs a `url`")
        if not (self.command or self.url):
            raise ValueError("give its `command`" + ", or a `url`" * (self.type == "server"))
        return self

    def runs_on(self, backend: str) -> bool:
        return (self.backends or {}).get(backend, True) is not None

    def on(self, backend: str) -> EngineSpec:
        """The engine as it runs on that backend."""
        own = (self.backends or {}).get(backend)
        if own is None:
            return self
        # The text command and the files of one build say nothing of another.
        keys = ("command", "text_command", "files")
        spec = self.model_copy(
            update={key: getattr(own, key) for key in keys if own.command or getattr(own, key)}
        )
        if self.type == "command" or self.start:
            own = own.model_copy(update={"args": own.setting_args})
        return spec.tuned(own)

    def tuned(self, over: Tuning) -> EngineSpec:
        """With more settings. Each replaces an earlier value of the same, fixed or searched."""
        if not (over.args or over.env or over.best_of):
            return self
        args = overlaid(without_settings(self.args, over.best_of), over.args)
        env = {name: value for name, value in self.env.items() if name not in over.best_of}
        given = {*chosen_settings(over.args), *over.env, *map(setting_name, over.best_of)}
        best_of = {k: v for k, v in self.best_of.items() if setting_name(k) not in given}
        return self.model_copy(
            update={"args": args, "env": env | over.env, "best_of": best_of | over.best_of}
        )

    def with_flags(self, flags: Sequence[str]) -> list[str]:
        """Its arguments, after those of the flags at the end of its command that still hold."""
        return overlaid(without_settings(flags, self.best_of), self.args)

    def chosen(self, wrappers: Sequence[str] = (), flags: Sequence[str] = ()) -> dict[str, str]:
        """Its settings as given, with those in these parts of its command.

        A searched one stays the same whichever value wins.
        """
        chosen = given_settings(wrappers, self.with_flags(flags), self.env)
        chosen |= {name: setting_value(name, value) for name, value in self.request.items()}
        for key, values in self.best_of.items():
            name = setting_name(key)
            chosen[name] = BEST_OF + ",".join(setting_value(name, value) for value in values)
        return chosen

    def candidates(self) -> list[tuple[dict[str, str], EngineSpec]]:
        """Each combination of `best_of`, with the engine set to it. Raises ValueError."""
        if (count := prod(map(len, self.best_of.values()))) > MAX_CANDIDATES:
            raise ValueError(f"best_of has {count} combinations, and the limit is {MAX_CANDIDATES}")
        found = []
        for values in dict.fromkeys(product(*self.best_of.values())):
            chosen = dict(zip(self.best_of, map(str, values), strict=True))
            args = [*(key, chosen[key]) for key in filter(is_flag, chosen)]
            env = {key: value for key, value in chosen.items() if not is_flag(key)}
            named = {setting_name(k): setting_value(setting_name(k), v) for k, v in chosen.items()}
            found.append((named, self.tuned(Tuning(args=args, env=env))))
        return found
