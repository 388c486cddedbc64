"""What may be published of one engine's commands, variables and words. The rest is hidden."""

import getpass
import os
import re
import socket
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from frinkbench.config.command_line import LAUNCHERS, WRAPPERS, is_script, variables_in
from frinkbench.measure.output_check import KNOWN
from frinkbench.measure.task import Entrant
from frinkbench.model import privacy
from frinkbench.model.privacy import HIDDEN
from frinkbench.model.settings import is_flag, setting_name

_CHOICE = re.compile(r"\b[a-z][\w-]{0,23}\b", re.ASCII)
# In running text: a word, a number, or the name of a tensor or a flag. No path, host or key.
_PLAIN = re.compile(
    r"-{0,2}[^\W\d][\w'’+-]{0,23}|-?\d{1,9}(\.\d+){0,2}%?|[\w.]+\.(weight|bias)|[\d,]+|\W*"
)
_TOKEN = re.compile(r"""([(\[<"'`]*)(\S*?)([)\]>"'`,.:;!?]*)(?=\s|$)""")


class Redactor:
    def __init__(self, entrant: Entrant, backend: str, names: Sequence[str]) -> None:
        """`names` are those of all the contenders, which the receipt gives anyway."""
        self._engine, self._model = entrant.engine, entrant.model
        spec, program = self._engine.spec, self._engine.program
        self._opted_in = set(map(setting_name, spec.public))
        self._ours = {backend, *self._engine.own_words, *(prompt.text for prompt in KNOWN)}
        # A value that the engine's own help lists is one of its choices.
        self._choices = set(_CHOICE.findall(self._engine.help_text)) - set(_own_names())
        self._names = {*re.findall(r"\S*\w", name) for name in names}
        given = [*program.command, *self._engine.args]
        hidden = [
            word for word, shown in zip(given, self.argv(given), strict=True) if HIDDEN in shown
        ]
        hidden += [value for k, value in spec.env.items() if not self._is_public(k, value)]
        hidden += [
            value
            for k, value in program.env.items()
            if privacy.is_credential(k, value) and k != "PWD"
        ]
        hidden += [spec.url or "", os.environ.get(spec.api_key_env or "", "")]
        words = re.findall(r"\w[\w-]{3,}", " ".join(hidden))
        self._private = {word.lower() for word in (*words, *_own_names())}

    def settings(self, settings: Mapping[str, str], *, reported: bool = False) -> dict[str, str]:
        return {
            name: value
            if self._is_public(name, value)
            else privacy.shown(
                name, value, reported=reported and value.lower() not in self._private
            )
            for name, value in settings.items()
        }

    def environment(self, variables: Mapping[str, str]) -> dict[str, str]:
        return {name: self._value(name, value) for name, value in sorted(variables.items())}

    def argv(self, argv: Sequence[str], *, for_text: bool = False) -> list[str]:
        command = (for_text and self._engine.spec.text_command) or self._engine.program.command
        return [*self._command(argv[: len(command)]), *self._arguments(argv[len(command) :])]

    def text(self, text: str) -> str:
        return _TOKEN.sub(lambda found: found[1] + self._token(found[2]) + found[3], text)

    def _is_public(self, name: str, value: str) -> bool:
        if privacy.is_credential(name, value):
            return False
        is_choice = value in self._choices and not name.isupper()
        return name in self._opted_in or is_choice or privacy.is_public(name, value)

    def _value(self, name: str, value: str) -> str:
        if value in (str(self._model), self._model.name):
            return self._path(value)
        is_filler = set(value) <= set("a ")
        return value if value in self._ours or is_filler or self._is_public(name, value) else HIDDEN

    def _command(self, words: Sequence[str]) -> Iterator[str]:
        """Only a known wrapper's arguments are known to be harmless. `sshpass -p`'s are not."""
        program, before = "", ""
        for word in words:
            if variable := variables_in([word]):
                ((name, value),) = variable.items()
                yield f"{name}={self._value(name, value)}" if name.isupper() else HIDDEN
            elif self._is_program(word, before):
                program = os.path.basename(word)
                yield self._path(word)
            elif is_flag(word):
                yield word if "=" not in word and privacy.is_public_flag(word) else HIDDEN
            else:
                yield word if program in WRAPPERS and privacy.is_public("taskset", word) else HIDDEN
            before = word

    def _is_program(self, word: str, before: str) -> bool:
        program = self._engine.program
        if is_script(word) and os.path.isfile(program.root / word):
            return True
        may_be_a_value = is_flag(before) and "/" not in word and not LAUNCHERS.fullmatch(word)
        return not may_be_a_value and program.find(word) is not None

    def _arguments(self, words: Sequence[str]) -> Iterator[str]:
        name = ""
        for word in words:
            flag, equals, value = word.partition("=")
            if not is_flag(word):
                yield self._value(name, word)
            elif privacy.is_public_flag(flag):
                name = setting_name(flag)
                yield f"{flag}={self._value(name, value)}" if equals else flag
            else:
                name = ""
                yield HIDDEN

    def _path(self, word: str) -> str:
        """Relative inside the project. Any other path keeps only its file's name."""
        if "/" not in word:
            return word
        root = Path(os.path.abspath(self._engine.program.root))
        path = Path(os.path.abspath(root / word))
        # From above the home folder, a relative path would spell that out.
        is_project = root not in Path(os.path.expanduser("~/x")).parents and len(root.parts) > 2
        inside = is_project and path.is_relative_to(root)
        return str(path.relative_to(root)) if inside else f"…/{path.name}"

    def _token(self, token: str) -> str:
        if token in self._names:
            return token
        if os.path.basename(token) == self._model.name:
            return self._path(token)
        is_private = token.lower() in self._private
        return token if _PLAIN.fullmatch(token) and not is_private else HIDDEN


def _own_names() -> list[str]:
    host = socket.gethostname()
    names = [host, host.partition(".")[0], os.path.basename(os.path.expanduser("~"))]
    with suppress(KeyError, OSError):
        names.append(getpass.getuser())
    return names
