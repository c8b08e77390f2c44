"""An active-set method for a convex quadratic under difference constraints.

It keeps a feasible point. Each round minimises over the face of the tight rows, with any unconstrained method, and
stops short if another row gets in the way. At a face's minimum, either dual prices (Lagrange multipliers) on the
tight rows prove optimality or there is a feasible direction of descent. It also polishes other solvers' answers, which
makes true ties exact.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, eye_array, hstack

from rankopt.arrays import Floats
from rankopt.errors import SolverError
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.differences import Differences
from rankopt.solvers.quadratic.descent import Method, minimise
from rankopt.solvers.quadratic.face import Face
from rankopt.solvers.quadratic.function import Quadratic

TIGHT = 1e-12
#: The largest error in the optimality conditions, in units, that counts as proof.
PROOF = 1e-9


@dataclass(frozen=True)
class Solution:
    """A feasible point and, if the method converged, the dual price of each row: d(minimum) / d(gap)."""

    x: Floats
    prices: Floats | None


def optimality_error(f: Quadratic, constraints: Differences, x: Floats, prices: Floats) -> float:
    """How far the Karush-Kuhn-Tucker conditions are from holding, in units. It trusts neither x nor the prices."""
    admissible = np.where(constraints.slack(x) <= PROOF * _reach(f, x), np.maximum(prices, 0), 0)
    imbalance = f.linear - f.times(x) + constraints.matrix.T @ admissible / 2
    return max(f.error(imbalance) * f.unit, constraints.violation(x)) / _reach(f, x)


def snapped(constraints: Differences, x: Floats, tolerance: float) -> Floats:
    """A feasible point near x, at which the rows that were nearly tight are exactly so."""
    face = Face(constraints, x, tolerance)
    return constraints.repaired(x - face.move(constraints.slack(x)[face.forest]))


def minimise_subject_to(
    f: Quadratic, constraints: Differences, start: Floats, method: Method, budget: TimeBudget
) -> Solution:
    """Minimise f from a start that need not be feasible."""
    if not len(constraints):
        x, converged = minimise(f, start, method, budget)
        return Solution(x, np.zeros(0) if converged else None)
    x = constraints.repaired(start)
    for _ in range(100 + 20 * constraints.size):
        tight = TIGHT * _reach(f, x)
        face = Face(constraints, x, tight)
        move, converged = _best_move_on(face, f, x, method, budget)
        room = _room(constraints, x, move, tight)
        x = x + min(room, 1) * move
        if not converged:
            break
        if room < 1:
            continue
        residual = f.residual(x)
        try:
            prices, descent = _prices_or_descent(face, f, residual)
        except SolverError:  # the gradient's entries are spread too widely for an LP
            break
        if descent is None:
            return Solution(x, prices)
        curvature = descent @ f.times(descent)
        best = descent @ residual / curvature if curvature > 0 else 0.0
        if best * np.abs(descent).max() <= tight:  # only rounding is left; the caller's check has the last word
            return Solution(x, prices)
        x = x + min(best, _room(constraints, x, descent, tight)) * descent
    return Solution(x, None)


def _reach(f: Quadratic, x: Floats) -> float:
    """Rounding grows with the size of x, so tolerances follow it where it passes the unit."""
    return max(f.unit, float(np.abs(x).max()))


def _best_move_on(face: Face, f: Quadratic, x: Floats, method: Method, budget: TimeBudget) -> tuple[Floats, bool]:
    listener = budget.on_step
    if listener is not None:
        budget.on_step = lambda y: listener(x + face.blocks @ y)
    y, converged = minimise(face.restricted(f, x), np.zeros(face.blocks.shape[1]), method, budget)
    budget.on_step = listener
    return face.blocks @ y, converged


def _room(constraints: Differences, x: Floats, move: Floats, tight: float) -> float:
    """How many times the move fits before a slack row becomes tight."""
    slack, rate = constraints.slack(x), constraints.differences(move)
    closing = (rate < -1e-100) & (slack > tight)
    return float((slack[closing] / -rate[closing]).min(initial=np.inf))


def _prices_or_descent(face: Face, f: Quadratic, residual: Floats) -> tuple[Floats, Floats | None]:
    """The best prices at a face's minimum and, unless they prove it optimal, a feasible direction of descent."""
    blocks, constraints = face.blocks, face.constraints
    # What the method left of a block's residual is shared among its members, lest it all fall on one.
    gradient = -2 * (residual - f.scaling * (blocks @ ((blocks.T @ residual) / (blocks.T @ f.scaling))))

    def suffice(prices: Floats) -> bool:
        return f.error(gradient - constraints.matrix.T @ prices) <= PROOF / 10

    prices, multipliers = np.zeros(len(constraints)), face.multipliers(gradient)
    rounding = TIGHT * f.unit * f.scaling.min()
    prices[face.forest] = np.where(multipliers > rounding, multipliers, 0)
    if suffice(prices):
        return prices, None
    if len(face.tight) == len(face.forest):
        return prices, face.move(np.maximum(-multipliers, 0))
    prices[face.tight], descent = _price_by_flow(constraints.rows(face.tight), gradient)
    return prices, None if suffice(prices) else descent


def _price_by_flow(rows: Differences, gradient: Floats) -> tuple[Floats, Floats]:
    """Where tight rows form cycles, prices are a flow: minimise |Aᵀλ − gradient|₁ over λ ≥ 0.

    By Farkas's lemma, if that does not reach 0 then the dual solution is a direction of descent that opens or
    keeps every row.
    """
    from rankopt.solvers.runners import highs_runner

    identity, highs = eye_array(rows.size), highs_runner.new_highs(solver="simplex")
    unit = np.abs(gradient).max() / 1e6  # lifts small entries clear of the LP's absolute tolerance
    cost, balance = np.r_[np.zeros(len(rows)), np.ones(2 * rows.size)], gradient / unit
    highs_runner.load(highs, cost, (0, np.inf), csr_array(hstack([rows.matrix.T, identity, -identity])), (balance,) * 2)
    highs_runner.run_highs(highs, TimeBudget())
    flow = highs.getSolution()
    return np.maximum(flow.col_value[: len(rows)], 0) * unit, -np.round(flow.row_dual)
