"""``rankopt rank``."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from rankopt import methods
from rankopt.cli.flags import SourcePath
from rankopt.cli.model_flags import MODEL, ModelFlags
from rankopt.cli.output_flags import OUTPUT, OutputFlags
from rankopt.cli.reading_flags import READING, ReadingFlags
from rankopt.cli.running import run
from rankopt.cli.solver_flags import SOLVER, SolverFlags
from rankopt.cli.verify import check_certificate_flag
from rankopt.errors import InputError
from rankopt.instances import Instance
from rankopt.output.formats import Output
from rankopt.output.rankings import ranking_output

METHOD_HELP = (
    "By default close-rankings for ratings and margins, kemeny for ballots, bradley-terry for wins and losses, and "
    f"eigenvector for ratios. All: {', '.join(methods.METHODS)}."
)


def rank(
    source: SourcePath,
    /,
    *,
    method: Annotated[str | None, Parameter(help=METHOD_HELP)] = None,
    backend: str = "auto",
    solver: str | None = None,
    time_limit: float | None = None,
    max_iterations: int | None = None,
    certificate: Path | None = None,
    intervals: bool = False,
    samples: int | None = None,
    control: SolverFlags = SOLVER,
    reading: ReadingFlags = READING,
    model: ModelFlags = MODEL,
    out: OutputFlags = OUTPUT,
) -> None:
    """Rank the items in a file or a database of votes.

    Args:
        source: A file of votes, - for standard input, or a database's URL.
        backend: auto (the fastest exact route), native, highspy, cvxpy, pyomo or networkx.
        solver: One of the backend's solvers, such as cg, newton or clarabel.
        time_limit: In seconds, for the whole command.
        max_iterations: For iterative solvers.
        certificate: Write a proof to this file, for rankopt verify.
        intervals: Give each item a 95% interval for its rank and, with --top, its chance of belonging there.
        samples: How many rankings to draw for the intervals.
    """
    if samples is not None and not intervals:
        raise InputError("--samples goes with --intervals.")
    route: dict[str, Any] = {
        "backend": backend,
        "solver": solver,
        "max_iterations": max_iterations,
        **control.options(),
    }
    if certificate is not None:
        check_certificate_flag(certificate, source, reading, out, intervals)
        route["certificate"] = certificate

    def ranked(data: Instance, own: dict[str, Any]) -> Output:
        if intervals:
            from rankopt.defence import uncertainty

            ranking = uncertainty.intervals(data, method, top=out.top, samples=samples, **route, **own)
        else:
            ranking = methods.rank(data, method, **route, **methods.with_top(data, method, own, out.top))
        return ranking_output(ranking.with_notes(*out.tie_notes(ranking)), out.top)

    run(ranked, source, reading, model, out, time_limit=time_limit)
