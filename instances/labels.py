"""Users' labels as integer codes. Labels are sorted, so no result depends on the order of the rows."""

import re
import unicodedata
from collections.abc import Hashable, Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rankopt.arrays import Codes
from rankopt.errors import InputError, did_you_mean, listed, quoted
from rankopt.instances.columns import place
from rankopt.threads import on_threads, slices


@dataclass(frozen=True)
class Encoded:
    """A column of labels. Row k holds ``labels[table[raw[k]]]``; the lookup is left until a row is needed."""

    labels: pd.Index
    table: Codes
    raw: Codes

    def codes(self, rows: slice = slice(None)) -> Codes:
        """Each row's position in ``labels``."""
        return self.table.take(self.raw[rows])


def encode(column: pd.Series, also: Iterable[Hashable] = ()) -> Encoded:
    """Encode a column, together with further labels that need not occur in it."""
    raw, slots, distinct = _distinct(column)
    further = pd.Index([label for label in label_list(also) if label is not None], tupleize_cols=False)
    if len(further):
        distinct = distinct.append(further[positions(distinct, further) < 0].unique())
    distinct = _one_spelling(_one_type(distinct))
    labels = _sorted(distinct.unique())
    table = np.zeros(slots.max(initial=0) + 1, dtype=np.int32)
    table[slots] = labels.get_indexer(distinct[: len(slots)])
    return Encoded(labels, table, raw)


def label_list(labels: Iterable[Hashable]) -> list[Hashable]:
    """One label alone may be given bare: a text is not a list of its letters."""
    return [labels] if isinstance(labels, str) or not isinstance(labels, Iterable) else list(labels)


def positions(labels: pd.Index, wanted: Iterable[Hashable]) -> Codes:
    """Where each wanted label stands, or -1. The number 7 and the text "7" name the same thing."""
    index = wanted if isinstance(wanted, pd.Index) else pd.Index(list(wanted), dtype=object, tupleize_cols=False)
    try:
        found = labels.get_indexer(index)
    except TypeError:
        raise InputError(f"A label is a text or a number, and not all of these are: {listed(index)}.") from None
    if (found < 0).any():
        found = np.where(found < 0, labels.map(str).get_indexer(index.map(str)), found)
    if (
        (found < 0).any()
        and not (_is_ascii(labels) and _is_ascii(index))
        and (composed := labels.map(_composed)).is_unique
    ):
        found = np.where(found < 0, composed.get_indexer(index.map(_composed)), found)
    return found


def with_words(labels: pd.Index, words: object) -> Codes:
    """Where the labels stand that hold these whole words, in any case."""
    text = str(words).strip()
    pattern = re.compile(rf"(?<!\w){re.escape(text)}(?!\w)", re.IGNORECASE)
    return np.flatnonzero([bool(text and pattern.search(str(label))) for label in labels])


def locate(labels: pd.Index, wanted: Iterable[Hashable], *, noun: str, named_by: str) -> Codes:
    """Where each wanted label stands; an unknown one is an error that says who named it."""
    wanted = list(wanted)
    found = positions(labels, wanted) if wanted else np.zeros(0, dtype=np.intp)
    if (found < 0).any():
        unknown = wanted[int(np.argmin(found))]
        holding = labels[with_words(labels, unknown)]
        hint = did_you_mean(unknown, labels[:20_000]) if holding.empty else f" It is part of {listed(holding, 3)}."
        if len(holding) == 1 and str(holding[0]).casefold() == str(unknown).strip().casefold():
            hint = f" Did you mean {quoted(holding[0], 400)}?"
        raise InputError(f"{named_by} names the {noun} {quoted(unknown)}, which is not in the data.{hint}")
    return found


def _distinct(column: pd.Series) -> tuple[Codes, Codes, pd.Index]:
    """A small integer for each row, the integers that occur, and the label of each."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind == "i" and len(column):
        ids = column.to_numpy()
        # Read as unsigned, a negative id is huge, so one pass checks both ends.
        largest = int(ids.view(f"u{ids.itemsize}").max())
        if largest < min(4 * len(ids) + 1024, np.iinfo(ids.dtype).max):  # a table is quicker than hashing
            slots = _occurring(ids, largest + 1)
            return ids, slots, pd.Index(slots)
    if isinstance(column.dtype, pd.CategoricalDtype) and len(column) and (codes := column.cat.codes).min() >= 0:
        slots = _occurring(codes.to_numpy(), len(column.cat.categories))
        return codes.to_numpy(), slots, column.cat.categories[slots]
    raw, distinct = pd.factorize(column)
    if len(raw) and raw.min() < 0:
        raise InputError(f"{place(column.index, int(raw.argmin()))}: column {quoted(column.name)} is empty.")
    if isinstance(distinct, pd.CategoricalIndex):
        distinct = distinct.astype(distinct.categories.dtype)
    return raw, np.arange(len(distinct)), distinct


def _occurring(ids: Codes, size: int) -> Codes:
    occurs = np.zeros(size, dtype=bool)

    def mark(rows: slice) -> None:
        occurs[ids[rows].astype(np.intp, copy=False)] = True  # numpy's own cast of an index is slower

    list(on_threads(mark, slices(len(ids), 1 << 17)))
    return np.flatnonzero(occurs)


def _one_type(labels: pd.Index) -> pd.Index:
    """Labels of mixed types have no order, so they become text."""
    if labels.dtype != object:
        return labels
    if labels.inferred_type == "integer":
        return labels.infer_objects()
    return pd.Index([str(label) for label in labels])


def _one_spelling(labels: pd.Index) -> pd.Index:
    """Unicode can spell é as one character or as two. Where a label comes both ways, the one character stands."""
    if _is_ascii(labels):
        return labels
    composed = labels.map(_composed)
    spellings = pd.Series(labels).groupby(composed).transform("nunique").to_numpy()
    return labels.where(spellings == 1, composed)


def _is_ascii(labels: pd.Index) -> bool:
    return labels.inferred_type != "string" or bool(np.all(labels.str.isascii()))


def _composed(label: object) -> str:
    return unicodedata.normalize("NFC", str(label))


def _sorted(labels: pd.Index) -> pd.Index:
    """Sort labels; ids written in digits sort as numbers do, so a file and a frame give the same order."""
    labels = labels.rename(None).sort_values()
    if labels.inferred_type == "string" and np.all(labels.str.isdecimal()):
        return labels[np.argsort(labels.str.len(), kind="stable")]
    return labels
