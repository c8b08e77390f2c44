from collections import Counter
from itertools import combinations, permutations

import networkx as nx
import numpy as np
import pytest
from distributions import bears_out, reference
from scipy.stats import kendalltau

from rankopt import permutations as p
from rankopt.errors import InputError, TooLargeError

EVERY = p.all_permutations(5)
CENTRE = (2, 4, 3, 5, 1)


def test_the_tutorials_examples(shared):
    examples = reference(shared)["tutorial"]
    pair = examples["pair"]
    pi, sigma = pair["pi"], pair["sigma"]
    for name in ("kendall", "cayley", "ulam", "hamming", "footrule"):
        assert p.distance(pi, sigma, name) == pair[name]
    assert p.distance(pi, sigma, "spearman") ** 2 == pytest.approx(p.distance(pi, sigma, "spearman-squared"))
    assert p.distance(pi, sigma, "spearman-squared") == pair["spearman_sq"]
    assert [p.compose(pi, sigma).tolist(), p.compose(sigma, pi).tolist()] == [pair["pi_o_sigma"], pair["sigma_o_pi"]]
    assert p.to_v(p.compose(pi, p.inverse(sigma))).tolist() == pair["V_pi_sigmainv"]
    assert p.to_v(p.compose(sigma, p.inverse(pi))).tolist() == pair["V_sigma_piinv"]
    assert p.from_keys([2.35, 3.42, 9.35, 0.32, 11.54, 10.42, 5.23, 4.2, 7.8]).tolist() == examples["keys9"]
    assert p.from_keys([5.6, 4.9, 9.3, 2.1, 3.4]).tolist() == examples["biscuits"]
    assert p.distance([1, 2, 3, 4, 5], [1, 4, 3, 2, 5], "ulam") == examples["ulam_example"]
    assert p.to_v([3, 1, 2, 5, 4]).tolist() == examples["V_31254"]
    assert [*p.to_x([3, 1, 2, 5, 4]), 0] == examples["X_31254"]
    assert p.cycles([3, 1, 2, 5, 4]) == [(1, 3, 2), (4, 5)]
    assert [len(np.unique(code(EVERY), axis=0)) for code in (p.to_v, p.to_x)] == examples["n_distinct_V_X"]


def swapped(order, i, j):
    moved = list(order)
    moved[i], moved[j] = moved[j], moved[i]
    return tuple(moved)


def inserted(order, i, j):
    moved = list(order)
    moved.insert(j, moved.pop(i))
    return tuple(moved)


@pytest.mark.parametrize(
    ("name", "move", "places"),
    [
        ("kendall", swapped, [(i, i + 1) for i in range(4)]),
        ("cayley", swapped, list(combinations(range(5), 2))),
        ("ulam", inserted, list(permutations(range(5), 2))),
    ],
)
def test_a_distance_is_the_fewest_moves_between_orders(name, move, places):
    orders = list(map(tuple, EVERY.tolist()))
    graph = nx.Graph((order, move(order, *where)) for order in orders for where in places)
    steps = nx.shortest_path_length(graph, tuple(p.order_of(CENTRE).tolist()))
    assert p.distance(p.ranking_of(EVERY), CENTRE, name).tolist() == [steps[order] for order in orders]


def test_long_rankings_and_tables_of_pairs():
    one, other = p.from_keys(np.random.default_rng(0).random((2, 100_000)))
    assert p.distance(one, other) == round((1 - kendalltau(one, other).statistic) / 4 * 100_000 * 99_999)
    assert p.from_v(p.to_v(one)).tolist() == one.tolist()
    table = p.distance(EVERY[:, None], EVERY, "ulam")
    assert (table.shape, table[7, 31]) == ((120, 120), p.distance(EVERY[7], EVERY[31], "ulam"))


def test_each_form_leads_back():
    assert np.array_equal(p.from_v(p.to_v(EVERY)), EVERY)
    assert np.array_equal(p.to_x(p.from_x(p.to_x(EVERY))), p.to_x(EVERY))
    assert np.array_equal(p.from_matrix(p.matrix(EVERY)), EVERY)
    assert np.array_equal([p.from_cycles(p.cycles(each), 5) for each in EVERY], EVERY)
    assert (p.compose(EVERY, p.inverse(EVERY)) == EVERY[0]).all()
    assert np.array_equal(p.matrix(p.compose(EVERY, CENTRE)), p.matrix(CENTRE) @ p.matrix(EVERY))
    assert p.from_v(p.to_v([1])).tolist() == [1]
    drawn = Counter(map(tuple, p.from_x([[1, 0, 1, 1]] * 4000).tolist()))
    assert len(drawn) == (p.to_x(EVERY) == [1, 0, 1, 1]).all(axis=1).sum()
    assert max(drawn.values()) < 1.25 * min(drawn.values())


@pytest.mark.parametrize("unlisted", ["ignored", "last"])
@pytest.mark.parametrize("one", [[3, {1, 5}, 2], [4], [{1, 2}, {3, 4}], [5, 4, 3, 1, 2]])
def test_the_expected_distance_is_the_mean_over_all_completions(one, unlisted):
    other = [2, 4, {1, 3}]
    first, second = (
        p.ranking_of([full for full in EVERY.tolist() if bears_out(full, order, unlisted)]) for order in (one, other)
    )
    found = p.expected_kendall(one, other, items=range(1, 6), unlisted=unlisted)
    assert found == pytest.approx(p.distance(first[:, None], second).mean())


@pytest.mark.parametrize(
    "call",
    [
        lambda: p.inverse([0, 1, 2]),
        lambda: p.inverse([1.5, 2]),
        lambda: p.inverse([[1, 2], [1]]),
        lambda: p.inverse("abc"),
        lambda: p.distance([1, 2], [1]),
        lambda: p.distance([1, 2], [2, 1], "euclid"),
        lambda: p.from_v([3, 0]),
        lambda: p.from_x([2]),
        lambda: p.from_matrix([[1, 1], [0, 1]]),
        lambda: p.from_cycles([(1, 2), (2, 3)], 3),
        lambda: p.from_keys([1, np.nan]),
    ],
)
def test_bad_input(call):
    with pytest.raises(InputError):
        call()


def test_listing_is_refused_past_ten():
    with pytest.raises(TooLargeError, match="at most 10 items"):
        p.all_permutations(11)


def test_decompositions_of_one_item_come_back():
    assert p.from_v(p.to_v([[1], [1]])).tolist() == p.from_x(p.to_x([[1], [1]])).tolist() == [[1], [1]]


@pytest.mark.parametrize(
    "call",
    [
        lambda: p.from_cycles(5, 3),
        lambda: p.from_v(np.array(5)),
        lambda: p.inverse([10**400]),
        lambda: p.expected_kendall(["a"], ["b"], items="xy"),
    ],
)
def test_what_is_not_a_list_of_the_right_things_is_refused(call):
    with pytest.raises(InputError):
        call()
