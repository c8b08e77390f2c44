"""What every model has: a name, routes, and ``solve``."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, TypeAlias

import numpy as np
import pandas as pd

from rankopt.arrays import Floats
from rankopt.errors import InputError, listed, missing_extra, quoted
from rankopt.instances import columns
from rankopt.instances.labels import positions
from rankopt.models.options import number, whole_number
from rankopt.models.ranking import Ranking
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.runners.catalog import ProblemClass, extra_that_would_help, installed_solvers

Scores: TypeAlias = "Ranking | pd.Series | Mapping[Any, float]"

#: A solve may pass its time limit by a tenth and this many seconds without a note.
GRACE = 2.0


def scores_by_item(scores: Scores, name: str) -> pd.Series:
    """Scores as a series, however they were given. ``name`` says in an error what one of them is."""
    if not isinstance(scores, Ranking | pd.Series | Mapping):
        raise InputError(f"Give each {name} by item, in a Ranking, a Series or a dict, not a {type(scores).__name__}.")
    return columns.by_label(scores.scores if isinstance(scores, Ranking) else scores, "item", name)


@dataclass(frozen=True)
class Request:
    """One call of ``solve``, checked."""

    backend: str
    solver: str
    budget: TimeBudget
    start: "Scores | None"
    trace: bool
    is_auto: bool  #: the model chose the route itself, and so may change its mind

    def timed(self, ranking: Ranking) -> Ranking:
        """The result, with the time that has gone since this request."""
        seconds, limit = self.budget.seconds_used, self.budget.time_limit
        if limit is not None and seconds > 1.1 * limit + GRACE:
            ranking = ranking.with_notes(
                f"This took {seconds:,.0f} s, past the time limit: {self.solver} cannot be stopped at every step."
            )
        return replace(ranking, seconds=seconds, build_seconds=self.budget.build_seconds)

    def start_scores(self, items: pd.Index) -> Floats | None:
        """The warm start by item code, NaN for an item that it lacks."""
        if self.start is None:
            return None
        given = scores_by_item(self.start, "starting score").dropna()
        place = positions(given.index, items)
        if (place < 0).all():
            raise InputError("The warm start and the data have no item in common.")
        return np.where(place >= 0, columns.numbers(given)[place], np.nan)


class Model(ABC):
    """A way to rank. A subclass takes its data and options when made, lists its routes, and writes ``_solve``."""

    #: The name in ``--method``.
    method: ClassVar[str]
    #: By backend: the names of its solvers, the default first; or, for cvxpy and Pyomo, the class of problem.
    routes: ClassVar[Mapping[str, tuple[str, ...] | ProblemClass]]
    #: The solvers that take a warm start and an iteration limit, and can record a trace.
    iterative: ClassVar[tuple[str, ...]] = ()
    #: In seconds, for the models whose search could run for ever.
    default_time_limit: ClassVar[float | None] = None

    def solve(
        self,
        backend: str = "auto",
        solver: str | None = None,
        time_limit: float | None = None,
        *,
        start: "Scores | None" = None,
        max_iterations: int | None = None,
        trace: bool = False,
    ) -> Ranking:
        """Find the ranking, and check it against the data.

        Args:
            backend: ``"auto"`` for the fastest exact route, or a key of ``routes``.
            solver: One of the backend's solvers. Named alone, it chooses its backend.
            time_limit: In seconds.
            start: For iterative solvers, an earlier ranking or scores by item to start from.
            max_iterations: For iterative solvers.
            trace: For iterative solvers, keep every iterate in ``Ranking.trace``.
        """
        request = self._request(backend, solver, time_limit, start, max_iterations, trace)
        return request.timed(self._solve(request))

    def _request(
        self,
        backend: str,
        solver: str | None,
        time_limit: float | None,
        start: "Scores | None",
        max_iterations: int | None,
        trace: bool,
    ) -> Request:
        budget = TimeBudget(
            self.default_time_limit if time_limit is None else number(time_limit, "The time limit"),
            None if max_iterations is None else whole_number(max_iterations, "The iteration limit"),
        )
        needs_iterative = start is not None or max_iterations is not None or trace
        is_auto = backend == "auto" and solver is None
        backend, solver = (
            self._auto_route(needs_iterative) if is_auto else self._named_route(backend, solver and str(solver))
        )
        if needs_iterative and solver not in self.iterative:
            others = f"Use one of {listed(self.iterative)}." if self.iterative else f"No solver of {self.method} does."
            raise InputError(f"The solver {quoted(solver)} takes no warm start, iteration limit or trace. {others}")
        return Request(backend, solver, budget, start, trace, is_auto)

    @classmethod
    def solvers(cls, backend: str) -> tuple[str, ...]:
        """The installed solvers that can take this model through a backend, the default first."""
        route = cls.routes[backend]
        return installed_solvers(backend, route) if isinstance(route, str) else route

    @abstractmethod
    def _solve(self, request: Request) -> Ranking:
        """Solve by the route requested."""

    def _auto_route(self, needs_iterative: bool) -> tuple[str, str]:
        """The fastest exact route. Unless a model knows better, that is the first that it lists."""
        backend = next(iter(self.routes))
        return backend, self.solvers(backend)[0]

    def _named_route(self, backend: str, solver: str | None) -> tuple[str, str]:
        if backend != "auto" and backend not in self.routes:
            raise InputError(f"{self.method} has no backend {quoted(backend)}. Use one of {listed(self.routes)}.")
        able = []
        for candidate in self.routes if backend == "auto" else [backend]:
            names = self.solvers(candidate)
            if names and (solver is None or solver.lower() in names):
                return candidate, names[0] if solver is None else solver.lower()
            able.append(f"{', '.join(names) or 'none'} ({candidate})")
        name = str(solver).lower()
        if backend in ("auto", "cvxpy") and (extra := extra_that_would_help(name, self.routes.get("cvxpy"))):
            raise missing_extra(f"Installed are {'; '.join(able)}. The solver {quoted(solver)}", extra)
        hint = ""
        if name in ("ortools", "or-tools"):
            hint = " The solvers of OR-Tools are glop and pdlp, for linear programs."
        raise InputError(
            f"The solver {quoted(solver)} is not installed, or cannot take {self.method}"
            f"{'' if backend == 'auto' else f' through {backend}'}. These can: {'; '.join(able)}.{hint}"
        )
