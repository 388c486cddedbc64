"""A ledger as git holds it: in the index, or at a revision."""

import errno
import os
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import batched
from pathlib import Path

from frinkbench.errors import Refusal
from frinkbench.files import shown, too_large

_SYMLINK = "120000"
_EMPTY_BLOBS = ("e69de29bb2d1d643", "473a0f4c3be8a936")  # under SHA-1 and SHA-256
_BATCH = 512  # Requests that always fit in a pipe, so that writing them cannot block.


def repository_of(path: Path) -> Path | None:
    real = Path(os.path.realpath(path))
    return next((folder for folder in (real, *real.parents) if (folder / ".git").exists()), None)


def ledger_above(name: Path) -> Path | None:
    """The nearest bench dir of that name above the working directory, inside its repository."""
    here = Path.cwd()
    top = repository_of(here)
    places = [folder / name for folder in here.parents if top and folder.is_relative_to(top)]
    parts = ("suite.json", "receipts/engine")
    return next((place for place in places if any((place / p).exists() for p in parts)), None)


class GitTree:
    """A blob's hash is its stamp. Links are followed on disk, and must end at a file in git."""

    def __init__(self, inside: Path, revision: str | None = None) -> None:
        top = repository_of(inside)
        if top is None:
            raise Refusal(f"{shown(inside)} is not in a git repository")
        self._top = top
        self.where = " in git's index" if revision is None else f" at {revision}"
        self._blobs = self._list_index() if revision is None else self._list_revision(revision)
        self._reader: subprocess.Popen[bytes] | None = None
        self._reader_owner = 0

    def list_json(self, folder: Path) -> dict[str, str]:
        prefix = self._name_of(folder) + "/"
        if prefix.startswith("../"):
            raise Refusal(f"{shown(folder)} is outside the git repository")
        start = len(prefix)
        return {
            name[start:]: blob
            for name, blob in self._blobs.items()
            if name.startswith(prefix) and name.endswith(".json")
        }

    def read_many(
        self, folder: Path, names: Sequence[str], limit: int
    ) -> Iterator[bytes | OSError]:
        prefix = (self._name_of(folder) + "/").removeprefix("./")
        for batch in batched(names, _BATCH, strict=False):
            blobs = [self._blobs.get(prefix + name) for name in batch]
            answers = iter(self._read_blobs(list(filter(None, blobs)), limit))
            for blob in blobs:
                yield next(answers) if blob else OSError(errno.ENOENT, "no such file")

    def _read_blobs(self, blobs: list[str], limit: int) -> list[bytes | OSError]:
        # One git process serves every read. A forked worker needs its own.
        if self._reader is None or self._reader_owner != os.getpid():
            pipe = subprocess.PIPE
            argv = ["git", "cat-file", "--batch"]
            self._reader = subprocess.Popen(argv, cwd=self._top, stdin=pipe, stdout=pipe)
            self._reader_owner = os.getpid()
        requests, replies = self._reader.stdin, self._reader.stdout
        assert requests is not None
        assert replies is not None
        requests.write("".join(f"{blob}\n" for blob in blobs).encode())
        requests.flush()
        answers: list[bytes | OSError] = []
        for blob in blobs:
            header = replies.readline().split()
            if len(header) != 3:
                answers.append(OSError(errno.EIO, f"git cannot read the object {blob}"))
            elif (size := int(header[2])) <= limit:
                answers.append(replies.read(size + 1)[:-1])
            else:
                for left in range(size + 1, 0, -limit):
                    replies.read(min(left, limit))
                answers.append(too_large(limit))
        return answers

    def __del__(self) -> None:
        with suppress(AttributeError, OSError):
            if self._reader and self._reader_owner == os.getpid():
                self._reader.kill()
                self._reader.communicate()

    def _list_index(self) -> dict[str, str]:
        blobs = self._blobs_of(self._git("ls-files", "--stage", "-z"), blob_field=1)
        # `git add --intent-to-add` lists a file as empty, though no commit would hold it.
        empty = [name for name, blob in blobs.items() if blob.startswith(_EMPTY_BLOBS)]
        if any(name.endswith((".json", ".md")) for name in empty):
            for name in self._git("diff", "--name-only", "--no-renames", "--diff-filter=A", "-z"):
                blobs.pop(name, None)
        return blobs

    def _list_revision(self, revision: str) -> dict[str, str]:
        return self._blobs_of(self._git("ls-tree", "-r", "-z", "--end-of-options", revision), 2)

    def _blobs_of(self, listing: list[str], blob_field: int) -> dict[str, str]:
        blobs, links = {}, []
        for line in listing:
            details, _, name = line.partition("\t")
            if name in blobs:
                raise Refusal(f"{name} has a merge conflict: resolve it and `git add` it")
            blobs[name] = details.split()[blob_field]
            if details.startswith(_SYMLINK):
                links.append(name)
        for link in links:
            target = self._name_of(self._top / link)
            blobs[link] = blobs.get(target, "")
            if (self._top / link).is_dir():
                inside = [name for name in blobs if name.startswith(f"{target}/")]
                blobs |= {link + name[len(target) :]: blobs[name] for name in inside}
        return blobs

    def _name_of(self, path: Path) -> str:
        return os.path.relpath(os.path.realpath(path), self._top)

    def _git(self, *arguments: str) -> list[str]:
        return git_lines(self._top, *arguments)


def git_lines(top: Path, *arguments: str) -> list[str]:
    """Of a command that is given `-z`."""
    done = subprocess.run(["git", *arguments], cwd=top, capture_output=True, check=False)
    if done.returncode:
        raise Refusal(f"git {arguments[0]} failed: {os.fsdecode(done.stderr).strip()}")
    return os.fsdecode(done.stdout).split("\0")[:-1]
