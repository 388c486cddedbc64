"""What a person sees while a run goes on, and when it ends."""

import os
import pty
import subprocess
import sys
import time

from tests.support.receipts import model_rows


def test_a_run_ends_with_its_table_and_a_sentence(project):
    project.with_stand_ins({"rates": [260]}).configure(ratio="speedup")
    printed = project.suite().stdout
    assert model_rows(printed)[0]["Decode"] == "🟢 2.60× (2.49–2.71)"
    # Other tests may be keeping the host busy.
    assert printed.splitlines()[-1].replace(", busy host", "") == (
        "- ours decodes 2.6× as fast as theirs (2.5–2.7). Caveats: host checks waived."
    )
    assert (
        len({len(line) + line.count("🟢") for line in printed.splitlines() if line[:1] == "|"}) == 1
    )


def test_a_terminal_gets_one_live_display_and_a_log_plain_lines(project):
    log = project.with_stand_ins({"rates": [200], "sleep": 0.1}, models=("[red]a",)).suite().stderr
    assert "\x1b" not in log
    assert [" left" in line for line in log.splitlines() if " round " in line] == [
        False,
        True,
        False,
    ]
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm"}
    streams = {"stderr": theirs, "stdout": subprocess.PIPE, "env": environment}
    with project.start("suite", "--max-load", "0", "--force", **streams) as run:
        assert b"decodes 2.0" in run.communicate()[0]
    shown = os.read(ours, 1 << 16).decode()
    assert "[1/1] [red]a on cpu" in shown
    assert shown.count("\x1b[1A") >= 3  # It moves up, to draw over itself.


def test_a_busy_machine_names_the_process_and_is_waited_for_once(project):
    project.with_stand_ins(models=("a", "b", "c"))
    with subprocess.Popen([sys.executable, "-Sc", "while True: pass"]) as hog:
        try:
            time.sleep(0.2)
            said = project.run("suite", "--wait", "1", "--max-load", "0.05", status=1).stderr
        finally:
            hog.kill()
    assert (said.count("stayed busy"), said.count("is still busy")) == (1, 2)
    assert "The busiest is " in said


def test_a_revision_given_as_a_baseline_suggests_the_flag_for_it(repository):
    (repository.root / "m.gguf").touch()
    repository.commit()
    said = repository.run(
        "compare", "-m", "m.gguf", "--subject", "true", "--baseline", "main", status=2
    )
    assert "--baseline-rev main" in said.stderr
    assert "brew" not in said.stderr
