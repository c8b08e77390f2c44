"""The dual in HiGHS. With one row a variable, it is far smaller than the textbook LP with its rows for each term."""

import numpy as np
from scipy.sparse import csr_array, vstack

from rankopt.arrays import Floats, Mask
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.deviations.problem import Circulation, Deviations
from rankopt.solvers.differences import Differences
from rankopt.solvers.runners import highs_runner

#: Presolve costs more than it saves on a circulation. The tolerances are the tightest that HiGHS takes.
_OPTIONS = {"presolve": "off", "primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}


def solve_dual(problem: Deviations, budget: TimeBudget) -> tuple[Floats, Circulation | None]:
    """An optimum and its proof; or, if HiGHS stops short, a feasible point and no proof."""
    x, dual = _best_circulation(problem, np.ones(len(problem), dtype=bool), np.zeros(len(problem)), budget)
    return problem.constraints.repaired(x), dual


def circulation_near(problem: Deviations, x: Floats, reach: float, budget: TimeBudget) -> Circulation | None:
    """An optimal circulation, if x lies within reach of an optimum. Only the terms that x nearly meets are in doubt."""
    residual = problem.residual(x)
    free = np.abs(residual) <= 2 * reach
    return _best_circulation(problem, free, np.where(free, 0.0, problem.weight * np.sign(residual)), budget)[1]


def _best_circulation(
    problem: Deviations, free: Mask, flow: Floats, budget: TimeBudget
) -> tuple[Floats, Circulation | None]:
    """Choose the flow on the free terms, with that on the others given. The row duals, negated, are x."""
    rows, weight = problem.constraints, problem.weight[free]
    if not len(problem):
        return np.zeros(problem.size), Circulation(flow, np.zeros(len(rows)))
    if not len(weight) + len(rows):
        return np.zeros(problem.size), Circulation(flow, np.zeros(0))
    terms = Differences(problem.size, problem.first[free], problem.second[free], problem.target[free])
    # HiGHS's tolerances are absolute, so lengths and weights are brought near 1.
    typical = float(np.sqrt(problem.weight.min()) * np.sqrt(problem.weight.max()))
    bounds = np.r_[-weight, np.zeros(len(rows))] / typical, np.r_[weight, np.full(len(rows), np.inf)] / typical
    balance, owed = csr_array(vstack([terms.matrix, rows.matrix]).T), -problem.net(flow) / typical
    highs = highs_runner.new_highs(**_OPTIONS)
    highs_runner.load(highs, -np.r_[terms.gap, rows.gap] / problem.unit, bounds, balance, (owed, owed))
    report = highs_runner.run_highs(highs, budget)
    budget.iterations += report.iterations or 0
    solution = highs.getSolution()
    x = -problem.unit * np.array(solution.row_dual) if solution.dual_valid else np.zeros(problem.size)
    if report.claim != "optimal":
        return x, None
    on_terms, on_rows = np.split(typical * np.array(solution.col_value), [len(weight)])
    flow[free] = np.clip(on_terms, -weight, weight)
    return x, Circulation(flow, np.maximum(on_rows, 0))
