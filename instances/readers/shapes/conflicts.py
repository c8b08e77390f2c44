"""Judges who must not be asked about an item, which the votes alone do not tell."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from rankopt.arrays import Mask
from rankopt.instances import Ratings
from rankopt.instances.labels import positions
from rankopt.instances.readers.cells import owners, texts

#: Wider than the words that are no vote by themselves, since ``missing`` may add one such as "COI (co-author)".
_STANDS_ASIDE = re.compile(r"\b(c\.?o\.?i\b|conflict|recus|abstain|abstention)", re.IGNORECASE)


def stands_aside(cells: pd.Series) -> Mask:
    """Which of these cells for scores say COI or the like."""
    if cells.dtype.kind != "O":
        return np.zeros(len(cells), dtype=bool)
    distinct, code = texts(cells)
    return np.array([*(bool(_STANDS_ASIDE.search(text)) for text in distinct), False]).take(code)


def pairs(judges: Iterable[object], items: Iterable[object]) -> list[tuple[object, object]]:
    """Each judge with the item in the same place."""
    return list(zip(judges, items, strict=True))


def owned(owner: pd.Series, items: pd.Series) -> list[tuple[object, object]]:
    """For rows with no vote. An item that has only such rows gets no owner in the ratings."""
    return list(dict.fromkeys(pairs(owners(owner), items)))


def among(found: Sequence[tuple[object, object]], ratings: Ratings) -> pd.MultiIndex | None:
    """Those whose judge and item the ratings have, under the ratings' own labels."""
    if not found or (named := pd.DataFrame(found, dtype=object).dropna()).empty:
        return None
    judge, item = positions(ratings.judges, named[0]), positions(ratings.items, named[1])
    if not (is_known := (judge >= 0) & (item >= 0)).any():
        return None
    labels = [ratings.judges[judge[is_known]], ratings.items[item[is_known]]]
    return pd.MultiIndex.from_arrays(labels, names=["judge", "item"]).unique()
