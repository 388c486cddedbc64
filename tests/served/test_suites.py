"""Stand-in servers through the command line."""

import os
import signal
import subprocess
import sys

import pytest

from tests.support.project import is_running, wait_until
from tests.support.servers import serving, with_servers

QUICK = ("--max-rounds", "3")


def starts(project, side=None):
    return [s for s in project.launches() if "started" in s and side in (None, s["side"])]


def have_all_gone(project):
    return not any(
        is_running(s[key]) for s in starts(project) for key in ("pid", "child") if s[key]
    )


def test_a_sweep_is_one_table_and_both_get_each_rounds_new_prompts(project):
    fast, slow = {"decode": 200, "has_child": True}, {"decode": 50, "slots": 2}
    with_servers(project, fast, slow).suite(*QUICK, "-c", "1,4")
    rows = {row["test"]: row for row in project.export() if row["metric"] == "speed"}
    assert rows["tg8"]["gap"] < 0.6
    assert rows["tg8"]["output_check"] == "same"
    assert rows["tg8 @ c4"]["baseline_rate"] < 110
    assert project.text().count("| m @ c4 |") == 1
    assert "theirs served at most 2 of the 4 requests at once" in project.text()
    ours, theirs = (
        sorted(
            line["body"]["prompt"]
            for line in project.launches()
            if line["side"] == side and line.get("body", {}).get("max_tokens") == 8
        )
        for side in ("subject", "baseline")
    )
    assert ours == theirs
    assert len(set(ours)) == len(ours) == 15
    assert have_all_gone(project)
    project.run("render", "--check")


def test_a_close_verdict_rests_on_more_than_one_start(project):
    with_servers(project, {"decode": 50}, {"decode": 50}).suite(*QUICK)
    assert len(starts(project, "subject")) == len(starts(project, "baseline")) == 2


def test_a_server_that_is_busy_when_idle_is_stopped_for_its_rivals_turn(project):
    with_servers(project, {"spins": True}, {"decode": 20}).suite(*QUICK)
    assert len(starts(project, "subject")) >= 3


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ({"device": "cuda"}, "ours did not run on cpu"),
        ({"fault": "dies"}, "exited with status 1 before it was ready"),
        ({"fault": "nonsense"}, "output differs"),
        ({"fault": "error"}, "out of room"),
    ],
)
def test_a_faulty_server_gets_no_verdict_and_is_stopped(project, script, cause):
    done = with_servers(project, script).suite(*QUICK, status=1)
    assert cause in done.stderr
    assert not any(f"{colour} **" in done.stdout for colour in "🟢⚪🔴")
    assert bool(project.receipt_paths()) == (cause == "output differs")
    assert have_all_gone(project)


@pytest.mark.parametrize("way", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_servers_and_their_children_end_with_frinkbench(project, way):
    with_servers(project, {"has_child": True}, {"has_child": True, "fault": "hang"})
    running = project.start("suite", "--max-load", "0")
    wait_until(lambda: len(starts(project)) == 2)
    running.send_signal(way)
    assert running.wait(30) == (-way if way == signal.SIGKILL else 130)
    wait_until(lambda: have_all_gone(project), 10)
    assert not project.receipt_paths()


def test_a_server_beside_a_bench_tool_says_that_it_mixes_timings(project):
    with_servers(project).with_baselines(bench={}).suite(*QUICK)
    (row,) = (row for row in project.export() if row["gap"])
    assert any("timing" in caveat.lower() for caveat in row["caveats"])


def compare(project, subject, baseline, *more, **options):
    engines = ("--subject", subject, "--baseline", baseline, "--subject-name", "ours")
    return project.run(
        "compare", "-m", "m", *engines, "-p", "0", "-n", "8", *QUICK, *more, **options
    )


def test_a_url_is_another_machine_and_its_key_goes_only_there(project):
    env = os.environ | {"KEY": "sk-secret"}
    with serving(project.root, "a", key="sk-secret") as a, serving(project.root, "b") as b:
        assert "--machine" in compare(project, a, b, status=2).stderr
        keyed = f"{a} api_key_env=KEY"
        assert "KEY, which is not set" in compare(project, keyed, b, status=2).stderr
        done = compare(project, keyed, b, "--machine", "the box", "--save", env=env)
    assert {
        line["key"] for line in project.launches() if line["side"] == "b" and "key" in line
    } == {None}
    (path,) = project.receipt_paths()
    published = path.read_text() + project.text() + done.stdout
    assert not any(private in published for private in ("sk-secret", "127.0.0.1", a[-5:] + '"'))
    assert {row["machine"] for row in project.export()} == {"the box"}
    assert "reached by URL" in project.text()


def test_a_key_follows_no_redirect_and_is_not_echoed(project):
    env, machine = os.environ | {"KEY": "sk-secret"}, ("--machine", "box")
    with (
        serving(project.root, "b") as b,
        serving(project.root, "a", redirect=b) as a,
        serving(project.root, "c", key="other") as c,
    ):
        done = compare(project, f"{a} api_key_env=KEY", b, *machine, env=env, status=1)
        assert "answered 307" in done.stderr
        done = compare(project, f"{c} api_key_env=KEY", b, *machine, env=env, status=1)
    assert "answered 401: bad key Bearer <hidden>" in done.stderr
    assert not any(line.get("key") for line in project.launches() if line["side"] == "b")


def test_a_dry_run_starts_nothing_and_rendering_loads_no_http_client(project):
    assert "--port '{port}'" in with_servers(project).suite("--dry-run").stdout
    assert not starts(project)
    project.suite(*QUICK)
    code = "from frinkbench import api; import sys; api.markdown(api.load('benchmarks'))"
    probe = [sys.executable, "-c", f"{code}; print('aiohttp' in sys.modules)"]
    assert subprocess.check_output(probe, cwd=project.root, text=True) == "False\n"
