"""Sums over subsets, against a list of all orders."""

from itertools import permutations

import numpy as np
import pytest
from scipy.special import logsumexp, softmax

from rankopt.solvers.permutations.statistics import PairStatistics, PlaceStatistics
from rankopt.solvers.permutations.subset_sums import Lattice, PathSums, all_paths, best_order, steps_needed

TIERS = np.array([[0, 1, 2, 3, 4], [1, 1, 0, 1, 1], [-1, 1, -1, 0, -1], [0, 2, 0, -1, 1], [0, 0, -1, 0, 0]])
ORDERS = list(permutations(range(5)))
TAKEN = np.zeros((120, 32, 5))
for row, listed in enumerate(ORDERS):
    for place, item in enumerate(listed):
        TAKEN[row, sum(1 << before for before in listed[:place]), item] = 1
TAKEN = TAKEN.reshape(120, -1)


def allowed(tiers):
    seen = [[tiers[item] for item in order if tiers[item] >= 0] for order in ORDERS]
    return np.array([each == sorted(each) for each in seen])


@pytest.mark.parametrize("scale", [1, 500])
def test_sums_and_derivatives_match_enumeration(scale, monkeypatch):
    rng = np.random.default_rng(scale)
    table, other, weight = scale * rng.normal(size=(32, 5)), rng.normal(size=(32, 5)), rng.normal(size=6)
    logs, sums = TAKEN @ table.ravel(), PathSums(Lattice.of(TIERS), table)
    masks = [*map(allowed, TIERS), np.ones(120, dtype=bool)]
    assert sums.log_totals == pytest.approx([logsumexp(logs[mask]) for mask in masks], abs=1e-9)
    mean = covariance = 0
    for own, mask in zip(weight, masks, strict=True):
        chance, values = softmax(logs[mask]), TAKEN[mask] @ other.ravel()
        mean += own * chance @ TAKEN[mask]
        covariance += own * (chance * (values - chance @ values)) @ TAKEN[mask]
    assert sums.usage(weight).table.ravel() == pytest.approx(mean, abs=1e-9)
    assert sums.usage(weight).covariance_with(other).ravel() == pytest.approx(covariance, abs=1e-9)
    pairs = PairStatistics(5)
    products = [pairs.totals(sums.usage(weight).covariance_with(pairs.log_factors(v))) for v in np.eye(10)]
    monkeypatch.setattr("rankopt.solvers.permutations.subset_sums.NODES_AT_ONCE", 3)
    assert sums.usage(weight).covariance(pairs.of_steps, 10) == pytest.approx(np.array(products), abs=1e-9)
    order, is_unique = best_order(table)
    assert (tuple(order), is_unique) == (ORDERS[logs.argmax()], True)


def test_steps_are_counted_exactly():
    def count(lattice):
        return sum(len(layer.cell) for layer in lattice.layers)

    assert steps_needed(TIERS).tolist() == [count(Lattice.of(row[None])) - count(all_paths(5)) for row in TIERS]


def test_equal_orders_are_reported():
    order, is_unique = best_order(np.zeros((8, 3)))
    assert (order.tolist(), is_unique) == ([0, 1, 2], False)


def test_statistics_add_up_along_each_order():
    places = np.argsort(ORDERS, axis=1)
    pairs = np.array([[rank[i] < rank[j] for i in range(5) for j in range(i + 1, 5)] for rank in places])
    for statistics, values in ((PairStatistics(5), pairs), (PlaceStatistics(5), np.eye(5)[places].reshape(120, 25))):
        x = np.random.default_rng(0).normal(size=statistics.size)
        assert TAKEN @ statistics.log_factors(x).ravel() == pytest.approx(values @ x)
        assert statistics.totals(TAKEN[77].reshape(32, 5)) == pytest.approx(1.0 * values[77])
