"""Going down the ranking: an item is selected if some set that keeps the rules holds it and those selected so far."""

from typing import NamedTuple

import numpy as np

from rankopt.arrays import Codes, Floats, Mask
from rankopt.models.selection.completions import Completions
from rankopt.models.selection.limits import Limits
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.deadline import working


class Walk(NamedTuple):
    selected: Mask
    #: For each item that was passed over, the rows that forbade it.
    obstacles: dict[int, Codes]
    #: Each set of tied items of which any could be selected, but not all, so that their order decided.
    ties: list[Codes]


def walked(limits: Limits, order: Codes, rank: Codes, budget: TimeBudget) -> Walk:
    """``order`` has the eligible items by their ranks, and tied ones by lot."""
    completions, obstacles, ties = Completions(limits, budget), dict[int, Codes](), list[Codes]()

    def fits(item: int) -> bool:
        if (rows := completions.obstacles(item)) is not None:
            obstacles[item] = rows
        return rows is None

    for tier in np.split(order, np.flatnonzero(np.diff(rank[order])) + 1):
        working("Selecting: rank %d of %d", rank[tier[0]], len(order))
        able = [item for item in tier.tolist() if fits(item)]
        for item in able:
            if fits(item):
                completions.select(item)
        if not completions.selected[able].all():
            ties.append(np.array(able))
    return Walk(completions.selected, obstacles, ties)


def chances(walk: Walk, limits: Limits, rank: Codes) -> Floats:
    """Tied items that the rules treat alike share their places. After a tie of others, the chances are not known."""
    chance = 1.0 * walk.selected
    for tie in walk.ties:
        if (limits.matrix[:, tie] != limits.matrix[:, tie[:1]]).any():
            if limits.places != np.count_nonzero(walk.selected & (rank <= rank[tie[0]])) or len(tie) > 2:
                chance[(rank > rank[tie[0]]) & limits.is_eligible] = np.nan
            chance[tie] = 0.5 if len(tie) == 2 else np.nan
            break
        chance[tie] = walk.selected[tie].mean()
    return chance


def replaceable(limits: Limits, selected: Codes, item: int) -> Mask:
    """For each of the selected items, whether the rules would still hold with this item in its place."""
    own = limits.matrix[:, selected]
    return limits.allow((own.sum(axis=1) + limits.matrix[:, item])[:, np.newaxis] - own)


def first_obstacles(limits: Limits, selected: Codes, others: Codes, budget: TimeBudget) -> Codes:
    """For each of the others, how many of the selected, who are in order, it takes to leave no room for it.

    Just ahead of the last of those, it would have been selected. All the items are bisected together, a walk a step.
    """
    fitted, failed = np.full(len(others), -1), np.full(len(others), len(selected))
    while (is_open := failed - fitted > 1).any():
        completions, middle = Completions(limits, budget), np.where(is_open, (fitted + failed) // 2, -1)
        for count in range(middle.max() + 1):
            working("Finding what each item would have needed: %d left", is_open.sum())
            for number in np.flatnonzero(middle == count):
                (fitted if completions.obstacles(others[number]) is None else failed)[number] = count
            completions.obstacles(selected[count])
            completions.select(selected[count])
    return failed
