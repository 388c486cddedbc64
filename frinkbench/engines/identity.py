"""Which code an engine's command really runs, so that a rebuild is never mistaken for the same."""

import mmap
import os
import re
from collections.abc import Iterable
from functools import lru_cache
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from frinkbench.cache import file_hashes
from frinkbench.config.command_line import is_script
from frinkbench.engines.program import Program
from frinkbench.errors import Refusal
from frinkbench.files import files_under, resolved, shown

_ELF = b"\x7fELF"
_MACH_O = (b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
_LIBRARY = re.compile(r"\.(so|dylib)\b")
_ENGINE_LIBRARY = re.compile(r"lib(ggml|llama|mtmd)")
_SYSTEM_FOLDERS = ("/lib", "/usr/lib", "/System/")


class Identity(NamedTuple):
    """`digest` leaves out the system's libraries. `certain` means that `files` is all the code."""

    files: dict[str, str]
    digest: str | None
    certain: bool
    hashes: dict[Path, str]
    # The hashes of every file that the command names. They may be private, so are not published.
    inputs: list[str]

    def changed_file(self) -> Path | None:
        if missing := [path for path in self.hashes if not path.exists()]:
            return missing[0]
        now = zip(self.hashes.items(), file_hashes(list(self.hashes)), strict=True)
        return next((path for (path, before), after in now if before != after), None)


@lru_cache(maxsize=64)
def identify(program: Program, signature: bytes | None, declared: tuple[str, ...]) -> Identity:
    """A binary that holds the engine's `signature` is the engine, and not one more wrapper."""
    traced = program.probe.loaded
    running = _existing([*traced, program.executable])
    mentioned = _existing(program.root / word for word in program.command)
    scripts = {path for path in mentioned if is_script(path.name) or os.access(path, os.X_OK)}
    listed = {*_declared(resolved(program.root, name)) for name in declared}

    own = {path for path in running if not _is_system_library(path)}
    engine = {path for path in own if signature and _is_binary_with(path, signature)}
    certain = bool(listed) or any(traced or _is_static(path) for path in engine)
    # A wrapper such as bash is no part of the engine's build.
    build = listed | engine | {path for path in own if engine and _LIBRARY.search(path.name)}

    paths = sorted(running | mentioned | listed)
    hashes = dict(zip(paths, file_hashes(paths), strict=True))
    files: dict[str, str] = {}
    for path in sorted(running | scripts | listed):
        value = hashes[path]
        files[f"{path.name} {value[:8]}" if path.name in files else path.name] = value
    digest = sha256("".join(sorted(hashes[path] for path in build)).encode()).hexdigest()
    return Identity(
        dict(sorted(files.items())),
        digest if build else None,
        certain,
        {path: hashes[path] for path in build},
        sorted(hashes[path] for path in mentioned),
    )


def _existing(paths: Iterable[Path | None]) -> set[Path]:
    return {
        path.resolve()
        for path in paths
        if path and os.path.isfile(path) and os.access(path, os.R_OK)
    }


def _is_system_library(path: Path) -> bool:
    in_system_folder = str(path).startswith(_SYSTEM_FOLDERS) and bool(_LIBRARY.search(path.name))
    return in_system_folder and not _ENGINE_LIBRARY.match(path.name)


def _declared(path: Path) -> list[Path]:
    files = files_under(path)
    if not files:
        raise Refusal(f"suite.json: files: there is nothing at {shown(path)}")
    return files


def _is_binary_with(path: Path, signature: bytes) -> bool:
    with path.open("rb") as file:
        if file.read(4) not in (_ELF, *_MACH_O):
            return False
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            return content.find(signature) >= 0


def _is_static(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(4096)
    return start.startswith(_ELF) and b"/ld" not in start
