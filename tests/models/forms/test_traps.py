"""Additions and rules that once gave a wrong optimum, or were dropped without a word."""

import cvxpy as cp
import numpy as np
import pyomo.environ as pyo
import pytest

from rankopt import Ballots
from rankopt.errors import InfeasibleError, InputError
from rankopt.instances.examples import contest
from rankopt.instances.generators import rating_panel
from rankopt.models import AliCookKress, Budget, CloseRankings, Footrule, Kemeny, Proportional

FOUR = Ballots.from_orders(map(list, ["ABCD", "ABCD", "BACD"]))
WITH_UNJUDGED = Ballots.from_orders([list("ABC")] * 3, items=["U"])
FORMS = pytest.mark.parametrize(("language", "lazy"), [("cvxpy", False), ("pyomo", False), ("pyomo", True)])


def least(data, row, language="cvxpy", lazy=False):
    form = getattr(Kemeny(data), f"to_{language}")(lazy=lazy)
    try:
        ranking = form.extended({"row": row(form)}).solve()
    except InfeasibleError:
        return None
    assert ranking.status == "optimal"
    return ranking.objective


@FORMS
def test_decimals_that_meet_a_row_exactly(language, lazy):
    assert least(FOUR, lambda f: 0.7 * f["A"] + 3 * f.before("D", "C") >= 2.1, language, lazy) == 1
    assert least(FOUR, lambda f: 0.7 * f["D"] >= 2.1, language, lazy) == 10
    assert least(FOUR, lambda f: 0.1 * f["D"] == 0.3, language, lazy) == 10


@pytest.mark.parametrize("build", [Kemeny, Footrule])
def test_budgets_at_their_limit(build):
    assert build(FOUR, constraints=[Budget({"A": 0.1, "B": 0.2, "C": 0, "D": 0}, 4, 0.3)]).solve().order == list("ABCD")
    millions = Budget({"A": 7e7, "B": 6e7, "C": 4e7, "D": 1e7}, 2, 13e7 - 0.01)
    assert build(FOUR, constraints=[millions]).solve().order[:2] == ["A", "C"]
    with pytest.raises(InfeasibleError):
        build(WITH_UNJUDGED, constraints=[Budget({"A": 1, "B": 1, "C": 1, "U": 100}, 4, 10)]).solve()


@pytest.mark.parametrize("build", [Kemeny, Footrule])
@pytest.mark.parametrize("dear", "CD")
def test_a_budget_chooses_among_the_unjudged_items_that_fill_its_top(build, dear):
    budget = Budget(dict.fromkeys("ABCD", 1) | {dear: 100}, 3, 3)
    assert build(Ballots.from_orders([list("AB")], items=list("CD")), constraints=[budget]).solve().order[-1] == dear


def test_a_proportional_rule_can_have_room():
    assert Kemeny(FOUR, constraints=[Proportional(["A", "B"])]).solve().constraints["slack"].tolist() == [1]


@FORMS
def test_only_the_unjudged_items_that_are_named_are_freed(language, lazy):
    assert least(WITH_UNJUDGED, lambda f: f.rank("A") + f.before("U", "A") >= 3, language, lazy) == 0
    assert least(WITH_UNJUDGED, lambda f: f.rank("A") + f.before("U", "A") >= 5, language, lazy) == 6
    assert least(WITH_UNJUDGED, lambda f: f.rank("A") + 2 * f.rank("B") + f.rank("C") >= 10, language, lazy) is None
    assert least(WITH_UNJUDGED, lambda f: f.rank("U") ** 2 + f.rank("A") ** 2 <= 9, language, lazy) == 0


def test_a_second_extension():
    z, form = cp.Variable(boolean=True), Kemeny(FOUR).to_cvxpy()
    second = form.extended({"a": form.rank("D") <= 2, "z": form.rank("C") <= 1 + 3 * z}).to_cvxpy()
    with pytest.raises(InputError, match="earlier extension"):
        second.extended({"b": second.rank("B") <= 1 + 3 * (1 - z)})
    with pytest.raises(InfeasibleError, match=r"a; .*b"):
        second.extended({"b": cp.square(second.rank("D") - 4) <= 1}).solve()


def test_a_new_cvxpy_problem_counts():
    form = Kemeny(FOUR).to_cvxpy()
    own = form.problem.constraints
    form.problem = cp.Problem(form.problem.objective, [*own, form.rank("D") == 1])
    assert form.extended().solve().objective == 10
    form.problem = cp.Problem(cp.Maximize(form.rank("A")), own)
    assert form.extended().solve().order[-1] == "A"
    form.problem = cp.Problem(form.problem.objective, own[1:])
    with pytest.raises(InputError, match="lacks some"):
        form.extended()


def test_changes_to_pyomo_s_variables_count():
    form = Kemeny(FOUR).to_pyomo(lazy=True)
    form["A"].bounds = (0, 1)
    assert form.extended().solve().objective == 5
    form = AliCookKress(contest()).to_pyomo()
    for term in range(3):
        form.problem.over[term].fix(0.5)
    ours = form.extended().solve().objective
    pyo.SolverFactory("appsi_highs").solve(form.problem)
    assert ours == pytest.approx(form.problem.distance())
    assert ours > AliCookKress(contest()).solve().objective


def test_a_loss_in_pyomo_cannot_be_pushed_up():
    form = AliCookKress(contest()).to_pyomo()
    one, other = list(form.loss_by_judge.values())[:2]
    for row in one >= 300, one == other, one <= other, form.problem.distance.expr >= 250:
        with pytest.raises(InputError, match="greater loss"):
            form.extended({"row": row})


@pytest.mark.parametrize("seed", range(2))
def test_whole_scores_that_are_free_to_shift(seed):
    votes = rating_panel(5, 5, 4, seed=seed).data
    model = CloseRankings(votes)
    form, near = model.to_cvxpy(anchor=False), model.solve().scores.sort_index().to_numpy()
    ranking = form.extended({"whole": form.score == cp.Variable(5, integer=True)}).solve()
    grid = np.round(near - near[0]) + np.indices([1, *[5] * 4]).reshape(5, -1).T - [0, 2, 2, 2, 2]
    assert (ranking.status, ranking.objective) == ("optimal", pytest.approx(min(map(model.quadratic.value, grid))))


def test_a_reversed_slice():
    form = CloseRankings(contest()).to_cvxpy()
    scores = form.extended({"row": form.score[::-1][:2] >= form.score[:2] + 1}).solve().scores
    assert [scores[11] - scores[0], scores[10] - scores[1]] == pytest.approx([1, 1])


def test_what_cannot_be_taken_is_refused():
    form, other = CloseRankings(contest()).to_cvxpy(), Kemeny(FOUR).to_pyomo()
    attempts = {
        "no form of its own": lambda: form.extended().to_cvxpy(),
        "No whole number": lambda: form.extended({"c": cp.Variable(integer=True, bounds=[0.2, 0.8]) <= form[2]}),
        "read the same": lambda: form.extended({1: form[1] >= 0, "1": form[2] >= 0}),
        "perspective": lambda: form.extended({"c": cp.perspective(cp.Variable() ** 2, cp.Variable(nonneg=True)) <= 1}),
        r"abs\(\)": lambda: other.extended({"c": abs(other.rank("A") - other.rank("D")) <= 1}),
    }
    for words, attempt in attempts.items():
        with pytest.raises(InputError, match=words):
            attempt()
