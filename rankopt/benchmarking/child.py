"""One run, inside its own process: ``python -m rankopt.benchmarking.child FOLDER``."""

import faulthandler
import json
import pickle
import sys
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from time import perf_counter
from typing import Any

from rankopt.benchmarking.routes import Route
from rankopt.errors import InfeasibleError, InputError, RankoptError, SolverError
from rankopt.instances import Comparisons, Instance
from rankopt.methods import Method, is_own, model_of
from rankopt.models import Ranking
from rankopt.models.forms.objective_model import EvaluatedModel, OptimizationModel
from rankopt.solvers.child import mark_watched

#: The files through which the two processes speak.
JOB, STARTED, RESULT = "job.pickle", "started", "result.json"


@dataclass(frozen=True)
class Job:
    data: Instance
    method: Method
    options: dict[str, Any]
    route: Route
    time_limit: float


def run(job: Job) -> dict[str, Any]:
    """Build, solve, and recompute the objective from the scores alone."""
    started = perf_counter()
    model = model_of(job.data, job.method, job.options)
    if isinstance(model, OptimizationModel):
        model.prepare()
    built = perf_counter()
    answer = job.route.own(model) if job.route.own else model.solve(job.route.backend, job.route.solver, job.time_limit)
    row: dict[str, Any] = {
        "build_seconds": built - started,
        "solve_seconds": perf_counter() - built,
        "status": "optimal",
    }
    if isinstance(answer, Ranking):
        row |= {name: getattr(answer, name) for name in ("status", "sense", "objective", "bound", "iterations")}
        row["build_seconds"] += answer.build_seconds
        row["solve_seconds"] -= answer.build_seconds
        row["is_proven"] = job.route.own is None and answer.status != "feasible"
        if answer.status == "feasible":
            row["message"] = " ".join(note for note in answer.notes if note.startswith(f"{answer.solver} "))
        if answer.claim == "optimal":  # a solver is judged by what it claimed, whether or not that was confirmed
            row["status"] = "optimal"
    if isinstance(model, EvaluatedModel):
        row |= model.evaluate(answer)._asdict()
    return row


def main(folder: Path) -> None:
    with (folder / JOB).open("rb") as file:  # written by the parent process a moment ago, in a private folder
        paths = pickle.load(file)
        sys.path.extend(each for each in paths if each not in sys.path)
        job = pickle.load(file)
    mark_watched()
    _warm_up(job)
    # Should the parent die, nothing else would end a run that hangs.
    faulthandler.dump_traceback_later(min(2 * job.time_limit + 60, 1e8), exit=True)
    (folder / STARTED).touch()
    try:
        row = run(job)
    except (InputError, InfeasibleError, SolverError, MemoryError) as error:
        statuses = {InputError: "refused", InfeasibleError: "infeasible", SolverError: "failed", MemoryError: "memory"}
        row = {
            "status": next(status for kind, status in statuses.items() if isinstance(error, kind)),
            "message": str(error),
        }
    (folder / RESULT).write_text(json.dumps(row, default=float))


def _warm_up(job: Job) -> None:
    """Imports are not the solver's work, so the route solves a tiny instance before the clock starts."""
    for module in ("scipy.optimize", "rankopt.solvers.runners.highs_runner", "rankopt.solvers.ordering.solve"):
        import_module(module)
    if is_own(job.method):  # which language it speaks is not known until it runs
        for module in ("cvxpy", "pyomo.environ", "rankopt.solvers.programs.solve"):
            import_module(module)
    tiny = Comparisons.from_ratios([[1, 2, 0.5], [0.5, 1, 3], [2, 1 / 3, 1]])
    with suppress(RankoptError):
        model = model_of(tiny, "ali-cook-kress" if is_own(job.method) else job.method, {})
        if job.route.own is None:
            model.solve(job.route.backend, job.route.solver, 1)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
