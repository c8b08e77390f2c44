"""Solving a program with opaque parts. The values are checked, and the bound is that of the program without them."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from rankopt.arrays import Floats
from rankopt.errors import SolverError
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.programs.program import Answer, Program
from rankopt.solvers.programs.proof import allowance, tidied
from rankopt.solvers.programs.relaxation import UnboundedError
from rankopt.solvers.programs.routes import run_route, share_of
from rankopt.solvers.runners.report import no_answer, unproven_infeasible, wrongly_infeasible

#: SCIP takes 1e20 for infinity, and follows a direction that pays for ever until it is near that.
ENDLESS = 1e15


def solve_nonconvex(
    program: Program, solver: str, budget: TimeBudget, start: Floats | None, solve_convex: Callable[[Program], Answer]
) -> Answer:
    try:
        with share_of(budget, 0.3), budget.for_own_solves():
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

    if values is not None and not np.abs(np.r_[values, program.value(values)]).max() < ENDLESS:
        raise UnboundedError
    feasible = [each for each in (values, start, convex.values) if each is not None and program.is_feasible(each)]
    if run.claim == "infeasible":
        raise wrongly_infeasible(solver) if feasible else unproven_infeasible(solver)
    is_broken = values is not None and not replace(program, lazy_rows=None).is_feasible(values)
    if not feasible:
        if budget.spent:
            return Answer(None, math.inf, convex.bound, False)
        advice = "A model that is not convex needs bounds on its variables, the scores too."
        raise SolverError(f"{run.reason} {advice}") if values is None else no_answer(solver, "it breaks a constraint")

    best = min(feasible, key=program.value)
    objective, objection = program.value(best), "it breaks a constraint" if is_broken else None
    is_proven = objective - convex.bound <= allowance(program, best)
    return Answer(best, objective, min(convex.bound, objective), is_proven, claim=run.claim, objection=objection)
