"""Whatever stops a run, finished tests are kept and no engine is left."""

import fcntl
import os
import pty
import signal
import subprocess
import termios

import pytest

from tests.support.project import is_running, wait_until

NOISY = [100, 140, 70]


def measuring(project, **options):
    return project.start("suite", "--max-load", "0", **options)


@pytest.mark.parametrize("side", ["subject", "baseline"])
def test_a_crash_in_one_test_costs_only_that_test(project, side):
    project.with_stand_ins(**{side: {"by_test": {"tg8": "crash"}}})
    project.configure(tests=["pp8", "tg8", "tg4"])
    assert "FAILED m1 on cpu (tg8)" in project.suite(status=1).stderr
    assert [row["test"] for row in project.export()] == ["pp8", "tg4"]


def test_a_crash_that_no_one_test_repeats_is_not_passed_over(project):
    project.with_stand_ins({"rates": [100, 0, 100, 100]}).configure(tests=["pp8", "tg8"])
    assert "FAILED m1 on cpu (pp8, tg8)" in project.suite(status=1).stderr


@pytest.mark.parametrize("name", ["INT", "TERM", "QUIT", "HUP", "USR1", "ALRM"])
def test_a_signal_keeps_the_finished_tests_and_leaves_no_child(project, name):
    stuck = {"-p 0": {"sleep": 600, "grandchild": True}}
    project.with_stand_ins({"by_test": {"tg8": NOISY}, "by_args": stuck})
    project.configure(tests=["pp8", "tg8"])
    running = measuring(project)
    wait_until(lambda: any("grandchild" in launch for launch in project.launches()))
    running.send_signal(getattr(signal, f"SIG{name}"))
    assert running.wait(30) == 130
    last = project.launches()[-1]
    wait_until(lambda: not is_running(last["pid"]) and not is_running(last["grandchild"]), 5)
    assert [(row["test"], row["verdict"]) for row in project.export()] == [("pp8", "level")]


def test_not_even_kill_9_leaves_a_child(project):
    running = measuring(project.with_stand_ins({"sleep": 600, "grandchild": True}))
    wait_until(project.launches)
    running.kill()
    running.wait()
    (last,) = project.launches()
    wait_until(lambda: not is_running(last["pid"]) and not is_running(last["grandchild"]), 5)


def test_a_reader_that_goes_away_stops_nothing(project):
    project.with_stand_ins(models=("a", "b", "c"))
    running = measuring(project, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    running.stdout.readline()
    running.stdout.close()
    assert (running.wait(60), len(project.receipts()), "| c |" in project.text()) == (0, 3, True)


@pytest.mark.parametrize("stream", [1, 2])
def test_a_stream_closed_from_the_start_stops_nothing(project, stream):
    running = measuring(project.with_stand_ins(), preexec_fn=lambda: os.close(stream))
    assert (running.wait(60), len(project.receipts())) == (0, 1)


def test_a_terminal_that_closes_stops_nothing(project):
    project.with_stand_ins({"sleep": 0.1}, models=("a", "b"))
    window, terminal = pty.openpty()

    def take_the_terminal():
        signal.signal(signal.SIGHUP, signal.SIG_DFL)
        fcntl.ioctl(0, termios.TIOCSCTTY, 0)

    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    running = measuring(project, start_new_session=True, preexec_fn=take_the_terminal, **streams)
    os.close(terminal)
    wait_until(project.launches)
    os.close(window)
    assert (running.wait(60), len(project.receipts())) == (0, 2)
