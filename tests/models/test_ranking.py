"""Shared ranks, the Ranking, and its reversals."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from plain import random_votes, ratings_of

from rankopt import Ranking
from rankopt.errors import InputError
from rankopt.models.ranking import shared_ranks


def ranking_of(scores):
    values, how = np.array(list(scores.values()), dtype=float), ("average", "native", "mean", "computed")
    fields = dict(zip(("method", "backend", "solver", "status"), how, strict=True))
    return Ranking.from_scores(pd.Index(list(scores)), values, np.ones(len(values), dtype=int), **fields)


@pytest.mark.parametrize(
    ("scores", "ranks"),
    [
        ([2, 3, 2, 1], [2, 1, 2, 4]),
        ([1, 1 + 1e-9, 1 + 1e-7], [2, 2, 1]),
        ([1e-20, 2e-20], [2, 1]),
        ([0, 0], [1, 1]),
        ([np.nan, -5, np.nan], [2, 1, 2]),
        ([np.nan], [1]),
    ],
)
def test_shared_ranks(scores, ranks):
    assert shared_ranks(np.array(scores, dtype=float)).tolist() == ranks


def test_a_ranking_lists_items_best_first():
    ranking = ranking_of({"a": np.nan, "b": 2, "c": 2 + 1e-12, "d": 3})
    assert ranking.order == ["d", "b", "c", "a"]
    assert ranking.to_frame().iloc[1].to_dict() == {"rank": 2, "item": "b", "score": 2, "votes": 1}
    assert [ranking.tied_across(top) for top in (1, 2, 3, 9)] == [[], ["b", "c"], [], []]
    assert repr(ranking).endswith('Note: 1 item that nobody judged, put last: "a".')


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("seed", range(15))
def test_reversals_against_brute_force(seed, weighted):
    frame, rng = random_votes(seed, most_items=20), np.random.default_rng(seed)
    scores = {item: rng.integers(4) for item in range(22) if item == frame["item"][0] or rng.random() < 0.8}
    expected = np.zeros(3)
    for _, votes in frame[frame["item"].isin(scores)].groupby("judge"):
        for a, b in combinations(votes.itertuples(), 2):
            judged, ranked = a.score - b.score, scores[a.item] - scores[b.item]
            kinds = [judged * ranked < 0, judged == 0 != ranked, ranked == 0 != judged]
            expected += np.array(kinds) * (a.judge_weight if weighted else 1)
    assert ranking_of(scores).reversals(ratings_of(frame), weighted=weighted) == pytest.approx(tuple(expected))


def test_reversals_need_a_common_item():
    with pytest.raises(InputError, match="no item in common"):
        ranking_of({"a": 1}).reversals(ratings_of(random_votes(0)))
