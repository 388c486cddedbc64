"""Test names, as llama-bench spells them: `pp512`, `tg128`, `pp512+tg128`, `tg128 @ d4096`."""

import re
from functools import lru_cache
from itertools import product
from math import prod
from typing import Literal, NamedTuple

Phase = Literal["prefill", "decode"]
MAX_TESTS = 256

_NUMBER = r"\d{1,9}"
# llama-bench's ranges: first-last, first-last+step and first-last*factor.
_RANGE = re.compile(rf"({_NUMBER})(?:-({_NUMBER})(?:([+*])({_NUMBER}))?)?", re.ASCII)


def _name_pattern(size: str) -> re.Pattern[str]:
    # ik_llama.cpp writes a decode's depth as `tg64@pp512`.
    depth = rf"(?:(?:d|(?(1)(?!)|pp))({size}))"
    name = rf"(?:pp({size}))?(?:(?(1)\+)tg({size}))?(?:@(?=.){depth}?(?:c({size}))?)?"
    return re.compile(name, re.ASCII)


_ONE_TEST = _name_pattern(_NUMBER)
_MANY_TESTS = _name_pattern(r"\d+(?:[-+*,]\d+)*")


class Workload(NamedTuple):
    n_prompt: int = 0
    n_gen: int = 0
    depth: int = 0
    concurrency: int = 1

    @property
    def phase(self) -> Phase | None:
        """None for a test that blends both phases into one rate."""
        if self.n_prompt and self.n_gen:
            return None
        return "prefill" if self.n_prompt else "decode"

    @property
    def tokens(self) -> int:
        return self.n_prompt + self.n_gen

    @property
    def context(self) -> int:
        return self.tokens + self.depth

    @property
    def sizes(self) -> Workload:
        """The same tokens, from an empty context and one request at a time."""
        return Workload(self.n_prompt, self.n_gen)

    @property
    def conditions(self) -> str:
        """What follows the sizes in its name, such as ` @ d4096 c8`."""
        depth = f" d{self.depth}" if self.depth else ""
        concurrency = f" c{self.concurrency}" if self.concurrency > 1 else ""
        return f" @{depth}{concurrency}" if depth or concurrency else ""

    def __str__(self) -> str:
        sizes = (("pp", self.n_prompt), ("tg", self.n_gen))
        return "+".join(f"{prefix}{size}" for prefix, size in sizes if size) + self.conditions


@lru_cache(maxsize=4096)
def parse_test(name: str) -> Workload | None:
    """The work that a test's name stands for, or None for a test of another kind."""
    match = _ONE_TEST.fullmatch(_compact(name))
    if match is None:
        return None
    n_prompt, n_gen, depth, concurrency = (int(size or 0) for size in match.groups())
    return Workload(n_prompt, n_gen, depth, concurrency or 1) if n_prompt or n_gen else None


@lru_cache(maxsize=4096)
def canonical_test(name: str) -> str:
    """One spelling for each test. A name that is not understood stays as it is."""
    return str(parse_test(name) or name)


@lru_cache(maxsize=4096)
def expand_tests(name: str) -> tuple[Workload, ...]:
    """`tg128 @ d0,4096` as two tests. Raises ValueError."""
    match = _MANY_TESTS.fullmatch(_compact(name))
    sizes = [parse_sizes(text or "0") for text in match.groups()] if match else [[]]
    if (count := prod(map(len, sizes))) > MAX_TESTS:
        raise ValueError(f"{name!r} is {count:,} tests, and the limit is {MAX_TESTS}")
    tests = [Workload(p, n, d, c or 1) for p, n, d, c in product(*sizes) if p or n]
    if not tests:
        raise ValueError(f"{name!r} is not a test such as pp512, tg128 @ d0,4096 or pp512+tg128")
    return tuple(tests)


def parse_sizes(text: str) -> list[int]:
    """`128,512`, `0-4096+1024` or `128-1024*2`, as llama-bench reads them. Raises ValueError."""
    sizes: list[int] = []
    for item in _compact(text).split(","):
        match = _RANGE.fullmatch(item)
        if match is None:
            raise ValueError(f"{text!r} is not sizes such as 512, 128,512 or 128-1024*2")
        if re.match(r"0\d", item):
            raise ValueError(f"in {text!r} the comma parts two sizes. Write numbers without one")
        size, last, step = int(match[1]), int(match[2] or match[1]), int(match[4] or 1)
        if size > last:
            raise ValueError(f"the range {item} ends before it starts")
        while size <= last:
            sizes.append(size)
            size = size * step if match[3] == "*" else size + step
            if len(sizes) > MAX_TESTS:
                raise ValueError(f"{text!r} is more than the limit of {MAX_TESTS} sizes")
    return list(dict.fromkeys(sizes))


def _compact(name: str) -> str:
    """Without spaces, such as in 2023's `pp 512`. One between digits stays, and matches nothing."""
    return re.sub(r"(?<!\d) | (?!\d)", "", " ".join(name.lower().split()))
