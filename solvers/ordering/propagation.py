"""Bounds on the helpers that follow from the rows. Finite bounds let any prices at all give a lower bound."""

import numpy as np
from scipy.sparse import coo_array, vstack

from rankopt.arrays import Floats
from rankopt.solvers.helpers import ROUNDING
from rankopt.solvers.linear import Variables
from rankopt.solvers.ordering.side import SideRows

#: A bound travels along one row a round.
ROUNDS = 6


def tightened_helpers(side: SideRows, most_cost: float = np.inf) -> Variables:
    """Bounds within which each order still finds its cheapest helpers, if those cost no more than ``most_cost``."""
    helpers, cost = side.helpers, side.helper_cost
    if not len(helpers):
        return helpers
    # Each row as Σ entry × helper ≥ a right-hand side, which lies in a range since it depends on the order.
    on_order = side.rows.matrix[:, : side.first_helper]
    reach, total = abs(on_order).sum(axis=1), on_order.sum(axis=1)
    least, most = (total - reach) / 2 - ROUNDING * reach, (total + reach) / 2 + ROUNDING * reach
    easiest = np.r_[side.rows.low - most, least - side.rows.high, -most_cost]
    hardest = np.r_[side.rows.low - least, most - side.rows.high, -np.inf]
    matrix = vstack([side.on_helpers, -side.on_helpers, coo_array(-cost[np.newaxis])], format="csr")
    is_real = np.isfinite(easiest)
    entries, easiest, hardest = matrix[is_real].tocoo(), easiest[is_real], hardest[is_real]
    column, rises = entries.col, entries.data > 0

    def whole(bounds: Floats, direction: int) -> Floats:
        """Round the integers' bounds up (1) or down (−1)."""
        return np.where(helpers.is_integer, direction * np.ceil(direction * bounds - 1e-9), bounds)

    def extreme(pick: np.ufunc, start: Floats, limits: Floats, which: np.ndarray) -> Floats:
        result = start.copy()
        pick.at(result, column[which], limits[which])
        return result

    lower, upper = whole(helpers.lower, 1), whole(helpers.upper, -1)
    for _ in range(ROUNDS):
        # Feasibility: a helper must make up what the rest of the row cannot, even at its best.
        limits = _limits(entries, easiest, np.where(rises, upper[column], lower[column]), -1)
        lower = whole(extreme(np.maximum, lower, limits, rises), 1)
        upper = whole(extreme(np.minimum, upper, limits, ~rises), -1)
        # Dominance: a helper that costs something need not pass the value at which its rows hold at their worst.
        limits = _limits(entries, hardest, np.where(rises, lower[column], upper[column]), 1)
        enough = whole(extreme(np.maximum, lower, limits, rises), 1)
        upper = np.where((cost >= 0) & np.isfinite(enough), np.minimum(upper, enough), upper)
        enough = whole(extreme(np.minimum, upper, limits, ~rises), -1)
        lower = np.where((cost <= 0) & np.isfinite(enough), np.maximum(lower, enough), lower)
        if (lower > upper).any():  # no order is feasible, so any bounds will do; the rows remain to show it
            value = np.clip(0.0, np.minimum(helpers.lower, helpers.upper), helpers.upper)
            return Variables(value, value, helpers.is_integer)
    return Variables(lower, upper, helpers.is_integer)


def _limits(entries: coo_array, right_side: Floats, values: Floats, lean: int) -> Floats:
    """For each entry, the value of its helper that just meets the row while the other entries have these values.

    Rounding, and any infinite value, count toward a harder row if ``lean`` is 1, and an easier one if it is −1.
    """
    row, is_infinite = entries.row, np.isinf(values)
    terms = entries.data * np.where(is_infinite, 0, values)
    others = np.bincount(row, terms)[row] - terms
    is_shared = np.bincount(row)[row] > 1
    rounding = ROUNDING * np.bincount(row, np.abs(terms))[row] * is_shared
    is_open = np.bincount(row, is_infinite)[row] > is_infinite
    return np.asarray(np.where(is_open, lean * np.inf, right_side[row] - others + lean * rounding) / entries.data)
