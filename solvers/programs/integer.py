"""Solving a convex program with whole-number variables: a named solver finds values, and our own tree proves them."""

import math
from dataclasses import replace

import numpy as np

from rankopt.arrays import Floats
from rankopt.errors import SolverError
from rankopt.progress import progress
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.programs.branching import tightened
from rankopt.solvers.programs.incumbent import Incumbent
from rankopt.solvers.programs.notes import refuted, unconfirmed, unproven_infeasible
from rankopt.solvers.programs.program import Answer, Program
from rankopt.solvers.programs.proof import Bound, Run, allowance
from rankopt.solvers.programs.relaxation import Outcome, Relaxation
from rankopt.solvers.programs.rewriting import restricted
from rankopt.solvers.programs.routes import run_route, share_of
from rankopt.solvers.programs.tree import NEARLY_WHOLE, Tree
from rankopt.solvers.runners.report import no_answer, wrongly_infeasible

#: The part of the time left that the named solver may take. The rest is for the proof.
SOLVER_SHARE = 0.6
#: A core has this many whole-number variables for each row, and at least the second number.
CORE_PER_ROW, SMALLEST_CORE = 4, 500


def solve_integer(
    program: Program, backend: str, solver: str, budget: TimeBudget, start: Floats | None, unit: float
) -> Answer:
    """``unit`` turns the objective into the user's, for the reports of progress."""
    incumbent, relaxation = Incumbent(program, budget), Relaxation(program, budget)
    if start is not None:
        incumbent.offer(start, is_exact=True)
    root = relaxation.solve_whole()
    if root.bound == math.inf:
        return Answer(None, math.inf, math.inf, True)

    run, claimed = Run("stopped"), math.inf
    # Clarabel takes no whole numbers, and HiGHS would need the absolute terms written out: the tree does both alone.
    if solver != "clarabel" and not (backend == "highspy" and program.absolute is not None):
        with share_of(budget, SOLVER_SHARE):
            if backend == "highspy":
                run, claimed = _search_with_highs(relaxation, root, incumbent)
            else:
                run, claimed = _search(relaxation, incumbent, backend, solver)
            if run.claim == "failed" and not budget.spent and backend != "highspy":
                raise SolverError(run.reason)

    bound = incumbent.rounded_up(Tree(relaxation, root, incumbent, unit).search())
    is_proven, values = bound >= incumbent.cutoff, incumbent.values
    if run.claim == "infeasible" and values is not None:
        raise wrongly_infeasible(solver)
    if values is None and not is_proven and not budget.spent:
        raise unproven_infeasible(solver) if run.claim == "infeasible" else no_answer(solver, "it found no values")
    notes: tuple[str, ...] = ()
    if run.claim == "optimal":
        if claimed == math.inf:
            notes = (refuted(solver, "it breaks a constraint"),)
        elif values is not None and claimed - incumbent.objective > _accuracy(program) * allowance(program, values):
            notes = (refuted(solver, "a better one exists"),)
        elif not is_proven:
            notes = (unconfirmed(solver),)
    return Answer(values, incumbent.objective, bound, is_proven, iterations=budget.iterations, notes=notes)


def _accuracy(program: Program) -> float:
    """How many times our own tolerance a solver may be off without being wrong. SCIP stops at a gap of 1e-6."""
    return 1000 if program.is_quadratic and not program.cones else 10


def _search(relaxation: Relaxation, incumbent: Incumbent, backend: str, solver: str) -> tuple[Run, float]:
    """Run the solver until its answer breaks no lazy row. Returns the last run, and what its values really cost."""
    variables = relaxation.program.variables
    return _search_within(relaxation, incumbent, backend, solver, variables.lower, variables.upper)


def _search_within(
    relaxation: Relaxation, incumbent: Incumbent, backend: str, solver: str, lower: Floats, upper: Floats
) -> tuple[Run, float]:
    budget = relaxation.budget
    while not budget.spent:
        progress.info("Solving with whole numbers: %d rows", len(relaxation.program.rows))
        restriction = restricted(replace(relaxation.program.within(lower, upper), lazy_rows=None))
        if not len(restriction.kept):
            break
        start = incumbent.values
        if start is not None:
            start = start[restriction.kept] if ((lower <= start) & (start <= upper)).all() else None
        run = run_route(restriction.program, backend, solver, budget, start)
        if run.values is None:
            return run, math.inf
        values = restriction.expanded(run.values)
        rounded = np.where(relaxation.program.variables.is_integer, np.round(values), values)
        broken = relaxation.program.broken_lazy_rows(rounded)
        if not len(broken) or incumbent.offer(values) < math.inf:
            return run, incumbent.offer(values)
        if replace(relaxation.program, lazy_rows=None).violation(rounded) > 1e-5:
            return run, math.inf  # it breaks rows that it was given, so more would not help
        relaxation.add_rows(broken)
    return Run("stopped"), math.inf


def _search_with_highs(relaxation: Relaxation, root: Outcome, incumbent: Incumbent) -> tuple[Run, float]:
    """Give HiGHS only the variables that the relaxation leaves in doubt.

    First a core of those with the least reduced costs. Its answer then rules out most of the others.
    """
    program, variables = relaxation.program, relaxation.program.variables
    if (
        root.values is not None
        and np.abs(root.values - np.round(root.values))[variables.is_integer].max() < NEARLY_WHOLE
    ):
        incumbent.offer(root.values, is_exact=root.is_optimal)
    if root.proof is None:
        return _search(relaxation, incumbent, "highspy", "highs")

    searched = -math.inf
    core_cutoff = _core_cutoff(program, root.proof)
    if root.bound < core_cutoff < incumbent.cutoff:
        lower, upper = tightened(program, root.proof, core_cutoff, variables.lower, variables.upper)
        with share_of(relaxation.budget, 0.5):
            if _search_within(relaxation, incumbent, "highspy", "highs", lower, upper)[0].claim == "optimal":
                searched = core_cutoff
    if incumbent.cutoff <= max(root.bound, searched):
        return Run("stopped"), math.inf
    lower, upper = tightened(program, root.proof, incumbent.objective, variables.lower, variables.upper)
    return _search_within(relaxation, incumbent, "highspy", "highs", lower, upper)


def _core_cutoff(program: Program, proof: Bound) -> float:
    """The cutoff at which reduced costs fix all but a core; ∞ if the program is small enough as it is."""
    reduced = np.abs(proof.reduced_cost[program.variables.is_integer])
    size = max(SMALLEST_CORE, CORE_PER_ROW * len(program.rows))
    if len(reduced) < 2 * size:
        return math.inf
    return proof.value + float(np.partition(reduced, size)[size]) + 1e-6
