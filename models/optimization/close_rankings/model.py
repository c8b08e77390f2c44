"""Close Rankings: the scores whose differences are closest, in least squares, to those of the judges."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar, Unpack, get_args

import numpy as np
from scipy.sparse import triu

from rankopt.arrays import Codes, Floats
from rankopt.errors import SolverError
from rankopt.instances import Instance, Ratings
from rankopt.instances.partitioned import PartitionedRatings
from rankopt.instances.partitions import not_on_partitions
from rankopt.models.groups import Anchoring
from rankopt.models.model import Request
from rankopt.models.optimization import formulas
from rankopt.models.optimization.close_rankings import objective, partitioned
from rankopt.models.optimization.close_rankings.route_choice import auto_route, refuse_if_large
from rankopt.models.optimization.close_rankings.routes import (
    NATIVE_SOLVERS,
    POLISH_REACH,
    harmless_box,
    polished,
    run_highs_qp,
    run_native,
    trace_of,
)
from rankopt.models.optimization.forms import CvxpyForm, Evaluation, PyomoForm, StatedModel
from rankopt.models.optimization.formulas import Mathematics, Size
from rankopt.models.optimization.score_rows import add_rows_in_pyomo, rows_in_cvxpy
from rankopt.models.options import number, one_of, score_bounds
from rankopt.models.ranking import Ranking
from rankopt.models.results import newcomer_notes, tally_ranking
from rankopt.models.rules.locks import EarlierRanking, Lock, Locks
from rankopt.models.votes.confidence import Confidence, pair_rules, weighted_pairs
from rankopt.models.votes.partitioned import PartitionedTally, tally_of
from rankopt.models.votes.say import EqualSay, say_of_judges
from rankopt.models.votes.tally import TallyOptions
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.quadratic.active_set import PROOF, Solution, optimality_error
from rankopt.solvers.quadratic.function import Quadratic
from rankopt.solvers.runners.catalog import ProblemClass
from rankopt.solvers.runners.report import wrongly_infeasible


class CloseRankings(StatedModel):
    r"""Close Rankings (Hochbaum and Levin 2006, with the direction term of Nielsen 2008).

    .. math:: \min_x \sum_u \sum_{i<j} R \, [(1 - a)(D - z)^2 + a (D + c \operatorname{sgn} D - z)^2]
              + \lambda \sum_{u,i} s_u r_{ui} (x_i - w_{ui})^2

    Here :math:`z = x_i - x_j`, :math:`D = w_{ui} - w_{uj}`, :math:`R = s_u r_{ui} r_{uj}`, and c is the scale's width.

    Args:
        data: The votes, in memory or in the partitions of a Dask frame.
        direction: a, from 0 (Hochbaum and Levin) to 1. By default ¼, the thesis's value, for ratings, else 0.
        deviation: λ, the weight of the separation-deviation term, which draws scores toward the votes themselves.
        bounds: The lowest and highest score allowed; ``None`` leaves a side open.
        confidence: A further factor on R: ``"intensity"`` (|D| / c), ``"categories"`` (how many the two items share),
            a function from a table of pairs to one factor each, or a list of these.
        equal_say: Give each ``"vote"`` or each ``"judge"`` the same say. By default each pair has the same.
        locks: Pairs (above, below), or triples with the least gap between their scores.
        lock_to: An earlier ranking to keep, while other items find their places.
        options: Normalization, default votes and age, as for :class:`~rankopt.models.votes.tally.Tally`.
    """

    method = "close-rankings"
    routes: ClassVar[Mapping[str, tuple[str, ...] | ProblemClass]] = {
        "native": NATIVE_SOLVERS,
        "highspy": ("highs",),
        "cvxpy": "QP",
        "pyomo": "QP",
    }
    iterative = NATIVE_SOLVERS

    def __init__(
        self,
        data: Instance | PartitionedRatings,
        *,
        direction: float | None = None,
        deviation: float = 0.0,
        bounds: tuple[float | None, float | None] | None = None,
        confidence: Confidence | None = None,
        equal_say: EqualSay | None = None,
        locks: Iterable[Lock] = (),
        lock_to: "EarlierRanking | None" = None,
        **options: Unpack[TallyOptions],
    ) -> None:
        self.tally = tally_of(data, **options)
        self.items, is_rated = self.tally.data.items, isinstance(self.tally.data, Ratings | PartitionedRatings)
        self.direction = number(0.25 * is_rated if direction is None else direction, "The direction", most=1)
        self.deviation = number(deviation, "The deviation weight")
        self.bounds = score_bounds(bounds)
        self.locks = Locks.of(self.items, locks, lock_to)
        self._equal_say = equal_say
        if isinstance(self.tally, PartitionedTally):
            one_of(equal_say, "equal_say", get_args(EqualSay))
            if confidence:
                raise not_on_partitions("Confidence", "it weighs each pair of votes, and partitions form no pairs")
        else:
            self._rules = pair_rules(confidence, self.tally.ratings)
            self._say = say_of_judges(self.tally, equal_say)
        self._constraints = self.locks.rows.with_bounds(*self.bounds)
        self._notes = [*self.locks.notes, *self.locks.check(self.bounds[1] - self.bounds[0])]

    @cached_property
    def quadratic(self) -> Quadratic:
        """The objective, multiplied out: xᵀHx − 2bᵀx + c."""
        return self._objective_and_groups[0]

    def mathematics(self) -> Mathematics:
        size, (low, high) = Size(len(self.items), len(self.items), len(self.locks)), self.tally.ratings.scale
        return formulas.close_rankings(size, self.direction, high - low, self.deviation, bool(self.locks), self.bounds)

    def prepare(self) -> None:
        _ = self.quadratic

    def _evaluate(self, scores: Floats) -> Evaluation:
        f, x = self.quadratic, np.where(np.isnan(scores) & ~self.tally.is_judged, np.clip(0, *self.bounds), scores)
        return Evaluation(f.value(x - (0 if self.deviation else x.mean())), self._constraints.violation(x) / f.unit)

    def to_cvxpy(self) -> CvxpyForm:
        r"""State the model in cvxpy. QP solvers do far better with the Laplacian H than with a square for each pair.

        .. math:: \min x^T H x - 2 b^T x + c \quad \text{s.t. } x_a \ge x_b + \text{gap for each lock}
        """
        refuse_if_large(self.tally, "matrix")
        import cvxpy as cp

        f = self.quadratic
        score = cp.Variable(len(self.items), name="score", bounds=list(self.bounds))
        objective = cp.Minimize(cp.quad_form(score, cp.psd_wrap(f.matrix())) - 2 * f.linear @ score + f.constant)
        constraints = rows_in_cvxpy(score, self.locks.rows, self._anchoring)
        return CvxpyForm(self, cp.Problem(objective, constraints), score)

    def to_pyomo(self) -> PyomoForm:
        """State the model in Pyomo: the same objective, term by term."""
        refuse_if_large(self.tally, "pyomo")
        import pyomo.environ as pyo

        f = self.quadratic
        model = pyo.ConcreteModel("Close Rankings")
        model.item = pyo.Set(initialize=self.items.tolist())
        model.score = pyo.Var(model.item, bounds=self.bounds)
        x, upper = list(model.score.values()), triu(f.matrix(), k=1, format="coo")
        model.distance = pyo.Objective(
            expr=pyo.quicksum(h * x[i] ** 2 for i, h in enumerate(f.matrix().diagonal().tolist()) if h)
            + pyo.quicksum(2 * h * x[i] * x[j] for i, j, h in zip(upper.row, upper.col, upper.data, strict=True))
            - pyo.quicksum(2 * b * x[i] for i, b in enumerate(f.linear.tolist()))
            + f.constant
        )
        add_rows_in_pyomo(model, self.locks.rows, self._anchoring)
        return PyomoForm(self, model)

    def for_export(self) -> Any:
        """With a harmless box around the scores, without which SCIP never finds a lower bound."""
        model = self.to_pyomo().problem
        box = harmless_box(self.quadratic, self.locks.rows, self.bounds, self.tally.ratings.scale)
        for score in model.score.values():
            score.bounds = box
        return model

    def _auto_route(self, needs_iterative: bool) -> tuple[str, str]:
        return auto_route(self.tally, self.locks.rows, len(self._constraints), needs_iterative)

    def _solve(self, request: Request) -> Ranking:
        if request.backend == "native":
            return self._solve_natively(request)
        x: Floats | None
        if request.backend == "highspy":
            refuse_if_large(self.tally, "matrix")
            scale, anchors = self.tally.ratings.scale, self._anchoring.rows()
            x, report = run_highs_qp(self.quadratic, self.locks.rows, self.bounds, scale, anchors, request.budget)
        else:
            is_boxed = (request.backend, request.solver) == ("pyomo", "scip")
            x, report = self._run_stated(request, (lambda: PyomoForm(self, self.for_export())) if is_boxed else None)
        if x is None or report.claim == "infeasible":
            raise wrongly_infeasible(request.solver)
        solution, distance = polished(
            self.quadratic, self._constraints, x, TimeBudget(max(request.budget.seconds_left, 1.0))
        )
        notes = []
        if distance > POLISH_REACH and not request.is_auto:
            solution = Solution(self._constraints.repaired(x), None)
            if report.claim == "optimal":
                notes = [
                    f"{request.solver} called its answer optimal, but a score is off by {distance:.2g} of the scale."
                ]
        fields: dict[str, Any] = {"iterations": report.iterations, "details": {"solver_error": distance}}
        return self._checked(solution, request.backend, request.solver, **fields).with_notes(*notes)

    def _solve_natively(self, request: Request) -> Ranking:
        if request.solver == "newton":
            refuse_if_large(self.tally, "matrix")
        f, start = self.quadratic, request.start_scores(self.items)
        start = self._anchoring.level if start is None else np.where(np.isnan(start), self._anchoring.level, start)
        path = [start]
        request.budget.on_step = path.append if request.trace else None
        solution = run_native(request.solver, f, self.locks.rows, self.bounds, start, request.budget)
        ranking = self._checked(solution, "native", request.solver, iterations=request.budget.iterations)
        return replace(ranking, trace=trace_of(f, path, self.items)) if request.trace else ranking

    def _ranking_of(self, scores: Floats, backend: str) -> Ranking:
        f = self.quadratic
        if (violation := self._constraints.violation(scores)) > POLISH_REACH * f.unit:
            raise SolverError(f"These scores break a lock or a bound by {violation:.3g}.")
        optimum, distance = polished(f, self._constraints, scores, TimeBudget())
        if distance <= 1e-6:  # keep the user's own shift, which their constraints may have set
            optimum = replace(optimum, x=Anchoring(f.flat_group, scores, self._constraints).placed(optimum.x, f.unit))
            return self._checked(optimum, backend, "user", place=False)
        ranking = self._ranking(self._constraints.repaired(scores), None, backend, "user")
        note = "The scores keep this model's locks and bounds. The bound is its optimum without your changes."
        return replace(ranking, bound=None if optimum.prices is None else f.value(optimum.x)).with_notes(note)

    def _checked(self, solution: Solution, backend: str, solver: str, *, place: bool = True, **fields: Any) -> Ranking:
        """Put the groups in place, and call the result optimal only if the optimality conditions then hold."""
        f, prices = self.quadratic, solution.prices
        scores = self._anchoring.placed(solution.x, f.unit) if place else solution.x
        if prices is not None and optimality_error(f, self._constraints, scores, prices) <= PROOF:
            return self._ranking(scores, prices, backend, solver, **fields)
        note = f"{solver} did not converge: these scores keep the locks and bounds, but are not proven optimal."
        return self._ranking(scores, None, backend, solver, **fields).with_notes(note)

    def _ranking(self, scores: Floats, prices: Floats | None, backend: str, solver: str, **fields: Any) -> Ranking:
        """The result for feasible scores. Prices are given only when they prove them optimal."""
        f, tally, locks = self.quadratic, self.tally, self.locks
        objective = max(f.value(scores - (0 if self.deviation else scores.mean())), 0.0)
        binding = locks.rows.slack(scores) <= PROOF * max(f.unit, np.abs(scores).max())
        scores = np.where(np.abs(scores) < 1e-11 * f.unit, 0.0, scores)  # near 0, rounding would pass for an order
        ranking = tally_ranking(
            tally,
            np.where(tally.is_judged | locks.is_locked, np.clip(scores, *self.bounds), np.nan),
            *self._notes,
            group=self._objective_and_groups[1],
            listing=locks.listing(binding),
            method=self.method,
            backend=backend,
            solver=solver,
            status="feasible" if prices is None else "optimal",
            sense="min",
            objective=objective,
            bound=0.0 if prices is None else objective,
            scale=tally.scale,
            locks=locks.table(binding, None if prices is None else prices[: len(locks)]),
            **fields,
        )
        return ranking.with_notes(*newcomer_notes(tally, ranking))

    @cached_property
    def _objective_and_groups(self) -> tuple[Quadratic, Codes]:
        """The groups are those that comparisons connect, whether or not the deviation term fixes them."""
        if isinstance(self.tally, PartitionedTally):
            return partitioned.by_partitions(self.tally, self._equal_say, self.direction, self.deviation)
        f = self.separation
        return objective.with_deviation(f, self.tally, self.deviation) if self.deviation else f, f.flat_group

    @cached_property
    def separation(self) -> Quadratic:
        """The sum over pairs, without the deviation term. Whoever knows it already may set it before solving."""
        if not self._rules:
            return objective.by_judges(self.tally, self._say, self.direction)
        instead = "Without confidence by intensity, categories or a function, the default route forms no pairs."
        pairs = weighted_pairs(self.tally, self._say, self._rules, instead)
        return objective.by_pairs(self.tally, pairs, self.direction)

    @cached_property
    def _anchoring(self) -> Anchoring:
        return Anchoring(self.quadratic.flat_group, self.tally.level, self._constraints)
