"""The routes of a comparison, and the versions of their solvers."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, version
from typing import Any

import pandas as pd

from rankopt.errors import EXTRA_PACKAGES, InputError, install_command, missing_extra, quoted
from rankopt.methods import METHODS
from rankopt.models import Model
from rankopt.solvers.runners.catalog import extra_that_would_help, missing_solvers
from rankopt.solvers.runners.pyomo_solvers import SOLVERS, program_version

#: The package that carries each solver, where the names differ.
_PACKAGES = {
    "cbc": "cylp",
    "copt": "coptpy",
    "ecos_bb": "ecos",
    "glop": "ortools",
    "glpk": "cvxopt",
    "glpk_mi": "cvxopt",
    "gurobi": "gurobipy",
    "highs": "highspy",
    "pdlp": "ortools",
    "proxqp": "proxsuite",
    "scip": "pyscipopt",
}


@dataclass(frozen=True)
class Route:
    """A backend and a solver; or a user's own function from a model to scores by item."""

    backend: str
    solver: str
    own: Callable[[Any], Any] | None = None

    @property
    def version(self) -> str:
        if self.backend == "pyomo" and not self.own and SOLVERS[self.solver].program:
            return program_version(self.solver)
        package = {"native": "rankopt", "networkx": "networkx"}.get(self.backend) or _PACKAGES.get(
            self.solver, self.solver
        )
        try:
            return "" if self.own else version(package)
        except PackageNotFoundError:
            return ""


def routes_of(
    model: Model | type[Model], wanted: Iterable[str] | None, own: Mapping[str, Callable[[Any], Any]]
) -> list[Route]:
    """Every installed route, or those that match "backend/solver", a backend, or a solver; then the user's own."""
    every = [Route(backend, solver) for backend in model.routes for solver in model.solvers(backend)]
    chosen = every if wanted is None else []
    for name in [wanted] if isinstance(wanted, str) else wanted or ():
        fitting = [
            each for each in every if name.lower() in (each.backend, each.solver, f"{each.backend}/{each.solver}")
        ]
        if not fitting:
            solver = name.lower().rpartition("/")[2]
            if extra := extra_that_would_help(solver, model.routes.get("cvxpy")):
                raise missing_extra(f"The solver {quoted(solver)}", extra)
            able = ", ".join(f"{each.backend}/{each.solver}" for each in every)
            raise InputError(f"No installed route of {model.method} is {quoted(name)}. These are: {able}.")
        chosen += fitting
    return [*dict.fromkeys(chosen), *(Route("own", str(name), function) for name, function in own.items())]


def solvers() -> pd.DataFrame:
    """Each backend's solvers, their versions, and the methods that they can take. A missing one has its command."""
    methods: dict[Route, list[str]] = {}
    for name, model in METHODS.items():
        for route in routes_of(model, None, {}):
            methods.setdefault(route, []).append(name)
    rows = [(route.backend, route.solver, route.version, ", ".join(names), "") for route, names in methods.items()]
    missing = [
        ("cvxpy", solver, "", "", install_command(EXTRA_PACKAGES[extra])) for solver, extra in missing_solvers().items()
    ]
    return pd.DataFrame([*sorted(rows), *missing], columns=["backend", "solver", "version", "methods", "install"])
