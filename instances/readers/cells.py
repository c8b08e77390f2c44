"""What a column of cells holds: labels, numbers, grades, or no vote."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rankopt.arrays import Floats, Mask
from rankopt.errors import InputError, listed, quoted
from rankopt.instances.columns import place, refuse
from rankopt.instances.readers.options import Asked

#: In a cell for a number, these say that there is none. As labels they are text like any other.
NO_VOTE = {"-", "--", "–", "—", "n/a", "n.a.", "na", "#n/a", "null", "none", "coi", "conflict", "recused", "abstain"}
#: Where a label may be missing, these say that it is. "NA" and "None" could be names.
NO_LABEL = {"-", "–", "—", "n/a"}

_PLAIN = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"
#: A number with each decimal mark, whose thousands may be parted by the other mark, a space or an apostrophe.
_SPELLINGS = {
    "point": (re.compile(rf"{_PLAIN}|[+-]?[1-9]\d{{0,2}}([,\s'’]\d{{3}})+(\.\d*)?"), str.maketrans("", "", ",'’")),
    "comma": (
        re.compile(r"[+-]?(\d+,?\d*|,\d+)([eE][+-]?\d+)?|[+-]?[1-9]\d{0,2}([.\s'’]\d{3})+(,\d*)?"),
        str.maketrans(",", ".", ".'’"),
    ),
}
#: A form's answer that begins with its number: "2nd choice", "5 - Excellent", "1 (worst)".
_ANSWER = re.compile(r"(\d+)(?:(?:st|nd|rd|th)\b[^\d]*|\s*[-–=:(]\s*[^\W\d_][^\d]*)", re.IGNORECASE)


def trimmed(cells: pd.Series) -> pd.Series:
    """The cells without the spaces around them. Text comes back as a categorical, with blank cells missing."""
    if cells.dtype.kind != "O":
        return cells
    if isinstance(cells.dtype, pd.CategoricalDtype):
        raw, found = cells.cat.codes.to_numpy(), cells.cat.categories
        if found.inferred_type == "string" and not np.any(found.str.contains(r"^[^!-~]|[^!-~]$|^$")):
            return cells
    else:
        try:
            raw, found = pd.factorize(cells)  # so that each distinct cell is trimmed and parsed only once
        except TypeError:  # cells may hold lists
            raw, found = pd.factorize(cells.map(str, na_action="ignore"))
    distinct = [(cell.strip() or None) if isinstance(cell, str) else cell for cell in found.tolist()]
    code, labels = pd.factorize(pd.Index(distinct, dtype=object, tupleize_cols=False))
    codes = raw if (code == np.arange(len(code))).all() else np.append(code, -1).astype(np.int32)[raw]
    values = pd.Categorical.from_codes(codes, pd.Index(labels.tolist(), tupleize_cols=False), validate=False)
    return pd.Series(values, cells.index, name=cells.name)


def texts(cells: pd.Series) -> tuple[list[str], np.ndarray]:
    """The distinct cells in use, trimmed and as text, and each row's place among them; -1 for a blank."""
    cells = trimmed(cells)
    if not isinstance(cells.dtype, pd.CategoricalDtype):
        cells = trimmed(cells.map(str, na_action="ignore").astype(object))
    code, distinct = cells.cat.codes.to_numpy(), cells.cat.categories
    in_use = np.zeros(len(distinct) + 1, dtype=bool)
    in_use[code] = True
    if not in_use[:-1].all():
        code, distinct = np.append(np.cumsum(in_use[:-1]) - 1, -1)[code], distinct[in_use[:-1]]
    return [str(cell) for cell in distinct], code


@dataclass(frozen=True)
class Notation:
    """How numbers are written. ``grades`` are best first; ``fractions`` allows cells such as 1/3."""

    decimal: str | None = None
    grades: Sequence[str] = ()
    fractions: bool = False
    are_scores: bool = False  #: so that they could be grades
    are_counts: bool = False  #: so that 1.200 is as likely to be twelve hundred

    @classmethod
    def of_scores(cls, asked: Asked) -> "Notation":
        grades = [_plain_grade(str(grade)) for grade in asked.take_list("grades")]
        if "grades" in asked and (len(grades) < 2 or len(set(grades)) < len(grades) or "" in grades):
            raise InputError("The grades are two or more different names, best first, as in --grades A,B,C.")
        if grades and "lower_is_better" in asked:
            raise InputError("The grades are listed best first, so --lower-is-better has no use beside --grades.")
        return cls(asked.take("decimal"), grades, are_scores=True)

    def parsed(self, cells: pd.Series) -> tuple[Floats, Mask]:
        """The cells as numbers, NaN where there is no vote; and which cells are neither."""
        if cells.dtype.kind in "iuf" and not self.grades:
            values = cells.to_numpy(dtype=float, na_value=np.nan)
            return values, np.isinf(values)
        distinct, code = texts(cells)
        values = np.array([*self._values(distinct), np.nan])
        is_wrong = ~np.isfinite(values) & [*(text.casefold() not in NO_VOTE for text in distinct), False]
        return values[code], is_wrong[code] if is_wrong.any() else np.zeros(len(code), dtype=bool)

    def numbers(self, cells: pd.Series) -> pd.Series:
        """The cells as numbers, NaN where there is no vote."""
        values, is_wrong = self.parsed(cells)
        if is_wrong.any():
            refuse(cells, is_wrong, self.complaint(str(cells.iloc[int(is_wrong.argmax())]).strip()))
        return pd.Series(values, cells.index, name=cells.name, copy=False)

    def holds_numbers(self, cells: pd.Series) -> bool:
        """Whether a column is meant as numbers, going by its first filled cells."""
        sample = trimmed(cells.iloc[:5000]).dropna()
        values, is_wrong = Notation(self.decimal or "point", self.grades, self.fractions).parsed(sample)
        with_commas = Notation("comma", self.grades, self.fractions).parsed(sample)[0] if is_wrong.any() else values
        return bool(max(np.isfinite(values).sum(), np.isfinite(with_commas).sum()) * 2 >= max(is_wrong.sum(), 1))

    def complaint(self, text: str) -> str:
        """Why a cell was refused, and what would mend it."""
        if self.grades:
            return f"is none of the grades {listed(self.grades)}"
        if all(pattern.fullmatch(text) for pattern, _ in _SPELLINGS.values()):
            return "could be two different numbers. Say which mark is the decimal one with --decimal point or comma"
        if any(pattern.fullmatch(text) for pattern, _ in _SPELLINGS.values()) and not re.search("[eE]", text):
            return "is not a number with the decimal mark that the other cells have"
        is_word = re.fullmatch(r"[^\W\d_][\w +-]*", text) and text.casefold() not in ("nan", "inf", "infinity")
        if is_word and self.are_scores:
            return "is not a number. If the scores are grades, list them best first, as in --grades A,B,C"
        return "is not a number"

    def _values(self, distinct: list[str]) -> list[float]:
        if self.grades:
            points = {grade: float(len(self.grades) - behind) for behind, grade in enumerate(self.grades)}
            return [points.get(_plain_grade(text), np.nan) for text in distinct]
        # 85% is 85 only if every number is a percentage; beside 0.9 it could be either.
        all_percent = all(text.endswith("%") for text in distinct if re.search(r"\d", text))
        bare = [text.replace("−", "-").removesuffix("%" * all_percent).rstrip() for text in distinct]
        bare = [answer[1] if (answer := _ANSWER.fullmatch(text)) else text for text in bare]
        with_point = np.array([self._value(text, "point") for text in bare])
        is_in_doubt = self.are_counts or any("," in text for text in bare)
        if self.decimal == "point" or (self.decimal is None and not is_in_doubt):
            return list(with_point)
        with_comma = np.array([self._value(text, "comma") for text in bare])
        lead = np.isfinite(with_comma).sum() - np.isfinite(with_point).sum()
        if self.decimal == "comma" or lead:
            return list(with_comma if self.decimal or lead > 0 else with_point)
        return list(np.where(np.isnan(with_comma) | (with_point == with_comma), with_point, np.nan))

    def _value(self, text: str, mark: str) -> float:
        if self.fractions and text.count("/") == 1:
            over, under = (self._value(part.strip(), mark) for part in text.split("/"))
            return over / under if under else np.nan
        pattern, plain = _SPELLINGS[mark]
        return float("".join(text.translate(plain).split())) if len(text) < 400 and pattern.fullmatch(text) else np.nan


def filled(cells: pd.Series) -> pd.Series:
    """The cells, which must not be blank."""
    if (is_blank := cells.isna()).any():
        raise InputError(f"{place(cells.index, int(is_blank.argmax()))}: column {quoted(cells.name)} is empty.")
    return cells


def lookalike_notes(labels: pd.Index, noun: str) -> list[str]:
    """A note on labels that differ only in case, in spacing, in a last full stop, or in how a letter is encoded."""
    if labels.inferred_type != "string" or np.all(labels.str.fullmatch("[0-9]+")):
        return []
    folded = (unicodedata.normalize("NFKC", label).casefold() for label in labels.tolist())
    plain = pd.Index(["".join(label.split()).removesuffix(".") for label in folded])
    alike = plain.duplicated(keep=False)
    if not alike.any():
        return []
    return [f"These look alike, but count as different {noun}s: {listed(labels[alike][plain[alike].argsort()])}."]


def _plain_grade(text: str) -> str:
    return " ".join(text.replace("−", "-").replace("–", "-").upper().split())


def owners(cells: pd.Series) -> pd.Series:
    """A column of owners. A dash or "n/a" there says that the item has none."""
    labels = trimmed(cells)
    none = [label for label in labels.dropna().unique() if str(label).casefold() in NO_LABEL]
    return labels.astype(object).mask(labels.isin(none))


def label_lists(cells: pd.Series) -> pd.Series:
    """Cells such as "drama|war" as lists."""

    def parted(cell: object) -> object:
        return [part.strip() for part in cell.split("|") if part.strip()] if isinstance(cell, str) else cell

    return cells.astype(object).map(parted)
