"""What the numbers in a grid are: scores or ranks, by named judges or in anonymous slots."""

import re
from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

from rankopt.arrays import Floats
from rankopt.errors import InputError, quoted
from rankopt.instances.readers import names
from rankopt.instances.readers.options import Asked

_SLOT_STEMS = ("review", "score", "rating", "grade", "mark", "slot", "vote", "review score")


def are_ranks(by_judge: Floats, asked: Asked, wording: str, *, is_poll: bool, answers: str) -> bool:
    """Decide from the options, the wording and the numbers, or ask. ``by_judge`` has a row for each judge.

    ``answers`` are some of the cells as typed, one to a line.

    A poll is a survey's export or a grid with counts. There rows without ties are ranks; in a plain grid they might as
    well be points.
    """
    if "cells" in asked:
        return bool(asked.take("cells") == "ranks")
    has_ordinals = bool(re.search(r"(?im)^\s*(\d+(st|nd|rd|th)|first)\b", answers))
    given, n_items = by_judge[~np.isnan(by_judge)], by_judge.shape[1]
    if "grades" in asked or "scale" in asked or not len(given) or n_items < 2:
        return False
    if _says_more_is_better(f"{wording} {answers}"):
        return False
    says_ranks = has_ordinals or "unlisted" in asked or names.speaks_of_order(wording)
    says_scores = re.search(r"\b(rate|rating|score|stars|points|grade)", wording, re.IGNORECASE)
    if given.min() < 1 or given.max() > n_items or (given * 2 % 1).any():
        if says_ranks and not (says_scores or has_ordinals or "unlisted" in asked):
            raise InputError(
                f"The question speaks of ranks, but the numbers run from {given.min():g} to {given.max():g} for "
                f"{n_items} items. Give --cells ranks if lower is better, or --cells scores if more is."
            )
        return bool(has_ordinals or "unlisted" in asked)
    if bool(says_ranks) != bool(says_scores):
        return bool(says_ranks)

    rows = pd.DataFrame(by_judge[np.count_nonzero(~np.isnan(by_judge), axis=1) > 1][:2000])
    if rows.empty:
        return False
    filled, distinct = rows.count(axis=1), rows.nunique(axis=1)
    is_ranking = np.zeros(len(rows), dtype=bool)
    for method in ("min", "average", "dense"):  # the three ways in which people number ties
        fits = ((rows.rank(axis=1, method=method) == rows) | rows.isna()).all(axis=1)
        is_ranking |= (fits & ((method != "dense") | (2 * distinct > filled))).to_numpy()
    # Points would run down from the same most on every ballot. Ranks run up from 1, as far as each voter cares to go.
    if (
        len(rows) > 2
        and filled.nunique() > 1
        and is_ranking.all()
        and (distinct == filled).all()
        and "missing" in asked
    ):
        return True
    if is_poll and len(rows) >= 5 and (distinct == filled).all() and is_ranking.mean() >= 0.5:
        return True
    if is_ranking.mean() < 0.5 and not (is_poll and given.max() >= n_items - 1):
        return False
    if "lower_is_better" in asked:
        return True
    raise InputError(
        f"The numbers, {given.min():g} to {given.max():g} for {n_items} items, could be ranks or scores. "
        "Give --cells ranks if 1 is best, or --cells scores if more is better."
    )


def _says_more_is_better(text: str) -> bool:
    """As "5 = best" and "1 - Worst" do, even in a question that speaks of ranks."""
    best = re.findall(r"(\d+)\s*(?:[-–=:(]|is|being|for)\s*(?:the )?(?:best|most|highest|top|favou?rite)\b", text, re.I)
    one_is_worst = re.search(r"\b1\s*(?:[-–=:(]|is|being|for)\s*(?:the )?(?:worst|least|lowest)\b", text, re.I)
    return bool(best or one_is_worst) and "1" not in best


def are_slots(header: Sequence[Hashable], by_item: Floats) -> bool:
    """Whether numbered columns are an item's first, second, ... review, whoever wrote it."""
    parts = [names.numbered(name) for name in header]
    numbers = [part[1] for part in parts if part]
    stems = {part[0] for part in parts if part}
    if (
        len(numbers) < max(len(header), 2)
        or len(stems) > 1
        or numbers != list(range(numbers[0], numbers[0] + len(numbers)))
    ):
        return False
    if (stem := stems.pop()) in _SLOT_STEMS:
        return True
    # Slots fill from the left, while named judges leave gaps anywhere.
    has_vote = ~np.isnan(by_item)
    is_short, has_gap = ~has_vote.all(axis=1) & has_vote.any(axis=1), (has_vote[:, 1:] > has_vote[:, :-1]).any(axis=1)
    if is_short.sum() < 3 or has_gap.sum() > is_short.sum() / 20:
        return False
    if not stem and is_short.sum() >= 20:
        return True
    raise InputError(
        f"Columns such as {quoted(header[0])} fill from the left, so they could be review slots or judges. Give "
        "--layout slots if a column mixes different people, or --layout judges-in-columns if each is one judge."
    )
