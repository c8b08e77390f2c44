"""``rankopt.bench``."""

import hashlib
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
import numpy as np
import pandas as pd

from rankopt.benchmarking.cases import Cases, cases_of
from rankopt.benchmarking.child import Job
from rankopt.benchmarking.results import KEY, Benchmark, check_path, read_runs
from rankopt.benchmarking.routes import Route, routes_of
from rankopt.benchmarking.watching import watched_run
from rankopt.errors import InputError, missing_extra, quoted
from rankopt.instances import Instance
from rankopt.methods import METHODS, check_options, reusable
from rankopt.models import Ranking
from rankopt.models.optimization.forms import StatedModel
from rankopt.models.options import number, whole_number
from rankopt.progress import progress

Row = dict[str, Any]


def bench(
    sources: Any,
    method: str,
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
        method: A key of ``METHODS``.
        routes: Each "backend/solver", a backend or a solver. By default every installed one that can take the model.
        own: Your own solvers by name: functions from the model to a Ranking, or to scores by item.
        time_limit: In seconds, for each run.
        memory_limit: In MB of resident memory, for each run.
        jobs: How many runs go side by side on this machine.
        scheduler: The address of a Dask scheduler, or a ``Client``, to run on instead.
        path: A CSV or Parquet file. Rows are saved as they finish, and those already there are not run again.
        options: The model's own.
    """
    check_options([method], options)
    limits = number(time_limit, "The time limit"), number(memory_limit, "The memory limit", least=1)
    if own and not issubclass(METHODS[method], StatedModel):
        raise InputError(f"{method} has no objective by which to judge a solver of your own.")
    cases, chosen = cases_of(sources), routes_of(METHODS[method], routes, own or {})
    if not cases or not chosen:
        raise InputError(f"There is no {'route' if cases else 'instance'} to run.")
    file, options = None if path is None else check_path(Path(path)), reusable(options)
    cases.pop(str(file), None)  # the results may lie in the folder of instances
    rows: list[Row] = read_runs(file).rows() if file is not None and file.exists() else []

    def keep(row: Row) -> None:
        rows[:] = [*(old for old in rows if _key(old) != _key(row)), row]
        finished = sum(row["method"] == method and row["instance"] in cases for row in rows)
        progress.info(
            "%d of %d runs: %s/%s on %s: %s",
            finished,
            len(cases) * len(chosen),
            *(row[name] for name in ("backend", "solver", "instance", "status")),
        )
        if file is not None:
            Benchmark.of(rows).save(file)

    with _workers(whole_number(jobs, "The number of jobs", least=1, most=1024), scheduler, limits) as (submit, room):
        running: dict[Future[Row], Row] = {}
        for row, job in _plan(cases, chosen, method, options, limits, {_key(row): row["settings"] for row in rows}):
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
    cases: Cases, routes: list[Route], method: str, options: Row, limits: tuple[float, float], done: dict[Any, str]
) -> Iterator[tuple[Row, bytes | None]]:
    """Each run that is still to do, as the start of its row and its pickled job. An unreadable instance has no job."""
    for name, load in cases.items():
        progress.info("Reading %s", name)
        data, facts = None, dict[str, Any](instance=name, method=method, time_limit=limits[0], settings="")
        try:
            data = load()
            facts |= {
                "items": len(data.items),
                "votes": int(data.votes_per_item.sum()),
                "settings": _digest(data, options, limits),
            }
        except InputError as error:
            facts |= {"status": "unreadable", "message": str(error)}
        for route in routes:
            row = facts | {"backend": route.backend, "solver": route.solver, "version": route.version}
            if (earlier := done.get(_key(row))) and earlier != row["settings"]:
                raise InputError(
                    f"The results file has runs of {quoted(name)} with other data, options or limits. "
                    "Give the same ones to resume, or another file."
                )
            if data is None:
                yield row, None
            elif not earlier:
                yield row, pickle.dumps(sys.path) + cloudpickle.dumps(Job(data, method, options, route, limits[0]))


def _digest(data: Instance, options: Row, limits: tuple[float, float]) -> str:
    """A short mark of all that decides a run's result, so that a resumed comparison does not mix two."""

    def plain(value: Any) -> Any:
        if isinstance(value, Ranking | pd.Series):
            return (value.ranks if isinstance(value, Ranking) else value).to_dict()
        if isinstance(value, list | tuple):
            return type(value)(map(plain, value))
        return getattr(value, "__qualname__", value)

    digest = hashlib.sha256(repr((sorted((name, plain(value)) for name, value in options.items()), limits)).encode())
    for name in data.__dataclass_fields__:
        if isinstance(value := getattr(data, name), np.ndarray):
            digest.update(np.ascontiguousarray(value).data)
        elif name in ("scale", "unlisted", "kind", "sense"):
            digest.update(repr(value).encode())
    return "s" + digest.hexdigest()[:11]  # with a letter first, no spreadsheet takes it for a number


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
