"""Whether the judges agree beyond chance, and whether they form camps. Only each judge's order counts."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from rankopt.arrays import Codes, Floats
from rankopt.errors import listed
from rankopt.instances import Comparisons, Instance, Ratings
from rankopt.models import CloseRankings
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.deadline import OutOfTimeError, share

SIGNIFICANT = 0.05
#: Camps are looked for among at least so many judges, and in a seeded draw of at most so many, or so many votes.
FEWEST_JUDGES, MOST_JUDGES, MOST_VOTES = 8, 2_000, 100_000
#: The split must be this much stronger than in each of so many simulated panels of one mind.
CLEAR_MARGIN, SIMULATIONS = 1.15, 39
SMALLEST_CAMP = 0.1


def concordance(data: Instance, budget: TimeBudget) -> dict[str, float] | None:
    """Kendall's W and Friedman's test; for judges who saw only some items, in Benard and van Elteren's (1953) form.

    With S the items' sums of centred ranks and V their covariance under chance, the statistic is Sᵀ V⁻¹ S. V is a
    Laplacian, so that is the sum of squares that Close Rankings explains, given suitable scores and weights.
    """
    from scipy.stats import chi2

    votes = _counted_votes(data)
    size, centred = np.diff(votes.starts), _centred_ranks(votes)
    variance = np.bincount(votes.judge, centred**2, len(size)) / np.maximum(size * (size - 1), 1)
    if not variance.any():
        return None
    score = centred / votes.per_vote(np.where(variance > 0, size * variance, 1))
    model = CloseRankings(
        replace(votes, score=score, scale=(score.min(), score.max()), judge_weight=variance), direction=0
    )
    fit, f = model.solve(time_limit=share(budget)), model.quadratic
    if fit.status != "optimal" and budget.spent:
        raise OutOfTimeError
    most = float(((size - 1) * (variance > 0) * (1 if votes.count is None else votes.count)).sum())
    freedom = len(votes.items) - len(np.unique(f.flat_group))
    if most <= freedom + 1e-9:  # no judge's word could contradict another's
        return None
    statistic = max(f.constant - (fit.objective or 0.0), 0.0)
    return {
        "w": statistic / most,
        "w_by_chance": freedom / most,
        "chi_square": statistic,
        "degrees_of_freedom": freedom,
        "p_value": float(chi2.sf(statistic, freedom)),
    }


def concordance_in_words(found: Mapping[str, float], data: Instance) -> str:
    who, p = "results" if isinstance(data, Comparisons) else "judges", found["p_value"]
    verdict = "agree beyond chance" if p < SIGNIFICANT else "are not shown to agree beyond chance"
    return (
        f"The {who} {verdict}: Kendall's W is {found['w']:.2g}, where chance gives {found['w_by_chance']:.2g} and full "
        f"agreement 1 (Friedman's test, {'p < 0.001' if p < 0.001 else f'p = {p:.2g}'})."
    )


def camps_in_words(data: Instance, budget: TimeBudget) -> list[str]:
    """A sentence, if the judges stray from the consensus along one line far more than judges of one mind would."""
    if isinstance(data, Comparisons):
        return []
    rng = np.random.default_rng(0)
    votes = _some_judges(data, rng)
    if len(votes.judges) < FEWEST_JUDGES or np.count_nonzero(votes.votes_per_item) < 3:
        return []
    seen = _centred_ranks(votes) / votes.per_vote(np.diff(votes.starts))
    mean, own_order = _item_means(votes, seen), np.lexsort((seen, votes.judge))

    def of_one_mind(noise: float) -> Floats:
        """Each judge deals out their own ranks again, by the consensus plus noise."""
        if budget.spent:
            raise OutOfTimeError
        again = np.empty(len(seen))
        again[np.lexsort((rng.normal(mean, noise), votes.judge))] = seen[own_order]
        return again

    low, high = 1e-3, 10.0
    for _ in range(12):  # the noise at which they agree as much as the real judges do
        noise = float(np.sqrt(low * high))
        agrees_more = np.mean([_item_means(votes, of_one_mind(noise)).var() for _ in range(3)]) > mean.var()
        low, high = (noise, high) if agrees_more else (low, noise)
    strength, axis = _main_split(votes, seen)
    is_for = votes.matrix(seen - mean) @ axis > 0
    if min(is_for.sum(), (~is_for).sum()) < max(3, SMALLEST_CAMP * len(is_for)):
        return []
    if any(strength <= CLEAR_MARGIN * _main_split(votes, of_one_mind(noise))[0] for _ in range(SIMULATIONS)):
        return []
    order, named = np.argsort(axis), min(3, np.count_nonzero(axis) // 2)
    ends = (listed(votes.items[end[:named]]) for end in (order, order[::-1]))
    return [
        "The judges seem to form camps, which one ranking hides: some favour {}, and others {}. ".format(*ends)
        + "rankopt fit --model plackett-luce-mixture, or mallows-mixture, gives each camp's ranking."
    ]


def _counted_votes(data: Instance) -> Ratings:
    """The votes without weights or times. Those of weight 0 are left out."""
    votes = data.to_ratings()
    counts = votes.per_vote(np.ones(len(votes.judges)) if votes.judge_weight is None else votes.judge_weight) > 0
    counts &= True if votes.vote_weight is None else votes.vote_weight > 0
    starts = np.append(0, np.cumsum(counts))[votes.starts]
    return Ratings(
        votes.judges, votes.items, starts, votes.item[counts], votes.score[counts], votes.scale, count=votes.count
    )


def _centred_ranks(votes: Ratings) -> Floats:
    rank = pd.Series(votes.score).groupby(votes.judge).rank().to_numpy()
    return np.asarray(rank - votes.per_vote(np.diff(votes.starts) + 1) / 2)


def _some_judges(data: Instance, rng: np.random.Generator) -> Ratings:
    """Judges who order something, one to a row."""
    votes = _counted_votes(data)
    says = np.bincount(votes.judge, _centred_ranks(votes) ** 2, len(votes.judges)) > 0
    copies = says * (np.ones(len(says)) if votes.count is None else np.ceil(votes.count))
    wanted = min(MOST_JUDGES, MOST_VOTES * copies.sum() // max(copies @ np.diff(votes.starts), 1))
    chosen: Codes
    if copies.sum() <= wanted:
        chosen = np.repeat(np.arange(len(says)), copies.astype(np.int64))
    else:
        chosen = rng.choice(len(says), int(wanted), replace=bool(copies.max() > 1), p=copies / copies.sum())
    rows = votes.matrix(np.arange(1.0, len(votes) + 1))[chosen]
    score = votes.score[rows.data.astype(np.int64) - 1]
    return Ratings(pd.RangeIndex(len(chosen)), votes.items, rows.indptr, rows.indices, score, votes.scale)


def _item_means(votes: Ratings, values: Floats) -> Floats:
    """For each vote, the mean of its item's values."""
    return np.asarray(np.bincount(votes.item, values)[votes.item] / votes.votes_per_item[votes.item])


def _main_split(votes: Ratings, values: Floats) -> tuple[float, Floats]:
    """The first principal component of the judges' departures from the consensus: its variance, and its direction.

    Each judge's departure is scaled to length 1, so that one careless judge is no camp.
    """
    rest = values - _item_means(votes, values)
    length = np.sqrt(np.bincount(votes.judge, rest**2, len(votes.judges)))
    matrix = votes.matrix(rest / votes.per_vote(np.where(length > 1e-9, length, np.inf)))
    axis: Floats = np.random.default_rng(0).normal(size=len(votes.items))
    transposed = matrix.T
    for _ in range(40):  # the power method; where it is slow, no component stands out
        axis = transposed @ (matrix @ (axis / (np.linalg.norm(axis) or 1)))
    return float(np.linalg.norm(axis)), axis
