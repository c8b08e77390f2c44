"""Rows of Python values, a chunk at a time, as a compact table. The result does not depend on where the chunks end."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rankopt.instances.readers.tables import MAX_CELLS, refuse_if_large

#: Past this size, two whole numbers may be the same float.
_EXACT_IN_A_FLOAT = 2**53


def table_of(header: Sequence[str], chunks: Iterable[Sequence[Sequence[Any]]]) -> pd.DataFrame:
    """Each column holds whole numbers, floats or times if all its cells do, and otherwise text. Rows count from 1."""
    pieces: list[list[pa.Array]] = [[] for _ in header]
    rows = 0
    for chunk in chunks:
        rows += len(chunk)
        refuse_if_large(rows, len(header), 10 * MAX_CELLS)
        for column, cells in zip(pieces, zip(*chunk, strict=True), strict=True):
            column.append(_packed(cells))
    # Each column's pieces are let go as soon as it is joined.
    table = pd.DataFrame({place: _joined(pieces.pop(0), rows) for place in range(len(header))}, copy=False)
    return table.set_axis(pd.Index(header, dtype=object), axis=1).set_axis(pd.RangeIndex(1, rows + 1))


def _packed(cells: Sequence[Any]) -> pa.Array:
    kinds = set(map(type, cells)) - {type(None)}
    if Decimal in kinds:
        cells = [_number(cell) if isinstance(cell, Decimal) else cell for cell in cells]
        kinds = set(map(type, cells)) - {type(None)}
    if kinds == {str}:
        return pa.array(cells, pa.large_string()).dictionary_encode()
    if kinds == {datetime}:
        has_zone = next(filter(None, cells)).tzinfo is not None
        return pa.array(cells, pa.timestamp("us", "UTC" if has_zone else None))
    if not kinds:
        return pa.nulls(len(cells))
    if kinds <= {int, float}:
        for fitting in (pa.int32(), pa.int64()) if kinds == {int} else (pa.float64(),):
            try:
                return pa.array(cells, fitting)
            except (OverflowError, pa.ArrowInvalid):  # an id too long for this type
                continue
    return _as_text(cells)


def _joined(pieces: list[pa.Array], rows: int) -> Any:
    types = {piece.type for piece in pieces} - {pa.null()}
    if not types:
        return pd.Categorical.from_codes(np.full(rows, -1, dtype=np.int8), pd.Index([], dtype=str))
    if types == {pa.int32(), pa.int64()}:
        types = {pa.int64()}
    elif pa.float64() in types and all(map(_fits_a_float, pieces)):
        types = {pa.float64()}
    if len(types) > 1:
        pieces = [piece if pa.types.is_dictionary(piece.type) else _as_text(piece.to_pylist()) for piece in pieces]
        types = {pieces[0].type}
    [common] = types
    column = pa.chunked_array([piece.cast(common) for piece in pieces])
    # pandas would make floats of whole numbers beside a NULL, and long ids would run together.
    nullable = {pa.int32(): pd.Int32Dtype(), pa.int64(): pd.Int64Dtype()} if column.null_count else {}
    return column.to_pandas(types_mapper=nullable.get)


def _fits_a_float(piece: pa.Array) -> bool:
    if piece.type == pa.int64():
        return all(abs(end) <= _EXACT_IN_A_FLOAT for end in pc.min_max(piece).as_py().values())
    return piece.type in (pa.null(), pa.int32(), pa.float64())


def _number(cell: Decimal) -> int | float:
    """A NUMERIC column often holds ids, which must keep every digit."""
    return int(cell) if cell.is_finite() and cell.adjusted() < 100 and cell == cell.to_integral_value() else float(cell)


def _as_text(cells: Sequence[Any]) -> pa.Array:
    return pa.array([_text(cell) for cell in cells], pa.large_string()).dictionary_encode()


def _text(cell: Any) -> str | None:
    if cell is None or isinstance(cell, str):
        return cell
    if isinstance(cell, float):  # 7 may have become 7.0 in one chunk and not in the next
        return None if np.isnan(cell) else str(int(cell) if cell.is_integer() else cell)
    if isinstance(cell, bytes | bytearray | memoryview):
        return cell.hex()
    if isinstance(cell, list):  # an array of categories
        return "|".join(filter(None, map(_text, cell)))
    return str(cell)
