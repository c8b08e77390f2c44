"""A cell that lists all of an item's scores, as in "8,6,8"."""

import re

import pandas as pd

from rankopt.errors import InputError, quoted
from rankopt.instances.readers import names
from rankopt.instances.readers.cells import Number, texts

_SCORE = r"-?\d+(?:\.\d+)?"
_LIST = re.compile(rf"\[?\s*{_SCORE}(?:\s*[,;|]\s*{_SCORE})*[\s,;]*\]?")
#: What could be one number too, with a decimal comma or with thousands.
_ONE_NUMBER = re.compile(r"-?\d+(?:\.\d{3})*,\d+|-?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?")


def scores_in(cells: pd.Series, decimal: str | None) -> pd.Series | None:
    """Each cell as a list of its scores; None if the cells are single numbers."""
    if cells.dtype.kind != "O" or decimal == "comma":
        return None
    distinct, code = texts(cells)
    several = [text for text in distinct if re.search(r"[,;|\[]", text) and _LIST.fullmatch(text)]
    doubtful = [text for text in several if _ONE_NUMBER.fullmatch(text)]
    if len(doubtful) == len(several):
        tails = [text.rpartition(",")[2] for text in doubtful]
        if not tails or 3 in map(len, tails):
            return None
        # A spreadsheet writes 5,1 beside 8,6; or 5,10 beside 8,60.
        is_uneven = any(tail.endswith("0") and len(tail) > 1 for tail in tails) and len(set(map(len, tails))) > 1
        is_plural = names.has_word(cells.name, "ratings", "scores", "grades", "marks", "votes", "reviews")
        if decimal is None and not (is_uneven or is_plural):
            return None
        if decimal is None:
            raise InputError(
                f"{quoted(doubtful[0])} in column {quoted(cells.name)} could be one number or two. "
                "Give --decimal comma for one, or --decimal point for a list of scores."
            )
    lists = [list(map(Number, re.findall(_SCORE, text))) if _LIST.fullmatch(text) else [text] for text in distinct]
    return pd.Series([lists[k] if k >= 0 else [""] for k in code], cells.index, name=cells.name, dtype=object)
