"""Side rows in a tighter and better scaled form, which allows the same orders at the same costs."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array, diags_array

from rankopt.arrays import Floats, Mask, Sparse
from rankopt.solvers.helpers import ROUNDING
from rankopt.solvers.linear import Rows, Variables
from rankopt.solvers.ordering.propagation import tightened_helpers
from rankopt.solvers.ordering.side import SideRows


def presolved(side: SideRows, allows_ties: bool) -> SideRows:
    """Each row's greatest entry on the order is from 1 to 2, and the helpers' bounds are as tight as the rows show."""
    if side.is_empty:
        return side
    side = replace(side, rows=_folded(side, allows_ties))
    side = replace(side, rows=_rounded(side))
    side = replace(side, helpers=tightened_helpers(side))
    return _scaled(side)


def whole_helpers(side: SideRows) -> Mask:
    """The helpers that are whole at their best: the integers, and those that only ever meet whole limits.

    The latter share no row with another helper, and their entry divides all else in each of their rows.
    """
    entries, helpers = side.on_helpers.tocoo(), side.helpers
    rows = side.rows[entries.row.astype(np.int64)]
    divisor = np.repeat(entries.data, np.diff(rows.matrix.indptr))
    is_broken = _by_row(np.maximum, rows.matrix, 1.0 * ~_is_whole(rows.matrix.data / divisor)) > 0
    is_broken |= ~_is_whole(rows.low / entries.data) | ~_is_whole(rows.high / entries.data)
    is_broken |= np.diff(side.on_helpers.indptr)[entries.row] > 1
    is_spared = np.bincount(entries.col, is_broken, len(helpers)) == 0
    return np.asarray(helpers.is_integer | is_spared & _is_whole(helpers.lower) & _is_whole(helpers.upper))


def _folded(side: SideRows, allows_ties: bool) -> Rows:
    """No item comes before itself. Without ties y_ji is 1 − y_ij, which leaves one column for each pair."""
    size, entries = side.size, side.rows.matrix.tocoo()
    row, column, entry = entries.row, entries.col.astype(np.int64), entries.data.astype(float)
    earlier, later = np.divmod(column, size)
    entry = np.where(earlier == later, entry * (earlier >= size), entry)
    turned = (later < earlier) & (earlier < size) & (not allows_ties)
    shift = np.bincount(row, entry * turned, len(side.rows))
    folded = np.where(turned, -entry, entry), (row, np.where(turned, later * size + earlier, column))
    matrix = csr_array(folded, entries.shape)
    matrix.eliminate_zeros()
    # Sums of fractions are rounded, and that must not shut out an order which meets a row exactly.
    is_inexact = np.bincount(row, ~_is_whole(entry), len(side.rows)) > 0
    leeway = ROUNDING / 10 * np.bincount(row, np.abs(entry) * (column < side.first_helper), len(shift)) * is_inexact
    return Rows(matrix, side.rows.low - shift - leeway, side.rows.high - shift + leeway)


def _rounded(side: SideRows) -> Rows:
    """A row of whole multiples of some number, over whole variables, has such a multiple as its value."""
    rows, matrix = side.rows, side.rows.matrix
    lengths, sizes = np.diff(matrix.indptr), np.abs(matrix.data)
    is_continuous = abs(side.on_helpers) @ ~side.helpers.is_integer > 0
    is_whole = _by_row(np.maximum, matrix, 1.0 * ~(_is_whole(sizes) & (sizes < 2**50))) == 0
    divisor = _by_row(np.gcd, matrix, sizes.clip(max=2**50).astype(np.int64))
    is_level = _by_row(np.minimum, matrix, sizes) == (greatest := _by_row(np.maximum, matrix, sizes))
    has_step = (is_whole | is_level) & ~is_continuous & (lengths > 0)
    step = np.where(has_step, np.where(is_whole, divisor, greatest), 1.0)
    leeway = 1e-9 + ROUNDING * (abs(matrix).sum(axis=1) / step)
    low = np.where(has_step, np.ceil(rows.low / step - leeway), rows.low)
    high = np.where(has_step, np.floor(rows.high / step + leeway), rows.high)
    return Rows(
        csr_array((matrix.data / np.repeat(step, lengths), matrix.indices, matrix.indptr), matrix.shape), low, high
    )


def _scaled(side: SideRows) -> SideRows:
    """Scale by powers of two, which rounds nothing."""
    matrix, helpers = side.rows.matrix, side.helpers
    sizes, is_order = np.abs(matrix.data), matrix.indices < side.first_helper
    greatest = _by_row(np.maximum, matrix, sizes * is_order)
    row_scale = 1 / _power_of_two(np.where(greatest > 0, greatest, _by_row(np.maximum, matrix, sizes)))
    # A continuous helper should weigh in its rows about as much as the order does.
    entries = side.on_helpers.tocoo()
    wanted = np.sqrt(np.diff(matrix.indptr))[entries.row] / np.abs(entries.data * row_scale[entries.row])
    uses = np.bincount(entries.col, minlength=len(helpers)).clip(min=1)
    mean = np.exp(np.bincount(entries.col, np.log(wanted), len(helpers)) / uses)
    scale = np.where(helpers.is_integer, 1.0, _power_of_two(mean))
    matrix = csr_array(diags_array(row_scale) @ matrix)
    matrix.data[matrix.indices >= side.first_helper] *= scale[
        matrix.indices[matrix.indices >= side.first_helper] - side.first_helper
    ]
    return replace(
        side,
        rows=Rows(matrix, side.rows.low * row_scale, side.rows.high * row_scale),
        helpers=Variables(helpers.lower / scale, helpers.upper / scale, helpers.is_integer),
        cost=np.concatenate([side.top_cost.ravel(), side.helper_cost * scale]),
    )


def _power_of_two(values: Floats) -> Floats:
    return np.asarray(2 ** np.floor(np.log2(np.where(values > 0, values, 1))))


def _is_whole(values: Floats) -> Mask:
    return np.asarray(values == np.round(values))


def _by_row(reduction: np.ufunc, matrix: Sparse, values: np.ndarray) -> np.ndarray:
    """Reduce a value for each entry to one for each row; 0 for an empty row."""
    result, has_entries = np.zeros(matrix.shape[0], values.dtype), np.diff(matrix.indptr) > 0
    result[has_entries] = reduction.reduceat(values, matrix.indptr[:-1][has_entries])
    return result
