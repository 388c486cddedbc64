"""Real Ollama and llama-server. Nothing here asserts a speed."""

import json
import os
from contextlib import contextmanager

import pytest

from frinkbench.config.engine import EngineSpec
from frinkbench.engines.served import ollama, prompts
from frinkbench.engines.served.endpoint import EXTENSIONS, Endpoint
from frinkbench.engines.served.figures import figures
from frinkbench.engines.served.local import Launcher, LocalServer, free_port
from frinkbench.engines.served.remote import RemoteSession
from frinkbench.errors import CellFailure
from frinkbench.host.footprint import Footprint
from frinkbench.model.workload import parse_test


@pytest.fixture
def model(models):
    return models / "smollm2-135m-q4_0.gguf"


@contextmanager
def running(folder, argv, port, ready, **env):
    launcher = Launcher(list(map(str, argv)), os.environ | env, folder)
    server = LocalServer("it", launcher, Footprint(on_gpu=False))
    endpoint = Endpoint(f"http://127.0.0.1:{port}/v1", "completions", 120, extras=EXTENSIONS)
    try:
        assert not server.wait_until(lambda: endpoint.ask(endpoint.root + ready)[0] == 200, 120)
        yield endpoint
    finally:
        server.stop()


@pytest.fixture
def llama_server(tmp_path, program, model):
    port, start = free_port(), [program("llama-server"), "-m", model, "-t", "1", "-dev", "none"]
    return lambda *args: running(tmp_path, [*start, "--port", port, *args], port, "/health")


def measure(endpoint, test, seed="", **keys):
    spec = EngineSpec(name="it", type="server", url=endpoint.root, **keys)
    return RemoteSession(spec, "m", 1, 120).run((parse_test(test),), seed)


def test_ollama_against_llama_server(project, program, model):
    modified = model.stat().st_mtime_ns
    one_thread = {"ollama": {"request": {"num_thread": 1}}, "llama-server": {"args": ["-t", "1"]}}
    subject, baseline = (
        {"name": name, "type": "server", "recipe": name, "command": [str(program(name))], **keys}
        for name, keys in one_thread.items()
    )
    entry = {"id": "m", "gguf": str(model)}
    # With more at once on a busy machine, Ollama's time to start a request can read as a load.
    tests = ["pp32", "tg16", "tg16 @ c2"]
    project.configure(subject=subject, baseline=baseline, tests=tests, models=[entry])
    project.suite("--max-rounds", "3")
    speeds = [row for row in project.export() if row["metric"] == "speed"]
    assert {row["test"] for row in speeds if row["gap"]} == set(tests)
    assert {(row["output_check"], row["subject_build"]) for row in speeds} == {("same", "0.24.0")}
    (receipt,) = project.receipts()
    for contender in receipt["contenders"]:
        assert contender["server"]["slots"] == 2
        assert contender["effective"]["threads"] == "1"
        assert "CPU" in contender["device_proof"]
    assert "served at most" not in project.text()
    assert model.stat().st_mtime_ns == modified


def test_init_finds_both(project, program, model, tmp_path):
    for name in ("ollama", "llama-server"):
        (tmp_path / name).symlink_to(program(name))
    (project.root / model.name).symlink_to(model)
    project.run("init", env=os.environ | {"PATH": f"{tmp_path}:/usr/bin:/bin"})
    suite = json.loads((project.bench / "suite.json").read_text())
    assert {suite[side]["recipe"] for side in ("subject", "baseline")} == {"ollama", "llama-server"}


def test_a_prompt_that_ollama_cuts_in_silence_fails(tmp_path, program, model):
    ollama.lay_out_store(tmp_path / "models", model)
    port = free_port()
    env = {"OLLAMA_HOST": f"127.0.0.1:{port}", "OLLAMA_MODELS": str(tmp_path / "models")}
    env |= {"HOME": str(tmp_path), "OLLAMA_CONTEXT_LENGTH": "128", "OLLAMA_NO_CLOUD": "1"}
    with (
        running(tmp_path, [program("ollama"), "serve"], port, "/", **env) as endpoint,
        pytest.raises(CellFailure, match="cut a prompt of 2,048 tokens to 12"),
    ):
        measure(endpoint, "pp2048")


def test_an_error_inside_llama_servers_stream_fails(llama_server):
    with llama_server("-c", "256") as endpoint, pytest.raises(CellFailure, match="error inside"):
        measure(endpoint, "pp48+tg40 @ c4")


def test_a_prompt_from_llama_servers_cache_fails(llama_server):
    with llama_server("-c", "1024") as endpoint:
        caching = {"request": {"cache_prompt": True}}
        measure(endpoint, "pp64", "first", **caching)
        measure(endpoint, "pp64", "second", **caching)
        with pytest.raises(CellFailure, match="from its cache"):
            measure(endpoint, "pp64", "second", **caching)


def test_rates_agree_with_llama_servers_own_timings(llama_server):
    errors = []
    with llama_server("-c", "1024") as endpoint:
        for seed in "abcd":
            (reply,) = endpoint.complete([prompts.prompt(128, seed, prompts.OPENING)], 32)
            own = reply.timings
            # Its `predicted_ms` spans one step fewer than it counts.
            theirs = own["prompt_per_second"], 31_000 / own["predicted_ms"]
            ours = (figures(parse_test(test), [reply])["speed"] for test in ("pp128", "tg32"))
            errors.append([abs(a / b - 1) for a, b in zip(ours, theirs, strict=True)])
    assert all(min(of_phase) < 0.03 for of_phase in zip(*errors, strict=True))
