"""The user's repository, which is only ever read, and copies of its revisions."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from frinkbench.cache import file_hashes
from frinkbench.errors import Refusal
from frinkbench.files import shown
from frinkbench.model.contender import Revision

_SUBMODULE = "160000"
# Inside a hook, these would turn every command on the user's own repository.
_LOCAL = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_COMMON_DIR")


class Source(NamedTuple):
    """`key` is equal for equal code. `is_working_tree` adds what is not committed."""

    revision: Revision
    key: str
    is_working_tree: bool = False


def environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _LOCAL}


def git(folder: Path, *arguments: str) -> str:
    argv = ["git", "--no-optional-locks", "-c", f"core.hooksPath={os.devnull}", *arguments]
    done = subprocess.run(argv, cwd=folder, env=environment(), capture_output=True, check=False)
    if done.returncode:
        problem = os.fsdecode(done.stderr).strip()
        raise Refusal(f"git {arguments[0]} failed in {shown(folder) or '.'}: {problem}")
    return os.fsdecode(done.stdout).removesuffix("\n")


class Repository:
    """Changes under `not_code` make no new build. `outputs` are files that a build may make."""

    def __init__(
        self, inside: Path, not_code: Sequence[Path] = (), outputs: Sequence[Path] = ()
    ) -> None:
        self.top = Path(git(inside, "rev-parse", "--show-toplevel"))
        self._not_code, self._outputs = not_code, outputs

    def at(self, revision: str) -> Source:
        """A bare version number may stand for its tag."""
        for name in (revision, f"v{revision}"):
            with suppress(Refusal):
                commit = self._git(
                    "rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}"
                )
                return Source(
                    Revision(commit=commit, branch=self._branch(name), dirty=False), commit
                )
        raise Refusal(f"{revision} is no commit in {self.top}. Does it need a `git fetch`?")

    def working_tree(self) -> Source:
        head = self.at("HEAD")
        if not (changes := self._fingerprints()):
            return head._replace(is_working_tree=True)
        key = f"{head.key}+{sha256(repr(changes).encode()).hexdigest()}"
        return Source(head.revision.model_copy(update={"dirty": True}), key, is_working_tree=True)

    def between(self, good: str, bad: str) -> list[str]:
        """Oldest first, from `good` to `bad` along first parents, so a merge is one step."""
        if good == bad or self._git("merge-base", good, bad) != good:
            raise Refusal(f"--good {good[:9]} is not an ancestor of --bad {bad[:9]}")
        later = self._git("rev-list", "--first-parent", "--reverse", f"{good}..{bad}").split()
        descended = set(self._git("rev-list", "--ancestry-path", f"{good}..{bad}").split())
        return [good, *(commit for commit in later if commit in descended)]

    def title(self, commit: str) -> str:
        return self._git("log", "-1", "--no-show-signature", "--format=%s", commit)

    def parents(self, commit: str) -> list[str]:
        return self._git("rev-parse", f"{commit}^@").split()

    def copy_to(self, folder: Path, commit: str | None) -> None:
        """None is the working tree. What git ignores stays, so the next build is incremental."""
        self._share_objects(folder)
        git(folder, "checkout", "--quiet", "--force", "--detach", commit or self.at("HEAD").key)
        git(folder, "clean", "--quiet", "-ffd")
        if commit is None:
            self._copy_changes(folder)
        for name, pinned in _submodules(folder if commit else self.top).items():
            own = self._submodule(name)
            if own and (commit is None or own._has(pinned)):
                own.copy_to(folder / name, commit and pinned)
            else:
                git(
                    folder,
                    "submodule",
                    "update",
                    "--quiet",
                    "--init",
                    "--recursive",
                    "--force",
                    "--",
                    name,
                )

    def _git(self, *arguments: str) -> str:
        return git(self.top, *arguments)

    def _branch(self, name: str) -> str | None:
        full = self._git("rev-parse", "--verify", "--symbolic-full-name", "--end-of-options", name)
        return full.split("/", 2)[2] if full.startswith(("refs/heads/", "refs/remotes/")) else None

    def _has(self, commit: str) -> bool:
        with suppress(Refusal):
            return bool(self.at(commit))
        return False

    def _submodule(self, name: str) -> Repository | None:
        return Repository(self.top / name) if (self.top / name / ".git").exists() else None

    def _changed(self) -> list[str]:
        """Modified, deleted and new files. Models are large, and no part of a build."""
        tracked = self._git("diff", "--name-only", "--no-renames", "-z", "HEAD", "--")
        others = "ls-files", "--others", "--exclude-standard", "-z"
        new = self._git(*others)
        # Copied, an old build that git does not ignore could pass for an up-to-date one.
        tops = (self.top / name for name in self._git(*others, "--directory").split("\0") if name)
        built = [top for top in tops if any(path.is_relative_to(top) for path in self._outputs)]
        return [
            name
            for name in sorted(f"{tracked}\0{new}".split("\0"))
            if name and not name.endswith(".gguf")
            if not any((self.top / name).is_relative_to(path) for path in (*self._not_code, *built))
        ]

    def _fingerprints(self) -> list[object]:
        found: list[object] = []
        for name in self._changed():
            path = self.top / name
            if path.is_symlink():
                found.append((name, os.readlink(path)))
            elif path.is_file():
                found.append((name, file_hashes([path]), path.stat().st_mode))
            else:
                found.append((name, (own := self._submodule(name)) and own.working_tree().key))
        return found

    def _copy_changes(self, folder: Path) -> None:
        for name in self._changed():
            ours, theirs = self.top / name, folder / name
            if theirs.is_symlink() or theirs.is_file():
                theirs.unlink()
            if ours.is_symlink() or ours.is_file():
                if theirs.is_dir():
                    shutil.rmtree(theirs)
                theirs.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(ours, theirs, follow_symlinks=False)

    def _share_objects(self, folder: Path) -> None:
        """As `git clone --shared` does, but for shallow clones and unnamed commits too."""
        own = folder / ".git"
        if not own.is_dir():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            git(
                folder,
                "init",
                "--quiet",
                f"--object-format={self._git('rev-parse', '--show-object-format')}",
            )
            # A submodule's address may be relative to this one.
            origin = self._git("config", "--default", str(self.top), "remote.origin.url")
            git(folder, "config", "remote.origin.url", origin)
        common = self.top / self._git("rev-parse", "--git-common-dir")
        (own / "objects/info/alternates").write_text(f"{common / 'objects'}\n")
        tags = self._git("for-each-ref", "--format=%(objectname) %(refname)", "refs/tags")
        (own / "packed-refs").write_text(tags and f"{tags}\n")
        for name in ("shallow", "info/exclude"):
            (own / name).unlink(missing_ok=True)
            with suppress(FileNotFoundError):
                shutil.copy(common / name, own / name)


def _submodules(top: Path) -> dict[str, str]:
    """Each one's path and commit."""
    lines = (line.partition("\t") for line in git(top, "ls-files", "--stage", "-z").split("\0"))
    return {name: facts.split()[1] for facts, _, name in lines if facts.startswith(_SUBMODULE)}
