"""The best values of the helper variables in some rows, once all else in the rows is known."""

import numpy as np

from rankopt.arrays import Floats
from rankopt.solvers.linear import Rows, Variables

#: A row holds if it is missed by no more than this share of the size of its terms: by rounding alone.
ROUNDING = 1e-12


def best_helpers(rows: Rows, helpers: Variables, cost: Floats, rounding: Floats) -> Floats | None:
    """The cheapest values that keep each row to within its ``rounding``, or None if there are none.

    ``rows`` are over the helpers alone, with all that is known moved to their sides.
    """
    entries = np.diff(rows.matrix.indptr)
    if (np.maximum(rows.low, -rows.high) > rounding)[entries == 0].any() or (helpers.lower > helpers.upper).any():
        return None
    if not len(helpers):
        return np.zeros(0)
    values = (
        _one_by_one(rows, helpers, cost, rounding) if entries.max(initial=0) <= 1 else _by_highs(rows, helpers, cost)
    )
    if values is None or not np.isfinite(values).all():
        return None
    allowed = rounding + ROUNDING * (abs(rows.matrix) @ np.abs(values)) * np.where(entries > 1, 1000, 1)
    return values if (rows.slack(values) >= -2 * allowed).all() else None


def can_fall_for_ever(rows: Rows, helpers: Variables, cost: Floats) -> bool:
    """Whether some direction lowers the cost, and meets no side of a row and no bound however far it is followed."""
    is_open_below, is_open_above = np.isinf(helpers.lower), np.isinf(helpers.upper)
    if not (is_open_below & (cost > 0) | is_open_above & (cost < 0)).any():
        return False
    cone = Rows(rows.matrix, np.where(np.isinf(rows.low), -np.inf, 0), np.where(np.isinf(rows.high), np.inf, 0))
    box = Variables.of(len(helpers), -1.0 * is_open_below, 1.0 * is_open_above)
    direction = best_helpers(cone, box, cost, np.zeros(len(rows)))
    return direction is not None and bool(cost @ direction < -1e-9 * np.abs(cost) @ np.abs(direction))


def _one_by_one(rows: Rows, helpers: Variables, cost: Floats, rounding: Floats) -> Floats:
    """Where no row holds two helpers, each has an interval of its own."""
    entries = rows.matrix.tocoo()
    row, column, entry = entries.row, entries.col, entries.data
    ends = np.sort([rows.low[row] / entry, rows.high[row] / entry], axis=0)
    leeway = np.where(helpers.is_integer[column], rounding[row] / np.abs(entry) + ROUNDING * np.abs(ends), 0)
    lower, upper = helpers.lower.copy(), helpers.upper.copy()
    np.maximum.at(lower, column, ends[0] - leeway[0])
    np.minimum.at(upper, column, ends[1] + leeway[1])
    lower, upper = np.where(helpers.is_integer, [np.ceil(lower), np.floor(upper)], [lower, upper])
    values = np.clip(np.where(cost > 0, -np.inf, np.where(cost < 0, np.inf, 0.0)), lower, upper)
    values = np.clip(values, helpers.lower, helpers.upper)
    return np.where(helpers.is_integer & (values % 1 != 0), np.nan, values) if np.isfinite(values).all() else values


def _by_highs(rows: Rows, helpers: Variables, cost: Floats) -> Floats | None:
    from scipy.optimize import Bounds, LinearConstraint, milp

    result = milp(
        cost,
        constraints=LinearConstraint(rows.matrix, rows.low, rows.high),
        integrality=helpers.is_integer.astype(int),
        bounds=Bounds(helpers.lower, helpers.upper),
        options={"mip_rel_gap": 0.0},
    )
    return None if result.x is None else np.where(helpers.is_integer, np.round(result.x), result.x)
