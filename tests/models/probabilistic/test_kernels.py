"""The kernel estimates, against their definitions summed over a plain list of orders."""

import json
import math
from dataclasses import replace
from functools import cache
from itertools import combinations, permutations

import numpy as np
import pytest
from distributions import bears_out, chances, check_distribution
from scipy.linalg import expm

import rankopt
from rankopt.errors import InputError, TooLargeError
from rankopt.models import MallowsKernel, TriangularKernel
from rankopt.models.probabilistic import PlackettLuceDistribution
from rankopt.models.probabilistic.kernels.mallows import ClosedMallows
from rankopt.models.probabilistic.kernels.triangle import ClosedTriangle
from rankopt.output.fits import fit_output
from rankopt.solvers.budget import TimeBudget

ITEMS = "dbeac"
ORDERS = list(permutations(ITEMS))
BALLOTS = [list("cadbe"), ["e", "a"], ["b", {"a", "d"}], [{"c", "e"}, {"a", "b", "d"}], list("acd"), list("cadeb")]
COUNTS = [3, 1, 2, 1, 1, 1]
MODELS = ["mallows-kernel", "triangular-kernel", "diffusion-kernel"]
CASES = [("mallows-kernel", 0.8), ("triangular-kernel", 6.5), ("triangular-kernel", 12), ("diffusion-kernel", 0.9)]


@cache
def ballots(unlisted="ignored"):
    return rankopt.Ballots.from_orders(BALLOTS, count=COUNTS, unlisted=unlisted)


@cache
def kernel(model, bandwidth):
    if model == "diffusion-kernel":
        are_joined = (np.array(ORDERS)[:, None] != np.array(ORDERS)).sum(axis=2) == 2
        return expm(-bandwidth * (np.eye(120) - are_joined / 10))
    pairs = np.array([[order.index(a) < order.index(b) for a, b in combinations(ITEMS, 2)] for order in ORDERS])
    distance = (pairs[:, None] != pairs).sum(axis=2)
    table = np.exp(-distance / bandwidth) if model == "mallows-kernel" else np.maximum(1 - distance / bandwidth, 0)
    return table / table.sum(axis=0)


@cache
def events_of(unlisted):
    return np.array([[bears_out(full, order, unlisted) for full in ORDERS] for order in BALLOTS])


def by_definition(model, bandwidth, unlisted, vote_weights=(1,) * 6):
    """The table, the log-likelihood, and that of each vote under an estimate made afresh without it."""
    events = events_of(unlisted)
    spread = events / events.sum(axis=1, keepdims=True) @ kernel(model, bandwidth)
    weight = np.multiply(COUNTS, vote_weights)
    table, rests = weight @ spread / weight.sum(), weight - np.diag(vote_weights)
    held_out = [event @ (rest @ spread) / rest.sum() for event, rest in zip(events, rests, strict=True)]
    with np.errstate(divide="ignore"):
        return table, weight @ np.log(events @ table), weight @ np.log(held_out)


@pytest.mark.parametrize("unlisted", ["ignored", "last"])
@pytest.mark.parametrize(("model", "bandwidth"), CASES)
def test_estimates_follow_their_definitions(model, bandwidth, unlisted):
    fit = rankopt.fit(ballots(unlisted), model, bandwidth=bandwidth)
    table, loglik, held_out = by_definition(model, bandwidth, unlisted)
    found = chances(fit.distribution)
    assert [found[order] for order in ORDERS] == pytest.approx(table, abs=1e-13)
    assert (fit.loglik, fit.ranking.details["held_out"]) == pytest.approx((loglik, held_out), abs=1e-9)
    assert found[tuple(fit.ranking.order)] == pytest.approx(table.max(), abs=1e-13)
    assert abs(fit.aic + 2 * held_out) <= 1
    if unlisted == "ignored" and bandwidth == 6.5:  # the listed estimates all answer from their table alike
        check_distribution(fit.distribution, size=5000)


@pytest.mark.parametrize(
    ("model", "route", "unlisted", "bandwidth"),
    [
        (MallowsKernel, ClosedMallows, "last", 0.8),
        (MallowsKernel, ClosedMallows, "last", 1e5),
        (TriangularKernel, ClosedTriangle, "last", 10),
        (TriangularKernel, ClosedTriangle, "ignored", 11.5),
    ],
)
def test_closed_forms_follow_the_definitions(model, route, unlisted, bandwidth):
    smoother = route(model(ballots(unlisted)).votes)
    table, *logliks = by_definition(model.method, bandwidth, unlisted)
    assert smoother.scored(np.array([bandwidth])).iloc[0].tolist() == pytest.approx(logliks, abs=1e-9)
    distribution = smoother.distribution(bandwidth)
    found = chances(distribution)
    assert [found[order] for order in ORDERS] == pytest.approx(table, abs=1e-13)
    assert found[tuple(distribution.items[distribution.find_mode(TimeBudget()).order])] == pytest.approx(table.max())
    check_distribution(distribution, size=5000)


@pytest.mark.parametrize(("model", "bandwidth"), CASES)
def test_a_weighty_judge_is_held_out_whole(model, bandwidth):
    weights = (2, 0.5, 1, 3, 1, 1)
    data = replace(ballots(), judge_weight=np.array(weights, dtype=float))
    fit = rankopt.fit(data, model, bandwidth=bandwidth)
    assert fit.ranking.details["held_out"] == pytest.approx(by_definition(model, bandwidth, "ignored", weights)[2])


@pytest.mark.parametrize("model", MODELS)
def test_the_chosen_bandwidth_predicts_best_and_counts_are_votes(model):
    fit = rankopt.fit(ballots(), model)
    tried, chosen = fit.ranking.details["bandwidths"], fit.parameters["bandwidth"]
    best = by_definition(model, chosen, "ignored")[2]
    assert max(row["held_out"] or -math.inf for row in tried) == pytest.approx(best)
    assert all(by_definition(model, chosen * ratio, "ignored")[2] < best for ratio in (0.8, 1.25))
    one_by_one = [order for order, count in zip(BALLOTS, COUNTS, strict=True) for _ in range(count)]
    again = rankopt.fit(rankopt.Ballots.from_orders(one_by_one), model)
    assert (again.parameters["bandwidth"], again.aic) == pytest.approx((chosen, fit.aic))
    assert json.loads(json.dumps(fit_output(fit).document()["parameters"])) == {"bandwidth": chosen}


def test_aic_is_not_taken_in_by_a_narrow_kernel():
    data = PlackettLuceDistribution(dict(zip(ITEMS, np.linspace(0, 2, 5), strict=True))).sample(60)
    compared = rankopt.compare_fits(data, [("mallows-kernel", {"bandwidth": 0.2}), "plackett-luce"], folds=0)
    assert compared.table.index[0] == "plackett-luce"
    assert compared.table["loglik"].idxmax() != "plackett-luce"
    assert any("effective" in note for note in compared.notes)


def test_a_vote_with_no_chance_when_held_out_is_told():
    data = rankopt.Ballots.from_orders([list("abcd"), list("dcba")], count=[3, 1])
    fit = rankopt.fit(data, "triangular-kernel", bandwidth=2)
    assert (fit.n_parameters, fit.ranking.details["held_out"]) == (23, None)
    assert any("AIC and BIC mean nothing" in note for note in fit.notes)


def test_a_narrow_diffusion_is_never_negative():
    fit = rankopt.fit(rankopt.Ballots.from_orders([list(ITEMS)]), "diffusion-kernel", bandwidth=1e-5)
    assert fit.table.min() > 0
    assert fit.table.sum() == pytest.approx(1, abs=1e-12)


@pytest.mark.parametrize(("model", "unlisted"), [("mallows-kernel", "last"), ("triangular-kernel", "ignored")])
def test_many_items(model, unlisted):
    drawn = PlackettLuceDistribution({f"i{k}": -k / 3 for k in range(30)}).sample(40)
    lists = np.array(drawn.items)[np.argsort(drawn.position.reshape(40, 30), axis=1)]
    data = rankopt.Ballots.from_orders([list(row[: 6 if k else 30]) for k, row in enumerate(lists)], unlisted=unlisted)
    fit = rankopt.fit(data, model, time_limit=2)
    assert fit.log_likelihood(data).value == pytest.approx(fit.loglik)
    firsts = [fit.log_probability([item], unlisted="last") for item in data.items]
    assert all(each.is_exact for each in firsts)
    assert sum(math.exp(each.value) for each in firsts) == pytest.approx(1)
    places = fit.sample(4000).position.reshape(4000, 30)
    seen = (places[:, :, None] < places[:, None]).mean(axis=0)
    assert fit.pairwise_marginals().value.to_numpy() == pytest.approx(seen, abs=0.04)
    assert fit.log_probability(["i3", "i1"]).is_exact
    assert fit.log_probability(["i3", "i1", "i2"], samples=500).is_exact == (model == "triangular-kernel")


def test_refusals_name_a_way_out():
    nine = rankopt.Ballots.from_orders([list("abcdefghi"), list("cba")])
    for model, options, advice in [
        ("diffusion-kernel", {}, "Use mallows-kernel"),
        ("mallows-kernel", {}, "Use triangular-kernel"),
        ("triangular-kernel", {"bandwidth": 35}, "at least 36"),
    ]:
        with pytest.raises(TooLargeError, match=advice):
            rankopt.fit(nine, model, **options)
    for orders, options, cause in [
        (BALLOTS, {"bandwidth": 0}, "The bandwidth must"),
        (BALLOTS[:1], {}, "two votes"),
        ([[{"a", "b"}], ["a"]], {}, "No ballot"),
    ]:
        with pytest.raises(InputError, match=cause):
            rankopt.fit(rankopt.Ballots.from_orders(orders), "mallows-kernel", **options)


def test_the_widest_kernel_still_ranks_by_the_votes():
    ballots = rankopt.Ballots.from_orders([list("cab"), list("cba"), list("acb")])
    assert rankopt.fit(ballots, "diffusion-kernel", bandwidth=1000).ranking.order == list("cab")
