"""Work in a child process: its answers, its log, and that it ends when it should."""

import multiprocessing
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from rankopt.errors import InputError, SolverError
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.child import OutOfTimeError, in_child

#: In seconds. No test waits so long unless it fails.
GUARD = 60


def own_id(budget=None):
    return in_child(lambda _: os.getpid(), budget or TimeBudget(), "test")


def has_ended(pid):
    for _ in range(GUARD * 20):
        try:
            if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                return True
        except psutil.NoSuchProcess:
            return True
        time.sleep(0.05)
    return False


def test_one_child_does_brief_work_after_work_and_counts_on_the_budget():
    def work(budget):
        budget.iterations += 3
        return budget.seconds_left

    own_id()
    budget = TimeBudget(1000, iterations=1, started=time.perf_counter() - 400)
    assert 600 - GUARD < in_child(work, budget, "test") < 600.1
    assert budget.iterations == 4
    assert own_id() == own_id() != os.getpid()


def test_an_error_comes_back_as_it_was_and_a_crash_with_its_last_words():
    def refuse(_):
        raise InputError("No such option.")

    def crash(_):
        os.write(2, b"licence expired\n")
        os._exit(7)

    with pytest.raises(InputError, match="No such option"):
        in_child(refuse, TimeBudget(), "test")
    with pytest.raises(SolverError, match="code 7: licence expired"):
        in_child(crash, TimeBudget(), "test")


@pytest.mark.parametrize("log", [False, True])
def test_what_the_child_prints_goes_to_stderr_or_nowhere(log, capfd):
    in_child(lambda _: os.write(1, b"banner\n"), TimeBudget(log=log), "test")
    assert capfd.readouterr() == ("", "banner\n" * log)


@pytest.mark.parametrize("cause", ["limit", "ctrl-c"])
def test_endless_work_is_killed(cause):
    pid, budget = own_id(), TimeBudget(0.05 if cause == "limit" else None)
    if cause == "ctrl-c":
        threading.Timer(0.05, setattr, (budget, "interrupted", True)).start()
    with pytest.raises(OutOfTimeError):
        in_child(lambda _: time.sleep(GUARD), budget, "test")
    assert not psutil.pid_exists(pid)


def test_work_that_cannot_travel_runs_here():
    lock = threading.Lock()
    assert in_child(lambda _: (lock.locked(), os.getpid()), TimeBudget(), "test") == (False, os.getpid())


def test_threads_get_their_own_answers():
    with ThreadPoolExecutor(2) as pool:
        squares = pool.map(lambda n: in_child(lambda _: n * n, TimeBudget(), "test"), range(6))
    assert list(squares) == [0, 1, 4, 9, 16, 25]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_daemonic_worker_starts_a_child_of_its_own():
    ours, context = own_id(), multiprocessing.get_context("fork")
    queue = context.Queue()
    context.Process(target=lambda: queue.put(own_id()), daemon=True).start()
    theirs = queue.get(timeout=GUARD)
    assert theirs != ours == own_id()
    assert has_ended(theirs)


UNGUARDED = """
import os, re, subprocess, sys, tempfile
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.child import in_child

def work(_):
    solver = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(100)"])
    os.write(1, f"{os.getpid()} {solver.pid} {tempfile.gettempdir()}\\n".encode())
    re.match("(a*)*b", "a" * 34)  # holds the interpreter's lock for many minutes

in_child(work, TimeBudget(log=True), "test")
"""


def test_a_killed_script_without_a_main_guard_leaves_no_process(tmp_path):
    (script := tmp_path / "script.py").write_text(UNGUARDED)
    with subprocess.Popen([sys.executable, script], stderr=subprocess.PIPE, text=True) as parent:
        child, solver, folder = parent.stderr.readline().strip().split(" ", 2)
        family = [each.pid for each in psutil.Process(parent.pid).children(recursive=True)]
        parent.kill()
    assert {int(child), int(solver)} <= set(family)
    assert all(map(has_ended, family))
    assert not os.path.exists(folder)


def test_the_log_of_work_that_ends_before_the_first_look_is_shown(capfd, monkeypatch):
    start = threading.Thread.start
    monkeypatch.setattr(threading.Thread, "start", lambda thread: start(thread) or thread.join())
    in_child(lambda _: os.write(1, b"banner\n"), TimeBudget(log=True), "test")
    assert capfd.readouterr().err == "banner\n"
