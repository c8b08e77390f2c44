"""What a Kemeny result says about the other orders that are as good."""

from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from rankopt.arrays import Codes
from rankopt.errors import SolverError, counted, listed, quoted
from rankopt.models.optimization.kemeny.costs import Costs
from rankopt.models.ranking import Ranking
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.ordering.problem import OrderingProblem, Outcome
from rankopt.solvers.ordering.regrets import finest
from rankopt.solvers.ordering.side import number_ahead

if TYPE_CHECKING:
    from rankopt.solvers.ordering.optima import Optima

MOST_TRIED = 20
#: The search for another top gets half the time of the solve, but at least this.
LEAST_SECONDS = 1.0


def free_swap_notes(problem: OrderingProblem, position: Codes, items: pd.Index) -> list[str]:
    """A note on neighbours that could change places at no cost. It takes no search."""
    problem, order = finest(problem, position), np.argsort(position, kind="stable")
    upper, lower = order[:-1], order[1:]
    is_free = (np.abs(problem.margin[upper, lower]) <= problem.tolerance) & ~problem.forced[upper, lower]
    is_alone = np.bincount(position)[position] == 1
    free = np.column_stack([upper, lower])[is_free & is_alone[upper] & is_alone[lower]]
    if problem.has_side:  # each pair must be tried, which takes a pass over all the rows
        free = np.array(list(islice((pair for pair in free[:MOST_TRIED] if _can_swap(problem, position, pair)), 1)))
    if not len(free):
        return []
    more = f", or {counted(len(free) - 1, 'other pair')} of neighbours," if len(free) > 1 else ""
    note = "costs nothing: the data does not settle their order, the search did. --optima N lists such rankings."
    return [f"Swapping {quoted(items[free[0, 0]])} and {quoted(items[free[0, 1]])}{more} {note}"]


def tied_notes(costs: Costs, codes: Codes, position: Codes, items: pd.Index) -> list[str]:
    """A note on neighbours that every judge tied, and that an order without ties must part."""
    order = np.argsort(position)
    if not len(tied := np.flatnonzero(costs.are_always_tied(codes[order[:-1]], codes[order[1:]]))):
        return []
    named = listed(items[order[np.union1d(tied, tied + 1)]], 4)
    return [f"The judges always tie some neighbours that this order parts: {named}. --ties lets them share a rank."]


def other_top_notes(
    problem: OrderingProblem, position: Codes, items: pd.Index, top: int, budget: TimeBudget
) -> list[str]:
    """A note if another optimum has another winner, or another top; or if a short search could not tell."""
    if (in_top := number_ahead(position) < top).all() or not top:
        return []
    from rankopt.solvers.ordering.optima import with_another_top

    short = TimeBudget(min(budget.seconds_left, max(LEAST_SECONDS, budget.seconds_used / 2)))
    try:
        other = with_another_top(finest(problem, position), position, in_top, short)
    except SolverError:
        other, short.time_limit = None, 0
    what = "winner" if top == 1 else f"top {top}"
    if other is None:
        unknown = f"Whether another optimum has another {what} was not checked, for lack of time. --optima N tells."
        return [unknown] if short.spent else []
    now_in = number_ahead(other) < top
    gained, lost = items[now_in & ~in_top], items[in_top & ~now_in]
    change = f"brings in {listed(gained, 4)}" if len(gained) else f"leaves out {listed(lost, 4)}"
    if top == 1 and len(gained):
        change = f"puts {listed(gained, 4)} first"
    return [f"The data does not settle the {what}: another optimum {change}. --optima N lists such rankings."]


def _can_swap(problem: OrderingProblem, position: Codes, pair: Codes) -> bool:
    swapped = position.copy()
    swapped[pair] = position[pair[::-1]]
    return problem.admits(swapped) and problem.cost(swapped) <= problem.cost(position) + problem.tolerance


def with_optima(
    ranking: Ranking, problem: OrderingProblem, outcome: Outcome, items: pd.Index, most: int, budget: TimeBudget
) -> Ranking:
    """The ranking with up to ``most`` optima, and each item's best and worst rank among them all."""
    if not most:
        return ranking
    if outcome.position is None or not outcome.is_proven:
        return ranking.with_notes("No optima are listed, since none was proven.")
    from rankopt.solvers.ordering.optima import list_optima

    found = list_optima(problem, outcome.position, most, budget)
    index = items.rename("item")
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


def _optima_note(found: "Optima") -> str:
    number = len(found.solutions)
    if found.is_complete:
        return "The optimum is unique." if found.is_unique else f"There are {number:,} optima."
    if found.is_range_proven:
        return f"There are more optima than the {number:,} listed. The best and worst ranks hold for all of them."
    return f"Time ran out with {number:,} of the optima listed. The best and worst ranks hold for those found."
