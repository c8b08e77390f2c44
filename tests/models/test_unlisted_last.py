"""Unlisted items that come last are counted in bulk, with the results of the completed ballots."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import rankopt
import rankopt.methods
from rankopt.errors import TooLargeError
from rankopt.models import Footrule
from rankopt.models.votes.preferences import preferences
from rankopt.models.votes.tally import Tally

SEEDS = range(4)


def short_ballots(seed):
    """With ties, gaps between positions and one full ballot or items on none; by the seed, counts and weights."""
    rng = np.random.default_rng(seed)
    lengths = [*rng.integers(1, 5, 11), 9]
    orders = [rng.permutation(9)[:length].tolist() for length in lengths]
    ballots = rankopt.Ballots.from_orders(orders, items=range(9 + 2 * (seed % 2)), unlisted="last")
    return replace(
        ballots,
        position=rng.integers(1, 6, len(ballots.item)).astype(float),
        count=rng.integers(1, 5, 12).astype(float) if seed % 4 in (1, 2) else ballots.count,
        judge_weight=np.r_[0, rng.random(11)] if seed % 4 > 1 else None,
    )


def many_lists(n_items):
    """Top-3 lists whose completion would pass ``MAX_FILLED_CELLS``."""
    size, rng = 100_000_000 // n_items + 1, np.random.default_rng(0)
    item = np.sort((rng.integers(n_items, size=(size, 1)) + np.arange(3)) % n_items).astype(np.int32).ravel()
    some = rankopt.Ballots.from_orders([[0]], items=range(n_items), unlisted="last")
    return replace(
        some,
        judges=pd.RangeIndex(size),
        starts=3 * np.arange(size + 1),
        item=item,
        position=np.tile([1.0, 2, 3], size),
        count=np.ones(size),
    )


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    ("method", "options"),
    [
        *((method, {}) for method in ("average", "borda", "close-rankings", "copeland", "keener", "pagerank")),
        *((method, {"control_judges": 2, "normalize": True}) for method in ("average", "borda", "keener", "pagerank")),
        ("average", {"default_votes": "all"}),
        ("borda", {"net": True, "equal_say": "vote"}),
        ("keener", {"equal_say": "judge"}),
        ("close-rankings", {"direction": 0.5, "deviation": 1, "equal_say": "vote", "control_judges": 1}),
        ("close-rankings", {"normalize": True, "confidence": "intensity"}),
        ("close-rankings", {"loss": "huber", "default_votes": "all"}),
        ("pagerank", {"backend": "networkx"}),
        ("ali-cook-kress", {}),
        ("kemeny", {}),
    ],
)
def test_the_result_is_that_of_the_completed_ballots(method, options, seed):
    ballots = short_ballots(seed)
    short, filled = (rankopt.rank(each, method, **options) for each in (ballots, ballots.completed()))
    assert Tally(ballots).has_rest
    assert (short.status, short.objective) == (filled.status, pytest.approx(filled.objective))
    assert short.votes.sort_index().tolist() == ballots.votes_per_item.tolist()
    if method != "kemeny":  # which of several optima it gives may hang on rounding
        assert short.scores.to_dict() == pytest.approx(filled.scores.to_dict(), abs=1e-7)
        assert short.ranks.to_dict() == filled.ranks.to_dict()
        assert [note for note in short.notes if " vote" not in note or "default vote is" in note] == list(filled.notes)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("control_judges", [0, 2])
def test_the_tables_are_those_of_the_completed_ballots(control_judges, seed):
    both = short_ballots(seed), short_ballots(seed).completed()
    short, filled = (preferences(Tally(each, control_judges=control_judges), "judge") for each in both)
    np.testing.assert_allclose(short, filled, rtol=1e-12, atol=0)
    short, filled = (Footrule(each, control_judges=control_judges).cost for each in both)
    np.testing.assert_allclose(short, filled, rtol=1e-12, atol=0)


def test_a_light_ballot_decides_a_pair_that_a_heavy_one_ties():
    ballots = rankopt.Ballots.from_orders([[{"a", "b"}], ["b"]], items=list("cdef"), unlisted="last")
    assert rankopt.rank(replace(ballots, judge_weight=np.array([1e20, 1])), "copeland").ranks["a"] == 2


@pytest.mark.parametrize("method", ["average", "borda", "close-rankings", "pagerank"])
def test_scores_need_no_table_of_ballots_by_items(method):
    ballots = many_lists(20_000)
    assert rankopt.rank(ballots, method).scores.notna().all()


def test_tables_of_items_need_none_either():
    ballots = many_lists(1000)
    wins, ties = preferences(Tally(ballots))
    assert ((wins + wins.T + ties) == len(ballots) * (1 - np.eye(1000))).all()
    assert Footrule(ballots).cost[:, 0].sum() == pytest.approx(len(ballots) * 999 * 1000 / 2)


@pytest.mark.parametrize("method", ["ali-cook-kress", "copeland", "footrule", "keener"])
def test_too_many_items_are_refused_before_the_ballots_are_filled(method):
    ballots = rankopt.Ballots.from_orders(np.arange(6000).reshape(-1, 2).tolist(), unlisted="last")
    assert rankopt.methods.METHODS[method]  # imports are not the method's memory
    tracemalloc.start()
    try:
        with pytest.raises(TooLargeError):
            rankopt.rank(ballots, method)
        with pytest.raises(TooLargeError, match="pairs"):
            ballots.to_comparisons()
        assert tracemalloc.get_traced_memory()[1] < 4 * 3000 * 6000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("seed", SEEDS)
def test_the_centre_of_mallows_is_found_without_completing_the_ballots(monkeypatch, seed):
    ballots = short_ballots(seed)
    least = rankopt.rank(ballots.completed(), "kemeny").objective
    monkeypatch.delattr(rankopt.Ballots, "completed")
    monkeypatch.delattr(rankopt.Ballots, "from_ranks")
    assert rankopt.rank(ballots, "mallows").details["total_distance"] == pytest.approx(least)
