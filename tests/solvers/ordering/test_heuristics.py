"""Local search and annealing under side rows."""

import numpy as np
import pytest
from ordering_problems import costs_by_brute_force, random_problem

from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.ordering import heuristics, loading
from rankopt.solvers.ordering.insertion import improved, slot_costs
from rankopt.solvers.ordering.penalties import Swaps
from rankopt.solvers.ordering.solve import solve_ordering
from rankopt.solvers.ordering.strict import StrictSearch


@pytest.mark.parametrize("seed", range(10))
def test_swaps_add_up_to_the_change_that_a_recount_finds(seed):
    side, order = random_problem(seed, 5, False).presolved_side, np.random.default_rng(seed).permutation(5)
    swaps, position = Swaps.of(side), np.argsort(order)
    for here in range(5):
        rows, change, top_cost = swaps.along(order, here)
        for there in range(5):
            moved, value = np.argsort(np.insert(np.delete(order, here), there, order[here])), side.activity(position)
            value[rows] += change[:, there]
            assert value == pytest.approx(side.activity(moved))
            entered = 1.0 * side.in_top(moved) - side.in_top(position)
            assert top_cost[there] == pytest.approx((side.top_cost * entered).sum())


def test_insertions_end_where_no_move_gains():
    rng = np.random.default_rng(0)
    wins = rng.integers(0, 9, (200, 200)) + 3.0 * np.tri(200)
    order = improved(wins - wins.T, rng.permutation(200), TimeBudget())
    assert sorted(order) == list(range(200))
    assert slot_costs(wins - wins.T, order).min() >= 0


@pytest.mark.parametrize("seed", range(16))
def test_annealing_alone_finds_the_optimum(seed):
    problem = random_problem(seed, 6, False)
    search = StrictSearch(problem, TimeBudget())
    annealing = heuristics.SideHeuristics(problem, search.budget, lambda: search.lp)
    found = [np.argsort(order) for order in annealing.annealed(np.arange(6), 1_000_000) if order is not None]
    best = min((problem.cost(position) for position in found if problem.admits(position)), default=np.inf)
    assert best == pytest.approx(costs_by_brute_force(problem).min())


def test_a_search_that_anneals_repeats_itself(monkeypatch):
    monkeypatch.setattr(heuristics.Heuristics, "first_annealing", 0)
    one, other = (solve_ordering(random_problem(4, 7, False), TimeBudget()) for _ in range(2))
    assert one.is_proven
    assert (one.position.tolist(), one.nodes) == (other.position.tolist(), other.nodes)


def test_the_search_goes_on_if_annealing_cannot_be_loaded(monkeypatch):
    tried = []

    def broken(name):
        tried.append(name)
        raise OSError("No space left on device")

    monkeypatch.setattr(heuristics.Heuristics, "first_annealing", 0)
    monkeypatch.setattr(loading, "import_module", broken)
    outcome = solve_ordering(problem := random_problem(4, 7, False), TimeBudget())
    assert tried
    assert outcome.is_proven
    assert problem.cost(outcome.position) == pytest.approx(costs_by_brute_force(problem).min())
