"""The smallest change to a single vote that would lift an item, under Close Rankings."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from rankopt.arrays import Codes, Floats
from rankopt.findings import Change
from rankopt.instances import Ratings
from rankopt.models import CloseRankings, Ranking
from rankopt.models.votes.say import say_of_judges
from rankopt.progress import progress
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.deadline import OutOfTimeError, share, working

#: With any of these, the scores are not a linear function of the votes' pull.
NONLINEAR = (
    "constraints",
    "locks",
    "bounds",
    "confidence",
    "normalize",
    "default_votes",
    "control_judges",
    "deviation",
)
MOST_ITEMS, MOST_WORK, MOST_VOTES_RESOLVED = 1500, 3e9, 300


def smallest_change(
    data: Ratings,
    options: Mapping[str, Any],
    ranking: Ranking,
    pair: tuple[int, int],
    top: int | None,
    succeeds: Callable[[Ranking], bool],
    budget: TimeBudget,
) -> tuple[Change | None, str | None]:
    """The change, confirmed by solving again, or None; and which votes on the pair were tried, unless all votes were.

    ``pair`` is the item and the rival that it must pass, who with ``top`` is the last one in. Raises
    ``OutOfTimeError`` if the budget ends first.
    """
    if budget.spent:
        raise OutOfTimeError
    model, levels = CloseRankings(data, **options), _levels(data)
    is_linear = options.get("lock_to") is None and not any(options.get(name) for name in NONLINEAR)
    is_linear &= model.has_plain_objective and ranking.groups is None and bool(model.tally.is_judged.all())
    work = len(levels) * len(data.items) * float((np.diff(data.starts).astype(float) ** 2).sum())

    def confirmed(vote: int, score: float) -> bool:
        scores = data.score.copy()
        scores[vote] = score
        again = CloseRankings(replace(data, score=scores), **options).solve(time_limit=share(budget), start=ranking)
        if budget.spent:
            raise OutOfTimeError
        return succeeds(again)

    if is_linear and len(data.items) <= MOST_ITEMS and work <= MOST_WORK:
        tried, found = None, sorted(_screened(model, options, ranking, levels, pair, top))
    else:
        votes = np.flatnonzero(np.isin(data.item, pair))
        tried = "the votes"
        if len(votes) > MOST_VOTES_RESOLVED:
            tried = f"the {MOST_VOTES_RESOLVED} weightiest votes"
            votes = votes[np.argsort(-np.diff(data.starts)[data.judge[votes]], kind="stable")[:MOST_VOTES_RESOLVED]]
        found = []
        for number, vote in enumerate(votes.tolist()):
            progress.info("Trying changes to single votes: %d of %d", number, len(votes))
            old = data.score[vote]
            helpful = levels[levels > old] if data.item[vote] == pair[0] else levels[levels < old][::-1]
            if len(helpful) and confirmed(vote, helpful[-1]):
                found += [(round(abs(score - old), 9), 0.0, vote, score) for score in helpful]
        found.sort()
    for _, _, vote, score in found:
        if confirmed(vote, score):
            return Change(
                data.judges[data.judge[vote]], data.items[data.item[vote]], float(data.score[vote]), float(score)
            ), tried
    return None, tried


def _levels(data: Ratings) -> Floats:
    """The scores that a judge could give: the coarsest usual grid that holds the votes, or else hundredths."""
    low, high = data.scale
    for step in (1, 0.5, 0.25, 0.1, 0.05):
        steps = (np.r_[np.unique(data.score), high] - low) / step
        if (high - low) / step <= 200 and np.abs(steps - steps.round()).max() < 1e-9:
            return np.linspace(low, high, round((high - low) / step) + 1).round(12)
    return np.linspace(low, high, 101)


def _screened(
    model: CloseRankings,
    options: Mapping[str, Any],
    ranking: Ranking,
    levels: Floats,
    pair: tuple[int, int],
    top: int | None,
) -> Iterator[tuple[float, float, int, float]]:
    """Every change that would do it, as (size, minus the lead that it gives, vote, new score).

    A change alters only the pull b on its judge's items, and the scores follow by H⁺.
    """
    tally, item = model.tally, pair[0]
    ratings, say = tally.ratings, say_of_judges(tally, options.get("equal_say"))
    hessian = model.quadratic.matrix().toarray()
    inverse = np.linalg.inv(hessian + hessian.diagonal().mean() / len(hessian))  # H⁺, but for a shift of all scores
    x = ranking.scores.reindex(ratings.items).to_numpy(dtype=float)
    relevance, reach = tally.weighted(np.ones(len(ratings))), model.direction * (ratings.scale[1] - ratings.scale[0])
    for vote in range(len(ratings)):
        working("Trying changes to single votes: %d of %d", vote, len(ratings))
        judge, old = ratings.judge[vote], ratings.score[vote]
        own: Codes = np.arange(ratings.starts[judge], ratings.starts[judge + 1])
        others = ratings.score[own]
        turned = np.sign(levels[:, np.newaxis] - others) - np.sign(old - others)
        force = say[judge] * relevance[vote] * relevance[own] * ((levels - old)[:, np.newaxis] + reach * turned)
        moved = x + force @ (inverse[ratings.item[vote]] - inverse[ratings.item[own]])
        rivals = (
            moved[:, pair[1]] if top is None else np.partition(np.delete(moved, item, axis=1), -top, axis=1)[:, -top]
        )
        lead = moved[:, item] - rivals
        for level in np.flatnonzero(lead > 1e-9 * np.abs(x).max()):
            yield round(abs(levels[level] - old), 9), -float(lead[level]), vote, float(levels[level])
