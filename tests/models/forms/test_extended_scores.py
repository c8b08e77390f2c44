"""A user's additions to the models of scores, in both languages, against models written out from the votes."""

import re
from itertools import combinations

import cvxpy as cp
import numpy as np
import pandas as pd
import pyomo.environ as pyo
import pytest

import rankopt
from rankopt import Comparisons, Ratings
from rankopt.errors import InfeasibleError, InputError
from rankopt.instances.examples import contest
from rankopt.instances.generators import rating_panel, tournament
from rankopt.models import AliCookKress, BradleyTerry, ChandranGoldenWasil, CloseRankings, Kemeny, LogLeastSquares

VOTES = rating_panel(7, 9, 4, seed=3).data
LEVEL = VOTES.to_frame().groupby("item")["score"].mean().mean()
MODELS = {
    "squares": (lambda votes=VOTES, **options: CloseRankings(votes, direction=0, **options), cp.square),
    "huber": (
        lambda votes=VOTES, **options: CloseRankings(votes, direction=0, loss="huber", huber_threshold=1, **options),
        cp.huber,
    ),
    "absolute": (lambda votes=VOTES, **options: AliCookKress(votes, **options), cp.abs),
}
EACH = pytest.mark.parametrize(
    ("name", "language"), [(name, language) for name in MODELS for language in ("cvxpy", "pyomo")]
)


def form_of(name, language, *data, anchor=True, **options):
    return getattr(MODELS[name][0](*data, **options), f"to_{language}")(anchor=anchor)


def losses_by_definition(name, x):
    return [
        cp.sum(
            MODELS[name][1](
                cp.hstack([a.score - b.score - x[a.item] + x[b.item] for a, b in combinations(own.itertuples(), 2)])
            )
        )
        for _, own in VOTES.to_frame().groupby("judge")
    ]


def least(name, rows=lambda x: [], objective=lambda losses, x: sum(losses)):
    x = cp.Variable(7)
    return cp.Problem(cp.Minimize(objective(losses_by_definition(name, x), x)), rows(x)).solve("CLARABEL")


def minimising(language, expression):
    return cp.Minimize(expression) if language == "cvxpy" else pyo.Objective(expr=expression)


@EACH
def test_a_linear_row_is_proven_and_priced_on_every_route(name, language):
    def model(more):
        form = form_of(name, language, locks=[(5, 6, 0.5)])
        return form.extended({"pair": form[0] + form[1] >= 2 * form[2] + more, "loose": form[3] <= 99})

    expected = least(name, lambda x: [x[0] + x[1] >= 2 * x[2] + 5.3, x[5] >= x[6] + 0.5])
    assert expected > MODELS[name][0](locks=[(5, 6, 0.5)]).solve().objective + 1
    for backend in ("highspy", "cvxpy", "pyomo"):
        ranking = model(5.3).solve(backend)
        assert (ranking.status, ranking.objective, ranking.bound) == (
            "optimal",
            *[pytest.approx(expected, rel=1e-6)] * 2,
        )
        assert ranking.scores.mean() == pytest.approx(LEVEL)
    table = ranking.constraints.set_index("name")
    assert table.loc["loose"].tolist() == [pytest.approx(99 - ranking.scores[3]), False, 0]
    rise = (model(5.3001).solve().objective - ranking.objective) / 1e-4
    assert table.loc["pair"].tolist() == [0, True, pytest.approx(rise, rel=1e-3)]
    assert model(5.3).evaluate(ranking)[:2] == (pytest.approx(expected, rel=1e-6), pytest.approx(0, abs=1e-9))
    assert model(6).evaluate(ranking).violation > 0.01


@EACH
def test_a_row_that_is_a_lock_gives_the_locks_result(name, language):
    frame = pd.concat([VOTES.to_frame(), pd.DataFrame({"judge": 99, "item": [7, 8], "score": [2, 1]})])
    votes = Ratings.from_frame(frame, scale=VOTES.scale)
    best, *_, worst = MODELS[name][0]().solve().order
    form, locks = form_of(name, language, votes), [(worst, best), (8, 0)]
    ranking, locked = (
        form.extended([form[a] >= form[b] for a, b in locks]).solve(),
        MODELS[name][0](votes, locks=locks).solve(),
    )
    assert (ranking.status, ranking.objective) == ("optimal", pytest.approx(locked.objective))
    assert ranking.ranks[worst] == ranking.ranks[best]
    if name == "squares":
        assert ranking.scores[locked.order].tolist() == pytest.approx(locked.scores.tolist())


@EACH
def test_the_least_worst_loss_over_judges(name, language):
    form = form_of(name, language)
    if language == "cvxpy":
        worst = cp.Variable()
    else:
        worst = form.problem.worst = pyo.Var()
    ranking = form.extended(
        {"judges": [loss <= worst for loss in form.loss_by_judge.values()]}, minimising(language, worst)
    ).solve()
    expected = least(name, objective=lambda losses, x: cp.maximum(*losses))
    assert (ranking.status, ranking.objective, worst.value) == ("optimal", *[pytest.approx(expected, rel=1e-6)] * 2)
    assert list(form.loss_by_judge) == VOTES.judges.tolist()
    assert ranking.details["model_objective"] == pytest.approx(MODELS[name][0]().evaluate(ranking).objective)


@EACH
def test_a_second_objective_near_the_optimum(name, language):
    form, limit = form_of(name, language), 1.02 * MODELS[name][0]().solve().objective
    own = form.problem.objective.expr if language == "cvxpy" else form.problem.distance.expr
    ranking = form.extended({"near": own <= limit}, minimising(language, form[0] - form[1])).solve()
    expected = least(name, lambda x: [sum(losses_by_definition(name, x)) <= limit], lambda losses, x: x[0] - x[1])
    assert (ranking.status, ranking.objective) == ("optimal", pytest.approx(expected, abs=1e-5))
    assert ranking.details["model_objective"] == pytest.approx(limit)
    assert ranking.constraints["binding"].tolist() == [True]


@EACH
def test_an_either_or_equals_the_better_of_two_locks(name, language):
    first, second, *_, last = MODELS[name][0]().solve().order
    form = form_of(name, language)
    if language == "cvxpy":
        which = cp.Variable(boolean=True)
    else:
        which = form.problem.which = pyo.Var(domain=pyo.Binary)
    rows = [form[last] >= form[first] - 20 * which, form[last] >= form[second] - 20 * (1 - which)]
    ranking = form.extended({"either": rows}).solve()
    locked = min(MODELS[name][0](locks=[(last, rival)]).solve().objective for rival in (first, second))
    assert (ranking.status, ranking.objective) == ("optimal", pytest.approx(locked))


@EACH
def test_the_anchor_can_be_left_out(name, language):
    anchored, free, plain = form_of(name, language), form_of(name, language, anchor=False), MODELS[name][0]().solve()
    ranking = anchored.extended({"high": anchored[0] >= 12}).solve()
    assert ranking.objective == pytest.approx(least(name, lambda x: [x[0] >= 12, cp.mean(x) == LEVEL]), rel=1e-6)
    assert any("anchor=False" in note for note in ranking.notes)
    ranking = free.extended({"high": free[0] >= 12}).solve()
    assert (ranking.status, ranking.objective, ranking.scores[0]) == (
        "optimal",
        pytest.approx(plain.objective),
        pytest.approx(12),
    )
    assert not any("anchor" in note for note in ranking.notes)
    with pytest.raises(InfeasibleError, match="high; the anchor"):
        anchored.extended(
            {"high": [anchored[item] >= 12 for item in range(7)], "other": anchored[1] >= anchored[2]}
        ).solve()


def test_setting_out_from_the_plain_optimum_changes_no_answer(monkeypatch):
    monkeypatch.setattr("rankopt.models.optimization.ali_cook_kress.model.MAX_SOLVED_TERMS", 0)
    form = form_of("absolute", "cvxpy", bounds=(3, 8))
    model = form.extended({"pair": form[0] + form[1] >= 2 * form[2] + 5.3})
    ranking, expected = model.solve(), least("absolute", lambda x: [x[0] + x[1] >= 2 * x[2] + 5.3, x >= 3, x <= 8])
    assert (ranking.status, ranking.objective) == ("optimal", pytest.approx(expected, rel=1e-6))
    assert model.evaluate(ranking).objective == pytest.approx(ranking.objective)


def test_changes_in_place_in_pyomo_count():
    form = form_of("squares", "pyomo")
    form.problem.anchor.deactivate()
    form.problem.distance.expr += 3 * form[0] ** 2
    form[1].fix(2)
    form[2].setub(0.5)
    ranking = form.extended().solve()
    expected = least("squares", lambda x: [x[1] == 2, x[2] <= 0.5], lambda losses, x: sum(losses) + 3 * x[0] ** 2)
    assert (ranking.status, ranking.objective) == ("optimal", pytest.approx(expected, rel=1e-6))
    assert ranking.constraints["name"].tolist() == ["score[1] is fixed", "the bounds of score[2]"]
    form.problem.second = pyo.Objective(expr=form[0])
    with pytest.raises(InputError, match=r"2 active objectives.*distance\.deactivate"):
        form.extended()


def test_what_pyomo_cannot_hand_over_as_rows_is_refused():
    form = form_of("squares", "pyomo")
    form.problem.extra = pyo.Var([0, 1], bounds=(0, 1))
    form.problem.one = pyo.SOSConstraint(var=form.problem.extra, sos=1)
    with pytest.raises(InputError, match="SOSConstraint"):
        form.extended()


def test_a_model_keeps_the_parameters_that_it_was_made_with():
    form, room = form_of("squares", "cvxpy"), cp.Parameter(nonneg=True, value=1.0)
    rows = {"near": cp.abs(form[0] - form[1] - 9) <= room}
    first = form.extended(rows)
    room.value = 20.0
    assert first.solve().constraints["slack"].tolist() == [0]
    assert first.solve().objective > form.extended(rows).solve().objective + 1


def weighted_votes():
    rng = np.random.default_rng(0)
    frame = VOTES.to_frame().assign(weight=rng.uniform(0.2, 2, len(VOTES)))
    return Ratings.from_frame(
        frame, vote_weight="weight", judge_weight=dict(enumerate(rng.uniform(0.5, 3, 9))), scale=(1, 10)
    )


@pytest.mark.parametrize("language", ["cvxpy", "pyomo"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"direction": 0.7, "deviation": 0.4, "equal_say": "vote"},
        {"confidence": "intensity", "normalize": True},
        {"default_votes": "all", "control_judges": 2, "deviation": 1.0},
    ],
)
def test_the_sum_over_pairs_equals_the_coefficients_that_the_routes_share(options, language):
    model, x = CloseRankings(weighted_votes(), **options), np.random.default_rng(1).normal(5, 2, 7)
    for by_pairs in (False, True):
        form = getattr(model, f"to_{language}")(by_pairs=by_pairs)
        if language == "cvxpy":
            form.score.value, value, objective = x, lambda each: each.value, form.problem.objective
        else:
            form.problem.score.set_values(dict(enumerate(x)))
            value, objective = pyo.value, form.problem.distance
        assert value(objective) == pytest.approx(model.evaluate(pd.Series(x)).objective)
        assert sum(map(value, form.loss_by_judge.values())) == pytest.approx(value(objective))
        pairs = form.pairs
        assert value(form.residuals[3]) == pytest.approx(
            pairs["intensity"][3] - x[pairs["first"][3]] + x[pairs["second"][3]]
        )


def test_the_displayed_formula_gives_the_objective():
    votes, x = weighted_votes(), np.random.default_rng(1).normal(5, 2, 7)
    model = CloseRankings(votes, direction=0.3, deviation=0.7)
    shown = model.mathematics()

    def in_python(latex):
        latex = latex.replace(r"\big[", "(").replace(r"\big]", ")").replace(r"\operatorname{sgn} D_{uij}", "sgn")
        latex = re.sub(r"_\{?([uij]+)\}?", r"\1", latex).replace("^2", "**2")
        return compile(re.sub(r"(?<=[\w)]) (?=[\w(])", " * ", latex.strip()), "formula", "eval")

    on_pairs, on_votes = map(
        in_python, shown.objective.removeprefix(r"\sum_u \sum_{i<j}").split(r"\\ & + \lambda \sum_{u,i}")
    )
    total = 0
    for judge, own in votes.to_frame().groupby("judge"):
        su = votes.judge_weight[judge]
        for a, b in combinations(own.itertuples(), 2):
            d = a.score - b.score
            known = {
                "Ruij": su * a.vote_weight * b.vote_weight,
                "Duij": d,
                "sgn": np.sign(d),
                "xi": x[a.item],
                "xj": x[b.item],
            }
            total += eval(on_pairs, known | shown.parameters)
        for a in own.itertuples():
            total += shown.parameters[r"\lambda"] * eval(
                on_votes, {"su": su, "rui": a.vote_weight, "xi": x[a.item], "wui": a.score}
            )
    assert total == pytest.approx(model.evaluate(pd.Series(x)).objective)


def test_a_judges_loss_gathers_their_comparisons():
    games = pd.DataFrame({"winner": list("abab"), "loser": list("bccc"), "margin": [1, 2, 3, 4], "judge": list("uuvv")})
    form = AliCookKress(Comparisons.from_frame(games, margin="margin", judge="judge")).to_cvxpy()
    form.score.value = np.zeros(3)
    assert {judge: loss.value for judge, loss in form.loss_by_judge.items()} == {"u": 3, "v": 7}


def test_other_forms_can_be_extended():
    model = BradleyTerry(tournament(6, 120, seed=1).data)
    best, *_, worst = model.solve().order
    form = model.to_cvxpy()
    ranking, locked = (
        form.extended({"own": form[worst] >= form[best]}).solve(),
        BradleyTerry(model.data, locks=[(worst, best)]).solve(),
    )
    assert (ranking.status, ranking.sense, ranking.objective) == ("optimal", "max", pytest.approx(locked.objective))
    assert ranking.constraints["shadow_price"][0] == pytest.approx(locked.constraints["shadow_price"][0], rel=1e-3)

    ratios = Comparisons.from_ratios([[1, 2, 4], [1 / 2, 1, 2], [1 / 4, 1 / 2, 1]])
    for model, expected in ((LogLeastSquares(ratios), None), (ChandranGoldenWasil(ratios), 4 * np.log(2))):
        for form in (model.to_cvxpy(), model.to_pyomo()):
            extended = form.extended({"own": form[2] >= form[0]})
            ranking = extended.solve()
            assert (ranking.status, ranking.scores.sum(), ranking.ranks[2]) == (
                "optimal",
                pytest.approx(1),
                ranking.ranks[0],
            )
            assert ranking.objective == pytest.approx(
                expected or LogLeastSquares(ratios, locks=[(2, 0)]).solve().objective
            )
            assert extended.evaluate(ranking)[:2] == (pytest.approx(ranking.objective), pytest.approx(0, abs=1e-9))


def test_a_block_of_the_other_family_is_refused_with_a_reason():
    with pytest.raises(InputError, match="not a linear function"):
        CloseRankings(contest()).to_cvxpy().rank(1)
    with pytest.raises(InputError, match="no residuals"):
        _ = Kemeny(contest()).to_pyomo(lazy=True).residuals
    form = CloseRankings(contest()).to_cvxpy()
    with pytest.raises(InputError, match=r"form\.extended"):
        rankopt.rank(contest(), constraints=[form[1] >= form[2]])
