"""Ballots and Comparisons, and the conversions between the three kinds."""

import numpy as np
import pandas as pd
import pytest
from plain import pairs_of, random_votes, ratings_of

import rankopt
from rankopt import Ballots, Comparisons, Ratings
from rankopt.errors import InputError
from rankopt.models.votes.preferences import preferences
from rankopt.models.votes.tally import Tally

ORDERS = [["a", {"b", "c"}, "d"], ["d", "a"], ["c", "b", "a"]]


def test_tied_items_share_a_rank_and_unlisted_ones_can_come_last():
    assert Ballots.from_orders(ORDERS).position.tolist() == [1, 2, 2, 4, 2, 1, 3, 2, 1]
    assert Ballots.from_orders(ORDERS).completed().orders()[1] == [["d"], ["a"], ["b", "c"]]


@pytest.mark.parametrize("method", ["close-rankings", "average", "pagerank", "kemeny", "ali-cook-kress", "borda"])
@pytest.mark.parametrize("options", [{}, {"control_judges": 1}])
def test_a_ballot_counted_twice_is_two_ballots(method, options):
    options = options | ({"ties": True} if options and method == "kemeny" else {})
    counted, repeated = (
        Ballots.from_orders(ORDERS, count=[1, 3, 1]),
        Ballots.from_orders([*ORDERS, ORDERS[1], ORDERS[1]]),
    )
    one, other = (rankopt.rank(ballots, method, **options) for ballots in (counted, repeated))
    pd.testing.assert_frame_equal(one.to_frame(), other.to_frame())
    assert one.reversals(counted) == one.reversals(repeated) == one.reversals(counted.to_comparisons())


@pytest.mark.parametrize("seed", range(8))
def test_comparisons_hold_each_judges_pairs(seed):
    frame = random_votes(seed).sort_values(["judge", "item"])
    pairs = ratings_of(frame).to_comparisons().to_frame()
    weight = pairs["count"] * pairs.get("judge_weight", 1)
    found = np.column_stack([pairs["first"], pairs["second"], pairs["margin"], weight])
    assert found == pytest.approx(np.array(list(pairs_of(frame))))


@pytest.mark.parametrize("longest", [10, 60])
def test_preferences_equal_a_plain_count(longest):
    rng = np.random.default_rng(longest)
    rows = [
        (u, i, rng.integers(1, 6), 1 + u % 2, 1)
        for u in range(9)
        for i in rng.permutation(longest)[: longest - 3 * u // 2 % longest]
    ]
    frame = pd.DataFrame(rows, columns=["judge", "item", "score", "judge_weight", "vote_weight"])
    wins, ties = np.zeros((2, longest, longest))
    for i, j, difference, weight in pairs_of(frame):
        wins[(i, j) if difference > 0 else (j, i)] += weight * (difference != 0)
        ties[[i, j], [j, i]] += weight * (difference == 0)
    np.testing.assert_array_equal(preferences(Tally(ratings_of(frame))), [wins, ties])


def test_margins_survive_the_trip_through_ratings():
    games = pd.DataFrame({"home": ["b", "a", "c"], "away": ["a", "c", "b"], "margin": [3, 0, -2]})
    pairs = Comparisons.from_frame(games, first="home", second="away", margin="margin", home=True)
    assert pairs.to_ratings().to_comparisons().margin.tolist() == [-3, 0, 2]
    assert pairs.to_ballots().orders() == [[["b"], ["a"]], [["a", "c"]], [["b"], ["c"]]]


def test_equal_say_shares_one_vote_among_a_judges_comparisons():
    games = pd.DataFrame({"winner": list("aaabb"), "loser": list("bbbaa"), "who": list("xxxyz")})
    pairs = Comparisons.from_frame(games, judge="who")
    assert rankopt.rank(pairs, "kemeny").order == ["a", "b"]
    assert rankopt.rank(pairs, "kemeny", equal_say="judge").order == ["b", "a"]


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Ballots.from_orders([["a"], ["b", "a", "b"]]), 'ballot 2: "b" .* stands twice'),
        (lambda: Ballots.from_orders(["abc"]), "ballot 1: .* is not a list"),
        (lambda: Ballots.from_orders([[]]), "no ballots"),
        (lambda: Ballots.from_orders(ORDERS, count=[1, -1, 1]), "negative"),
        (lambda: Ballots.from_orders(ORDERS, unlisted="first"), "must be one of"),
        (lambda: Comparisons.from_frame(pd.DataFrame({"winner": ["a"], "loser": ["a"]})), "row 0: .* with itself"),
        (lambda: Comparisons.from_matrix([[0, 1, 2], [1, 0, 2]]), "not square"),
        (lambda: Comparisons.from_ratios([[1, 3], [3, 1]]), "mirror cell"),
        (lambda: Comparisons.from_ratios([[1, 0], [3, 1]]), "not above 0"),
    ],
)
def test_faults_are_named(build, message):
    with pytest.raises(InputError, match=message):
        build()


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Ratings.from_frame({"judge": [1], "item": [1], "score": [1]}), "pandas DataFrame"),
        (lambda: Ratings.from_wide(np.ones((2, 2))), "pandas DataFrame"),
        (lambda: Ballots.from_frame([]), "pandas DataFrame"),
        (lambda: Comparisons.from_frame([("a", "b")]), "pandas DataFrame"),
        (lambda: Comparisons.from_matrix([[0, 1], [1]]), "rows of equal length"),
        (lambda: Comparisons.from_ratios(np.ones((2, 2, 2))), "rows of equal length"),
        (lambda: Ballots.from_ranks(["a", "b"], [1, 2]), "rows of equal length"),
        (lambda: Ballots.from_orders([["a", "b"]], count=3), "one number for each ballot"),
        (lambda: Ballots.from_orders([["a", "b"]], count={1: 3}), "one number for each ballot"),
        (lambda: Ballots.from_orders([[7, "a", "7"]]), "stands twice"),
    ],
)
def test_a_constructor_names_what_it_takes(build, message):
    with pytest.raises(InputError, match=message):
        build()


def test_none_names_no_further_item():
    games = pd.DataFrame({"winner": [1], "loser": [2]})
    assert Comparisons.from_frame(games, items=None).items.tolist() == [1, 2]
    assert Ballots.from_orders([[1, 2]], items=None).items.tolist() == [1, 2]


def test_one_further_item_may_be_given_bare():
    games = pd.DataFrame({"winner": ["a"], "loser": ["b"]})
    for data in (Ballots.from_orders([["a", "b"]], items="cd"), Comparisons.from_frame(games, items="cd")):
        assert list(data.items) == ["a", "b", "cd"]
