"""The cache may only ever save time."""

import os
import time

import pytest

from frinkbench import api, cache
from frinkbench.errors import Refusal
from frinkbench.ledger import index
from frinkbench.ledger.bench import open_bench
from frinkbench.ledger.cells import Ledger
from frinkbench.ledger.git import GitTree
from tests.support.receipts import frink


def settle():
    time.sleep(0.06)  # A file younger than this is never cached.


def edit_in_place(path, old, new):
    before = path.stat()
    with path.open("r+") as file:
        text = file.read().replace(old, new)
        file.seek(0)
        file.write(text)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size


@pytest.fixture
def reads(monkeypatch):
    seen, parse = [], index.validate
    monkeypatch.setattr(index, "validate", lambda data: seen.append(data) or parse(data))
    return seen


@pytest.fixture
def cached(repository, monkeypatch):
    monkeypatch.setattr(index, "CACHE_FROM", 0)
    repository.add(
        *(frink(tests={"pp512": (100 + n, 100)}, frink_version=f"0.{n}") for n in range(1, 6))
    )
    settle()
    repository.markdown()
    return repository


def agrees_with_uncached(project, monkeypatch):
    with_cache = project.markdown()
    with monkeypatch.context() as patch:
        patch.setattr(index, "CACHE_FROM", 10**9)
        assert with_cache == project.markdown()
    return with_cache


def test_only_a_new_receipt_is_read_and_nothing_lands_in_git(cached, reads, monkeypatch):
    cached.add(frink("other"))
    cached.markdown()
    assert len(reads) == 1
    assert "| other |" in agrees_with_uncached(cached, monkeypatch)
    assert all(path.endswith(".json") for path in cached.git("ls-files", "--others").stdout.split())


def test_an_edit_that_keeps_size_and_mtime_is_seen(cached, monkeypatch):
    edit_in_place(cached.engine / "r0.json", '"0.1"', '"0.9"')
    assert "| 101 |" in agrees_with_uncached(cached, monkeypatch)
    edit_in_place(cached.engine / "r1.json", "102", "999")
    settle()
    for _ in range(2):
        with pytest.raises(Refusal, match=r"r1\.json"):
            cached.markdown()


def test_a_branch_switch_is_seen_on_disk_and_in_the_index(cached, monkeypatch):
    cached.commit()
    cached.git("switch", "-c", "other")
    (cached.engine / "r4.json").unlink()
    cached.commit()
    for branch, rate in (("main", 105), ("other", 104), ("main", 105)):
        cached.git("switch", branch)
        settle()
        staged = api.markdown(Ledger(open_bench(cached.bench, GitTree(cached.bench))))
        assert staged == agrees_with_uncached(cached, monkeypatch)
        assert f"| {rate} |" in staged


def test_a_new_template_or_machine_name_is_seen(cached):
    (cached.root / "own.j2").write_text("{{ pivot.where }}")
    cached.configure(template="own.j2", machines={"box": "desk"})
    assert "\n\ndesk\n\n" in cached.markdown()


def test_other_code_starts_afresh(cached, reads, monkeypatch):
    monkeypatch.setattr(cache, "_code_checksum", lambda: 1)
    cached.markdown()
    assert len(reads) == 5


@pytest.mark.parametrize(
    "damage", [lambda d: b"", lambda d: d[:-9], lambda d: d.replace(b"box", b"fox")]
)
def test_a_corrupt_cache_is_an_empty_one(cached, monkeypatch, damage):
    (store,) = cache.folder().iterdir()
    store.write_bytes(damage(store.read_bytes()))
    assert "box" in agrees_with_uncached(cached, monkeypatch)


def test_an_unwritable_cache_is_no_error(cached, monkeypatch):
    monkeypatch.setenv("FRINKBENCH_CACHE", str(cached.engine / "r0.json/cache"))
    assert "| 105 |" in agrees_with_uncached(cached, monkeypatch)


def test_a_large_ledger_reads_the_same_through_workers_cache_and_index(repository, monkeypatch):
    count = 4 * index.READS_A_CHUNK + 2
    monkeypatch.setattr(index, "STATS_A_CHUNK", 900)
    repository.add(
        *(frink(f"m{n % 7}", {"tg8": (n + 1, 9)}, frink_version=f"0.{n}") for n in range(count))
    )
    repository.run("render")
    repository.git("add", "-A")
    repository.run("render", "--check")
    repository.run("render", "--check", "--staged")
    monkeypatch.setattr(os, "process_cpu_count", lambda: 1)
    assert agrees_with_uncached(repository, monkeypatch) in repository.text()


def test_a_model_is_hashed_once_until_it_changes(tmp_path, monkeypatch):
    model, hashed, digest = tmp_path / "model", [], cache.file_digest
    monkeypatch.setattr(cache, "file_digest", lambda *given: hashed.append(1) or digest(*given))
    model.write_text("one")
    settle()
    assert cache.file_hashes([model]) == (first := cache.file_hashes([model]))
    assert len(hashed) == 1
    edit_in_place(model, "one", "two")
    assert cache.file_hashes([model]) != first
