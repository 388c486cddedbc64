"""One table for a release: several baselines, per-backend builds, per-model settings, sweeps."""

import json
import re
from collections import Counter

import pytest

from tests.support.project import STAND_IN, wait_until
from tests.support.receipts import headings, measured, model_rows, tables

VULKAN = {"backends": "Vulkan", "gpu_info": "Card"}


@pytest.fixture
def three(project):
    def configure(b=None, c=None, **keys):
        project.with_stand_ins(**keys)
        return project.with_baselines(b={"rates": [200]} | (b or {}), c={"rates": [50]} | (c or {}))

    return configure


def test_a_machine_slows_by_one_figure_for_all_its_engines(three):
    project = three(
        {"rates": [200, 180, 160]}, {"rates": [50, 40, 35]}, subject={"rates": [9, 7, 5]}
    )
    project.suite("--max-rounds", "3")
    assert re.findall(r"The machine slowed by (\d+)%", project.text()) == ["20"]


def test_each_engine_runs_once_a_round_and_has_one_number(three):
    project = three(subject={"rates": [100, 101, 99]})
    project.suite()
    assert "".join(launch["side"][0] for launch in project.launches()) == "sbccbsbcs"
    (row,) = model_rows(project.text())
    assert {header: text.split(" (")[0] for header, text in row.items() if text != "—"} == {
        "Model": "m1",
        "Decode vs b": "🔴 2.00×",
        "Decode vs c": "🟢 0.50×",
        "ours tg8": "100",
        "b tg8": "200",
        "c tg8": "50.0",
    }
    assert "## ours vs b and c" in project.text()
    records = project.export()
    assert [(r["baseline"], r["metric"], r["unit"]) for r in records] == [
        ("b", "speed", "tokens/s"),
        ("c", "speed", "tokens/s"),
    ]
    assert len({record["subject_rate"] for record in records}) == len(project.receipts()) == 1


@pytest.mark.parametrize(
    ("fault", "status", "shown", "note"),
    [
        ({"status": 3}, 1, "—", "b has no number: b exited with status 3"),
        ({"status": 1, "stderr": "error loading model: x"}, 0, "—", "it cannot load the model"),
        ({"by_test": {"tg8": [200, 0]}}, 1, "—", "b printed an unusable result"),
        ({"text": "zzz"}, 1, "output differs", 'b wrote "zzz"'),
    ],
)
def test_a_failing_baseline_costs_only_its_own_column(three, fault, status, shown, note):
    project = three(b=fault)
    project.suite(status=status)
    (row,) = model_rows(project.text())
    assert (row.get("Decode vs b", "—"), row["Decode vs c"][:7]) == (shown, "🟢 0.50×")
    assert note in project.text()


def test_a_baseline_sits_out_what_it_cannot_run_or_is_not_asked(three):
    project = three(b={"help": "-m <f>"}, entry={"engines": {"c": {"tests": ["tg8 @ d4"]}}})
    project.configure(tests=["tg8 @ d0,4"])
    project.suite()
    shown = [(row["Model"], row["b tg8"], row["c tg8"]) for row in model_rows(project.text())]
    assert shown == [("m1", "200", "—"), ("m1 @ d4", "—", "50.0")]
    assert "m1 @ d4: b has no number: b has no -d flag." in project.text()
    project.stand_in("c", help="-m <f>")
    assert "cannot be measured on tg8 @ d4: b has no -d flag; c" in project.suite(status=2).stderr


def test_a_new_baseline_keeps_the_history_of_the_old_one(project):
    project.with_stand_ins().suite()
    project.with_baselines(theirs={}, third={}).suite()
    assert Counter(row["baseline"] for row in project.export("--all")) == {"theirs": 2, "third": 1}
    assert len(model_rows(project.text())) == 1


def test_baselines_that_ran_apart_never_share_the_subjects_number(project):
    project.add(measured(tests={"tg8": (10, 20, 30)}, sides=({}, {}, {})))
    project.add(measured(tests={"tg8": (11, 21)}, day=2))
    assert [list(row.values())[-2:] for row in model_rows(project.markdown())] == [
        ["11.0", "21.0"],
        ["10.0", "30.0"],
    ]


def test_backends_have_their_own_builds_on_one_machine(three):
    project = three(entry={"backends": ["cpu", "vulkan"]})
    suite = json.loads((project.bench / "suite.json").read_text())
    for engine in (suite["subject"], suite["baseline"][0]):
        build = project.stand_in(f"{engine['name']}-vk", row=VULKAN, commit="vvv0000", rates=[900])
        engine["backends"] = {"vulkan": {"command": build, "args": ["-fa", "1"]}}
    suite["baseline"][1]["backends"] = {"vulkan": None}
    project.configure(**suite)
    project.suite()
    assert headings(project.text()) == ["### CPU", "### Vulkan on Card"]
    cpu, vulkan = model_rows(project.text())
    assert (cpu["ours tg8"], vulkan["ours tg8"], "c tg8" in vulkan) == ("100", "900", False)
    assert not any(word in project.text() for word in ("machines", "⚠️", "†"))
    assert {("-vk" in run["side"], "-fa" in run["argv"]) for run in project.launches()} == {
        (True, True),
        (False, False),
    }


def test_a_model_has_its_own_flags_variables_and_tests(project):
    project.with_stand_ins(models=("m1", "m2"))
    own = {"args": ["-t", "3"], "tests": ["pp4"], "engines": {"ours": {"env": {"GGML_X": "1"}}}}
    project.configure(
        models=[{"id": "m1", "gguf": "m1.gguf"}, {"id": "m2", "gguf": "m2.gguf"} | own]
    )
    project.suite()
    settings = [
        (r["test"], r["subject_settings"], r["baseline_settings"]) for r in project.export()
    ]
    assert settings == [("tg8", "", ""), ("pp4", "threads=3 GGML_X=1", "threads=3")]
    assert "†" not in project.text()


def test_a_sweep_is_one_table_in_order_and_one_launch_a_round(project):
    project.with_stand_ins({"by_test": {"tg8 @ d1024": [25], "tg8 @ d256": [50]}})
    project.configure(tests=["tg8 @ d0,1024,256", "pp8 @ d0,1024,256"])
    project.suite()
    _, sweep = tables(project.text())
    assert [(row["Model"], row["ours tg8"]) for row in sweep] == [
        ("m1", "100"),
        ("m1 @ d256", "50.0"),
        ("m1 @ d1024", "25.0"),
    ]
    assert len(project.launches()) == 6


def test_an_engine_that_takes_no_lists_gets_one_test_a_launch(project):
    project.with_stand_ins({"one_test": True}).configure(tests=["pp8", "tg8"])
    assert "one test a launch from now on" in project.suite().stderr
    assert [row["verdict"] for row in project.export()] == ["level", "level"]


def test_a_smoke_test_keeps_its_depths_and_publishes_nothing(project):
    project.with_stand_ins().configure(tests=["pp512", "tg128 @ d0,4096"])
    rows = model_rows(project.run("suite", "--smoke").stdout)
    assert [(row["Model"], row["ours tg4"]) for row in rows] == [("m1", "100"), ("m1 @ d16", "100")]
    assert [path.name for path in project.bench.iterdir()] == ["suite.json"]


THREADS = {
    "-t 1": {"rates": [50]},
    "-t 2": {"by_test": {"pp8": [100], "tg8": [130]}},
    "-t 4": {"by_test": {"pp8": [200], "tg8": [80]}},
    "-t 8": {"status": 1},
}


def test_best_of_finds_each_tests_winner_and_names_it(project):
    project.with_stand_ins({"by_args": THREADS}, files=[str(STAND_IN)]).configure(
        tests=["pp8", "tg8"]
    )
    project.change_engine("subject", best_of={"-t": [1, 2, 4, 8]})
    project.suite()
    (row,) = model_rows(project.text())
    assert (row["ours pp8"], row["ours tg8"]) == ("200", "130")
    assert "Best on pp8: threads=4 for ours." in project.text()
    assert "Best on tg8: threads=2 for ours." in project.text()
    assert "threads 4 vs 2" in project.text()
    (receipt,) = project.receipts()
    trials = [s for s in receipt["samples"] if "trial" in s and s["test"] == "pp8"]
    assert {s["trial"]["threads"]: s["values"].get("speed") for s in trials} == {
        "1": [50],
        "2": [100],
        "4": [200],
        "8": None,
    }
    assert "†" not in project.text()
    assert "already measured" in project.suite().stderr


def test_the_luck_that_picked_a_winner_is_not_published(project):
    lucky_once = {"-t 1": {"rates": [500, *[100] * 9]}}
    project.with_stand_ins({"by_args": lucky_once}).change_engine("subject", best_of={"-t": [1, 2]})
    project.suite()
    (row,) = project.export()
    assert (row["subject_settings"], row["subject_rate"]) == ("threads=1", pytest.approx(100))


def test_another_winner_stays_in_the_same_cell(project):
    project.with_stand_ins(best_of={"GGML_MODE": ["a"], "-t": [1, 2]})
    for best in ("-t 1", "-t 2"):
        project.stand_in("subject", by_args={best: {"rates": [300]}})
        project.suite()
    assert [row["current"] for row in project.export("--all")] == [False, True]
    assert "Settings differ" not in project.text()


def test_a_winner_with_wrong_output_gets_no_verdict(project):
    project.with_stand_ins()
    project.stand_in("subject", help="", by_args={"-fa 1": {"rates": [900], "text": "zzz"}})
    project.change_engine("subject", best_of={"-fa": [0, 1]})
    project.suite(status=1)
    assert model_rows(project.text())[0]["Decode"] == "output differs"


def test_a_baseline_without_the_backend_gets_a_dash(three):
    project = three(subject={"row": VULKAN}, b={"row": VULKAN}, entry={"backends": ["vulkan"]})
    project.suite()
    assert "c has no number: c ran on cpu, not vulkan" in project.text()


def test_a_baseline_with_wrong_output_does_not_fail_the_gate(three):
    project = three(b={"text": "zzz"})
    project.suite(status=1)
    project.run("gate", "--allow-empty")


def test_a_baseline_rebuilt_during_the_run_costs_only_its_column(three):
    project = three(subject={"sleep": 0.2})
    (code := project.root / "code").write_text("old")
    b, c = json.loads((project.bench / "suite.json").read_text())["baseline"]
    project.configure(baseline=[b | {"files": ["code"]}, c])
    running = project.start("suite", "--max-load", "0")
    wait_until(lambda: len(project.launches()) > 3)
    code.write_text("new")
    assert running.wait() == 1
    assert [row["verdict"] for row in project.export()] == [None, "faster"]


def test_unequal_searches_keep_the_caveat(project):
    project.with_stand_ins(best_of={"-t": [1, 2]}).change_engine("subject", best_of={"-t": [8, 16]})
    project.suite()
    assert "unequal threads" in tables(project.text())[0][0]["Caveats"]


def test_a_wrapper_may_not_override_a_later_layer(project):
    command = ["env", "OMP_NUM_THREADS=4", *project.with_stand_ins().stand_in("subject")]
    project.change_engine("subject", command=command, best_of={"OMP_NUM_THREADS": [1, 2]})
    assert "its command sets OMP_NUM_THREADS" in project.suite(status=2).stderr


def test_a_command_engine_has_layers_too(project):
    step = {"args": ["{tokens}"], "pattern": r"(?P<rate>50) (?P<tokens>\d+) --cpu -t 3$"}
    backends = {"cpu": {"args": ["--cpu", "-t", "8"]}, "vulkan": None}
    echo = {"name": "e", "type": "command", "command": ["echo", "50"], "timing": "kernels"}
    project.with_stand_ins(entry={"args": ["-t", "3"]})
    project.configure(baseline=echo | {"decode": step, "backends": backends})
    project.suite()
    assert [(r["baseline_rate"], r["baseline_settings"]) for r in project.export()] == [
        (pytest.approx(50), "threads=3")
    ]
