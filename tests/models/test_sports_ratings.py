import numpy as np
import pandas as pd
import pytest

from rankopt.errors import InputError
from rankopt.instances import Ballots, Comparisons
from rankopt.instances.generators import tournament
from rankopt.models import Keener, Massey


def games(rows, **options):
    return Comparisons.from_frame(pd.DataFrame(rows, columns=["winner", "loser"]), **options)


def test_keener_gives_comperanks_figures():
    # Points among Duke, Miami, UNC, UVA and VT in 2005; the ratings are those of the R package comperank.
    points = [[0, 7, 21, 7, 0], [52, 0, 34, 25, 27], [24, 16, 0, 7, 3], [38, 17, 5, 0, 14], [45, 7, 30, 52, 0]]
    expected = [0.0670593277911, 0.3505545763004, 0.1584983381714, 0.1605174906409, 0.2633702670962]
    assert Keener(Comparisons.from_matrix(points)).solve().scores.sort_index().tolist() == pytest.approx(expected)


@pytest.mark.parametrize("skew", [True, False])
def test_keener_agrees_with_numpy(skew):
    data, points = tournament(8, 25, results="draws").data, np.zeros((8, 8))
    np.add.at(points, (data.first, data.second), (1 + data.margin) / 2)
    np.add.at(points, (data.second, data.first), (1 - data.margin) / 2)
    share, met = (points + 1) / (points + points.T + 2), points + points.T > 0
    share = 0.5 + np.sign(share - 0.5) * np.sqrt(abs(2 * share - 1)) / 2 if skew else share
    values, vectors = np.linalg.eig(share * met / met.sum(axis=1, keepdims=True))
    top = vectors[:, values.real.argmax()].real
    assert Keener(data, skew=skew).solve().scores.sort_index().to_numpy() == pytest.approx(top / top.sum())


def test_keener_on_a_chain_and_on_one_item():
    assert Keener(games([(k, k + 1) for k in range(60)]), skew=False).solve().order[0] == 0
    assert Keener(Ballots.from_orders([["a"]])).solve().scores.tolist() == [1]


@pytest.mark.parametrize("model", [Keener, Massey])
def test_groups_and_unjudged_items(model):
    ranking = model(games([("a", "b"), ("c", "d")], items=["e"])).solve()
    assert ranking.ranks.to_dict() == {"a": 1, "c": 1, "b": 3, "d": 3, "e": 5}
    assert ranking.groups.nunique() == 2


@pytest.mark.parametrize("backend", ["native", "cvxpy"])
def test_massey_is_least_squares(backend):
    data = tournament(7, 30, results="margins").data
    expected = np.linalg.lstsq(np.eye(7)[data.first] - np.eye(7)[data.second], data.margin)[0]
    ranking = Massey(data).solve(backend)
    assert (ranking.method, ranking.status) == ("massey", "optimal")
    assert ranking.scores.sort_index().to_numpy() == pytest.approx(expected)


def test_massey_takes_locks_and_control_judges():
    data = games([("a", "b")], home=True)
    ranking = Massey(data, locks=[("b", "a", 2)]).solve()
    assert (ranking.scores.tolist(), ranking.order) == (pytest.approx([1, -1]), ["b", "a"])
    assert "at home" in ranking.notes[0]
    assert Massey(data, control_judges=3).solve().scores.tolist() == pytest.approx([1 / 8, -1 / 8])


def test_massey_refuses_other_data():
    with pytest.raises(InputError, match="close-rankings"):
        Massey(Ballots.from_orders([["a", "b"]]))
    with pytest.raises(InputError, match="log-least-squares"):
        Massey(Comparisons.from_ratios([[1, 2], [0.5, 1]]))
