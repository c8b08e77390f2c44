"""Copeland's rule: a point for each item beaten by a majority."""

from collections.abc import Mapping
from typing import ClassVar, Unpack

import numpy as np

from rankopt.errors import quoted
from rankopt.instances import Instance
from rankopt.models.groups import connected_groups
from rankopt.models.model import Request
from rankopt.models.options import number
from rankopt.models.ranking import Ranking
from rankopt.models.scoring.scorer import Scorer
from rankopt.models.votes.preferences import preferences
from rankopt.models.votes.say import EqualSay
from rankopt.models.votes.tally import Tally, TallyOptions

#: A majority smaller than this share of the weight on a pair is rounding.
ROUNDING = 1e-11


class Copeland(Scorer):
    r"""Copeland's rule.

    .. math:: x_i = |\{j : W_{ij} > W_{ji}\}| + \alpha \, |\{j \ne i : W_{ij} = W_{ji}\}|

    Here W is the weight of the judges who put i above j. Two items that nobody compared are level.

    Args:
        data: Ballots, ratings or comparisons.
        tie_points: α, from 0 to 1.
        equal_say: Give each ``"vote"`` or each ``"judge"`` the same say. By default each pair has the same.
        options: Default votes and age, as for :class:`~rankopt.models.votes.tally.Tally`.
    """

    method = "copeland"
    routes: ClassVar[Mapping[str, tuple[str, ...]]] = {"native": ("count",)}

    def __init__(
        self,
        data: Instance,
        *,
        tie_points: float = 0.5,
        equal_say: EqualSay | None = None,
        **options: Unpack[TallyOptions],
    ) -> None:
        self.tally = Tally(data, orders_only=True, **options)
        self.tie_points = number(tie_points, "The points for a tie", most=1)
        self.preferences = preferences(self.tally, equal_say)

    def _solve(self, request: Request) -> Ranking:
        tally, items, is_judged = self.tally, self.tally.data.items, self.tally.is_judged
        wins = self.preferences.wins[np.ix_(is_judged, is_judged)]
        beats = wins * (1 - ROUNDING) > wins.T
        won, lost, rivals = beats.sum(axis=1), beats.sum(axis=0), len(wins) - 1
        scores = np.full(len(items), np.nan)
        scores[is_judged] = won + self.tie_points * (rivals - won - lost)

        notes = ["Control judges tie every pair, which changes no majority."] * bool(tally.control_judges)
        winner = next(iter(items[is_judged][won == rivals]), None)
        if winner is not None and rivals:
            notes.append(f"{quoted(winner)} beats every other item by a majority: it is the Condorcet winner.")
        details = {"condorcet_winner": None if winner is None else str(winner)}
        return self._ranking(request, scores, *notes, group=connected_groups(tally), details=details)
