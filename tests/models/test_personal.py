from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize_scalar

from rankopt import Ratings
from rankopt.models import CloseRankings
from rankopt.models.personal import PersonalScores
from rankopt.models.votes.tally import Tally


def random_votes(seed, weighted=True):
    random = np.random.default_rng(seed)
    judge, item = np.nonzero(random.random((8, 12)) < 0.45)
    frame = pd.DataFrame({"judge": judge, "item": item, "score": random.integers(0, 6, len(item))})
    if not weighted:
        return Ratings.from_frame(frame)
    frame["r"], frame["s"] = random.uniform(0.1, 3, len(item)), random.uniform(0.1, 3, 8)[judge]
    return Ratings.from_frame(frame, vote_weight="r", judge_weight="s")


def terms(votes, u, i, sharpness, caution, shrinkage):
    """The objective's terms (confidence, the x that would satisfy it), pair by pair as the thesis lists them."""
    w, r = ([{} for _ in votes.judges] for _ in range(2))
    s = np.ones(len(w)) if votes.judge_weight is None else votes.judge_weight / votes.judge_weight.mean()
    relevance = np.ones(len(votes)) if votes.vote_weight is None else votes.vote_weight
    relevance = relevance / np.average(relevance, weights=s[votes.judge])
    for v, j, score, weight in zip(votes.judge, votes.item, votes.score, relevance, strict=True):
        w[v][j], r[v][j] = score, weight
    mean = [sum(r[v][j] * w[v][j] for j in w[v]) / sum(r[v].values()) for v in range(len(w))]
    unrelated = 2 * np.average((votes.score - np.take(mean, votes.judge)) ** 2, weights=s[votes.judge] * relevance)
    for v in range(len(w)):
        w[v]["imaginary"], r[v]["imaginary"] = mean[v], 1

    found = [(shrinkage * sum(r[u].values()), mean[u])]
    for v in (v for v in range(len(w)) if i in w[v]):
        both = {j: r[u][j] * r[v][j] for j in w[u] if j in w[v]}
        n = sum(both.values())
        apart = sum(
            both[j] * both[k] * ((w[u][j] - w[u][k]) - (w[v][j] - w[v][k])) ** 2 for j in both for k in both
        ) / (2 * n)
        confidence = ((n + caution) * unrelated / (apart + caution * unrelated)) ** sharpness
        found += [(s[v] * confidence * r[v][i] * both[j], w[u][j] + (w[v][i] - w[v][j])) for j in both]
    return np.array(found).T


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("constants", [(2, 2, 1), (0.5, 7, 0.1)])
def test_both_routes_minimise_the_objective(seed, constants):
    votes = random_votes(seed, weighted=seed > 1)
    model = PersonalScores(Tally(votes), **dict(zip(("sharpness", "caution", "shrinkage"), constants, strict=True)))
    for u in range(3):
        for i in np.setdiff1d(np.arange(len(votes.items)), model.own_votes(u)[0]):
            confidence, wish = terms(votes, u, i, *constants)
            found = model.of_items(u, np.array([i]))[0]
            assert found == pytest.approx(minimize_scalar(lambda x, c=confidence, t=wish: c @ (t - x) ** 2).x, abs=1e-6)
            assert found == pytest.approx(np.average(wish, weights=confidence), abs=1e-12)
            assert found == pytest.approx(model.of_all_items(u)[i], abs=1e-12)


def test_it_is_close_rankings_with_the_judges_own_scores_fixed():
    """Each other judge's pairs that hold the new item become judges of their own."""
    votes = random_votes(3, weighted=False)
    model, wide = PersonalScores(Tally(votes), sharpness=0, shrinkage=0), votes.to_frame()
    wide = wide.pivot(index="judge", columns="item", values="score").rename(columns=str)
    wide["mean"] = wide.mean(axis=1)
    own, new = wide.iloc[0].dropna(), wide.columns[wide.iloc[0].isna()][0]
    rows = [
        (f"{v} {j}", item, other[item])
        for v, other in wide[wide[new].notna()].iterrows()
        for j in other[own.index].dropna().index
        for item in (new, j)
    ] + [("self", j, score) for j, score in own.items()]
    pairs = Ratings.from_frame(pd.DataFrame(rows, columns=["judge", "item", "score"]))
    objective = CloseRankings(pairs, direction=0).quadratic
    expected = minimize_scalar(lambda x: objective.value(own.reindex(pairs.items).fillna(x).to_numpy())).x
    assert model.of_all_items(0)[wide.columns.get_loc(new)] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_units_do_not_matter(seed):
    votes = random_votes(seed)
    other = replace(
        votes,
        score=1e6 + 20 * votes.score,
        scale=(1e6, 1e6 + 100),
        vote_weight=votes.vote_weight / 1000,
        judge_weight=votes.judge_weight * 77,
    )
    found, expected = (PersonalScores(Tally(each)).of_all_items(1) for each in (other, votes))
    assert (found - 1e6) / 20 == pytest.approx(expected, abs=1e-8)
