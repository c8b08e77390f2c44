"""Borda with unlisted items last, counted without filling the ballots."""

import numpy as np
import pytest

import rankopt
from rankopt.models import Borda


@pytest.mark.parametrize("equal_say", [None, "vote", "judge"])
@pytest.mark.parametrize("net", [False, True])
def test_the_scores_are_those_of_the_filled_ballots(net, equal_say):
    orders = [["a"], ["b", {"c", "d"}], ["e", "d", "c", "b", "a", "f"], ["c", "a"]]
    ballots = rankopt.Ballots.from_orders(orders, count=[3, 1, 2, 5], items=["g"], unlisted="last")
    short, filled = (Borda(each, net=net, equal_say=equal_say).solve() for each in (ballots, ballots.completed()))
    assert short.scores.to_dict() == pytest.approx(filled.scores.to_dict())
    assert (short.order, short.notes) == (filled.order, filled.notes)


def test_short_lists_of_many_items_are_never_filled(monkeypatch):
    monkeypatch.delattr(rankopt.Ballots, "completed")
    ballots = rankopt.Ballots.from_orders(np.arange(50_000).reshape(-1, 10).tolist(), unlisted="last")
    assert rankopt.rank(ballots, "borda").scores[0] == 49_999 + 4_999 * (49_990 - 1) / 2
