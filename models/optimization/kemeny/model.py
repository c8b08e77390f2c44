"""Kemeny's rule: the order that goes against the fewest of the judges' pairs."""

import math
from collections.abc import Hashable, Iterable, Mapping
from functools import cached_property
from typing import Any, ClassVar, Unpack

import numpy as np

from rankopt.arrays import Codes, Floats
from rankopt.errors import InputError, SolverError, TooLargeError
from rankopt.instances import Comparisons, Instance
from rankopt.models.groups import connected_groups
from rankopt.models.model import Request
from rankopt.models.optimization import formulas
from rankopt.models.optimization.forms import CvxpyForm, Evaluation, PyomoForm, StatedModel
from rankopt.models.optimization.formulas import Mathematics, Size
from rankopt.models.optimization.kemeny import textbook
from rankopt.models.optimization.kemeny.check import checked_outcome
from rankopt.models.optimization.kemeny.optima import free_swap_notes, with_optima
from rankopt.models.optimization.order_constraints import OrderConstraints, Quota
from rankopt.models.options import number, switch, whole_number
from rankopt.models.ranking import Ranking
from rankopt.models.results import tally_ranking
from rankopt.models.rules.locks import EarlierRanking, Lock, Locks
from rankopt.models.votes.preferences import preferences
from rankopt.models.votes.say import EqualSay
from rankopt.models.votes.tally import Tally, TallyOptions
from rankopt.progress import progress
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.ordering.problem import OrderingProblem, Outcome
from rankopt.solvers.runners.catalog import ProblemClass

#: The most items for the textbook model, whose rows grow as n³, without and with ties.
MAX_TEXTBOOK_ITEMS = {False: 120, True: 80}
MAX_ITEMS_WITH_TIES = 500
MAX_OPTIMA = 100_000


class Kemeny(StatedModel):
    r"""Kemeny's rule.

    .. math:: \min_\pi \sum_{i \text{ after } j \text{ in } \pi} W_{ij}

    Here :math:`W_{ij}` is the weight of the judges who put i strictly above j. An item's score is n − rank.

    Args:
        data: Ratings, ballots or comparisons.
        ties: Let the consensus have ties.
        tie_cost: With ties, the cost of a pair that is tied by the judge or the consensus, but not both; ½ by default.
        optima: List up to this many optima, say whether there is only one, and give each item's range among them.
        equal_say: Give each ``"vote"`` or each ``"judge"`` the same say. By default each pair has the same.
        locks: Pairs (above, below), or triples with the least number of ranks between them.
        lock_to: An earlier ranking to keep, while other items find their places.
        positions: By item, its rank or the best and worst rank allowed.
        quotas: How many of a group may be in the top k, as :class:`Quota` objects.
        options: Default votes and age, as for :class:`~rankopt.models.votes.tally.Tally`.
    """

    method = "kemeny"
    routes: ClassVar[Mapping[str, tuple[str, ...] | ProblemClass]] = {
        "highspy": ("highs",),
        "cvxpy": "MILP",
        "pyomo": "MILP",
    }
    default_time_limit = 60.0

    def __init__(
        self,
        data: Instance,
        *,
        ties: bool = False,
        tie_cost: float | None = None,
        optima: int = 0,
        equal_say: EqualSay | None = None,
        locks: Iterable[Lock] = (),
        lock_to: "EarlierRanking | None" = None,
        positions: Mapping[Hashable, tuple[int, int] | int] | None = None,
        quotas: Iterable[Quota] = (),
        **options: Unpack[TallyOptions],
    ) -> None:
        ties = switch(ties, "ties")
        if tie_cost is not None and not ties:
            raise InputError("A tie cost has no use unless the consensus may have ties (--ties).")
        if options.get("control_judges") and not ties:
            raise InputError(
                "Control judges tie every pair, which costs Kemeny nothing unless it may tie too (--ties)."
            )
        self.tally, self.equal_say, self.ties = Tally(data, orders_only=True, **options), equal_say, ties
        self.tie_cost = 0.5 if tie_cost is None else number(tie_cost, "The tie cost", most=1)
        self.optima = whole_number(optima, "The number of optima to list", most=MAX_OPTIMA)
        self.locks = Locks.of(data.items, locks, lock_to)
        self._notes = [*self.locks.notes, *self.locks.check(allows_ties=self.ties)]
        self.constraints = OrderConstraints.of(self.locks, positions, quotas, self.tally.is_judged, self.ties)
        self.items = self.constraints.items
        if self.ties and len(self.items) > MAX_ITEMS_WITH_TIES:
            raise TooLargeError(f"Kemeny with ties takes at most {MAX_ITEMS_WITH_TIES} items, not {len(self.items):,}.")
        self._is_maximised = isinstance(data, Comparisons) and data.sense == "max"

    @cached_property
    def problem(self) -> OrderingProblem:
        """The prices of the precedences, and the side constraints as rows over them."""
        wins, ties = preferences(self.tally, self.equal_say)
        if len(self.items) < len(wins):
            wins, ties = (table[np.ix_(self._codes, self._codes)] for table in (wins, ties))
        self._total = float(wins.sum())
        if not self.ties:
            return self.constraints.problem(np.ascontiguousarray(wins.T))
        if_tied = self.tie_cost * (wins + wins.T)
        return self.constraints.problem(wins.T + self.tie_cost * ties - if_tied, float(if_tied.sum()) / 2)

    def mathematics(self) -> Mathematics:
        problem = self.problem
        rows = math.comb(problem.size, 2) + math.perm(problem.size, 3) // (1 if self.ties else 3)
        size = Size(len(self.items), math.perm(problem.size, 2), rows + len(self.locks) + len(problem.counts))
        return formulas.kemeny(size, self.tie_cost if self.ties else None, bool(self.locks), bool(problem.counts))

    def prepare(self) -> None:
        _ = self.problem

    def for_export(self) -> Any:
        model = super().for_export()
        if self._is_maximised:
            model.disagreement.deactivate()
            model.agreement = type(model.disagreement)(expr=self._total - model.disagreement.expr, sense=-1)
        return model

    def _evaluate(self, scores: Floats) -> Evaluation:
        """Only the order of the scores counts. The violation is 1 if any constraint fails."""
        position = self._with_cut_lines(np.searchsorted(np.sort(-scores), -scores))
        is_feasible = self.problem.admits(position) and not np.isnan(scores).any()
        objective = self._reported(self.problem.cost(position))
        return Evaluation(objective, float(not is_feasible), "max" if self._is_maximised else "min")

    def _with_cut_lines(self, ahead: Codes) -> Codes:
        """Positions for the whole problem, from the number of items that are ahead of each."""
        return np.append(2 * ahead + 1, 2 * np.array(self.constraints.tops, dtype=np.int64))

    def to_cvxpy(self) -> CvxpyForm:
        """State the textbook integer program in cvxpy. ``form.problem.var_dict["before"]`` holds the precedences."""
        self._refuse_if_large()
        return CvxpyForm(self, *textbook.in_cvxpy(self.problem, len(self.items)))

    def to_pyomo(self) -> PyomoForm:
        """State the textbook integer program in Pyomo. ``form.problem.before[a, b]`` says that a comes before b."""
        self._refuse_if_large()
        return PyomoForm(self, textbook.in_pyomo(self.problem, self.items.tolist()))

    def _solve(self, request: Request) -> Ranking:
        budget = request.budget
        if request.backend != "highspy":
            self._refuse_if_large()
        start = self.constraints.start(self.problem, budget)
        outcome, notes = (None, []) if request.backend == "highspy" else self._by_textbook(request, start)
        with budget.ended_by_ctrl_c():
            outcome = outcome or self._search(budget, start)
            if outcome.position is None:
                if outcome.is_proven:
                    raise self.constraints.contradiction(budget)
                raise SolverError("No order that meets the constraints was found in time. Raise --time-limit.")
            ranking = self._ranking(outcome, request.backend, request.solver).with_notes(*notes)
            if not outcome.is_proven and budget.spent:
                cause = "Interrupted" if budget.interrupted else "The time limit was reached"
                gap = (self.problem.cost(outcome.position) - outcome.bound) / (ranking.objective or 1)
                ranking = ranking.with_notes(f"{cause}: this order is within {gap:.3%} of the bound.")
            return with_optima(ranking, self.problem, outcome, self.items, self.optima, budget)

    def _search(self, budget: TimeBudget, start: Codes | None) -> Outcome:
        from rankopt.solvers.ordering.solve import solve_ordering

        def show(cost: float, bound: float) -> None:
            gap = f"{(cost - bound) / (self._reported(cost) or 1):.3%}" if cost < np.inf else "unknown"
            progress.info("Best %.10g, bound %.10g, gap %s", self._reported(cost), self._reported(bound), gap)

        return solve_ordering(self.problem, budget, start, show)

    def _by_textbook(self, request: Request, start: Codes | None) -> tuple[Outcome, list[str]]:
        scores, report = self._run_stated(request)
        position, own = None if scores is None else self._positions(scores), self._search(request.budget, start)
        return checked_outcome(self.problem, request.solver, position, report, own, self._reported)

    def _ranking_of(self, scores: Floats, backend: str) -> Ranking:
        position, budget = self._positions(scores), TimeBudget(self.default_time_limit)
        bound = self._search(budget, self.constraints.start(self.problem, budget)).bound
        is_optimal = bound >= self.problem.cost(position) - self.problem.tolerance
        ranking = self._ranking(Outcome(position, bound, is_optimal), backend, "user")
        note = "The order keeps this model's constraints. The bound is for the model without your changes."
        return ranking if is_optimal else ranking.with_notes(note)

    def _positions(self, scores: Floats) -> Codes:
        """A solver's scores as positions, cut lines included, checked against every constraint."""
        ahead = np.round(len(self.items) - 1 - scores).astype(np.int64)
        position = self._with_cut_lines(ahead)
        is_order = (np.searchsorted(np.sort(ahead), ahead) == ahead).all()
        if not is_order or np.abs(scores - scores.round()).max() > 1e-3 or not self.problem.admits(position):
            raise SolverError("The solver's answer is not an order that meets the constraints.")
        return position

    def _ranking(self, outcome: Outcome, backend: str, solver: str) -> Ranking:
        assert outcome.position is not None
        tally, position = self.tally, outcome.position[: len(self.items)]
        scores = np.full(len(tally.data.items), np.nan)
        scores[self._codes] = len(scores) - 1 - np.searchsorted(np.sort(position), position)
        objective = self._reported(self.problem.cost(outcome.position))
        binding = self.locks.rows.slack(scores) <= (0 if self.ties else np.maximum(1 - self.locks.rows.gap, 0))
        return tally_ranking(
            tally,
            scores,
            *self._notes,
            *([] if self.optima else free_swap_notes(self.problem, outcome.position, self.items)),
            group=connected_groups(tally),
            listing=self.locks.listing(binding),
            method=self.method,
            backend=backend,
            solver=solver,
            status="optimal" if outcome.is_proven else "feasible",
            sense="max" if self._is_maximised else "min",
            objective=objective,
            bound=objective if outcome.is_proven else self._reported(outcome.bound),
            iterations=outcome.nodes,
            scale=tally.scale,
            locks=self.locks.table(binding, None),
        )

    def _reported(self, cost: float) -> float:
        value = self._total - cost if self._is_maximised else max(cost, 0.0)
        return float(f"{value:.13g}") if value % 1 else value  # so that a sum of tenths reads as tenths

    @cached_property
    def _codes(self) -> Codes:
        return self.tally.data.items.get_indexer(self.items)

    def _refuse_if_large(self) -> None:
        if (size := len(self.items)) > (limit := MAX_TEXTBOOK_ITEMS[self.ties]):
            raise TooLargeError(
                f"The textbook model has a row for each triple of items, and takes at most {limit} items, "
                f"not {size:,}. The default route (--backend auto) adds only the rows that it needs."
            )
