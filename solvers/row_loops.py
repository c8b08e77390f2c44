"""Compiled passes over the rows of a sparse matrix with many millions of entries.

Row u holds the entries ``starts[u]:starts[u + 1]``. ``value`` is None where all are 1, which spares reading them.
Indices are unsigned, so that numba need not allow for negative ones.
"""

import numpy as np

from rankopt.arrays import Codes, Floats
from rankopt.solvers.compiling import compiled


@compiled
def _dot(column: Codes, value: Floats | None, x: Floats, first: int, last: int) -> float:
    """One row times x. With two sums, an addition need not wait for the one before."""
    even, odd, one = 0.0, 0.0, np.uint64(1)
    k = np.uint64(first)
    while k + one < last:
        even += x[column[k]] if value is None else value[k] * x[column[k]]
        odd += x[column[k + one]] if value is None else value[k + one] * x[column[k + one]]
        k += one + one
    if k < last:
        even += x[column[k]] if value is None else value[k] * x[column[k]]
    return even + odd


@compiled
def times(starts: Codes, column: Codes, value: Floats | None, x: Floats) -> Floats:
    """A x."""
    product = np.empty(len(starts) - 1)
    for row in range(len(product)):
        product[row] = _dot(column, value, x, starts[row], starts[row + 1])
    return product


@compiled
def transposed_times(starts: Codes, column: Codes, value: Floats | None, y: Floats, n_columns: int) -> Floats:
    """Aᵀ y."""
    product = np.zeros(n_columns)
    for row in range(len(y)):
        factor = y[row]
        for k in range(starts[row], starts[row + 1]):
            product[column[k]] += factor if value is None else value[k] * factor
    return product


@compiled
def gram_times(
    starts: Codes, column: Codes, value: Floats | None, weight: Floats, offset: Floats, x: Floats
) -> tuple[Floats, Floats]:
    """y = weight · (A x + offset), and Aᵀ y. Each row is used twice while it is in the processor's cache."""
    y, product = np.zeros(len(weight)), np.zeros(len(x))
    for row in range(len(y)):
        if weight[row] == 0:
            continue
        y[row] = factor = weight[row] * (offset[row] + _dot(column, value, x, starts[row], starts[row + 1]))
        for k in range(starts[row], starts[row + 1]):
            product[column[k]] += factor if value is None else value[k] * factor
    return y, product


@compiled
def histograms(starts: Codes, score: Floats, value: Floats | None, levels: Floats) -> tuple[Floats, Codes, bool]:
    """Each row's sum of values at each level of score, each entry's level, and whether every score is a level."""
    total, level = np.zeros((len(starts) - 1, len(levels))), np.empty(len(score), dtype=np.uint8)
    for first in range(0, len(score), 2048):  # a short run at a time, which the compiler turns into vector steps
        own, found = score[first : first + 2048], level[first : first + 2048]
        found[:] = 0
        for threshold in levels[1:]:
            for k in range(len(own)):
                found[k] += own[k] >= threshold
    fits = True
    for row in range(len(total)):
        for k in range(starts[row], starts[row + 1]):
            total[row, level[k]] += 1.0 if value is None else value[k]
            fits &= levels[level[k]] == score[k]
    return total, level, fits


@compiled
def spread(starts: Codes, column: Codes, value: Floats | None, level: Codes, table: Floats, n_columns: int) -> Floats:
    """By column, the sum over its entries of value · table[row, level]."""
    total = np.zeros(n_columns)
    for row in range(len(table)):
        for k in range(starts[row], starts[row + 1]):
            total[column[k]] += table[row, level[k]] if value is None else value[k] * table[row, level[k]]
    return total


@compiled
def joined_columns(starts: Codes, column: Codes, value: Floats | None, weight: Floats, n_columns: int) -> Codes:
    """For each column, the first column of its group. A row of some weight joins those in which it is above 0."""
    parent, groups = np.arange(n_columns).astype(np.uint32), n_columns
    for row in range(len(weight)):
        if weight[row] == 0:
            continue
        own = -1
        for k in range(starts[row], starts[row + 1]):
            if parent[column[k]] == own or (value is not None and value[k] == 0):
                continue
            root = parent[column[k]]
            while parent[root] != root:
                parent[root] = parent[parent[root]]
                root = parent[root]
            if own >= 0 and root != own:
                parent[max(root, own)] = min(root, own)
                groups -= 1
            own = root if own < 0 else min(root, own)
            parent[column[k]] = own
        if groups == 1:
            break
    for node in range(n_columns):
        parent[node] = parent[parent[node]]
    return parent
