"""Local fits against rankopt.fit and enumeration, learning a known rule, and scikit-learn's conventions."""

import importlib
import pickle
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from scipy.stats import kendalltau
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import rankopt
from rankopt.errors import InputError
from rankopt.label_ranking import LabelRanker, kendall_tau
from rankopt.models.probabilistic.centred import local as local_mallows
from rankopt.models.probabilistic.centred.mallows_distribution import MallowsDistribution
from rankopt.solvers.likelihoods.small_ties import SmallTies
from rankopt.solvers.likelihoods.tied_choice import TiedChoices

MODELS = ["mallows", "plackett-luce"]


def table(rows, size, *, noise=0.3, ties=False, missing=0.0):
    """Each label has a direction in the plane, and ranks by how far a row lies that way."""
    rng = np.random.default_rng(size)
    X, angle = rng.normal(size=(rows, 2)), 2 * np.pi * rng.permutation(size) / size
    merit = X @ [np.cos(angle), np.sin(angle)] + noise * rng.normal(size=(rows, size))
    y = pd.DataFrame(-(merit.round() if ties else merit), columns=list("qwertyuiopasdfghjklz"[:size])).rank(axis=1)
    y = y.mask(rng.random(y.shape) < missing)
    says = y.nunique(axis=1) > 1
    return X[says], y[says].reset_index(drop=True)


def neighbours(X, y, query, count, weights):
    distance = np.linalg.norm(X - query, axis=1)
    near = np.sort(distance)[:count]
    weight = {"uniform": near**0, "distance": 1 / near, "linear": near[-1] - near}[weights]
    rows = [y.iloc[row].dropna() for row in np.argsort(distance)[:count]]
    orders = [[set(row.index[row == rank]) for rank in sorted(set(row))] for row in rows]
    return rankopt.Ballots.from_orders(orders, count=weight / weight.max())


@pytest.mark.parametrize(
    ("size", "ties", "missing", "weights"),
    [
        (2, False, 0, "uniform"),
        (5, False, 0, "uniform"),
        (9, True, 0, "distance"),
        (16, False, 0, "distance"),
        (4, True, 0.3, "linear"),
        (5, False, 0.3, "distance"),
    ],
)
def test_a_local_mallows_fit_is_the_fit_to_the_neighbours(size, ties, missing, weights):
    X, y = table(40, size, noise=2, ties=ties, missing=missing)
    ranker, queries = LabelRanker(9, weights=weights, prior=0.2).fit(X, y), X[:2] + 0.1
    found, ranks = ranker.predict_distributions(queries), ranker.predict(queries)
    for row, query in enumerate(queries):
        fit = rankopt.fit(ballots := neighbours(X, y, query, 9, weights), "mallows", prior=0.2)
        assert found[row].theta == pytest.approx(fit.parameters["theta"], abs=1e-8)
        assert found[row].log_likelihood(ballots).value == pytest.approx(fit.loglik, abs=1e-7)
        assert ranks.iloc[row].to_dict() == found[row].parameters["centre"].to_dict()


@pytest.mark.parametrize(
    ("size", "ties", "missing", "weights", "noise"),
    [(2, False, 0, "uniform", 1), (12, False, 0, "distance", 0), (7, True, 0.3, "linear", 1)],
)
def test_a_local_plackett_luce_fit_is_the_fit_to_the_neighbours(size, ties, missing, weights, noise):
    X, y = table(40, size, noise=noise, ties=ties, missing=missing)
    ranker, queries = LabelRanker(9, model="plackett-luce", weights=weights, prior=0.2).fit(X, y), X[:2] + 0.1
    found, ranks = ranker.predict_distributions(queries), ranker.predict(queries)
    for row, query in enumerate(queries):
        expected = rankopt.fit(neighbours(X, y, query, 9, weights), "plackett-luce", prior=0.2).parameters["log_worth"]
        assert found[row].parameters["log_worth"].to_dict() == pytest.approx(expected.to_dict(), abs=1e-7)
        assert (np.diff(expected[ranks.iloc[row].sort_values().index]) < 1e-6).all()


def test_summed_ties_agree_with_their_integrals():
    rng, starts = np.random.default_rng(0), np.append(0, np.tile(np.arange(2, 12), 5).cumsum())
    log_ratio, change = 2 * rng.normal(size=(2, starts[-1]))
    summed, integral = SmallTies(log_ratio, starts), TiedChoices.at(log_ratio, starts)
    assert summed.log_chance == pytest.approx(integral.log_chance, abs=1e-9)
    assert summed.slope == pytest.approx(integral.slope, abs=1e-9)
    assert summed.hessian_times(change) == pytest.approx(integral.hessian_times(change), abs=1e-8)


def test_past_six_labels_the_pairs_recover_a_mallows_model_with_half_of_the_labels_missing():
    rng = np.random.default_rng(0)
    truth = MallowsDistribution(pd.Series(rng.permutation(9) + 1), 0.6)
    y = np.where(rng.random((4000, 9)) < 0.5, np.nan, np.argsort(truth.draw(4000, rng), axis=1))
    [found] = LabelRanker(3500).fit(rng.random((4000, 1)), y).predict_distributions([[0.5]])
    assert list(found.centre) == list(truth.centre)
    assert found.theta == pytest.approx(0.6, abs=0.03)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(("size", "missing"), [(6, 0), (10, 0.3)])
def test_it_learns_a_rule_that_no_constant_ranking_can(model, size, missing):
    X, y = table(400, size, noise=0.1, missing=missing)
    kemeny = rankopt.rank(ballots_of(y[:300]), "kemeny").ranks
    assert kendall_tau(y[300:], pd.DataFrame([kemeny] * len(y[300:]))) < 0.15
    assert LabelRanker(model=model).fit(X[:300], y[:300]).score(X[300:], y[300:]) > 0.75


def ballots_of(y):
    return rankopt.Ballots.from_frame(y.stack().dropna().rename_axis(["judge", "item"]).reset_index(name="rank"))


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("missing", [0, 0.3])
def test_a_prediction_does_not_depend_on_the_other_queries(model, missing):
    X, y = table(30, 5, noise=2, missing=missing)
    ranker = LabelRanker(2, model=model).fit(csr_array(X), y.to_numpy())
    assert np.array_equal(ranker.predict(X)[:3], [ranker.predict([row])[0] for row in X[:3]])


@pytest.mark.parametrize("model", MODELS)
def test_what_the_neighbours_leave_open_follows_the_whole_table(model):
    y = [[np.nan] * 3, [1, 1, 1], [1, 2, 2], [3, 2, 1], [3, 2, 1]]
    ranker = LabelRanker(1, model=model).fit([[0], [0], [1], [5], [6]], y)
    assert ranker.n_samples_fit_ == 3
    assert ranker.predict([[0]]).tolist() == [[1, 3, 2]]


@pytest.mark.parametrize("model", MODELS)
def test_a_neighbour_at_distance_zero_decides(model):
    X, y = table(20, 5, noise=5)
    assert LabelRanker(model=model, weights="distance").fit(X, y).score(X, y) == 1


def test_a_function_gives_the_weights():
    X, y = table(20, 5, noise=2)
    own, named = (
        LabelRanker(weights=w).fit(X, y).predict_distributions([[0, 0]])[0] for w in (np.reciprocal, "distance")
    )
    assert own.theta == pytest.approx(named.theta)
    with pytest.raises(InputError, match="every neighbour of row 0"):
        LabelRanker(weights=np.zeros_like).fit(X, y).predict(X)


def test_an_unproven_centre_is_said_to_be_so(monkeypatch):
    monkeypatch.setattr(local_mallows, "SECONDS_FOR_A_CYCLE", 0.0)
    X, y = table(9, 20, noise=100)
    with pytest.warns(ConvergenceWarning, match="not proven"):
        assert sorted(LabelRanker(9).fit(X, y).predict(X[:1]).iloc[0]) == list(range(1, 21))


def test_the_score_is_scipys_tau_b_matched_by_label():
    true, predicted = table(12, 7, ties=True, missing=0.2)[1], table(12, 7, noise=3)[1]
    predicted, weight = predicted[: len(true)], np.arange(len(true))
    each = [kendalltau(a, b, nan_policy="omit")[0] for a, b in zip(true.to_numpy(), predicted.to_numpy(), strict=True)]
    found = kendall_tau(true.astype("Float64"), predicted.iloc[:, ::-1], sample_weight=weight)
    assert found == pytest.approx(np.average(each, weights=weight))
    with pytest.raises(InputError, match='differ in these labels: "q"'):
        kendall_tau(true, predicted.drop(columns="q"))


def test_it_works_in_a_pipeline_in_a_search_and_after_pickling():
    X, y = table(90, 3)
    X = pd.DataFrame(X, index=range(100, 190), columns=["east", "north"])
    grid = {"labelranker__n_neighbors": [5, 45], "labelranker__model": MODELS}
    search = GridSearchCV(make_pipeline(StandardScaler(), LabelRanker()), grid, cv=2, error_score="raise").fit(X, y)
    assert search.best_params_["labelranker__n_neighbors"] == 5
    assert pickle.loads(pickle.dumps(search)).predict(X).equals(search.predict(X))
    ranker = LabelRanker(3, weights="linear").fit(X, y)
    assert (ranker.n_features_in_, list(ranker.feature_names_in_)) == (2, ["east", "north"])
    assert ranker.predict(X).index.equals(X.index)
    assert ranker.predict(X).columns.equals(y.columns)
    assert clone(ranker).get_params() == ranker.get_params()
    with pytest.raises(NotFittedError):
        clone(ranker).predict(X)
    with pytest.raises(ValueError, match="feature names should match"):
        ranker.predict(X[["north", "east"]])


@pytest.mark.parametrize(
    ("options", "y", "message"),
    [
        ({"model": "borda"}, [[1, 2]] * 2, "The model must be one of"),
        ({"weights": "far"}, [[1, 2]] * 2, "weights, unless"),
        ({"prior": 0}, [[1, 2]] * 2, "The prior must"),
        ({"n_neighbors": 2}, [[1, 2], [1, 1]], "of 2 samples only 1"),
        ({"metric": "precomputed"}, [[1, 2]] * 2, "takes features"),
        ({}, [1, 2], "two or more labels"),
        ({}, [["a", "b"]] * 2, "table of numbers"),
        ({}, [[1, np.inf]] * 2, "infinity"),
        ({}, [[1, 2]] * 3, "inconsistent numbers"),
        ({}, pd.DataFrame([[1, 2]] * 2, columns=["a", "a"]), "more than one column"),
        ({}, [range(1001)] * 2, "at most 1000"),
    ],
)
def test_bad_input_is_named(options, y, message):
    with pytest.raises(ValueError, match=message):
        LabelRanker(**{"n_neighbors": 1} | options).fit([[0], [1]], y)


def test_without_scikit_learn_the_install_command_is_given(monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn", None)
    monkeypatch.delitem(sys.modules, "rankopt.label_ranking")
    with pytest.raises(InputError, match=r'pip install .*"scikit-learn>='):
        importlib.import_module("rankopt.label_ranking")


def test_weights_must_be_numbers():
    with pytest.raises(InputError, match="sample_weight needs"):
        kendall_tau([[1, 2]], [[1, 2]], sample_weight=["x"])
    with pytest.raises(InputError, match="function for weights"):
        LabelRanker(1, weights=lambda _: "x").fit([[0], [1]], [[1, 2], [2, 1]]).predict([[0]])
