"""Where solvers run, and the traps of sharing a process with them."""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from rankopt.errors import SolverError
from rankopt.instances import Comparisons
from rankopt.instances.examples import contest
from rankopt.models import AliCookKress, BradleyTerry, ChandranGoldenWasil, CloseRankings, Footrule, Kemeny
from rankopt.solvers import child
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.programs import routes
from rankopt.solvers.quadratic import descent
from rankopt.solvers.runners import stopping
from rankopt.solvers.runners.report import Report, no_answer

#: In seconds. No test waits so long unless it fails.
GUARD = 100


def extended_qp():
    form = CloseRankings(contest()).to_pyomo()
    return form.extended({"lead": form[2] >= form[9] + 1})


ROUTES = [
    (lambda: CloseRankings(contest(), deviation=0.5), "native", "newton"),
    (lambda: CloseRankings(contest()), "highspy", "highs"),
    (lambda: CloseRankings(contest(), deviation=0.5), "cvxpy", "clarabel"),
    (lambda: CloseRankings(contest(), loss="huber"), "pyomo", "highs"),
    (lambda: AliCookKress(contest()), "highspy", "highs"),
    (lambda: Kemeny(contest()), "cvxpy", "highs"),
    (lambda: Footrule(contest()), "cvxpy", "highs"),
    (lambda: BradleyTerry(Comparisons.from_matrix([[0, 2, 4], [1, 0, 3], [2, 1, 0]])), "cvxpy", "clarabel"),
    (
        lambda: ChandranGoldenWasil(Comparisons.from_ratios([[1, 2, 4], [0.5, 1, 3], [0.25, 1 / 3, 1]])),
        "cvxpy",
        "highs",
    ),
    (extended_qp, "cvxpy", "clarabel"),
]


@pytest.mark.parametrize(("build", "backend", "solver"), ROUTES if os.environ.get("RANKOPT_EVERY") else ROUTES[:4])
def test_a_small_model_stays_here_and_a_large_one_gets_the_same_answer_from_a_child(
    build, backend, solver, monkeypatch
):
    model, sent, exchange = build(), [], child._Child.exchange
    monkeypatch.setattr(child._Child, "exchange", lambda *arguments: sent.append(exchange(*arguments)))
    monkeypatch.setattr(stopping, "MOMENT", GUARD)
    here = model.solve(backend, solver)
    assert not sent
    monkeypatch.setattr(stopping, "SMALL", dict.fromkeys(stopping.SMALL, 0))
    monkeypatch.setattr(routes, "BRIEF_TO_FACTOR", 0)
    monkeypatch.setattr(descent, "FEW_TO_FACTOR", 0)
    monkeypatch.setattr(descent, "BRIEF_FACTORING", 0)
    there = model.solve(backend, solver)
    assert sent
    assert (there.status, there.objective) == ("optimal", pytest.approx(here.objective, rel=1e-9))


@pytest.mark.parametrize(
    ("later", "expected"),
    [(Report("optimal", objective=5), "child"), (Report("stopped", objective=9), "here"), (None, "here")],
)
def test_a_small_model_that_takes_long_goes_on_in_a_child_and_the_better_answer_counts(later, expected, monkeypatch):
    child.in_child(lambda _: stopping.MOMENT, TimeBudget(), "test")  # so that the limit need not cover its start
    monkeypatch.setattr(stopping, "MOMENT", 0.02)

    def work(budget):
        if not child.is_watched():
            time.sleep(budget.seconds_left)
            return "here", Report("stopped", objective=7)
        if later is None:
            time.sleep(budget.seconds_left)
            raise no_answer("highs", "out of time")
        return "child", later

    assert stopping.within_limits(work, "highspy", "highs", 1, TimeBudget(GUARD if later else 0.5))[0] == expected


def test_the_limit_covers_the_stating_of_the_model():
    class Endless(AliCookKress):
        def _stated_size(self):
            return 10**9

        def to_pyomo(self):
            time.sleep(GUARD)
            raise AssertionError

    with pytest.raises(SolverError, match="out of time"):
        Endless(contest()).solve("pyomo", time_limit=0.1)


def test_newton_sends_only_a_matrix_that_fills_in_to_a_child():
    from scipy.sparse import coo_array, eye_array

    size, rng = 20_000, np.random.default_rng(0)
    path, mixed = rng.permutation(size), rng.integers(0, size, (2, 5 * size))
    for ends, is_brief in [((path[1:], path[:-1]), True), (tuple(mixed), False)]:
        links = coo_array((np.ones(len(ends[0])), ends), shape=(size, size))
        assert (
            descent._factoring_work((links + links.T + eye_array(size)).tocsr()) <= descent.BRIEF_FACTORING
        ) == is_brief


def test_two_threads_on_pyomo():
    model, streams = Kemeny(contest()), (sys.stdout, sys.stderr)
    pool = ThreadPoolExecutor(2)
    found = set(pool.map(lambda _: model.solve("pyomo", "highs").objective, range(4), timeout=GUARD))
    assert found == {model.solve().objective}
    assert (sys.stdout, sys.stderr) == streams


FORK = """
import multiprocessing, sys
import highspy, numpy as np
import rankopt.solvers.runners

def solve():
    highs, rng = highspy.Highs(), np.random.default_rng(0)
    highs.silent()
    highs.setOptionValue("threads", 4)
    x = [highs.addBinary() for _ in range(30)]
    for row in rng.integers(1, 50, (5, 30)).tolist():
        highs.addConstr(sum(a * each for a, each in zip(row, x)) <= 300)
    highs.maximize(sum(a * each for a, each in zip(rng.integers(1, 50, 30).tolist(), x)))

solve()
forked = multiprocessing.get_context("fork").Process(target=solve, daemon=True)
forked.start()
forked.join(int(sys.argv[1]))
sys.exit(forked.exitcode != 0)
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_process_can_use_highs_after_its_parent():
    subprocess.run([sys.executable, "-c", FORK, str(GUARD)], check=True)
