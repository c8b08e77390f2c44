"""The judges' margins among more items than a table of all pairs could hold."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from rankopt.errors import TooLargeError
from rankopt.instances.pairs import count_pairs, pairs_within
from rankopt.models.votes.say import EqualSay, say_of_judges
from rankopt.models.votes.tally import Tally
from rankopt.solvers.deadline import working
from rankopt.solvers.ordering.sparse.problem import SparseProblem

MAX_PAIRS = 40_000_000
#: A difference of sums over all pairs is right to this share of their total.
PRECISION = 1e-14


class Margins(NamedTuple):
    problem: SparseProblem
    total: float  #: the weight of all strict preferences
    floor: float  #: the part of that which is on the lighter side of its pair, and so is lost in any order
    error: float  #: by how much rounding may blur a cost


def sparse_margins(tally: Tally, equal_say: EqualSay | None) -> Margins:
    """Among the items that were judged.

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
    relevance = relevance * tally.is_judged[ratings.item]  # default votes fall on the others too
    weighted, done = relevance * say[ratings.judge], 0
    first, second, lead = np.empty(count, dtype=np.int32), np.empty(count, dtype=np.int32), np.empty(count)
    for one, other in pairs_within(ratings.starts):
        working("Counting preferences: %d%%", 100 * done // count)
        batch, done = slice(done, done + len(one)), done + len(one)
        first[batch], second[batch] = ratings.item[one], ratings.item[other]
        lead[batch] = weighted[one] * relevance[other] * np.sign(ratings.score[one] - ratings.score[other])
    total, least = float(np.abs(lead).sum()), np.abs(lead).min(initial=say[say > 0].min(initial=1), where=lead != 0)
    if not tally.has_rest:
        sides = [csr_array((lead[own], (first[own], second[own])), (size, size)) for own in (lead > 0, lead < 0)]
        problem = SparseProblem(sides[0] + sides[1], np.zeros(size), 1e-10 * least)
        floor, judged = float(sides[0].minimum(-sides[1]).sum()), np.flatnonzero(tally.is_judged)
        return Margins(problem if len(judged) == size else problem.part(judged), total, floor, 0.0)

    total += float(say @ (lengths * (size - lengths)))
    if PRECISION * total > least / 2:
        raise TooLargeError(
            f"Among {size:,} items, the lightest of these ballots would be lost in rounding beside the heaviest. "
            "Bring their weights closer, or use borda."
        )
    merit = np.bincount(ratings.item, weighted, size).astype(float)
    problem = SparseProblem(csr_array((lead, (first, second)), (size, size)), merit, 1e-10 * least)
    return Margins(problem, total, (total - problem.at_stake) / 2, PRECISION * total * bool((say % 1).any()))
