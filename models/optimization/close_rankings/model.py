"""Close Rankings: the scores whose differences are closest, in least squares, to those of the judges."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar, Unpack, get_args

import numpy as np

from rankopt.arrays import Codes, Floats, Mask
from rankopt.errors import InputError, SolverError
from rankopt.instances import Instance, Ratings
from rankopt.instances.partitioned import PartitionedRatings
from rankopt.instances.partitions import not_on_partitions
from rankopt.models.forms.cvxpy_form import CvxpyForm
from rankopt.models.forms.extended import ExtendedModel
from rankopt.models.forms.losses import PyomoLosses
from rankopt.models.forms.lowered import Found, Lowered, scores_lowered
from rankopt.models.forms.mathematics import Mathematics, Size, with_rules
from rankopt.models.forms.pyomo_form import PyomoForm
from rankopt.models.forms.score_forms import ScoreCvxpyForm, ScorePyomoForm
from rankopt.models.groups import Anchoring
from rankopt.models.model import Request
from rankopt.models.optimization.close_rankings import objective, partitioned, textbook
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
from rankopt.models.optimization.difference_model import DifferenceModel
from rankopt.models.options import number, one_of, switch
from rankopt.models.ranking import Ranking
from rankopt.models.results import newcomer_notes, tally_ranking
from rankopt.models.rules.locks import EarlierRanking, LockLike
from rankopt.models.rules.rule import Rule
from rankopt.models.votes.confidence import Confidence, pair_rules
from rankopt.models.votes.judged_pairs import JudgedPairs
from rankopt.models.votes.merged_pairs import merged_pairs
from rankopt.models.votes.partitioned import PartitionedTally, tally_of
from rankopt.models.votes.say import EqualSay, say_of_judges
from rankopt.models.votes.tally import TallyOptions
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.quadratic.active_set import PROOF, Solution, optimality_error
from rankopt.solvers.quadratic.function import Quadratic
from rankopt.solvers.quadratic.huber import HuberSum
from rankopt.solvers.runners.catalog import ProblemClass
from rankopt.solvers.runners.report import wrongly_infeasible


class CloseRankings(DifferenceModel):
    r"""Close Rankings (Hochbaum and Levin 2006, with the direction term of Nielsen 2008).

    .. math:: \min_x \sum_u \sum_{i<j} R \, [(1 - a)(D - z)^2 + a (D + c \operatorname{sgn} D - z)^2]
              + \lambda \sum_{u,i} s_u r_{ui} (x_i - w_{ui})^2

    Here :math:`z = x_i - x_j`, :math:`D = w_{ui} - w_{uj}`, :math:`R = s_u r_{ui} r_{uj}`, and c is the scale's width.

    Args:
        data: The votes, in memory or in the partitions of a Dask frame.
        direction: a, from 0 (Hochbaum and Levin) to 1. By default ¼, the thesis's value, for ratings, else 0.
        deviation: λ, the weight of the separation-deviation term, which draws scores toward the votes themselves.
        loss: ``"huber"`` charges a pair by the square only up to ``huber_threshold``, and linearly beyond it.
        huber_threshold: In the units of the scale. By default a quarter of its width.
        constraints: Rules on the scores, such as :class:`Lock`.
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
        loss: objective.Loss = "squared",
        huber_threshold: float | None = None,
        bounds: tuple[float | None, float | None] | None = None,
        confidence: Confidence | None = None,
        equal_say: EqualSay | None = None,
        constraints: Iterable[Rule] = (),
        locks: Iterable[LockLike] = (),
        lock_to: "EarlierRanking | None" = None,
        **options: Unpack[TallyOptions],
    ) -> None:
        super().__init__(tally_of(data, **options), constraints, locks, lock_to, bounds)
        is_rated, (low, high) = isinstance(self.data, Ratings | PartitionedRatings), self.tally.ratings.scale
        self.direction = number(0.25 * is_rated if direction is None else direction, "The direction", most=1)
        self.deviation = number(deviation, "The deviation weight")
        threshold = objective.huber_threshold(loss, huber_threshold, high - low)
        self._parameters = textbook.Parameters(self.direction, high - low, self.deviation, threshold)
        #: Whether the objective is a sum of squares, which multiplies out.
        self.has_plain_objective = threshold is None
        self._equal_say = equal_say
        if isinstance(self.tally, PartitionedTally):
            one_of(equal_say, "equal_say", get_args(EqualSay))
            if confidence or threshold is not None:
                what = "Confidence" if confidence else "Huber's loss"
                raise not_on_partitions(what, "it weighs each pair of votes, and partitions form no pairs")
        else:
            self._pair_rules = pair_rules(confidence, self.tally.ratings)
            self._say = say_of_judges(self.tally, equal_say)

    @cached_property
    def quadratic(self) -> Quadratic:
        """The objective with the squared loss, multiplied out: xᵀHx − 2bᵀx + c."""
        return self._objective_and_groups[0]

    def mathematics(self) -> Mathematics:
        size = Size(len(self.items), len(self.items), len(self.locks))
        return with_rules(
            textbook.mathematics(size, self._parameters, bool(self.locks), self.bounds), self.rules.general_rows
        )

    def prepare(self) -> None:
        _ = self._objective

    def to_cvxpy(self, *, by_pairs: bool = False, anchor: bool = True) -> CvxpyForm:
        """State the model in cvxpy.

        Args:
            by_pairs: Write the plain sum over the judges' pairs. By default it is multiplied out to xᵀHx − 2bᵀx + c,
                on which solvers do far better. Huber's loss is always written by pairs.
            anchor: Fix each group's mean score by an equation. Without it, the scores may shift together.
        """
        stated, rows = self._stated_objective(by_pairs, "matrix"), self._stated_rows(anchor)
        problem, score = textbook.in_cvxpy(len(self.items), stated, self._parameters, rows)
        return ScoreCvxpyForm(self, self.items, problem, score, has_anchor=anchor)

    def to_pyomo(self, *, by_pairs: bool = False, anchor: bool = True) -> PyomoForm:
        """State the model in Pyomo. The arguments are those of :meth:`to_cvxpy`."""
        stated, rows = self._stated_objective(by_pairs, "pyomo"), self._stated_rows(anchor)
        model = textbook.in_pyomo(self.items.tolist(), stated, self._parameters, rows)
        return ScorePyomoForm(self, self.items, model, model.score, has_anchor=anchor)

    def for_export(self) -> Any:
        """With a harmless box around the scores, without which SCIP never finds a lower bound."""
        model = self.to_pyomo().problem
        if not self.rules.general_rows:
            box = harmless_box(self.quadratic, self.locks.rows, self.bounds, self.tally.ratings.scale)
            for score in model.score.values():
                score.bounds = box
        return model

    def loss_in_cvxpy(self, judged: JudgedPairs, score: Any) -> Any:
        return textbook.loss_in_cvxpy(judged, score, self._parameters)

    def loss_in_pyomo(self, judged: JudgedPairs, score: list[Any], losses: PyomoLosses) -> Any:
        return textbook.loss_in_pyomo(judged, score, losses, self._parameters)

    def lowered(self) -> Lowered:
        f = self.quadratic
        lowered = scores_lowered(self.rules, self._anchoring, f.unit, self._ranking_at)
        if not self.has_plain_objective:
            return lowered
        refuse_if_large(self.tally, "matrix")
        return lowered.with_objective(cost=-2 * f.linear, constant=f.constant, quadratic=f.matrix())

    def _stated_objective(self, by_pairs: bool, route: str) -> Quadratic | JudgedPairs:
        if switch(by_pairs, "by_pairs") or not self.has_plain_objective:
            return self.judged_pairs()
        refuse_if_large(self.tally, route)
        return self.quadratic

    def _form_for(self, request: Request) -> CvxpyForm | PyomoForm:
        if (request.backend, request.solver) != ("pyomo", "scip"):
            return super()._form_for(request)
        model = self.for_export()
        return PyomoForm(self, self.items, model, model.score)

    def _auto_route(self, needs_iterative: bool) -> tuple[str, str]:
        must_be_native = needs_iterative or not self.has_plain_objective
        return auto_route(self.tally, self.locks.rows, len(self._constraints), must_be_native)

    def _solve(self, request: Request) -> Ranking:
        if self.rules.general_rows:
            addition = None if self.has_plain_objective else self.to_cvxpy()._addition({}, None)
            return ExtendedModel(self, addition, method=self.method).solve_for(request)
        if request.backend == "native":
            return self._solve_natively(request)
        x: Floats | None
        if request.backend != "highspy":
            x, report = self._run_stated(request)
        elif self.has_plain_objective:
            refuse_if_large(self.tally, "matrix")
            scale, anchors = self.tally.ratings.scale, self._anchoring.rows()
            x, report = run_highs_qp(self.quadratic, self.locks.rows, self.bounds, scale, anchors, request.budget)
        else:
            raise InputError("highspy takes the squared loss only. For Huber's, use the backend auto, cvxpy or pyomo.")
        if x is None or report.claim == "infeasible":
            raise wrongly_infeasible(request.solver)
        budget = TimeBudget(max(request.budget.seconds_left, 1.0))
        solution, distance = polished(self._objective, self._constraints, x, budget)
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
        f, start = self._objective, request.start_scores(self.items)
        start = self._anchoring.level if start is None else np.where(np.isnan(start), self._anchoring.level, start)
        path = [start]
        request.budget.on_step = path.append if request.trace else None
        solution = run_native(request.solver, f, self.locks.rows, self.bounds, start, request.budget)
        ranking = self._checked(solution, "native", request.solver, iterations=request.budget.iterations)
        return replace(ranking, trace=trace_of(f, path, self.items)) if request.trace else ranking

    def _ranking_of(self, scores: Floats, backend: str, budget: TimeBudget) -> Ranking:
        f = self.quadratic
        if (violation := self._constraints.violation(scores)) > POLISH_REACH * f.unit:
            raise SolverError(f"These scores break a lock or a bound by {violation:.3g}.")
        optimum, distance = polished(self._objective, self._constraints, scores, budget)
        if (
            distance <= 1e-6 and optimum.prices is not None
        ):  # keep the user's shift, which their constraints may have set
            optimum = replace(optimum, x=Anchoring(f.flat_group, scores, self._constraints).placed(optimum.x, f.unit))
            return self._checked(optimum, backend, "user", place=False)
        ranking = self._ranking(self._constraints.repaired(scores), None, backend, "user")
        note = "The scores keep this model's locks and bounds. The bound is its optimum without your changes."
        return replace(ranking, bound=None if optimum.prices is None else self._value(optimum.x)).with_notes(note)

    def _ranking_at(self, found: Found) -> Ranking:
        scores = self._constraints.repaired(found.values)
        return self._ranking(scores, found.prices, found.backend, found.solver, is_named=found.is_named)

    def _checked(self, solution: Solution, backend: str, solver: str, *, place: bool = True, **fields: Any) -> Ranking:
        """Put the groups in place, and call the result optimal only if the optimality conditions then hold."""
        prices = solution.prices
        scores = self._anchoring.placed(solution.x, self._unit) if place else solution.x
        if (
            prices is not None
            and optimality_error(self._objective.near(scores), self._constraints, scores, prices) <= PROOF
        ):
            return self._ranking(scores, self.rules.prices_of(prices), backend, solver, **fields)
        note = f"{solver} did not converge: these scores keep the locks and bounds, but are not proven optimal."
        return self._ranking(scores, None, backend, solver, **fields).with_notes(note)

    def _ranking(
        self,
        scores: Floats,
        prices: Floats | None,
        backend: str,
        solver: str,
        is_named: Mask | bool = False,
        **fields: Any,
    ) -> Ranking:
        """The result for feasible scores. Prices, by rule and lock, are given only when they prove them optimal."""
        unit, tally, objective = self._unit, self.tally, max(self._value(scores), 0.0)
        kept = self.rules.score_fields(scores, PROOF * max(unit, np.abs(scores).max()), prices)
        scores = np.where(np.abs(scores) < 1e-11 * unit, 0.0, scores)  # near 0, rounding would pass for an order
        ranking = tally_ranking(
            tally,
            np.where(tally.is_judged | self.rules.is_named | is_named, np.clip(scores, *self.bounds), np.nan),
            *self._notes,
            group=self._objective_and_groups[1],
            method=self.method,
            backend=backend,
            solver=solver,
            status="feasible" if prices is None else "optimal",
            sense="min",
            objective=objective,
            bound=0.0 if prices is None else objective,
            scale=tally.scale,
            **kept,
            **fields,
        )
        return ranking.with_notes(*newcomer_notes(tally, ranking))

    @property
    def _unit(self) -> float:
        return self.quadratic.unit

    def _value(self, scores: Floats) -> float:
        return self._objective.value(scores - (0 if self.deviation else scores.mean()))

    @cached_property
    def _objective(self) -> Quadratic | HuberSum:
        if self._parameters.threshold is None:
            return self.quadratic
        pairs = merged_pairs(self._weighted_pairs("The squared loss forms no pairs."), len(self.items))
        return objective.with_huber(self.separation, self.tally, pairs, self._parameters)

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
        if not self._pair_rules:
            return objective.by_judges(self.tally, self._say, self.direction)
        instead = "Without confidence by intensity, categories or a function, the default route forms no pairs."
        return objective.by_pairs(self.tally, self._weighted_pairs(instead), self.direction)

    @cached_property
    def _anchoring(self) -> Anchoring:
        return Anchoring(self.quadratic.flat_group, self.tally.level, self._constraints)
