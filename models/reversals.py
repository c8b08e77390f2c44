"""How many of the judges' pairs a ranking contradicts, counted without forming the pairs."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from rankopt.arrays import Codes, Floats
from rankopt.errors import InputError
from rankopt.instances import Instance, Ratings
from rankopt.instances.labels import positions
from rankopt.models.options import checked_instance


class Reversals(NamedTuple):
    """Counts of the pairs of items on which a judge and a ranking differ."""

    reversals: float  #: the judge ordered them the other way
    split_ties: float  #: the judge tied them, and the ranking did not
    made_ties: float  #: the ranking tied them, and the judge did not


def count_reversals(ranks: pd.Series, instance: Instance, *, weighted: bool) -> Reversals:
    """Compare ranks by label with each judge's votes."""
    data = checked_instance(instance).to_ratings()
    if (positions(ranks.index, data.items) < 0).all():
        raise InputError("The ranking and the data have no item in common.")
    per_judge = reversals_by_judge(ranks, data)
    for factor in (data.count, data.judge_weight if weighted else None):
        per_judge *= 1 if factor is None else factor
    return Reversals(*(int(total) if total.is_integer() else total for total in per_judge.sum(axis=1).tolist()))


def reversals_by_judge(ranks: pd.Series, data: Ratings) -> Floats:
    """A row for each of the three counts, over the items that have a rank."""
    place = positions(ranks.index, data.items)
    rank_of_item = np.append(ranks.to_numpy(), 0)[place]
    per_judge = np.zeros((3, len(data.judges)))
    for judges, votes in data.blocks():
        ranked = place[data.item[votes]] >= 0
        judge = data.judge[votes][ranked].astype(np.int64) - judges.start
        level = np.unique(data.score[votes][ranked], return_inverse=True)[1]
        per_judge[:, judges] = _count(judge, rank_of_item[data.item[votes][ranked]], level, judges.stop - judges.start)
    return per_judge


def _count(judge: Codes, rank: Codes, level: Codes, n_judges: int) -> Floats:
    """The three counts for each judge. ``level`` numbers the scores, lowest first."""

    def pairs_alike(*keys: Codes) -> Floats:
        order = np.lexsort((*keys, judge))
        run_start = _run_starts(judge[order], *(key[order] for key in keys))
        return np.bincount(judge, np.arange(len(judge)) - run_start, n_judges).astype(float)

    # Down the ranking, a reversal is a lower score followed by a higher one. Their levels agree on some leading
    # bits and then read 0 and 1, so each bit counts its own share of the reversals.
    down_the_ranking = level[np.lexsort((-level, rank, judge))]
    reversals = np.zeros(n_judges)
    for bit in range(int(level.max(initial=0)).bit_length()):
        order = np.lexsort((down_the_ranking >> (bit + 1), judge))
        is_one = (down_the_ranking[order] >> bit) & 1
        zeros_before = np.cumsum(1 - is_one) - (1 - is_one)
        zeros_before -= zeros_before[_run_starts(judge, down_the_ranking[order] >> (bit + 1))]
        reversals += np.bincount(judge, zeros_before * is_one, n_judges)
    tied_by_both = pairs_alike(level, rank)
    return np.array([reversals, pairs_alike(level) - tied_by_both, pairs_alike(rank) - tied_by_both])


def _run_starts(*keys: Codes) -> Codes:
    """For each position, where its run of equal keys began."""
    begins = np.any([np.diff(key, prepend=-1) != 0 for key in keys], axis=0)
    return np.maximum.accumulate(np.where(begins, np.arange(len(begins)), 0))
