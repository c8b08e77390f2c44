from itertools import permutations

import cvxpy as cp
import numpy as np
import pyomo.environ as pyo
import pytest
from scipy.stats import rankdata

from rankopt.errors import InputError, TooLargeError
from rankopt.instances import Ballots, Ratings
from rankopt.instances.generators import noisy_ballots, rating_panel, tournament
from rankopt.models import Footrule
from rankopt.solvers.assignment import certify


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("solver", ["assignment", "highs", "clarabel"])
def test_brute_force_agrees(seed, solver):
    n, length = 6, 3 + seed % 4
    frame = rating_panel(n, 4, length, seed=seed).data.to_frame()
    frame["weight"] = np.random.default_rng(seed).uniform(0.1, 2, len(frame)) if seed % 3 == 0 else 1.0
    orders = np.array(list(permutations(range(1, n + 1))))
    costs = sum(
        abs(orders[:, own["item"]] - ((rankdata(-own["score"]) - 0.5) * n / length + 0.5)) @ own["weight"].to_numpy()
        for _, own in frame.groupby("judge")
    )
    ranking = Footrule(Ratings.from_frame(frame, vote_weight="weight")).solve(solver=solver)
    assert ranking.status == "optimal"
    assert ranking.objective == pytest.approx(costs.min())
    assert costs[(orders == ranking.ranks.sort_index().to_numpy()).all(axis=1)] == pytest.approx([costs.min()])
    assert ranking.details["unique"] == (np.isclose(costs, costs.min()).sum() == 1)


def test_the_bound_does_not_confirm_a_worse_assignment():
    cost = np.random.default_rng(0).random((4, 4))
    totals = {order: cost[range(4), order].sum() for order in permutations(range(4))}
    assert all(certify(cost, np.array(order)).bound <= min(totals.values()) + 1e-12 for order in totals)


def test_counts_are_repeats_and_row_order_is_nothing():
    orders = [list("abcd"), list("dcab"), ["b", {"a", "d"}]]
    counted = Footrule(Ballots.from_orders(orders, count=[2, 1, 3])).solve()
    repeated = Footrule(Ballots.from_orders([orders[k] for k in (2, 0, 2, 1, 0, 2)])).solve()
    assert (counted.order, counted.objective) == (repeated.order, pytest.approx(repeated.objective))


def test_edge_cases():
    assert Footrule(Ballots.from_orders([["a"]])).solve().order == ["a"]
    ranking = Footrule(Ballots.from_orders([["b", "a"], ["c", "d"], ["e"]], items=["f"])).solve()
    assert ranking.ranks[["e", "f"]].tolist() == [5, 5]
    assert ranking.groups.nunique() == 2
    assert Footrule(Ballots.from_orders([["b"]], items=["a", "c"], unlisted="last")).solve().objective == 1


def test_a_users_constraint():
    model = Footrule(Ballots.from_orders([list("abc")] * 2, items=["z"]))
    form = model.to_cvxpy(integer=True)
    cp.Problem(form.problem.objective, [*form.problem.constraints, form["b"] >= form["a"]]).solve(solver="HIGHS")
    ranking = form.ranking()
    assert (ranking.order, ranking.status, ranking.objective, ranking.bound) == (list("bacz"), "feasible", 4, 0)
    form = model.to_cvxpy()
    cp.Problem(form.problem.objective, [*form.problem.constraints, form["b"] == form["a"]]).solve(solver="HIGHS")
    with pytest.raises(InputError, match="blend"):
        form.ranking()


def test_a_users_constraint_in_pyomo():
    form = Footrule(Ballots.from_orders([list("abc")] * 2)).to_pyomo(integer=True)
    form.problem.own = pyo.Constraint(expr=form["b"] >= form["a"])
    pyo.SolverFactory("highs").solve(form.problem)
    assert (form.ranking().order, form.ranking().objective) == (list("bac"), 4)


def test_refusals():
    with pytest.raises(InputError, match="comparisons have none"):
        Footrule(tournament(3).data)
    with pytest.raises(InputError, match="two items"):
        Footrule(Ballots.from_orders([["a"], ["b"]]))
    with pytest.raises(TooLargeError):
        Footrule(noisy_ballots(5001, 1).data)
    with pytest.raises(TooLargeError):
        Footrule(noisy_ballots(501, 1).data).solve("cvxpy")
