"""The Borda count: a point for each item that a judge puts lower."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar, Unpack

import numpy as np
import pandas as pd

from rankopt.instances import Ballots, Instance
from rankopt.models.groups import connected_groups
from rankopt.models.model import Request
from rankopt.models.options import switch
from rankopt.models.ranking import Ranking
from rankopt.models.scoring.scorer import Scorer
from rankopt.models.votes.say import EqualSay, say_divisor, say_of_judges
from rankopt.models.votes.tally import Tally, TallyOptions


class Borda(Scorer):
    r"""The Borda count.

    .. math:: x_i = \sum_{j \ne i} (W_{ij} + \tfrac12 T_{ij})

    Here W is the weight of the judges who put i above j, and T of those who tie them. No pair is ever formed.

    Args:
        data: Ballots, ratings or comparisons.
        net: Count wins less losses instead, so that an item gains nothing by being listed more often.
        equal_say: Give each ``"vote"`` or each ``"judge"`` the same say. By default each pair has the same.
        options: Default votes and age, as for :class:`~rankopt.models.votes.tally.Tally`.
    """

    method = "borda"
    routes: ClassVar[Mapping[str, tuple[str, ...]]] = {"native": ("count",)}

    def __init__(
        self, data: Instance, *, net: bool = False, equal_say: EqualSay | None = None, **options: Unpack[TallyOptions]
    ) -> None:
        self._data, self._options, self.net = data, options, switch(net, "net")
        #: Unlisted items that come last are counted in bulk, so that short lists of many items take little room.
        self._has_rest = isinstance(data, Ballots) and data.unlisted == "last" and not any(options.values())
        listed = replace(data, unlisted="ignored") if isinstance(data, Ballots) and self._has_rest else data
        self._counted = Tally(listed, orders_only=True, **options)
        self.say = say_of_judges(self._counted, equal_say)
        if self._has_rest:
            self.say = self._counted.judge_weight / say_divisor(np.array([len(data.items)]), equal_say)

    @property
    def data(self) -> Instance:
        return self._data

    @cached_property
    def tally(self) -> Tally:  # type: ignore[override]
        return Tally(self._data, orders_only=True, **self._options) if self._has_rest else self._counted

    def _solve(self, request: Request) -> Ranking:
        tally, ratings = self._counted, self._counted.written_out()
        relevance = np.ones(len(ratings)) if ratings.vote_weight is None else ratings.vote_weight
        order = np.lexsort((ratings.score, ratings.judge))  # this moves votes only within their judge's run
        judge, item, score, relevance = ratings.judge, ratings.item[order], ratings.score[order], relevance[order]
        begins_tier = np.r_[True, (np.diff(judge) != 0) | (np.diff(score) != 0)]
        tier = begins_tier.cumsum() - 1
        level = np.bincount(tier, relevance)
        up_to = pd.Series(level).groupby(judge[begins_tier]).cumsum().to_numpy()

        weight, n_items = self.say[judge] * relevance, len(ratings.items)
        points = np.bincount(item, weight * (up_to[tier] - (level[tier] + relevance) / 2), n_items)
        at_stake = np.bincount(item, weight * (np.bincount(judge, relevance)[judge] - relevance), n_items)
        if self._has_rest:  # a listed item beats the rest, and each of those ties with the others
            rest = n_items - np.diff(ratings.starts)
            points = points + np.bincount(item, weight * (rest[judge] + 1) / 2, n_items) + self.say @ (rest - 1) / 2
            at_stake = np.full(n_items, self.say.sum() * (n_items - 1))
        scores = np.asarray(2 * points - at_stake if self.net else points, dtype=float)
        scores = np.where(np.abs(scores) <= 1e-12 * at_stake, 0.0, scores)  # near 0, rounding would pass for an order

        if self._has_rest:
            route: dict[str, Any] = {"method": self.method, "backend": request.backend, "solver": request.solver}
            votes, said = self._data.votes_per_item, (*self._data.notes, *tally.notes[len(tally.ratings.notes) :])
            return Ranking.from_scores(ratings.items, scores, votes, notes=said, status="computed", **route)
        notes = []
        if self.net and tally.control_judges:
            notes.append("Control judges tie every pair, which adds no net points.")
        if not self.net and np.ptp(at_stake[tally.is_judged]) > 1e-9 * at_stake.max():
            notes.append("Some items were compared more often, and so could win more points. Net points allow for it.")
        return self._ranking(request, scores, *notes, group=connected_groups(tally))
