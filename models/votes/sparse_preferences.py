"""The judges' margins among more items than a table of all pairs could hold."""

import numpy as np
from scipy.sparse import csr_array

from rankopt.errors import TooLargeError
from rankopt.instances.pairs import count_pairs, pairs_within
from rankopt.models.votes.say import EqualSay, say_of_judges
from rankopt.models.votes.tally import Tally
from rankopt.solvers.deadline import working
from rankopt.solvers.ordering.sparse.problem import SparseProblem

MAX_PAIRS = 40_000_000


def sparse_margins(tally: Tally, equal_say: EqualSay | None) -> tuple[SparseProblem, float]:
    """The margins, and the weight of all strict preferences.

    Where unlisted items come last, an item's merit is the weight of the ballots that list it. Those that list two
    items add nothing to the difference of their merits, and decide between them by their lead.
    """
    ratings, say = tally.written_out(rest=False), say_of_judges(tally, equal_say)
    size, lengths = len(ratings.items), np.diff(ratings.starts)
    if (count := count_pairs(lengths)) > MAX_PAIRS:
        raise TooLargeError(
            f"Among {size:,} items, Kemeny takes at most {MAX_PAIRS:,} pairs of one judge's votes, not {count:,}. "
            "close-rankings and borda have no such limit."
        )
    relevance = np.ones(len(ratings)) if ratings.vote_weight is None else ratings.vote_weight
    weighted, done = relevance * say[ratings.judge], 0
    first, second, lead = np.empty(count, dtype=np.int32), np.empty(count, dtype=np.int32), np.empty(count)
    for one, other in pairs_within(ratings.starts):
        working("Counting preferences: %d%%", 100 * done // count)
        batch, done = slice(done, done + len(one)), done + len(one)
        first[batch], second[batch] = ratings.item[one], ratings.item[other]
        lead[batch] = weighted[one] * relevance[other] * np.sign(ratings.score[one] - ratings.score[other])
    total, least = float(np.abs(lead).sum()), np.abs(lead).min(initial=say.max(), where=lead != 0)
    merit = np.zeros(size)
    if tally.has_rest:
        merit += np.bincount(ratings.item, weighted, size)
        total += float(say @ (lengths * (size - lengths)))
        least = min(least, say[say > 0].min())
    summed = csr_array((lead, (first, second)), shape=(size, size))
    summed.eliminate_zeros()
    return SparseProblem(summed, merit, 1e-10 * least), total
