"""Close Rankings with Huber's loss, against the model written out from the votes and against its two limits."""

from itertools import combinations

import cvxpy as cp
import numpy as np
import pytest

from rankopt.errors import InputError
from rankopt.instances.generators import rating_panel
from rankopt.models import AliCookKress, CloseRankings


@pytest.mark.parametrize("seed", range(12))
def test_every_route_reaches_the_least_loss(seed):
    votes, x = rating_panel(9, 8, 3 + seed % 3, noise=2, seed=seed).data, cp.Variable(9)
    a, deviation, threshold = [0, 0.25][seed % 2], [0, 0, 0.3][seed % 3], [0.2, 1, 2.25, 4][seed % 4]
    frame, loss = votes.to_frame(), 0
    for one, other in (pair for _, own in frame.groupby("judge") for pair in combinations(own.itertuples(), 2)):
        d, z = one.score - other.score, x[one.item] - x[other.item]
        loss += (1 - a) * cp.huber(d - z, threshold) + a * cp.huber(d + 9 * np.sign(d) - z, threshold)
    loss += deviation * cp.sum_squares(x[frame["item"].to_numpy()] - frame["score"].to_numpy())
    locks = [(0, 1, 1.5), (1, 2, 0)][: seed % 3]
    expected = cp.Problem(cp.Minimize(loss), [x[i] >= x[j] + gap for i, j, gap in locks]).solve("CLARABEL")
    model = CloseRankings(votes, loss="huber", huber_threshold=threshold, direction=a, deviation=deviation, locks=locks)
    for route in ({}, {"solver": "newton"}, {"backend": "cvxpy"}, {"backend": "pyomo"}):
        ranking = model.solve(**route)
        assert (ranking.status, ranking.objective) == ("optimal", pytest.approx(expected, rel=1e-6)), route


def test_the_square_and_the_absolute_value_are_its_limits():
    votes = rating_panel(30, 40, 6, seed=1).data
    wide, narrow = (
        CloseRankings(votes, loss="huber", huber_threshold=each, direction=0).solve() for each in (99, 1e-3)
    )
    assert wide.scores.to_dict() == pytest.approx(CloseRankings(votes, direction=0).solve().scores.to_dict())
    assert narrow.status == "optimal"
    assert narrow.objective / 2e-3 == pytest.approx(AliCookKress(votes).solve().objective, rel=1e-3)


def test_a_run_that_is_cut_short_is_not_called_optimal():
    assert (
        CloseRankings(rating_panel(30, 40, 6, seed=1).data, loss="huber").solve(max_iterations=3).status == "feasible"
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"huber_threshold": 1}, "no use unless"),
        ({"loss": "huber", "huber_threshold": 0}, "ali-cook-kress"),
        ({"loss": "l1"}, "one of"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(InputError, match=message):
        CloseRankings(rating_panel(4, 4, 3).data, **options)
