"""The calibrated model against its normal model, written out as dense covariance matrices."""

import re
from itertools import islice

import numpy as np
import pandas as pd
import pyomo.environ as pyo
import pytest
from scipy.optimize import minimize

import rankopt
from rankopt import Ratings
from rankopt.errors import InputError
from rankopt.instances.examples import contest
from rankopt.instances.generators import rating_panel
from rankopt.models import Calibrated, CloseRankings, Lock
from rankopt.models.optimization.calibrated.model import fit_of
from rankopt.solvers.effects import draws, variances

GIVEN = {"alpha": 1.5, "beta": 0.7, "gamma": 4.0}
ROUTES = [("cvxpy", "clarabel"), ("pyomo", "highs")]


def panel(seed, items=12, judges=9, each=4):
    return rating_panel(items, judges, each, seed=seed).data.to_frame()[["judge", "item", "score"]]


def normal_model(votes, alpha, beta, gamma):
    """In units of the noise's variance: the covariance of the votes, and of the items' qualities with them."""
    by_item, by_judge = (pd.get_dummies(votes[name].astype(object)).astype(float) for name in ("item", "judge"))
    saw = (by_item.T @ by_judge).to_numpy()
    sharing, on_items = saw / np.sqrt(saw.sum(axis=1, keepdims=True)), by_item.to_numpy()
    with_votes = (np.eye(len(saw)) / beta + sharing @ sharing.T / gamma) @ on_items.T
    weight = votes["weight"].to_numpy() if "weight" in votes else np.ones(len(votes))
    covariance = np.diag(weight.mean() / weight) + (by_judge @ by_judge.T).to_numpy() / alpha + on_items @ with_votes
    return covariance, with_votes, by_item.columns


def predicted(votes, **penalties):
    """The best linear unbiased predictor, and the generalised sum of squares, which equals the QP's optimum."""
    covariance, with_votes, items = normal_model(votes, **penalties)
    precision, score = np.linalg.inv(covariance), votes["score"].to_numpy()
    mean = (precision @ score).sum() / precision.sum()
    pull = precision @ (score - mean)
    return pd.Series(mean + with_votes @ pull, items), (score - mean) @ pull


@pytest.mark.parametrize("seed", range(6))
def test_the_scores_are_the_best_linear_unbiased_predictor(seed):
    rng, votes = np.random.default_rng(seed), panel(seed)
    penalties = dict(zip(GIVEN, 10 ** rng.uniform(-2, 2, 3), strict=True))
    if seed % 2:
        votes["weight"] = 10 ** rng.uniform(-2, 2, len(votes))
    data = Ratings.from_frame(votes, **({"vote_weight": "weight"} if seed % 2 else {}))
    ranking, (scores, objective) = Calibrated(data, **penalties).solve(), predicted(votes, **penalties)
    assert ranking.status == "optimal"
    assert ranking.scores[scores.index].to_numpy() == pytest.approx(scores.to_numpy(), abs=1e-7)
    assert ranking.objective == pytest.approx(objective, rel=1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_the_variances_maximise_the_restricted_likelihood(seed):
    votes = panel(seed, 15, 10, 6)
    score = votes["score"].to_numpy()

    def deviance(logs):
        *of_effects, noise = each = np.exp(logs)
        covariance = noise * normal_model(votes, *(noise / np.array(of_effects)))[0]
        precision = np.linalg.inv(covariance)
        miss = score - (precision @ score).sum() / precision.sum()
        made_up = (logs + score.var() * variances.GUESSES / each).sum()
        return np.linalg.slogdet(covariance)[1] + np.log(precision.sum()) + miss @ precision @ miss + made_up

    *of_effects, noise = np.exp(minimize(deviance, np.zeros(4)).x)
    details = Calibrated(Ratings.from_frame(votes)).solve().details
    assert [details[name] for name in GIVEN] == pytest.approx(noise / np.array(of_effects), rel=1e-3)
    assert details["noise"] ** 2 == pytest.approx(noise, rel=1e-3)


def test_random_probes_come_close_to_the_exact_traces(monkeypatch):
    data = rating_panel(120, 100, 10, seed=1).data
    exact = Calibrated(data).solve()
    monkeypatch.setattr(variances, "FEW_VARIABLES", 0)
    probed = Calibrated(data).solve()
    assert probed.details != exact.details
    for name in "alpha", "beta", "noise":
        assert probed.details[name] == pytest.approx(exact.details[name], rel=0.1)


def test_without_penalties_it_is_close_rankings():
    data = Ratings.from_frame(panel(0, each=6))
    ours = Calibrated(data, alpha=1e-6, beta=1e-6, gamma=1e-6).solve().scores
    close = CloseRankings(data, direction=0, equal_say="vote").solve().scores
    assert np.ptp(ours - close) < 1e-4


@pytest.mark.parametrize(("backend", "solver"), ROUTES)
@pytest.mark.parametrize("has_rules", [False, True])
def test_the_textbook_routes_agree(backend, solver, has_rules):
    data = Ratings.from_frame(panel(2))
    free = Calibrated(data).solve().scores.sort_values()
    rules = {"constraints": [Lock(free.index[1], free.index[-2], 0.5)], "bounds": (free.iloc[0] + 0.1, None)}
    model = Calibrated(data, **(rules if has_rules else {}))
    ours, theirs = model.solve(), model.solve(backend=backend, solver=solver)
    assert ours.status == theirs.status == "optimal"
    assert theirs.details["solver_error"] < 1e-5
    assert theirs.objective == pytest.approx(ours.objective, rel=1e-9)


def test_the_price_of_a_lock_is_the_slope_of_the_optimum():
    data = Ratings.from_frame(panel(3))
    low, *_, high = Calibrated(data).solve().scores.sort_values().index
    less, at, more = (Calibrated(data, locks=[(low, high, gap)]).solve() for gap in (0.49, 0.5, 0.51))
    assert at.scores[low] - at.scores[high] == pytest.approx(0.5)
    assert at.constraints["shadow_price"].iloc[0] == pytest.approx((more.objective - less.objective) / 0.02, rel=1e-5)


def test_an_extended_model_equals_the_same_lock():
    data = Ratings.from_frame(panel(4))
    low, *_, high = Calibrated(data).solve().scores.sort_values().index
    form = Calibrated(data).to_cvxpy()
    extended = form.extended([form[low] >= form[high] + 1]).solve()
    locked = Calibrated(data, locks=[(low, high, 1)]).solve()
    assert extended.status == "optimal"
    assert extended.objective == pytest.approx(locked.objective, rel=1e-6)


def test_no_other_scores_evaluate_better():
    model = Calibrated(contest())
    best = model.solve()
    assert model.evaluate(best.scores).objective == pytest.approx(best.objective)
    assert model.evaluate(CloseRankings(contest()).solve().scores).objective > best.objective


def test_one_enthusiast_does_not_put_an_item_first():
    votes = panel(5, 20, 30, 8)
    votes = pd.concat(
        [votes, pd.DataFrame([[votes["judge"].iloc[0], "new", votes["score"].max()]], columns=votes.columns)]
    )
    scores = rankopt.rank(votes, "calibrated").scores
    assert votes["score"].mean() < scores["new"] < votes["score"].max()


def test_the_scores_follow_a_change_of_scale():
    votes = panel(6)
    plain, other = (
        rankopt.rank(each, "calibrated").scores for each in (votes, votes.assign(score=votes["score"] * 1e3 + 5e4))
    )
    assert other.to_numpy() == pytest.approx(plain.to_numpy() * 1e3 + 5e4, abs=1e-3)


def test_an_unjudged_item_has_no_score_and_moves_nothing():
    votes = panel(7)
    plain, more = (Calibrated(Ratings.from_frame(votes, items=items)).solve() for items in ([], [99]))
    assert np.isnan(more.scores[99])
    assert more.scores[plain.scores.index].to_numpy() == pytest.approx(plain.scores.to_numpy(), abs=1e-4)


@pytest.mark.parametrize("rows", [[("u", "a", 3)], [("u", "a", 3), ("u", "b", 3), ("v", "a", 3)]])
def test_votes_that_are_all_the_same_are_the_scores(rows):
    ranking = rankopt.rank(pd.DataFrame(rows, columns=["judge", "item", "score"]), "calibrated")
    assert ranking.status == "optimal"
    assert ranking.scores.to_numpy() == pytest.approx(3)


def test_what_it_cannot_take_is_refused():
    with pytest.raises(InputError, match="needs scores on a scale"):
        Calibrated(rankopt.Ballots.from_orders([list("abc")]))
    with pytest.raises(InputError, match="from 1e-6 to 1e6"):
        Calibrated(contest(), alpha=0)


@pytest.mark.parametrize("few_variables", [0, 1500])
def test_the_draws_have_the_covariance_of_the_prediction_errors(monkeypatch, few_variables):
    monkeypatch.setattr(draws, "FEW_VARIABLES", few_variables)
    votes = panel(8, 5, 4, 3)
    covariance, with_votes, items = normal_model(votes, **GIVEN)
    precision, on_items = np.linalg.inv(covariance), pd.get_dummies(votes["item"].astype(object)).to_numpy(float)
    of_mean = 1 - with_votes @ precision.sum(axis=1)
    expected = with_votes @ np.linalg.pinv(on_items.T) - with_votes @ precision @ with_votes.T
    expected += np.outer(of_mean, of_mean) / precision.sum()
    fit = fit_of(Calibrated(Ratings.from_frame(votes), **GIVEN))
    found = np.array(list(islice(fit.qualities(np.random.default_rng(0)), 1000)))
    assert np.cov(found.T) / fit.learnt.noise == pytest.approx(expected, abs=0.15 * expected.max())
    assert found.mean(axis=0) == pytest.approx(predicted(votes, **GIVEN)[0][items], abs=0.15 * found.std(axis=0).max())


def test_the_chances_follow_the_given_penalties():
    """With leniency ruled out, the harsh judge's items lose; with it free, the piles cannot be told apart."""
    rows = [(u, f"{u}{i}", base + i / 10) for u, base in (("kind", 8), ("harsh", 2)) for i in range(5)]
    votes = pd.DataFrame(rows, columns=["judge", "item", "score"])
    strict, free = (
        rankopt.intervals(votes, "calibrated", top=5, alpha=alpha, beta=0.01, gamma=1e6).extra["p_top"]["kind2"]
        for alpha in (1e6, 1e-6)
    )
    assert strict > 0.95
    assert 0.3 < free < 0.7


@pytest.mark.parametrize("seed", range(3))
def test_an_explanation_adds_up_to_the_score(seed):
    votes = panel(seed).assign(weight=lambda frame: np.random.default_rng(seed).choice([1, 3], len(frame)))
    why = rankopt.explain(Ratings.from_frame(votes, vote_weight="weight"), 3, "calibrated")
    trust, expected, total = re.search(
        r"for ([\d.]+)% .* goes to ([\d.]+),.* gives ([\d.]+)\.$", why.sentences[-1]
    ).groups()
    adjusted, trust = why.votes["adjusted"] @ why.votes["share"], float(trust) / 100
    assert f"the score {total} " in why.sentences[0]
    assert trust * adjusted + (1 - trust) * float(expected) == pytest.approx(float(total), abs=0.03)


def test_an_explanation_names_what_a_rule_adds():
    data = Ratings.from_frame(panel(3))
    low, *_, high = Calibrated(data).solve().scores.sort_values().index
    why = rankopt.explain(data, low, "calibrated", locks=[(low, high)])
    total, rest = re.search(
        r"gives ([\d.]+)\. It is moved up by ([\d.]+), to .*, by the rules\.$", why.sentences[-1]
    ).groups()
    assert float(total) + float(rest) == pytest.approx(why.ranking.scores[low], abs=2e-3)


@pytest.mark.parametrize(("judges", "each", "is_named"), [(40, 3, True), (20, 12, False)])
def test_close_rankings_names_it_where_judges_have_few_votes(judges, each, is_named):
    notes = rankopt.rank(panel(0, 30, judges, each)).notes
    assert any("--method calibrated" in note for note in notes) == is_named


def test_close_rankings_names_it_where_a_leader_has_few_votes():
    votes = panel(5, 20, 30, 8)
    votes.loc[len(votes)] = [votes["judge"].iloc[0], 99, 30]
    assert any('"99"' in note and "--method calibrated" in note for note in rankopt.rank(votes).notes)


def test_an_offset_does_not_spoil_an_extended_objective():
    votes = panel(4, 5, 4, 3)
    low, *_, high = rankopt.rank(votes, "calibrated").scores.sort_values().index
    form = Calibrated(Ratings.from_frame(votes.assign(score=votes["score"] + 1e8))).to_pyomo()
    form.problem.mine = pyo.Constraint(expr=form[low] - form[high] >= 1)
    expected = rankopt.rank(votes, "calibrated", locks=[(low, high, 1)]).objective
    assert form.extended().solve().objective == pytest.approx(expected, rel=1e-6)


def test_votes_in_a_sliver_of_the_scale_are_calibrated_too():
    votes = panel(6)
    plain, tiny = (rankopt.rank(each, "calibrated") for each in (votes, votes.assign(score=votes["score"] * 1e-12)))
    assert tiny.status == "optimal"
    assert 1e12 * tiny.scores[plain.scores.index].to_numpy() == pytest.approx(plain.scores.to_numpy(), abs=1e-5)
    assert tiny.ranks.to_dict() == plain.ranks.to_dict()


@pytest.mark.parametrize("method", ["calibrated", "close-rankings"])
def test_an_item_that_only_a_lock_places_is_explained(method):
    why = rankopt.explain(Ratings.from_frame(panel(0), items=[99]), 99, method, locks=[(99, 1)])
    assert why.sentences[-1].startswith("No vote on it counts")


def test_given_penalties_are_not_told_as_facts_about_the_votes():
    assert not any("Typically" in note for note in Calibrated(contest(), alpha=1e-6).solve().notes)
