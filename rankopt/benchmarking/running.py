"""``rankopt.bench``."""

import os
import pickle
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from threading import Event
from typing import Any

import cloudpickle

from rankopt.benchmarking.cases import Cases, cases_of
from rankopt.benchmarking.child import Job
from rankopt.benchmarking.results import KEY, Benchmark, check_path, read_runs
from rankopt.benchmarking.routes import Route, routes_of
from rankopt.benchmarking.settings import settings_mark
from rankopt.benchmarking.watching import watched_run
from rankopt.errors import InputError, missing_extra, quoted
from rankopt.methods import METHODS, Method, check_options, is_own, model_of, name_of, reusable
from rankopt.models import Model
from rankopt.models.forms.objective_model import EvaluatedModel
from rankopt.models.options import number, whole_number
from rankopt.progress import progress

Row = dict[str, Any]


def bench(
    sources: Any,
    method: Method,
    *,
    routes: Iterable[str] | None = None,
    own: Mapping[str, Callable[[Any], Any]] | None = None,
    time_limit: float = 60.0,
    memory_limit: float = 4096.0,
    jobs: int = 1,
    scheduler: Any = None,
    path: str | os.PathLike[str] | None = None,
    **options: Any,
) -> Benchmark:
    """Solve each instance by each route, and judge the answers against each other.

    Args:
        sources: Paths of files and folders; or a dict from names to instances, or to functions that make them.
        method: A key of ``METHODS``; or a function from an instance to a model, such as an extended one. With a single
            instance, the model itself will do.
        routes: Each "backend/solver", a backend or a solver. By default every installed one that can take the model.
        own: Your own solvers by name: functions from the model to a Ranking, or to scores by item.
        time_limit: In seconds, for each run.
        memory_limit: In MB of resident memory, for each run.
        jobs: How many runs go side by side on this machine.
        scheduler: The address of a Dask scheduler, or a ``Client``, to run on instead.
        path: A CSV or Parquet file. Rows are saved as they finish, and those already there are not run again.
        options: The model's own.
    """
    limits = number(time_limit, "The time limit"), number(memory_limit, "The memory limit", least=1)
    wanted = [routes] if isinstance(routes, str) else None if routes is None else list(routes)

    def routes_for(model: Model | type[Model]) -> list[Route]:
        if own and not issubclass(model if isinstance(model, type) else type(model), EvaluatedModel):
            raise InputError(f"{model.method} has no objective by which to judge a solver of your own.")
        if not (chosen := routes_of(model, wanted, own or {})):
            raise InputError("There is no route to run.")
        return chosen

    # The routes of a model of the user's own are known only once it is made.
    planned, title = None, name_of(method)
    if not is_own(method):
        check_options([title], options)
        planned = routes_for(METHODS[title])
    if not (cases := cases_of(sources)):
        raise InputError("There is no instance to run.")
    file, options = None if path is None else check_path(Path(path)), reusable(options)
    cases.pop(str(file), None)  # the results may lie in the folder of instances
    rows: list[Row] = read_runs(file).rows() if file is not None and file.exists() else []

    def keep(row: Row) -> None:
        rows[:] = [*(old for old in rows if _key(old) != _key(row)), row]
        finished = sum(row["method"] == title and row["instance"] in cases for row in rows)
        progress.info(
            "%d%s runs: %s/%s on %s: %s",
            finished,
            "" if planned is None else f" of {len(cases) * len(planned)}",
            *(row[name] for name in ("backend", "solver", "instance", "status")),
        )
        if file is not None:
            Benchmark.of(rows).save(file)

    with _workers(whole_number(jobs, "The number of jobs", least=1, most=1024), scheduler, limits) as (submit, room):
        running: dict[Future[Row], Row] = {}
        for row, job in _plan(cases, routes_for, method, options, limits, {_key(row): row["settings"] for row in rows}):
            if job is None:
                keep(row)
                continue
            running[submit(job)] = row
            while len(running) >= room():
                _collect(running, keep)
        while running:
            _collect(running, keep)
    return Benchmark.of(rows)


def _key(row: Row) -> tuple[Any, ...]:
    return tuple(row[name] for name in KEY)


def _plan(
    cases: Cases,
    routes_for: Callable[[Model | type[Model]], list[Route]],
    method: Method,
    options: Row,
    limits: tuple[float, float],
    done: dict[Any, str],
) -> Iterator[tuple[Row, bytes | None]]:
    """Each run that is still to do, as the start of its row and its pickled job. An unreadable instance has no job."""
    for name, load in cases.items():
        progress.info("Reading %s", name)
        data, facts = None, dict[str, Any](instance=name, method=name_of(method), time_limit=limits[0], settings="")
        try:
            data = load()
        except InputError as error:
            facts |= {"status": "unreadable", "message": str(error)}
        model = model_of(data, method, options) if is_own(method) and data is not None else None
        if data is not None:
            facts |= {"items": len(data.items), "votes": int(data.votes_per_item.sum())}
            facts["settings"] = settings_mark(data, options, limits, model)
        if isinstance(method, str):
            routes = routes_for(METHODS[method])
        else:
            routes = [Route("auto", "auto")] if model is None else routes_for(model)
        for route in routes:
            row = facts | {"backend": route.backend, "solver": route.solver, "version": route.version}
            if (earlier := done.get(_key(row))) and earlier != row["settings"]:
                raise InputError(
                    f"The results file has runs of {quoted(name)} with other data, options or limits, "
                    "or another model. Give the same ones to resume, or another file."
                )
            if data is None:
                yield row, None
            elif not earlier:
                yield row, pickle.dumps(sys.path) + cloudpickle.dumps(Job(data, method, options, route, limits[0]))


def _collect(running: dict[Future[Row], Row], keep: Callable[[Row], None]) -> None:
    for future in wait(running, return_when=FIRST_COMPLETED).done:
        lost = future.exception()
        outcome = {"status": "crashed", "message": f"Its worker was lost: {quoted(lost)}."} if lost else future.result()
        keep(running.pop(future) | outcome)


@contextmanager
def _workers(
    jobs: int, scheduler: Any, limits: tuple[float, float]
) -> Iterator[tuple[Callable[[bytes], Future[Row]], Callable[[], int]]]:
    """A function that starts a job, and one that tells how many should be under way."""
    run = partial(watched_run, time_limit=limits[0], memory_limit=limits[1])
    if scheduler is None:
        stop = Event()
        with ThreadPoolExecutor(jobs) as pool:
            try:
                yield partial(pool.submit, partial(run, stop=stop)), lambda: jobs
            finally:
                stop.set()
        return
    if jobs != 1:
        raise InputError(
            "On a Dask cluster, its workers' threads decide how many runs go side by side. Leave out --jobs."
        )
    try:
        from distributed import Client
    except ImportError:
        raise missing_extra("A Dask cluster", "dask") from None
    try:
        client: Any = (
            scheduler if isinstance(scheduler, Client) else Client(scheduler, timeout=10, set_as_default=False)
        )
    except (OSError, ValueError) as error:
        raise InputError(f"There is no Dask scheduler at {quoted(scheduler)}: {quoted(error)}.") from None
    executor = client.get_executor(pure=False)
    try:
        yield partial(executor.submit, run), lambda: max(sum(client.nthreads().values()), 1)
    finally:
        executor.shutdown(wait=False)
        if client is not scheduler:
            client.close()
