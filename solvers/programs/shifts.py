"""Whole numbers that can all shift together at no cost. A tree would follow such a shift for ever."""

import numpy as np
from scipy.sparse import csc_array, csr_array, vstack
from scipy.sparse.linalg import lsqr

from rankopt.arrays import Floats
from rankopt.solvers.programs.program import Program

#: So many free whole-number variables are tried in vain before the rest are taken to have no shift either.
MOST_FAILURES = 3


def without_shifts(program: Program, near: Floats) -> Program:
    """The program with one variable of each such shift fixed next to its value in ``near``. That loses no optimum."""
    variables = program.variables
    is_free = np.isinf(variables.lower) & np.isinf(variables.upper)
    if program.opaque or program.lazy_rows is not None or not (is_free & variables.is_integer).any():
        return program
    parts = [program.rows.matrix, csr_array(program.cost[np.newaxis]), *(cone.matrix for cone in program.cones)]
    parts += [] if program.quadratic is None else [program.quadratic]
    parts += [] if program.absolute is None else [program.absolute.matrix(len(variables))]
    felt, lower, upper = csc_array(vstack(parts)), variables.lower.copy(), variables.upper.copy()
    is_untried, failures = is_free & variables.is_integer, 0
    while is_untried.any() and failures < MOST_FAILURES:
        column = int(is_untried.argmax())
        is_free[column] = is_untried[column] = False
        shift = np.eye(1, len(variables), column)[0]
        shift[is_free] = lsqr(felt[:, is_free], -(felt @ shift), atol=1e-14, btol=1e-14)[0] if is_free.any() else 0
        shift = np.where(variables.is_integer | (np.abs(shift - shift.round()) < 1e-6), shift.round(), shift)
        if (np.abs(felt @ shift) <= 1e-12 * (abs(felt) @ np.abs(shift))).all():
            lower[column] = upper[column] = near[column].round()
            is_untried &= shift == 0
        else:
            is_free[column], failures = True, failures + 1
    return program if np.array_equal(lower, variables.lower) else program.within(lower, upper)
