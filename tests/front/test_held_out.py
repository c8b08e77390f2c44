"""compare with held-out judges, against a count of the pairs one by one."""

from dataclasses import replace
from itertools import combinations, pairwise

import numpy as np
import pandas as pd
import pytest

import rankopt
from rankopt import Ballots, Comparisons
from rankopt.errors import InputError
from rankopt.instances.examples import contest
from rankopt.instances.generators import rating_panel
from rankopt.models import Borda, CloseRankings


def leave_one_out(votes, method):
    """With five judges, each part is one judge."""
    shares = []
    for _, own in votes.groupby("judge"):
        scores = rankopt.rank(votes.drop(own.index), method).scores.round(9)
        known = own[own["item"].isin(scores.index)]
        signs = [
            np.sign(one.score - other.score) * np.sign(scores[one.item] - scores[other.item])
            for one, other in combinations(known.itertuples(), 2)
            if one.score != other.score
        ]
        shares.append((1 + np.mean(signs)) / 2)
    return pd.Series(shares)


@pytest.mark.parametrize("seed", range(3))
def test_the_figures_are_those_of_leaving_each_judge_out(seed):
    votes = rating_panel(12, 5, 7, seed=seed).data.to_frame()[["judge", "item", "score"]].astype({"item": int})
    table = rankopt.compare(votes, ["average", "copeland"], held_out=True).held_out
    shares = pd.DataFrame({method: leave_one_out(votes, method) for method in table.index})
    behind = shares.rsub(shares[shares.mean().idxmax()], axis=0)
    expected = np.transpose([shares.mean(), shares.sem(), behind.mean(), behind.sem()])
    assert table.drop(columns="is_worse").to_numpy() == pytest.approx(expected)


def test_a_judges_comparisons_are_held_out_together():
    ballots = rating_panel(8, 10, 6, seed=0).data.to_ballots()
    one, other = (rankopt.compare(data, "copeland", held_out=True) for data in (ballots, ballots.to_comparisons()))
    pd.testing.assert_frame_equal(one.held_out, other.held_out)


@pytest.mark.parametrize("as_games", [False, True])
def test_a_count_stands_for_so_many_voters(as_games):
    data = Ballots.from_orders([["a", "b"], ["b", "a"]], count=[300, 100])
    if as_games:
        frame = pd.DataFrame({"winner": ["a", "b"], "loser": ["b", "a"], "count": [300, 100]})
        data = Comparisons.from_frame(frame, count="count")
    found = rankopt.compare(data, ["copeland", "kemeny"], held_out=True)
    assert found.held_out["in_order"].tolist() == pytest.approx([0.75, 0.75])
    assert found.held_out["error"].tolist() == pytest.approx([np.sqrt(0.75 * 0.25 / 399)] * 2)
    assert "400" in found.notes[-1]
    assert "cannot be told apart" in found.notes[-1]


def test_a_method_that_turns_the_votes_round_is_found_worse():
    votes, quality = rating_panel(20, 20, 8, seed=0)
    locks = [(worse, better, 0.1) for worse, better in pairwise(quality.sort_values().index)]
    methods = {"plain": "average", "turned": lambda part: CloseRankings(part, locks=locks)}
    found = rankopt.compare(votes, methods, held_out=True)
    assert found.held_out["is_worse"].to_dict() == {"plain": False, "turned": True}
    assert found.notes[-1].endswith('"plain" foretells them best.')


def test_calibrated_joins_only_when_judges_are_held_out():
    assert "calibrated" in rankopt.compare(contest(), held_out=True).held_out.index
    assert "calibrated" not in rankopt.compare(contest()).rankings


def test_what_cannot_be_tested_is_refused():
    with pytest.raises(InputError, match="at least 5 judges"):
        rankopt.compare(Ballots.from_orders([["a", "b"]] * 4), held_out=True)
    with pytest.raises(InputError, match="nothing to test on"):
        rankopt.compare(Ballots.from_orders([[2 * k, 2 * k + 1] for k in range(6)]), "borda", held_out=True)
    with pytest.raises(InputError, match="Give a function"):
        rankopt.compare(contest(), [Borda(contest())], held_out=True)


def test_a_fractional_count_is_dealt_voter_by_voter_too():
    ballots = Ballots.from_orders([["a", "b"], ["b", "a"]], count=[900.5, 100])
    assert rankopt.compare(ballots, "borda", held_out=True).held_out["in_order"].item() == pytest.approx(900.5 / 1000.5)


def test_one_heavy_judge_does_not_make_the_verdict_sure():
    votes = rating_panel(15, 30, 4, seed=1).data
    heavy = replace(votes, judge_weight=np.r_[1000.0, np.ones(29)])
    assert not rankopt.compare(heavy, ["average", "close-rankings"], held_out=True).held_out["is_worse"].any()


def test_a_vote_of_no_weight_tests_nothing():
    rows = [(u, item, score, 1) for u in range(5) for item, score in zip("abc", (5, 4, 3), strict=True)]
    rows += [(u, "d", 1, 1) if u < 3 else (u, "d", 9, 0) for u in range(5)]
    votes = rankopt.Ratings.from_frame(pd.DataFrame(rows, columns=["judge", "item", "score", "w"]), vote_weight="w")
    assert rankopt.compare(votes, "average", held_out=True).held_out["in_order"].item() == 1


def test_the_mirror_cell_of_a_ratio_gives_nothing_away():
    upper = np.triu(np.random.default_rng(0).normal(size=(6, 6)), 1)
    full = np.exp(upper - upper.T)
    one, other = (
        rankopt.compare(Comparisons.from_ratios(matrix), "log-least-squares", held_out=True)
        for matrix in (full, np.where(upper.T == 0, full, np.nan))
    )
    assert "15 comparisons" in one.notes[-1]
    pd.testing.assert_frame_equal(one.held_out, other.held_out)


def test_a_function_that_ignores_its_votes_is_refused():
    votes = contest()
    with pytest.raises(InputError, match="made for other votes"):
        rankopt.compare(votes, [lambda _: Borda(votes)], held_out=True)
