"""An explanation that does not tell who cast which vote."""

import re
from dataclasses import replace

import pandas as pd

from rankopt.errors import counted
from rankopt.instances import Instance
from rankopt.instances.labels import positions
from rankopt.models import Ranking

HIDDEN = "(hidden)"
#: Whoever was left out may share a label with an item, as numbered judges and items do.
_LEFT_OUT = re.compile("^Left out|leaving out")


def hidden_votes(votes: pd.DataFrame) -> pd.DataFrame:
    """The votes with no name, in an order that their figures alone decide."""
    figures = votes.drop(columns="judge").round(9)  # errors of rounding could follow the order of the names
    keys = ["share", *figures.columns.drop("share")]
    return votes.loc[figures.sort_values(keys, ascending=False).index].assign(judge=HIDDEN).reset_index(drop=True)


def hidden_ranking(ranking: Ranking, data: Instance) -> Ranking:
    """Without the judges' own scores, and without the notes that could name one."""
    notes = [note for note in ranking.notes if _names_only_items(note, data)]
    if gone := len(ranking.notes) - len(notes):
        notes.append(
            f"Left out: {counted(gone, 'note')} that could name a judge. Without --hide-judges, all are shown."
        )
    return replace(ranking, notes=tuple(notes), judge_scores=None)


def _names_only_items(note: str, data: Instance) -> bool:
    """Any other name may be a person's: a grid's column, or a judge who was left out and so is not in the data."""
    if not (names := re.findall('"([^"]*)"', note)):
        return True
    is_judge = data.judges is not None and (positions(data.judges, names) >= 0).any()
    return bool((positions(data.items, names) >= 0).all() and not is_judge and not _LEFT_OUT.search(note))
