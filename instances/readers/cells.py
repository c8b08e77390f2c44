"""What a column of cells holds: labels, numbers, grades, or no vote."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from numbers import Real

import numpy as np
import pandas as pd

from rankopt.arrays import Floats, Mask
from rankopt.errors import InputError, counted, listed, quoted
from rankopt.instances.columns import LARGEST_NUMBER, place, refuse
from rankopt.instances.readers.names import ORDINALS
from rankopt.instances.readers.options import Asked

#: In a cell for a number, these say that there is none. As labels they are text like any other.
NO_VOTE = {"-", "--", "–", "—", "n/a", "n.a.", "na", "#n/a", "null", "none", "coi", "conflict", "recused", "abstain"}
#: Where a label may be missing, these say that it is. "NA" and "None" could be names.
NO_LABEL = {"-", "–", "—", "n/a"}
#: Those who started and were not placed tie behind the rest. One who did not start has no result.
NON_FINISHERS = ("dnf", "dsq", "dq", "ret", "retired", "nc", "disqualified", "otl")
NON_STARTERS = ("dns", "dnq", "dnc", "wd")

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
_ORDINALS = {word: str(place) for place, word in enumerate(ORDINALS, start=1)}
#: A number in a paper's table, with its rank or error in brackets, or after ±, or with a footnote's mark.
_DECORATED = re.compile(r"\**([+-]?\d[\d.,]*%?)\**\s*(?:\(\s*[±#]?\s*[\d.,]+%?\s*\)|(?:±|\+/-)\s*[\d.,]+%?)?[*†‡]*")


class Number(str):
    """A cell that its file stores as a number. As a label it is this text; as a number, no decimal mark has a say."""

    __slots__ = ()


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
    missing: tuple[str, ...] = ()  #: further codes for no vote, in lower case
    blank: float | None = None  #: what an empty cell counts as, in :meth:`with_blanks`
    remark: Callable[[str], None] | None = None

    @classmethod
    def of_results(cls, asked: Asked) -> "Notation":
        missing = tuple(str(code).strip().casefold() for code in asked.take_list("missing"))
        if missing:
            asked.remark(f"taking {listed(asked.take_list('missing'))} as blank")
        return cls(asked.take("decimal"), missing=missing, remark=asked.remark)

    @classmethod
    def of_scores(cls, asked: Asked) -> "Notation":
        grades = [_plain_grade(str(grade)) for grade in asked.take_list("grades")]
        if "grades" in asked and (len(grades) < 2 or len(set(grades)) < len(grades) or "" in grades):
            raise InputError("The grades are two or more different names, best first, as in --grades A,B,C.")
        if grades and "lower_is_better" in asked:
            raise InputError("The grades are listed best first, so --lower-is-better has no use beside --grades.")
        blank = asked.take("blank_is")
        if blank is not None and not (isinstance(blank, Real) and abs(float(blank)) <= LARGEST_NUMBER):
            raise InputError(f"--blank-is takes a number, not {quoted(blank)}.")
        return replace(
            cls.of_results(asked), grades=grades, are_scores=True, blank=None if blank is None else float(blank)
        )

    def parsed(self, cells: pd.Series) -> tuple[Floats, Mask]:
        """The cells as numbers, NaN where there is no vote; and which cells are neither."""
        if cells.dtype.kind in "iuf" and not self.grades:
            values = self._without_codes(cells.to_numpy(dtype=float, na_value=np.nan))
            return values, np.isinf(values)
        distinct, code = texts(cells)
        if cells.dtype == object and not self.grades and self._has_doubt(distinct):
            is_stored = np.array(
                [isinstance(cell, Number | float | int) and not isinstance(cell, bool) for cell in cells], dtype=bool
            )
            if (is_stored := is_stored & (code >= 0)).any():  # they say nothing of the others' decimal mark
                values, is_wrong = self.parsed(cells.mask(is_stored))
                values[is_stored] = self._without_codes(cells[is_stored].to_numpy().astype(float))
                return values, is_wrong | np.isinf(values)
        is_code = np.array([*(text.casefold() in self.missing for text in distinct), True])
        values = np.where(is_code, np.nan, [*self._values(distinct), np.nan])
        is_wrong = ~np.isfinite(values) & ~is_code & [*(text.casefold() not in NO_VOTE for text in distinct), False]
        values = values if self.grades else self._without_codes(values)
        return values[code], is_wrong[code] if is_wrong.any() else np.zeros(len(code), dtype=bool)

    def with_blanks(self, values: Floats, cells: pd.Series, is_place: "Mask | pd.Series") -> Floats:
        """The values of these cells, with ``blank`` in each empty one that ``is_place`` for a vote."""
        if self.blank is None:
            return values
        is_empty = trimmed(cells).isna().to_numpy() & np.asarray(is_place)
        if self.remark is not None and is_empty.any():
            self.remark(f"{counted(int(is_empty.sum()), 'blank')} counted as {self.blank:g}")
        return np.where(is_empty, self.blank, values)

    def _without_codes(self, values: Floats) -> Floats:
        """The code 99 is also 99.0."""
        if not self.missing:
            return values
        return np.where(np.isin(values, [self._value(code, "point") for code in self.missing]), np.nan, values)

    def _has_doubt(self, distinct: list[str]) -> bool:
        return self.decimal == "comma" or (
            self.decimal is None and (self.are_counts or any("," in text for text in distinct))
        )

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
        if text == "####":
            return "is a date or a duration that is out of range"
        if text.startswith("="):
            return "is a formula with no stored value. Open the file in a spreadsheet program and save it again"
        if re.fullmatch(r"#[A-Z/0_]+[!?]?|Err:\d+", text):
            return f"is a spreadsheet's error. Mend it, or give --missing {quoted(text)} to take it as no vote"
        if all(pattern.fullmatch(text) for pattern, _ in _SPELLINGS.values()):
            return "could be two different numbers. Say which mark is the decimal one with --decimal point or comma"
        if any(pattern.fullmatch(text) for pattern, _ in _SPELLINGS.values()) and not re.search("[eE]", text):
            return "is not a number with the decimal mark that the other cells have"
        is_word = re.fullmatch(r"[^\W\d_][\w +-]*", text) and text.casefold() not in ("nan", "inf", "infinity")
        if is_word and self.are_scores:
            return (
                "is not a number. If the scores are grades, list them best first, as in --grades A,B,C; "
                f"if it means no vote, give --missing {quoted(text)}"
            )
        return "is not a number" + f". If it means no vote, give --missing {quoted(text)}" * (
            self.are_scores or self.fractions
        )

    def _values(self, distinct: list[str]) -> list[float]:
        if self.grades:
            points = {grade: float(len(self.grades) - behind) for behind, grade in enumerate(self.grades)}
            return [points.get(_plain_grade(text), np.nan) for text in distinct]
        plain = [found[1] if len(text) < 80 and (found := _DECORATED.fullmatch(text)) else text for text in distinct]
        if self.remark is not None and plain != distinct:
            text, number = next(each for each in zip(distinct, plain, strict=True) if each[0] != each[1])
            self.remark(f"taking cells such as {quoted(text)} as {number}")
        distinct = plain
        # 85% is 85 only if every number is a percentage; beside 0.9 it could be either.
        all_percent = all(text.endswith("%") for text in distinct if re.search(r"\d", text))
        bare = [text.replace("−", "-").removesuffix("%" * all_percent).rstrip() for text in distinct]
        bare = [answer[1] if (answer := _ANSWER.fullmatch(text)) else text for text in bare]
        bare = [_ORDINALS.get(text.casefold().removesuffix(" choice"), text) for text in bare]
        with_point = np.array([self._value(text, "point") for text in bare])
        if not self._has_doubt(bare):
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
        if text.endswith("½") and re.fullmatch("[0-9]{0,9}½", text):
            return int(text[:-1] or 0) + 0.5
        pattern, plain = _SPELLINGS[mark]
        return float("".join(text.translate(plain).split())) if len(text) < 400 and pattern.fullmatch(text) else np.nan


def filled(cells: pd.Series) -> pd.Series:
    """The cells, which must not be blank."""
    if (is_blank := cells.isna()).any():
        raise InputError(f"{place(cells.index, int(is_blank.argmax()))}: column {quoted(cells.name)} is empty.")
    return cells


def lookalike_notes(labels: pd.Index, noun: str) -> list[str]:
    """A note on labels that differ only in case, in spacing, in a last full stop, or in the form of a letter."""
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
