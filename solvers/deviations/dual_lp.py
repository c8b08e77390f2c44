"""The dual in HiGHS. With one row a variable, it is far smaller than the textbook LP with its rows for each term."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array, vstack

from rankopt.arrays import Floats
from rankopt.errors import SolverError
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.deviations.problem import PROOF, Circulation, Deviations
from rankopt.solvers.differences import Differences
from rankopt.solvers.runners import highs_runner
from rankopt.solvers.runners.stopping import size_of

#: Presolve costs more than it saves on a circulation. The tolerances are the tightest that HiGHS takes.
_OPTIONS = {"presolve": "off", "primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}
#: Each round settles the weights over about eight orders of magnitude.
MOST_ROUNDS = 30


def solve_dual(
    problem: Deviations, budget: TimeBudget, start: Floats | None = None
) -> tuple[Floats, Circulation | None]:
    """An optimum and its proof; or, if HiGHS stops short, a feasible point and no proof.

    HiGHS's tolerances are absolute, so it passes over the light terms. Iterative refinement (Gleixner, Steffy and
    Wolter 2016) solves again for what is still out of balance, magnified.
    """
    rows = problem.constraints
    origin = np.zeros(problem.size) if start is None else start
    x, dual = rows.repaired(origin), Circulation(np.zeros(len(problem)), np.zeros(len(rows)))
    if not len(problem):
        return x, dual
    imbalance: Floats = np.zeros(problem.size)
    scale, reach = float(problem.weight.max()), np.inf
    for done in range(MOST_ROUNDS):
        try:
            x, found = _corrected(problem, dual, imbalance, scale, reach, origin, budget)
        except SolverError:
            if not done:
                raise
            break
        if found is None:
            break
        dual = problem.complementary(x, found)
        if not (imbalance := problem.imbalance(dual, PROOF / 100)).any():
            return x, dual
        # Some best correction moves no more along any arc than there is to move in all.
        scale, reach = float(np.abs(imbalance).sum()), 2.0
    return x, None


def _corrected(
    problem: Deviations,
    dual: Circulation,
    imbalance: Floats,
    scale: float,
    reach: float,
    origin: Floats,
    budget: TimeBudget,
) -> tuple[Floats, Circulation | None]:
    """The best flows within ``reach`` × ``scale`` of these that remove an imbalance. The row duals, negated, are x."""
    rows, flow = problem.constraints, np.r_[dual.flow, dual.prices]
    terms = Differences(problem.size, problem.first, problem.second, problem.target)
    limits = np.r_[-problem.weight, np.zeros(len(rows))], np.r_[problem.weight, np.full(len(rows), np.inf)]
    low, high = (np.clip((limit - flow) / scale, -reach, reach) for limit in limits)
    balance, owed = csr_array(vstack([terms.matrix, rows.matrix]).T), -imbalance / scale
    # The dual simplex method starts where all row duals are 0, so x is measured from the origin.
    cost = (balance.T @ origin - np.r_[terms.gap, rows.gap]) / problem.unit

    def loaded() -> Any:
        highs = highs_runner.new_highs(**_OPTIONS)
        highs_runner.load(highs, cost, (low, high), balance, (owed, owed))
        return highs

    point, report = highs_runner.solve_with_highs(loaded, size_of(len(cost), problem.size), budget)
    budget.iterations += report.iterations or 0
    x = rows.repaired(origin if point.prices is None else origin - problem.unit * point.prices)
    if report.claim != "optimal":
        return x, None
    return x, Circulation(*np.split(flow + scale * point.values, [len(problem)]))
