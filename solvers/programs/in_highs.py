"""A linear or quadratic program, loaded into HiGHS."""

from typing import Any

import numpy as np

from rankopt.solvers.programs.program import Program
from rankopt.solvers.runners.highs_runner import load, load_hessian, new_highs


def program_in_highs(program: Program, sign: float = 1.0) -> Any:
    """The objective is multiplied by ``sign``. Absolute terms must have been written out."""
    highs, variables, rows = new_highs(small_matrix_value=1e-12), program.variables, program.rows
    bounds, sides = (variables.lower, variables.upper), (rows.low, rows.high)
    load(highs, sign * program.cost + 0.0, bounds, rows.matrix, sides, sign * program.constant + 0.0)
    if program.quadratic is not None and program.is_quadratic:
        load_hessian(highs, 2 * sign * program.quadratic)
    whole = np.flatnonzero(variables.is_integer).astype(np.int32)
    if len(whole):
        highs.changeColsIntegrality(len(whole), whole, np.ones(len(whole), dtype=np.uint8))
    return highs
