"""``rankopt bench`` and ``rankopt solvers``."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from rankopt.cli.model_flags import MODEL, ModelFlags
from rankopt.cli.panels import whole_file_options
from rankopt.cli.reading_flags import READING, ReadingFlags
from rankopt.cli.table_rules import top_for_budget, with_table_rules
from rankopt.cli.terminal import say, show, showing_progress
from rankopt.errors import InputError, counted
from rankopt.instances.readers.addresses import is_url
from rankopt.instances.readers.inputs import refuse_to_overwrite
from rankopt.output.text import csv_text, frame_text, json_text

TextFormat = Literal["table", "csv", "json"]


def bench(
    *sources: str,
    method: list[str],
    route: Annotated[list[str] | None, Parameter(alias=["--backend", "--solver"])] = None,
    generate: Literal["panel", "ballots", "tournament"] | None = None,
    sizes: Annotated[list[int] | None, Parameter(consume_multiple=True)] = None,
    seeds: int | None = None,
    time_limit: float = 60,
    memory_limit: float = 4096,
    jobs: int = 1,
    scheduler: str | None = None,
    output: Annotated[Path | None, Parameter(alias="-o")] = None,
    format: TextFormat = "table",
    plots: Path | None = None,
    top: Annotated[int | None, Parameter(metavar="K")] = None,
    reading: ReadingFlags = READING,
    model: ModelFlags = MODEL,
) -> None:
    """Compare solvers on the same instances.

    Args:
        sources: Files of votes, folders of them, or databases' URLs.
        method: The model to solve. May be repeated.
        route: A backend, a solver, or backend/solver. May be repeated. By default all that are installed.
        generate: Make seeded instances of this kind.
        sizes: The numbers of items to generate. By default 10, 20 and 40.
        seeds: How many instances to generate of each size. By default 1.
        time_limit: In seconds, for each run. By default 60.
        memory_limit: In MB, for each run. By default 4096.
        jobs: How many runs go side by side.
        scheduler: The address of a Dask scheduler to run on.
        output: A CSV or Parquet file. Rows are saved as they finish, and the same command resumes.
        format: What to print: the runs and a summary as tables, or the runs as CSV or JSON.
        plots: A folder for profile.png and scaling.png.
        top: For --budget, the number of items whose costs count.
    """
    from rankopt import benchmarking
    from rankopt.benchmarking.cases import cases_of, generated
    from rankopt.benchmarking.routes import routes_of
    from rankopt.methods import METHODS, check_options

    if generate is None and (sizes or seeds is not None):
        raise InputError("--sizes and --seeds go with --generate.")
    if not sources and replace(reading, item_table=None) != READING:
        raise InputError("The flags for reading have no use without files.")
    if plots is not None and not (plots.is_dir() or (plots.parent.is_dir() and not plots.exists())):
        raise InputError(f"--plots takes a folder, and {plots} cannot be one.")
    databases = list(filter(is_url, sources))
    if (reading.table is not None or reading.query is not None) and len(databases) < len(sources):
        raise InputError("--table and --query are for databases, so every source must be a URL.")
    if databases and (reading.table is None) == (reading.query is None):
        raise InputError("A database needs either --table or --query.")
    if output is not None:
        files = [each for each in sources if not os.path.isdir(each)]  # a folder may hold an earlier table
        refuse_to_overwrite(output, *files, reading.judge_table, reading.item_table, model.lock_to)
    options = whole_file_options(reading.by, model.options(), "bench")
    options, reading = with_table_rules(options, reading, top_for_budget(top, options))
    cases = cases_of(list(sources), lambda path: reading.read(path)[None])
    cases |= generated(generate, sizes or (10, 20, 40), 1 if seeds is None else seeds) if generate else {}
    for name in method:  # a slip in the last method must not wait for the runs of the first
        check_options([name], options)
        routes_of(METHODS[name], route, {})
    rows = {}
    with showing_progress():
        for name in dict.fromkeys(method):
            found = benchmarking.bench(
                cases,
                name,
                routes=route,
                time_limit=time_limit,
                memory_limit=memory_limit,
                jobs=jobs,
                scheduler=scheduler,
                path=output,
                **options,
            )
            rows[name] = [row for row in found.rows() if row["method"] == name and row["instance"] in cases]
    result = benchmarking.Benchmark.of([row for each in rows.values() for row in each])

    if plots is not None:
        from rankopt.output.figures import save_figure

        plots.mkdir(exist_ok=True)
        save_figure(result.plot_profile(), plots / "profile.png")
        save_figure(result.plot_scaling(), plots / "scaling.png")
    runs = result.runs
    for row in runs[~runs["correct"] & (runs["message"] != "")].to_dict("records"):
        say("Note: {backend}/{solver} on {instance}: {status}. {message}".format_map(row))
    say(f"Note: {runs['correct'].sum():,} of {counted(len(runs), 'run')} reached the best verified answer.")
    if format == "json":
        show(json_text({"runs": runs}))
    elif format == "csv":
        show(csv_text(runs))
    else:
        shown = ["instance", *["method"] * (len(rows) > 1), "backend", "solver", "status", "correct", "objective"]
        show(
            frame_text(runs[[*shown, "build_seconds", "solve_seconds", "peak_mb"]])
            + "\n"
            + frame_text(result.summary())
        )


def solvers(*, format: TextFormat = "table") -> None:
    """List the installed solvers, and the methods that each can take.

    Args:
        format: By default a table.
    """
    from rankopt.benchmarking import routes

    table = routes.solvers()
    if format != "table":
        show(json_text({"solvers": table}) if format == "json" else csv_text(table))
        return
    is_missing = table["install"] != ""
    show(frame_text(table[~is_missing].drop(columns="install")))
    for command, rows in table[is_missing].groupby("install", sort=False):
        say(f"Note: For {' and '.join(rows['solver'])}, run: {command}")
