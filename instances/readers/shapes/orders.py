"""The last step of every shape whose cells name items, best first: markers, ties and repeats, and then the ballots."""

import re
import unicodedata
from collections.abc import Hashable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rankopt.arrays import Codes, Mask
from rankopt.errors import InputError, counted
from rankopt.instances.columns import refuse
from rankopt.instances.kinds import Unlisted
from rankopt.instances.readers.account import marks_left
from rankopt.instances.readers.cells import NO_LABEL, filled, trimmed
from rankopt.instances.readers.options import Asked
from rankopt.instances.readers.shapes.votes import Read, Votes, instance_of

#: What election software writes where there is no valid choice; and what people write there too.
ELECTION_MARKS = {"undervote", "overvote", "under vote", "over vote", "skipped", "no ranking", "no selection"}
NO_CHOICE = {*ELECTION_MARKS, "blank", *NO_LABEL}


@dataclass(frozen=True)
class Orders:
    """Cell k is the next choice on ballot ``ballot[k]``."""

    cells: pd.Series
    ballot: Codes
    rows: pd.Index  #: by ballot, where it stands in the table
    facts: Mapping[str, pd.Series]  #: by role, a value for each ballot
    shape: str
    details: list[str]
    unlisted: Unlisted


def is_marked(cells: pd.Series, marks: set[str], asked: Asked) -> Mask:
    """Which of these trimmed cells are one of the marks, as "$UNDERVOTE" is, or a code of ``missing``."""
    codes = {str(code).strip().casefold() for code in asked.take_list("missing")}
    distinct = cells.cat.categories if isinstance(cells.dtype, pd.CategoricalDtype) else cells.dropna().unique()
    found = [cell for cell in distinct if (text := str(cell).casefold()) in codes or text.strip("$()[]<>") in marks]
    return cells.isin(found).to_numpy() if found else np.zeros(len(cells), dtype=bool)


def read_orders(orders: Orders, asked: Asked) -> Read:
    """A choice that is missing, or repeats an earlier one, is passed over, and the later ones move up."""
    cells = trimmed(orders.cells.reset_index(drop=True))
    is_mark = is_marked(cells, NO_CHOICE, asked)
    frame = pd.DataFrame({"ballot": orders.ballot, "item": cells})[cells.notna().to_numpy() & ~is_mark]
    if frame.empty:
        raise InputError("There are no ballots.")
    details = [*orders.details, *marks_left(cells[is_mark])]
    if ties := _ties(frame["item"].unique().tolist()):
        details.append(f"{counted(int(frame['item'].isin(ties).sum()), 'cell')} with several items taken as ties")
        frame = frame.assign(item=frame["item"].astype(object).map(lambda cell: ties.get(cell, cell))).explode("item")
    is_repeat = frame.assign(item=frame["item"].map(_composed)).duplicated().to_numpy()
    if is_repeat.any():
        details.append(f"{counted(int(is_repeat.sum()), 'repeated choice')} counted at the first place only")
    frame = frame[~is_repeat]
    ballot, place = frame["ballot"].to_numpy(), frame.groupby("ballot").cumcount().groupby(level=0).transform("min") + 1
    if spoilt := len(np.setdiff1d(orders.ballot[is_mark], ballot)):
        details.append(f"{counted(spoilt, 'ballot')} with no valid choice passed over")
    votes = pd.DataFrame({"item": frame["item"], "judge": ballot + 1, "score": place}).set_axis(orders.rows[ballot])
    for role, values in orders.facts.items():
        votes[role] = trimmed(values).iloc[ballot].array
    if "judge" in orders.facts:
        voters = trimmed(orders.facts["judge"]).iloc[np.unique(ballot)]
        refuse(voters, filled(voters).duplicated().to_numpy(), "has a ballot in an earlier row too")
    roles: dict[str, Hashable] = {role: role for role in votes.columns}
    return instance_of(Votes(votes, roles, True, orders.shape, details=details, unlisted=orders.unlisted), asked)


def _ties(cells: list[Hashable]) -> dict[Hashable, list[Hashable]]:
    """Sets, and cells such as "A=C" or "A|B". Those are ties only if a part is an item elsewhere: "k=5" is a name."""
    ties: dict[Hashable, list[Hashable]] = {cell: list(cell) for cell in cells if isinstance(cell, frozenset)}
    alone = set(cells)
    for cell in cells:
        parts: list[Hashable] = [part.strip() for part in re.split("[=|]", cell)] if isinstance(cell, str) else []
        if len(parts) > 1 and all(parts) and not alone.isdisjoint(parts):
            ties[cell] = parts
    return ties


def _composed(label: Hashable) -> Hashable:
    return unicodedata.normalize("NFC", label) if isinstance(label, str) else label
