"""HiGHS, called directly."""

from typing import Any

import highspy
import numpy as np
from scipy.sparse import csc_array, tril

from rankopt.arrays import Floats, Sparse
from rankopt.errors import SolverError
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.runners.options import HIGHS_OPTIONS
from rankopt.solvers.runners.report import Report, no_answer


def new_highs(**options: Any) -> Any:
    """A silent HiGHS with our options and these."""
    highs = highspy.Highs()
    highs.silent()
    set_options(highs, **HIGHS_OPTIONS | options)
    return highs


def set_options(highs: Any, **options: Any) -> None:
    """Set options; HiGHS itself would answer a bad one only with a code."""
    for name, value in options.items():
        if highs.setOptionValue(name, value) != highspy.HighsStatus.kOk:
            raise SolverError(f"HiGHS refused the option {name} = {value}.")


def load(
    highs: Any, cost: Floats, bounds: tuple[Any, Any], rows: Sparse, row_bounds: tuple[Any, Any], offset: float = 0.0
) -> None:
    """Pass the LP: minimise costᵀx + offset with x and rows @ x within their (lower, upper) bounds."""
    columns, lp = csc_array(rows), highspy.HighsLp()
    lp.num_row_, lp.num_col_ = columns.shape
    lp.col_cost_, lp.offset_ = cost, offset
    lp.col_lower_, lp.col_upper_ = (np.full(lp.num_col_, side, dtype=float) for side in bounds)
    lp.row_lower_, lp.row_upper_ = (np.full(lp.num_row_, side, dtype=float) for side in row_bounds)
    lp.a_matrix_.start_, lp.a_matrix_.index_, lp.a_matrix_.value_ = columns.indptr, columns.indices, columns.data
    if highs.passModel(lp) == highspy.HighsStatus.kError:
        raise no_answer("highs", "it refused the model")


def load_hessian(highs: Any, hessian: Sparse) -> None:
    """Add ½ xᵀQx to the objective."""
    lower = csc_array(tril(hessian))
    shape = highspy.HessianFormat.kTriangular
    status = highs.passHessian(lower.shape[0], lower.nnz, shape, lower.indptr, lower.indices, lower.data)
    if status == highspy.HighsStatus.kError:
        raise no_answer("highs", "it refused the quadratic objective")


def run_highs(highs: Any, budget: TimeBudget) -> Report:
    """Solve the loaded model once, in the time that is left."""
    set_options(highs, time_limit=budget.seconds_left)
    highs.run()
    status, info = highs.getModelStatus(), highs.getInfo()
    if status == highspy.HighsModelStatus.kInfeasible:
        return Report("infeasible")
    if info.primal_solution_status != highspy.kSolutionStatusFeasible:
        raise no_answer("highs", highs.modelStatusToString(status).lower())
    return Report(
        "optimal" if status == highspy.HighsModelStatus.kOptimal else "stopped",
        bound=info.mip_dual_bound if info.mip_node_count >= 0 else None,
        iterations=max(info.simplex_iteration_count, info.qp_iteration_count, info.ipm_iteration_count, 0),
    )
