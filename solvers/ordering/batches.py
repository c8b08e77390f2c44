"""Many small linear ordering problems at once. ``margin[q, i, j]`` is what problem q gains if i precedes j."""

import numpy as np

from rankopt.arrays import Codes, Floats, Mask
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.ordering.problem import OrderingProblem
from rankopt.solvers.ordering.solve import solve_ordering
from rankopt.solvers.permutations.listing import inverse
from rankopt.threads import on_threads, slices

#: Parts up to this size are solved side by side over their subsets; larger ones by branch and cut, one at a time.
MOST_BY_SUBSETS = 13
CELLS_AT_A_TIME = 1 << 21


def best_rankings(margin: Floats, favourite: Codes, seconds_each: float) -> tuple[Codes, Mask]:
    """Each problem's best ranking, and whether that is proven. Equal optima lean to the ranking ``favourite``."""
    size, leans = len(favourite), np.sign(favourite - favourite[:, np.newaxis])
    nudged = margin + 1e-9 * leans
    wins = np.where(nudged == 0, leans > 0, nudged > 0).sum(axis=2)
    order, is_proven = np.argsort(-wins, axis=1, kind="stable"), np.ones(len(margin), dtype=bool)
    # Where the first few beat all the rest, the problem splits. Their wins alone tell that (Landau 1953).
    is_end = np.take_along_axis(wins, order, axis=1).cumsum(axis=1) == np.arange(size)[::-1].cumsum()
    ends = np.flatnonzero(is_end) + 1
    lengths = np.diff(ends, prepend=0)
    for length in np.unique(lengths[lengths > 1]).tolist():
        problem, first = np.divmod(ends[lengths == length, np.newaxis] - length, size)
        members = order[problem, places := first + np.arange(length)]
        cells = problem[:, np.newaxis], members[:, :, np.newaxis], members[:, np.newaxis]
        if length <= MOST_BY_SUBSETS:
            parts = [nudged[tuple(each[rows] for each in cells)] for rows in _batches(len(members), length)]
            within = np.concatenate(list(on_threads(_by_subsets, parts)))
        else:
            within, proven = _by_branch_and_cut(margin[cells], seconds_each)
            is_proven[problem[~proven]] = False
        order[problem, places] = np.take_along_axis(members, within, axis=1)
    return inverse(order), is_proven


def _batches(count: int, size: int) -> list[slice]:
    return slices(count, max(CELLS_AT_A_TIME // (size << size), 1))


def _by_subsets(margin: Floats) -> Codes:
    """A set's gain is the most, over its members, of putting that one first within the set."""
    count, size = margin.shape[:2]
    over, sets = np.zeros((size, 1 << size, count)), np.arange(1 << size)
    for other in range(size):
        over[:, 1 << other : 2 << other] = over[:, : 1 << other] + margin[:, :, other].T[:, np.newaxis]
    gain, sizes = np.full((1 << size, count), -np.inf), np.bitwise_count(sets)
    gain[0] = 0
    for layer in (sets[sizes == each] for each in range(size)):
        for thing in range(size):
            rest = layer[layer & (1 << thing) == 0]
            gain[rest | (1 << thing)] = np.maximum(gain[rest | (1 << thing)], gain[rest] + over[thing, rest])
    things, problems = np.arange(size)[:, np.newaxis], np.arange(count)
    left, order = np.full(count, (1 << size) - 1), []
    for _ in range(size):
        rest = left & ~(1 << things)
        order.append(np.where(rest < left, gain[rest, problems] + over[things, rest, problems], -np.inf).argmax(axis=0))
        left = rest[order[-1], problems]
    return np.transpose(order)


def _by_branch_and_cut(margin: Floats, seconds_each: float) -> tuple[Codes, Mask]:
    orders, is_proven = [], []
    for own in margin:
        problem = OrderingProblem(np.maximum(-own, 0), np.zeros(own.shape, dtype=bool))
        found = solve_ordering(problem, TimeBudget(seconds_each))
        orders.append(np.arange(len(own)) if found.position is None else np.argsort(found.position))
        is_proven.append(found.is_proven)
    return np.array(orders), np.array(is_proven)
