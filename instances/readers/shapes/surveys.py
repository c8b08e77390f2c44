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
_PART = re.compile(r"(.+)_\d+")
_GRID_COLUMN = re.compile(r"(.*?)\s*\[(.+)\]", re.DOTALL)


def without_qualtrics_rows(table: pd.DataFrame, asked: Asked) -> pd.DataFrame:
    """Merge Qualtrics' three header rows (codes, wording, import ids) into one in the style of Google Forms."""
    top = [[str(cell) for cell in row] for row in table.iloc[:2].to_numpy()]
    has_ids = len(top) == 2 and top[1][0].startswith('{"ImportId"')
    if not has_ids and not (top and table.columns[0] == "StartDate" and top[0][0] == "Start Date"):
        return table
    header, wording, write_ins = [], {}, []
    columns = list(zip(map(str, table.columns), top[0], strict=True))
    shared = _shared_wording(columns)
    for code, text in columns:
        part = _PART.fullmatch(code)
        question = shared[part[1]] if part else ""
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


def _shared_wording(columns: list[tuple[str, str]]) -> dict[str, str]:
    """By question, what the wording of all its columns begins with. An item's name may hold " - " too."""
    openings: dict[str, list[list[str]]] = {}
    for code, text in columns:
        if part := _PART.fullmatch(code):
            openings.setdefault(part[1], []).append(text.split(" - ")[:-1])
    return {
        question: " - ".join(same[0] for same in takewhile(lambda each: len(set(each)) == 1, zip(*own, strict=False)))
        for question, own in openings.items()
    }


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
