"""The results of a comparison: one tidy table, judged, summed up, and kept in a file."""

import io
import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rankopt.errors import InputError, quoted
from rankopt.instances.readers.cells import Notation
from rankopt.instances.readers.formats import delimited, parquet
from rankopt.instances.readers.sources import File, naming
from rankopt.output.files import replace_file
from rankopt.output.text import csv_text, unguarded

if TYPE_CHECKING:
    from matplotlib.figure import Figure

#: The version of the table. It rises when a column changes its meaning or goes.
FORMAT = 1
KEY = ("instance", "method", "backend", "solver")
COLUMNS = {
    "instance": "str",
    "items": "Int64",
    "votes": "Int64",
    **dict.fromkeys(("method", "backend", "solver", "version", "status"), "str"),
    "correct": "bool",
    **dict.fromkeys(("build_seconds", "solve_seconds", "peak_mb"), "float64"),
    "iterations": "Int64",
    "sense": "str",
    **dict.fromkeys(("objective", "bound", "violation"), "float64"),
    "is_proven": "bool",
    "time_limit": "float64",
    **dict.fromkeys(("message", "settings"), "str"),
    "format": "int64",
}
#: How far an objective may lie from the best, as a share of it: for an answer that the model proved, and for any other.
PROVEN_TOLERANCE, TOLERANCE = 1e-6, 1e-9
MOST_VIOLATION = 1e-6
#: Added to each time before a geometric mean, so that runs of a millisecond do not decide it.
SHIFT = 0.1


@dataclass(frozen=True, eq=False, repr=False)
class Benchmark:
    """``runs`` has one row for each instance and route."""

    runs: pd.DataFrame

    @classmethod
    def of(cls, rows: list[dict[str, Any]]) -> "Benchmark":
        """Judge rows against the best verified answer to their instance."""
        runs = pd.DataFrame(rows, dtype=object).reindex(columns=list(COLUMNS)).assign(format=FORMAT)
        blanks = {name: "" if kind == "str" else False for name, kind in COLUMNS.items() if kind in ("str", "bool")}
        runs = runs.astype(object).fillna(blanks).astype(COLUMNS)
        has_answer = runs["status"].isin(["optimal", "feasible", "wrong"]) & ~(runs["violation"] > MOST_VIOLATION)
        cost = (runs["objective"] * np.where(runs["sense"] == "max", -1, 1)).where(has_answer)
        best = cost.groupby([runs["instance"], runs["method"]]).transform("min")
        allowed = np.where(runs["is_proven"], PROVEN_TOLERANCE, TOLERANCE) * best.abs() + TOLERANCE
        runs["correct"] = (cost <= best + allowed) | (runs["status"] == "computed")
        runs.loc[(runs["status"] == "optimal") & ~runs["correct"], "status"] = "wrong"
        # That no ranking exists is right too, unless another route found one.
        runs.loc[(runs["status"] == "infeasible") & best.isna(), "correct"] = True
        return cls(runs.sort_values(["method", "items", "instance", "backend", "solver"], ignore_index=True))

    def __repr__(self) -> str:
        return self.summary().to_string(index=False)

    def rows(self) -> list[dict[str, Any]]:
        return [{str(name): value for name, value in row.items()} for row in self.runs.to_dict("records")]

    def seconds(self) -> pd.DataFrame:
        """Time to a correct, finished answer, by instance and route. It is infinite where there was none."""
        runs = self.runs
        is_solved = runs["correct"] & (runs["status"] != "feasible")
        seconds = (runs["build_seconds"] + runs["solve_seconds"]).fillna(runs["time_limit"]).where(is_solved, np.inf)
        return seconds.set_axis(pd.MultiIndex.from_arrays([runs["instance"], self._routes()])).unstack()

    def summary(self) -> pd.DataFrame:
        """By route, the fastest first: runs, how many were solved and wrong, and the shifted geometric mean time.

        A run that was not solved counts with its time limit.
        """
        runs = self.runs.assign(route=self._routes())
        seconds = self.seconds().stack().reindex(pd.MultiIndex.from_frame(runs[["instance", "route"]])).to_numpy()
        charged = np.where(np.isfinite(seconds), seconds, runs["time_limit"])
        runs = runs.assign(solved=np.isfinite(seconds), wrong=runs["status"] == "wrong", log=np.log(charged + SHIFT))
        table = runs.groupby("route").agg(
            runs=("solved", "size"),
            solved=("solved", "sum"),
            wrong=("wrong", "sum"),
            seconds=("log", "mean"),
            peak_mb=("peak_mb", "max"),
        )
        table["seconds"] = np.exp(table["seconds"]) - SHIFT
        table.insert(4, "ratio", table["seconds"] / table["seconds"].groupby(self._methods()).transform("min"))
        return (
            table.assign(method=self._methods()).sort_values(["method", "seconds"]).drop(columns="method").reset_index()
        )

    def plot_profile(self) -> "Figure":
        """Dolan and Moré's profile: the share of instances that a route solves within a factor of the fastest."""
        from rankopt.benchmarking import plots

        return plots.profile(self._seconds_by_method())

    def plot_scaling(self) -> "Figure":
        """Time against the number of items."""
        from rankopt.benchmarking import plots

        return plots.scaling(self._seconds_by_method(), self.runs.groupby("instance")["items"].first())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the runs as CSV or Parquet, by the file's extension."""
        path = check_path(Path(path))
        replace_file(path, csv_text(self.runs) if path.suffix.lower() == ".csv" else self.runs.to_parquet())

    def _seconds_by_method(self) -> dict[str, pd.DataFrame]:
        """For each method, its own instances and routes, the fastest route first."""
        seconds, methods, found = self.seconds(), self._methods()[self.summary()["route"]], {}
        for method, routes in methods.groupby(methods):
            names = routes.index.str.removeprefix(f"{method}: ")
            found[str(method)] = seconds[routes.index].dropna(how="all").set_axis(names, axis=1)
        return found

    def _methods(self) -> pd.Series:
        """Each route's method. Routes compete only within one."""
        return self.runs["method"].groupby(self._routes()).first()

    def _routes(self) -> pd.Series:
        routes = self.runs["backend"] + "/" + self.runs["solver"]
        return (routes if self.runs["method"].nunique() < 2 else self.runs["method"] + ": " + routes).rename("route")


def check_path(path: Path) -> Path:
    if path.suffix.lower() not in (".csv", ".parquet"):
        raise InputError(f"{path}: End the name in .csv or .parquet.")
    if not path.parent.is_dir():
        raise InputError(f"{path} cannot be written: there is no folder {path.parent}.")
    return path


def read_runs(path: str | os.PathLike[str]) -> Benchmark:
    """Open the results that ``bench`` saved."""
    with naming(path):
        file = File(path)
        is_csv = file.extension != "parquet"
        runs = (
            delimited.table_of(file.text()) if is_csv else parquet.table_of(io.BytesIO(file.content()), compact=False)
        )
        if not set(COLUMNS) <= set(runs.columns) or runs.columns.has_duplicates:
            raise InputError("This is not a table that rankopt bench saved.")
        if newer := [each for each in runs["format"] if str(each) != str(FORMAT)]:
            raise InputError(f"This file has format {quoted(newer[0])}, and this rankopt reads format {FORMAT}.")
        for name, kind in COLUMNS.items() if is_csv else ():
            cells = runs[name].astype(str)
            if kind in ("str", "bool"):
                runs[name] = cells.map(unguarded) if kind == "str" else cells.str.casefold() == "true"
            else:
                runs[name] = Notation("point").numbers(cells)
    return Benchmark.of(Benchmark(runs).rows())
