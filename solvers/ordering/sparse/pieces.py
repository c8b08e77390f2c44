"""Stretches of a long order, each handed to the default route as a table of its own."""

from functools import partial

import numpy as np

from rankopt.arrays import Codes, Floats
from rankopt.progress import progress
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.deadline import unless_spent
from rankopt.solvers.ordering.problem import Outcome
from rankopt.solvers.ordering.solve import OnGap, new_search, refined, solve_ordering, take_turns
from rankopt.solvers.ordering.sparse.problem import SparseProblem
from rankopt.solvers.ordering.tree import TreeSearch

#: The tables hold at most so many cells in all, which takes about 2 GB.
MOST_CELLS = 16_000_000
#: Pieces of up to so many things are solved one after another, since each search that waits its turn holds an LP.
TINY = 20


def widest_window(sizes: Codes) -> int:
    """The longest windows into which parts of these sizes may be cut."""
    widths, sizes = np.arange(TINY, int(MOST_CELLS**0.5) + 1), sizes[sizes > TINY]
    return int(widths[np.minimum.outer(widths, sizes) @ sizes <= MOST_CELLS].max(initial=TINY))


def largest_whole(sizes: Codes) -> int:
    """The size up to which all of these parts may have tables."""
    sizes = np.sort(sizes[sizes > TINY])
    return int(sizes[np.cumsum(sizes**2) > MOST_CELLS].min(initial=sizes.max(initial=TINY) + 1)) - 1


def solve_pieces(
    problem: SparseProblem, position: Codes, pieces: list[Codes], known: Floats, budget: TimeBudget, on_gap: OnGap
) -> Outcome:
    """Reorder each piece within its own places. Its members ascend, and a bound on its regret is ``known``.

    The outcome's bound is for the pieces together. ``on_gap`` hears the regret that was saved, and that bound.
    """
    position, bounds, saved, nodes, proven = position.copy(), known.copy(), 0.0, 0, 0
    searches: dict[int, TreeSearch] = {}

    def adopt(number: int, found: Codes | None, bound: float) -> None:
        members = pieces[number]
        position[members], bounds[number] = np.sort(position[members])[found], max(known[number], bound)

    for number in np.argsort([len(members) for members in pieces], kind="stable").tolist():
        if budget.spent:
            break
        progress.info("Setting up a part of %d items", len(pieces[number]))
        table, start = problem.part(pieces[number]).dense(), np.argsort(position[pieces[number]])
        saved += table.cost(np.argsort(start))
        if table.size <= TINY:
            outcome = solve_ordering(table, budget, start)
            assert outcome.position is not None
            adopt(number, outcome.position, outcome.bound)
            saved, nodes, proven = (
                saved - table.cost(outcome.position),
                nodes + outcome.nodes,
                proven + outcome.is_proven,
            )
        elif search := unless_spent(partial(new_search, table, budget, start=start), budget):
            searches[number] = search

    def hear(cost: float, _: float) -> bool | None:
        return on_gap(saved - cost, bounds.sum() + sum(max(s.bound - known[k], 0) for k, s in searches.items()))

    take_turns(list(searches.values()), 0.0, budget, hear)
    for number, search in searches.items():
        outcome = refined(search.problem, Outcome(search.best, search.bound, search.is_proven), budget)
        adopt(number, outcome.position, outcome.bound)
        nodes, proven = nodes + search.nodes, proven + outcome.is_proven
    return Outcome(position, float(bounds.sum()), proven == len(pieces), nodes)
