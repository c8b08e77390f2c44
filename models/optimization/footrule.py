"""The footrule consensus: the order whose positions are closest to those that the judges gave."""

from collections.abc import Mapping
from functools import cached_property
from typing import ClassVar, Unpack

import numpy as np
import pandas as pd

from rankopt.arrays import Codes, Floats
from rankopt.errors import InputError, TooLargeError, counted, listed
from rankopt.instances import Comparisons, Instance
from rankopt.models.groups import connected_groups
from rankopt.models.model import Request
from rankopt.models.optimization import formulas
from rankopt.models.optimization.forms import CvxpyForm, Evaluation, PyomoForm, StatedModel
from rankopt.models.optimization.formulas import Mathematics, Size
from rankopt.models.ranking import Ranking
from rankopt.models.results import tally_ranking
from rankopt.models.votes.tally import Tally, TallyOptions
from rankopt.progress import progress
from rankopt.solvers.assignment import certify
from rankopt.solvers.runners.catalog import ProblemClass
from rankopt.solvers.runners.report import wrongly_infeasible

MAX_ITEMS = {"native": 5_000, "cvxpy": 500}
#: The gap to the dual bound, as a share of the largest cost, that counts as none.
PROOF = 1e-9


class Footrule(StatedModel):
    r"""Cook and Seiford's consensus: assign items to positions at the least total footrule distance.

    .. math:: \min_\pi \sum_u \sum_i s_u r_{ui} \, |p_{ui} - \pi_i|

    Here :math:`p_{ui}` is the position that judge u gives item i. Tied items take the mean of their positions, and a
    list of k of the n items is stretched over all n positions: its m-th stands at (m − ½) n / k + ½.

    Args:
        data: Ballots or ratings.
        options: Default votes and age, as for :class:`~rankopt.models.votes.tally.Tally`.
    """

    method = "footrule"
    routes: ClassVar[Mapping[str, tuple[str, ...] | ProblemClass]] = {"native": ("assignment",), "cvxpy": "LP"}

    def __init__(self, data: Instance, **options: Unpack[TallyOptions]) -> None:
        if isinstance(data, Comparisons):
            raise InputError("footrule needs the positions that judges give, and comparisons have none. Use kemeny.")
        self.tally, self.items = Tally(data, orders_only=True, **options), data.items
        ratings = self.tally.written_out()
        weight = ratings.per_vote(np.asarray(ratings.judge_weight))
        weight = weight if ratings.vote_weight is None else weight * ratings.vote_weight
        votes = pd.DataFrame({"judge": ratings.judge, "item": ratings.item, "score": ratings.score, "weight": weight})
        votes = votes[(weight > 0) & self.tally.is_judged[ratings.item]]
        votes = votes.assign(length=votes.groupby("judge")["item"].transform("size"))
        self._votes = votes[votes["length"] >= min(2, self.tally.is_judged.sum())]
        #: The codes of the items that take a position. They are the rows of ``cost``.
        self.placed: Codes = np.unique(self._votes["item"])
        if not len(self.placed):
            raise InputError("No judge has two items to compare. With --unlisted last, unlisted items count as last.")
        self._refuse_if_large("native")

    @cached_property
    def cost(self) -> Floats:
        """``cost[i, p]`` is the judges' total distance from position p + 1 for the item ``placed[i]``."""
        votes, n = self._votes, len(self.placed)
        place_in_list = votes.groupby("judge")["score"].rank(ascending=False)
        position = np.clip(((place_in_list - 0.5) * n / votes["length"] - 0.5).to_numpy(), 0, n - 1)
        # Seen from a whole position, a vote between two others is the same as its weight shared between them.
        cell, weight = np.searchsorted(self.placed, votes["item"]) * n, votes["weight"].to_numpy()
        mass = np.bincount(cell + np.floor(position).astype(int), weight * (1 - position % 1), n * n)
        mass += np.bincount(cell + np.ceil(position).astype(int), weight * (position % 1), n * n)
        table, cost = mass.reshape(n, n), np.zeros((n, n))
        cost[:, 1:] += table.cumsum(axis=1).cumsum(axis=1)[:, :-1]
        cost[:, :-1] += table[:, ::-1].cumsum(axis=1).cumsum(axis=1)[:, ::-1][:, 1:]
        return cost

    def mathematics(self) -> Mathematics:
        return formulas.footrule(Size(len(self.items), len(self.placed) ** 2, 2 * len(self.placed)))

    def prepare(self) -> None:
        _ = self.cost

    def _evaluate(self, scores: Floats) -> Evaluation:
        """Only the order of the scores counts. The violation is 1 if they tie or lack an item."""
        own = scores[self.placed]
        position = np.argsort(np.argsort(-own))
        is_order = len(np.unique(own[~np.isnan(own)])) == len(own)
        return Evaluation(float(self.cost[np.arange(len(own)), position].sum()), float(not is_order))

    def to_cvxpy(self, *, integer: bool = False) -> CvxpyForm:
        r"""State the model in cvxpy. Its vertices are orders; ask for ``integer`` if you add constraints.

        .. math:: \min \sum_{i,p} C_{ip} y_{ip} \quad \text{s.t. } \sum_p y_{ip} = 1, \; \sum_i y_{ip} = 1, \; y \ge 0
        """
        self._refuse_if_large("cvxpy")
        import cvxpy as cp

        n = len(self.placed)
        stands_at = cp.Variable((n, n), name="stands_at", nonneg=not integer, boolean=integer)
        objective = cp.Minimize(cp.sum(cp.multiply(self.cost, stands_at)))
        one_position_each, one_item_each = cp.sum(stands_at, axis=1) == 1, cp.sum(stands_at, axis=0) == 1
        is_item = np.arange(len(self.items))[:, np.newaxis] == self.placed
        score = is_item @ (stands_at @ (len(self.items) - np.arange(1, n + 1)))
        return CvxpyForm(self, cp.Problem(objective, [one_position_each, one_item_each]), score)

    def to_pyomo(self, *, integer: bool = False) -> PyomoForm:
        """State the model in Pyomo. ``form.problem.stands_at[item, p]`` says that an item has position p."""
        self._refuse_if_large("cvxpy")
        import pyomo.environ as pyo

        model, n = pyo.ConcreteModel("Footrule"), len(self.items)
        model.item = pyo.Set(initialize=self.items.tolist())
        model.placed = pyo.Set(initialize=self.items[self.placed].tolist())
        model.position = pyo.RangeSet(len(self.placed))
        y = model.stands_at = pyo.Var(
            model.placed, model.position, domain=pyo.Binary if integer else pyo.NonNegativeReals
        )
        model.distance = pyo.Objective(
            expr=pyo.quicksum(c * cell for c, cell in zip(self.cost.flat, y.values(), strict=True))
        )
        model.one_position = pyo.Constraint(model.placed, rule=lambda m, i: sum(y[i, p] for p in m.position) == 1)
        model.one_item = pyo.Constraint(model.position, rule=lambda m, p: sum(y[i, p] for i in m.placed) == 1)
        model.score = pyo.Expression(
            model.item, rule=lambda m, i: sum((n - p) * y[i, p] for p in m.position) if i in m.placed else 0
        )
        return PyomoForm(self, model)

    def _solve(self, request: Request) -> Ranking:
        if request.backend == "native":
            return self._ranking(_assigned(self.cost), request.backend, request.solver)
        from rankopt.solvers.runners.cvxpy_runner import run_cvxpy

        problem = self.to_cvxpy().problem
        if run_cvxpy(problem, request.solver, request.budget).claim == "infeasible":
            raise wrongly_infeasible(request.solver)
        # An interior-point solver blends the optima. Any order that keeps to the cells in use is one of them.
        position = _assigned(-np.log(np.maximum(problem.var_dict["stands_at"].value, 1e-300)))
        return self._ranking(position, request.backend, request.solver)

    def _ranking_of(self, scores: Floats, backend: str) -> Ranking:
        position = len(self.items) - 1 - scores[self.placed]
        if np.abs(np.sort(position) - np.arange(len(position))).max() > 1e-4:
            raise InputError("The variables hold a blend of orders. State the model with integer=True.")
        return self._ranking(position.round().astype(int), backend, "user")

    def _ranking(self, position: Codes, backend: str, solver: str) -> Ranking:
        cost, rows, tally = self.cost, np.arange(len(position)), self.tally
        objective = float(cost[rows, position].sum())
        progress.info("Proving the order optimal")
        bound, movable = certify(cost, position if backend == "native" else _assigned(cost))
        is_optimal = objective - bound <= PROOF * cost.max()
        scores = np.full(len(self.items), np.nan)
        scores[self.placed] = len(self.items) - 1 - position
        notes = []
        if len(alone := self.items[tally.is_judged & np.isnan(scores)]):
            notes.append(f"An item that is only ever listed alone counts as not judged: {listed(alone)}.")
        if is_optimal and len(movable):
            moved = self.items[self.placed[movable]]
            notes.append(f"Other orders are as good, and move {counted(len(moved), 'item')}: {listed(moved)}.")
        return tally_ranking(
            tally,
            scores,
            *notes,
            group=connected_groups(tally),
            method=self.method,
            backend=backend,
            solver=solver,
            status="optimal" if is_optimal else "feasible",
            sense="min",
            objective=objective,
            bound=objective if is_optimal else bound,
            details={"unique": not len(movable)},
        )

    def _refuse_if_large(self, backend: str) -> None:
        if len(self.placed) > MAX_ITEMS[backend]:
            raise TooLargeError(
                f"footrule weighs each of {len(self.placed):,} items in each position. It takes at most "
                f"{MAX_ITEMS['native']:,} items, or {MAX_ITEMS['cvxpy']:,} through cvxpy."
            )


def _assigned(cost: Floats) -> Codes:
    """Each row's column in the cheapest assignment."""
    from scipy.optimize import linear_sum_assignment

    progress.info("Assigning items to positions")
    return linear_sum_assignment(cost)[1]
