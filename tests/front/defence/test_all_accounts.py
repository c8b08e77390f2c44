"""The accounts of all items, from one fit, are those that ``explain`` gives one at a time."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import rankopt
from rankopt import Ballots, Comparisons, Ratings
from rankopt.defence import item_votes
from rankopt.defence.accounts import accounts_of
from rankopt.instances.generators import noisy_ballots, rating_panel, tournament
from rankopt.solvers.budget import TimeBudget

FRAME = rating_panel(8, 7, 4, seed=2).data.to_frame()
FRAME = pd.concat([FRAME, pd.DataFrame({"judge": [7, 8], "item": [0, 8], "score": [3, 9]})], ignore_index=True)
PANEL = Ratings.from_frame(FRAME.assign(judge="J" + FRAME["judge"].astype(str), item="P" + FRAME["item"].astype(str)))
WEIGHTED = replace(PANEL, vote_weight=np.arange(1, len(PANEL) + 1) % 4 * 0.7, judge_weight=np.arange(9.0))


def accounts(data, method=None, **options):
    return accounts_of(data, rankopt.rank(data, method, **options), options, TimeBudget())


@pytest.mark.parametrize("data", [PANEL, WEIGHTED], ids=["plain", "weighted"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"normalize": True, "deviation": 2, "equal_say": "judge"},
        {"control_judges": 2},
        {"loss": "huber"},
        {"method": "calibrated"},
        {"method": "average"},
    ],
    ids=str,
)
def test_ratings_are_as_explained_and_nobody_is_named(data, options):
    for item, account in accounts(data, **options).items():
        found = rankopt.explain(data, item, **options)
        assert not {"J", "P"} & set(" ".join(account.sentences))
        if found.votes.empty:
            assert account.votes.empty
            continue
        own, expected = (each.sort_values("judge", ignore_index=True) for each in (account.votes, found.votes))
        pd.testing.assert_frame_equal(own, expected, atol=1e-8)
        assert account.sentences[0] in found.sentences


def test_there_is_one_fit_for_all(monkeypatch):
    fits, fit = [], item_votes.fitted_scores
    monkeypatch.setattr(item_votes, "fitted_scores", lambda *given: fits.append(1) or fit(*given))
    assert (len(dict(accounts(PANEL))), len(fits)) == (9, 1)


SHORT = noisy_ballots(7, 9, length=3, ties=0.3).data
SHORT = replace(SHORT, count=np.arange(1.0, 10), judge_weight=np.linspace(0, 1.3, 9))


@pytest.mark.parametrize(
    "data",
    [
        SHORT,
        replace(SHORT, unlisted="last"),
        noisy_ballots(12, 9, length=3).data,
        tournament(60, 100, results="draws").data,
    ],
    ids=repr,
)
def test_records_count_every_pair(data):
    pairs = data.to_comparisons().to_frame()
    pairs["count"] *= pairs.get("judge_weight", 1)
    turned = pairs.assign(first=pairs["second"], second=pairs["first"], margin=-pairs["margin"])
    pairs = pd.concat([pairs, turned]).query("count > 0")
    for item, account in accounts(data, "borda").items():
        own = pairs[pairs["first"] == item]
        expected = own.groupby(["second", np.sign(own["margin"]).to_numpy()])["count"].sum().to_dict()
        votes = account.votes.set_index("rival").set_axis([1, 0, -1], axis=1).stack()
        assert votes[votes > 0].to_dict() == pytest.approx(expected)


def test_places_and_margins_in_words():
    ballots = accounts(Ballots.from_orders([list("abc"), list("bac")], count=[3, 1], items=["d"]))
    assert ballots["b"].sentences[:3] == (
        "It is listed on 4 ballots, in places from 1 to 2, and 1.8 on average.",
        "Of its pairs on the ballots, it won 5, drew 0 and lost 3.",
        "Against those ranked above it, it won 1, drew 0 and lost 3. Against those below, it won 4, drew 0 and lost 0.",
    )
    assert "compared with no other item" in ballots["d"].sentences[0]
    games = pd.DataFrame({"winner": ["b", "a"], "loser": ["a", "c"], "by": [5, 2]})
    assert accounts(Comparisons.from_frame(games, margin="by"))["a"].sentences[0] == "Its margins average -1.5."
