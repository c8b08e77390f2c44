import math

import numpy as np
import pandas as pd
import pytest
from distributions import check_distribution, rankings, reference
from scipy.integrate import solve_ivp
from scipy.special import log_ndtr, ndtr
from scipy.stats import multivariate_normal

import rankopt
from rankopt.errors import InputError, TooLargeError
from rankopt.instances import Ballots, Comparisons
from rankopt.models import Thurstone
from rankopt.models.probabilistic import ThurstoneDistribution
from rankopt.models.probabilistic.luce.plackett_luce import PlackettLuceDistribution

MEANS = pd.Series([0.9, -0.2, 0.4, -1.1, 0.1, -0.1], list("abcdef"))
TIED = [["a", {"b", "c"}, "d"], [{"d", "b", "e"}, "a"], ["c", "e"], ["e", "a", {"b", "c", "d"}], ["b", "d", "c"]]
WIDE = [[set("abcdefg"), "h", "i"], ["i", set("abc"), "h"], ["h", set("defg"), "a"]]


def games(*pairs):
    return Comparisons.from_frame(pd.DataFrame(pairs, columns=["winner", "loser"]))


@pytest.mark.parametrize(("noise", "size"), [("gaussian", 4), ("gaussian", 6), ("gumbel", 5)])
def test_distribution(noise, size):
    check_distribution(ThurstoneDistribution(MEANS[:size], noise), tolerance=1e-10)


@pytest.mark.parametrize(("size", "spread"), [(5, 1), (43, 1), (12, 8)])
@pytest.mark.parametrize("unlisted", ["ignored", "last"])
def test_gumbel_noise_is_plackett_luce(size, spread, unlisted):
    mean = pd.Series(np.random.default_rng(0).normal(0, spread, size + 2))
    ours, luce = ThurstoneDistribution(mean, "gumbel"), PlackettLuceDistribution(mean * math.pi / math.sqrt(6))
    for order in (list(range(size)), [0, {1, 2, 3}, *range(4, size)]):
        found, expected = (each.log_probability(order, unlisted=unlisted) for each in (ours, luce))
        assert found.is_exact
        assert found.value == pytest.approx(expected.value, abs=1e-9)


def test_long_and_unlikely_lists():
    equal = ThurstoneDistribution(dict.fromkeys(range(100), 0.0))
    assert equal.log_probability(list(range(100))).value == pytest.approx(-math.lgamma(101), abs=1e-9)
    far = ThurstoneDistribution({"a": 0, "b": 70}).log_probability(["a", "b"])
    assert far.value == pytest.approx(log_ndtr(-70 / math.sqrt(2)), abs=1e-9)


def test_against_the_multivariate_normal():
    gaps = np.diff(np.eye(4), axis=0)
    expected = multivariate_normal(gaps @ MEANS[:4], gaps @ gaps.T, seed=0).cdf(np.zeros(3))
    assert math.exp(ThurstoneDistribution(MEANS).log_probability(list("abcd")).value) == pytest.approx(
        expected, abs=3e-5
    )


def test_a_large_tie_is_sampled_and_says_so():
    mean, order = pd.Series(np.linspace(1, -1, 12)), [3, {0, 1, 2, 4, 5, 7, 9, 11}, 6, {8, 10}]
    found = ThurstoneDistribution(mean, "gumbel").log_probability(order)
    assert "sampled" in found.how
    assert 0 < found.error < 0.05
    expected = PlackettLuceDistribution(mean * math.pi / math.sqrt(6)).log_probability(order).value
    assert found.value == pytest.approx(expected, abs=4 * found.error)


@pytest.mark.parametrize("unlisted", ["ignored", "last"])
def test_derivatives_with_ties_match_differences(unlisted):
    data = Ballots.from_orders(TIED, count=[3, 2, 4, 1, 2], unlisted=unlisted)
    fit = Thurstone(data, reference="a").fit()
    mean, step = fit.parameters["mean"], 1e-2 * np.eye(5)[1:]
    assert (fit.ranking.solver, fit.ranking.status) == ("newton", "optimal")

    def loglik(change):
        return ThurstoneDistribution(mean + change).log_likelihood(data).value

    assert loglik(0) == pytest.approx(fit.loglik, abs=1e-9)
    assert [(loglik(d / 10) - loglik(-d / 10)) / 2e-3 for d in step] == pytest.approx([0] * 4, abs=1e-6)
    curvature = [[(loglik(d - e) + loglik(e - d) - loglik(d + e) - loglik(-d - e)) / 4e-4 for d in step] for e in step]
    assert fit.covariance().to_numpy()[1:, 1:] == pytest.approx(np.linalg.inv(curvature), abs=1e-5)


@pytest.mark.parametrize(
    ("solver", "options"),
    [("newton", {}), ("gibbs", {"sweeps": 400}), *(("limited", {"subset_size": size}) for size in (2, 3, 4))],
)
def test_each_solver_recovers_the_means(solver, options):
    truth = MEANS[:5] - MEANS[:5].mean()
    data = ThurstoneDistribution(truth).sample(400, seed=2)
    fit, best = Thurstone(data, **options).fit(solver=solver), Thurstone(data).fit()
    errors = fit.standard_errors["mean"]
    assert ((fit.parameters["mean"] - truth).abs() < 3.5 * errors).all()
    assert (errors / best.standard_errors["mean"]).between(0.8, 1.25).all()
    assert best.loglik - 1 < fit.loglik <= best.loglik + 1e-9
    assert ("not the maximum-likelihood" in " ".join(fit.notes)) == (solver == "limited")


def test_gibbs_matches_the_posterior_by_quadrature():
    data = Ballots.from_orders([["a", "b"], ["b", "a"]], count=[4, 1])
    gap = np.linspace(-8, 10, 2001)
    density = ndtr(gap / math.sqrt(2)) ** 4 * ndtr(-gap / math.sqrt(2))
    mean = np.average(gap, weights=density)
    fit = Thurstone(data, reference="b", seed=3).fit(solver="gibbs")
    assert fit.parameters["mean"]["a"] == pytest.approx(mean, abs=4 * fit.ranking.details["monte_carlo_error"])
    spread = math.sqrt(np.average((gap - mean) ** 2, weights=density))
    assert fit.standard_errors["mean"]["a"] == pytest.approx(spread, rel=0.1)


def test_a_seed_that_is_not_used_is_told():
    data = ThurstoneDistribution(MEANS[:3]).sample(20)
    told = [any("seed is not used" in note for note in Thurstone(data, seed=seed).solve().notes) for seed in (0, 1)]
    assert told == [False, True]


def test_gibbs_takes_ties_and_is_seeded():
    data = Ballots.from_orders(TIED, count=[30, 20, 40, 10, 20], unlisted="last")
    first, again, other = (Thurstone(data, sweeps=300, seed=seed).solve().scores for seed in (1, 1, 2))
    assert first.equals(again)
    assert not first.equals(other)
    assert (first - Thurstone(data).solve().scores).abs().max() < 0.06


def test_the_default_route_says_why_it_is_not_exact():
    fit = Thurstone(Ballots.from_orders(WIDE, count=[3, 2, 2])).fit()
    assert fit.ranking.solver == "gibbs"
    assert all(words in " ".join(fit.notes) for words in ("ties more than 6", "Monte Carlo error"))
    assert fit.loglik_error > 0
    locked = Thurstone(Ballots.from_orders(WIDE), locks=[("h", "b", 1.0)]).solve()
    assert locked.solver == "limited"
    assert locked.scores["h"] >= locked.scores["b"] + 1 - 1e-9
    with pytest.raises(TooLargeError, match="ties more than 6"):
        Thurstone(Ballots.from_orders(WIDE)).solve(solver="newton")


@pytest.mark.parametrize("name", ["apa1980_full", "idea"])
def test_reference_rankings(shared, name):
    expected = reference(shared)["other_full_ranking_models"][name]["thurstone_order_statistics"]
    table = pd.read_csv(shared / "data" / "rankings" / f"{name}.csv")
    items = list(table.columns[:-1])
    fit = Thurstone(rankings(shared, name), reference=items[0]).fit()
    assert fit.parameters["mean"][items].tolist() == pytest.approx(expected["mu"], abs=1e-5)
    assert fit.standard_errors["mean"][items].tolist() == pytest.approx(expected["se"], abs=1e-4)
    # The reference's log-likelihood is off by 6e-8 a ballot, so it is found again, by a differential equation.
    mean = np.array(expected["mu"])[np.argsort(-table[items].to_numpy(), axis=1)].T

    def slope(x, below):
        return (
            np.exp(-((x - mean.ravel()) ** 2) / 2)
            / math.sqrt(2 * math.pi)
            * np.r_[[1] * len(table), below][: mean.size]
        )

    chances = solve_ivp(slope, (-14, 10), np.zeros(mean.size), "DOP853", rtol=1e-12, atol=1e-20).y[-len(table) :, -1]
    assert fit.loglik == pytest.approx(table["count"] @ np.log(chances), abs=1e-7)


def test_reference_baseball(shared):
    expected, data = (
        reference(shared)["paired"]["baseball_thurstone"],
        rankopt.read(shared / "data/pairs/baseball1987.csv"),
    )
    fit, items = Thurstone(data, reference="Baltimore").fit(), expected["items"]
    assert fit.parameters["score"][items].tolist() == pytest.approx(expected["score"], abs=1e-5)
    assert fit.standard_errors["score"][items].tolist() == pytest.approx(expected["se"], abs=1e-4)
    assert fit.loglik == pytest.approx(expected["loglik"], abs=1e-6)
    home = Thurstone(data, home_advantage=True).fit()
    assert home.loglik > fit.loglik
    assert home.parameters["home_lead"] > 2 * home.standard_errors["home_lead"]
    assert home.covariance().loc["home_lead", "home_lead"] == pytest.approx(home.standard_errors["home_lead"] ** 2)


def test_sandwich_errors_match_the_spread_of_repeated_fits():
    truth = ThurstoneDistribution(MEANS)
    fits = [Thurstone(truth.sample(60, seed=seed), subset_size=2).fit() for seed in range(25)]
    spread = np.sqrt(np.var([fit.parameters["mean"] for fit in fits], axis=0, ddof=1).mean())
    assert np.mean([fit.standard_errors["mean"] for fit in fits]) == pytest.approx(spread, rel=0.15)


def test_games_and_ballots_of_two_agree():
    pairs = [("a", "b"), ("a", "b"), ("b", "c"), ("c", "a"), ("b", "a"), ("a", "c")]
    paired, listed = Thurstone(games(*pairs)).fit(), Thurstone(Ballots.from_orders(pairs)).fit()
    assert (paired.parameters["mean"] - listed.parameters["mean"]).abs().max() < 1e-8
    assert (paired.standard_errors["mean"] - listed.standard_errors["mean"]).abs().max() < 1e-6


@pytest.mark.parametrize("build", [lambda pairs: games(*pairs), Ballots.from_orders])
def test_without_a_maximum(build):
    data = build([("a", "b"), ("b", "c"), ("a", "c")])
    ranking = Thurstone(data).solve()
    assert (list(ranking.scores.index), ranking.status) == (["a", "b", "c"], "optimal")
    assert "No maximum-likelihood fit exists" in " ".join(ranking.notes)
    with pytest.raises(InputError, match="never lost"):
        Thurstone(data, prior=0).solve()
    chain = Thurstone(build([(k, k + 1) for k in range(15)])).solve().scores
    assert list(chain.index) == list(range(16))
    assert chain.to_numpy() == pytest.approx(-chain.to_numpy()[::-1], abs=1e-8)


@pytest.mark.parametrize("orders", [[[{"a", "b"}]], [["a"]], [["a"], ["b"]]])
@pytest.mark.parametrize("solver", ["newton", "limited"])
def test_ballots_that_say_nothing(orders, solver):
    fit = Thurstone(Ballots.from_orders(orders)).fit(solver=solver)
    assert (fit.loglik, fit.ranking.scores.abs().max()) == (0, 0)
    assert "say nothing" in " ".join(fit.notes)
    assert np.isfinite(fit.standard_errors["mean"]).all()


@pytest.mark.parametrize(
    ("options", "solver", "words"),
    [
        ({"home_advantage": True}, None, "needs comparisons"),
        ({"sweeps": 200}, "newton", "belongs to"),
        ({"subset_size": 3}, "gibbs", "belongs to"),
        ({"subset_size": 5}, None, "from 2 to 4"),
        ({"locks": [("a", "b")]}, "gibbs", "no locks"),
    ],
)
def test_options_that_do_not_apply_are_refused(options, solver, words):
    with pytest.raises(InputError, match=words):
        Thurstone(Ballots.from_orders(TIED), **options).solve(solver=solver)


def test_comparisons_have_one_solver():
    with pytest.raises(InputError, match="for ballots and ratings"):
        Thurstone(games(("a", "b"))).solve(solver="gibbs")
