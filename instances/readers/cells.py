"""What a column of cells holds: labels or numbers. A blank cell is missing; no other text is."""

import numpy as np
import pandas as pd

from rankopt.arrays import Floats, Mask
from rankopt.instances.columns import refuse


def trimmed(cells: pd.Series) -> pd.Series:
    """The cells without the spaces around them. Text comes back as a categorical, with blank cells missing."""
    if cells.dtype.kind != "O" or (cells.dtype == object and not all(map(pd.api.types.is_scalar, cells))):
        return cells
    coded = cells.astype("category").cat
    distinct = [(cell.strip() or None) if isinstance(cell, str) else cell for cell in coded.categories.tolist()]
    code, labels = pd.factorize(pd.Index(distinct, dtype=object))
    codes = np.append(code, -1).astype(coded.codes.dtype)[coded.codes.to_numpy()]
    values = pd.Categorical.from_codes(codes, pd.Index(labels.tolist()), validate=False)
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


def _with_decimal_points(text: pd.Series) -> pd.Series:
    """Read 7,5 as 7.5, but only where some cell shows that the commas do not part thousands, as 1,250 might."""
    with_comma = text[text.str.fullmatch(r"[+-]?\d*,\d+")]
    if with_comma.str.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}").all() or text.str.fullmatch(r"[+-]?\d*\.\d+").any():
        return text
    return text.str.replace(",", ".")
