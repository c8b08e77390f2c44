"""Accelerated projected gradients, for constraints so regular that projecting onto them takes one pass."""

import numpy as np

from rankopt.arrays import Codes, Floats
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.differences import Differences
from rankopt.solvers.graphs import depths
from rankopt.solvers.quadratic.function import Quadratic


def tiers_of(rows: Differences) -> Codes | None:
    """Each variable's tier, if the rows say just that each tier stays at or above the next. Free variables have -1."""
    tier = np.full(rows.size, -1)
    if not len(rows):
        return tier
    rows = rows.rows(rows.strongest())
    bound = np.union1d(rows.above, rows.below)
    tier[bound] = depths(rows.size, rows.above, rows.below)[bound]
    sizes = np.bincount(tier[bound])
    is_ladder = len(rows) == sizes[:-1] @ sizes[1:] and (tier[rows.below] == tier[rows.above] + 1).all()
    return tier if is_ladder and not rows.gap.any() else None


def descend_on_tiers(
    f: Quadratic, tier: Codes, bounds: tuple[float, float], start: Floats, budget: TimeBudget
) -> Floats:
    """A feasible point near the minimum, with the right rows tight as a rule. An active-set method finishes from it."""
    from scipy.optimize import isotonic_regression

    bound = np.flatnonzero(tier >= 0)

    def project(point: Floats) -> Floats:
        # Within a tier the projection keeps the order that the point has, which turns the tiers into one chain.
        chain = bound[np.lexsort((-point[bound], tier[bound]))]
        projected = point.copy()
        if len(chain):
            projected[chain] = isotonic_regression(point[chain], weights=f.scaling[chain], increasing=False).x
        return np.clip(projected, *bounds)

    x = ahead = project(start)
    streak = 0
    for _ in range(2000):
        if budget.spent:
            break
        # A Laplacian is at most twice its diagonal, so this step never overshoots.
        previous, x = x, project(ahead + f.residual(ahead) / (2 * f.scaling))
        budget.step(x.copy)
        if np.abs(x - ahead).max() <= 1e-8 * f.unit:
            break
        # Nesterov's momentum, begun afresh whenever it opposes the gradient step.
        streak = streak + 1 if (f.scaling * (x - ahead)) @ (x - previous) > 0 else 0
        ahead = x + streak / (streak + 3) * (x - previous)
    return x
