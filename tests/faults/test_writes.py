"""Whatever goes wrong, RESULTS.md is wholly old or wholly new. benchmarks/kills.py adds kill -9."""

import ctypes
import json
import os
import resource
import subprocess
import sys

import pytest

from tests.support.receipts import frink, model_rows

FULL_DISK = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200))}
PASTE = "| model | backend | test | t/s |\n|-|-|-|-|\n| m{} | CPU | pp8 | 5.0 ± 0.1 |\n"


def heed_permissions():
    """Root writes anywhere, unless it drops CAP_DAC_OVERRIDE and CAP_DAC_READ_SEARCH."""
    if os.geteuid() == 0 and sys.platform == "linux":
        for capability in (1, 2):
            ctypes.CDLL(None).prctl(24, capability, 0, 0, 0)


def files(project):
    return {path: path.read_bytes() for path in project.bench.rglob("*") if path.is_file()}


@pytest.fixture
def stale(project):
    project.add(frink("old"))
    project.run("render")
    project.add(frink("new"))
    (project.root / "in.md").write_text(PASTE.format(0))
    return project


@pytest.mark.parametrize("command", ["render", "import --subject in.md --host h"])
def test_a_write_that_runs_out_of_room_changes_nothing(stale, command):
    before = files(stale)
    assert "cannot write" in stale.run(*command.split(), status=2, **FULL_DISK).stderr
    assert files(stale) == before


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
@pytest.mark.parametrize("command", ["export", "suite --max-load 0"])
def test_results_that_find_no_room_on_stdout_are_an_error(stale, monkeypatch, command):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    stale.with_stand_ins(models=("a", "b"))
    with open("/dev/full", "w") as full:
        running = stale.start(*command.split(), stdout=full, stderr=subprocess.PIPE, text=True)
    assert running.communicate(timeout=60)[1].endswith("No space left on device\n")
    assert (running.returncode, len(stale.receipts())) == (2, 2 if command == "export" else 4)


def test_a_receipt_that_cannot_be_written_goes_to_stdout(project):
    limit = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2500, 2500))}
    done = project.with_stand_ins().suite(status=2, **limit)
    assert "The receipt is on stdout" in done.stderr
    assert json.loads(done.stdout)["results"][0]["readings"][1]["gap"] == 1
    assert project.receipt_paths() == []


def test_a_read_only_folder_is_refused_before_measuring(stale):
    before = files(stale.with_stand_ins())
    for folder in (stale.engine, stale.bench):
        folder.chmod(0o555)
    for command in ("render", "suite", "import --subject in.md --host h"):
        assert (
            "Permission denied"
            in stale.run(*command.split(), status=2, preexec_fn=heed_permissions).stderr
        )
    stale.run("render", "--check", status=1, preexec_fn=heed_permissions)
    assert (files(stale), stale.launches()) == (before, [])


def test_an_unreadable_folder_of_receipts_is_not_passed_over(stale):
    (stale.engine / "locked").mkdir(0)
    assert (
        "locked: Permission denied"
        in stale.run("render", status=2, preexec_fn=heed_permissions).stderr
    )


def test_eight_writers_at_once_lose_nothing(project):
    project.results.write_text("prose\n")
    for number in range(8):
        (project.root / f"{number}.md").write_text(PASTE.format(number))
    writers = [
        project.start("import", "--subject", f"{number}.md", "--host", "h") for number in range(8)
    ]
    assert [writer.wait() for writer in writers] == [0] * 8
    assert [row["Model"] for row in model_rows(project.text())] == [
        f"m{number}" for number in range(8)
    ]
    assert project.text().startswith("prose\n")
