"""A GGUF header, read without building its vocabulary, which is what makes `gguf` itself slow."""

import mmap
import os
import stat
import struct
from hashlib import sha256
from itertools import pairwise
from math import prod
from pathlib import Path
from typing import NamedTuple

from frinkbench.errors import Refusal
from frinkbench.files import MIB, shown
from frinkbench.gguf.formats import GGML_TYPES, Format
from frinkbench.gguf.parts import model_parts

HEADER_LIMIT = 256 * MIB
MAX_KEYS = MAX_TENSORS = 65_536
MAX_STRINGS = 4_000_000
MAX_NESTING = 4
# Per-layer settings are kept. Anything longer is a vocabulary, a template or the like.
_KEPT_LENGTH = 4096

_SCALARS = dict(zip((0, 1, 2, 3, 4, 5, 6, 7, 10, 11, 12), "BbHhIif?Qqd", strict=True))
_STRING, _ARRAY = 8, 9
_VOCABULARY_KEYS = ("tokenizer.ggml.tokens", "tokenizer.ggml.merges")

Value = int | float | bool | str | list[int | float | bool] | None


class Tensor(NamedTuple):
    name: str
    shape: tuple[int, ...]
    format: Format

    @property
    def bytes(self) -> int:
        return self.format.bytes_for(self.shape)

    @property
    def values(self) -> int:
        return prod(self.shape)


class Header(NamedTuple):
    """A value that was too long to keep is None."""

    path: Path
    metadata: dict[str, Value]
    tensors: list[Tensor]
    # Where in the file its tokens and their merges are.
    vocabulary: list[tuple[int, int]]


class NotUnderstood(Refusal):
    """The model is damaged, or of a kind that frinkbench cannot size."""


def read_model(path: Path) -> Header:
    """The whole model, from any one of its parts."""
    first, *others = (read_header(part) for part in model_parts(path))
    parts = first.metadata.get("split.count") or 1
    if parts != 1 + len(others):
        raise NotUnderstood(
            f"{shown(path)}: the model has {parts} parts, but its name leads to {1 + len(others)}. "
            "Keep the parts' names, such as model-00001-of-00003.gguf."
        )
    return first._replace(tensors=[*part.tensors for part in (first, *others)])


def vocabulary_digest(path: Path) -> str | None:
    """Equal for two files with one tokenizer. None for a model that does not show its own."""
    try:
        header = read_header(model_parts(path)[0])
    except NotUnderstood:
        return None
    with header.path.open("rb") as file:
        data = [os.pread(file.fileno(), end - start, start) for start, end in header.vocabulary]
    return sha256(b"".join(data)).hexdigest()[:16] if data else None


def read_header(path: Path) -> Header:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode) or not status.st_size:
            raise ValueError("not a GGUF file: it is empty, or no regular file")
        with path.open("rb") as file:
            window = min(status.st_size, HEADER_LIMIT)
            with mmap.mmap(file.fileno(), window, access=mmap.ACCESS_READ) as data:
                return Header(path, *_Reader(data, status.st_size).header())
    except OSError as error:
        raise NotUnderstood(f"{shown(path)}: {error.strerror}") from error
    except ValueError as error:
        raise NotUnderstood(f"{shown(path)}: {error}") from error


class _Entry(NamedTuple):
    name: str
    shape: tuple[int, ...]
    type_number: int
    offset: int


def _with_formats(entries: list[_Entry], data_bytes: int) -> list[tuple[Tensor, int]]:
    """A tensor of a type that is new, or a fork's own, is as large as the room up to the next."""
    ends = dict(pairwise([*sorted({entry.offset for entry in entries}), data_bytes]))
    placed = []
    for name, shape, type_number, offset in entries:
        row_bytes = max((ends[offset] - offset) // max(prod(shape[1:]), 1), 1)
        by_room = Format(f"type {type_number}", max(prod(shape[:1]), 1), row_bytes)
        placed.append((Tensor(name, shape, GGML_TYPES.get(type_number, by_room)), offset))
    return placed


class _Reader:
    def __init__(self, data: mmap.mmap, file_size: int) -> None:
        self._data, self._file_size = data, file_size
        self._position, self._order, self._items_left = 0, "<", MAX_STRINGS

    def header(self) -> tuple[dict[str, Value], list[Tensor], list[tuple[int, int]]]:
        self._check_start()
        tensor_count, key_count = self._count("tensors", MAX_TENSORS), self._count("keys", MAX_KEYS)
        metadata, spans = {}, {}
        for _ in range(key_count):
            key, start = self._string() or "", self._position
            metadata[key], spans[key] = self._value(self._int("I")), (start, self._position)
        entries = [self._tensor() for _ in range(tensor_count)]
        alignment = metadata.get("general.alignment", 32)
        if not isinstance(alignment, int) or alignment <= 0:
            raise ValueError(f"general.alignment is {alignment!r}")
        start = -(-self._position // alignment) * alignment
        placed = _with_formats(entries, self._file_size - start)
        end = max((start + offset + tensor.bytes for tensor, offset in placed), default=0)
        if end > self._file_size:
            raise ValueError(
                f"truncated: its tensors end at byte {end:,}, but the file has "
                f"{self._file_size:,}. Download it again."
            )
        vocabulary = [spans[key] for key in _VOCABULARY_KEYS if key in spans]
        return metadata, [tensor for tensor, _ in placed], vocabulary

    def _check_start(self) -> None:
        if self._data[:23] == b"version https://git-lfs":
            raise ValueError("a git-LFS pointer, not the model. Fetch it with `git lfs pull`.")
        if self._data[:4] != b"GGUF":
            raise ValueError(f"not a GGUF file: it starts with {self._data[:4]!r}")
        self._position = 4
        if self._data[4:6] == b"\0\0":
            self._order = ">"
        if (version := self._int("I")) not in (2, 3):
            raise ValueError(f"GGUF version {version} is not understood, only 2 and 3")

    def _tensor(self) -> _Entry:
        name, rank = self._string() or "", self._int("I")
        if rank > 4:
            raise ValueError(f"tensor {name} claims {rank} dimensions, and the limit is 4")
        shape = tuple(self._int("Q") for _ in range(rank))
        return _Entry(name, shape, self._int("I"), self._int("Q"))

    def _value(self, kind: int, depth: int = 0) -> Value:
        if kind in _SCALARS:
            return self._scalars(_SCALARS[kind], 1)[0]
        if kind == _STRING:
            return self._string()
        if kind != _ARRAY:
            raise ValueError(f"damaged header: a value of unknown type {kind}")
        if depth >= MAX_NESTING:
            raise ValueError(f"damaged header: arrays nested more than {MAX_NESTING} deep")
        item_kind = self._int("I")
        if code := _SCALARS.get(item_kind):
            count = self._count("array items", HEADER_LIMIT)
            if count <= _KEPT_LENGTH and not depth:
                return self._scalars(code, count)
            self._advance(count * struct.calcsize(f"<{code}"))
            return None
        count = self._count("array items", self._items_left)
        # An array inside an array costs far more to pass over than a string does.
        self._items_left -= count if item_kind == _STRING else 64 * count
        if item_kind == _STRING:
            self._skip_strings(count)
        else:
            for _ in range(count):
                self._value(item_kind, depth + 1)
        return None

    def _skip_strings(self, count: int) -> None:
        """The one hot loop: a vocabulary has some 100,000 strings, each found from the last."""
        length_at, data, position = (
            struct.Struct(f"{self._order}Q").unpack_from,
            self._data,
            self._position,
        )
        try:
            for _ in range(count):
                position += 8 + length_at(data, position)[0]
        except struct.error, OverflowError:
            position += 8
        self._advance(position - self._position)

    def _string(self) -> str | None:
        length = self._int("Q")
        start = self._advance(length)
        return (
            self._data[start : self._position].decode(errors="replace")
            if length <= _KEPT_LENGTH
            else None
        )

    def _count(self, what: str, limit: int) -> int:
        if (count := self._int("Q")) > limit:
            raise ValueError(
                f"damaged header: it claims {count:,} {what}, and the limit is {limit:,}"
            )
        return count

    def _int(self, code: str) -> int:
        return int(self._scalars(code, 1)[0])

    def _scalars(self, code: str, count: int) -> list[int | float | bool]:
        layout = f"{self._order}{count}{code}"
        return list(struct.unpack_from(layout, self._data, self._advance(struct.calcsize(layout))))

    def _advance(self, length: int) -> int:
        start, self._position = self._position, self._position + length
        if self._position > self._file_size:
            raise ValueError(
                f"truncated or damaged: the header runs past the file's {self._file_size:,} bytes"
            )
        if self._position > HEADER_LIMIT:
            raise ValueError(f"damaged header: it is over the limit of {HEADER_LIMIT // MIB} MiB")
        return start
