"""Covariates of a game in Bradley-Terry and its kin."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

import rankopt
from rankopt import Comparisons
from rankopt.cli import main
from rankopt.errors import InputError
from rankopt.models import BradleyTerry, Davidson, RaoKupper

LENGTHS = ("length_a", "length_b")


def battles(size=600, draws=0.0):
    """Model 0 is the weakest, and wins by writing at length."""
    rng = np.random.default_rng(0)
    a, b = np.array([rng.permutation(4)[:2] for _ in range(size)]).T
    length_a, length_b = (rng.normal(500 + 900 * (side == 0), 300) for side in (a, b))
    frame = pd.DataFrame({"a": a, "b": b, "length_a": length_a, "length_b": length_b, "rest": rng.normal(size=size)})
    won = rng.random(size) < expit(0.3 * (a - b) + 0.002 * (length_a - length_b) - 0.5 * frame["rest"] + 0.2)
    return frame.assign(outcome=np.where(rng.random(size) < draws, 0, 2 * won - 1), judge=np.arange(size) % 6)


def games_of(frame, covariates=(LENGTHS, "rest"), **options):
    return Comparisons.from_frame(frame, first="a", second="b", outcome="outcome", covariates=[*covariates], **options)


def test_the_fit_is_that_of_logistic_regression():
    frame = battles()
    fit = BradleyTerry(games_of(frame, home=True), home_advantage=True, reference=0).fit()
    sides = (np.eye(4)[frame["a"]] - np.eye(4)[frame["b"]])[:, 1:]
    design = np.column_stack([sides, np.ones(len(frame)), frame["length_a"] - frame["length_b"], frame["rest"]])
    peer = LogisticRegression(C=1e12, fit_intercept=False, solver="newton-cholesky", tol=1e-12).fit(
        design, frame["outcome"]
    )
    ours = [*fit.parameters["log_worth"][1:], fit.parameters["log_home"], *fit.parameters["coefficient"]]
    assert ours == pytest.approx(peer.coef_[0], rel=1e-6)
    errors = np.sqrt(np.linalg.inv(design.T * peer.predict_proba(design).prod(axis=1) @ design).diagonal())
    assert fit.standard_errors["coefficient"].tolist() == pytest.approx(errors[-2:], rel=1e-6)
    assert np.sqrt(np.diag(fit.covariance()))[1:] == pytest.approx(errors, rel=1e-6)
    assert (fit.ranking.order[-1], rankopt.rank(games_of(frame, ())).order[0]) == (0, 0)


@pytest.mark.parametrize("model", [BradleyTerry, Davidson, RaoKupper])
def test_the_routes_and_the_likelihood_agree(model):
    games = games_of(battles(150, draws=0.2), home=True)
    native, stated = (model(games, home_advantage=True).fit(backend) for backend in ("native", "cvxpy"))
    assert native.ranking.status == stated.ranking.status == "optimal"
    assert stated.ranking.details["solver_error"] < 1e-3
    assert native.log_likelihood(games).value == pytest.approx(native.loglik)
    with pytest.raises(InputError, match="need them too"):
        native.log_likelihood(games_of(battles(150), (), home=True))


@pytest.mark.parametrize("column", [lambda f: 0 * f["a"], lambda f: f["a"] - f["b"], lambda f: f["outcome"]])
def test_an_effect_that_the_games_cannot_bound_is_named(column):
    games = games_of(battles(100).assign(z=column), ["z"])
    assert 'do not bound the effect of "z"' in " ".join(rankopt.rank(games).notes)


def test_covariates_stay_with_their_games():
    frame = battles(120)
    less = rankopt.without(games_of(frame, judge="judge"), [2])
    pd.testing.assert_frame_equal(less.to_frame(), games_of(frame[frame["judge"] != 2], judge="judge").to_frame())


def test_from_a_file_whose_second_side_is_at_home(tmp_path, capsys):
    frame = battles(100)
    frame.rename(columns={"a": "away", "b": "home"}).to_csv(path := tmp_path / "g.csv", index=False)
    flags = ["--sides", "away", "home", "--covariate", "length_a,length_b", "--covariate", "rest", "--format", "json"]
    assert main(["rank", str(path), *flags]) == 0
    found = json.loads(capsys.readouterr().out)["details"]["coefficients"]
    assert found == pytest.approx(rankopt.rank(games_of(frame)).details["coefficients"])
    frame.loc[3, "rest"] = None
    with pytest.raises(InputError, match='row 3: column "rest" is empty'):
        rankopt.read(frame, sides=("a", "b"), covariates=["rest"])
