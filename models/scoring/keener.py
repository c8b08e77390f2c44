"""Keener's ratings: an item is as strong as its shares of the points, weighted by its opponents' strength."""

from collections.abc import Mapping
from functools import partial
from typing import ClassVar, Unpack

import numpy as np

from rankopt.arrays import Codes, Floats
from rankopt.instances import Comparisons, Instance
from rankopt.models.model import Request
from rankopt.models.options import switch
from rankopt.models.ranking import Ranking
from rankopt.models.scoring.scorer import Scorer
from rankopt.models.votes.preferences import Preferences, preferences
from rankopt.models.votes.say import EqualSay
from rankopt.models.votes.tally import Tally, TallyOptions
from rankopt.solvers.deadline import waited_for
from rankopt.solvers.graphs import components
from rankopt.solvers.perron import perron


class Keener(Scorer):
    r"""The Perron vector of the smoothed, skewed shares of points.

    .. math:: A x = \lambda x, \qquad A_{ij} = \frac{1}{n_i} h\Big(\frac{S_{ij} + 1}{S_{ij} + S_{ji} + 2}\Big),
              \qquad h(p) = \tfrac12 + \tfrac12 \operatorname{sgn}(p - \tfrac12) \sqrt{|2p - 1|}

    Here S counts i's wins over j and half their draws, and n is i's number of opponents. A is 0 where two never met.

    Args:
        data: Comparisons; or ratings or ballots, where each of a judge's pairs is a game.
        skew: Apply h, which makes a narrow lead count for more and a rout for less.
        equal_say: Give each ``"vote"`` or each ``"judge"`` the same say. By default each pair has the same.
        options: Default votes and age, as for :class:`~rankopt.models.votes.tally.Tally`.
    """

    method = "keener"
    routes: ClassVar[Mapping[str, tuple[str, ...]]] = {"native": ("power",)}

    def __init__(
        self, data: Instance, *, skew: bool = True, equal_say: EqualSay | None = None, **options: Unpack[TallyOptions]
    ) -> None:
        self.tally, self.skew = Tally(data, orders_only=True, **options), switch(skew, "skew")
        self.preferences = preferences(self.tally, equal_say)

    def _solve(self, request: Request) -> Ranking:
        data, is_judged = self.tally.data, self.tally.is_judged
        matrix, group = waited_for(partial(self._shares, self.preferences), "weighing the games")
        scores = np.full(len(matrix), np.nan)
        for number in np.unique(group[is_judged]):
            members = np.flatnonzero(group == number)
            _, strength = perron(matrix[np.ix_(members, members)], request.budget)
            scores[members] = strength * len(members) / is_judged.sum()

        notes = []
        if isinstance(data, Comparisons) and data.kind != "outcomes":
            notes.append(f"keener counts who won, not the size of the {data.kind}.")
        return self._ranking(request, scores, *notes, group=group, iterations=request.budget.iterations)

    def _shares(self, preferences: Preferences) -> tuple[Floats, Codes]:
        """Keener's matrix, and the groups of items that met. For thousands of items this takes seconds."""
        is_judged, (wins, ties) = self.tally.is_judged, preferences
        played = wins + wins.T + ties
        lead = (wins - wins.T) / (played + 2)  # 2p − 1
        lead[np.abs(lead) < 1e-13] = 0  # the square root would blow rounding up into a lead
        have_met = (played > 0) & np.outer(is_judged, is_judged)
        share = have_met * (1 + (np.sign(lead) * np.sqrt(np.abs(lead)) if self.skew else lead)) / 2
        matrix = share / np.maximum(have_met.sum(axis=1, keepdims=True), 1)
        return matrix, components(len(matrix), *np.nonzero(have_met))
