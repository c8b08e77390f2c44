"""``rankopt rank``."""

from pathlib import Path
from typing import Annotated, Any, Literal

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
from rankopt.instances.readers.inputs import refuse_to_overwrite
from rankopt.output.formats import Output
from rankopt.output.rankings import ranking_output
from rankopt.short_ballots import settled
from rankopt.solvers.budget import TimeBudget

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
    resample: bool = False,
    plot: Annotated[Path | None, Parameter(metavar="FILE")] = None,
    plot_of: Literal["ranks", "scores"] | None = None,
    plot_items: Annotated[int | None, Parameter(metavar="N")] = None,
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
        resample: Draw the intervals with no model, only by ranking again on resampled judges, or a benchmark's tasks.
        plot: Save a picture of the intervals, as .png, .svg or .pdf.
        plot_of: What the picture shows. By default ranks.
        plot_items: How many items it shows, around the cut line or from the first. By default 40.
    """
    if not intervals and (samples is not None or resample or plot is not None):
        raise InputError("--samples, --resample and --plot go with --intervals.")
    drawing = {name: value for name, value in (("of", plot_of), ("items", plot_items)) if value is not None}
    if plot is not None:
        _check_plot_flag(plot, source, reading, out)
    elif drawing:
        raise InputError("--plot-of and --plot-items go with --plot.")
    route: dict[str, Any] = {
        "backend": backend,
        "solver": solver,
        "max_iterations": max_iterations,
        **control.options(),
    }
    for written in filter(None, (out.output, certificate)):
        refuse_to_overwrite(written, control.start)
    if certificate is not None:
        check_certificate_flag(certificate, source, reading, out, intervals)
        route["certificate"] = certificate

    def ranked(data: Instance, own: dict[str, Any]) -> Output:
        if intervals:
            from rankopt.defence import uncertainty

            ranking = uncertainty.intervals(
                data, method, top=out.top, samples=samples, resample=resample, **route, **own
            )
            if plot is not None:
                from rankopt.defence.plots import plot_intervals
                from rankopt.output.figures import save_figure

                save_figure(plot_intervals(ranking, out.top, **drawing), plot)  # type: ignore[arg-type]
        else:
            budget = TimeBudget(own.get("time_limit"))
            ranking = methods.rank(settled(data), method, **route, **methods.with_top(data, method, own, out.top))
            ranking = methods.with_warning(data, ranking, out.top, own, budget)
        return ranking_output(ranking.with_notes(*out.tie_notes(ranking)), out.top)

    run(ranked, source, reading, model, out, time_limit=time_limit)


def _check_plot_flag(path: Path, source: str, reading: ReadingFlags, out: OutputFlags) -> None:
    """Refuse, before any work, a picture that could not be saved."""
    if reading.by is not None and reading.only is None:
        raise InputError("A picture is of one panel. With --by, choose that with --only.")
    if path.suffix.lower() not in (".png", ".svg", ".pdf") or not path.parent.is_dir():
        raise InputError(f"{path}: The picture needs a name that ends in .png, .svg or .pdf, in a folder that exists.")
    refuse_to_overwrite(path, *reading.files(source))
    if out.output is not None and out.output.resolve() == path.resolve():
        raise InputError("The ranking and its picture need a file each.")
