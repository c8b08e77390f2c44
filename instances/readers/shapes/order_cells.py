"""One cell that holds a whole order: "A > B = C", "A;B;C;", "1. A, 2. B", or a list."""

import re
from collections.abc import Hashable, Mapping
from typing import TypeAlias

import numpy as np
import pandas as pd

from rankopt.instances.columns import refuse

#: An item; or several that are tied.
Choice: TypeAlias = Hashable | frozenset[Hashable]

ARROW = r"\s*(?:-+>|=>|→|≻|>(?!=))\s*"
#: What parts the items within a cell. A name may hold a later one of these, but hardly an earlier one.
SEPARATORS = (ARROW, ";", r"\n", r"\|", ",")
_NUMBERED = re.compile(r"(\d+)[.):]\s+(.+)", re.DOTALL)


def separator_of(cells: pd.Series) -> str | None:
    """The pattern that parts the items; "" if the cells are real lists, and None if they hold no lists."""
    if lists := [cell for cell in cells if isinstance(cell, list | tuple | np.ndarray)]:
        return None if any(isinstance(each, Mapping) for cell in lists for each in cell) else ""
    distinct = {cell for cell in cells if isinstance(cell, str)}
    return next((each for each in SEPARATORS if any(re.search(each, text) for text in distinct)), None)


def choices_in(cell: object, separator: str) -> list[Choice]:
    if isinstance(cell, list | tuple | np.ndarray):
        return [
            frozenset(map(str, each)) if isinstance(each, list | tuple | set | np.ndarray) else each for each in cell
        ]
    if not isinstance(cell, str):
        return [] if pd.isna(cell) else [str(cell)]
    is_printed = separator == "," and re.fullmatch(r"\[.*\]", cell.strip(), re.DOTALL)  # as Python prints a list
    parts = re.split(separator, cell.strip()[1:-1] if is_printed else cell) if separator else [cell]
    parts = [part for each in parts if (part := each.strip().strip("'\"" if is_printed else ""))]
    numbered = [_NUMBERED.fullmatch(part) for part in parts]
    if all(found and found[1] == str(place) for place, found in enumerate(numbered, start=1)):
        parts = [found[2] for found in numbered if found]
    if separator != ARROW:
        return list(parts)
    return [tie[0] if len(tie := re.split(r"\s*(?<!>)[=~]\s*", part)) == 1 else frozenset(tie) for part in parts]


def refuse_mixed_spellings(cells: pd.Series, orders: list[list[Choice]]) -> None:
    """Among cells such as "A > B", one that reads "B, A" must not become an item."""
    items = {choice for order in orders for choice in order if isinstance(choice, str)}
    parts = {item: [part.strip() for part in re.split("[,;<>]=?", item)] for item in items}
    odd = {item for item, each in parts.items() if len(each) > 1 and (items.issuperset(each) or ">=" in item)}
    refuse(
        cells,
        np.array([not odd.isdisjoint(order) for order in orders]),
        "does not part its items as the other cells do",
    )
