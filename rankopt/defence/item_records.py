"""An item's wins, draws and losses against each rival, from ballots or comparisons."""

from dataclasses import replace
from typing import Any

import numpy as np

from rankopt.arrays import Codes, Floats
from rankopt.instances import Ballots, Comparisons, Instance
from rankopt.models import Ranking

OUTCOMES = ("wins", "draws", "losses")


class Records:
    """Each record takes only the ballots or games of its own item."""

    def __init__(self, data: Instance, ranking: Ranking) -> None:
        has_rest = isinstance(data, Ballots) and data.unlisted == "last"
        self.ratings = ratings = (replace(data, unlisted="ignored") if isinstance(data, Ballots) else data).to_ratings()
        self.rivals = ranking.ranks.index
        self.place = self.rivals.get_indexer(data.items)  #: by item code, its place in the ranking
        self.weight = np.ones(len(ratings.judges))
        for factor in (ratings.count, ratings.judge_weight):
            self.weight *= 1 if factor is None else factor
        self._places, self._place_of_vote = np.arange(len(ranking)), self.place[ratings.item]
        #: Where unlisted items come last: by place, the weight of the ballots that list the item.
        self.listed = (
            np.bincount(self._place_of_vote, ratings.per_vote(self.weight), len(ranking)) if has_rest else None
        )
        #: Long ballots are quicker compared as a table by ballot and place, with NaN for an unlisted item.
        self._table: Floats | None = None
        if len(ratings.judges) * len(ranking) <= 3 * len(ratings):
            self._table = np.full((len(ratings.judges), len(ranking)), np.nan)
            self._table[ratings.judge, self._place_of_vote] = ratings.score

    def of(self, code: int, own: Codes) -> dict[str, Any]:
        """The columns of the record, in the ranking's order. ``own`` are the item's votes, and ``at`` is the place."""
        place, (at, counts) = self.place[code], self._met(own)
        if self.listed is not None:
            both, total = counts.sum(axis=0), self.weight.sum()
            alone, absent = self.listed[place] - both, self.listed - both
            rest = np.array([alone, total - both - alone - absent, absent])
            counts = counts + rest * (rest > 1e-12 * total)
        kept = np.flatnonzero((counts.sum(axis=0) > 0) & (at != place))
        record = {name: each[kept] for name, each in zip(OUTCOMES, counts, strict=True)}
        return {"rival": self.rivals.take(at[kept]), **record, "at": at[kept]}

    def _met(self, own: Codes) -> tuple[Codes, Floats]:
        """Some places, and a row for each outcome against them where both items are listed."""
        ratings, at = self.ratings, self._places
        judge, score = ratings.judge[own], ratings.score[own]
        if self._table is not None:
            rows, mine, weight = self._table[judge], score[:, np.newaxis], self.weight[judge]
            return at, np.array([weight @ held.astype(float) for held in (rows < mine, rows == mine, rows > mine)])
        first = ratings.starts[judge]
        length = ratings.starts[judge + 1] - first
        others = np.arange(length.sum()) + np.repeat(first - length.cumsum() + length, length)
        met = self._place_of_vote[others]
        if self.listed is None and 8 * len(met) < len(at):  # with few rivals, a row of all would be most of the work
            at, met = np.unique(met, return_inverse=True)
        mine, theirs = np.repeat(score, length), ratings.score[others]
        cell = met + len(at) * (theirs >= mine) + len(at) * (theirs > mine)
        return at, np.bincount(cell, np.repeat(self.weight[judge], length), 3 * len(at)).reshape(3, len(at)).astype(
            float
        )


def totals_in_words(data: Instance, record: dict[str, Any]) -> str:
    noun = "comparisons" if isinstance(data, Comparisons) else "pairs on the ballots"
    return f"Of its {noun}, it {outcomes_in_words(record, slice(None))}."


def outcomes_in_words(record: dict[str, Any], rivals: Any) -> str:
    return "won {:,.10g}, drew {:,.10g} and lost {:,.10g}".format(*(record[name][rivals].sum() for name in OUTCOMES))
