from dataclasses import replace
from itertools import combinations

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog

from rankopt.errors import InputError
from rankopt.instances import Comparisons
from rankopt.instances.generators import noisy_ballots, tournament
from rankopt.models import ChandranGoldenWasil, Eigenvector, LogLeastSquares, RatioLeastSquares

every_model = pytest.mark.parametrize("model", [ChandranGoldenWasil, Eigenvector, LogLeastSquares, RatioLeastSquares])


def random_matrix(n, seed):
    rng = np.random.default_rng(seed)
    logs = np.triu(np.log(rng.integers(1, 10, (n, n))) * rng.choice([-1, 1], (n, n)), 1)
    return np.exp(logs - logs.T)


def weights(ranking):
    return ranking.scores.sort_index().to_numpy()


def records(rows, **options):
    frame = pd.DataFrame(rows, columns=["winner", "loser", "ratio", "count"])
    pairs = Comparisons.from_frame(frame.assign(log=np.log(frame["ratio"])), margin="log", count="count", **options)
    return replace(pairs, kind="ratios")


@every_model
@pytest.mark.parametrize("blank", [False, True])
def test_consistent_ratios_give_their_weights(model, blank):
    truth = np.array([0.4, 0.25, 0.25, 0.1])
    matrix = truth[:, None] / truth
    if blank:
        matrix[0, 3] = matrix[3, 0] = matrix[1, 2] = np.nan
    ranking = model(Comparisons.from_ratios(matrix)).solve()
    assert weights(ranking) == pytest.approx(truth, abs=1e-10)
    assert ranking.ranks.tolist() == [1, 2, 2, 4]
    assert ranking.status == ("computed" if model is Eigenvector else "optimal")


@every_model
def test_counts_row_order_and_unjudged_items(model):
    rows = [("a", "b", 2, 2), ("b", "c", 3, 1), ("c", "a", 0.5, 1), ("b", "a", 1, 1)]
    counted = model(records(rows, items=["_"])).solve()
    repeated = model(records([*rows[:0:-1], ("a", "b", 2, 1), ("b", "a", 0.5, 1)])).solve()
    assert counted.order[-1] == "_"
    assert weights(counted)[1:] == pytest.approx(weights(repeated))
    assert counted.scores.sum() == pytest.approx(1)
    assert weights(model(records([("a", "b", 3, 1)])).solve()) == pytest.approx([0.75, 0.25])


@every_model
def test_refusals(model):
    for data in noisy_ballots(3, 2).data, tournament(3, results="margins").data:
        with pytest.raises(InputError, match="how many times better"):
            model(data)
    with pytest.raises(InputError, match='No ratio connects "a", "b" with "c", "d"'):
        model(records([("a", "b", 2, 1), ("c", "d", 2, 1), ("b", "c", 2, 0)]))


@pytest.mark.parametrize("n", [3, 7, 12])
def test_eigenvector_agrees_with_numpy(n):
    values, vectors = np.linalg.eig(matrix := random_matrix(n, n))
    top = values.real.argmax()
    ranking = Eigenvector(Comparisons.from_ratios(matrix)).solve()
    assert weights(ranking) == pytest.approx(vectors[:, top].real / vectors[:, top].real.sum())
    index = (values[top].real - n) / (n - 1)
    ratio = {3: index / 0.58, 7: index / 1.32, 12: None}[n]
    expected = {"lambda_max": values[top].real, "consistency_index": index, "consistency_ratio": ratio}
    assert ranking.details == pytest.approx(expected)


def test_a_missing_cell_counts_as_the_ratio_of_the_weights():
    matrix = random_matrix(5, 0)
    matrix[0, 1] = matrix[1, 0] = np.nan
    ranking = Eigenvector(Comparisons.from_ratios(matrix)).solve()
    w = weights(ranking)
    assert np.where(np.isnan(matrix), w[:, None] / w, matrix) @ w == pytest.approx(ranking.details["lambda_max"] * w)


def test_eigenvector_of_a_long_chain():
    ranking = Eigenvector(records([(k, k + 1, 1.1, 1) for k in range(99)])).solve()
    assert weights(ranking)[:-1] / weights(ranking)[1:] == pytest.approx(1.1)


@pytest.mark.parametrize("backend", ["native", "highspy", "cvxpy"])
def test_log_least_squares_is_the_geometric_mean(backend):
    means = np.exp(np.log(matrix := random_matrix(6, 1)).mean(axis=1))
    assert weights(LogLeastSquares(Comparisons.from_ratios(matrix)).solve(backend)) == pytest.approx(
        means / means.sum()
    )


def test_log_least_squares_takes_locks_and_speaks_in_weights():
    data = Comparisons.from_ratios(random_matrix(5, 2))
    free = LogLeastSquares(data).solve(trace=True)
    assert free.trace.scores.iloc[-1].to_numpy() == pytest.approx(weights(free))
    assert LogLeastSquares(data).solve(start=free).iterations == 0
    best, worst = free.order[0], free.order[-1]
    locked = LogLeastSquares(data, locks=[(worst, best, np.log(2))]).solve()
    assert locked.scores[worst] == pytest.approx(2 * locked.scores[best])


def test_least_squares_against_a_grid():
    axis = np.exp(np.linspace(-4, 4, 301))
    grid = np.stack(np.broadcast_arrays(1.0, axis[:, None], axis), axis=-1).reshape(-1, 3)
    fitted, statuses = grid[:, :, None] / grid[:, None, :], set()
    for seed in range(16):
        matrix = random_matrix(3, seed)
        ranking = RatioLeastSquares(Comparisons.from_ratios(matrix)).solve()
        w = weights(ranking)
        assert ranking.objective == pytest.approx(((matrix - w[:, None] / w) ** 2).sum())
        assert ranking.bound <= ranking.objective <= ((matrix - fitted) ** 2).sum(axis=(1, 2)).min() + 1e-9
        statuses.add(ranking.status)
    assert statuses == {"optimal", "feasible"}


def test_least_squares_does_not_stop_at_the_centre_of_a_cycle():
    ranking = RatioLeastSquares(records([(0, 1, 9, 1), (1, 2, 9, 1), (2, 0, 9, 1)])).solve()
    assert ranking.objective < 3 * (8**2 + (8 / 9) ** 2) - 1
    assert ranking.status == "feasible"


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("solver", ["highs", "clarabel"])
def test_two_stages_against_trees_and_another_program(seed, solver):
    matrix, (first, second) = random_matrix(4, seed), np.triu_indices(4, 1)
    rows, logs = (np.eye(4)[first] - np.eye(4)[second])[:, 1:], np.log(matrix[first, second])
    # Some optimum of the first stage fits a spanning tree exactly.
    trees = [list(tree) for tree in combinations(range(6), 3) if abs(np.linalg.det(rows[list(tree)])) > 0.5]
    total = min(abs(logs - rows @ np.linalg.solve(rows[tree], logs[tree])).sum() for tree in trees)
    signs = np.array(list(np.ndindex((2,) * 6))) * 2 - 1
    limits = np.block([[-signs @ rows, np.zeros((64, 1))], [rows, -np.ones((6, 1))], [-rows, -np.ones((6, 1))]])
    largest = linprog([0, 0, 0, 1], limits, np.r_[total - signs @ logs, logs, -logs], bounds=(None, None)).fun

    ranking = ChandranGoldenWasil(Comparisons.from_ratios(matrix)).solve(solver=solver)
    errors = abs(logs - np.log(weights(ranking)[first] / weights(ranking)[second]))
    assert ranking.status == "optimal"
    assert (errors.sum(), errors.max()) == pytest.approx((total, largest))
    assert (ranking.objective, ranking.details["largest_error"]) == pytest.approx((total, largest))


def test_a_users_solve_is_checked_against_both_stages():
    model = ChandranGoldenWasil(records([("a", "b", 2, 1), ("b", "c", 2, 1), ("a", "c", 8, 1)]))
    form = model.to_cvxpy()
    total = form.problem.solve(solver="HIGHS")
    assert "largest error" in form.ranking().notes[0]
    cp.Problem(form.problem.objective, [*form.problem.constraints, form["c"] >= form["a"]]).solve(solver="HIGHS")
    assert (form.ranking().status, form.ranking().bound) == ("feasible", pytest.approx(np.log(2)))
    form = model.to_cvxpy(total_error=total)
    assert form.problem.solve(solver="HIGHS") == pytest.approx(np.log(2) / 3)
    assert form.ranking().status == "optimal"
