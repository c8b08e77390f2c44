"""Local search by insertion: take one thing out of the order and put it back where it costs least."""

import numpy as np

from rankopt.arrays import Codes, Floats, Mask
from rankopt.solvers.budget import TimeBudget

#: Moves are few if fewer than one thing in so many made one. Things within so many places are near.
FEW_MOVES, NEAR = 40, 4


def steered_margin(forced: Mask, margin: Floats, penalties: float = 0.0) -> Floats:
    """Margins in which a forced pair outweighs all else that one move could gain, and such ``penalties`` too."""
    if not forced.any():
        return margin
    prohibitive = 2 * np.abs(margin).sum(axis=1).max() + penalties or 1.0
    return np.where(forced, prohibitive, np.where(forced.T, -prohibitive, margin))


def improved(margin: Floats, order: Codes, budget: TimeBudget) -> Codes:
    """Make insertions until none lowers the cost."""
    order, size = order.copy(), len(order)
    position, slots = np.argsort(order), np.zeros(size + 1)
    rounding = 1e-12 * size * np.abs(margin).max()

    def move(thing: int) -> bool:
        here = position[thing]
        # Slot k is just before the k-th thing. Each thing passed on the way down costs its margin.
        margin[thing].take(order).cumsum(out=slots[1:])
        slot = int(slots.argmin())
        if slots[slot] >= slots[here] - rounding:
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

    while not budget.spent and (moved := list(filter(move, _worth_moving(margin, order, rounding)))):
        # A few moves mostly open the way for their neighbours, which are tried far sooner than all the things are.
        while 0 < len(moved) < size // FEW_MOVES and not budget.spent:
            near = np.unique(np.add.outer(position[moved], np.arange(-NEAR, NEAR + 1)).clip(0, size - 1))
            moved = list(filter(move, order[near].tolist()))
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
