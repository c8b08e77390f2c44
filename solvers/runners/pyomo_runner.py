"""Running a Pyomo model: through Pyomo's current solver interface, in which HiGHS takes QPs too, or its older one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from threading import Lock
from typing import Any

import pyomo.environ as pyo  # importing this registers the solvers, too
from pyomo.common import tee
from pyomo.common.enums import CaptureOutputMode
from pyomo.contrib.solver.common.factory import SolverFactory
from pyomo.contrib.solver.common.results import SolutionStatus, TerminationCondition

from rankopt.errors import RankoptError
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.runners.options import STARTS, failure, may_stop_at_a_gap, options_for
from rankopt.solvers.runners.pyomo_solvers import SOLVERS, as_flags, refuse_unknown
from rankopt.solvers.runners.report import Report, no_answer, report_of

#: Pyomo redirects the whole process's stdout and stderr while it solves, so two threads at once would deadlock.
#: Each process has its own lock, since a fork may copy one that is held.
_turns: dict[int, Lock] = {}


def solve_in_pyomo(
    model: Any, solver: str, budget: TimeBudget, *, has_start: bool = False, stating_seconds: float = 0.0
) -> Report:
    """Solve in this process, leaving the answer in the model's variables.

    Args:
        has_start: The variables hold values to begin from.
        stating_seconds: How long the model took to state. Handing it to the solver takes about twice that.
    """
    if budget.solver_options:
        refuse_unknown(solver, budget.solver_options)
    turn = _turns.setdefault(os.getpid(), Lock())
    while not turn.acquire(timeout=0.05):
        if budget.spent:
            raise no_answer(solver, "out of time")
    try:
        run = _Run(model, solver, budget, has_start, 2 * stating_seconds)
        return run.by_older_interface() if SOLVERS[solver].is_legacy else run.by_current_interface()
    except (RankoptError, MemoryError):
        raise
    except Exception as error:  # each solver has exceptions of its own, and SCIP's are bare
        raise failure(solver, error, budget) from error
    finally:
        turn.release()


class _Run:
    def __init__(self, model: Any, solver: str, budget: TimeBudget, has_start: bool, handing_seconds: float) -> None:
        self.model, self.solver, self.budget, self.handing_seconds = model, solver, budget, handing_seconds
        self.objective = next(model.component_data_objects(pyo.Objective, active=True))
        self.is_integer = not all(each.is_continuous() for each in model.component_data_objects(pyo.Var))
        self.has_start = has_start and self.is_integer and solver in STARTS["pyomo"]

    def by_current_interface(self) -> Report:
        interface, budget = SolverFactory(SOLVERS[self.solver].interface), self.budget
        if self.solver == "gurobi":
            interface.env()  # which says why there is no licence
        if interface.is_persistent():
            interface.set_instance(self.model)
        options = self._options(0.0 if interface.is_persistent() else self.handing_seconds)
        if self.solver == "scip":
            options = {"display/verblevel": 4 if budget.log else 0, "misc/catchctrlc": False} | options
        # SCIP holds the interpreter's lock, so a long log would fill Pyomo's pipe and both would wait for ever.
        with _uncaptured() if self.solver == "scip" and options["display/verblevel"] else nullcontext():
            results = interface.solve(
                self.model,
                tee=budget.log,
                solver_options=options,
                # Otherwise a run that ends at its limit raises, or loads values that are not there.
                load_solutions=False,
                raise_exception_on_nonoptimal_result=False,
                **({"warmstart_discrete_vars": True} if self.has_start else {}),
            )
        ending = results.termination_condition
        if ending == TerminationCondition.provenInfeasible:
            return Report("infeasible")
        if results.solution_status not in (SolutionStatus.optimal, SolutionStatus.feasible):
            raise no_answer(self.solver, "out of time" if ending == TerminationCondition.maxTimeLimit else ending.name)
        results.solution_loader.load_vars()
        return self._report(results.solution_status == SolutionStatus.optimal, results.objective_bound)

    def by_older_interface(self) -> Report:
        interface, ending = pyo.SolverFactory(SOLVERS[self.solver].interface), pyo.TerminationCondition
        results = interface.solve(
            self.model,
            tee=self.budget.log,
            options=as_flags(self.solver, self._options(self.handing_seconds)),
            load_solutions=False,
            **({"warmstart": True} if self.has_start else {}),
        )
        condition = results.solver.termination_condition
        if condition == ending.infeasible:
            return Report("infeasible")
        # CBC, stopped before it has whole numbers, leaves the relaxation's values.
        if condition == ending.intermediateNonInteger or not len(results.solution):
            is_late = condition in (ending.intermediateNonInteger, ending.maxTimeLimit)
            raise no_answer(self.solver, "out of time" if is_late else results.solver.message or condition)
        results.solver.status = pyo.SolverStatus.ok  # or Pyomo warns of every run that was stopped
        self.model.solutions.load_from(results)
        return self._report(condition == ending.optimal, None)

    def _options(self, reserve: float) -> dict[str, Any]:
        is_linear = self.solver != "scip" or self.objective.expr.polynomial_degree() != 2
        return options_for(
            "pyomo", self.solver, self.budget, is_integer=self.is_integer, is_linear=is_linear, reserve=reserve
        )

    def _report(self, is_done: bool, bound: float | None) -> Report:
        if not self.is_integer:
            return Report("optimal" if is_done else "stopped", bound)
        objective = pyo.value(self.objective, exception=False)
        return report_of(is_done, may_stop_at_a_gap("pyomo", self.solver, self.budget), objective, bound)


@contextmanager
def _uncaptured() -> Iterator[None]:
    """Within this, Pyomo leaves the process's own stdout and stderr alone."""
    before, tee.OVERRIDE_CAPTURE_OUTPUT = tee.OVERRIDE_CAPTURE_OUTPUT, CaptureOutputMode.DISABLE_FD_CAPTURE
    try:
        yield
    finally:
        tee.OVERRIDE_CAPTURE_OUTPUT = before
