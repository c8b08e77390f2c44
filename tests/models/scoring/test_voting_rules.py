from itertools import permutations

import numpy as np
import pytest

from rankopt.instances import Ballots, Comparisons, Ratings
from rankopt.instances.generators import rating_panel
from rankopt.models import Borda, Copeland, Keener


def test_the_capital_of_tennessee():
    data = Ballots.from_orders(map(list, ["MNCK", "NCKM", "CKNM", "KCNM"]), count=[42, 26, 15, 17])
    assert Borda(data).solve().scores.to_dict() == {"N": 194, "C": 173, "M": 126, "K": 107}
    ranking = Copeland(data).solve()
    assert ranking.scores.to_dict() == {"N": 3, "C": 2, "K": 1, "M": 0}
    assert ranking.details["condorcet_winner"] == "N"


@pytest.mark.parametrize("seed", range(6))
def test_pair_by_pair_counting_agrees(seed):
    frame, rng = rating_panel(7, 6, 4, seed=seed).data.to_frame(), np.random.default_rng(seed)
    frame = frame.assign(r=rng.uniform(0.2, 2, len(frame)), s=rng.uniform(0.2, 2, 6)[frame["judge"]])
    points = np.zeros((7, 7))
    for a, b in permutations(frame.itertuples(), 2):
        points[a.item, b.item] += (a.judge == b.judge) * a.s * a.r * b.r * (1 + np.sign(a.score - b.score)) / 2
    data, lead = Ratings.from_frame(frame, vote_weight="r", judge_weight="s"), (points - points.T).round(12)
    for model, expected in [
        (Borda(data), points.sum(axis=1)),
        (Borda(data, net=True), lead.sum(axis=1)),
        (Copeland(data, tie_points=0.25), (lead > 0).sum(axis=1) + 0.25 * ((lead == 0).sum(axis=1) - 1)),
    ]:
        assert model.solve().scores.sort_index().to_numpy() == pytest.approx(expected)


@pytest.mark.parametrize("model", [Borda, Copeland, Keener])
def test_counts_row_order_and_kind_of_data_change_nothing(model):
    orders = [list("abcd"), list("dca"), ["b", {"a", "d"}]]
    counted = Ballots.from_orders(orders, count=[2, 1, 3])
    repeated = Ballots.from_orders([orders[k] for k in (2, 0, 2, 1, 0, 2)])
    for data in repeated, counted.to_ratings(), counted.to_comparisons():
        assert model(data).solve().scores.to_dict() == pytest.approx(model(counted).solve().scores.to_dict())


@pytest.mark.parametrize("model", [Borda, Copeland, Keener])
def test_edge_cases(model):
    assert model(Ballots.from_orders([["a"]])).solve().order == ["a"]
    ranking = model(Ballots.from_orders([["a", "b"], ["c", "d"]], items=["_"])).solve()
    assert ranking.ranks.to_dict() == {"a": 1, "c": 1, "b": 3, "d": 3, "_": 5}
    assert ranking.groups.nunique() == 2
    level = Ballots.from_orders([["a", "b"], ["a", "b"], ["b", "a"]], count=[0.1, 0.2, 0.3])
    assert model(level).solve().ranks.tolist() == [1, 1]
    votes = Ratings.from_frame(rating_panel(5, 4, 3).data.to_frame(), items=[9])
    assert model(votes, control_judges=2, default_votes="all").solve().scores.isna().tolist() == [False] * 5 + [True]


def test_a_cycle_has_no_condorcet_winner():
    ranking = Copeland(Comparisons.from_matrix([[0, 1, 0], [0, 0, 1], [1, 0, 0]])).solve()
    assert (ranking.ranks.tolist(), ranking.details["condorcet_winner"]) == ([1, 1, 1], None)
