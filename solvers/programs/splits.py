"""The ways to split a node in two, each of which cuts off its relaxation's answer.

Forbidding one place to one item hardly moves the bound of an assignment, since the next place is nearly as good. So
where exactly one of a set of binary variables is 1, the set is split instead (Beale and Tomlin 1970).
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from rankopt.arrays import Codes, Floats, Mask
from rankopt.solvers.programs.program import Program


class Side(NamedTuple):
    """New bounds on some columns. They push the relaxation's answer by ``move``: down if it is negative."""

    columns: Codes
    lower: float
    upper: float
    move: float


class Split(NamedTuple):
    """``key`` is the column that is split, or for a set the number of columns plus its own number."""

    key: int
    down: Side
    up: Side


def on_variable(column: int, value: float) -> Split:
    columns, floor = np.array([column]), math.floor(value)
    return Split(
        column, Side(columns, -np.inf, floor, floor - value), Side(columns, floor + 1, np.inf, floor + 1 - value)
    )


class Splitter:
    """Finds the sets among a program's rows once, and then the splits of each answer."""

    def __init__(self, program: Program) -> None:
        variables, rows = program.variables, program.rows
        matrix, lengths = rows.matrix, np.diff(rows.matrix.indptr)
        is_binary = variables.is_integer & (variables.lower >= 0) & (variables.upper <= 1)
        row_of = np.repeat(np.arange(len(rows)), lengths)
        fits = is_binary[matrix.indices] & (matrix.data == rows.high[row_of])
        is_set: Mask = (np.bincount(row_of[~fits], minlength=len(rows)) == 0) & (rows.low == rows.high)
        is_set &= (rows.high != 0) & (lengths > 1)
        self._sets = csr_array(matrix[is_set], copy=True)
        self._sets.data[:] = 1
        self._is_in_set = self._sets.sum(axis=0) > 0
        self._other_rows = np.flatnonzero(~is_set)
        self._others_transposed = csr_array(matrix[self._other_rows].T)
        self.key_count = len(variables) + self._sets.shape[0]

    def splits(self, fractional: Codes, values: Floats, prices: Floats | None) -> list[Split]:
        """The most promising sets come first, then the variables that are in none."""
        splits = [on_variable(column, values[column]) for column in fractional[~self._is_in_set[fractional]].tolist()]
        if self._sets.shape[0]:
            # What each variable pays to the other rows. The relaxation gains by mixing members that pay differently.
            payment = np.zeros(len(values))
            if prices is not None and len(prices) > self._other_rows.max(initial=0):  # not if rows came after them
                payment = self._others_transposed @ prices[self._other_rows]
            is_fractional = np.zeros(len(values))
            is_fractional[fractional] = 1
            mixed = np.flatnonzero(self._sets @ is_fractional > 1)
            found = [self._on_set(number, values, payment, is_fractional > 0) for number in mixed.tolist()]
            splits = [split for _, split in sorted(found, key=lambda pair: -pair[0])] + splits
        return splits or [on_variable(column, values[column]) for column in fractional.tolist()]

    def _on_set(self, number: int, values: Floats, payment: Floats, is_fractional: Mask) -> tuple[float, Split]:
        """How widely the answer's payments are spread, and the split at their mean; or by column, if they are equal."""
        members = self._sets.indices[self._sets.indptr[number] : self._sets.indptr[number + 1]]
        is_used = is_fractional[members]
        shares, weight = values[members][is_used], payment[members]
        mean = shares @ weight[is_used] / shares.sum()
        spread = float(shares @ np.abs(weight[is_used] - mean))
        if spread <= 1e-9 * np.abs(weight).max():
            weight = members.astype(float)
            mean, spread = shares @ weight[is_used] / shares.sum(), 0.0
        is_low = weight <= mean
        low, high = members[is_low], members[~is_low]
        down, up = Side(high, 0, 0, -float(values[high].sum())), Side(low, 0, 0, float(values[low].sum()))
        return spread, Split(len(values) + number, down, up)
