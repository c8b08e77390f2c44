"""Kemeny's rule: the order that goes against the fewest of the judges' pairs."""

import math
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Unpack

import numpy as np
import pandas as pd

from rankopt.arrays import Codes, Floats
from rankopt.errors import InputError, SolverError, TooLargeError, counted, quoted
from rankopt.instances import Comparisons, Instance
from rankopt.models.groups import connected_groups, group_report
from rankopt.models.locks import EarlierRanking, Lock, Locks
from rankopt.models.model import Request
from rankopt.models.optimization import formulas, kemeny_forms
from rankopt.models.optimization.confidence import EqualSay
from rankopt.models.optimization.forms import CvxpyForm, Evaluation, PyomoForm, StatedModel
from rankopt.models.optimization.formulas import Mathematics, Size
from rankopt.models.optimization.order_constraints import OrderConstraints, Quota
from rankopt.models.options import number, whole_number
from rankopt.models.panel import Panel, PanelOptions
from rankopt.models.preferences import preferences
from rankopt.models.ranking import Ranking
from rankopt.progress import progress
from rankopt.solvers.budget import Budget
from rankopt.solvers.catalog import ProblemClass
from rankopt.solvers.ordering.problem import OrderingProblem, Outcome

if TYPE_CHECKING:
    from rankopt.solvers.ordering.optima import Optima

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
        equal_say: Give each ``"vote"`` or each ``"judge"`` the same say. By default each pair has the same.
        locks: Pairs (above, below), or triples with the least number of ranks between them.
        lock_to: An earlier ranking to keep, while other items find their places.
        positions: By item, its rank or the best and worst rank allowed.
        quotas: How many of a group may be in the top k, as :class:`Quota` objects.
        optima: List up to this many optima, say whether there is only one, and give each item's range among them.
        options: Default votes and age, as for :class:`~rankopt.models.panel.Panel`.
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
        equal_say: EqualSay | None = None,
        locks: Iterable[Lock] = (),
        lock_to: "EarlierRanking | None" = None,
        positions: Mapping[Hashable, tuple[int, int] | int] | None = None,
        quotas: Iterable[Quota] = (),
        optima: int = 0,
        **options: Unpack[PanelOptions],
    ) -> None:
        if tie_cost is not None and not ties:
            raise InputError("A tie cost has no use unless the consensus may have ties (--ties).")
        if options.get("control_judges") and not ties:
            raise InputError(
                "Control judges tie every pair, which costs Kemeny nothing unless it may tie too (--ties)."
            )
        self.panel, self.equal_say, self.ties = Panel(data, **options), equal_say, bool(ties)
        self.tie_cost = 0.5 if tie_cost is None else number(tie_cost, "The tie cost", most=1)
        self.optima = whole_number(optima, "The number of optima to list", most=MAX_OPTIMA)
        self.locks = Locks.of(data.items, locks, lock_to)
        self._notes = [*self.panel.notes, *self.locks.notes, *self.locks.check(allows_ties=self.ties)]
        self.constraints = OrderConstraints.of(self.locks, positions, quotas, self.panel.is_judged, self.ties)
        self.items = self.constraints.items
        if self.ties and len(self.items) > MAX_ITEMS_WITH_TIES:
            raise TooLargeError(f"Kemeny with ties takes at most {MAX_ITEMS_WITH_TIES} items, not {len(self.items):,}.")
        self._is_maximised = isinstance(data, Comparisons) and data.sense == "max"

    @cached_property
    def problem(self) -> OrderingProblem:
        """The prices of the precedences, and the side constraints as rows over them."""
        wins, ties = preferences(self.panel, self.equal_say)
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
        return CvxpyForm(self, *kemeny_forms.in_cvxpy(self.problem, len(self.items)))

    def to_pyomo(self) -> PyomoForm:
        """State the textbook integer program in Pyomo. ``form.problem.before[a, b]`` says that a comes before b."""
        self._refuse_if_large()
        return PyomoForm(self, kemeny_forms.in_pyomo(self.problem, self.items.tolist()))

    def _solve(self, request: Request) -> Ranking:
        budget, notes = request.budget, list[str]()
        if request.backend != "highspy":
            self._refuse_if_large()
        start = self.constraints.start(self.problem, budget)
        outcome = None if request.backend == "highspy" else self._by_textbook(request, start, notes)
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
            return self._with_optima(ranking, outcome, budget)

    def _search(self, budget: Budget, start: Codes | None) -> Outcome:
        from rankopt.solvers.ordering.solve import solve_ordering

        def show(cost: float, bound: float) -> None:
            gap = f"{(cost - bound) / (self._reported(cost) or 1):.3%}" if cost < np.inf else "unknown"
            progress.info("Best %.10g, bound %.10g, gap %s", self._reported(cost), self._reported(bound), gap)

        return solve_ordering(self.problem, budget, start, show)

    def _by_textbook(self, request: Request, start: Codes | None, notes: list[str]) -> Outcome:
        """A solver's order, with the bound that our own search can confirm, or failing that, does not refute."""
        scores, report = self._run_stated(request)
        own, problem = self._search(request.budget, start), self.problem
        if scores is None:
            if own.position is not None:
                raise SolverError(f"The solver {request.solver} calls the model infeasible, but it is not.")
            return replace(own, is_proven=True)
        position = self._positions(scores)
        cost = problem.cost(position)
        best_known = cost if own.position is None else min(cost, problem.cost(own.position))
        slack = max(problem.tolerance, 1e-9 * abs(cost))
        if report.claim == "optimal" and best_known < cost - slack:
            notes.append(
                f"{request.solver} called its order optimal, but one reaches {self._reported(best_known):.10g}."
            )
        elif best_known < cost - slack:
            notes.append(f"The default route, run as a check, reached {self._reported(best_known):.10g}.")
        is_credible = report.bound is not None and report.bound <= best_known + slack
        bound = max(own.bound, report.bound or 0.0) if is_credible else own.bound
        return Outcome(position, bound, bound >= cost - slack, report.iterations or 0)

    def _ranking_of(self, scores: Floats, backend: str) -> Ranking:
        position, budget = self._positions(scores), Budget(self.default_time_limit)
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
        panel, position = self.panel, outcome.position[: len(self.items)]
        scores = np.full(len(panel.data.items), np.nan)
        scores[self._codes] = len(scores) - 1 - np.searchsorted(np.sort(position), position)
        objective = self._reported(self.problem.cost(outcome.position))
        binding = self.locks.rows.slack(scores) <= (0 if self.ties else np.maximum(1 - self.locks.rows.gap, 0))
        groups, group_notes = group_report(panel.data.items, connected_groups(panel), panel.is_judged)
        return Ranking.from_scores(
            panel.data.items,
            scores,
            panel.data.votes_per_item,
            listing=self.locks.listing(binding),
            method=self.method,
            backend=backend,
            solver=solver,
            status="optimal" if outcome.is_proven else "feasible",
            sense="max" if self._is_maximised else "min",
            objective=objective,
            bound=objective if outcome.is_proven else self._reported(outcome.bound),
            iterations=outcome.nodes,
            scale=panel.scale,
            notes=(*self._notes, *group_notes, *([] if self.optima else self._free_swap_notes(outcome.position))),
            locks=self.locks.table(binding, None),
            **groups,
        )

    def _free_swap_notes(self, position: Codes) -> list[str]:
        order = np.argsort(position[: len(self.items)], kind="stable")
        upper, lower, problem = order[:-1], order[1:], self.problem
        is_free = (np.abs(problem.margin[upper, lower]) <= problem.tolerance) & ~problem.forced[upper, lower]
        is_alone = np.bincount(position)[position] == 1
        free = []
        for a, b in np.column_stack([upper, lower])[is_free & is_alone[upper] & is_alone[lower]]:
            swapped = position.copy()
            swapped[[a, b]] = position[[b, a]]
            if all(count.holds(swapped) for count in problem.counts):
                free.append(f"{quoted(self.items[a])} and {quoted(self.items[b])}")
        more = f", or {counted(len(free) - 1, 'other pair')} of neighbours," if len(free) > 1 else ""
        note = "costs nothing: the data does not settle their order, the search did. --optima N lists such rankings."
        return [f"Swapping {free[0]}{more} {note}"] if free else []

    def _with_optima(self, ranking: Ranking, outcome: Outcome, budget: Budget) -> Ranking:
        if not self.optima:
            return ranking
        if outcome.position is None or not outcome.is_proven:
            return ranking.with_notes("No optima are listed, since none was proven.")
        from rankopt.solvers.ordering.optima import list_optima

        found = list_optima(self.problem, outcome.position, len(self.items), self.optima, budget)
        index = self.items.rename("item")
        spread = pd.DataFrame({"best_rank": found.earliest + 1, "worst_rank": found.latest + 1}, index)
        facts = {
            "unique": found.is_unique,
            "all_optima_listed": found.is_complete,
            "ranges_proven": found.is_range_proven,
        }
        return replace(
            ranking,
            optima=pd.DataFrame(found.solutions + 1, columns=index).rename_axis("optimum"),
            extra=spread.reindex(ranking.ranks.index).apply(lambda ranks: ranks.fillna(ranking.ranks)).astype(int),
            details=facts,
        ).with_notes(_optima_note(found))

    def _reported(self, cost: float) -> float:
        value = self._total - cost if self._is_maximised else max(cost, 0.0)
        return float(f"{value:.13g}") if value % 1 else value  # so that a sum of tenths reads as tenths

    @cached_property
    def _codes(self) -> Codes:
        return self.panel.data.items.get_indexer(self.items)

    def _refuse_if_large(self) -> None:
        if (size := len(self.items)) > (limit := MAX_TEXTBOOK_ITEMS[self.ties]):
            raise TooLargeError(
                f"The textbook model has a row for each triple of items, and takes at most {limit} items, "
                f"not {size:,}. The default route (--backend auto) adds only the rows that it needs."
            )


def _optima_note(found: "Optima") -> str:
    number = len(found.solutions)
    if found.is_complete:
        return "The optimum is unique." if found.is_unique else f"There are {number:,} optima."
    if found.is_range_proven:
        return f"There are more optima than the {number:,} listed. The best and worst ranks hold for all of them."
    return f"Time ran out with {number:,} of the optima listed. The best and worst ranks hold for those found."
