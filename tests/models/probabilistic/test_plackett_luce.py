import math
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from distributions import bears_out, chances, check_distribution, rankings, reference
from scipy.optimize import minimize
from scipy.sparse.csgraph import connected_components

import rankopt
from rankopt import Ballots
from rankopt.errors import InputError
from rankopt.instances.generators import noisy_ballots
from rankopt.models import PlackettLuce
from rankopt.models.probabilistic.existence import obstacle, wins_in
from rankopt.models.probabilistic.luce import choices
from rankopt.models.probabilistic.luce.plackett_luce import PlackettLuceDistribution
from rankopt.models.probabilistic.observations import Observations
from rankopt.solvers.likelihoods import covariance
from rankopt.solvers.likelihoods.tied_choice import TiedChoices

TRUTH = {"e": 0.9, "b": -0.2, "a": 0.4, "d": -1.3, "c": 0.2}


def random_ballots(seed, unlisted, n_items=5, n_ballots=12):
    rng, orders = np.random.default_rng(seed), []
    for _ in range(n_ballots):
        listed = np.argsort(np.arange(n_items) * rng.choice([0, 3]) + rng.normal(size=n_items))[: rng.integers(1, 5)]
        orders.append(
            [tier.tolist() for tier in np.split(listed, np.flatnonzero(rng.random(len(listed)) < 0.7)) if len(tier)]
        )
    return Ballots.from_orders(orders, count=rng.integers(1, 4, n_ballots), unlisted=unlisted, items=range(n_items))


@pytest.mark.parametrize("log_worth", [TRUTH, dict(zip("uvwxyz", [9, 0, -7, 1, 1, 0.5], strict=True))])
def test_the_distribution(log_worth):
    check_distribution(PlackettLuceDistribution(log_worth), tolerance=1e-12)


def test_the_tutorials_example():
    worths = PlackettLuceDistribution(dict(enumerate(np.log([0.1, 0.15, 0.2, 0.25, 0.3]), start=1)))
    assert math.exp(float(worths.log_probability([4, 5, 2, 1, 3]))) == pytest.approx(1 / 90)


@pytest.mark.parametrize(("size", "rest"), [(2, 1), (2, 1e9), (30, 1e-9), (300, 7), (5000, 1), (5000, 5000)])
def test_a_tie_of_equals_has_the_chance_of_one_subset_in_all(size, rest):
    found = TiedChoices.at(np.full(size, -math.log(rest)), np.array([0, size])).log_chance[0]
    assert found == pytest.approx(-np.log1p(rest / np.arange(1, size + 1)).sum(), rel=1e-12, abs=1e-11)


@pytest.mark.parametrize("name", ["nascar", "apa1980_full", "apa1980_all", "idea"])
@pytest.mark.parametrize("solver", ["newton", "mm"])
def test_reference_values(shared, name, solver):
    expected = reference(shared)["plackett_luce"][name]
    if name == "nascar":
        races = pd.read_csv(shared / "data" / "rankings" / "nascar2002.csv").query("driver_id < 84")
        data = Ballots.from_frame(races, judge="race", item="driver", rank="position")
    else:
        data = rankings(shared, name, unlisted="last")
    fit = rankopt.fit(data, solver=solver, reference=expected["items"][0], prior=0)
    assert (fit.ranking.status, fit.loglik) == ("optimal", pytest.approx(expected["loglik"], abs=1e-5))
    for key in ("log_worth", "worth"):
        assert fit.parameters[key][expected["items"]].tolist() == pytest.approx(expected[key], abs=1e-6)
    assert fit.standard_errors["log_worth"][expected["items"]].tolist() == pytest.approx(expected["se"], abs=1e-5)


def test_nascar_with_the_drivers_who_always_came_last(shared):
    data = rankings(shared, "nascar2002", judge="race", item="driver")
    ranking, last = (
        rankopt.rank(data, "plackett-luce"),
        {"Andy Hillenburg", "Gary Bradberry", "Jason Hedlesky", "Randy Renfrow"},
    )
    assert (ranking.status, ranking.order[0], set(ranking.order[-4:])) == ("optimal", "PJ Jones", last)
    assert any(all(name in note for name in last) for note in ranking.notes)
    assert '"PJ Jones"' in ranking.notes[-1]  # who drove one race
    with pytest.raises(InputError, match=r"No maximum-likelihood fit exists.*Hillenburg"):
        PlackettLuce(data, prior=0)


@pytest.mark.parametrize("unlisted", ["ignored", "last"])
@pytest.mark.parametrize("written_out", [0, 10**6])
def test_partial_and_tied_ballots_against_sums_over_all_orders(monkeypatch, unlisted, written_out):
    monkeypatch.setattr(choices, "MOST_WRITTEN_OUT", written_out)
    monkeypatch.setattr(choices, "TIED_AT_A_TIME", 3)
    data = random_ballots(3, unlisted, n_ballots=30)
    every = list(chances(PlackettLuceDistribution(dict.fromkeys(range(5), 0))))
    fits = np.array([[bears_out(full, order, unlisted) for full in every] for order in data.orders()])

    def loglik(x):
        return data.count @ np.log(
            fits @ np.exp(PlackettLuceDistribution(dict(enumerate([0, *x]))).log_orders(np.array(every)))
        )

    fit = rankopt.fit(data, reference=0, prior=0)
    x, steps = fit.parameters["log_worth"].to_numpy()[1:], 1e-3 * np.eye(4)
    assert fit.loglik == pytest.approx(loglik(x), abs=1e-10)
    assert x == pytest.approx(minimize(lambda x: -loglik(x), np.zeros(4), jac="3-point", tol=1e-7).x, abs=1e-5)
    second_differences = [
        [loglik(x + a + b) - loglik(x + a - b) - loglik(x - a + b) + loglik(x - a - b) for a in steps] for b in steps
    ]
    assert fit.covariance().to_numpy()[1:, 1:] == pytest.approx(
        np.linalg.inv(-np.array(second_differences) / 4e-6), abs=1e-5
    )
    by_mm = rankopt.fit(data, solver="mm", reference=0)
    assert (by_mm.ranking.status, by_mm.parameters["log_worth"].tolist()[1:]) == ("optimal", pytest.approx(x, abs=1e-8))


@pytest.mark.parametrize("unlisted", ["ignored", "last"])
def test_few_edges_join_the_items_as_all_the_pairs_do(unlisted):
    outcomes = set()
    for seed in range(60):
        observed = Observations.of(random_ballots(seed, unlisted, n_items=5 + seed % 4, n_ballots=1 + seed % 13))
        tiers = observed.tiers()
        beats = ((tiers[:, :, None] < tiers[:, None]) & (tiers[:, :, None] >= 0)).any(axis=0)
        found = obstacle(observed.items, *wins_in(observed))
        assert (found is None) == (connected_components(beats, connection="strong")[0] == 1)
        outcomes.add(found is None)
    assert outcomes == {True, False}


def test_a_fit_recovers_the_worths_within_its_standard_errors():
    fit = rankopt.fit(PlackettLuceDistribution(TRUTH).sample(5000))
    misses = (fit.parameters["log_worth"] - pd.Series(TRUTH)) / fit.standard_errors["log_worth"]
    assert misses.abs().max() < 3.5
    assert fit.standard_errors["log_worth"].max() < 0.03


@pytest.mark.parametrize("unlisted", ["ignored", "last"])
def test_cvxpy_agrees_with_newton_under_locks(unlisted):
    data = replace(noisy_ballots(6, 25, length=4, seed=2).data, unlisted=unlisted)
    order = rankopt.rank(data, "plackett-luce").order
    for locks in ([], [(order[4], order[0]), (order[5], order[2], 0.3)]):
        model = PlackettLuce(data, locks=locks)
        ours, theirs = model.solve(), model.solve("cvxpy")
        assert (ours.status, theirs.status) == ("optimal", "optimal")
        assert theirs.details["solver_error"] < 1e-4
        pd.testing.assert_frame_equal(ours.to_frame(), theirs.to_frame(), atol=1e-8, rtol=0)
    assert ours.ranks[order[4]] == ours.ranks[order[0]]
    wider = rankopt.rank(data, "plackett-luce", locks=[locks[0], (order[5], order[2], 0.3001)])
    assert ours.locks["shadow_price"][1] == pytest.approx((wider.objective - ours.objective) / 1e-4, rel=1e-3)


def test_a_users_own_constraint():
    import cvxpy as cp

    model = PlackettLuce(noisy_ballots(5, 20, seed=1).data)
    free, form = model.solve(), model.to_cvxpy()
    form.problem.solve(cp.CLARABEL)
    assert (form.ranking().status, form.problem.value) == ("optimal", pytest.approx(free.objective))
    cp.Problem(form.problem.objective, [*form.problem.constraints, form[free.order[0]] <= 0]).solve(cp.CLARABEL)
    ranking = form.ranking()
    assert (ranking.status, ranking.bound) == ("feasible", pytest.approx(free.objective))
    assert ranking.objective < free.objective - 0.1


@pytest.mark.parametrize("solver", ["newton", "mm"])
def test_ballots_that_say_little(solver):
    one = rankopt.fit(Ballots.from_orders([["a"]]), solver=solver)
    assert (one.loglik, one.ranking.ranks.tolist(), one.standard_errors["log_worth"].tolist()) == (0, [1], [0])
    assert "say nothing" in one.notes[-1]
    alone = rankopt.rank(
        Ballots.from_orders([["a"], ["b", "c"], ["c", "b"]], items=["z"]), "plackett-luce", solver=solver
    )
    assert (alone.status, alone.ranks.to_dict()) == ("optimal", {"b": 1, "c": 1, "a": 3, "z": 3})
    assert "1 of 3 ballots put no item above another" in alone.notes[0]
    top = rankopt.rank(
        Ballots.from_orders([range(30)], items=range(60), unlisted="last"), "plackett-luce", solver=solver
    )
    assert (top.status, top.ranks.tolist()) == ("optimal", [*range(1, 31), *[31] * 30])


def test_stopping_early_is_not_called_optimal():
    data = noisy_ballots(6, 25, seed=2).data
    stopped = rankopt.rank(data, "plackett-luce", solver="mm", max_iterations=2, trace=True)
    assert (stopped.status, len(stopped.trace.objective)) == ("feasible", 3)
    assert stopped.trace.objective.is_monotonic_increasing
    assert rankopt.rank(data, "plackett-luce", start=rankopt.rank(data, "plackett-luce")).iterations == 0


def test_marginals_of_many_items_are_sampled_and_say_so():
    worths = PlackettLuceDistribution(dict(enumerate(np.linspace(1, -1, 12))))
    found = worths.position_marginals()
    assert (found.is_exact, found.how) == (False, "from 20,000 sampled rankings")
    assert ((found.value[1] - worths.parameters["worth"]).abs() < 4 * found.error[1]).all()
    assert worths.pairwise_marginals().is_exact


@pytest.mark.parametrize("options", [{}, {"reference": 3}, {"prior": 1}])
def test_standard_errors_by_probes_come_near_the_exact_ones(monkeypatch, options):
    pairs = [pair for pair in combinations(range(40), 2) if sum(pair) % 3]
    data = Ballots.from_orders([*pairs, *(pair[::-1] for pair in pairs[::2])])
    exact = rankopt.fit(data, **options).standard_errors["log_worth"]
    monkeypatch.setattr(covariance, "MOST_INVERTED", 0)
    fit = rankopt.fit(data, **options)
    assert fit.standard_errors["log_worth"].tolist() == pytest.approx(exact.tolist(), rel=0.1)
    assert "estimated from random probes" in fit.uncertainty.notes[-1]


def test_a_long_ballot_whose_chance_underflows():
    scores, order = np.linspace(-3, 3, 400), np.arange(400)[np.newaxis]
    likelihood = choices.ChoiceLikelihood(Observations.of_orders(pd.RangeIndex(400), order)).weighted(np.ones(1))
    expected = PlackettLuceDistribution(dict(enumerate(scores))).log_orders(order)[0]
    assert expected < -1000
    assert likelihood(scores).value == pytest.approx(expected, rel=1e-13)
