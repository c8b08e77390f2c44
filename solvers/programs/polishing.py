"""Polishing the answer to an LP or a QP, as OSQP does (Stellato et al. 2020, section 4).

Interior-point and first-order methods stop a little off the rows that bind. Guess which those are, and the conditions
for an optimum become linear equations:

    2Qx − Aᵀy = −cost,    Ax = side    over the active rows and bounds.

A wrong guess shows as a broken row or a price of the wrong sign, and is mended in the next round.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import block_array, csc_array, csr_array, diags_array, eye_array
from scipy.sparse.linalg import splu

from rankopt.arrays import Floats, Sparse
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.linear import Rows
from rankopt.solvers.programs.program import Program, sizes_of
from rankopt.solvers.programs.proof import Run, trimmed
from rankopt.solvers.programs.rewriting import written_out
from rankopt.solvers.programs.routes import if_in_time

ROUNDS = 8
#: Makes the equations solvable when the optimum or its prices are not unique. Refinement takes its effect out again.
REGULARIZATION, REFINEMENTS = 1e-7, 50


def polished_in_time(program: Program, run: Run, budget: TimeBudget) -> Run | None:
    """As :func:`polished`; None also if the program is large and the time runs out."""
    program = replace(program, lazy_rows=None)
    return if_in_time(lambda _: polished(program, run), program, budget)


def polished(program: Program, run: Run) -> Run | None:
    """The run with values and prices moved onto its active set; None if no guess at that set works."""
    if run.values is None or run.prices is None or program.cones or not len(run.values):
        return None
    values, plain = run.values, written_out(program)
    if program.absolute is not None:
        residual = program.absolute.residual(values)
        values = np.r_[values, np.maximum(-residual, 0), np.maximum(residual, 0)]
    size, variables = len(values), plain.variables
    hessian = csr_array((size, size)) if plain.quadratic is None else 2 * plain.quadratic
    # A bound is a row like any other, and its price is the reduced cost.
    rows = Rows.stacked([plain.rows, Rows(eye_array(size, format="csr"), variables.lower, variables.upper)], size)
    prices = np.r_[run.prices, plain.cost + hessian @ values - plain.rows.matrix.T @ run.prices]

    activity, is_equation = rows.matrix @ values, rows.low == rows.high
    # Of a row's slack and its price, one is 0 at the optimum: take it to be the smaller.
    at_low = is_equation | (activity - rows.low < np.maximum(prices, 0))
    at_high = ~at_low & (rows.high - activity < np.maximum(-prices, 0))
    for _ in range(ROUNDS):
        active = at_low | at_high
        side = np.where(at_low, rows.low, rows.high)[active]
        solution = _stationary(hessian, plain.cost, rows.matrix[active], side, values, prices[active])
        if solution is None:
            return None
        new_values, new_prices = solution[:size], np.zeros(len(rows))
        new_prices[active] = solution[size:]

        activity, noise = rows.matrix @ new_values, 1e-12 * (abs(rows.matrix) @ sizes_of(new_values))
        too_low, too_high = ~active & (activity < rows.low - noise), ~active & (activity > rows.high + noise)
        wrong_sign = np.where(at_low, -new_prices, new_prices) > 1e-13 * max(np.abs(new_prices).max(), 1)
        released = wrong_sign & ~is_equation
        if not (too_low | too_high | released).any():
            on_bound = active[len(plain.rows) :]
            new_values[on_bound] = np.where(at_low, rows.low, rows.high)[len(plain.rows) :][on_bound]
            return trimmed(Run(run.claim, new_values, new_prices[: len(plain.rows)], run.iterations), program)
        at_low, at_high = (at_low & ~released) | too_low, (at_high & ~released) | too_high
    return None


def _stationary(
    hessian: Sparse, cost: Floats, matrix: Sparse, side: Floats, values: Floats, prices: Floats
) -> Floats | None:
    """The values and then the prices that solve the equations, nearest to those given."""
    blocks: list[list[Any]] = [[hessian, -matrix.T], [-matrix, None]]
    equations = csc_array(block_array(blocks)) if len(side) else csc_array(hessian)
    shift = diags_array(REGULARIZATION * np.r_[np.ones(len(values)), -np.ones(len(side))])
    try:  # the matrix is quasi-definite, so any symmetric order of pivots will do
        factors = splu(csc_array(equations + shift), permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0.0)
    except RuntimeError:
        return None
    solution, wanted, error = np.r_[values, prices], -np.r_[cost, side], np.inf
    for _ in range(REFINEMENTS):
        step = factors.solve(wanted - equations @ solution)
        solution = solution + step
        error, last_error = np.abs(step).max(), error
        if not error < 0.95 * last_error:
            break
    return solution if np.isfinite(solution).all() else None
