import json
import shlex
import signal
import subprocess
from statistics import geometric_mean

import pytest

from tests.support.models import write_model
from tests.support.project import is_running, wait_until
from tests.support.receipts import model_rows, rates


def test_a_run_records_a_receipt_and_publishes_it(project):
    project.with_stand_ins({"rates": [100, 102, 99]}, {"rates": [150, 151, 149]})
    done = project.suite("-r", "2")
    (receipt,) = project.receipts()
    (result,) = receipt["results"]
    assert done.stdout.split()[0] == str(project.receipt_paths()[0].relative_to(project.root))
    assert "left" in done.stderr
    assert [launch["side"][0] for launch in project.launches()] == list("sbbssb")
    assert len({launch["pid"] for launch in project.launches()}) == 6
    samples = [s["values"]["speed"] for s in receipt["samples"] if s["contender"] == 0]
    assert samples == [[100, 100], [102, 102], [99, 99]]
    ours, theirs = result["readings"]
    assert ours["value"] == pytest.approx(geometric_mean([100, 102, 99]))
    assert theirs["gap"] == pytest.approx(theirs["value"] / ours["value"], 1e-12)
    assert model_rows(project.text())[0]["Decode"].startswith("🔴 1.50× (1.4")
    assert receipt["method"]["max_load"] == 0
    assert "checks were waived" in project.text()
    assert not any("-t" in launch["argv"] for launch in project.launches())
    assert project.launches()[0]["env"]["LC_NUMERIC"] == "C"


def test_depth_and_combined_tests_each_get_their_own_launches(project):
    project.with_stand_ins().configure(tests=["pp8", "tg8 @ d64", "pp8+tg4"])
    project.suite()
    shown = {(row, header) for row, header, _ in rates(project.text()) if "ours" in header}
    assert shown == {("m1", "ours pp8"), ("m1", "ours tg8 @ d64"), ("m1", "ours pp8+tg4")}


def test_a_new_run_supersedes_and_never_overwrites(project):
    project.with_stand_ins().suite()
    (first,) = project.receipt_paths()
    before = first.read_bytes()
    project.stand_in("subject", rates=[200])
    project.suite()
    assert (len(project.receipt_paths()), first.read_bytes()) == (2, before)
    assert model_rows(project.text())[0]["ours tg8"] == "200"


def test_other_arguments_make_another_cell_wherever_they_are_written(project):
    project.with_stand_ins().suite()
    project.change_engine("subject", args=["-fa", "1"])
    project.suite()
    project.change_engine("subject", args=[], command=[*project.stand_in("subject"), "-fa", "1"])
    project.suite()
    assert [row["Model"] for row in model_rows(project.text())] == [
        "m1 (defaults)",
        "m1 (ours: fa=1)",
    ]
    assert "fa 1 vs 0" in project.text()


def test_a_dry_run_prints_the_commands_that_a_run_uses(project):
    plan = project.with_stand_ins(args=["-t", "3"]).suite("--dry-run").stdout
    assert (project.launches(), project.receipt_paths()) == ([], [])
    project.suite()
    for launch in project.launches():
        assert f"{launch['side']}.json {shlex.join(launch['argv'])}\n" in plan


def test_everything_missing_is_named_before_anything_is_measured(project):
    project.with_stand_ins(models=("m1", "m2")).change_engine("baseline", command=["no-such-bench"])
    (project.root / "m2.gguf").unlink()
    errors = project.suite(status=2).stderr
    assert "`no-such-bench` on PATH. Get llama.cpp" in errors
    assert "no model at m2.gguf. Download it" in errors
    assert project.launches() == []


def test_filters_and_skips(project):
    project.with_stand_ins(models=("m1", "m2", "m3"), entry={"backends": ["vulkan", "cpu"]})
    (project.root / "m2.gguf").unlink()
    assert (
        "skipped m2"
        in project.suite("--skip-missing", "--backend", "CPU", "--id", "m2", "--id", "m3").stderr
    )
    assert [(receipt["model_id"], receipt["backend"]) for receipt in project.receipts()] == [
        ("m3", "cpu")
    ]
    assert "has only m1, m2, m3" in project.suite("--id", "m9", status=2).stderr
    assert "lists sycl" in project.suite("--backend", "sycl", status=2).stderr


@pytest.mark.parametrize(
    "options",
    [
        "-r 0",
        "-p 0 -n 0",
        "--shard 0/2",
        "--shard 3/2",
        "--timeout 0",
        "--wait nan",
        "--precision 0.5",
    ],
)
def test_senseless_options_are_usage_errors(project, options):
    project.with_stand_ins().suite(*options.split(), status=2)
    assert project.launches() == []


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"status": 3}, "exited with status 3"),
        ({"sleep": 600}, "stopped after 3 s"),
        ({"stdout": ""}, "printed no result"),
        ({"stdout": '[{"avg_ts": 1, "n_pro'}, "printed no result"),
        ({"rates": [0]}, "unusable result"),
    ],
)
@pytest.mark.parametrize("side", ["subject", "baseline"])
def test_a_failed_cell_keeps_its_old_receipt_and_the_others_run(project, side, fault, message):
    project.with_stand_ins(models=("m1", "m2")).suite("--id", "m1")
    project.stand_in(side, by_model={"m1.gguf": fault | {"stderr": "first\n" * 99 + "last words"}})
    errors = project.suite("--timeout", "3", status=1).stderr
    assert message in errors
    assert "last words" in errors
    assert [row["Model"] for row in model_rows(project.text())] == ["m1", "m2"]
    assert len(project.receipts()) == 2


def test_a_suite_that_measured_nothing_publishes_nothing(project):
    project.with_stand_ins({"status": 1}).suite(status=1)
    assert not project.results.exists()


def test_a_baseline_that_cannot_load_gives_a_subject_only_row(project):
    log = f"error loading model: unknown model architecture: 'x' in {project.root}/m1.gguf"
    project.with_stand_ins(baseline={"status": 1, "stderr": log}).suite()
    (row,) = model_rows(project.text())
    assert row == {"Model": "m1", "ours tg8": "100"}
    assert (
        "cannot load the model (error loading model: unknown model architecture: 'x' in m1.gguf)"
        in project.text()
    )


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_no_child_and_keeps_finished_receipts(project, ending):
    stuck = {"by_model": {"m2.gguf": {"sleep": 600, "grandchild": True}}}
    project.with_stand_ins(stuck, models=("m1", "m2"))
    running = project.start("suite", "--max-load", "0")
    wait_until(lambda: any("grandchild" in launch for launch in project.launches()))
    running.send_signal(ending)
    assert running.wait(30) == 130
    last = project.launches()[-1]
    wait_until(lambda: not is_running(last["pid"]) and not is_running(last["grandchild"]), 5)
    assert [receipt["model_id"] for receipt in project.receipts()] == ["m1"]


def test_shards_split_the_cells_and_share_a_folder(project):
    project.with_stand_ins(models=("a", "b", "c", "d", "e"))
    shards = [project.start("suite", "--max-load", "0", "--shard", f"{k}/3") for k in (1, 2, 3)]
    assert [shard.wait() for shard in shards] == [0, 0, 0]
    assert sorted(receipt["model_id"] for receipt in project.receipts()) == list("abcde")
    assert not project.results.exists()


def test_shards_on_branches_merge_without_conflict(repository):
    (repository.root / ".gitignore").write_text("launches.jsonl\n")
    repository.with_stand_ins(models=("a", "b")).commit()
    for number in (1, 2):
        repository.git("switch", "-c", f"shard{number}", "main")
        repository.suite("--shard", f"{number}/2")
        repository.commit()
    repository.git("merge", "shard1", "-m", "merge")
    assert [row["Model"] for row in model_rows(repository.markdown())] == ["a", "b"]


def test_only_one_frinkbench_measures_at_a_time(project):
    project.with_stand_ins({"sleep": 0.3}, models=("a", "b"))
    runs = [
        project.start("suite", "--max-load", "0", "--id", name, stderr=subprocess.PIPE)
        for name in "ab"
    ]
    errors = b"".join(run.communicate()[1] for run in runs)
    order = "".join(
        launch["argv"][launch["argv"].index("-m") + 1][-6] for launch in project.launches()
    )
    assert order in ("a" * 6 + "b" * 6, "b" * 6 + "a" * 6)
    assert b"waiting for another frinkbench" in errors


def test_fit_host_skips_with_numbers(project):
    project.with_stand_ins(models=("m1", "m2"), entry={"estimated_ram_gb": 1e6})
    write_model(project.root / "m1.gguf")
    assert (
        "skipped m2 on cpu: its estimated_ram_gb is 1e+06, but"
        in project.suite("--fit-host").stderr
    )
    assert [receipt["model_id"] for receipt in project.receipts()] == ["m1"]
    project.configure(tests=["tg8 @ d900000000"])
    errors = project.suite("--fit-host", "--id", "m1").stderr
    assert "GiB KV cache for 900,000,008 tokens" in errors
    assert len(project.receipts()) == 1


def test_a_target_that_does_not_match_is_refused_first(project):
    errors = project.with_stand_ins().suite("--target", "runpod-rtx3070", status=2).stderr
    assert all(text in errors for text in ("expected", "observed", "RTX 3070", "8.6", "8,192 MiB"))
    assert project.launches() == []


def test_a_captured_target_matches_and_gives_the_ceiling(project):
    project.with_stand_ins({"rates": [1000]})
    write_model(project.root / "m1.gguf")
    project.configure(tests=["tg8 @ d100"])
    project.run("targets", "--capture", "desk", "--cpu", "--bandwidth", "1GB/s")
    project.run("targets", "--capture", "desk", status=2)
    project.suite("--target", "desk")
    read = 2 * 256 * 256 * 2 + 100 * 8 * 2 * 128 * 2
    assert project.receipts()[0]["results"][0]["readings"][0]["bytes_per_token"] == read
    (row,) = json.loads(project.run("export").stdout)
    assert row["subject_gb_per_second"] == row["subject_ceiling_share"] == pytest.approx(read / 1e6)


def test_a_backtrace_does_not_push_the_cause_out_of_the_message(project):
    frames = "".join(f"  {n:2}: anyhow::error\n             at ./src/lib.rs:1\n" for n in range(99))
    project.with_stand_ins(
        {"status": 1, "stderr": f"Error: bad tensor\n\nStack backtrace:\n{frames}"}
    )
    assert "Error: bad tensor" in project.suite(status=1).stderr


def test_a_tilde_that_names_no_user_is_a_missing_file(project):
    project.with_stand_ins(entry={"gguf": "~models/m.gguf"})
    assert "there is no model at ~models/m.gguf" in project.suite(status=2).stderr
