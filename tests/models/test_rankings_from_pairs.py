"""Babington Smith and Mallows-Bradley-Terry, against enumeration and reference values."""

import math
from itertools import combinations, permutations

import numpy as np
import pandas as pd
import pytest
from distributions import bears_out, chances, check_distribution, rankings, reference
from scipy.optimize import linprog, minimize
from scipy.special import expit, logit, logsumexp

from rankopt.errors import InputError, TooLargeError
from rankopt.instances import Ballots
from rankopt.models import BabingtonSmith, MallowsBradleyTerry
from rankopt.models.probabilistic.from_pairs.babington_smith import BabingtonSmithDistribution
from rankopt.models.probabilistic.from_pairs.mallows_bradley_terry import MallowsBradleyTerryDistribution
from rankopt.solvers.permutations.pair_faces import common_face
from rankopt.solvers.permutations.statistics import PairStatistics

MODELS = [BabingtonSmith, MallowsBradleyTerry]
WORTH = {"a": 0.5, "b": -0.4, "c": 0.1, "d": -0.2}


def coins(items, seed=0):
    rng = np.random.default_rng(seed)
    return {pair: rng.uniform(0.25, 0.75) for pair in combinations(items, 2)}


def ballots(*orders, **options):
    return Ballots.from_orders([list(order) for order in orders], **options)


def upper(table):
    return table.to_numpy()[np.triu_indices(len(table), 1)]


@pytest.mark.parametrize("certain", [{}, {("a", "c"): 1.0, ("b", "d"): 0.0}])
def test_babington_smith_is_the_product_of_its_coins(certain):
    p = coins("abcde" if certain else "abcdef") | certain
    distribution = BabingtonSmithDistribution(p)
    check_distribution(distribution)
    table, p = chances(distribution), p | {(j, i): 1 - chance for (i, j), chance in p.items()}
    products = np.array([math.prod(p[pair] for pair in combinations(order, 2)) for order in table])
    assert list(table.values()) == pytest.approx(products / products.sum())
    assert distribution.log_normaliser == pytest.approx(math.log(products.sum()))
    assert tuple(distribution.most_likely_order()) == max(table, key=table.get)


def test_mallows_bradley_terry_has_bradley_terry_coins():
    worth = WORTH | {"e": 1.0}
    distribution = MallowsBradleyTerryDistribution(worth)
    check_distribution(distribution)
    general = BabingtonSmithDistribution({(i, j): expit(worth[i] - worth[j]) for i, j in combinations(worth, 2)})
    assert chances(distribution) == pytest.approx(chances(general))


def test_place_covariance_is_the_slope_of_the_marginals():
    def marginals(shift):
        return MallowsBradleyTerryDistribution(WORTH | {"a": 0.5 + shift}).position_marginals().value.to_numpy()

    found = MallowsBradleyTerryDistribution(WORTH).covariance_with(np.outer([1, 0, 0, 0], [3.0, 2, 1, 0]))
    assert found == pytest.approx((marginals(1e-5) - marginals(-1e-5)) / 2e-5, abs=1e-8)


def test_tutorial_example(shared):
    pairs = reference(shared)["tutorial"]["babington"]["slide_condition"]
    certain = BabingtonSmithDistribution({tuple(pair): 1 for pair in pairs})
    assert certain.most_likely_order() == [1, 3, 4, 2]
    p = {tuple(pair): 0.6 + k / 20 for k, pair in enumerate(pairs)}
    distribution = BabingtonSmithDistribution(p)
    product = math.exp(distribution.log_probability([1, 3, 4, 2]).value + distribution.log_normaliser)
    assert product == pytest.approx(math.prod(p.values()))


@pytest.mark.parametrize("name", ["apa1980_full", "idea"])
def test_reference_values(shared, name):
    expected, data = reference(shared)["other_full_ranking_models"][name], rankings(shared, name)
    items, own = expected["items"], expected["mallows_bradley_terry"]
    fit = MallowsBradleyTerry(data, reference=items[0]).fit()
    assert fit.parameters["log_worth"][items].tolist() == pytest.approx(own["log_worth"], abs=1e-5)
    assert fit.standard_errors["log_worth"][items].tolist() == pytest.approx(own["se"], abs=1e-4)
    assert (fit.loglik, fit.ranking.status) == (pytest.approx(own["loglik"], abs=1e-5), "optimal")
    fit, own = BabingtonSmith(data, prior=0).fit(), expected["babington_smith"]
    assert upper(fit.parameters["p"].loc[items, items]) == pytest.approx(own["p_ij_upper_triangle_rowwise"], abs=1e-5)
    assert (fit.loglik, fit.ranking.status) == (pytest.approx(own["loglik"], abs=1e-5), "optimal")
    table = chances(fit.distribution)
    assert tuple(fit.ranking.order) == max(table, key=table.get)


def test_fits_recover_their_parameters():
    p = coins("abcde")
    fit = BabingtonSmith(BabingtonSmithDistribution(p).sample(20_000)).fit()
    errors = upper(fit.standard_errors["p"])
    assert errors.max() < 0.01
    assert (np.abs(upper(fit.parameters["p"]) - list(p.values())) < 4 * errors).all()
    fit = MallowsBradleyTerry(MallowsBradleyTerryDistribution(WORTH).sample(20_000)).fit()
    assert fit.parameters["log_worth"].to_dict() == pytest.approx(WORTH, abs=0.02)


def by_enumeration(orders, unlisted):
    """Minus the log-likelihood of the pairs' log-odds."""
    every = list(permutations("abcd"))
    pairs = np.array([[full.index(i) < full.index(j) for i, j in combinations("abcd", 2)] for full in every])
    allowed = np.array([[bears_out(full, order, unlisted) for full in every] for order in orders])
    return lambda x: -np.log(allowed @ np.exp(pairs @ x - logsumexp(pairs @ x))).sum()


def cut_short(size=300):
    full = [[item for (item,) in order] for order in MallowsBradleyTerryDistribution(WORTH).sample(size).orders()]
    return [[[a, b, c, d], [a, b], [{a, b}, c], [a, d]][k % 4] for k, (a, b, c, d) in enumerate(full)]


@pytest.mark.parametrize("unlisted", ["ignored", "last"])
def test_partial_and_tied_ballots_are_fitted_exactly(unlisted):
    orders = cut_short()
    data, loss = ballots(*orders, unlisted=unlisted), by_enumeration(orders, unlisted)
    fit, best = BabingtonSmith(data).fit(), minimize(loss, np.zeros(6), jac="3-point")
    p, steps = upper(fit.parameters["p"]), 1e-3 * np.eye(6)
    assert logit(p) == pytest.approx(best.x, abs=1e-5)
    x = logit(p)
    second_differences = [
        [loss(x + u + v) - loss(x + u - v) - loss(x - u + v) + loss(x - u - v) for u in steps] for v in steps
    ]
    errors = np.sqrt(np.linalg.inv(np.array(second_differences) / 4e-6).diagonal()) * p * (1 - p)
    assert upper(fit.standard_errors["p"]) == pytest.approx(errors, abs=1e-5)
    scored = MallowsBradleyTerry(data).fit()
    top = minimize(lambda s: loss(np.array([u - v for u, v in combinations(s, 2)])), np.zeros(4), jac="3-point")
    assert scored.ranking.scores[list("abcd")].tolist() == pytest.approx(top.x - top.x.mean(), abs=1e-5)
    for found, least in ((fit, best.fun), (scored, top.fun)):
        assert [found.loglik, found.log_likelihood(data).value] == pytest.approx([-least, -least])
        assert found.ranking.status == "feasible"
        assert "local maximum" in found.notes[-1]


@pytest.mark.parametrize("is_partial", [False, True])
def test_locks(is_partial):
    orders = cut_short()[:: 1 if is_partial else 4]
    fit, loss = MallowsBradleyTerry(ballots(*orders), locks=[("b", "a")]).fit(), by_enumeration(orders, "ignored")
    top = minimize(lambda s: loss(np.array([u - v for u, v in combinations([0, 0, *s], 2)])), np.zeros(2))
    assert fit.loglik == pytest.approx(-top.fun)
    assert fit.ranking.locks["binding"].all()


@pytest.mark.parametrize("model", MODELS)
def test_a_chain_of_wins_gets_a_prior(model):
    data = ballots("ab", "bc", "ac")
    fit = model(data).fit()
    assert fit.ranking.order == ["a", "b", "c"]
    assert "prior" in fit.notes[0]
    assert '"a"' in fit.notes[0]
    with pytest.raises(InputError, match="maximum-likelihood fit"):
        model(data, prior=0)


def test_a_longer_chain_is_symmetric():
    scores = MallowsBradleyTerry(ballots(*[(k, k + 1) for k in range(7)])).solve().scores.sort_index().to_numpy()
    assert scores == pytest.approx(-scores[::-1], abs=1e-7)
    assert scores[0] > 0


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("orders", [[[{"a", "b"}], [{"b", "c"}]], ["a", "b"]])
def test_votes_that_say_nothing_give_the_uniform_distribution(model, orders):
    fit = model(ballots(*orders)).fit()
    assert np.ptp(list(chances(fit.distribution).values())) < 1e-12
    assert any("say nothing" in note for note in fit.notes)


def test_a_cycle_of_three_is_a_face():
    data = ballots("abc", "bca", "cab")
    with pytest.raises(InputError, match='rotation of the same one: \\("a", "b", "c"\\)'):
        BabingtonSmith(data, prior=0)
    fit = BabingtonSmith(data).fit()
    assert fit.ranking.status == "optimal"
    assert "Several rankings" in fit.notes[-1]


def test_a_fence_is_a_face():
    """A facet on six items that no pair or triple shows: at most one more rung than cross-piece is followed."""
    every = list(permutations(range(6)))
    fence = [
        sum((o.index(i) < o.index(j + 3)) * (1 if i == j else -1) for i in range(3) for j in range(3)) for o in every
    ]
    tight = [order for order, value in zip(every, fence, strict=True) if value == 1]
    with pytest.raises(InputError, match="one face of the linear ordering polytope"):
        BabingtonSmith(ballots(*tight), prior=0)


def test_faces_agree_with_a_program_over_all_orders():
    every, rng, seen = np.array(list(permutations(range(5)))), np.random.default_rng(0), set()
    points = np.c_[PairStatistics(5).of_orders(every), np.ones(120)]
    for size in [3, 5, 7, 9] * 5:
        rows = rng.choice(120, size, replace=False)
        # The mean is inside just when it is a mixture in which every order has a share.
        sums = np.c_[points.T, points.sum(axis=0)]
        is_inside = -linprog(-np.eye(121)[-1], A_eq=sums, b_eq=points[rows].mean(axis=0)).fun > 1e-9
        assert (common_face(every[rows]) is None) == is_inside
        seen.add(is_inside)
    assert seen == {True, False}


@pytest.mark.parametrize(
    "data", [ballots(*["ab", "bc", "ca"] * 9, "ba", "cb", "ac"), ballots(*"aabbbcd", unlisted="last")]
)
def test_partial_ballots_that_settle_no_fit(data):
    fit = BabingtonSmith(data).fit()
    assert "no peak" in fit.notes[0]
    assert fit.ranking.details["prior"] == 0.1
    with pytest.raises(InputError, match="no peak"):
        BabingtonSmith(data, prior=0).fit()


@pytest.mark.parametrize("model", MODELS)
def test_trace_start_and_iteration_limit(model):
    data = MallowsBradleyTerryDistribution(WORTH).sample(200)
    whole = model(data).solve(trace=True)
    assert whole.trace.objective.iloc[-1] == whole.objective > whole.trace.objective.iloc[0]
    assert model(data).solve(start=whole).objective == pytest.approx(whole.objective)
    assert model(data).solve(max_iterations=1).status == "feasible"


@pytest.mark.parametrize("model", MODELS)
def test_limits(model):
    with pytest.raises(TooLargeError, match=r"at most 16 items, not 17\. plackett-luce"):
        model(ballots(range(17)))
    with pytest.raises(TooLargeError, match="steps"):
        model(ballots(*permutations(range(16), 2)))


@pytest.mark.parametrize(
    ("p", "message"),
    [
        ({("a", "b"): 1.2}, "from 0 to 1"),
        ({("a", "b"): 0.5, ("b", "c"): 0.5}, '"a" and "c" are missing'),
        (pd.DataFrame([[0, 0.7], [0.4, 0]]), "do not sum to 1"),
        ({("a", "b"): 1, ("b", "c"): 1, ("c", "a"): 1}, "every ranking the probability 0"),
        ([0.5], "dict by pairs"),
    ],
)
def test_bad_chances(p, message):
    with pytest.raises(InputError, match=message):
        BabingtonSmithDistribution(p).sample(1)
