"""A program, stated in Pyomo."""

import math
from typing import Any

import pyomo.environ as pyo
from pyomo.core.expr import LinearExpression, MonomialTermExpression
from pyomo.core.expr.numvalue import is_potentially_variable
from scipy.sparse import triu

from rankopt.arrays import Floats, Sparse
from rankopt.solvers.programs.program import Cone, Program
from rankopt.solvers.programs.rewriting import written_out


def program_in_pyomo(program: Program) -> Any:
    """A ConcreteModel without any lazy rows. The program's variables are the first of ``v[k]``."""
    program = written_out(program)
    variables, rows, model = program.variables, program.rows, pyo.ConcreteModel()
    model.v = pyo.Var(
        range(len(variables)),
        domain=lambda _, k: pyo.Integers if variables.is_integer[k] else pyo.Reals,
        bounds=lambda _, k: (_finite(variables.lower[k]), _finite(variables.upper[k])),
    )
    v = list(model.v.values())

    terms = [cost * v[k] for k, cost in enumerate(program.cost.tolist()) if cost]
    if program.quadratic is not None:
        upper = triu(program.quadratic, format="coo")
        for i, j, entry in zip(upper.row.tolist(), upper.col.tolist(), upper.data.tolist(), strict=True):
            terms.append((entry if i == j else 2 * entry) * v[i] * v[j])
    model.objective = pyo.Objective(expr=pyo.quicksum(terms or [0 * each for each in v[:1]]) + program.constant)

    model.rows = pyo.Constraint(range(len(rows)))
    for row, (low, high) in enumerate(zip(rows.low.tolist(), rows.high.tolist(), strict=True)):
        if math.isfinite(low) or math.isfinite(high):
            model.rows[row] = _between(low, _linear(rows.matrix, row, v), high)

    model.entries, model.cones = pyo.VarList(), pyo.ConstraintList()
    for cone in program.cones:
        for first in range(0, len(cone.offset), cone.size):
            _add_cone(model, cone, first, v)

    model.opaque = pyo.ConstraintList()
    for part in program.opaque:
        body = part.expression(v)
        if is_potentially_variable(body):  # a constant is no business of the solver's; the check will see it
            model.opaque.add(_between(part.low, body, part.high))
    return model


def _finite(side: float | Floats) -> float | None:
    return float(side) if math.isfinite(side) else None


def _between(low: float, body: Any, high: float) -> Any:
    return body == low if low == high else (_finite(low), body, _finite(high))


def _linear(matrix: Sparse, row: int, v: list[Any]) -> Any:
    part = slice(matrix.indptr[row], matrix.indptr[row + 1])
    entries = list(zip(matrix.data[part].tolist(), matrix.indices[part].tolist(), strict=True)) or [(0.0, 0)]
    return LinearExpression([MonomialTermExpression((entry, v[column])) for entry, column in entries])


def _add_cone(model: Any, cone: Cone, first: int, v: list[Any]) -> None:
    """Each entry that is not a constant gets a variable, which is the form in which solvers recognise a cone."""
    entries = []
    for row in range(first, first + cone.size):
        entry = float(cone.offset[row])
        if row == first or cone.matrix.indptr[row] < cone.matrix.indptr[row + 1]:
            entry = model.entries.add()
            model.cones.add(entry == _linear(cone.matrix, row, v) + float(cone.offset[row]))
        entries.append(entry)
    if cone.kind == "second-order":
        head: Any = entries[0]
        head.setlb(0)
        model.cones.add(sum(entry**2 for entry in entries[1:]) <= head**2)
        return
    x, y, z = entries
    if is_potentially_variable(y):
        model.cones.add(y >= 1e-9)  # the formula divides by y
    model.cones.add(y * pyo.exp(x / y) <= z)
