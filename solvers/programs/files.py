"""A model in HiGHS as an LP or MPS file that other solvers read the same way. The formats have many dialects."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from rankopt.errors import SolverError

LAST_WORD = {".lp": b"end", ".mps": b"ENDATA"}
#: The variable that carries the objective's constant, under the name that Pyomo gives it.
CONSTANT = "ONE_VAR_CONSTANT"
NEGATED = b"* The model is maximised. This file minimises the negative of its objective.\n"
#: CBC takes HiGHS's short words for variables, and so solves the relaxation.
_SECTIONS = {b"bin": b"binaries\n", b"gen": b"generals\n"}


@contextmanager
def temporary_folder() -> Iterator[Path]:
    """A folder for drafts, in which any failure to write is an error of ours."""
    try:
        with tempfile.TemporaryDirectory() as folder:
            yield Path(folder)
    except OSError as error:
        raise SolverError(f"The model cannot be drafted in the folder for temporary files: {error.strerror}.") from None


def out_of_range() -> SolverError:
    return SolverError("HiGHS could not write this model: some coefficient is past its range.")


def file_of(highs: Any, extension: str) -> bytes:
    """The file of the model that HiGHS holds, with names for its columns and rows. The model is changed on the way."""
    import highspy

    # CBC minimises an MPS file that says to maximise, and GLPK refuses it.
    if is_negated := extension == ".mps" and highs.getObjectiveSense()[1] == highspy.ObjSense.kMaximize:
        _negate(highs)
    _make_the_constant_a_variable(highs)
    with temporary_folder() as folder:
        path = folder / f"model{extension}"
        if highs.writeModel(str(path)).name == "kError":
            raise out_of_range()
        content = path.read_bytes().replace(b"\r\n", b"\n")
    if not content.endswith(b"\n" + LAST_WORD[extension] + b"\n"):  # HiGHS reports success on a full disk
        raise SolverError("HiGHS could not finish the file. The disk for temporary files may be full.")
    if extension == ".lp":
        return _plain_lp(content, highs.getColName(0)[1].encode())
    # Without the word FREE, CBC guesses from the spacing whether the fields stand in fixed columns.
    return NEGATED * is_negated + re.sub(rb"(?m)^NAME.*", b"NAME          rankopt FREE", content, count=1)


def _negate(highs: Any) -> None:
    import highspy

    model = highs.getModel()
    lp, hessian = model.lp_, model.hessian_
    lp.sense_, lp.col_cost_, lp.offset_ = highspy.ObjSense.kMinimize, 0.0 - np.array(lp.col_cost_), 0.0 - lp.offset_
    hessian.value_ = 0.0 - np.array(hessian.value_)
    if highs.passModel(model).name == "kError":
        raise out_of_range()


def _make_the_constant_a_variable(highs: Any) -> None:
    """GLPK refuses a constant in an LP file's objective, and in an MPS file reads it with the other sign."""
    constant, has_rows = highs.getObjectiveOffset()[1], highs.getNumRow() > 0
    if not constant and has_rows:
        return
    column, none = highs.getNumCol(), np.zeros(0)
    highs.changeObjectiveOffset(0.0)
    highs.addCol(constant, 1.0, 1.0, 0, none.astype(np.int32), none)
    highs.passColName(column, CONSTANT if highs.getColByName(CONSTANT)[0].name == "kError" else f"{CONSTANT}_2")
    if not has_rows:  # GLPK wants one
        highs.addRow(1.0, 1.0, 1, np.array([column], dtype=np.int32), np.ones(1))
        highs.passRowName(0, "constant_is_one")


def _plain_lp(content: bytes, column: bytes) -> bytes:
    """With the full section words, no empty section, and a term in every row, for which any ``column`` will do."""
    content = re.sub(rb"(?m)^(bounds|bin|gen|semi)\n(?! )", b"", content)
    content = re.sub(rb"(?m)^(bin|gen)\n", lambda word: _SECTIONS[word[1]], content)
    return re.sub(rb"(?m)^( \S+:) *(?=[<>]?=|\n(?! ))", rb"\1 0 " + column + b" ", content)
