"""Memory, load time and quality, on real engines and on stand-ins with known answers."""

import json
import re
import subprocess

import gguf
import numpy as np
import pytest

from frinkbench.measure.corpus import DEFAULT_TEXT, read_corpus
from frinkbench.measure.loading import first_pass
from frinkbench.model.workload import Workload
from tests.support.models import write_model
from tests.support.receipts import measured, model_rows

MIB = 2**20
QUICK = ("--max-load", "0", "--max-rounds", "3", "--backend", "cpu", "--json")


def compare(project, *arguments, **options):
    return json.loads(project.run("compare", *QUICK, *arguments, **options).stdout)


def values(project, metric):
    found = project.export("--metric", metric)
    return {row["test"]: (row["subject_rate"], row["baseline_rate"]) for row in found}


def by_time_v(program, *argv):
    done = subprocess.run(
        [program("time"), "-v", *argv], capture_output=True, text=True, check=True
    )
    return 1024 * int(re.search(r"Maximum resident set size \(kbytes\): (\d+)", done.stderr)[1])


def test_peak_memory_is_what_time_reports(project, program, models):
    sizes = ("-m", models / "smollm2-135m-q8_0.gguf", "-p", "0", "-n", "4")
    engines = ("--subject", program("frink"), "--baseline", program("llama-bench"))
    (row,) = compare(project, *sizes, *engines, "--metrics", "memory", "--no-output-check")
    frink = by_time_v(program, "frink", "bench", *sizes, "-r", "1", "--max-load", "0")
    llama = by_time_v(program, "llama-bench", *sizes, "-r", "1", "-ngl", "0", "-dev", "none")
    assert (row["subject_rate"], row["baseline_rate"]) == pytest.approx((frink, llama), rel=0.03)
    assert (
        138 * MIB
        < row["baseline_mapped_bytes"]
        < row["baseline_rate"]
        < row["baseline_predicted_bytes"]
    )


def test_a_servers_memory_includes_its_child_and_its_start_is_timed(project, program, models):
    engines = ("--subject", program("ollama"), "--baseline", program("llama-server"))
    model = ("-m", models / "smollm2-135m-q8_0.gguf", "-p", "0", "-n", "4", "--no-output-check")
    memory, load = compare(project, *model, *engines, "--metrics", "memory,load_time")
    assert all(138 * MIB < memory[f"{side}_rate"] < 600 * MIB for side in ("subject", "baseline"))
    assert (load["test"], load["unit"], load["pairs"]) == ("load", "seconds", 3)


def test_a_shared_launch_credits_only_its_largest_test_and_a_listed_metric_each(project):
    sizes = {"megabytes": 40, "by_args": {"-p 64": {"megabytes": 200}}, "sleep": 0.1}
    project.with_stand_ins(sizes, sizes).configure(tests=["pp64", "tg8"])
    project.suite()
    assert list(values(project, "memory")) == ["pp64"]
    assert "Memory" not in project.text()
    project.configure(metrics=["speed", "memory"])
    project.suite()
    found = values(project, "memory")
    assert found["pp64"][0] - found["tg8"][0] == pytest.approx(160 * MIB, rel=0.03)
    assert [row.get("Measure") for row in model_rows(project.text())] == [
        None,
        "Memory, pp64",
        "Memory, tg8",
    ]


def test_the_memory_of_a_family_is_its_sum(project):
    project.with_stand_ins(
        {"megabytes": 60, "child_megabytes": 100, "sleep": 0.7}, {"megabytes": 60, "sleep": 0.1}
    )
    project.suite()
    ours, theirs = values(project, "memory")["tg8"]
    assert 100 * MIB < ours - theirs < 110 * MIB


@pytest.mark.parametrize("how", ["small", "docker"])
def test_work_out_of_sight_has_no_memory(project, how):
    project.with_stand_ins(
        {"megabytes": 90 * (how == "docker"), "sleep": 0.1}, {"megabytes": 60, "sleep": 0.1}
    )
    project.configure(metrics=["speed", "memory"])
    if how == "docker":
        (relay := project.root / "docker").write_text('#!/bin/sh\nexec "$@"\n')
        relay.chmod(0o755)
        project.change_engine(
            "subject",
            command=[
                str(relay),
                *json.loads((project.bench / "suite.json").read_text())["subject"]["command"],
            ],
        )
    project.suite()
    assert values(project, "memory")["tg8"] == (None, pytest.approx(70 * MIB, rel=0.15))
    assert "ours has no number: its memory cannot be seen" in project.text()


def test_the_gate_fails_a_fifth_more_memory_at_the_same_speed(project):
    project.with_stand_ins({"megabytes": 140, "sleep": 0.1}, {"megabytes": 60, "sleep": 0.1})
    project.configure(metrics=["speed", "memory"])
    project.suite()
    project.suite("--force")
    project.run("gate")
    project.stand_in("subject", megabytes=170, sleep=0.1, commit="def5678")
    project.suite("--force")
    assert re.search(
        r"WORSE +m1 +Memory, tg8 .* \+(19|20|21)\.\d%", project.run("gate", status=1).stdout
    )
    assert re.search(r"◀ step \+(19|20|21)\b", project.run("history").stdout)
    project.configure(metrics=["speed"])
    project.run("gate")


def test_load_time_counts_what_the_first_pass_pays_and_not_the_exit(project):
    project.with_stand_ins({"sleep": 0.6}, {"sleep": 0.2, "linger": 0.5})
    project.configure(metrics=["load_time"])
    project.suite("--max-rounds", "3")
    ours, theirs = values(project, "load_time")["load"]
    assert ours - theirs == pytest.approx(0.4, abs=0.15)
    assert [launch["side"] for launch in project.launches()].count("subject") == 4


def test_the_first_pass_of_a_mixture_reaches_its_experts(tmp_path):
    keys = {"expert_count": 128, "expert_used_count": 8}
    assert first_pass(write_model(tmp_path / "moe.gguf", keys=keys)) == Workload(n_prompt=48)
    assert first_pass(write_model(tmp_path / "dense.gguf")) == Workload(n_gen=2)


@pytest.fixture
def short_text(project):
    """Three chunks."""
    (path := project.root / "short.txt").write_text(DEFAULT_TEXT.read_text()[:7400])
    return path


def damaged(source, path):
    """One matrix of 211, with a little noise on its block scales."""
    path.write_bytes(source.read_bytes())
    reader = gguf.GGUFReader(path, "r+")
    (tensor,) = (t for t in reader.tensors if t.name == "blk.1.ffn_down.weight")
    scales = tensor.data.reshape(-1, 34)[:, :2].view(np.float16)
    scales *= np.random.default_rng(1).normal(1, 0.6, scales.shape).astype(np.float16)
    reader.data.flush()
    return path


def test_a_slightly_damaged_tensor_counts_rightly_and_is_caught(
    project, program, models, short_text
):
    good = models / "smollm2-135m-q8_0.gguf"
    files = ("-m", good, "--subject-model", damaged(good, project.root / "damaged.gguf"))
    engines = ("--subject", program("llama-bench"), "--baseline", program("llama-bench"))
    arguments = (*files, *engines, "-p", "0", "-n", "2", "--quality-text", short_text)
    speed, quality = compare(project, *arguments)
    assert (speed["output_check"], quality["pairs"]) == ("same", 3)
    assert quality["verdict"] == "slower" or "the predictions differ" in quality["caveats"][0]
    assert quality["kl_divergence"] > 0.01
    assert 0.5 < quality["top_token_agreement"] < 0.98
    sizes = "(138 MiB), baseline smollm2-135m-q8_0.gguf (138 MiB)"
    assert any(caveat.endswith(sizes) for caveat in speed["caveats"])
    own = subprocess.run(
        [program("frink"), "perplexity", "-m", good, "-f", short_text],
        capture_output=True,
        text=True,
    )
    assert quality["baseline_rate"] == pytest.approx(
        float(re.search(r"PPL = (\S+)", own.stdout)[1]), rel=0.01
    )


def scorers(project, ours, theirs, **entry):
    """Command engines that print these running perplexities."""
    script = 'echo $1 >> calls; case $1 in score) echo "$2";; *) echo "2 tokens 9.0";; esac'
    engines = {
        side: {
            "name": side,
            "type": "command",
            "command": ["sh", "-c", script, "sh"],
            "files": ["m.gguf"],
            "timing": "kernels",
            "decode": {"args": ["bench"], "pattern": r"(?P<tokens>\d+) tokens (?P<rate>\S+)"},
            "quality": {
                "args": ["score", "".join(f"[{n}]{v}," for n, v in enumerate(running, 1)), "{text}"]
            },
        }
        for side, running in (("subject", ours), ("baseline", theirs))
    }
    (project.root / "m.gguf").touch()
    project.configure(
        **engines, metrics=["quality"], models=[{"id": "m", "gguf": "m.gguf"} | entry]
    )


def test_chunks_are_paired_and_scored_once_and_five_percent_is_not_level(project):
    scorers(project, [10.4, 20.8, 15.6], [10, 20, 15])
    project.suite()
    (row,) = model_rows(project.text())
    assert list(row.values()) == ["m", "Perplexity", "🔴 1.040× (1.040–1.040)", "15.600", "15.000"]
    assert "already measured" in project.suite().stderr
    project.suite("--force")
    assert (project.root / "calls").read_text().count("score") == 2
    project.run("gate")
    scorers(project, [10.6, 21.2, 15.9], [10, 20, 15])
    for _ in range(2):
        project.suite("--force")
        assert "WORSE" in project.run("gate", status=1).stdout


@pytest.mark.parametrize(
    ("running", "cause"), [([9, "nan", "nan"], "is no number"), ([9, 9], "scored 2 chunks")]
)
def test_a_score_that_cannot_be_used_fails(project, running, cause):
    scorers(project, running, [9, 9, 9])
    assert cause in project.suite(status=1).stderr
    assert project.receipts() == []


def test_other_tokenizers_are_not_compared(project):
    scorers(project, [9, 9, 9], [9, 9, 9], subject_gguf="other.gguf")
    for name in ("m", "other"):
        writer = gguf.GGUFWriter(project.root / f"{name}.gguf", "llama")
        writer.add_token_list(["a", name])
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.close()
    assert "its model has another tokenizer" in project.suite().stderr
    assert values(project, "quality").popitem()[1] == (pytest.approx(9), None)
    scorers(project, [9, 9, 9], [9, 9, 9, 9])
    assert "makes 4 chunks of the text, not 3" in project.suite().stderr


def test_an_engine_that_cannot_score_is_refused_before_anything_runs(project):
    project.with_stand_ins().configure(metrics=["speed", "quality"])
    assert "no llama-perplexity stands beside ours" in project.suite(status=2).stderr
    assert project.launches() == []


def test_a_text_is_the_same_however_it_was_saved(tmp_path):
    text = "naïve\nsecond line\n"
    for name, data in {
        "a": text.encode(),
        "b": text.replace("\n", "\r\n").encode("utf-16"),
        "c": text.strip().encode("utf-8-sig"),
    }.items():
        (tmp_path / name).write_bytes(data)
    assert len({read_corpus(path) for path in tmp_path.iterdir()}) == 1


def test_different_files_are_named_with_their_sizes_and_the_want_of_quality(project):
    sides = [
        {"model": {"name": n, "size_bytes": size * MIB, "sha256": n}}
        for n, size in (("q4", 74), ("q8", 138))
    ]
    project.add(measured(sides=sides))
    assert "Different model files: frink q4 (74 MiB), llama.cpp q8 (138 MiB)" in project.markdown()
    assert "Quality was not measured" in project.markdown()
    project.add(measured(tests={"text 1 in quality": (25, 20)}, sides=sides))
    assert "Quality was not measured" not in project.markdown()
