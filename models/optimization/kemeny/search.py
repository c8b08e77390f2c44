"""Kemeny's branch and cut as the model runs it: from where it starts, when it stops, and what it is told of."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from rankopt.arrays import Codes, Floats
from rankopt.errors import SolverError
from rankopt.models.optimization.kemeny import feasibility
from rankopt.models.optimization.kemeny.added_rows import AddedRows
from rankopt.models.optimization.kemeny.check import relative_gap, told_gap
from rankopt.models.rules.rule import RuleRows
from rankopt.models.rules.rule_set import RuleSet
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.ordering.problem import OrderingProblem, Outcome
from rankopt.solvers.ordering.side import number_ahead


@dataclass(frozen=True)
class Search:
    problem: OrderingProblem
    rules: RuleSet
    added: Sequence[AddedRows]
    added_rows: Sequence[RuleRows]
    reported: Callable[[float], float]  #: from a cost to the objective that the user sees

    def start(self, given: Floats | None, budget: TimeBudget) -> Codes | None:
        """Positions to begin from, near any ``given`` scores. Raises if the constraints are seen to conflict."""
        problem = self.problem
        if given is not None:
            given = np.where(np.isnan(given), -np.inf, given)
            for position in ahead_by(given), np.argsort(problem.sorted_by(given)):
                if problem.admits(position):
                    return position
        if not problem.has_side:
            return None
        start = feasibility.starting_order(problem, self.rules, self.added_rows, budget)
        if feasibility.locks_defy_ranks(self.rules) or (start is None and not problem.allows_ties):
            raise feasibility.conflict(self.rules, self.added, budget)
        return None if start is None else np.argsort(start)

    def run(self, budget: TimeBudget, start: Codes | None) -> Outcome:
        """The answer is never worse than positions to ``start`` from that keep the constraints."""
        from rankopt.solvers.ordering.solve import solve_ordering

        problem, order = self.problem, None if start is None else np.argsort(start, kind="stable")
        outcome = solve_ordering(problem, budget, order, partial(told_gap, self.reported, budget))
        if start is None or outcome.is_proven or not problem.admits(start):
            return outcome
        is_better = outcome.position is not None and problem.cost(outcome.position) <= problem.cost(start)
        return outcome if is_better else replace(outcome, position=start)

    def gap(self, cost: float, bound: float) -> float:
        return relative_gap(cost, bound, self.reported)

    def positions(self, scores: Floats) -> Codes:
        """A solver's scores, for all items or for those that take part, as positions that keep every constraint."""
        ahead = len(scores) - 1 - (scores if len(scores) == self.problem.size else scores[self.rules.codes])
        position = np.round(ahead).astype(np.int64)
        is_order = (number_ahead(position) == position).all() and np.abs(ahead - position).max() <= 1e-3
        if not is_order or not self.problem.admits(position):
            raise SolverError(
                "The solver's answer is not an order that meets the constraints. "
                "If the form is lazy, solve it through form.extended()."
            )
        return position


def ahead_by(scores: Floats) -> Codes:
    """How many items have a higher score than each."""
    return np.searchsorted(np.sort(-scores), -scores)
