"""How much weight stands behind each item against each other."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from rankopt.arrays import Codes, Floats
from rankopt.errors import TooLargeError
from rankopt.instances import Ratings
from rankopt.instances.pairs import pairs_within
from rankopt.models.votes.say import EqualSay, say_of_judges
from rankopt.models.votes.tally import Tally
from rankopt.solvers.deadline import working
from rankopt.threads import slices

MAX_ITEMS = 5_000
#: Weights within a factor of 2 to this power may be subtracted from each other's sums.
BAND_BITS = 10


class Preferences(NamedTuple):
    """``wins[i, j]`` is the weight of the judges who put i strictly above j, ``ties[i, j]`` of those who tied them."""

    wins: Floats
    ties: Floats


def preferences(tally: Tally, equal_say: EqualSay | None = None) -> Preferences:
    """Add up every judge's pairs."""
    if (n_items := len(tally.ratings.items)) > MAX_ITEMS:
        raise TooLargeError(
            f"This method holds a table of all pairs of items, and takes at most {MAX_ITEMS:,} items, not {n_items:,}. "
            "close-rankings has no such limit."
        )
    ratings, say = tally.written_out(rest=False), say_of_judges(tally, equal_say)
    wins, ties = np.zeros((n_items, n_items)), np.zeros((n_items, n_items))
    lengths = np.diff(ratings.starts)
    # A long list is quicker compared with itself all at once than pair by pair.
    is_long = (lengths > max(n_items // 4, 40)) & (ratings.vote_weight is None)
    for weight in np.unique(say[is_long]):
        _add_long_lists(ratings, np.flatnonzero(is_long & (say == weight)), weight, wins, ties)

    relevance = np.ones(len(ratings)) if ratings.vote_weight is None else ratings.vote_weight
    short = np.flatnonzero(~is_long[ratings.judge])
    item, score, relevance = ratings.item[short].astype(np.int64), ratings.score[short], relevance[short]
    weighted = relevance * say[ratings.judge[short]]
    for one, other in pairs_within(np.r_[0, np.cumsum(lengths * ~is_long)]):
        working("Counting preferences: %d%%", 100 * one[0] // len(item))
        weight, lead = weighted[one] * relevance[other], score[one] - score[other]
        cell = np.where(lead >= 0, item[one] * n_items + item[other], item[other] * n_items + item[one])
        np.add.at(wins.ravel(), cell, weight * (lead != 0))
        np.add.at(ties.ravel(), cell[lead == 0], weight[lead == 0])
    if tally.has_rest:
        _add_rest(tally, say, wins, ties)
    np.fill_diagonal(ties, 0)
    return Preferences(wins, ties + ties.T)


def _add_rest(tally: Tally, say: Floats, wins: Floats, ties: Floats) -> None:
    """Add the pairs with an unlisted item: i beats j where only i is listed, and they tie where neither is.

    Both follow from the weight that lists the two together. Each tie is entered half on either side of the diagonal.
    """
    ratings, n_items = tally.ratings, len(wins)
    lists = ratings.matrix(np.ones(len(ratings)))
    judges = np.flatnonzero((tally.casts_defaults & (say > 0))[: len(ratings.judges)])
    if not len(judges):
        return
    # Whole weights subtract exactly, so equal say, which is the same factor for all these ballots, comes afterwards.
    weights, factor = tally.judge_weight[judges], say[judges[0]] / tally.judge_weight[judges[0]]
    # A light ballot would be lost in the difference of two heavy sums.
    band = (np.log2(weights.max()) - np.log2(weights)) // BAND_BITS
    for number in np.unique(band):
        own, weight = lists[judges[band == number]], weights[band == number]
        by_item = csr_array(own.multiply(weight[:, np.newaxis]).T)
        listed, rounding = by_item @ np.ones(len(weight)), weight.min() / 2
        for rows in slices(n_items, 64):
            working("Counting unlisted items: %d%%", 100 * rows.start // n_items)
            alone = listed[rows, np.newaxis] - (by_item[rows] @ own).toarray()
            neither = weight.sum() - listed - alone
            wins[rows] += factor * alone * (alone > rounding)
            ties[rows] += factor / 2 * neither * (neither > rounding)


def _add_long_lists(ratings: Ratings, judges: Codes, weight: float, wins: Floats, ties: Floats) -> None:
    """Add judges of equal weight, counting in single bytes. Each tie is entered on one side of the diagonal."""
    n_items = len(wins)
    for batch in np.array_split(judges, len(judges) // 255 + 1):
        above, level_with = np.zeros(wins.shape, dtype=np.uint8), None
        for judge in batch:
            working("Counting preferences: %d%%", 100 * judge // len(ratings.judges))
            votes = slice(ratings.starts[judge], ratings.starts[judge + 1])
            scores, level = np.unique(ratings.score[votes], return_inverse=True)
            # An unlisted item is lowest as a row and highest as a column, so it wins and loses nothing.
            row, column = np.full(n_items, -1, dtype=np.int16), np.full(n_items, n_items, dtype=np.int16)
            row[ratings.item[votes]] = column[ratings.item[votes]] = level
            above += (row[:, np.newaxis] > column).view(np.uint8)
            if len(scores) < len(level):
                level_with = (row[:, np.newaxis] == column).view(np.uint8) + (0 if level_with is None else level_with)
        wins += weight * above
        if level_with is not None:
            ties += weight * np.triu(level_with)
