"""``rankopt fit``."""

import json
from typing import Annotated, Any

from cyclopts import Parameter

from rankopt.cli.flags import SourcePath
from rankopt.cli.model_flags import MODEL, ModelFlags
from rankopt.cli.output_flags import OUTPUT, OutputFlags
from rankopt.cli.reading_flags import READING, ReadingFlags
from rankopt.cli.running import run
from rankopt.cli.solver_flags import SOLVER, SolverFlags
from rankopt.errors import InputError
from rankopt.instances import Instance
from rankopt.output.formats import Output

_MODELS = (
    "plackett-luce, bradley-terry, davidson, thurstone, mallows or another; a wrong name lists all. "
    "Repeat it to compare several. "
    "Options for one fit alone follow its name, as in davidson,home-advantage,prior=1."
)


def fit(
    source: SourcePath,
    /,
    *,
    model: Annotated[list[str] | None, Parameter(help=_MODELS)] = None,
    backend: str = "auto",
    solver: str | None = None,
    time_limit: float | None = None,
    max_iterations: int | None = None,
    folds: int | None = None,
    given: Annotated[str | None, Parameter(metavar="ORDER", allow_leading_hyphen=True)] = None,
    event: Annotated[list[str] | None, Parameter(metavar="ORDER", allow_leading_hyphen=True)] = None,
    control: SolverFlags = SOLVER,
    reading: ReadingFlags = READING,
    flags: ModelFlags = MODEL,
    out: OutputFlags = OUTPUT,
) -> None:
    """Fit a model that gives every ranking a probability, or compare several.

    Args:
        source: A file of votes, - for standard input, or a database's URL.
        backend: auto, native or cvxpy.
        solver: One of the backend's solvers, such as newton or mm.
        time_limit: In seconds, for the whole command.
        max_iterations: For iterative solvers.
        folds: With several models: predict each of this many parts of the votes from the others. By default 5.
        given: Part of a judge's ranking, as in "A > B = C". Gives the likely top item, next item and completion.
            End it in "> ..." if the other items all come after these.
        event: Give the chance of this, written in the same way. May be repeated.
    """
    from rankopt import fitting
    from rankopt.cli.typed_order import typed_order
    from rankopt.output.fits import fit_comparison_output, fit_output
    from rankopt.output.queries import with_answers

    models = [_named(each) for each in model or ()]
    is_asked = given is not None or bool(event)
    if len(models) > 1 and (
        backend != "auto" or solver or max_iterations is not None or out.top is not None or is_asked
    ):
        raise InputError("--backend, --solver, --max-iterations, --top, --given and --event go with a single model.")
    if len(models) > 1 and control != SOLVER:
        raise InputError("--solver-option, --gap, --log and --start go with a single model.")
    controls = control.options()
    known, events = None if given is None else typed_order(given), [typed_order(each) for each in event or ()]
    if len(models) < 2 and folds is not None:
        raise InputError("--folds goes with several models.")

    def fitted(data: Instance, own: dict[str, Any]) -> Output:
        if len(models) > 1:
            parts = 5 if folds is None else folds
            return fit_comparison_output(fitting.compare_fits(data, models, folds=parts, **own))
        name, more = models[0] if models else (None, {})
        route: dict[str, Any] = {"backend": backend, "solver": solver, "max_iterations": max_iterations}
        found = fitting.fit(data, name, **route | controls | own | more)
        shown = fit_output(found.with_notes(*out.tie_notes(found.ranking)), out.top)
        return with_answers(shown, found, known, events) if is_asked else shown

    run(fitted, source, reading, flags, out, time_limit=time_limit)


def _named(text: str) -> tuple[str, dict[str, Any]]:
    """A model's name, and the options that follow it."""
    name, *settings = (part.strip() for part in text.split(","))
    options: dict[str, Any] = {}
    for key, has_value, value in (setting.partition("=") for setting in settings):
        try:
            options[key.replace("-", "_")] = json.loads(value) if has_value else True
        except ValueError:
            options[key.replace("-", "_")] = value
    return name, options
