"""A program as an LP or MPS file, written by HiGHS straight from the arrays."""

from collections.abc import Sequence

from rankopt.errors import InputError, quoted
from rankopt.solvers.programs.files import LAST_WORD, file_of, out_of_range
from rankopt.solvers.programs.program import Program
from rankopt.solvers.programs.rewriting import written_out


def program_file(
    program: Program, column_names: Sequence[str], row_names: Sequence[str], extension: str, maximise: bool
) -> bytes:
    """With ``maximise``, the model is to maximise the program's negative. The names must be safe in such a file."""
    import highspy

    from rankopt.solvers.programs.in_highs import program_in_highs

    _require_writable(program, extension)
    terms = range(0 if program.absolute is None else len(program.absolute))
    highs = program_in_highs(written_out(program), -1.0 if maximise else 1.0)
    model = highs.getModel()
    model.lp_.col_names_ = [*column_names, *(f"over__{k}" for k in terms), *(f"under__{k}" for k in terms)]
    model.lp_.row_names_ = [*row_names, *(f"deviation__{k}" for k in terms)]
    if maximise:
        model.lp_.sense_ = highspy.ObjSense.kMaximize
    if highs.passModel(model).name == "kError":
        raise out_of_range()
    return file_of(highs, extension)


def _require_writable(program: Program, extension: str) -> None:
    if extension not in LAST_WORD:
        raise InputError(f"A model can be written as .lp or .mps, not as {quoted(extension)}.")
    if program.cones or program.opaque:
        raise InputError(
            f"An {extension} file holds linear constraints and a linear or quadratic objective. "
            "This model has other nonlinear parts."
        )
    if program.lazy_rows is not None:
        raise InputError("This model adds its rows as it needs them, so a file would lack most. State them all first.")
