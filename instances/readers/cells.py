"""What a column of cells holds: labels or numbers. A blank cell is missing; no other text is."""

import unicodedata

import numpy as np
import pandas as pd

from rankopt.arrays import Floats, Mask
from rankopt.errors import listed
from rankopt.instances.columns import refuse


def trimmed(cells: pd.Series) -> pd.Series:
    """The cells without the spaces around them. Text comes back as a categorical, with blank cells missing."""
    if cells.dtype.kind != "O":
        return cells
    try:
        raw, found = pd.factorize(cells)  # so that each distinct cell is trimmed and parsed only once
    except TypeError:  # a DataFrame's cells may hold lists of categories
        return cells
    distinct = [(cell.strip() or None) if isinstance(cell, str) else cell for cell in found.tolist()]
    code, labels = pd.factorize(pd.Index(distinct, dtype=object, tupleize_cols=False))
    codes = np.append(code, -1).astype(np.int32)[raw]
    values = pd.Categorical.from_codes(codes, pd.Index(labels.tolist(), tupleize_cols=False), validate=False)
    return pd.Series(values, cells.index, name=cells.name)


def parsed(cells: pd.Series) -> tuple[Floats, Mask]:
    """Trimmed cells as numbers, NaN where blank; and which cells are neither blank nor a finite number."""
    if isinstance(cells.dtype, pd.CategoricalDtype):
        text = _with_decimal_points(cells.cat.categories.astype(str).to_series())
        distinct = pd.to_numeric(text, errors="coerce").to_numpy(dtype=float)
        values = np.append(distinct, np.nan)[cells.cat.codes.to_numpy()]
    elif cells.dtype.kind in "iufb":
        values = cells.to_numpy(dtype=float, na_value=np.nan)
    else:
        values = np.full(len(cells), np.nan)
    return values, ~np.isfinite(values) & cells.notna().to_numpy()


def numbers(cells: pd.Series) -> pd.Series:
    """Trimmed cells as numbers, NaN where blank."""
    values, wrong = parsed(cells)
    refuse(cells, wrong, "is not a number")
    return pd.Series(values, cells.index, name=cells.name)


def lookalike_notes(labels: pd.Index, noun: str) -> list[str]:
    """A note on labels that differ only in case, in spacing, or in how a letter is encoded."""
    if labels.inferred_type != "string":
        return []
    plain = pd.Index(["".join(unicodedata.normalize("NFKC", label).casefold().split()) for label in labels.tolist()])
    alike = plain.duplicated(keep=False)
    if not alike.any():
        return []
    return [f"These look alike, but count as different {noun}s: {listed(labels[alike][plain[alike].argsort()])}."]


def _with_decimal_points(text: pd.Series) -> pd.Series:
    """Read 7,5 as 7.5, but only where some cell shows that the commas do not part thousands, as 1,250 might."""
    with_comma = text[text.str.fullmatch(r"[+-]?\d*,\d+")]
    if with_comma.str.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}").all() or text.str.fullmatch(r"[+-]?\d*\.\d+").any():
        return text
    return text.str.replace(",", ".")
