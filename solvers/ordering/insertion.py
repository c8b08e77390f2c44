"""Local search by insertion: take one thing out of the order and put it back where it costs least."""

import numpy as np

from rankopt.arrays import Codes, Floats
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.ordering.problem import Count, OrderingProblem


def steered_margin(problem: OrderingProblem, margin: Floats) -> Floats:
    """Margins in which a forced pair outweighs all else that one move could gain."""
    if not problem.forced.any():
        return margin
    prohibitive = 2 * np.abs(margin).sum(axis=1).max() or 1.0
    return np.where(problem.forced, prohibitive, np.where(problem.forced.T, -prohibitive, margin))


def improved(margin: Floats, order: Codes, budget: TimeBudget, counts: tuple[Count, ...] = ()) -> Codes:
    """Make insertions until none lowers the cost. Mending a count comes before any saving."""
    order, size = order.copy(), len(order)
    position, slots = np.argsort(order), np.zeros(size + 1)
    rounding = 1e-12 * size * np.abs(margin).max()
    prohibitive = 2 * np.abs(margin).sum(axis=1).max() + 1 if counts else 0.0
    least_gain = rounding * (size if counts else 1)

    def move(thing: int) -> bool:
        if counts and budget.spent:  # with counts, one sweep can take seconds
            return False
        here = position[thing]
        # Slot k is just before the k-th thing. Each thing passed on the way down costs its margin.
        margin[thing].take(order).cumsum(out=slots[1:])
        cost = slots + prohibitive * _breaches(counts, thing, position) if counts else slots
        slot = int(cost.argmin())
        if cost[slot] >= cost[here] - least_gain:
            return False
        there = slot - (slot > here)
        if there < here:
            order[there + 1 : here + 1] = order[there:here]
        else:
            order[here:there] = order[here + 1 : there + 1]
        order[there] = thing
        between = np.arange(min(here, there), max(here, there) + 1)
        position[order[between]] = between
        return True

    while not budget.spent:
        if not sum(map(move, order.tolist() if counts else _worth_moving(margin, order, rounding))):
            break
    return order


def slot_costs(margin: Floats, order: Codes) -> Floats:
    """Row p, column q: the change of cost if the thing at position p moves just past the one at position q."""
    passed = margin.take(order, axis=0).take(order, axis=1)
    total = passed.cumsum(axis=1)
    return np.asarray(total - total.diagonal()[:, np.newaxis] - np.tril(passed))


def _worth_moving(margin: Floats, order: Codes, rounding: float) -> list[int]:
    """The things that have a better place, the greatest gain first. One vectorised look spares trying them all."""
    total = margin.take(order, axis=1).cumsum(axis=1)
    gain = total[np.arange(len(order)), np.argsort(order)] - np.minimum(total.min(axis=1), 0)
    return list(np.argsort(-gain, kind="stable")[: np.count_nonzero(gain > rounding)].tolist())


def _breaches(counts: tuple[Count, ...], thing: int, position: Codes) -> Floats:
    """For each slot that a thing could move to: by how much the counts would be missed."""
    slot = np.arange(len(position) + 1)

    def before(pivot: int, members: Codes) -> Codes | int:
        others = position[members[members != thing]]
        if thing == pivot:
            return np.searchsorted(np.sort(others), slot)
        ahead = int(np.count_nonzero(others < position[pivot]))
        return ahead if len(others) == len(members) else ahead + (slot <= position[pivot])

    total = np.zeros(len(slot))
    for count in counts:
        number = before(count.pivot, count.members) - (0 if count.since is None else before(count.since, count.members))
        total += count.urgency * (np.maximum(count.low - number, 0) + np.maximum(number - count.high, 0))
    return total
