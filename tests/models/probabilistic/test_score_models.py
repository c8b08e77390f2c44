"""What the models of scores must all do alike."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from rankopt import Ballots, Comparisons
from rankopt.errors import InputError
from rankopt.models import (
    BabingtonSmith,
    BayesianPlackettLuce,
    BradleyTerry,
    Davidson,
    GaussianSkill,
    Mallows,
    MallowsBradleyTerry,
    PlackettLuce,
    PlackettLuceMixture,
    RaoKupper,
    Thurstone,
)

BY_NEWTON = [PlackettLuce, BradleyTerry, Davidson, Thurstone, MallowsBradleyTerry, BabingtonSmith]
ORDERS = [list("abc"), list("cba"), list("bac"), list("acb"), list("bca"), list("cab")]
BALLOTS = Ballots.from_orders(ORDERS, count=[5, 2, 1, 1, 1, 1])


@pytest.mark.parametrize("model", BY_NEWTON)
def test_an_unknown_option_is_refused(model):
    with pytest.raises(TypeError, match="priro"):
        model(BALLOTS, priro=1)


@pytest.mark.parametrize("model", [*BY_NEWTON, BayesianPlackettLuce, GaussianSkill, PlackettLuceMixture, Mallows])
def test_an_item_that_was_never_compared_is_unscored_and_changes_nothing(model):
    options = {"sweeps": 100} if model is BayesianPlackettLuce else {}
    data = Ballots.from_orders([*ORDERS, ["aa"], ["b"]], count=[*BALLOTS.count, 1, 1])
    fit, without = (
        model(data, **options).fit(),
        model(Ballots.from_orders([*ORDERS, ["b"]], count=[*BALLOTS.count, 1]), **options).fit(),
    )
    assert fit.ranking.order[-1] == "aa"
    assert math.isnan(fit.ranking.scores["aa"])
    assert fit.ranking.scores.dropna().to_dict() == pytest.approx(without.ranking.scores.to_dict())
    assert float(fit.log_likelihood(data, samples=100)) == pytest.approx(float(fit.log_likelihood(BALLOTS)))


@pytest.mark.parametrize("model", [*BY_NEWTON, PlackettLuceMixture])
def test_the_unit_of_the_judges_weights_changes_no_fit(model):
    options = {"groups": 1, "starts": 1} if model is PlackettLuceMixture else {}
    data = Ballots.from_orders([list("abc"), list("acb"), list("cba")], count=[3, 1, 1])
    usual, small = (
        model(replace(data, judge_weight=unit * np.array([0.5, 2.5, 0])), **options).fit() for unit in (1, 1e-3)
    )
    assert any("0.1 " in note for note in usual.notes)
    for name, value in usual.parameters.items():
        assert np.asarray(small.parameters[name]) == pytest.approx(np.asarray(value), abs=1e-6, nan_ok=True)


@pytest.mark.parametrize(("model", "options"), [*((model, {}) for model in BY_NEWTON), (Thurstone, {"subset_size": 2})])
def test_a_fit_that_was_cut_short_has_no_standard_errors(model, options):
    assert model(BALLOTS, **options).fit().standard_errors
    stopped = model(BALLOTS, **options).fit(max_iterations=1)
    assert not stopped.standard_errors
    assert "did not converge" in stopped.uncertainty.notes[0]
    with pytest.raises(InputError, match="no covariance"):
        stopped.covariance()


@pytest.mark.parametrize("model", [PlackettLuce, BradleyTerry, MallowsBradleyTerry])
@pytest.mark.parametrize("count", [1e6, 1e9, 1e12])
def test_one_upset_among_very_many_ballots(model, count):
    ranking = model(Ballots.from_orders([["a", "b"], ["b", "a"]], count=[count, 1])).solve()
    assert ranking.status == "optimal" or model is MallowsBradleyTerry
    error = abs(np.ptp(ranking.scores) - math.log(count))
    assert error < (1e-8 if ranking.status == "optimal" else 1e-2)


@pytest.mark.parametrize("model", [RaoKupper, Davidson])
@pytest.mark.parametrize("counts", [(1e12, 2, 1), (1, 1e12, 2)])
def test_two_players_with_very_uneven_results_get_the_shares_of_those(model, counts):
    frame = pd.DataFrame({"first": "a", "second": "b", "outcome": [1, 0, -1], "count": counts})
    fit = model(Comparisons.from_frame(frame, **{name: name for name in frame})).fit()
    assert fit.ranking.status == "optimal"
    assert (fit.game_probabilities("a", "b") * sum(counts)).tolist() == pytest.approx(counts, rel=1e-8)


def test_draws_of_a_judge_without_weight_are_not_reported():
    data = Ballots.from_orders([[{"a", "b"}], ["a", "b"], ["b", "a"]])
    assert BradleyTerry(replace(data, judge_weight=np.array([0.0, 1, 1]))).fit().observed == "games"
