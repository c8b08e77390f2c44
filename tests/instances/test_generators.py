import numpy as np
import pandas as pd
import pytest

from rankopt.errors import InputError
from rankopt.instances import Ratings
from rankopt.instances.generators import noisy_ballots, rating_panel, tournament


@pytest.mark.parametrize("assignment", ["random", "uneven"])
@pytest.mark.parametrize("sizes", [(1, 1, 1), (60, 12, 5), (60, 13, 5), (40, 30, 10), (12, 2, 6), (7, 5, 7)])
def test_a_panel_reaches_every_item_without_repeats(sizes, assignment):
    votes, quality = rating_panel(*sizes, assignment=assignment)
    assert len(quality) == sizes[0]
    assert len(votes) == sizes[1] * sizes[2]
    assert votes.votes_per_item.min() >= 1
    assert set(votes.score) <= set(range(1, 11))
    pd.testing.assert_frame_equal(Ratings.from_frame(votes.to_frame()).to_frame(), votes.to_frame())


def test_scores_follow_the_formula():
    votes, quality = rating_panel(50, 20, 10, leniency=0, noise=0)
    assert (votes.score == (5.5 + 1.3 * quality[votes.item]).round().clip(1, 10)).all()
    votes, quality = rating_panel(500, 400, 100, leniency=0.5, noise=0.8)
    rest = (votes.score - 1.3 * quality.to_numpy()[votes.item]).reshape(400, 100)
    assert rest.mean(axis=1).std() == pytest.approx(0.5, abs=0.06)
    assert rest.std(axis=1).mean() == pytest.approx(np.sqrt(0.8**2 + 1 / 12), abs=0.04)


@pytest.mark.parametrize("length", [5, 30])
def test_an_uneven_assignment_is_uneven(length):
    even, uneven = (rating_panel(100, 500, length, assignment=a).data.votes_per_item for a in ("random", "uneven"))
    assert uneven.std() > 3 * even.std()


@pytest.mark.parametrize(
    "make",
    [lambda s: rating_panel(9, 9, 2, seed=s), lambda s: noisy_ballots(9, 4, seed=s), lambda s: tournament(9, seed=s)],
)
def test_the_seed_decides(make):
    assert make(1).data.to_frame().equals(make(1).data.to_frame())
    assert not make(1).data.to_frame().equals(make(2).data.to_frame())


def test_ballots():
    ballots, quality = noisy_ballots(6, 2, noise=0)
    assert ballots.orders() == [[[item] for item in quality.sort_values(ascending=False).index]] * 2
    ballots, _ = noisy_ballots(30, 500, length=5, ties=0.25)
    assert set(np.diff(ballots.starts)) == {5}
    assert np.mean([len(order) for order in ballots.orders()]) == pytest.approx(4, abs=0.15)
    assert (ballots.to_ratings().to_ballots().position == ballots.position).all()


def test_tournaments():
    games, quality = tournament(8, results="margins", noise=0)
    assert len({frozenset(pair) for pair in zip(games.first, games.second, strict=True)}) == len(games) == 28
    assert games.margin == pytest.approx(quality.to_numpy()[games.first] - quality.to_numpy()[games.second])
    assert (tournament(8, noise=0).data.margin == np.sign(games.margin)).all()
    assert ((tournament(8, noise=0, results="draws").data.margin == 0) == (abs(games.margin) < 0.5)).all()
    assert tournament(21, 11).data.votes_per_item.min() == 1


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: rating_panel(10, 2, 3), "too few"),
        (lambda: rating_panel(3, 2, 4), "number of items is 3"),
        (lambda: rating_panel(10, 10**9, 3), "past the limit"),
        (lambda: rating_panel(3, 2, 2, assignment="even"), "assignment"),
        (lambda: noisy_ballots(3, 2, ties=2), "ties"),
        (lambda: noisy_ballots(3.5, 2), "whole number"),
        (lambda: tournament(10, 4), "at least 5"),
        (lambda: tournament(10**6), "past the limit"),
    ],
)
def test_bad_arguments_are_named(make, message):
    with pytest.raises(InputError, match=message):
        make()
