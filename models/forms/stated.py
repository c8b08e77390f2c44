"""A model that states itself in cvxpy and in Pyomo."""

from abc import abstractmethod
from dataclasses import replace
from typing import Any

import numpy as np

from rankopt.arrays import Floats
from rankopt.errors import SolverError
from rankopt.models.forms.cvxpy_form import CvxpyForm
from rankopt.models.forms.objective_model import EvaluatedModel
from rankopt.models.forms.pyomo_form import PyomoForm
from rankopt.models.model import Request
from rankopt.models.ranking import Ranking
from rankopt.progress import progress
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.runners.report import Report, no_answer
from rankopt.solvers.runners.stopping import size_of, within_limits


class StatedModel(EvaluatedModel):
    """A model that can state itself in both modeling languages, and judge any scores that come back."""

    @abstractmethod
    def to_cvxpy(self) -> CvxpyForm:
        """State the model in cvxpy."""

    @abstractmethod
    def to_pyomo(self) -> PyomoForm:
        """State the model in Pyomo."""

    def for_export(self) -> Any:
        return self.to_pyomo().problem

    @abstractmethod
    def _ranking_of(self, scores: Floats, backend: str, budget: TimeBudget) -> Ranking:
        """Check and rank the scores of a user's own solve, to which they may have added anything."""

    def _form_for(self, request: Request) -> CvxpyForm | PyomoForm:
        return self.to_cvxpy() if request.backend == "cvxpy" else self.to_pyomo()

    def _run_stated(self, request: Request, start: Floats | None = None) -> tuple[Floats | None, Report]:
        """Solve through cvxpy or Pyomo. There are no scores if the solver says that none are feasible.

        ``start`` holds values for the form's main variable.
        """
        backend, solver = request.backend, request.solver
        progress.info("Solving with %s through %s", solver, backend)
        route = replace(request, budget=TimeBudget(), start=None)

        def work(budget: TimeBudget) -> tuple[Floats | None, Report]:
            return self._stated_and_solved(replace(route, budget=budget), start)

        scores, report = within_limits(work, backend, solver, self._stated_size(), request.budget)
        if scores is not None and not np.isfinite(scores).all():
            if report.claim == "stopped":
                raise no_answer(solver, "a limit ended it first")
            raise SolverError(f"The solver {solver} returned scores that are not numbers.")
        return scores, report

    def _stated_size(self) -> int:
        size = self.mathematics().size
        return size_of(size.variables, size.constraints, size.items)

    def _stated_and_solved(self, request: Request, start: Floats | None) -> tuple[Floats | None, Report]:
        budget, has_start = request.budget, start is not None
        started, form = budget.seconds_used, self._form_for(request)
        budget.build_seconds += (seconds := budget.seconds_used - started)
        if request.backend == "cvxpy":
            from rankopt.solvers.runners.cvxpy_runner import solve_in_cvxpy

            if start is not None:
                form._variable.value = start
            report = solve_in_cvxpy(form.problem, request.solver, budget, has_start=has_start)
        else:
            from rankopt.solvers.runners.pyomo_runner import solve_in_pyomo

            if start is not None:
                form._variable.set_values(dict(zip(form._variable, start.ravel().tolist(), strict=True)))
            report = solve_in_pyomo(form.problem, request.solver, budget, has_start=has_start, stating_seconds=seconds)
        return None if report.claim == "infeasible" else form.values(), report
