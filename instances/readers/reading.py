"""``rankopt.read`` and ``rankopt.read_by``."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any, Unpack

import pandas as pd

from rankopt.errors import InputError, TooLargeError, counted, quoted
from rankopt.instances import Ballots, Instance
from rankopt.instances.columns import column
from rankopt.instances.labels import encode
from rankopt.instances.readers import names
from rankopt.instances.readers.cells import filled, lookalike_notes, trimmed
from rankopt.instances.readers.formats import lolib, objects, preflib
from rankopt.instances.readers.layouts import read_table
from rankopt.instances.readers.options import Asked, ReadOptions
from rankopt.instances.readers.shapes.surveys import without_qualtrics_rows
from rankopt.instances.readers.shapes.votes import Read
from rankopt.instances.readers.sources import File, Source, is_file, naming

MAX_PANELS = 10_000


def read(source: Source, **options: Unpack[ReadOptions]) -> Instance:
    """Read votes as Ratings, Ballots or Comparisons. The result's first note says how they were read.

    Args:
        source: A path, ``"-"`` for standard input, an open file, a pandas or Polars frame, an array, a dict or a list.
        options: Needed only where the data could mean two things; the error then names the one to give.
    """
    asked = Asked(options)
    with naming(source):
        loaded = _loaded(source, asked)
        return _instance(loaded, asked) if isinstance(loaded, pd.DataFrame) else loaded


def read_by(source: Source, by: Hashable, **options: Unpack[ReadOptions]) -> dict[Hashable, Instance]:
    """Read each panel, or category, apart: one instance for each value in the column ``by``."""
    asked = Asked(options)
    with naming(source):
        table = _loaded(source, asked)
        if not isinstance(table, pd.DataFrame):
            raise InputError("This data has no columns, so --by has nothing to part it by.")
        name = names.named(table.columns, by, "by")
        panel, table = trimmed(column(table, name)), table.drop(columns=name)
        if (is_unplaced := panel.isna().to_numpy()).any():  # an empty row, or a title, belongs to no panel
            is_vote = (
                table[is_unplaced].map(lambda cell: bool(str(cell).strip()), na_action="ignore").eq(True).sum(axis=1)
                > 1
            )
            filled(panel[is_unplaced][is_vote.to_numpy()])
            panel, table = panel[~is_unplaced], table[~is_unplaced]
        panels = encode(panel)
        if len(panels.labels) > MAX_PANELS:
            raise TooLargeError(
                f"The column {quoted(name)} makes {len(panels.labels):,} panels; the limit is {MAX_PANELS:,}."
            )
        instances = {}
        for label, (_, rows) in zip(panels.labels.tolist(), table.groupby(panels.codes()), strict=True):
            rows.attrs = table.attrs
            try:
                instances[label] = _instance(rows, asked)
            except InputError as error:
                raise type(error)(f"{error} ({name} {quoted(label)})") from None
        if len({type(instance) for instance in instances.values()}) != 1:
            raise InputError(
                "Some panels read as ranks and some as scores. Say which with --cells."
                if instances
                else "There are no votes."
            )
        return instances


def _loaded(source: Source, asked: Asked) -> pd.DataFrame | Instance:
    """A table; or the instance itself, where the format leaves no shape to find."""
    layout, file = asked.peek("layout"), File(source) if is_file(source) else None
    if (
        file is not None
        and layout is None
        and "input_format" not in asked
        and file.extension in (*preflib.TYPES, "wmd")
    ):
        layout = "preflib"
    if layout in ("preflib", "lolib"):
        if file is None:
            raise InputError("PrefLib and LOLIB data comes in files.")
        asked.take("layout")
        text = file.text(asked.take("encoding"))
        unlisted = asked.take("unlisted", "ignored") if layout == "preflib" else None
        asked.refuse_unused(f"a {layout} file")
        return lolib.comparisons_of(text) if unlisted is None else preflib.ballots_of(text, file.extension, unlisted)
    table = objects.table_of(source, asked) if file is None else file.table(asked)
    if isinstance(table, Mapping):
        ballots = Ballots.from_orders(table.values(), unlisted=asked.take("unlisted", "ignored"))
        size = f"{counted(len(ballots), 'ballot')} on {counted(len(ballots.items), 'item')}"
        ballots = replace(ballots, judges=pd.Index(list(table), tupleize_cols=False)[ballots.judges - 1])
        return _finished(Read(ballots, "orders of items, best first", [size]), asked)
    if table.empty:
        raise InputError("There are no votes.")
    table = without_qualtrics_rows(table)
    ignored = [names.named(table.columns, name, "ignore") for name in asked.take_list("ignore")]
    return table.drop(columns=ignored) if ignored else table


def _instance(table: pd.DataFrame, asked: Asked) -> Instance:
    if table.empty:
        raise InputError("There are no votes.")
    found = read_table(table, asked)
    if "sheet" in table.attrs:
        found.details.append(f"on sheet {quoted(table.attrs['sheet'])}")
    return _finished(found, asked)


def _finished(found: Read, asked: Asked) -> Instance:
    asked.refuse_unused(found.shape.partition(":")[0].partition(",")[0])
    instance: Any = found.instance
    alike = [] if instance.judges is None else lookalike_notes(instance.judges, "judge")
    notes = f"Read as {'; '.join([found.shape, *found.details])}.", *alike, *lookalike_notes(instance.items, "item")
    return replace(found.instance, notes=(*notes, *found.notes, *instance.notes))
