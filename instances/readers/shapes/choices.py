"""Ballots with a column for each choice: "Choice 1", "Choice 2", ... hold the items' names."""

import re
from collections.abc import Hashable

import numpy as np
import pandas as pd

from rankopt.errors import InputError, counted, quoted
from rankopt.instances.columns import column, refuse
from rankopt.instances.readers import names
from rankopt.instances.readers.cells import NO_LABEL, filled, trimmed
from rankopt.instances.readers.options import Asked
from rankopt.instances.readers.shapes.surveys import chosen_question
from rankopt.instances.readers.shapes.votes import Read, Votes, described, fact_columns, instance_of

#: What election software, and people, write where there is no valid choice.
NO_CHOICE = {"undervote", "overvote", "skipped", "blank", *NO_LABEL}

_ORDINALS = ["first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth"]
_NOUN = "(?:choice|preference|pref|pick|rank|place)"
_CHOICE = re.compile(
    rf"(.*?)(?:\b{_NOUN} (\d{{1,4}})|\b(\d{{1,4}}) (?:st|nd|rd|th) {_NOUN}|\b({'|'.join(_ORDINALS)}) {_NOUN})\b(.*)"
)


def contests(header: pd.Index) -> dict[str, list[Hashable]]:
    """For each contest with two or more numbered choices, its columns from first choice to last."""
    found: dict[str, list[tuple[int, Hashable]]] = {}
    for name in header:
        if part := _CHOICE.fullmatch(" ".join(names.words(re.sub(r"\(\d+\)", "", str(name)[:500])))):
            place = _ORDINALS.index(part[4]) + 1 if part[4] else int(part[2] or part[3])
            found.setdefault(" ".join((part[1] + part[5]).split()), []).append((place, name))
    return {
        contest: [name for _, name in sorted(columns, key=lambda each: each[0])]
        for contest, columns in found.items()
        if len(columns) > 1
    }


def read_choices(table: pd.DataFrame, asked: Asked) -> Read:
    """A choice that is missing, or repeats an earlier one, is passed over, and the later ones move up."""
    facts = fact_columns(table.columns, asked, ("judge", "judge_weight", "count"))
    if "count" not in facts and (counts := names.with_role(table.columns, "count")):
        facts["count"] = counts[0]
    if "judge" not in facts and (judges := names.with_role(table.columns, "judge")):
        facts["judge"] = judges[0]
    if found := contests(table.columns):
        chosen = found[chosen_question(found, asked)]
    else:
        chosen = [name for name in table.columns if name not in facts.values() and not names.is_bookkeeping(name)]
    if not chosen:
        raise InputError("There is no column of choices.")
    cells = trimmed(
        pd.Series(np.column_stack([column(table, name).astype(object) for name in chosen]).ravel(), dtype=object)
    )
    is_marked = cells.isin([cell for cell in cells.dropna().unique() if str(cell).casefold() in NO_CHOICE])
    frame = pd.DataFrame({"row": np.arange(len(cells)) // len(chosen), "item": cells})[cells.notna() & ~is_marked]
    is_repeat = frame.duplicated()
    frame = frame[~is_repeat]
    rows = frame["row"].to_numpy()
    votes = frame.assign(judge=rows + 1, score=frame.groupby("row").cumcount() + 1).set_axis(table.index[rows])
    for role, name in facts.items():
        votes[role] = trimmed(column(table, name)).iloc[rows].array
    if "judge" in facts:
        voters = trimmed(table[facts["judge"]]).iloc[np.unique(rows)]
        refuse(voters, filled(voters).duplicated().to_numpy(), "has a ballot in an earlier row too")

    details = []
    if len(marks := cells[is_marked].astype(str).str.casefold().value_counts()):
        details.append(f"passing over {', '.join(f'{number:,} × {quoted(mark)}' for mark, number in marks.items())}")
    if is_repeat.any():
        details.append(f"{counted(int(is_repeat.sum()), 'repeated choice')} counted at the first place only")
    shape = f"ballots with choices in {quoted(chosen[0])} to {quoted(chosen[-1])}"
    shape += f", {described(facts)}" if facts else ""
    roles = {role: role for role in votes.columns if role != "row"}
    return instance_of(Votes(votes, roles, True, shape, details=details), asked)
