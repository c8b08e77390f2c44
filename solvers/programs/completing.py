"""The best values of a program's further variables, when the first ones are given."""

import math
from dataclasses import replace

import numpy as np

from rankopt.arrays import Floats
from rankopt.errors import SolverError
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.linear import Rows
from rankopt.solvers.programs.program import Program
from rankopt.solvers.programs.rewriting import elastic, restricted, scaled
from rankopt.solvers.programs.solve import auto_route, solve_program


def completed(program: Program, known: Floats, budget: TimeBudget) -> tuple[Floats, float]:
    """All the values, with the first fixed to ``known``, and their violation.

    If no choice keeps every row, the rows give way as little as they can, and the objective is minimised within that.
    """
    known, variables = np.asarray(known, dtype=float), program.variables
    if len(known) == len(variables):
        return known, program.violation(known)
    lower, upper = np.r_[known, variables.lower[len(known) :]], np.r_[known, variables.upper[len(known) :]]
    if not np.isfinite(known).all():
        return np.clip(0.0, lower, upper), math.inf
    is_integer = variables.is_integer & (lower != upper)
    fixed = replace(
        program, variables=replace(variables, lower=lower, upper=upper, is_integer=is_integer), lazy_rows=None
    )
    # What the known values break by themselves is counted at the end, and must not stop the search.
    restriction = restricted(fixed, keep_broken=False)
    rest = scaled(restriction.program)[0]

    chosen = _best(rest, budget)
    if chosen is None:
        # Without its opaque parts an objective may have no least value.
        convex = replace(rest.without_objective(), opaque=()) if rest.opaque else rest
        chosen = _least_breaking(convex, budget)
    values = restriction.expanded(chosen)
    return values, program.violation(values)


def _best(program: Program, budget: TimeBudget) -> Floats | None:
    if not len(program.variables):
        return np.zeros(0)
    try:
        return solve_program(program, *auto_route(program), budget).values
    except SolverError:  # on the very edge of feasibility, neither values nor their absence may be provable
        return None


def _least_breaking(program: Program, budget: TimeBudget) -> Floats:
    own, rows = len(program.variables), program.rows
    phase_one = _best(elastic(program), budget)
    if phase_one is None:
        return np.clip(np.zeros(own), program.variables.lower, program.variables.upper)
    values, inward = phase_one[:own], phase_one[own + 2 * len(rows) :]
    activity, cones = rows.matrix @ values, []
    for cone in program.cones:
        steps, inward = inward[: cone.count], inward[cone.count :]
        cones.append(replace(cone, offset=cone.offset + cone.centre * np.repeat(steps, cone.size)))
    widened = Rows(rows.matrix, np.minimum(rows.low, activity), np.maximum(rows.high, activity))
    best = _best(replace(program, rows=widened, cones=tuple(cones)), budget)
    return values if best is None else best
