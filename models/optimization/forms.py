"""A model stated in cvxpy or Pyomo, for users to read, extend and solve their own way."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rankopt.arrays import Floats
from rankopt.errors import InputError, SolverError
from rankopt.instances.labels import locate
from rankopt.models.model import Model, Request
from rankopt.models.ranking import Ranking
from rankopt.solvers.budget import progress
from rankopt.solvers.report import Report


class StatedModel(Model):
    """A model that can state itself in both modeling languages, and judge any scores that come back."""

    items: pd.Index

    @abstractmethod
    def to_cvxpy(self) -> "CvxpyForm":
        """State the model in cvxpy."""

    @abstractmethod
    def to_pyomo(self) -> "PyomoForm":
        """State the model in Pyomo."""

    @abstractmethod
    def _ranking_of(self, scores: Floats, backend: str) -> Ranking:
        """Check and rank the scores of a user's own solve, to which they may have added anything."""

    def _run_stated(self, request: Request) -> tuple[Floats | None, Report]:
        """Solve through cvxpy or Pyomo. There are no scores if the solver says that none are feasible."""
        progress.info("Stating the model in %s", request.backend)
        form: CvxpyForm | PyomoForm
        if request.backend == "cvxpy":
            from rankopt.solvers.cvxpy_runner import run_cvxpy

            form, run = self.to_cvxpy(), run_cvxpy
        else:
            from rankopt.solvers.pyomo_runner import run_pyomo

            form, run = self.to_pyomo(), run_pyomo  # type: ignore[assignment]
        progress.info("Solving with %s", request.solver)
        report = run(form.problem, request.solver, request.budget)
        if report.claim == "infeasible":
            return None, report
        if not np.isfinite(scores := form.values()).all():
            raise SolverError(f"The solver {request.solver} returned scores that are not numbers.")
        return scores, report


@dataclass(frozen=True, eq=False)
class _Form(ABC):
    model: StatedModel
    problem: Any

    @abstractmethod
    def values(self) -> Floats:
        """The scores by item code after a solve; NaN before."""

    def _code(self, item: Hashable) -> int:
        return int(locate(self.model.items, [item], noun="item", named_by="The constraint")[0])

    def _ranking(self, backend: str) -> Ranking:
        if not np.isfinite(scores := self.values()).all():
            raise InputError("The variables hold no values. Solve the problem first, and see that it is feasible.")
        return self.model._ranking_of(scores, backend)


@dataclass(frozen=True, eq=False)
class CvxpyForm(_Form):
    """``problem`` is a ``cvxpy.Problem``, ``score`` the vector of scores, and ``form[item]`` one item's score."""

    score: Any

    def __getitem__(self, item: Hashable) -> Any:
        return self.score[self._code(item)]

    def values(self) -> Floats:
        return np.full(len(self.model.items), self.score.value, dtype=float)

    def ranking(self) -> Ranking:
        """The ranking that the variables hold, after any problem over them has been solved."""
        return self._ranking("cvxpy")


@dataclass(frozen=True, eq=False)
class PyomoForm(_Form):
    """``problem`` is a ``ConcreteModel``, whose ``score`` is indexed by item; ``form[item]`` is one item's score."""

    def __getitem__(self, item: Hashable) -> Any:
        return self.problem.score[self.problem.item.at(self._code(item) + 1)]

    def values(self) -> Floats:
        from pyomo.environ import value

        return np.array([value(score, exception=False) for score in self.problem.score.values()], dtype=float)

    def ranking(self) -> Ranking:
        """The ranking that the variables hold, after the model has been solved."""
        return self._ranking("pyomo")
