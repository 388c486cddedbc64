import gc
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from frinkbench import api
from frinkbench.ledger.bench import empty_bench
from frinkbench.ledger.cells import ledger_of
from frinkbench.ledger.parse import parse_receipt
from frinkbench.ledger.select import Filters
from frinkbench.model.receipt import Receipt
from frinkbench.regression.gate import gate
from tests.support.receipts import differs, frink, measured, write_json


def run(day, ours, theirs=100, **changes):
    return measured(tests={"tg8": (ours, theirs)}, day=day, build=f"{day}" * 7, **changes)


OTHER_BASELINE = {"sides": ({}, {"build": {"commit": "other"}})}


@pytest.mark.parametrize(
    ("now", "options", "status", "said"),
    [
        (run(2, 85), "", 1, "gap 1.00× → 1.18×"),
        (run(2, 96), "", 0, "-4.0%"),
        (run(2, 95.5), "--threshold 3%", 1, "SLOWER"),
        (run(2, 85, spread=0.2), "", 1, "cannot tell"),
        (run(2, 100, spread=0.4), "", 1, "cannot tell"),
        (run(2, 70), "", 1, "-30.0%"),
        (run(2, 100, 130), "", 0, "rate 100 → 100"),
        (run(2, 92, 92, **OTHER_BASELINE), "", 0, "ok"),
        (run(2, 92, 100, **OTHER_BASELINE), "", 1, "SLOWER"),
        (run(2, 150), "", 0, "ok"),
        (run(2, 70, 70), "", 0, "gap 1.00× → 1.00×"),
        (run(2, 100, 200, **OTHER_BASELINE), "", 0, "rate 100 → 100"),
        (run(2, 70, 70, **OTHER_BASELINE), "", 1, "rate 100 → 70.0"),
        (
            run(2, 100, sides=(differs(), {})),
            "--allow-empty",
            1,
            "the output differs",
        ),
    ],
)
def test_worse_means_beyond_both_the_threshold_and_the_noise(project, now, options, status, said):
    project.add(run(1, 100), now)
    assert said in project.run("gate", *options.split(), status=status).stdout


def test_comparing_nothing_is_not_a_pass(project):
    project.add(run(1, 100))
    assert "it has no earlier receipt:\n  m1  tg8" in project.run("gate", status=1).stdout
    project.run("gate", "--allow-empty")


def test_another_model_file_is_held_to_the_old_ones_rate(project):
    project.add(
        *(
            run(day, 100 / day, sides=({"model": {"name": "m", "sha256": f"{day}"}}, {}))
            for day in (1, 2)
        )
    )
    assert "SLOWER" in project.run("gate", "--allow-empty", status=1).stdout


def test_a_slow_creep_is_caught(project):
    project.add(run(1, 100), run(2, 96), run(3, 92))
    project.run("gate", status=1)
    assert "1111111 → 3333333" in project.run("gate", "--version", "1111111000", status=1).stdout
    assert (
        "no receipt was measured at version 9"
        in project.run("gate", "--version", "9", status=2).stderr
    )


def test_a_revision_works_where_frink_overwrote_its_file_after_an_os_update(repository):
    def overwrite(rate, os):
        spec = {"label": f"Chip (8c) {os}", "cpu": "Chip", "cores": 8}
        write_json(repository.engine / "m1.json", frink(tests={"tg8": (rate, 100)}, host_spec=spec))

    overwrite(100, "Linux 6.1")
    repository.commit()
    assert (
        "not been measured since HEAD" in repository.run("gate", "--rev", "HEAD", status=1).stdout
    )
    overwrite(80, "Linux 6.2")
    assert "rate 100 → 80.0" in repository.run("gate", "--rev", "HEAD", status=1).stdout
    repository.run("gate", "--rev", "no-such-branch", status=2)


def numbered(day, ours, number, **changes):
    build = {"build": {"commit": f"c0{number}", "number": number}}
    return run(day, ours, sides=(build, {}), **changes)


def test_a_build_number_names_a_version(project):
    project.add(numbered(1, 100, 6191), numbered(2, 70, 9222), numbered(3, 70, 9222))
    assert "c06191 → c09222" in project.run("gate", status=1).stdout
    assert "c06191 → c09222" in project.run("gate", "--version", "b6191", status=1).stdout
    assert "are c09222, c06191." in project.run("gate", "--version", "7", status=2).stderr


def test_the_lower_build_number_is_stale_though_it_was_measured_later(project):
    project.add(numbered(1, 100, 9222), numbered(2, 100, 6191, host={"label": "other"}))
    assert "`c06191` ⚠️" in project.markdown()
    assert "`c09222` ⚠️" not in project.markdown()


def test_another_file_for_the_baseline_hides_no_slowdown(project):
    for day, theirs in ((1, 100), (2, 50)):
        model = {"model": {"name": "m", "sha256": f"{day}"}}
        project.add(run(day, theirs, theirs, sides=({}, model)))
    assert "rate 100 → 50.0" in project.run("gate", status=1).stdout


def test_a_regression_fails_every_night_until_it_is_fixed_or_accepted(project):
    project.add(run(1, 100), run(2, 70), run(3, 70), run(4, 70, **OTHER_BASELINE))
    project.add(run(5, 70, **OTHER_BASELINE))
    project.run("gate", status=1)
    project.run("accept", "--id", "m1", "--reason", "exact <b>softmax</b>")
    project.run("gate")
    project.add(run(6, 70, **OTHER_BASELINE))
    project.run("gate")
    project.add(run(7, 60, **OTHER_BASELINE))
    project.run("gate", status=1)
    history = project.run("history").stdout
    assert "accepted: exact <b>softmax</b>" in history
    assert "-30.0%" in history
    assert history.count("◀ step") == 2
    assert "frinkbench bisect --good 1111111 --bad 2222222 --id m1 --backend cpu" in history
    project.run("report", "--output", "page.html")
    assert "exact &lt;b&gt;softmax" in (project.root / "page.html").read_text()


def test_one_bad_night_is_no_step_and_a_gain_becomes_the_level(project):
    project.add(run(1, 100), run(2, 80), run(3, 100))
    assert "◀" not in project.run("history").stdout
    project.run("gate")
    project.add(run(4, 130), run(5, 100))
    project.run("gate", status=1)


def test_an_unchanged_build_passes_beside_a_faster_baseline(project):
    project.add(*(measured(tests={"tg8": (100, b)}, day=day) for day, b in ((1, 100), (2, 110))))
    project.run("gate")
    project.add(run(3, 100, 110))
    project.run("gate")
    project.add(measured(tests={"tg8": (92, 130)}, day=4, build="3333333", **OTHER_BASELINE))
    project.run("gate")


def test_a_model_that_left_the_suite_is_not_judged(project):
    project.add(run(1, 100, model="old"), run(2, 50, model="old"), run(3, 100), run(4, 100))
    project.configure(models=[{"id": "m1", "gguf": "m.gguf"}], tests=["tg8"])
    assert "does not list this model" in project.run("gate").stdout


FLAG = {"chosen": {"fa": "1"}}
PULL_REQUEST = ("gate", "--rev", "HEAD", "--allow-empty")


@pytest.mark.parametrize(
    "added",
    [
        run(6, 50, sides=(FLAG, {})),
        run(6, 50, 50, sides=({}, FLAG)),
        run(6, 50, model="renamed"),
        run(6, 50, sides=({"name": "renamed"}, {})),
        run(6, 50, 50, sides=[{"model": {"name": "new", "sha256": "2"}}] * 2),
        run(3, 50),
    ],
)
def test_no_disguise_gets_a_slowdown_past_a_pull_request(repository, added):
    known = [{"model": {"name": "m", "sha256": "1"}}] * 2
    repository.add(run(1, 100, sides=known), run(5, 100, sides=known))
    repository.commit()
    repository.run(*PULL_REQUEST)
    repository.add(added)
    repository.run(*PULL_REQUEST, status=1)


def test_a_new_flag_that_costs_nothing_passes_and_a_new_model_needs_accepting(repository):
    repository.add(run(1, 100))
    repository.commit()
    repository.add(run(2, 100, sides=(FLAG, {})))
    repository.run(*PULL_REQUEST)
    repository.add(run(3, 10, model="m2"))
    assert "FAILED, because it has no past" in repository.run(*PULL_REQUEST, status=1).stdout
    repository.run("accept", "--id", "m2", "--reason", "a new model")
    repository.run(*PULL_REQUEST)


def test_a_deleted_receipt_fails_where_a_retracted_one_passes(repository):
    _, wrong, other = repository.add(run(1, 100), run(2, 300), run(3, 100, model="m2"))
    repository.commit()
    other.unlink()
    assert other.name in repository.run(*PULL_REQUEST, status=1).stdout
    repository.git("checkout", ".")
    repository.run("retract", wrong, other.name, "--reason", "the fan was off")
    repository.run(*PULL_REQUEST)
    assert [row["subject_rate"] for row in repository.export()] == [pytest.approx(100)]
    assert "without 2 retracted" in repository.text()
    assert "r1.json: the fan was off" in repository.run("history").stdout
    assert "retracted already" in repository.run("retract", wrong, "--reason", "x", status=2).stderr
    wrong.write_bytes(b"\xef\xbb\xbf" + wrong.read_bytes().replace(b"\n", b"\r\n"))
    repository.commit()
    repository.run("render", "--staged", "--check")
    write_json(wrong, run(4, 200))  # As frink writes over its own.
    assert [row["subject_rate"] for row in repository.export()] == [pytest.approx(200)]


def test_decisions_on_two_branches_merge(repository):
    repository.add(*(run(day, 100 / day, model=m) for day in (1, 2) for m in ("m1", "m2")))
    repository.commit()
    for model in ("m1", "m2"):
        repository.git("checkout", "-b", model, "main")
        repository.run("accept", "--id", model, "--reason", "meant")
        repository.commit()
        repository.run("gate", status=1)
    repository.git("merge", "m1")
    repository.run("gate")
    next(repository.bench.glob("receipts/decisions/*")).write_text("{}")
    assert "Restore it from git" in repository.run("render", status=2).stderr


def test_was_keeps_the_history_of_a_renamed_model_and_engines(repository):
    repository.add(run(1, 100))
    repository.commit()
    repository.add(run(2, 99, model="new", sides=({"name": "ours"}, {"name": "theirs"})))
    repository.configure(
        subject={"name": "ours", "command": ["a"], "was": ["frink"]},
        baseline={"name": "theirs", "command": ["b"], "was": ["llama.cpp"]},
        models=[{"id": "new", "was": ["m1"]}],
    )
    assert "1 cell compared" in repository.run(*PULL_REQUEST).stdout
    named = {(r["model_id"], r["subject"], r["baseline"]) for r in repository.export("--all")}
    assert named == {("new", "ours", "theirs")}
    assert len(repository.export()) == 1


def test_suite_measures_until_it_knows_whether_a_cell_has_moved(project):
    project.with_stand_ins({"rates": [100]}, {"rates": [200]}).suite()
    project.with_stand_ins({"rates": [104, 86, 88, 102]}, {"rates": [200]}).suite()
    first, second = project.export("--all")
    assert (first["pairs"], second["pairs"] > 6) == (3, True)
    assert "cannot tell" not in project.run("gate", status=None).stdout


@given(st.lists(st.floats(0.9, 1.1), min_size=1, max_size=8), st.floats(0.2, 0.85))
def test_a_drifting_machine_passes_and_hides_no_loss(days, loss):
    def passes(last):
        rates = [(100 * speed, 100 * speed) for speed in days] + [(100 * last, 100)]
        made = (json.dumps(run(day, *pair)).encode() for day, pair in enumerate(rates, 1))
        ledger = ledger_of(list(map(parse_receipt, made)), empty_bench(Path()))
        return gate(ledger, api.Filters()).passed()

    assert passes(1)
    assert not passes(loss)


def test_the_gate_keeps_no_receipt_of_the_past(project):
    def receipts_in_memory():
        gc.collect()
        return sum(type(found) is Receipt for found in gc.get_objects())

    project.add(*(run(day, 100, model=f"m{n}") for n in range(20) for day in range(1, 22)))
    before = receipts_in_memory()
    findings = gate(ledger := api.load(project.bench), Filters())
    assert (ledger.size, len(findings.changes), receipts_in_memory() - before) == (420, 20, 20)
