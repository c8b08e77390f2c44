"""Naming the constraints that cannot all hold."""

from collections.abc import Callable, Sequence

import numpy as np

from rankopt.arrays import Codes
from rankopt.errors import InfeasibleError
from rankopt.progress import progress
from rankopt.solvers.budget import TimeBudget

MOST_NAMED = 12


def smallest_conflict(count: int, is_impossible: Callable[[Codes], bool], budget: TimeBudget) -> Codes:
    """Of ``count`` constraints that cannot all hold, drop each that is not needed for that, as time allows.

    ``is_impossible`` says whether it is proven that the constraints with these numbers cannot hold. Long runs are tried
    first, so that a kept ranking's many locks go in few steps.
    """
    needed, run = np.arange(count), count // 2
    while run and not budget.spent:
        for dropped in np.array_split(needed, -(-len(needed) // run)):
            progress.info("Looking for the constraints that contradict each other")
            fewer = np.setdiff1d(needed, dropped)
            if len(fewer) and not budget.spent and is_impossible(fewer):
                needed = fewer
        run //= 2
    return needed


def conflict_error(names: Sequence[str], n_items: int) -> InfeasibleError:
    opening = "These constraints contradict each other" if len(names) > 1 else "This constraint cannot hold"
    if len(names) > MOST_NAMED:
        names = [*names[: MOST_NAMED - 1], f"{len(names) - MOST_NAMED + 1:,} more"]
    return InfeasibleError(f"{opening} among {n_items:,} items: {'; '.join(names)}.")
