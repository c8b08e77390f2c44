"""``rankopt rank``."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from rankopt import methods
from rankopt.cli.flags import MODEL, OUTPUT, READING, ModelFlags, OutputFlags, ReadingFlags
from rankopt.cli.terminal import showing_progress
from rankopt.output import ranking_text


def rank(
    source: Path,
    /,
    *,
    method: Annotated[str | None, Parameter(help=f"One of {', '.join(methods.METHODS)}.")] = None,
    backend: str = "auto",
    solver: str | None = None,
    time_limit: float | None = None,
    max_iterations: int | None = None,
    reading: ReadingFlags = READING,
    model: ModelFlags = MODEL,
    out: OutputFlags = OUTPUT,
) -> None:
    """Rank the items in a file of votes.

    Args:
        source: A CSV file, long or wide.
        backend: auto (the fastest exact route), native, highspy, cvxpy, pyomo or networkx.
        solver: One of the backend's solvers, such as cg, newton or clarabel.
        time_limit: In seconds.
        max_iterations: For iterative solvers.
    """
    format, options = out.checked_format(source), model.options()
    with showing_progress():
        ranking = methods.rank(
            reading.read(source),
            method,
            backend=backend,
            solver=solver,
            time_limit=time_limit,
            max_iterations=max_iterations,
            **options,
        )
    ranking = ranking.with_notes(*out.tie_notes(ranking))
    out.deliver(ranking_text(ranking, format, out.top), ranking.notes)
