"""Certificates for the two models of scores, against exact fractions and brute force."""

import os
from fractions import Fraction
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soak
from certificates import certify, mutated, verified

import rankopt
from rankopt.instances.generators import rating_panel
from rankopt.models import AliCookKress, CloseRankings

ROUNDS = 10 if os.environ.get("RANKOPT_EVERY") else 1
FAULTS = Path(__file__).parents[2] / "faults"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "proof.json"


def feasible_cases(count):
    cases = ((seed, soak.score_case(seed)) for seed in range(count))
    return [seed for seed, (_, n, _, _, rows) in cases if soak.feasible_point(n, rows) is not None]


def pairs_as_typed(votes):
    return soak.exact_pairs([(*vote[:3], repr(vote[3]), repr(vote[4])) for vote in votes])


def scores_in(certificate):
    """By item, and then the ground."""
    by_item = dict(zip(certificate["order"], (Fraction(str(score)) for score in certificate["scores"]), strict=True))
    return [*(by_item[item] for item in sorted(by_item)), 0]


def with_scores(certificate, x, objective, **claims):
    order = sorted(range(len(x) - 1), key=lambda item: -x[item])
    return certificate | {"order": order, "scores": [str(x[i]) for i in order], "objective": float(objective)} | claims


@pytest.mark.parametrize("seed", feasible_cases(10 * ROUNDS))
def test_close_rankings_error_and_bound_are_true(seed, path):
    rng, n, votes, options, rows = soak.score_case(seed)
    data, deviation = soak.ratings_of(votes), Fraction(seed % 2, 2)
    _, certificate, result = certify(path, CloseRankings(data, direction=0, deviation=float(deviation), **options))
    assert result.is_optimal
    terms, x = pairs_as_typed(votes), scores_in(certificate)
    terms += [(i, n, w, deviation * Fraction(repr(s)) * Fraction(repr(r))) for _, i, w, s, r in votes if deviation]
    best = soak.least_squares(n, terms, rows, x)

    def value(x):
        return sum(weight * (target - x[i] + x[j]) ** 2 for i, j, target, weight in terms)

    def error(x):  # the oracle's own ridge moves its scores by far less than this allowance
        return max(abs(x[i] - x[j] - best[i] + best[j]) for i, j, *_ in terms) - Fraction(1, 10**40)

    assert error(x) <= Fraction(str(certificate["error"]))
    assert result.objective == float(value(x))
    for _ in range(25):
        moved, shift = list(x), Fraction(int(rng.choice([-1, 1])), 10 ** int(rng.integers(0, 9)))
        for item in rng.choice(n, rng.integers(1, n), replace=False):
            moved[item] += shift
        claim = with_scores(certificate, moved, value(moved), status="feasible", bound=0, error=1e100)
        claim = mutated(rng, claim, "proof") if rng.random() < 0.6 else claim
        if changed := verified(path, data, claim):
            assert all(moved[a] - moved[b] >= gap for a, b, gap in rows)
            assert changed.bound <= float(value(best))
            if error(moved) > 0:
                assert not verified(path, data, claim | {"error": float(error(moved)) * 0.99})


@pytest.mark.parametrize("seed", range(6 * ROUNDS))
def test_ali_cook_kress_holds_only_for_optima(seed, path):
    rng = np.random.default_rng(seed)
    votes, (above, below, *_) = soak.spread_votes(rng, 4), rng.permutation(4).tolist()
    data, terms, gap = soak.ratings_of(votes), pairs_as_typed(votes), int(rng.integers(3))
    _, certificate, result = certify(path, AliCookKress(data, locks=[(above, below, gap)], bounds=(1, 4)))
    values = {x: sum(r * abs(d - x[i] + x[j]) for i, j, d, r in terms) for x in product(range(1, 5), repeat=4)}
    least = min(value for x, value in values.items() if x[above] - x[below] >= gap)
    assert result.bound == float(least)
    assert result.objective == pytest.approx(float(least), rel=1e-9)
    for _ in range(20):
        x = tuple(rng.integers(1, 5, 4).tolist())
        if verified(path, data, with_scores(certificate, (*x, 0), values[x], status="optimal")):
            assert (x[above] - x[below] >= gap, values[x]) == (True, least)
        if changed := verified(path, data, mutated(rng, certificate | {"status": "feasible", "bound": 0}, "proof")):
            assert changed.bound <= float(least)


@pytest.mark.parametrize("seed", feasible_cases(10 * ROUNDS))
def test_ali_cook_kress_under_spread_weights(seed, path):
    _, _, votes, options, _ = soak.score_case(seed)
    ranking, _, result = certify(path, AliCookKress(soak.ratings_of(votes), **options))
    assert result.bound == pytest.approx(ranking.objective, rel=1e-8)


@pytest.mark.parametrize("model", [AliCookKress, CloseRankings])
def test_a_change_to_the_claim_or_the_votes_is_refused(model, path):
    panel = rating_panel(8, 9, 5).data
    worst, *_, best = model(panel).solve().order[::-1]
    _, certificate, result = certify(path, model(panel, locks=[(worst, best, 1)]))
    assert result.is_optimal
    (lock,) = certificate["rules"]
    for change in (
        {"order": certificate["order"][::-1]},
        {"order": certificate["order"][::-1], "scores": certificate["scores"][::-1]},
        {"objective": result.objective * (1 - 1e-12)},
        {"bound": result.objective * (1 + 1e-12)},
        {"rules": []},
        {"rules": [lock | {"gap": 0.5}]},
        {"rules": [lock | {"gap": 1.5}]},
        {"options": certificate["options"] | {"equal_say": "judge"}},
    ):
        assert not verified(path, panel, certificate | change), change
    frame = panel.to_frame()
    frame.loc[frame["item"] == best, "score"] = panel.scale[0]
    assert not verified(path, rankopt.Ratings.from_frame(frame, scale=panel.scale), certificate)


def test_heavy_clusters_on_a_light_link(path):
    data = rankopt.read(FAULTS / "light_link.csv")
    _, certificate, result = certify(path, CloseRankings(data, direction=0))
    assert (result.is_optimal, certificate["order"]) == (True, list("CDAB"))
    wrong, certificate, result = certify(path, CloseRankings(data, direction=0), solver="cg")
    assert (wrong.status, result.is_optimal) == ("feasible", False)
    assert not verified(path, data, certificate | {"status": "optimal"})


@pytest.mark.parametrize("model", [AliCookKress, CloseRankings])
def test_a_stopped_run_certifies_its_bound(model, path):
    panel = rating_panel(30, 20, 6).data
    ranking, _, result = certify(path, model(panel), time_limit=0)
    assert result.objective == pytest.approx(ranking.objective)
    assert result.bound <= model(panel).solve().objective * (1 + 1e-12) < result.objective
    assert "Only a bound is proven" in ranking.notes[-1]


def test_many_items_are_refined_by_conjugate_gradients(path, monkeypatch):
    monkeypatch.setattr("rankopt.certifying.close_rankings.MANY_BLOCKS", 0)
    monkeypatch.delattr("rankopt.certifying.close_rankings.eliminated")
    assert certify(path, CloseRankings(rating_panel(40, 30, 6).data, bounds=(4, 7)))[2].is_optimal


def test_scores_far_from_zero_are_listed_by_their_exact_values(path):
    frame = pd.DataFrame({"judge": 1, "item": list("ABC"), "score": [1e6, 1e6 + 0.001, 1e6 + 1]})
    ranking, certificate, result = certify(path, CloseRankings(rankopt.Ratings.from_frame(frame), direction=0))
    assert ranking.ranks["A"] == ranking.ranks["B"]
    assert (result.is_optimal, certificate["order"]) == (True, list("CBA"))
