"""The exports of survey tools, in which a question's grid is one column an item."""

import re
from collections.abc import Hashable, Mapping
from itertools import takewhile
from typing import TypeVar

import pandas as pd

from rankopt.errors import InputError, listed, quoted
from rankopt.instances.readers.account import rows_left
from rankopt.instances.readers.options import Asked

_T = TypeVar("_T")
_GRID_COLUMN = re.compile(r"(.*?)\s*\[(.+)\]", re.DOTALL)


def without_qualtrics_rows(table: pd.DataFrame, asked: Asked) -> pd.DataFrame:
    """Merge Qualtrics' three header rows (codes, wording, import ids) into one in the style of Google Forms."""
    top = [[str(cell) for cell in row] for row in table.iloc[:2].to_numpy()]
    has_ids = len(top) == 2 and top[1][0].startswith('{"ImportId"')
    if not has_ids and not (top and table.columns[0] == "StartDate" and top[0][0] == "Start Date"):
        return table
    header, wording, write_ins = [], {}, []
    for code, text in (columns := list(zip(map(str, table.columns), top[0], strict=True))):
        part = re.fullmatch(r"(.+)_\d+", code)
        # An item's name may hold " - " too, so the question is what all its columns begin with.
        siblings = [other for name, other in columns if part and re.fullmatch(rf"{re.escape(part[1])}_\d+", name)]
        shared = takewhile(
            lambda parts: len(set(parts)) == 1, zip(*(each.split(" - ")[:-1] for each in siblings), strict=False)
        )
        question = " - ".join(parts[0] for parts in shared)
        question, _, item = (question, "", text[len(question) + 3 :]) if question else text.rpartition(" - ")
        header.append(f"{part[1]} [{item.strip()}]" if part else code)
        if part:
            wording[part[1]] = question
            write_ins += header[-1:] * (f"{code}_TEXT" in table.columns)
    merged = table.iloc[1 + has_ids :].set_axis(header, axis=1)
    if list(merged.columns).count("Status") == 1:
        is_trial = merged["Status"].isin(["Survey Preview", "Survey Test", "Spam"]).to_numpy()
        asked.remarks += rows_left(merged, is_trial, "of previews, tests or spam")
        merged = merged[~is_trial]
    asked.remark(f"with a header of {'three' if has_ids else 'two'} rows")
    merged.attrs |= {"wording": wording, "write_ins": write_ins}
    return merged


def questions(header: pd.Index) -> dict[str, dict[Hashable, str]]:
    """For each question with a grid of two or more items, its columns and the item of each."""
    found: dict[str, dict[Hashable, str]] = {}
    for name in header:
        if part := _GRID_COLUMN.fullmatch(str(name)):
            found.setdefault(part[1], {})[name] = part[2].strip()
    return {question: columns for question, columns in found.items() if len(columns) > 1}


def chosen_question(found: Mapping[str, _T], asked: Asked, wording: Mapping[str, str] | None = None) -> str:
    """The only question, or the one that was asked for, by any part of its name that no other has."""
    if (wanted := asked.take("question")) is None:
        fitting = list(found)
    else:
        fitting = [name for name in found if name == wanted] or [
            name for name in found if str(wanted).casefold() in f"{name} {(wording or {}).get(name, '')}".casefold()
        ]
    if not fitting:
        raise InputError(f"There is no question {quoted(wanted)}. The questions are {listed(found, 20)}.")
    if len(fitting) > 1:
        raise InputError(f"There are several questions: {listed(fitting, 20)}. Choose one with --question.")
    return fitting[0]
