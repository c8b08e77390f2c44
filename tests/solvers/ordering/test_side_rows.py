"""The branch and cut under random side rows, against a list of all orders."""

from dataclasses import replace

import numpy as np
import pytest
from ordering_problems import all_orders, costs_by_brute_force, random_problem
from scipy.sparse import csr_array

from rankopt.errors import InputError
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.linear import Rows, Variables
from rankopt.solvers.ordering import growing_lp, strict, tree, weak
from rankopt.solvers.ordering.optima import list_optima
from rankopt.solvers.ordering.problem import OrderingProblem
from rankopt.solvers.ordering.side import SideRows
from rankopt.solvers.ordering.solve import independent_parts, solve_ordering


def check(problem):
    least, outcome = costs_by_brute_force(problem).min(), solve_ordering(problem, TimeBudget())
    assert outcome.is_proven
    assert problem.floor <= least + 1e-9
    if least == np.inf:
        assert outcome.position is None
    else:
        assert problem.admits(outcome.position)
        assert (problem.cost(outcome.position), outcome.bound) == pytest.approx((least, least), abs=1e-7)


def switch_off_heuristics(monkeypatch):
    monkeypatch.setattr(strict.StrictSearch, "_offer_improved", lambda *_: None)
    monkeypatch.setattr(weak.WeakSearch, "_offer_improved", lambda *_: None)


def sized(seed):
    """Every third problem has ties, and fewer items."""
    return random_problem(seed, 4 + seed % 2, True) if seed % 3 == 0 else random_problem(seed, 5 + seed % 2, False)


@pytest.mark.parametrize("seed", range(30))
def test_the_optimum_is_that_of_brute_force(seed):
    check(sized(seed))


@pytest.mark.parametrize("seed", range(30, 60))
def test_the_tree_needs_no_heuristics(seed, monkeypatch):
    switch_off_heuristics(monkeypatch)
    check(sized(seed))


@pytest.mark.parametrize("seed", range(60, 70))
def test_the_first_order_method_agrees(seed, monkeypatch):
    switch_off_heuristics(monkeypatch)
    monkeypatch.setattr(growing_lp, "MANY_FRACTIONS", -1)
    check(sized(seed))


@pytest.mark.parametrize("seed", range(70, 90))
def test_costs_feasibility_and_the_step_are_those_of_brute_force(seed):
    problem = random_problem(seed, 3 + seed % 2, seed % 2 == 0)
    for position, cost in zip(
        all_orders(problem.size, problem.allows_ties), costs_by_brute_force(problem), strict=True
    ):
        assert problem.admits(position) == (cost < np.inf)
        if cost < np.inf:
            assert problem.cost(position) == pytest.approx(cost)
            steps = (cost - problem.pair_floor) / (problem.step or np.inf)
            assert steps == pytest.approx(round(steps))


@pytest.mark.parametrize("seed", range(90, 100))
def test_all_optima_are_listed(seed):
    problem = random_problem(seed, 4, seed % 2 == 0)
    costs = costs_by_brute_force(problem)
    optima = all_orders(4, problem.allows_ties)[(costs <= costs.min() + 1e-9) & (costs < np.inf)]
    if len(optima):
        listed = list_optima(problem, optima[0], 1000, TimeBudget())
        assert sorted(listed.solutions.tolist()) == sorted(optima.tolist())
        first = list_optima(problem, optima[0], 1, TimeBudget())
        assert (first.earliest.tolist(), first.latest.tolist()) == (optima.min(0).tolist(), optima.max(0).tolist())


def with_helpers(matrix, low, high, helpers, cost):
    """Three items that would sooner keep their order. The first entry of each row is for "2 comes before 0"."""
    matrix = np.array(matrix, dtype=float)
    full = np.zeros((len(matrix), 9 + len(helpers)))
    full[:, 6], full[:, 9:] = matrix[:, 0], matrix[:, 1:]
    side = SideRows(3, Rows.of(csr_array(full), low, high), (), helpers, np.array(cost, dtype=float))
    return OrderingProblem(np.tril(np.ones((3, 3)), -1), np.zeros((3, 3), dtype=bool), side)


def test_helpers_without_bounds_that_share_a_row():
    distance = with_helpers([[10, 1, -1]], 8, 8, Variables.of(2, 0), [1, 1])  # the cost is |8 − 10 y|
    free = with_helpers([[10, 1, -1]], 8, np.inf, Variables.of(2), [1, -1])  # the cost is 8 − 10 y
    for problem, least in ((distance, 4), (free, 0)):
        outcome = solve_ordering(problem, TimeBudget())
        assert (outcome.is_proven, problem.cost(outcome.position)) == (True, pytest.approx(least))


def test_integers_without_bounds_are_not_split_for_ever():
    problem = with_helpers([[1, 2, -2]], 1, 1, Variables.of(2, is_integer=True), [0, 0])
    outcome = solve_ordering(problem, TimeBudget())
    assert (outcome.is_proven, problem.cost(outcome.position)) == (True, 2)


def test_rounding_in_a_whole_helpers_entry_does_not_break_its_row():
    problem = with_helpers([[0, 3 * 0.1]], 0.3, 0.3, Variables.of(1, is_integer=True), [0])
    assert problem.further_values(np.arange(3)).tolist() == [1]


def test_an_unbounded_objective_is_refused_unless_no_order_is_feasible():
    problem = with_helpers([[1, 1, -1], [1, 0, 0]], [0, 1], np.inf, Variables.of(2), [0, -1])
    with pytest.raises(InputError, match="unbounded"):
        solve_ordering(problem, TimeBudget())
    outcome = solve_ordering(replace(problem, forced=np.triu(np.ones((3, 3), dtype=bool), 1)), TimeBudget())
    assert (outcome.position, outcome.is_proven) == (None, True)


@pytest.mark.parametrize("seed", range(8))
def test_parts_are_split_off_around_an_either_or_row(seed):
    rng, size = np.random.default_rng(seed), 7
    pair_cost = rng.integers(0, 4, (size, size)) + 2.0 * np.tri(size)
    first, second, last = np.sort(rng.choice(np.arange(1, size - 1), 3, replace=False))
    row = Rows.of(csr_array(([1.0, 1.0], ([0, 0], [last * size + first, last * size + second])), (1, size**2)), 1)
    pair_cost[0], pair_cost[:, -1] = 0, 0
    problem = OrderingProblem(pair_cost, np.zeros((size, size), dtype=bool), replace(SideRows.none(size), rows=row))
    assert len(independent_parts(problem)) > 2
    check(problem)


def test_a_node_whose_lp_cannot_be_solved_leaves_the_order_unproven(monkeypatch):
    def failing_solve(lp, *_, **__):
        lp.bound, lp.error = -np.inf, 1.0

    monkeypatch.setattr(growing_lp.GrowingLP, "solve", failing_solve)
    monkeypatch.setattr(tree, "STUCK", 2)
    problem = with_helpers([[1]], 1, 1, Variables.of(0), [])
    outcome = solve_ordering(problem, TimeBudget(), start=np.array([2, 0, 1]))
    assert (outcome.is_proven, outcome.bound, problem.cost(outcome.position)) == (False, 0, 2)
