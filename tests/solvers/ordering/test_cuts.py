"""No cut, and no step of presolve, may shut out a feasible order or change its cost."""

from dataclasses import replace

import numpy as np
import pytest
from ordering_problems import all_orders, columns_of, costs_by_brute_force, random_problem
from scipy.sparse import csr_array

from rankopt.solvers.linear import Rows
from rankopt.solvers.ordering import cycles, products
from rankopt.solvers.ordering.lines import with_lines
from rankopt.solvers.ordering.propagation import tightened_helpers
from rankopt.solvers.ordering.side import SideRows


def random_precedences(rng, size, ties):
    """A fractional answer that need not be transitive."""
    before = np.triu(rng.random((size, size)), 1)
    return before + np.triu(1 - before, 1).T * (rng.random((size, size)) if ties else 1)


@pytest.mark.parametrize("ties", [False, True])
def test_products_keep_every_order_that_their_row_keeps(ties):
    rng, size, count = np.random.default_rng(0), 5, 0
    orders = columns_of(all_orders(size, ties), ())
    for _ in range(60):
        entries, pivot = np.zeros((size, size)), rng.integers(size)
        entries[:, pivot], entries[pivot] = rng.integers(-3, 4, size), rng.integers(-3, 4, size) * rng.integers(2)
        entries[pivot, pivot] = 0
        values = orders @ entries.ravel()
        low, high = np.sort(rng.choice(values, 2))
        side = replace(SideRows.none(size), rows=Rows.of(csr_array(entries.reshape(1, -1)), low, high))
        before, feasible = random_precedences(rng, size, ties), orders[(low <= values) & (values <= high)]
        for star in products.stars_of(side):
            for cuts, _ in products.product_cuts(star, before, 0.0):
                assert (cuts.slack(before.ravel()) < 0).all()
                assert (cuts.matrix @ feasible.T >= cuts.low[:, None] - 1e-9).all()
                count += len(cuts)
    assert count > 100


def test_a_product_cuts_off_a_line_that_is_spread_thinly():
    """Half "line first" and half "line last" has two of four items before the line, and is transitive."""
    before = np.triu(np.ones((5, 5)), 1)
    before[:4, 4] = before[4, :4] = 0.5
    row = Rows.of(csr_array((np.ones(4), 5 * np.arange(4) + 4, [0, 4]), (1, 25)), 2, 2)
    stars = products.stars_of(replace(SideRows.none(5), rows=row))
    assert [any(products.product_cuts(star, before, 0.0)) for star in stars] == [True, True]


def test_triangles_are_violated_and_no_order_holds_one():
    rng, size = np.random.default_rng(0), 6
    before = random_precedences(rng, size, ties=False).round(1)
    tail, head = np.nonzero(~np.eye(size, dtype=bool))
    orders = columns_of(all_orders(size, False), ())
    every = cycles.all_triangles(before, tail, head, 1e-4)
    through = before[:, :, None] + before[None] + before.T[:, None]
    assert len(every.cycle) == np.count_nonzero(through > 2 + 1e-4) > 0
    for found in (every, cycles.triangles(before, np.ones((size, size)), tail, head, rng, 1e-4)):
        rows = csr_array((np.ones(len(found.cycle)), (found.cycle, found.tail * size + found.head)), (99, size**2))
        assert ((rows @ before.ravel())[: found.cycle.max() + 1] > 2).all()
        assert (rows @ orders.T).max() == 2


@pytest.mark.parametrize("seed", range(24))
def test_presolve_and_lines_keep_each_order_and_its_cost(seed):
    problem = random_problem(seed, 3 + seed % 2, seed % 2 == 0)
    lined, lines = with_lines(problem), 2 * np.array(problem.side.tops, dtype=int)
    for ahead, cost in zip(all_orders(problem.size, problem.allows_ties), costs_by_brute_force(problem), strict=True):
        position = np.r_[2 * ahead + 1, lines]
        assert (lined.cost(position) if lined.admits(position) else np.inf) == pytest.approx(cost)


@pytest.mark.parametrize("seed", range(24, 48))
def test_a_cutoff_keeps_the_helpers_of_every_order_within_it(seed):
    problem = random_problem(seed, 3, True)
    side = problem.side
    for position in filter(problem.admits, all_orders(3, True)):
        helpers_cost = side.helper_cost @ side.further_values(position)[side.top_cost.size :]
        tight = replace(problem, side=replace(side, helpers=tightened_helpers(side, helpers_cost + 1e-9)))
        assert tight.admits(position)
        assert tight.cost(position) == pytest.approx(problem.cost(position))
