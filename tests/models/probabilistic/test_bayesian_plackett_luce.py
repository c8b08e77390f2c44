"""Quadrature checks the Gibbs sampler, and the sampler checks power EP."""

from dataclasses import replace
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from distributions import bears_out, check_distribution
from scipy.special import digamma, polygamma

import rankopt
from rankopt.errors import InputError
from rankopt.instances import Ballots
from rankopt.models import BayesianPlackettLuce, PlackettLuce
from rankopt.models.probabilistic.luce import choices
from rankopt.models.probabilistic.luce.plackett_luce import PlackettLuceDistribution

TRUTH = PlackettLuceDistribution({"a": 1.0, "b": 0.4, "c": 0.0, "d": -0.5, "e": -0.9})


def by_quadrature(orders, unlisted, shape):
    """The means and deviations of the centred log-worths of a, b and c, summed on a grid."""
    axis = np.linspace(-20, 20, 161)
    x = np.array([np.zeros((161, 161)), *np.meshgrid(axis, axis)])
    w = dict(zip("abc", np.exp(x) / np.exp(x).sum(axis=0), strict=True))
    density = (w["a"] * w["b"] * w["c"]) ** shape
    for order in orders:
        fitting = [full for full in permutations("abc") if bears_out(full, order, unlisted)]
        density = density * sum(w[i] * w[j] / (w[j] + w[k]) for i, j, k in fitting)
    x, density = x - x.mean(axis=0), density / density.sum()
    mean = (x * density).sum(axis=(1, 2))
    return mean, np.sqrt((x**2 * density).sum(axis=(1, 2)) - mean**2)


def figures(fit):
    return fit.parameters["log_worth"].to_numpy(), fit.standard_errors["log_worth"].to_numpy()


@pytest.mark.parametrize(
    ("orders", "unlisted", "shape", "default"),
    [
        ([["a", "b"], ["b", "c"], ["a", "c"]], "ignored", 1, "power-ep"),
        ([["a"], ["a"], ["c", "a"], ["b", "a", "c"]], "last", 3, "power-ep"),
        ([[{"a", "b"}, "c"]] * 4 + [["a", "b"]] * 3 + [[{"c", "a"}, "b"]], "ignored", 1, "gibbs"),
        ([["a", "b", "c"], ["b", "a"]], "ignored", 0.7, "gibbs"),
    ],
)
def test_both_solvers_against_quadrature(orders, unlisted, shape, default):
    mean, deviation = by_quadrature(orders, unlisted, shape)
    model = BayesianPlackettLuce(Ballots.from_orders(orders, unlisted=unlisted), prior_shape=shape, sweeps=1500)
    fits = {default: model.fit()}
    assert fits[default].ranking.solver == default
    for solver in {"gibbs", default}:
        fit = fits.get(solver) or model.fit(solver=solver)
        # EP states a limit, and the sampler a standard error.
        details, times = fit.ranking.details, 4 if solver == "gibbs" else 1
        assert figures(fit)[0] == pytest.approx(mean, abs=times * details["score_error"])
        assert figures(fit)[1] == pytest.approx(deviation, abs=times * details["deviation_error"])
        assert details["score_error"] < (0.02 if solver == "gibbs" else 0.1)
        assert np.sqrt(np.diag(fit.covariance())) == pytest.approx(figures(fit)[1])
        assert any(("sampled" if solver == "gibbs" else "approximate") in note for note in fit.notes)


def test_two_items_have_a_beta_posterior():
    model = BayesianPlackettLuce(Ballots.from_orders([["a", "b"]] * 30 + [["b", "a"]] * 10), reference="b", sweeps=100)
    exact = np.array([[digamma(31) - digamma(11), 0], [np.sqrt(polygamma(1, 31) + polygamma(1, 11)), 0]])
    assert np.array(figures(model.fit(solver="gibbs"))) == pytest.approx(exact)  # no waiting time favours either item
    fit = model.fit(solver="power-ep")
    stated = [fit.ranking.details[name] for name in ("score_error", "deviation_error")]
    assert np.abs(figures(fit) - exact).max(axis=1) == pytest.approx(stated)
    assert max(stated) < exact[1, 0] / 10


def test_much_data_recovers_the_worths_and_the_standard_errors():
    data = TRUTH.sample(3000)
    fit, best = BayesianPlackettLuce(data, sweeps=100).fit(), PlackettLuce(data).fit()
    assert (np.abs(figures(fit)[0] - TRUTH.scores) < 4 * figures(fit)[1]).all()
    assert np.array(figures(fit)) == pytest.approx(np.array(figures(best)), abs=2e-3)
    assert fit.loglik == pytest.approx(fit.log_likelihood(data).value)
    check_distribution(fit.distribution, size=3000)


def test_unlisted_items_need_not_be_written_out(monkeypatch):
    data = Ballots.from_orders([[item] for item in "aaabbcdeab"] + [["c", "a"]], unlisted="last")
    written = BayesianPlackettLuce(data, sweeps=300).fit()
    monkeypatch.setattr(choices, "MOST_WRITTEN_OUT", 0)
    monkeypatch.setattr("rankopt.models.probabilistic.merging.MOST_WRITTEN_OUT", 0)
    fit = BayesianPlackettLuce(data, sweeps=300).fit()
    assert np.array(figures(fit)) == pytest.approx(np.array(figures(written)), abs=1e-6)
    assert fit.ranking.details["score_error"] < 0.1


def test_data_without_a_maximum_likelihood_fit():
    chain = BayesianPlackettLuce(Ballots.from_orders([[k, k + 1] for k in range(15)]), sweeps=100).fit()
    assert (chain.ranking.order[0], chain.ranking.order[-1]) == (0, 15)
    assert any("held only by the prior" in note for note in chain.notes)
    for silent in ([[{"a", "b"}]], [["a"]], [["a"], ["b"]]):
        fit = BayesianPlackettLuce(Ballots.from_orders(silent), sweeps=100).fit()
        assert not fit.ranking.scores.any()
    assert figures(fit)[1] == pytest.approx(np.pi / np.sqrt(12))  # the prior's


def test_nascar_with_all_87_drivers(shared):
    races = pd.read_csv(shared / "data" / "rankings" / "nascar2002.csv").sort_values("position")
    data = Ballots.from_orders(races.groupby("race").driver.agg(list))
    mean, deviation = figures(BayesianPlackettLuce(data, sweeps=100).fit(solver="power-ep"))
    sampled, spread = figures(BayesianPlackettLuce(data, sweeps=1000).fit(solver="gibbs"))
    assert len(mean) == 87
    assert (np.abs(mean - sampled) < 0.15 * spread).all()
    assert deviation == pytest.approx(spread, rel=0.1)


def test_seed_and_time_limit():
    data = TRUTH.sample(20)
    one, same, other = (
        rankopt.rank(data, "bayesian-plackett-luce", solver="gibbs", sweeps=100, seed=s) for s in (1, 1, 2)
    )
    assert one.scores.equals(same.scores)
    assert not one.scores.equals(other.scores)
    for solver in ("power-ep", "gibbs"):
        hurried = BayesianPlackettLuce(data).solve(solver=solver, time_limit=0)
        assert np.isfinite(hurried.extra).all(axis=None)
        assert any("time limit" in note for note in hurried.notes)


def test_refusals():
    tied = Ballots.from_orders([[{"a", "b"}, "c"]])
    with pytest.raises(InputError, match="takes no ties"):
        BayesianPlackettLuce(tied).fit(solver="power-ep")
    with pytest.raises(InputError, match="whole number"):
        BayesianPlackettLuce(replace(tied, count=np.array([1.5]))).fit()
    with pytest.raises(InputError, match="shape"):
        BayesianPlackettLuce(tied, prior_shape=0)


def test_deviations_are_finite_when_the_time_is_up_at_once():
    data = Ballots.from_orders([list("abcde"), list("bacde")], count=[90, 8])
    assert np.isfinite(BayesianPlackettLuce(data).fit(time_limit=1e-6).standard_errors["log_worth"]).all()
