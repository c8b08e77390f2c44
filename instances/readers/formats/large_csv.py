"""A large CSV file through Arrow, which is quick and lets each distinct cell be held once.

Fresh memory costs about as much as parsing, so the work goes piece by piece and makes few arrays of full length.
"""

import itertools
import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from rankopt.progress import progress
from rankopt.threads import on_threads

#: The characters parsed at a time: few enough to stay in the processor's cache.
PIECE = 1 << 20


def body_of(text: str, separator: str, width: int, above: int = 1) -> pd.DataFrame | None:
    """The cells below so many rows, as typed; None if Arrow cannot take them, as when rows differ in length."""
    has_quotes = '"' in text
    if has_quotes and text.count('"') % 2:
        return None
    # After spaces, a quotation mark opens a cell for pandas, and is part of the text for Arrow.
    if has_quotes and ' "' in text and re.search(rf'(?:\A|[{re.escape(separator)}\r\n]) +"', text):
        return None
    names = [str(place) for place in range(width)]
    options = (
        csv.ReadOptions(column_names=names, block_size=4 * PIECE, use_threads=has_quotes),
        csv.ParseOptions(delimiter=separator, newlines_in_values=has_quotes, ignore_empty_lines=False),
        csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
    )
    # Within quotation marks a line may end in the middle of a cell, so only the parser can cut such a text.
    pieces, tables = [slice(0, len(text))] if has_quotes else _whole_lines(text), []
    try:
        for table in on_threads(lambda piece: csv.read_csv(pa.py_buffer(text[piece].encode()), *options), pieces):
            tables.append(table)
            progress.info("Reading: %d%%", 100 * len(tables) // len(pieces))
    except pa.ArrowInvalid:
        return None
    columns = pa.concat_tables(tables).slice(above).columns
    return pd.DataFrame(dict(enumerate(on_threads(_categorical, columns))), copy=False)


def _whole_lines(text: str) -> list[slice]:
    """Each piece but the first begins after a line feed. Arrow would drop a byte-order mark from its start."""
    cuts = [0]
    while end := text.find("\n", cuts[-1] + PIECE, -1) + 1:
        if text[end] == "\ufeff":
            break
        cuts.append(end)
    return [slice(*ends) for ends in itertools.pairwise([*cuts, len(text)])]


def _categorical(cells: pa.ChunkedArray) -> "pd.Categorical[str]":
    if (of_ids := _of_small_ids(cells)) is not None:
        return of_ids
    encoded = pc.dictionary_encode(cells).chunks  # all share one dictionary
    labels = pd.Index(encoded[0].dictionary if encoded else [], dtype=str)
    parts = [chunk.indices.to_numpy() for chunk in encoded] or [np.zeros(0, dtype=int)]
    return pd.Categorical.from_codes(np.concatenate(parts, dtype=_code_type(labels)), labels, validate=False)


def _of_small_ids(cells: pa.ChunkedArray) -> "pd.Categorical[str] | None":
    """Small whole numbers need only a table to be told apart, not a hash, if all are spelled the plain way."""
    if not len(cells) or not cells[0].as_py().isdecimal():
        return None
    try:
        ids = [pc.cast(chunk, pa.uint32()).to_numpy() for chunk in cells.chunks if len(chunk)]
    except pa.ArrowInvalid:
        return None
    largest = max(int(part.max()) for part in ids)
    # Arrow takes 007 and 0x7 for 7 too. Every such spelling begins with 0, as only 0 itself may.
    if largest >= 4 * len(cells) or any(map(_has_leading_zero, cells.chunks)):
        return None
    occurs = np.zeros(largest + 1, dtype=bool)
    for part in ids:
        occurs[part] = True
    labels = pd.Index(pc.cast(pa.array(np.flatnonzero(occurs)), pa.string()), dtype=str)
    code = (np.cumsum(occurs) - 1).astype(_code_type(labels))
    return pd.Categorical.from_codes(np.concatenate([code.take(part) for part in ids]), labels, validate=False)


def _has_leading_zero(cells: pa.Array) -> bool:
    return bool(pc.any(pc.not_equal(cells.filter(pc.starts_with(cells, "0")), "0")).as_py())


def _code_type(labels: pd.Index) -> np.dtype:
    """The narrowest, as pandas would choose, so that it need not copy the codes."""
    return np.min_scalar_type(-len(labels) - 2)
