"""The only cache: answers that are slow to work out, each kept with a stamp of its input.

It lives in the user's cache folder, never in a repository. A store that is missing, corrupt,
unwritable or written by other code is an empty one, so deleting it only costs time.
"""

import marshal
import os
import sys
import time
import zlib
from contextlib import suppress
from hashlib import file_digest, sha256
from pathlib import Path
from typing import Any

import pydantic
lazy from platformdirs import user_cache_path

from frinkbench.errors import Refusal
from frinkbench.files import write_atomically

Stamp = int | str
_SECOND_NS = 10**9


def stamp(status: os.stat_result, now_ns: int) -> Stamp | None:
    """What changes whenever the file does, or None while it could still change unseen.

    An edit can keep the size and put the mtime back, but not the ctime. Two edits within one
    tick of the file system's clock share a ctime, so a file that young has no stamp yet.
    """
    changed = status.st_ctime_ns
    tick = _SECOND_NS // 20 if changed % _SECOND_NS else 2 * _SECOND_NS
    if now_ns - changed < tick:
        return None
    return hash((status.st_ino, status.st_size, status.st_mtime_ns, changed))


def folder() -> Path:
    return Path(os.environ.get("FRINKBENCH_CACHE") or user_cache_path("frinkbench"))


class Store:
    """A dictionary of plain values that outlives the process."""

    def __init__(self, topic: str) -> None:
        self._path = folder() / sha256(os.fsencode(topic)).hexdigest()[:32]
        self._code = _code_checksum()

    def load(self) -> dict[str, Any]:
        with suppress(OSError, ValueError, EOFError):
            data = memoryview(self._path.read_bytes())
            if data[:4] == self._checksum(data[4:]):
                return marshal.loads(data[4:])  # type: ignore[no-any-return]
        return {}

    def save(self, values: dict[str, Any]) -> None:
        body = marshal.dumps(values)
        with suppress(Refusal, OSError):
            write_atomically(self._path, self._checksum(body) + body, durable=False)

    def _checksum(self, body: bytes | memoryview) -> bytes:
        return zlib.crc32(body, self._code).to_bytes(4)


def _code_checksum() -> int:
    """Changes with any code that could have worked a stored answer out differently."""
    checksum = zlib.crc32(f"{sys.version} {pydantic.VERSION}".encode())
    for source in sorted(Path(__file__).parent.rglob("*.py")):
        checksum = zlib.crc32(source.read_bytes(), checksum)
    return checksum


def file_hashes(paths: list[Path]) -> list[str]:
    """Each file's SHA-256. A file is read again only after it has changed."""
    store = Store("file hashes")
    known, learned, hashes = store.load(), {}, []
    for path in paths:
        name, current = os.path.realpath(path), stamp(path.stat(), time.time_ns())
        seen, digest = known.get(name, (None, ""))
        if current is None or current != seen:
            with path.open("rb") as file:
                digest = file_digest(file, "sha256").hexdigest()
            learned[name] = (current, digest)
        hashes.append(digest)
    if learned:
        store.save(known | learned)
    return hashes
