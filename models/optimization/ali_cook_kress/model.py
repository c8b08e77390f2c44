"""Ali-Cook-Kress: the scores whose differences are closest, in absolute value, to those of the judges."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar, Unpack

import numpy as np

from rankopt.arrays import Floats
from rankopt.errors import InputError, SolverError, TooLargeError, counted
from rankopt.instances import Instance
from rankopt.models.groups import Anchoring
from rankopt.models.model import Request
from rankopt.models.optimization import formulas
from rankopt.models.optimization.ali_cook_kress.terms import merged_terms
from rankopt.models.optimization.close_rankings.model import CloseRankings
from rankopt.models.optimization.close_rankings.routes import POLISH_REACH
from rankopt.models.optimization.forms import CvxpyForm, Evaluation, PyomoForm, StatedModel
from rankopt.models.optimization.formulas import Mathematics, Size
from rankopt.models.optimization.score_rows import add_rows_in_pyomo, rows_in_cvxpy
from rankopt.models.options import listed_option, switch
from rankopt.models.ranking import Ranking
from rankopt.models.results import newcomer_notes, tally_ranking
from rankopt.models.rules.locks import EarlierRanking, Lock, Locks
from rankopt.models.tiers import tiers_ordered_by, with_exact_ties
from rankopt.models.votes.confidence import Confidence, pair_rules, weighted_pairs
from rankopt.models.votes.say import EqualSay, say_of_judges
from rankopt.models.votes.tally import Tally, TallyOptions
from rankopt.progress import progress
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.deviations.canonical import centre
from rankopt.solvers.deviations.min_cut import MAX_TOTAL_WEIGHT, descend_by_cuts, weight_step
from rankopt.solvers.deviations.problem import PROOF, Circulation, Deviations
from rankopt.solvers.runners.catalog import ProblemClass
from rankopt.solvers.runners.report import wrongly_infeasible

#: The most merged terms for the textbook LP, which has two rows for each.
MAX_STATED_TERMS = 50_000
#: A long path of items takes a cut for each grid step of its length. Past this many, ``auto`` turns to the dual LP.
MANY_CUTS = 300

_NO_GRID = "the judges' differences and the locks' gaps are not all multiples of one step"


class AliCookKress(StatedModel):
    r"""The model of Ali, Cook and Kress (1986): a median where Close Rankings takes a mean.

    .. math:: \min_x \sum_u \sum_{i<j} R \, |D - (x_i - x_j)|

    Here :math:`D = w_{ui} - w_{uj}` and :math:`R = s_u r_{ui} r_{uj}`. Every route returns the same optimum.

    Args:
        data: The votes.
        refine: Rank the items of each tier by Close Rankings. Their scores stay equal.
        integer: Return an optimum on the grid of the data: whole numbers, if its differences and gaps are whole.
        confidence: A further factor on R: ``"intensity"`` (|D| / c), ``"categories"`` (how many the two items share),
            a function from a table of pairs to one factor each, or a list of these.
        equal_say: Give each ``"vote"`` or each ``"judge"`` the same say. By default each pair has the same.
        locks: Pairs (above, below), or triples with the least gap between their scores.
        lock_to: An earlier ranking to keep, while other items find their places.
        options: Normalization, default votes and age, as for :class:`~rankopt.models.votes.tally.Tally`.
    """

    method = "ali-cook-kress"
    routes: ClassVar[Mapping[str, tuple[str, ...] | ProblemClass]] = {
        "native": ("min-cut",),
        "highspy": ("highs",),
        "cvxpy": "LP",
        "pyomo": "LP",
    }

    def __init__(
        self,
        data: Instance,
        *,
        refine: bool = False,
        integer: bool = False,
        confidence: Confidence | None = None,
        equal_say: EqualSay | None = None,
        locks: Iterable[Lock] = (),
        lock_to: "EarlierRanking | None" = None,
        **options: Unpack[TallyOptions],
    ) -> None:
        self.tally, self.items = Tally(data, **options), data.items
        locks = listed_option(locks, "locks")  # refining reads them again
        self.refine, self.integer = switch(refine, "refine"), switch(integer, "integer")
        self.locks = Locks.of(self.items, locks, lock_to)
        self._rules = pair_rules(confidence, self.tally.ratings)
        self._say = say_of_judges(self.tally, equal_say)
        self._notes = [*self.locks.notes, *self.locks.check()]
        self._close_options: dict[str, Any] = {"confidence": confidence, "equal_say": equal_say, **options}
        self._close_options |= {"locks": locks, "lock_to": lock_to}

    @cached_property
    def terms(self) -> Deviations:
        """The objective, with the pairs that ask for the same difference of the same two items merged."""
        instead = "Close Rankings (--method close-rankings) forms no pairs."
        return merged_terms(weighted_pairs(self.tally, self._say, self._rules, instead), self.locks.rows)

    def mathematics(self) -> Mathematics:
        items, terms = len(self.items), len(self.terms)
        return formulas.ali_cook_kress(Size(items, items + 2 * terms, terms + len(self.locks)), bool(self.locks))

    def prepare(self) -> None:
        _ = self.terms

    def _evaluate(self, scores: Floats) -> Evaluation:
        x = np.where(np.isnan(scores) & ~self.tally.is_judged, 0, scores)
        return Evaluation(self.terms.value(x), self.locks.rows.violation(x) / self.terms.unit)

    def to_cvxpy(self) -> CvxpyForm:
        r"""State the model in cvxpy.

        .. math:: \min \sum_t R_t \, |D_t - (x_{i_t} - x_{j_t})| \quad \text{s.t. } x_a \ge x_b + \text{gap}
        """
        self._refuse_if_large()
        import cvxpy as cp

        terms = self.terms
        score = cp.Variable(len(self.items), name="score")
        deviation = terms.target - (score[terms.first] - score[terms.second])
        objective = cp.Minimize(terms.weight @ cp.abs(deviation) if len(terms) else 0)
        constraints = rows_in_cvxpy(score, self.locks.rows, self._anchoring)
        return CvxpyForm(self, cp.Problem(objective, constraints), score)

    def to_pyomo(self) -> PyomoForm:
        """State the model in Pyomo, with each deviation split into the parts ``over`` and ``under`` the judge's."""
        self._refuse_if_large()
        import pyomo.environ as pyo

        terms = self.terms
        model = pyo.ConcreteModel("Ali-Cook-Kress")
        model.item, model.term = pyo.Set(initialize=self.items.tolist()), pyo.Set(initialize=range(len(terms)))
        model.score = pyo.Var(model.item)
        model.over, model.under = pyo.Var(model.term, bounds=(0, None)), pyo.Var(model.term, bounds=(0, None))
        x, over, under = list(model.score.values()), model.over, model.under
        model.distance = pyo.Objective(expr=pyo.quicksum(terms.weight[t] * (over[t] + under[t]) for t in model.term))
        model.deviation = pyo.Constraint(
            model.term, rule=lambda _, t: x[terms.first[t]] - x[terms.second[t]] - over[t] + under[t] == terms.target[t]
        )
        add_rows_in_pyomo(model, self.locks.rows, self._anchoring)
        return PyomoForm(self, model)

    def _auto_route(self, needs_iterative: bool) -> tuple[str, str]:
        return ("native", "min-cut") if self.terms.step and self._weight_step else ("highspy", "highs")

    def _solve(self, request: Request) -> Ranking:
        grid, budget, backend, solver = self._grid, request.budget, request.backend, request.solver
        if backend in ("cvxpy", "pyomo"):
            x, dual, iterations = self._solve_stated(request)
        else:
            x, dual, backend, solver = self._solve_directly(backend, request.is_auto, budget)
            iterations = budget.iterations
        if dual is not None:
            x = centre(self.terms.optima(dual), x, 1e-12 * max(self.terms.unit, np.abs(x).max()))
        scores = self._anchoring.placed(x, self.terms.unit)
        if grid is not None:
            # Rounding all scores alike keeps every difference constraint on the grid, and so keeps an optimum optimal.
            # The odd threshold is one that no score lies on, so that rounding errors cannot split a tie.
            scores = np.floor(scores / grid + 0.5 + np.pi * 1e-7) * grid
        ranking = self._ranking(scores, dual, backend, solver, iterations=iterations)
        if ranking.status != "optimal":
            reason = "ran out of time" if budget.spent else "did not reach a proof"
            ranking = ranking.with_notes(f"{solver} {reason}: these scores keep the locks, but are not proven optimal.")
        return self._refined(ranking, budget)

    def _solve_directly(
        self, backend: str, is_auto: bool, budget: TimeBudget
    ) -> tuple[Floats, Circulation | None, str, str]:
        """Feasible scores, their proof if there is one, and the backend and solver that found them."""
        if backend == "native":
            if self.terms.step is None:
                raise InputError(f"min-cut needs a grid, and {_NO_GRID}. Use --backend highspy.")
            if self._weight_step is None:
                raise InputError(
                    "min-cut needs weights that are multiples of one unit, and in all at most "
                    f"{MAX_TOTAL_WEIGHT:,} of it. Use --backend highspy."
                )
            budget.max_iterations = MANY_CUTS if is_auto else None
            x, dual = descend_by_cuts(self.terms, self.terms.step, self._weight_step, self._anchoring.level, budget)
            budget.max_iterations = None
            if dual is not None or budget.spent:
                return x, dual, "native", "min-cut"
        from rankopt.solvers.deviations.dual_lp import solve_dual

        progress.info("Solving with highs")
        try:
            return *solve_dual(self.terms, budget), "highspy", "highs"
        except SolverError:
            if backend != "native":
                raise
            return x, None, "native", "min-cut"

    def _solve_stated(self, request: Request) -> tuple[Floats, Circulation | None, int | None]:
        """The textbook LP. Its answer is moved onto the exact optima only if it lies next to them."""
        from rankopt.solvers.deviations.dual_lp import circulation_near

        x, report = self._run_stated(request)
        if x is None:
            raise wrongly_infeasible(request.solver)
        reach = POLISH_REACH * self.terms.unit
        if (dual := circulation_near(self.terms, x, reach, TimeBudget())) is not None:
            exact = self.terms.optima(dual).repaired(x)
            if np.abs(exact - x).max() <= reach and self.terms.is_proven(exact, dual):
                return exact, dual, report.iterations
        return self.locks.rows.repaired(x), None, report.iterations

    def _ranking_of(self, scores: Floats, backend: str) -> Ranking:
        terms, grid = self.terms, self._grid
        if (violation := self.locks.rows.violation(scores)) > POLISH_REACH * terms.unit:
            raise SolverError(f"These scores break a lock by {violation:.3g}.")
        if grid is not None:
            raise InputError("integer=True applies to solve(). In your own solve, state it as a constraint instead.")
        optimum, dual, _, _ = self._solve_directly(self._auto_route(False)[0], True, TimeBudget())
        optima = terms.optima(dual) if dual is not None and terms.is_proven(optimum, dual) else None
        if optima is not None and optima.violation(scores) <= 1e-6 * terms.unit:  # keep the user's choice of optimum
            return self._refined(self._ranking(optima.repaired(scores), dual, backend, "user"), TimeBudget())
        ranking = self._ranking(self.locks.rows.repaired(scores), None, backend, "user")
        if optima is not None:
            note = "The scores keep this model's locks. The bound is its optimum without your changes."
            ranking = replace(ranking, bound=terms.value(optimum)).with_notes(note)
        return self._refined(ranking, TimeBudget())

    def _ranking(self, scores: Floats, dual: Circulation | None, backend: str, solver: str, **fields: Any) -> Ranking:
        """The result for feasible scores, which is optimal only if the circulation proves these very scores so."""
        terms, tally, locks = self.terms, self.tally, self.locks
        scores = with_exact_ties(scores, 1e-12 * terms.unit + 1e-15 * np.abs(scores).max())
        prices = dual.prices if dual is not None and terms.is_proven(scores, dual) else None
        objective = terms.value(scores)
        if prices is not None and dual is not None:  # free of the rounding in the scores: exact on whole numbers
            objective = max(float((terms.target * dual.flow).sum() + locks.rows.gap @ prices), 0.0)
        binding = locks.rows.slack(scores) <= PROOF * max(terms.unit, np.abs(scores).max())
        return tally_ranking(
            tally,
            np.where(tally.is_judged | locks.is_locked, scores, np.nan),
            *self._notes,
            group=terms.group,
            listing=locks.listing(binding),
            method=self.method,
            backend=backend,
            solver=solver,
            status="feasible" if prices is None else "optimal",
            sense="min",
            objective=objective,
            bound=min(terms.bound_by_pairs(), objective) if prices is None else objective,
            scale=tally.scale,
            locks=locks.table(binding, prices),
            details={"terms": len(terms), "grid_step": terms.step},
            **fields,
        )

    def _refined(self, ranking: Ranking, budget: TimeBudget) -> Ranking:
        """Order each tier by Close Rankings, if that was asked for, and add the notes that depend on the order."""
        tiers, scored = ranking.ranks[ranking.scores.notna()].nunique(), int(ranking.scores.count())
        summary = f"The {counted(scored, 'item')} fall into {counted(tiers, 'tier')} of equal score"
        if not self.refine:
            notes = [f"{summary}. --refine orders each tier by Close Rankings."] * (2 * tiers <= scored)
            return ranking.with_notes(*notes, *newcomer_notes(self.tally, ranking))
        if tiers < scored:
            limit = None if budget.time_limit is None else budget.seconds_left
            close = CloseRankings(self.tally.data, **self._close_options).solve(time_limit=limit)
            caveat = "" if close.status == "optimal" else ", which stopped short of its optimum"
            ranking = tiers_ordered_by(ranking, close).with_notes(f"{summary}, ordered by Close Rankings{caveat}.")
        else:
            ranking = ranking.with_notes("No two scores are equal, so there is nothing to refine.")
        return ranking.with_notes(*newcomer_notes(self.tally, ranking))

    @cached_property
    def _grid(self) -> float | None:
        """The step to which ``integer`` rounds the scores."""
        if not self.integer:
            return None
        if (step := self.terms.step) is None:
            raise InputError(f"There is no integer optimum to give: {_NO_GRID}. Round the scores first.")
        return 1.0 if step.is_integer() else step

    @cached_property
    def _weight_step(self) -> float | None:
        return weight_step(self.terms)

    @cached_property
    def _anchoring(self) -> Anchoring:
        return Anchoring(self.terms.group, self.tally.level, self.locks.rows)

    def _refuse_if_large(self) -> None:
        if len(self.terms) > MAX_STATED_TERMS:
            raise TooLargeError(
                f"The textbook LP would have {len(self.terms):,} terms, past its limit of {MAX_STATED_TERMS:,}. "
                "The default route (--backend auto) solves the same model."
            )
