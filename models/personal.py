"""One judge's scores for items that they have not seen, in closed form."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from rankopt.arrays import Codes, Floats, Sparse
from rankopt.models.options import number
from rankopt.models.votes.tally import Tally

#: The defaults, chosen on a validation split by benchmarks/prediction.py.
SHARPNESS, CAUTION, SHRINKAGE = 2.0, 2.0, 1.0


class _Votes(NamedTuple):
    """The votes on some items. ``place`` is the position of each vote's item among those."""

    place: Codes
    judge: Codes
    score: Floats
    relevance: Floats


class PersonalScores:
    r"""Personal prediction (Nielsen 2008, section 9.2): Close Rankings with judge u's own scores held fixed.

    .. math:: \min_x \sum_v \sum_j s_v c_{uv} r_{vi} r_{vj} r_{uj} \, [(w_{vi} - w_{vj}) - (x - w_{uj})]^2
              + \lambda \rho_u (x - m_u)^2

    Here x is u's score for item i, v runs over the judges of i, and j over the items that both u and v scored. One of
    these is an imaginary item, to which every judge gives their own mean m, so that any two judges have something in
    common. With the overlap :math:`n_{uv} = \sum_j r_{uj} r_{vj}`, and :math:`\rho_u = \sum_j r_{uj}`, the minimum is

    .. math:: x = \frac{\sum_v g_v (w_{vi} + d_{uv}) + \lambda \rho_u m_u}{\sum_v g_v + \lambda \rho_u},
              \qquad g_v = s_v r_{vi} n_{uv} c_{uv}

    where d is the mean of :math:`w_{uj} - w_{vj}` over the overlap. The variance σ² of the same differences measures
    how far the two judges' pairwise preferences lie apart, and sets the confidence:

    .. math:: c_{uv} = \left( \frac{(n_{uv} + k) \, \sigma_0^2}{n_{uv} \sigma_{uv}^2 + k \sigma_0^2} \right)^p

    :math:`\sigma_0^2` is that variance for two unrelated judges, so c is 1 for them. Relevances r and judges'
    weights s are scaled to a mean of 1. No constant depends on the unit of the scores or of the weights.

    Args:
        tally: The votes, with their relevances and the judges' weights.
        sharpness: p, how much more a like-minded judge counts. At 0, agreement plays no part.
        caution: k, the overlap at which a measured agreement is half believed.
        shrinkage: λ, the pull toward the judge's own mean, in unrelated judges who scored all the same items.
    """

    def __init__(
        self, tally: Tally, *, sharpness: float = SHARPNESS, caution: float = CAUTION, shrinkage: float = SHRINKAGE
    ) -> None:
        self.sharpness = number(sharpness, "The sharpness", most=10)
        self.caution = number(caution, "The caution", least=0.001, most=1e9)
        self.shrinkage = number(shrinkage, "The shrinkage", most=1e9)
        self.ratings = ratings = tally.ratings

        relevance = np.ones(len(ratings)) if tally.relevance is None else tally.relevance
        mass = self._by_judge(relevance)
        #: Per judge: whether any vote of theirs tells of their taste.
        self.has_votes = mass > 0
        weight = tally.judge_weight * self.has_votes
        people = (weight > 0) * (1.0 if ratings.count is None else ratings.count)
        self._weight = weight * (people.sum() / weight.sum())
        self._is_weighted = tally.relevance is not None
        if self._is_weighted:
            unit = (self._weight @ mass) / (self._weight @ self._by_judge(np.sign(relevance)))
            relevance, mass = relevance / unit, mass / unit
        self._relevance, self._mass = relevance, mass

        self._weighted_score = tally.ratings.score * relevance if self._is_weighted else ratings.score
        self._mean = self._by_judge(self._weighted_score) / np.where(self.has_votes, mass, 1)
        #: The weighted mean of all votes.
        self.mean_vote = float(np.clip(np.average(self._mean, weights=self._weight * mass), *ratings.scale))
        squares = self._by_judge(relevance * (ratings.score - ratings.per_vote(self._mean)) ** 2)
        # Where no judge's scores vary, all differences are constant, and any positive value gives the same result.
        least = max((1e-6 * (ratings.scale[1] - ratings.scale[0])) ** 2, 1e-200)
        self._unrelated_variance = max(2 * (self._weight @ squares) / (self._weight @ mass), least)

    def own_votes(self, judge: int) -> tuple[Codes, Floats]:
        """The items that a judge scored, in order of their codes, and the scores."""
        own = self._votes_of(judge)
        return self.ratings.item[own], self.ratings.score[own]

    def own_mean(self, judge: int) -> float:
        """m: the weighted mean of a judge's votes."""
        return float(self._mean[judge])

    def of_items(self, judge: int, items: Codes) -> Floats:
        """The minimum x for some items, not yet cut to the scale. Only their votes and those on u's items are read."""
        if np.sum(self._by_item.indptr[items + 1] - self._by_item.indptr[items]) > len(self.ratings) / 4:
            return self.of_all_items(judge)[items]
        votes = self._votes_on(items)
        trust, offset = self._trust_and_offset(judge, votes.judge)
        say = trust * votes.relevance
        total = _sums(votes.place, say * (votes.score + offset), len(items))
        return self._shrunk(judge, total, _sums(votes.place, say, len(items)))

    def of_all_items(self, judge: int) -> Floats:
        """The same for every item, by three products with the matrix of votes."""
        trust, offset = self._trust_and_offset(judge, slice(None))
        relevances, scores = self.ratings.matrix(self._relevance).T, self.ratings.matrix(self._weighted_score).T
        return self._shrunk(judge, scores @ trust + relevances @ (trust * offset), relevances @ trust)

    def _trust_and_offset(self, judge: int, others: Codes | slice) -> tuple[Floats, Floats]:
        """For each of the other judges: s n c, and d."""
        own = self._votes_of(judge)
        shared = self._votes_on(self.ratings.item[own])
        both = self._relevance[own][shared.place] * shared.relevance
        # Measured from the judges' means, the difference on the imaginary item is 0: it adds only to the overlap.
        difference = (self.ratings.score[own] - self._mean[judge])[shared.place]
        difference -= shared.score - self._mean[shared.judge]

        def summed(per_vote: Floats) -> Floats:
            return _sums(shared.judge, per_vote, len(self._mean))[others]

        overlap = 1 + summed(both)
        shift = summed(both * difference) / overlap
        variance = np.maximum(summed(both * difference**2) / overlap - shift**2, 0) / self._unrelated_variance
        confidence = ((overlap + self.caution) / (overlap * variance + self.caution)) ** self.sharpness
        return self._weight[others] * overlap * confidence, shift + self._mean[judge] - self._mean[others]

    def _shrunk(self, judge: int, total: Floats, say: Floats) -> Floats:
        mean, say_in_all = self._mean[judge], say + self.shrinkage * (1 + self._mass[judge])
        return np.asarray(mean + (total - say * mean) / np.where(say_in_all > 0, say_in_all, 1))

    def _votes_of(self, judge: int) -> slice:
        return slice(self.ratings.starts[judge], self.ratings.starts[judge + 1])

    def _votes_on(self, items: Codes) -> _Votes:
        matrix = self._by_item
        first, sizes = matrix.indptr[items], matrix.indptr[items + 1] - matrix.indptr[items]
        place = np.repeat(np.arange(len(items)), sizes)
        votes = np.arange(len(place)) + np.repeat(first - (np.cumsum(sizes) - sizes), sizes)
        relevance = self._relevance_by_item[votes] if self._is_weighted else np.ones(len(votes))
        return _Votes(place, matrix.indices[votes].astype(np.intp), matrix.data[votes], relevance)

    @cached_property
    def _by_item(self) -> Sparse:
        """The item-by-judge matrix of scores. A score of 0 stays in it as an entry."""
        return self.ratings.matrix(self.ratings.score).T.tocsr()

    @cached_property
    def _relevance_by_item(self) -> Floats:
        return np.asarray(self.ratings.matrix(self._relevance).T.tocsr().data)

    def _by_judge(self, per_vote: Floats) -> Floats:
        return np.asarray(self.ratings.matrix(per_vote) @ np.ones(len(self.ratings.items)))


def _sums(group: Codes, values: Floats, size: int) -> Floats:
    return np.asarray(np.bincount(group, values, size), dtype=float)
