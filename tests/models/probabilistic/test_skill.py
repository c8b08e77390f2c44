"""Gaussian skill, against reference values, quadrature and simulation."""

import math

import numpy as np
import pandas as pd
import pytest
from distributions import check_distribution, reference
from scipy.special import log_ndtr, logsumexp, ndtri

import rankopt
from rankopt import Ballots, Comparisons
from rankopt.errors import InputError, SolverError, TooLargeError
from rankopt.models import GaussianSkill
from rankopt.models.probabilistic import GaussianSkills
from rankopt.models.probabilistic.skill import model as skill
from rankopt.models.probabilistic.skill.distribution import GaussianSkillDistribution
from rankopt.solvers.likelihoods.gaussian_games import truncated

NODES, WEIGHTS = np.polynomial.legendre.leggauss(150)


def moments(x, logs):
    total = logsumexp(logs)
    mean = np.exp(logs - total) @ x
    return total, mean, np.exp(logs - total) @ (x - mean) ** 2


def games(*rows):
    frame = pd.DataFrame([(*row, 1)[:4] for row in rows], columns=["a", "b", "result", "n"])
    return Comparisons.from_frame(frame, first="a", second="b", outcome="result", count="n")


def five(**options):
    means, deviations = [30, 25, 22, 28, 26], [5, 8, 1, 7, 0]
    return GaussianSkillDistribution(pd.Series(means, list("abcde")), pd.Series(deviations, list("abcde")), **options)


def test_reference_games(shared):
    cases = reference(shared)["trueskill"]["games"]
    assert len(cases) == 8
    for name, game in cases.items():
        skills = GaussianSkills()
        teams = [[f"{k}.{j}" for j in range(len(team))] for k, team in enumerate(game["before"])]
        for team, before in zip(teams, game["before"], strict=True):
            for player, own in zip(team, before, strict=True):
                skills[player] = own
        assert skills.quality(teams) == pytest.approx(game["quality"], abs=1e-9), name
        skills.update(teams, game["ranks"])
        expected = np.concatenate(game["after"])
        assert np.array([skills[one] for team in teams for one in team]) == pytest.approx(expected, abs=1e-8), name


@pytest.mark.parametrize("low", [-3, -0.2, 0, 1, 4.9, 5.1, 30, 1e4])
@pytest.mark.parametrize("width", [1e-9, 0.01, 0.21, 1.1, 7, math.inf])
def test_truncated_moments_by_quadrature(low, width):
    reach = min(width, 40 / max(low, 2))
    step = (NODES + 1) * reach / 2
    total, mean, variance = moments(step, np.log(WEIGHTS * reach / 2) - step * (low + step / 2))
    expected = total - low**2 / 2 - math.log(math.tau) / 2, low + mean, variance
    assert truncated(low, width) == pytest.approx(expected, rel=1e-9, abs=1e-14)
    if width < math.inf:
        assert truncated(-low - width, width)[1] == pytest.approx(-expected[1], rel=1e-9, abs=1e-14)


@pytest.mark.parametrize("ranks", [(0, 1), (1, 0), (0, 0)])
@pytest.mark.parametrize("rival", [(25, 8), (40, 0.5), (400, 2), (5000, 3)])
def test_two_sides_by_quadrature(ranks, rival):
    skills = GaussianSkills(drift=0)
    skills["a"], skills["b"] = (20, 4), rival
    chances, log_chance = skills.chances("a", "b"), skills.update(["a", "b"], ranks)
    x, step = np.linspace(-100, 5100, 26_001, retstep=True)
    edge, spread = ndtri(0.55) * math.sqrt(2) * 25 / 6, math.hypot(rival[1], 25 / 6, 25 / 6)
    if ranks[0] == ranks[1]:
        more, less = (log_ndtr((side * edge - abs(x - rival[0])) / spread) for side in (1, -1))
        likelihood = more + np.log(-np.expm1(less - more))
    else:
        likelihood = log_ndtr(((ranks[1] - ranks[0]) * (x - rival[0]) - edge) / spread)
    total, mean, variance = moments(x, likelihood - (x - 20) ** 2 / 32 + math.log(step / 4 / math.sqrt(math.tau)))
    assert (log_chance, *skills["a"]) == pytest.approx((total, mean, math.sqrt(variance)), rel=1e-8, abs=1e-10)
    assert chances.sum() == pytest.approx(1)
    assert chances.iloc[1 + ranks[0] - ranks[1]] == pytest.approx(math.exp(total))


def test_extreme_games_of_many_sides_settle():
    rng = np.random.default_rng(0)
    for _ in range(15):
        skills, n = GaussianSkills(draw_probability=rng.choice([1e-12, 0.1, 0.999])), rng.integers(3, 12)
        for player in range(n):
            skills[player] = rng.normal() * 10 ** rng.uniform(0, 7), 10 ** rng.uniform(-3, 4)
        before = skills.table()["deviation"]
        assert -math.inf < skills.update(range(n), rng.integers(0, n, n)) < 1e-6
        after = skills.table()["deviation"][before.index]
        assert ((after > 0) & (after <= np.hypot(before, 25 / 300) * (1 + 1e-12))).all()


@pytest.mark.parametrize(
    ("teams", "ranks", "message"),
    [
        (["a"], None, "at least two"),
        ("ab", None, "as a list"),
        ({"a", "b"}, None, "as a list"),
        (["a", []], None, "Team 2 has no"),
        ([["a", "c"], "a"], None, "only once"),
        (["a", None], None, "text or a number"),
        (["a", "c"], [1], "2 teams but 1 rank"),
        (["a", "c"], [1, math.nan], "A rank must"),
        (["a", "c"], [1, 1], "draw_probability above 0"),
    ],
)
def test_a_refused_game_changes_nothing(teams, ranks, message):
    skills = GaussianSkills(draw_probability=0)
    skills.update(["a", "b"])
    before = skills.table()
    with pytest.raises(InputError, match=message):
        skills.update(teams, ranks)
    pd.testing.assert_frame_equal(skills.table(), before)


def test_the_cautious_ranking_must_be_earned():
    skills = GaussianSkills()
    skills["new"], skills["old"] = (30, 8), (28, 1)
    assert skills.ranking().order == ["new", "old"]
    assert skills.ranking(cautious=True).scores.to_dict() == {"old": 25, "new": 6}


def test_the_model_plays_rows_in_order():
    rows = [("c", "b", 1), ("a", "b", 0), ("a", "c", -1), ("b", "c", 1)]
    fit, skills = rankopt.fit(games(*rows), "gaussian-skill"), GaussianSkills(draw_probability=0.25)
    assert fit.loglik == pytest.approx(sum(skills.update([a, b], [0, result]) for a, b, result in rows))
    assert fit.parameters["mean"].to_dict() == pytest.approx(skills.table()["mean"].to_dict())
    assert fit.standard_errors["mean"].to_dict() == pytest.approx(skills.table()["deviation"].to_dict())
    assert any("1 of 4 results" in note for note in fit.notes)
    chances = skills.chances("a", "b")
    assert fit.game_probabilities("a", "b").tolist() == pytest.approx(chances.tolist())
    held_out = games(("a", "b", 1, 1), ("a", "b", 0, 2.5), ("a", "b", -1, 3))
    assert fit.log_likelihood(held_out).value == pytest.approx(np.log(chances) @ [1, 2.5, 3])


def test_ballots_are_games_of_all_against_all():
    fit = GaussianSkill(Ballots.from_orders([["c", {"a", "b"}, "d"], ["a"], ["d", "a"]]), draw_probability=0.1).fit()
    skills = GaussianSkills()
    assert fit.loglik == pytest.approx(skills.update(list("abcd"), [2, 2, 1, 4]) + skills.update(["d", "a"]))
    assert fit.ranking.scores.to_dict() == pytest.approx(skills.table()["mean"].to_dict())


def test_unlisted_items_lose_alike_and_do_not_draw():
    fit = GaussianSkill(Ballots.from_orders([["c"]], items=list("abcd"), unlisted="last")).fit()
    assert fit.ranking.ranks.to_dict() == {"c": 1, "a": 2, "b": 2, "d": 2}
    assert fit.parameters["draw_probability"] == 0
    assert fit.loglik == pytest.approx(math.log(1 / 4), abs=0.02)


def test_counts_are_interleaved():
    fit = GaussianSkill(games(("a", "b", 1, 750), ("b", "a", 1, 250))).fit()
    assert fit.game_probabilities("a", "b")["win"] == pytest.approx(0.75, abs=0.02)


def test_refusals():
    for data, options, error, message in [
        (games(("a", "b", 1, 1.5)), {}, InputError, "cannot be 1.5"),
        (games(("a", "b", 1, 1e15)), {}, TooLargeError, "one by one"),
        (games(("a", "b", 0)), {"draw_probability": 0}, InputError, "above 0"),
        (games(("a", "b", 1)), {"draw_probability": 1}, InputError, "below 1"),
        (games(("a", "b", 1)), {"performance_noise": 0}, InputError, "noise"),
        (games(("a", "b", 1)), {"time_limit": 0}, SolverError, "time ran out"),
        (Ballots.from_orders([["a"], ["b"]]), {}, InputError, "needs a game"),
    ]:
        with pytest.raises(error, match=message):
            rankopt.fit(data, "gaussian-skill", **options)
    assert rankopt.rank(games(("a", "b", 0, 3)), "gaussian-skill").ranks.tolist() == [1, 1]


@pytest.mark.parametrize("share", [1e-12, 0.3])
def test_a_held_out_draw_has_the_chance_of_a_draw(share):
    model = five(draw_probability=share)
    expected = math.log(model.game_probabilities("c", "a")["draw"])
    assert model.log_likelihood(games(("c", "a", 0))).value == pytest.approx(expected, abs=1e-10)


def test_distribution():
    check_distribution(five())


def test_a_long_order_of_equals_keeps_its_digits():
    equals = GaussianSkillDistribution(dict.fromkeys(range(40), 25), dict.fromkeys(range(40), 3))
    assert equals.log_probability(list(range(40))).value == pytest.approx(-math.lgamma(41), abs=1e-6)


def test_games_of_many_sides_by_simulation():
    model, edge = five(draw_probability=0.4), ndtri(0.7) * math.sqrt(2) * 25 / 6
    a, b, c, d, e = np.random.default_rng(0).normal(model.mean, model.spread, (400_000, 5)).T
    drawn = (a - b > edge) & (abs(b - c) <= edge)
    for unlisted, event in ("ignored", drawn), ("last", drawn & (c - np.maximum(d, e) > edge)):
        found = model.log_likelihood(Ballots.from_orders([["a", {"b", "c"}]], items="abcde", unlisted=unlisted))
        assert found.value == pytest.approx(math.log(event.mean()), abs=4 / math.sqrt(event.sum()))
        assert found.error < 1e-7
    skills = GaussianSkills(draw_probability=0.4)
    skills["a"], skills["b"], skills["c"] = (30, 5), (25, 8), (22, 1)
    assert skills.update(["a", "b", "c"], [1, 2, 2]) == pytest.approx(math.log(drawn.mean()), abs=0.02)


def test_skills_are_recovered_and_compiling_changes_nothing(monkeypatch):
    rng = np.random.default_rng(1)
    truth, first = rng.normal(25, 4, 6), rng.integers(0, 6, 4000)
    second = (first + rng.integers(1, 6, 4000)) % 6
    lead = rng.normal(truth[first] - truth[second], math.sqrt(2) * 25 / 6)
    result = np.sign(lead) * (abs(lead) > ndtri(0.6) * math.sqrt(2) * 25 / 6)
    model = GaussianSkill(games(*zip(first, second, result, strict=True)), drift=0, draw_probability=0.2)
    fit = model.fit()
    miss = fit.parameters["mean"] - truth
    assert (abs(miss - miss.mean()) < 3 * fit.standard_errors["mean"]).all()
    assert fit.standard_errors["mean"].max() < 0.3
    monkeypatch.setattr(skill, "MOST_UNCOMPILED", 0)
    assert model.fit().loglik == pytest.approx(fit.loglik, rel=1e-12)


def test_compare_fits_keeps_unlike_likelihoods_apart():
    data = games(("a", "b", 1, 30), ("a", "b", 0, 20), ("b", "a", 1, 10))
    table = rankopt.compare_fits(data, ["gaussian-skill", "davidson"], folds=2).table
    assert table["observed"].nunique() == 2
    assert table.loc["gaussian-skill", "held_out"] == pytest.approx(table.loc["davidson", "held_out"], rel=0.1)
