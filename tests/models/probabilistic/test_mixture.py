"""Mixtures: the distribution against a list of all orders, and EM against the parameters that made the data."""

import json
from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from distributions import chances, check_distribution, rankings

from rankopt.errors import InputError
from rankopt.instances import Ballots
from rankopt.models import PlackettLuce, PlackettLuceMixture
from rankopt.models.probabilistic import (
    InfiniteMallowsDistribution,
    MallowsDistribution,
    MixtureDistribution,
    MultistageDistribution,
    mixture_distribution,
)
from rankopt.models.probabilistic.luce import mixture as plackett_luce_mixture
from rankopt.models.probabilistic.luce.plackett_luce import PlackettLuceDistribution
from rankopt.models.probabilistic.mixture import MixtureModel

SCORES = np.array([[2.0, 1.0, 0.0, -1.0, -2.0], [-1.5, -0.5, 1.0, -0.5, 1.5]])


def mixture_of(scores, weights):
    return MixtureDistribution([PlackettLuceDistribution(dict(enumerate(row))) for row in scores], weights)


TRUTH = mixture_of(SCORES, [0.65, 0.35])
DATA = TRUTH.sample(2000)


class PlainEM(PlackettLuceMixture):
    """With none of the optional methods."""

    accelerated, log_chances, centre = MixtureModel.accelerated, MixtureModel.log_chances, MixtureModel.centre


def test_the_distribution():
    check_distribution(mixture_of(np.random.default_rng(0).normal(size=(3, 6)), [3, 2, 1]), size=10_000)
    check_distribution(mixture_of(SCORES, [1, 0]), size=2000)


def test_past_eight_items_only_what_is_sampled_says_so():
    mixture = mixture_of(np.random.default_rng(0).normal(size=(2, 10)), [1, 1])
    assert mixture.pairwise_marginals().is_exact
    assert mixture.log_probability([3, {1, 2}], unlisted="last").is_exact
    places = mixture.position_marginals(samples=2000)
    assert "sampled" in places.how
    first = mixture.parameters["worth"] @ mixture.parameters["weight"]
    assert ((places.value[1] - first).abs() < 4 * places.error[1]).all()


@pytest.mark.parametrize("seed", range(3))
def test_the_mode_by_listing_and_by_search(seed, monkeypatch):
    mixture = mixture_of(np.random.default_rng(seed).normal(size=(3, 6)), [1, 1, 1])
    orders = np.array(list(permutations(range(6))))
    best = orders[mixture.log_orders(orders).argmax()].tolist()
    assert (mixture.mode().order.tolist(), mixture.mode().is_exact) == (best, True)
    monkeypatch.setattr(mixture_distribution, "MAX_LISTED", 0)
    assert (mixture.mode().order.tolist(), mixture.mode().is_exact) == (best, False)
    alone = MixtureDistribution(mixture.components[:1], [1])
    assert alone.mode([np.arange(6)]).order.tolist() == np.argsort(-alone.components[0].scores).tolist()


def test_recovers_the_groups_and_their_number():
    fit = PlackettLuceMixture(DATA, starts=2).fit()
    details, errors = json.loads(json.dumps(fit.ranking.details)), fit.standard_errors
    assert (details["groups"], fit.ranking.status, fit.n_parameters) == (2, "feasible", 9)
    assert [row["groups"] for row in details["bic"]] == [1, 2, 3, 4]
    assert fit.bic == pytest.approx(min(row["bic"] for row in details["bic"]))
    assert fit.loglik == pytest.approx(fit.log_likelihood(DATA).value)
    assert ((fit.parameters["weight"] - TRUTH.weights).abs() < 4 * errors["weight"]).all()
    assert ((fit.parameters["log_worth"] - SCORES.T).abs() < 4 * errors["log_worth"]).all(axis=None)
    assert fit.memberships(DATA).mean().to_numpy() == pytest.approx(fit.weights, abs=1e-4)


def test_standard_errors_against_second_differences_of_the_likelihood():
    data = TRUTH.sample(500)
    fit = PlackettLuceMixture(data, groups=2, starts=1, prior=0, reference=0).fit()
    orders = np.argsort(data.position.reshape(500, 5), axis=1)

    def loglik(x):
        return mixture_of(np.c_[[0, 0], x[1:].reshape(2, 4)], [x[0], 1 - x[0]]).log_orders(orders).sum()

    maximum, steps = np.r_[fit.weights[0], fit.parameters["log_worth"].to_numpy()[1:].T.ravel()], 5e-4 * np.eye(9)
    second_difference = np.array(
        [[loglik(maximum + a + b) + loglik(maximum - a - b) for a in steps] for b in steps]
    ) - 2 * loglik(maximum)
    hessian = (second_difference - np.add.outer(np.diag(second_difference), np.diag(second_difference)) / 4) / (
        2 * 5e-4**2
    )
    found = np.r_[fit.standard_errors["weight"][1], fit.standard_errors["log_worth"].to_numpy()[1:].T.ravel()]
    assert found == pytest.approx(np.sqrt(np.diag(np.linalg.inv(-hessian))), rel=1e-3)


@pytest.mark.parametrize("unlisted", ["ignored", "last"])
def test_em_never_falls_and_the_short_cuts_change_nothing(unlisted, monkeypatch):
    orders = np.argsort(DATA.position.reshape(-1, 5), axis=1)[:240].tolist()
    cut = orders[:160] + [order[:3] for order in orders[160:235]] + [[set(o[:2]), *o[2:]] for o in orders[235:]]
    data = Ballots.from_orders(cut, unlisted=unlisted)
    plain, quick = (model(data, groups=2, starts=1, prior=0).fit() for model in (PlainEM, PlackettLuceMixture))
    monkeypatch.setattr(plackett_luce_mixture, "MOST_SIDE_BY_SIDE", 0)
    apart = PlackettLuceMixture(data, groups=2, starts=1, prior=0, seed=1).fit()
    for fit in (plain, quick, apart):
        assert np.diff(fit.ranking.details["path"]).min() > -1e-9
        assert fit.loglik == pytest.approx(plain.log_likelihood(data).value, abs=1e-4)
        assert fit.weights == pytest.approx(plain.weights, abs=1e-3)


def test_one_group_is_plackett_luce():
    one, plain = PlackettLuceMixture(DATA, groups=1, prior=0).fit(), PlackettLuce(DATA).fit()
    assert one.parameters["log_worth"][1].to_numpy() == pytest.approx(plain.parameters["log_worth"], abs=1e-8)
    assert one.standard_errors["log_worth"][1].to_numpy() == pytest.approx(plain.standard_errors["log_worth"], rel=1e-5)


def test_groups_without_a_maximum_likelihood_fit():
    camps = Ballots.from_orders([list("abcd")] * 30 + [list("dcba")] * 20)
    fit = PlackettLuceMixture(camps).fit()
    assert fit.weights == pytest.approx([0.6, 0.4])
    assert fit.ranking.order == list("abcd")
    assert any("No maximum-likelihood fit exists for group 2" in note for note in fit.notes)
    with pytest.raises(InputError, match="exists for group 1"):
        PlackettLuceMixture(camps, starts=1, prior=0).fit()
    chain = PlackettLuceMixture(Ballots.from_orders([[k, k + 1] for k in range(15)]), groups=1).fit()
    scores = chain.parameters["log_worth"][1].to_numpy()
    assert scores == pytest.approx(-scores[::-1], abs=1e-6)
    assert any("local search" in note for note in chain.notes)


def test_time_limit():
    fit = PlackettLuceMixture(DATA, groups=3).fit(time_limit=0)
    assert np.isfinite(fit.loglik)
    assert not fit.standard_errors
    assert any("time limit" in note for note in fit.notes)


def test_apa_has_camps(shared):
    data = rankings(shared, "apa1980_full")
    assert PlackettLuceMixture(data, groups=2, starts=2).fit().bic < PlackettLuce(data).fit().bic - 1000


def test_refusals():
    with pytest.raises(InputError, match="no groups"):
        PlackettLuceMixture(Ballots.from_orders([[{"a", "b"}], ["a"]]))
    with pytest.raises(InputError, match="cannot fill 2 groups"):
        PlackettLuceMixture(Ballots.from_orders([["a", "b"]] * 5), groups=2)
    with pytest.raises(InputError, match="same items"):
        MixtureDistribution([TRUTH, PlackettLuceDistribution({"a": 0})], [1, 1])
    with pytest.raises(InputError, match="one weight for each"):
        mixture_of(SCORES, [1])


def test_the_seed_picks_the_starts():
    first, again, other = (PlackettLuceMixture(DATA, groups=2, starts=1, seed=seed).solve() for seed in (1, 1, 2))
    assert first.details["path"] == again.details["path"] != other.details["path"]


def test_bic_on_weights_that_are_not_counts_is_warned_of():
    for weight, is_told in ((1, False), (0.1, True)):
        data = replace(Ballots.from_orders([list("abc"), list("cba")]), judge_weight=np.full(2, 1.0 * weight))
        assert any("means little" in note for note in PlackettLuceMixture(data, starts=1).solve().notes) == is_told


def test_components_may_list_the_items_in_different_orders():
    one, other = MallowsDistribution(list("abcd"), 1.0), MallowsDistribution(list("cadb"), 0.5, "cayley")
    mixture, second = MixtureDistribution([one, other], [3, 1]), chances(other)
    assert chances(mixture) == pytest.approx({o: (3 * p + second[o]) / 4 for o, p in chances(one).items()})
    assert mixture.parameters["centre"].loc["c"].tolist() == [3, 1]
    check_distribution(mixture, size=2000)


def test_components_may_give_one_name_to_parameters_of_different_shapes():
    one = MallowsDistribution(list("abc"), 0.7)
    found = MixtureDistribution([MixtureDistribution([one, one], [1, 3]), one], [1, 1]).parameters
    assert (found["theta of group 1"].shape, found["theta of group 2"].to_dict()) == ((2, 1), {2: 0.7})


def test_what_a_mixture_refuses():
    sure = MultistageDistribution(list("abc"), [[1, 0, 0], [1, 0]])
    for components, weights, message in [
        (sure, [1], "components of a mixture as a list"),
        ([sure, sure], {0: 1, 1: 3}, "weights of a mixture as a list"),
        ([sure, MallowsDistribution(list("abd"), 1)], [1, 1], 'differ in "c", "d"'),
        ([InfiniteMallowsDistribution(list("abc"), 1)], [1], "without end"),
    ]:
        with pytest.raises(InputError, match=message):
            MixtureDistribution(components, weights)
    with pytest.raises(InputError, match='any chance to the ballot of the judge "2"'):
        MixtureDistribution([sure], [1]).memberships(Ballots.from_orders([list("abc"), list("cba")]))
