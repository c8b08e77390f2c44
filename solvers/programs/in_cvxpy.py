"""A program, stated in cvxpy."""

from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.reductions.solvers import defines

from rankopt.arrays import Floats
from rankopt.errors import InputError
from rankopt.solvers.programs.program import Cone, Program
from rankopt.solvers.programs.rewriting import written_out


def program_in_cvxpy(program: Program) -> tuple[Any, Any]:
    """The problem, without any lazy rows, and the vector of the program's variables."""
    statement = Statement(written_out(program))
    return statement.problem, statement.vector[: len(program.variables)]


def conic_solvers(program: Program) -> list[str]:
    """The installed solvers that take the program's cones and whole numbers. A quadratic counts as second-order."""
    needed = {cp.ExpCone if cone.kind == "exponential" else cp.SOC for cone in program.cones}
    if program.is_quadratic:
        needed.add(cp.SOC)
    able = []
    for name, solver in defines.SOLVER_MAP_CONIC.items():
        if name in defines.INSTALLED_SOLVERS and (solver.MIP_CAPABLE or not program.has_integers):
            cones = solver.SUPPORTED_CONSTRAINTS
            if program.has_integers:
                cones = getattr(solver, "MI_SUPPORTED_CONSTRAINTS", cones)
            if needed <= set(cones):
                able.append(name.lower())
    return sorted(able)


class Statement:
    """A program without absolute terms as a cvxpy problem, and the way back from its solution."""

    def __init__(self, program: Program) -> None:
        if program.opaque:
            raise InputError("This model is not known to be convex, so cvxpy cannot state it. Use Pyomo.")
        self._program, variables, rows = program, program.variables, program.rows
        whole = np.flatnonzero(variables.is_integer)
        v = self.vector = cp.Variable(len(variables), name="v", integer=(whole,) if len(whole) else False)

        objective = program.cost @ v + program.constant
        if program.is_quadratic and program.quadratic is not None:
            curved = np.flatnonzero(program.quadratic.diagonal())
            part = v if len(curved) == len(variables) else v[curved]
            objective += cp.quad_form(part, cp.psd_wrap(program.quadratic[curved][:, curved]))

        is_equation = rows.low == rows.high
        equal = np.flatnonzero(is_equation)
        above, below = (np.flatnonzero(np.isfinite(side) & ~is_equation) for side in (rows.low, rows.high))
        #: Rows, the sign that turns cvxpy's dual into our price, and the constraint.
        self._rows = []
        if len(equal):
            self._rows.append((equal, -1, rows.matrix[equal] @ v == rows.low[equal]))
        if len(above):
            self._rows.append((above, 1, rows.matrix[above] @ v >= rows.low[above]))
        if len(below):
            self._rows.append((below, -1, rows.matrix[below] @ v <= rows.high[below]))
        self._cones = [_in_cone(cone, v) for cone in program.cones]

        constraints = [constraint for _, _, constraint in self._rows] + self._cones
        if len(floored := np.flatnonzero(np.isfinite(variables.lower))):
            constraints.append(v[floored] >= variables.lower[floored])
        if len(capped := np.flatnonzero(np.isfinite(variables.upper))):
            constraints.append(v[capped] <= variables.upper[capped])
        self.problem = cp.Problem(cp.Minimize(objective), constraints)

    def values(self) -> Floats:
        return np.asarray(self.vector.value, dtype=float)

    def prices(self) -> Floats | None:
        """Those of the rows, then those of the cones; None if the solver gave none."""
        if self._program.has_integers or any(constraint.dual_value is None for _, _, constraint in self._rows):
            return None
        prices = [np.zeros(len(self._program.rows))]
        for rows, sign, constraint in self._rows:
            prices[0][rows] += sign * np.ravel(constraint.dual_value)
        for cone, constraint in zip(self._program.cones, self._cones, strict=True):
            parts = [dual.value for dual in constraint.dual_variables]
            if any(part is None for part in parts):
                return None
            prices.append(np.hstack([np.reshape(part, (cone.count, -1)) for part in parts]).ravel())
        return np.concatenate(prices)


def _in_cone(cone: Cone, v: Any) -> Any:
    entries = cp.reshape(cone.matrix @ v + cone.offset, (cone.count, cone.size), order="C")
    if cone.kind == "exponential":
        return cp.ExpCone(entries[:, 0], entries[:, 1], entries[:, 2])
    if cone.size == 1:
        return entries[:, 0] >= 0
    return cp.SOC(entries[:, 0], entries[:, 1:], axis=1)
