"""Massey's ratings: Close Rankings on the margins of games."""

from collections.abc import Iterable

from rankopt.errors import InputError
from rankopt.instances import Comparisons, Instance
from rankopt.models.optimization.close_rankings.model import CloseRankings
from rankopt.models.rules.locks import EarlierRanking, LockLike
from rankopt.models.rules.rule import Rule
from rankopt.models.votes.say import EqualSay


class Massey(CloseRankings):
    r"""The scores whose differences are closest, in least squares, to the margins of the games.

    .. math:: \min_x \sum_g (D_g - (x_{i_g} - x_{j_g}))^2 \quad \text{s.t. } \sum_i x_i = 0

    Args:
        data: Comparisons with margins, or with outcomes, which count as margins of 1, 0 and −1.
        constraints, bounds, equal_say, locks, lock_to: As for :class:`CloseRankings`.
        control_judges: This many added rounds in which every pair draws. They hold back items with few games.
    """

    method = "massey"

    def __init__(
        self,
        data: Instance,
        *,
        bounds: tuple[float | None, float | None] | None = None,
        equal_say: EqualSay | None = None,
        constraints: Iterable[Rule] = (),
        locks: Iterable[LockLike] = (),
        lock_to: "EarlierRanking | None" = None,
        control_judges: int = 0,
    ) -> None:
        if not isinstance(data, Comparisons):
            raise InputError("massey needs the results of games. For ratings and ballots, use close-rankings.")
        if data.kind == "ratios":
            raise InputError("massey needs the margins of games, not ratios. Use log-least-squares.")
        super().__init__(
            data,
            constraints=constraints,
            bounds=bounds,
            equal_say=equal_say,
            locks=locks,
            lock_to=lock_to,
            control_judges=control_judges,
        )
        if data.home is not None and data.home.any():
            self._notes.append("massey has no term for playing at home, so margins count as they stand.")
