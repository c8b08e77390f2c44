from itertools import pairwise, permutations

import numpy as np
import pandas as pd
import pytest
from distributions import check_distribution, reference

import rankopt
from rankopt import Comparisons
from rankopt.errors import InputError
from rankopt.instances.generators import tournament
from rankopt.models import Davidson
from rankopt.models.probabilistic.paired.bradley_terry import BradleyTerryDistribution

TRUTH = {"c": 0.8, "a": -0.5, "d": 0.1, "b": -0.4}
MODELS = ("bradley-terry", "rao-kupper", "davidson")


def games(*rows):
    """Each as first, second, outcome. The first is at home."""
    frame = pd.DataFrame(rows, columns=["first", "second", "outcome"])
    return Comparisons.from_frame(frame, first="first", second="second", outcome="outcome", home=True)


@pytest.mark.parametrize(
    ("name", "file", "model", "home"),
    [
        ("baseball_bt", "baseball1987", "bradley-terry", False),
        ("baseball_bt_home", "baseball1987", "bradley-terry", True),
        ("pudding_davidson", "pudding", "davidson", False),
        ("pudding_rao_kupper", "pudding", "rao-kupper", False),
        ("epl_2008_home_davidson", "football_epl_2008_2013", "davidson", True),
        ("epl_2008_home_rao_kupper", "football_epl_2008_2013", "rao-kupper", True),
        ("llmfao_bt_half_ties", "llmfao", "bradley-terry", False),
        ("arena_bt_half_ties", "chatbot_arena_20240814_counts", "bradley-terry", False),
    ],
)
def test_reference_values(shared, name, file, model, home):
    expected, path = reference(shared)["paired"][name], shared / "data" / "pairs" / f"{file}.csv"
    data = rankopt.read_by(path, "season")["2008-9"] if "epl" in name else rankopt.read(path)
    items = [str(item) for item in expected["items"]]
    fit = rankopt.fit(data, model, home_advantage=home, reference=items[0], prior=0)
    assert (fit.ranking.status, fit.loglik) == ("optimal", pytest.approx(expected["loglik"], rel=1e-10))
    assert float(fit.log_likelihood(data)) == pytest.approx(fit.loglik)
    scores = expected.get("log_worth", expected.get("score"))
    assert fit.parameters["log_worth"].rename(str)[items].tolist() == pytest.approx(scores, abs=1e-6)
    assert fit.standard_errors["log_worth"].rename(str)[items].tolist() == pytest.approx(expected["se"], abs=1e-5)
    for key, log in (("tie", "log_tie"), ("log_home", "log_home")):
        assert fit.parameters.get(key, 0) == pytest.approx(expected.get(key, 0), abs=1e-6)
        assert fit.standard_errors.get(log, 0) == pytest.approx(expected.get(f"{log}_se", 0), abs=1e-5)


def test_its_rankings_have_its_pairs():
    distribution = BradleyTerryDistribution(TRUTH)
    check_distribution(distribution)
    assert distribution.pairwise_marginals().value.loc["c", "a"] == pytest.approx(
        distribution.game_probabilities("c", "a")["win"]
    )


def test_the_tutorials_formula_for_draws():
    found = BradleyTerryDistribution({1: np.log(0.6), 2: np.log(0.4)}, tie_model="rao-kupper", log_tie=np.log(1.5))
    assert found.game_probabilities(1, 2).tolist() == pytest.approx([0.5, 0.19230769231, 0.30769230769])


@pytest.mark.parametrize("model", MODELS)
def test_a_fit_recovers_what_made_the_games_and_cvxpy_agrees(model):
    draws = {} if model == "bradley-terry" else {"tie_model": model, "log_tie": 0.4}
    truth = BradleyTerryDistribution(TRUTH, log_home=0.3, **draws)
    assert truth.game_probabilities("a", "c", home=True).sum() == pytest.approx(1)
    data = truth.sample_games(list(permutations(TRUTH, 2)) * 1500, home=True)
    fit = rankopt.fit(data, model, home_advantage=True)
    for name, error in fit.standard_errors.items():
        assert np.max(np.abs(fit.parameters[name] - truth.parameters[name]) / error) < 3.5
        assert np.max(error) < 0.04
    for locks in ([], [("a", "d", 0.1)]):
        ours, theirs = (
            rankopt.rank(data, model, home_advantage=True, locks=locks, backend=b) for b in ("auto", "cvxpy")
        )
        assert (ours.status, theirs.status, theirs.objective) == ("optimal", "optimal", pytest.approx(ours.objective))
        assert theirs.details["solver_error"] < 1e-4
    assert ours.scores["a"] - ours.scores["d"] == pytest.approx(0.1)


@pytest.mark.parametrize("model", MODELS)
def test_merged_and_unmerged_games_give_one_fit(model):
    frame = tournament(6, 30, results="draws", seed=3).data.to_frame()
    columns = {"first": "first", "second": "second", "outcome": "margin", "home": True}
    counted = Comparisons.from_frame(frame.assign(count=4), count="count", **columns)
    repeated = Comparisons.from_frame(pd.concat([frame] * 4).sample(frac=1, random_state=0), **columns)
    one, other = (rankopt.fit(data, model, home_advantage=True) for data in (counted, repeated))
    assert one.loglik == pytest.approx(other.loglik)
    pd.testing.assert_frame_equal(one.covariance(), other.covariance())


@pytest.mark.parametrize("model", [*MODELS, "plackett-luce"])
def test_three_wins_in_order(model):
    data = games(("a", "b", 1), ("b", "c", 1), ("a", "c", 1))
    ranking = rankopt.rank(data, model)
    assert (ranking.status, ranking.ranks.to_dict()) == ("optimal", {"a": 1, "b": 2, "c": 3})
    assert '"a" never lost to another; "c" never beat another' in ranking.notes[0]
    with pytest.raises(InputError, match="No maximum-likelihood fit exists"):
        rankopt.rank(data, model, prior=0)


@pytest.mark.parametrize("model", [*MODELS, "plackett-luce"])
def test_a_chain_of_fifteen_wins_is_symmetric(model):
    ranking = rankopt.rank(games(*((a, b, 1) for a, b in pairwise(range(16)))), model)
    assert (ranking.status, ranking.order, ranking.ranks.is_unique) == ("optimal", list(range(16)), True)
    assert ranking.scores.tolist() == pytest.approx(-ranking.scores.to_numpy()[::-1], abs=1e-9)


@pytest.mark.parametrize("model", [*MODELS, "plackett-luce"])
def test_only_draws(model):
    ranking = rankopt.rank(games(("a", "b", 0), ("b", "c", 0)), model)
    assert (ranking.status, ranking.ranks.tolist()) == ("optimal", [1, 1, 1])
    assert ("only draws" in ranking.notes[0]) == (model in MODELS[1:])


@pytest.mark.parametrize(
    ("rows", "model", "home", "reason"),
    [
        ([("a", "b", 1), ("b", "a", 1), ("c", "d", 1), ("d", "c", 1)], "bradley-terry", False, "2 groups never met"),
        ([("a", "b", 1), ("b", "a", 1)], "bradley-terry", True, "do not bound the home advantage"),
        ([("a", "b", 1), ("a", "b", -1)], "bradley-terry", True, "do not bound the home advantage"),
        ([("a", "b", 1), ("b", "a", 1)], "rao-kupper", False, "there are no draws"),
        ([("a", "b", 1), ("a", "b", 0)], "davidson", False, "a wide enough margin for draws"),
        ([("a", "b", 1), ("a", "b", 0)], "rao-kupper", False, "a wide enough margin for draws"),
    ],
)
def test_other_data_without_a_best_fit(rows, model, home, reason):
    with pytest.raises(InputError, match=reason):
        rankopt.fit(games(*rows), model, home_advantage=home, prior=0)
    fit = rankopt.fit(games(*rows), model, home_advantage=home)
    assert fit.ranking.status == "optimal"
    assert fit.loglik == pytest.approx(float(fit.log_likelihood(games(*rows))))
    assert all(np.isfinite(error).all() for error in fit.standard_errors.values())


@pytest.mark.long
def test_the_check_for_a_best_fit_agrees_with_what_a_vanishing_prior_does():
    """Where none exists, some parameter runs off as the prior fades, or the data does not fix it."""
    seen = set()
    for seed in range(25):
        frame = tournament(3, 5 + seed % 5, results="draws", seed=seed).data.to_frame()
        data = games(*frame[["first", "second", "margin"]].itertuples(index=False))
        exists = not Davidson(data, home_advantage=True).prior
        faint = rankopt.fit(data, "davidson", home_advantage=True, prior=1e-7)
        assert exists == (np.diag(faint.covariance()).max() < 1e3)
        seen.add(exists)
    assert seen == {True, False}


def test_very_uneven_counts_and_near_equal_neighbours():
    frame = pd.DataFrame(
        [(k, k + 1, 1001) for k in range(300)] + [(k + 1, k, 1000) for k in range(300)] + [(-1, 0, 1e12), (0, -1, 1)]
    )
    ranking = rankopt.rank(Comparisons.from_frame(frame, first=0, second=1, count=2))
    assert (ranking.method, ranking.status) == ("bradley-terry", "optimal")
    assert (-np.diff(ranking.scores)).tolist() == pytest.approx(np.log([1e12, *[1.001] * 300]), abs=1e-7)


def test_a_home_advantage_needs_a_home_side():
    with pytest.raises(InputError, match="who played at home"):
        rankopt.fit(tournament(4).data, home_advantage=True)
