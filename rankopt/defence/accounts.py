"""Every item's votes and how they give its score, from one fit, in words that name no judge and no other item."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rankopt.arrays import Codes, Floats
from rankopt.defence.item_records import Records, outcomes_in_words, totals_in_words
from rankopt.defence.item_votes import VoteFigures, Votes, as_frame
from rankopt.defence.pulls import Pulls
from rankopt.errors import counted
from rankopt.instances import Ballots, Comparisons, Instance, Ratings
from rankopt.models import CloseRankings, Ranking
from rankopt.solvers.budget import TimeBudget

_BY_STRENGTH = "Its score is the strength that best explains these results, so it matters how strong each rival is."
#: How a record becomes a place.
_HOW = {
    "kemeny": "The ranking is the order of all items that goes against the fewest such results.",
    "copeland": "Its score counts the rivals that it beat more often than not, and a part for each that is level.",
    "bradley-terry": _BY_STRENGTH,
    "plackett-luce": _BY_STRENGTH,
    "thurstone": _BY_STRENGTH,
    "close-rankings": "The scores are those whose differences come closest to how far apart the items finished.",
}


@dataclass(frozen=True, eq=False)
class Account:
    #: Those of ``votes``, and ``at``: where a rating is in the data, or a rival in the ranking.
    columns: Votes
    sentences: tuple[str, ...]

    @property
    def votes(self) -> pd.DataFrame:
        """As in :class:`~rankopt.findings.Explanation`."""
        return as_frame(self.columns)


def accounts_of(
    data: Instance, ranking: Ranking, options: Mapping[str, Any], budget: TimeBudget
) -> Mapping[Hashable, Account]:
    """``budget`` is for the fit. Each account is then made when it is asked for, so all need not be held at once."""
    if isinstance(data, Ratings):
        return _Accounts(data, _of_ratings(data, ranking, options, budget))
    records = Records(data, ranking)
    return _Accounts(records.ratings, _of_results(data, ranking, records))


class _Accounts(Mapping[Hashable, Account]):
    def __init__(self, votes: Ratings, account: Callable[[int, Codes], Account]) -> None:
        self._account, self._codes = account, {item: code for code, item in enumerate(votes.items.tolist())}
        self._by_item = np.argsort(votes.item, kind="stable")
        self._starts = np.r_[0, np.bincount(votes.item, minlength=len(votes.items)).cumsum()]

    def __getitem__(self, item: Hashable) -> Account:
        code = self._codes[item]
        return self._account(code, self._by_item[self._starts[code] : self._starts[code + 1]])

    def __contains__(self, item: object) -> bool:
        return item in self._codes

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._codes)

    def __len__(self) -> int:
        return len(self._codes)


def _of_ratings(
    data: Ratings, ranking: Ranking, options: Mapping[str, Any], budget: TimeBudget
) -> Callable[[int, Codes], Account]:
    figures = VoteFigures(data, ranking, options, budget)
    if (model := figures.close) is not None and not model.pair_rules and model.parameters.threshold is None:
        figures.pulls = _summed_pulls(model, figures.scores)

    def account(code: int, own: Codes) -> Account:
        said: list[str] = []
        return Account(figures.of(code, own, said, names_judges=False), tuple(said))

    return account


def _summed_pulls(model: CloseRankings, scores: Floats) -> Pulls:
    """What ``pulls_on`` gives, for all votes. Where no pair has its own weight, sums by judge replace the pairs."""
    tally, votes, (direction, width, deviation, _) = model.tally, model.tally.ratings, model.parameters
    relevance, judge = tally.weighted(np.ones(len(votes))), votes.judge
    excess = np.nan_to_num(votes.score - scores[votes.item])
    mass, total = (np.bincount(judge, each)[judge] for each in (relevance, relevance * excess))
    at_level = pd.Series(relevance).groupby([judge, votes.score])
    up_to = at_level.sum().groupby(level=0).cumsum().to_numpy()[at_level.ngroup().to_numpy()]
    below_less_above = 2 * up_to - at_level.transform("sum").to_numpy() - mass
    has_rival = np.bincount(judge, relevance > 0)[judge] > 1
    trust, direct = model.say[judge] * relevance * has_rival, deviation * tally.judge_weight[judge] * relevance
    weight = trust * mass + direct
    force = trust * (mass * excess - total + direction * width * below_less_above) + direct * excess
    return Pulls(weight, np.where(weight > 0, scores[votes.item] + force / np.where(weight > 0, weight, 1), np.nan))


def _of_results(data: Ballots | Comparisons, ranking: Ranking, records: Records) -> Callable[[int, Codes], Account]:
    ranks, votes = ranking.ranks.to_numpy(), records.ratings
    how = _HOW.get(ranking.method, f"Its score by {ranking.method} rests on these results and on the other items'.")
    how += " The rules may have moved it." * (ranking.constraints is not None)

    def account(code: int, own: Codes) -> Account:
        record, weight = records.of(code, own), records.weight[votes.judge[own]]
        if not len(record["at"]):
            return Account(record, ("It was compared with no other item, so no result of its own sets its place.",))
        said = [*_finishes(data, votes, own[weight > 0], weight[weight > 0]), totals_in_words(data, record)]
        rank, theirs = ranks[records.place[code]], ranks[record["at"]]
        if (theirs < rank).any() and (theirs > rank).any():
            above, below = (outcomes_in_words(record, side) for side in (theirs < rank, theirs > rank))
            said.append(f"Against those ranked above it, it {above}. Against those below, it {below}.")
        return Account(record, (*said, how))

    return account


def _finishes(data: Ballots | Comparisons, votes: Ratings, own: Codes, weight: Floats) -> list[str]:
    """What wins and losses leave out: its places on the ballots, or the size of its margins."""
    if isinstance(data, Ballots):
        if not len(own):
            return ["No ballot lists it, so it comes last on each."]
        place, ballots = data.position[own], counted(round(data.count[votes.judge[own]].sum()), "ballot")
        if place.min() == place.max():
            return [f"It is listed on {ballots}, in place {place[0]:g}."]
        span = f"from {place.min():g} to {place.max():g}, and {place @ weight / weight.sum():.1f} on average"
        return [f"It is listed on {ballots}, in places {span}."]
    margin = 2 * votes.score[own] @ weight / weight.sum()
    if data.kind == "ratios":
        return [f"In the geometric mean, it was judged {np.exp(margin):.3g} times as good as its rival."]
    return [f"Its margins average {margin:+z.3g}."] * (data.kind == "margins")
