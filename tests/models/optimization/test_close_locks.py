"""Locks, bounds, and the placing of groups."""

import cvxpy as cp
import pandas as pd
import pyomo.environ as pyo
import pytest
from plain import random_locks, random_votes, ratings_of

from rankopt.errors import InfeasibleError, InputError, SolverError
from rankopt.models import CloseRankings


def votes_of(*judges, **options):
    rows = [(judge, item, score) for judge, scores in enumerate(judges) for item, score in scores.items()]
    return ratings_of(pd.DataFrame(rows, columns=["judge", "item", "score"]), **options)


ABC = votes_of({"A": 5, "B": 3, "C": 1})
TWO_GROUPS = votes_of({"A": 5, "B": 4}, {"C": 3, "D": 1, "E": 2})


@pytest.mark.parametrize("backend", ["native", "cvxpy", "pyomo", "highspy"])
def test_a_binding_lock_ties_its_items_and_lists_them_in_its_order(backend):
    ranking = CloseRankings(ABC, direction=0, locks=[("B", "A"), ("A", "C")]).solve(backend)
    assert list(ranking.ranks.items()) == [("B", 1), ("A", 1), ("C", 3)]
    assert ranking.scores.tolist() == pytest.approx([4, 4, 1])
    assert ranking.locks["binding"].tolist() == [True, False]
    # With a gap g the objective is 1.5 (2 + g)², which rises at 6.
    assert ranking.locks["shadow_price"].tolist() == pytest.approx([6, 0])


@pytest.mark.parametrize("seed", range(15))
def test_a_shadow_price_is_the_slope_of_the_optimum(seed):
    frame = random_votes(seed)
    votes, locks = ratings_of(frame), random_locks(seed, frame["item"].unique(), gaps=(0.31, 0.57, 1.13))
    ranking = CloseRankings(votes, locks=locks).solve()
    for k, (above, below, gap) in enumerate(locks):
        nudged = [[*locks[:k], (above, below, gap + step), *locks[k + 1 :]] for step in (-1e-4, 1e-4)]
        lower, higher = (CloseRankings(votes, locks=each).solve().objective for each in nudged)
        price = ranking.locks["shadow_price"][k]
        assert (ranking.objective - lower) / 1e-4 - 1e-5 <= price <= (higher - ranking.objective) / 1e-4 + 1e-5


def test_an_earlier_ranking_is_kept_while_a_new_item_enters():
    earlier = CloseRankings(votes_of({"A": 5, "B": 3, "C": 3, "D": 1, "gone": 1})).solve()
    later = votes_of({"A": 2, "B": 1, "C": 4, "D": 1, "new": 5})
    ranking = CloseRankings(later, lock_to=earlier).solve()
    assert list(ranking.ranks.items()) == [("new", 1), ("A", 2), ("C", 2), ("B", 4), ("D", 4)]
    assert any('"gone"' in note for note in ranking.notes)


def test_a_long_chain_takes_the_projected_route():
    votes = votes_of({k: 1 + k % 5 for k in range(60)}, {k: 1 + k // 15 for k in range(60)})
    ranking = CloseRankings(votes, lock_to=list(range(50, 0, -1))).solve()
    assert (ranking.solver, ranking.status) == ("projected-gradient", "optimal")
    assert [item for item in ranking.order if 0 < item <= 50] == list(range(50, 0, -1))


def test_groups_sit_at_their_average_votes_and_are_named():
    ranking = CloseRankings(TWO_GROUPS, direction=0).solve()
    assert ranking.scores.to_dict() == pytest.approx({"A": 5, "B": 4, "C": 3, "D": 1, "E": 2})
    assert ranking.groups.to_dict() == {"A": 2, "B": 2, "C": 1, "D": 1, "E": 1}
    assert any('2 groups that no judge compared: ("C", "D", "E"), ("A", "B")' in note for note in ranking.notes)


def test_a_lock_between_groups_shifts_them_by_least_squares_and_costs_nothing():
    ranking = CloseRankings(TWO_GROUPS, direction=0, locks=[("C", "B")]).solve()
    assert ranking.scores.to_dict() == pytest.approx({"A": 4.4, "B": 3.4, "C": 3.4, "D": 1.4, "E": 2.4})
    assert ranking.objective == pytest.approx(0, abs=1e-12)


def test_bounds_shift_the_scores_before_they_squeeze_them():
    assert CloseRankings(ABC, direction=0, bounds=(2, None)).solve().scores.tolist() == pytest.approx([6, 4, 2])
    assert CloseRankings(ABC, direction=0, bounds=(0, 1)).solve().scores.tolist() == pytest.approx([1, 0.5, 0])


def test_a_lock_places_an_item_that_nobody_judged():
    ranking = CloseRankings(votes_of({"A": 5, "B": 3}, items=["X", "Y"]), locks=[("X", "A", 1)]).solve()
    assert ranking.order == ["X", "A", "B", "Y"]
    assert ranking.scores.isna().tolist() == [False, False, False, True]


def test_a_cycle_without_gaps_is_a_tie():
    ranking = CloseRankings(ABC, locks=[("A", "C"), ("C", "A")]).solve()
    assert ranking.ranks["A"] == ranking.ranks["C"]
    assert any("only as a tie" in note for note in ranking.notes)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"locks": [("A", "B", 1), ("B", "C"), ("C", "A")]}, InfeasibleError, '"B" by 1, "B" above "C", "C" above "A"'),
        ({"locks": [("C", "A", 1)], "lock_to": ["A", "B", "C"]}, InfeasibleError, "contradict each other"),
        ({"locks": [("A", "B", 2), ("B", "C", 3)], "bounds": (1, 5)}, InfeasibleError, 'range of 5.*"B" above "C"'),
        ({"locks": [("A", "Z")]}, InputError, 'names the item "Z"'),
        ({"locks": [("A", "A")]}, InputError, "above itself"),
        ({"locks": [("A", "B", -1)]}, InputError, "gap must be"),
        ({"locks": ("AB", "C")}, InputError, "is neither"),
        ({"lock_to": ["X", "Y"]}, InputError, "no item in common"),
        ({"lock_to": ["A", "B", "A"]}, InputError, "more than one"),
        ({"lock_to": "old.json"}, InputError, "read_ranking"),
        ({"bounds": (5, 1)}, InputError, "above the upper"),
        ({"direction": 2}, InputError, "direction must be"),
        ({"deviation": float("nan")}, InputError, "deviation weight"),
    ],
)
def test_bad_options_are_named(options, error, message):
    with pytest.raises(error, match=message):
        CloseRankings(ABC, **options)


def test_users_extend_the_model_in_either_language():
    model = CloseRankings(ABC, direction=0)
    expected = CloseRankings(ABC, direction=0, locks=[("C", "B", 1)]).solve()

    in_cvxpy = model.to_cvxpy()
    own = [in_cvxpy["C"] >= in_cvxpy["B"] + 1]
    cp.Problem(in_cvxpy.problem.objective, in_cvxpy.problem.constraints + own).solve(solver="CLARABEL")
    in_pyomo = model.to_pyomo()
    in_pyomo.problem.own = pyo.Constraint(expr=in_pyomo["C"] >= in_pyomo.problem.score["B"] + 1)
    pyo.SolverFactory("highs").solve(in_pyomo.problem)

    for ranking in (in_cvxpy.ranking(), in_pyomo.ranking()):
        pd.testing.assert_series_equal(ranking.scores, expected.scores, atol=1e-5)
        assert ranking.status == "feasible"
        assert (ranking.objective, ranking.bound) == pytest.approx((expected.objective, 0), abs=1e-5)


def test_a_users_own_solve_is_checked():
    form = CloseRankings(ABC, locks=[("B", "A")]).to_cvxpy()
    with pytest.raises(InputError, match="Solve the problem first"):
        form.ranking()
    form.problem.solve(solver="CLARABEL")
    assert (form.ranking().status, form.ranking().ranks.tolist()) == ("optimal", [1, 1, 3])
    cp.Problem(form.problem.objective).solve(solver="CLARABEL")
    with pytest.raises(SolverError, match="break a lock"):
        form.ranking()
