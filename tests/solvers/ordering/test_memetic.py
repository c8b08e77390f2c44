"""The compiled sweeps, the memetic search, and the run that is held in reserve."""

from itertools import permutations
from threading import Event

import numpy as np
import pytest
from scipy.sparse import csr_array

from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.ordering import first_order, first_order_loops, reserve, solve, subsets
from rankopt.solvers.ordering.breeding import cool
from rankopt.solvers.ordering.insertion import slot_costs, steered_margin
from rankopt.solvers.ordering.memetic import MemeticSearch
from rankopt.solvers.ordering.problem import OrderingProblem
from rankopt.solvers.ordering.sweeps import in_blocks


def heavy_tailed(size, seed, forced=()):
    rng, mask = np.random.default_rng(seed), np.zeros((size, size), dtype=bool)
    for pair in forced:
        mask[pair] = True
    cost = np.ceil(rng.lognormal(2, 1.5, (size, size))) * (rng.random((size, size)) < 0.7) * (1 - np.eye(size))
    return OrderingProblem(cost, mask)


def best_of(problem, sweeps, seed=0):
    search = MemeticSearch(steered_margin(problem.forced, problem.margin), problem.margin)
    found = filter(None, search.run(np.arange(problem.size), sweeps, seed))
    return min(found, key=lambda each: each[0])[1]


@pytest.mark.parametrize("size", [1, 2, 15, 16, 17, 33, 100])
def test_a_descent_ends_where_no_insertion_helps_and_knows_its_cost(size):
    margin, order = heavy_tailed(size, size).margin, np.arange(size, dtype=np.int32)
    blocks, factor = in_blocks(margin)
    cost = cool(blocks, order, np.full(3, 20 * factor), True, 0)
    assert sorted(order) == list(range(size))
    assert slot_costs(margin, order).min() >= 0
    assert cost == -factor * np.triu(margin[np.ix_(order, order)]).sum()


@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
def test_the_search_finds_the_optimum_over_subsets_in_any_unit(scale):
    problem = heavy_tailed(16, 1)
    least = problem.cost(np.argsort(subsets.best_order(problem.pair_cost.T)))
    order = best_of(OrderingProblem(scale * problem.pair_cost, problem.forced), 20_000)
    assert problem.cost(np.argsort(order)) == least


def test_the_search_keeps_forced_pairs():
    problem = heavy_tailed(7, 2, forced=[(6, 3), (3, 0), (6, 0), (5, 1)])
    every = [np.array(each) for each in permutations(range(7))]
    position = np.argsort(best_of(problem, 20_000))
    assert problem.admits(position)
    assert problem.cost(position) == min(problem.cost(each) for each in every if problem.admits(each))


def test_a_counted_run_repeats_and_crossing_improves_on_its_founders():
    margin = heavy_tailed(100, 3).margin
    one, other = (list(filter(None, MemeticSearch(margin, margin).run(np.arange(100), 40_000, 7))) for _ in range(2))
    assert [order.tolist() for _, order in one] == [order.tolist() for _, order in other]
    assert one[-1][0] < min(cost for cost, _ in one[:4])


class Held:
    """A reserve that holds one given solution."""

    position, ended = None, Event()

    def __init__(self, *_):
        self.ended.clear()

    @property
    def is_ended(self):
        return self.ended.is_set()

    def end(self):
        self.ended.set()
        return [self.position]


def test_the_reserve_counts_only_if_the_time_runs_out(monkeypatch):
    problem = heavy_tailed(25, 4)
    alone = solve.solve_ordering(problem, TimeBudget())
    monkeypatch.setattr(solve, "head_start", lambda: -1)
    monkeypatch.setattr(solve, "Reserve", Held)
    monkeypatch.setattr(Held, "position", "never looked at")
    Held.ended.clear()
    finished = solve.solve_ordering(problem, TimeBudget(1000))
    assert Held.ended.is_set()
    assert (finished.position.tolist(), finished.nodes) == (alone.position.tolist(), alone.nodes)

    problem = heavy_tailed(100, 5)
    monkeypatch.setattr(Held, "position", np.argsort(best_of(problem, 20_000)))
    budget = TimeBudget(1000, gap=1e-9)
    stopped = solve.solve_ordering(problem, budget, on_gap=lambda *_: setattr(budget, "interrupted", True))
    assert stopped.position.tolist() == Held.position.tolist()
    assert not stopped.is_proven


def test_a_reserve_keeps_the_forced_pairs_and_ends_with_its_budget(monkeypatch):
    futures, begin = [], reserve.on_a_thread
    monkeypatch.setattr(reserve, "on_a_thread", lambda work: futures.append(begin(work)) or futures[-1])
    problem, budget = heavy_tailed(30, 6, forced=[(0, 29), (1, 28)]), TimeBudget(1000)
    monkeypatch.setattr(TimeBudget, "seconds_left", property(lambda _: 1e-6))  # so the first run is the only one
    held = reserve.Reserve(problem, np.arange(30), budget)
    assert all(future.exception(timeout=120) is None for future in futures)
    monkeypatch.undo()
    best = solve.solve_ordering(problem, TimeBudget())
    assert {problem.cost(position) for position in held.end()} == {problem.cost(best.position)}
    assert all(map(problem.admits, held.end()))


def test_compiled_first_order_steps_are_numpy_s():
    rng = np.random.default_rng(0)
    rows = csr_array(rng.integers(-1, 2, (40, 30)) * (rng.random((40, 30)) < 0.2) * 1.0)
    bounds, start = np.array([np.zeros(30), np.ones(30)]), (rng.random(30), rng.random(40))
    given = rng.normal(size=30), rows, rng.normal(size=40), bounds, start, rng.random(40) + 0.1, 50
    for ours, plain in zip(first_order_loops.primal_dual(*given), first_order.primal_dual(*given), strict=True):
        assert ours == pytest.approx(plain, abs=1e-10)
