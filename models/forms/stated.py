"""A model that states itself in cvxpy and in Pyomo."""

from abc import abstractmethod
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
from rankopt.solvers.runners.report import Report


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

    def _run_stated(self, request: Request) -> tuple[Floats | None, Report]:
        """Solve through cvxpy or Pyomo. There are no scores if the solver says that none are feasible."""
        progress.info("Stating the model in %s", request.backend)
        started = request.budget.seconds_used
        if request.backend == "cvxpy":
            from rankopt.solvers.runners.cvxpy_runner import run_cvxpy as run
        else:
            from rankopt.solvers.runners.pyomo_runner import run_pyomo as run  # type: ignore[assignment]
        form = self._form_for(request)
        request.budget.build_seconds += request.budget.seconds_used - started
        progress.info("Solving with %s", request.solver)
        report = run(form.problem, request.solver, request.budget)
        if report.claim == "infeasible":
            return None, report
        if not np.isfinite(scores := form.values()).all():
            raise SolverError(f"The solver {request.solver} returned scores that are not numbers.")
        return scores, report
