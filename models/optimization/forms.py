"""A model stated in cvxpy or Pyomo, for users to read, extend and solve their own way."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd

from rankopt.arrays import Floats
from rankopt.errors import InputError, SolverError, listed
from rankopt.instances.labels import locate, positions
from rankopt.models.model import Model, Request, Scores, scores_by_item
from rankopt.models.optimization.formulas import Mathematics
from rankopt.models.ranking import Ranking
from rankopt.progress import progress
from rankopt.solvers.runners.report import Report


class Evaluation(NamedTuple):
    """The objective at some scores, and by how much they break the constraints, as a share of the scale."""

    objective: float
    violation: float
    sense: str = "min"


class OptimizationModel(Model):
    """A model with an objective. A notebook shows its mathematics and its size."""

    items: pd.Index

    @abstractmethod
    def mathematics(self) -> Mathematics:
        """The model as it stands with its options."""

    def prepare(self) -> None:
        """Compute the coefficients now. Otherwise the first solve does, and its time includes that."""

    def _repr_markdown_(self) -> str:
        return self.mathematics().markdown()


class StatedModel(OptimizationModel):
    """A model that can state itself in both modeling languages, and judge any scores that come back."""

    def evaluate(self, scores: Scores) -> Evaluation:
        """Recompute the objective and the violation for a ranking, or for scores by item, from any source."""
        given = scores_by_item(scores, "score")
        place = positions(given.index, self.items)
        if (place < 0).any():
            raise InputError(f"There is no score for {listed(self.items[place < 0])}.")
        return self._evaluate(given.to_numpy(dtype=float)[place])

    def for_export(self) -> Any:
        """The Pyomo model whose optimum is the objective that ``solve`` reports."""
        return self.to_pyomo().problem

    @abstractmethod
    def _evaluate(self, scores: Floats) -> Evaluation:
        """For scores by item code, which are NaN where nobody judged the item."""

    @abstractmethod
    def to_cvxpy(self) -> "CvxpyForm":
        """State the model in cvxpy."""

    @abstractmethod
    def to_pyomo(self) -> "PyomoForm":
        """State the model in Pyomo."""

    @abstractmethod
    def _ranking_of(self, scores: Floats, backend: str) -> Ranking:
        """Check and rank the scores of a user's own solve, to which they may have added anything."""

    def _run_stated(
        self, request: Request, in_pyomo: "Callable[[], PyomoForm] | None" = None
    ) -> tuple[Floats | None, Report]:
        """Solve through cvxpy or Pyomo. There are no scores if the solver says that none are feasible."""
        progress.info("Stating the model in %s", request.backend)
        form: CvxpyForm | PyomoForm
        started = request.budget.seconds_used
        if request.backend == "cvxpy":
            from rankopt.solvers.runners.cvxpy_runner import run_cvxpy

            form, run = self.to_cvxpy(), run_cvxpy
        else:
            from rankopt.solvers.runners.pyomo_runner import run_pyomo

            form, run = (in_pyomo or self.to_pyomo)(), run_pyomo  # type: ignore[assignment]
        request.budget.build_seconds += request.budget.seconds_used - started
        progress.info("Solving with %s", request.solver)
        report = run(form.problem, request.solver, request.budget)
        if report.claim == "infeasible":
            return None, report
        if not np.isfinite(scores := form.values()).all():
            raise SolverError(f"The solver {request.solver} returned scores that are not numbers.")
        return scores, report


class _Checker(Protocol):
    items: pd.Index

    def _ranking_of(self, scores: Floats, backend: str) -> Ranking: ...


@dataclass(frozen=True, eq=False)
class _Form(ABC):
    model: _Checker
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
