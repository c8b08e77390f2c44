"""Solving a program with opaque parts. The values are checked, and the bound is that of the program without them."""

import math
from collections.abc import Callable
from dataclasses import replace

from rankopt.arrays import Floats
from rankopt.errors import SolverError
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.programs.notes import refuted, unproven_infeasible
from rankopt.solvers.programs.program import Answer, Program
from rankopt.solvers.programs.proof import allowance, tidied
from rankopt.solvers.programs.relaxation import UnboundedError
from rankopt.solvers.programs.routes import run_route, share_of
from rankopt.solvers.runners.report import no_answer, wrongly_infeasible


def solve_nonconvex(
    program: Program, solver: str, budget: TimeBudget, start: Floats | None, solve_convex: Callable[[Program], Answer]
) -> Answer:
    try:
        with share_of(budget, 0.3):
            convex = solve_convex(replace(program, opaque=()))
    except (UnboundedError, SolverError):  # the opaque parts may be what holds the objective
        convex = Answer(None, math.inf, -math.inf, False)
    if convex.is_proven and (convex.values is None or program.is_feasible(convex.values)):
        return convex

    while True:
        run = run_route(program, "pyomo", solver, budget, start)
        values = None if run.values is None else tidied(program, run.values)
        if values is None or budget.spent or not replace(program, lazy_rows=None).is_feasible(values):
            break
        if not len(broken := program.broken_lazy_rows(values)):
            break
        program = program.with_rows(broken)

    feasible = [each for each in (values, start, convex.values) if each is not None and program.is_feasible(each)]
    if run.claim == "infeasible":
        raise wrongly_infeasible(solver) if feasible else unproven_infeasible(solver)
    notes: tuple[str, ...] = ()
    if run.claim == "optimal" and values is not None and not replace(program, lazy_rows=None).is_feasible(values):
        notes = (refuted(solver, "it breaks a constraint"),)
    if not feasible:
        if budget.spent:
            return Answer(None, math.inf, convex.bound, False, notes=notes)
        if values is None:
            raise SolverError(run.reason)
        raise SolverError(notes[0]) if notes else no_answer(solver, "its values break a constraint")

    best = min(feasible, key=program.value)
    objective = program.value(best)
    is_proven = objective - convex.bound <= allowance(program, best)
    if run.claim == "optimal" and not is_proven and not notes:
        notes = (f"{solver} reports an optimum, which cannot be confirmed: the model is not known to be convex.",)
    return Answer(best, objective, min(convex.bound, objective), is_proven, notes=notes)
