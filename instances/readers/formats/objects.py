"""Python's own objects, and the formats that load as them: JSON and JSON Lines."""

import json
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from rankopt.errors import InputError, TooLargeError, quoted
from rankopt.instances.readers import names
from rankopt.instances.readers.cells import Notation, Number
from rankopt.instances.readers.options import Asked
from rankopt.instances.readers.tables import refuse_if_large

MAX_JSON_CHARACTERS = 500_000_000


def from_json(text: str, *, one_a_line: bool) -> Any:
    """What the text holds. Numbers stay as they were typed, so that a label such as 1e5 is kept."""
    if len(text) > MAX_JSON_CHARACTERS:
        raise TooLargeError(f"JSON may have at most {MAX_JSON_CHARACTERS:,} characters. Use CSV or Parquet.")
    decoder = json.JSONDecoder(parse_int=Number, parse_float=Number, object_pairs_hook=_without_repeats)
    values = []
    for number, line in enumerate(text.split("\n") if one_a_line else [text]):
        try:
            values += [decoder.decode(line)] if line.strip() else []
        except json.JSONDecodeError as error:
            hint = " For one object a line, give --input-format jsonl." * (error.msg == "Extra data" and not one_a_line)
            raise InputError(f"line {number + error.lineno}: this is not valid JSON ({error.msg}).{hint}") from None
        except RecursionError:
            raise InputError("This JSON is nested too deeply.") from None
    return values if one_a_line or not values else values[0]


def table_of(value: Any, asked: Asked) -> "pd.DataFrame | Mapping[Any, Any]":
    """A table; or, where the object is a collection of ballots, the orders by judge."""
    if hasattr(value, "collect"):  # a lazy Polars frame
        value = value.collect()
    if hasattr(value, "to_pandas") and hasattr(value, "schema"):  # Polars and Arrow
        value = value.to_pandas()
    if isinstance(value, pd.Series):
        value = value.to_frame("score" if value.name is None else value.name)
    if isinstance(value, pd.DataFrame):
        return value if value.empty else _with_index_as_column(value, asked)
    if isinstance(value, np.ndarray) and value.dtype.names:
        return pd.DataFrame(value)
    if isinstance(value, np.ndarray) and value.ndim == 2 and value.dtype.kind in "iuf":
        return _bare_grid(pd.DataFrame(value), asked)
    if isinstance(value, Mapping):
        return _from_mapping(value, asked)
    if isinstance(value, list | tuple | np.ndarray) and (not isinstance(value, np.ndarray) or value.ndim):
        return _from_rows(list(value), asked)
    raise InputError(
        f"Give a path, a DataFrame, an array, a dict or a list of rows, not {quoted(type(value).__name__)}."
    )


def _is_row(value: object) -> bool:
    return isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim == 1)


def _is_header(cells: Any) -> bool:
    """Whether these are the usual names of columns."""
    roles = {names.usual_role(cell) for cell in cells if isinstance(cell, str)} - {None}
    plain = {cell.casefold() for cell in cells if isinstance(cell, str)}
    return len(roles) > 1 or any(pair <= plain for pair in ({"winner", "loser"}, {"left", "right"}, {"home", "away"}))


def _from_mapping(value: Mapping[Any, Any], asked: Asked) -> "pd.DataFrame | Mapping[Any, Any]":
    if {"format", "selection", "record"} <= set(value) or {"format", "by", "panels"} <= set(value):
        raise InputError("This is a result that rankopt wrote. Give the votes that it came from.")
    entries = list(value.values())
    if _is_row(value.get("columns")) and _is_row(value.get("data")) and all(map(_is_row, value["data"])):
        return _frame(value["data"], value["columns"])
    records = [entry for entry in entries if _is_row(entry) and len(entry) and isinstance(entry[0], Mapping)]
    if len(records) == 1:  # {"votes": [...]}, perhaps beside a title
        return _from_rows(list(records[0]), asked)
    is_columns = _is_header(value) or any(
        asked.peek(role) in list(value) for role in ("judge", "item") if role in asked
    )
    if all(isinstance(entry, Mapping) for entry in entries):
        refuse_if_large(len({key for entry in entries for key in entry}), len(entries) if is_columns else 1)
        if is_columns:
            return _frame([dict(row) for _, row in pd.DataFrame(dict(value), dtype=object).iterrows()])
        rows = [(outer, inner, score) for outer, entry in value.items() for inner, score in entry.items()]
        layout = asked.take("layout", "long")
        if layout not in ("long", "judges-in-rows", "judges-in-columns"):
            raise InputError(f"A dict of dicts holds scores by judge and item, so it has no use for --layout {layout}.")
        asked.restate("layout", "long")
        by_item = layout == "judges-in-columns"
        last = "rank" if asked.take("cells") == "ranks" else "score"
        return _frame(rows, ["item", "judge", last] if by_item else ["judge", "item", last])
    if not all(map(_is_row, entries)):
        raise InputError("A dict must hold columns, each judge's scores by item, or each judge's order of items.")
    if not is_columns and not _are_numbers(entries):
        return value
    if len(set(map(len, entries))) > 1:
        raise InputError("The dict's columns are not all of one length.")
    return _frame(list(zip(*entries, strict=True)), list(value))


def _from_rows(rows: list[Any], asked: Asked) -> "pd.DataFrame | Mapping[Any, Any]":
    if all(isinstance(row, Mapping) for row in rows):
        return _frame(rows)
    if not all(map(_is_row, rows)):
        raise InputError("A list must hold rows: dicts, or lists that are votes or ballots.")
    first, rest, layout = rows[0], rows[1:], asked.peek("layout")
    if layout == "choices" and not any(isinstance(cell, str) and names.numbered(cell) for cell in first):
        asked.take("layout")
        return dict(enumerate(rows, start=1))
    is_grid = (
        bool(rest and len(first)) and names.usual_role(first[0]) is not None and _are_numbers([row[1:] for row in rest])
    )
    if (
        is_grid
        or _is_header(first)
        or (rest and not _are_numbers([first[-1:]]) and _are_numbers([row[-1:] for row in rest]))
    ):
        return _frame(rest, list(first))
    if _are_numbers(rows):
        return _bare_grid(_frame(rows).reset_index(drop=True), asked)
    if all(len(row) == 3 for row in rows) and _are_numbers([row[2:] for row in rows]):
        # (team, team, margin) looks the same.
        if layout != "long" and {str(row[0]) for row in rows} & {str(row[1]) for row in rows}:
            raise InputError("The same labels stand first and second. For judge, item and score, give --layout long.")
        return _frame(rows, ["judge", "item", "score"])
    return dict(enumerate(rows, start=1))


def _are_numbers(rows: list[Any]) -> bool:
    cells = pd.Series([cell for row in rows[:1000] for cell in row], dtype=object)
    return not Notation("point", fractions=True).parsed(cells)[1].any()


def _bare_grid(grid: pd.DataFrame, asked: Asked) -> pd.DataFrame:
    """Numbers without labels could be nearly anything."""
    layout = asked.peek("layout")
    if layout is None:
        raise InputError(
            "Bare numbers do not tell what they are. Give --layout: judges-in-rows or judges-in-columns for a grid, "
            "long for rows of judge, item and score, choices for orders of items, ratios or wins for a square matrix."
        )
    if layout == "choices":
        return grid.set_axis([f"choice {place + 1}" for place in range(grid.shape[1])], axis=1)
    if layout not in ("long", "pairs"):
        return grid.reset_index(names="")
    header = ["judge", "item", "score"] if layout == "long" else ["winner", "loser"]
    if grid.shape[1] != len(header):
        raise InputError(f"With this layout each row is {', '.join(header)}, but the rows have {grid.shape[1]} cells.")
    return grid.set_axis(header, axis=1).convert_dtypes()


def _frame(rows: list[Any], header: list[Any] | None = None) -> pd.DataFrame:
    """Rows numbered from 1. A cell holds one value, or a list of them."""
    is_records = bool(rows) and isinstance(rows[0], Mapping)
    refuse_if_large(
        len(rows), len({key for row in rows for key in row}) if is_records else max(map(len, rows), default=0)
    )
    if header is not None and (wrong := [k for k, row in enumerate(rows) if len(row) != len(header)]):
        raise InputError(
            f"row {wrong[0] + 1}: there are {len(rows[wrong[0]])} cells, and the header has {len(header)}."
        )
    labels = (
        None
        if header is None
        else pd.Index([name if np.isscalar(name) else str(name or "") for name in header], dtype=object)
    )
    frame = pd.DataFrame([dict(row) if is_records else list(row) for row in rows], columns=labels, dtype=object)
    return frame.set_axis(pd.RangeIndex(1, len(frame) + 1))


def _with_index_as_column(frame: pd.DataFrame, asked: Asked) -> pd.DataFrame:
    """A DataFrame may hold labels in its index, where a file holds them in its first column."""
    if isinstance(frame.columns, pd.MultiIndex):
        frame = frame.set_axis(frame.columns.get_level_values(-1), axis=1)
    if index_names := [name for name in frame.index.names if name is not None]:
        return frame if frame.columns.isin(index_names).any() else frame.reset_index()
    if (
        isinstance(frame.index, pd.MultiIndex)
        or "judge" in asked
        or "item" in asked
        or names.usual_role(frame.columns[0])
    ):
        return frame
    is_grid = asked.peek("layout") not in (None, "long", "pairs", "choices") and frame.dtypes.iloc[0].kind != "O"
    if frame.index.dtype.kind == "O" or is_grid:
        return frame.reset_index(names="", allow_duplicates=True).set_axis(frame.index)
    return frame


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        twice = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise InputError(f"An object has the key {quoted(twice)} twice, so one of its values would be lost.")
    return found
