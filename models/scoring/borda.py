"""The Borda count: a point for each item that a judge puts lower."""

from collections.abc import Mapping
from typing import ClassVar, Unpack

import numpy as np
import pandas as pd

from rankopt.arrays import Floats
from rankopt.instances import Instance
from rankopt.models.groups import connected_groups
from rankopt.models.model import Request
from rankopt.models.options import switch
from rankopt.models.ranking import Ranking
from rankopt.models.scoring.scorer import Scorer
from rankopt.models.votes.say import EqualSay, say_of_judges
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
        self.tally, self.net = Tally(data, orders_only=True, **options), switch(net, "net")
        self.say = say_of_judges(self.tally, equal_say)

    def _solve(self, request: Request) -> Ranking:
        tally, (points, at_stake) = self.tally, self._points()
        scores = np.asarray(2 * points - at_stake if self.net else points, dtype=float)
        scores = np.where(np.abs(scores) <= 1e-12 * at_stake, 0.0, scores)  # near 0, rounding would pass for an order

        notes = []
        if self.net and tally.control_judges:
            notes.append("Control judges tie every pair, which adds no net points.")
        if not self.net and np.ptp(at_stake[tally.is_judged]) > 1e-9 * at_stake.max():
            notes.append("Some items were compared more often, and so could win more points. Net points allow for it.")
        return self._ranking(request, scores, *notes, group=connected_groups(tally))

    def _points(self) -> tuple[Floats, Floats]:
        """Per item: the points that it won, and those that it could have won."""
        tally, ratings = self.tally, self.tally.ratings
        casters, real = np.flatnonzero(tally.casts_defaults), slice(len(ratings))
        # A judge's default votes are all alike, so they enter as one entry with the mass of them all.
        judge, score = np.r_[ratings.judge, casters], np.r_[ratings.score, tally.default_score[casters]]
        relevance = np.r_[tally.weighted(np.ones(len(ratings))), np.ones(len(casters))]
        mass = np.r_[relevance[real], tally.default_count[casters]]

        order = np.lexsort((score, judge))
        begins_tier = np.r_[True, (np.diff(judge[order]) != 0) | (np.diff(score[order]) != 0)]
        tier = np.empty_like(order)
        tier[order] = begins_tier.cumsum() - 1
        level = np.bincount(tier, mass)
        up_to = pd.Series(level).groupby(judge[order[begins_tier]]).cumsum().to_numpy()

        def by_item(rivals: Floats) -> Floats:
            each, per_default = self.say[judge] * relevance * rivals, np.zeros(len(self.say))
            per_default[casters] = each[real.stop :]
            return np.bincount(ratings.item, each[real], len(ratings.items)) + tally.default_totals(per_default)

        beaten, met = up_to[tier] - (level[tier] + relevance) / 2, np.bincount(judge, mass)[judge] - relevance
        return by_item(beaten), by_item(met)
