"""Any data as games between single players, in the order in which they are played."""

from dataclasses import dataclass

import numpy as np

from rankopt.arrays import Codes, Floats
from rankopt.errors import InputError, TooLargeError
from rankopt.instances import Comparisons, Instance
from rankopt.solvers.likelihoods.gaussian_games import Schedule

MAX_GAMES = 20_000_000
#: The games times their players.
MAX_SEATS = 100_000_000


@dataclass(frozen=True, eq=False)
class Season:
    """One game for each comparison or ballot, over the data's item codes, and how often each is played."""

    schedule: Schedule
    count: Codes
    n_draws: int  #: among the ``n_results`` between neighbours in a game
    n_results: int
    notes: tuple[str, ...]

    @classmethod
    def of(cls, data: Instance) -> "Season":
        if data.judge_weight is not None and (data.judge_weight != 1).any():
            raise InputError("gaussian-skill plays each game whole, so it takes no judges' weights.")
        schedule, count, listed = _of_comparisons(data) if isinstance(data, Comparisons) else _of_ballots(data)
        if (count % 1).any():
            raise InputError(
                f"gaussian-skill plays each game whole, so a count cannot be {count[count % 1 > 0][0]:g}. "
                "bradley-terry and plackett-luce take any weights."
            )
        sizes, notes = np.diff(schedule.games), []
        is_game = (sizes > 1) & (listed > 0)
        if silent := count[~is_game].sum():
            notes.append(f"{silent:,.0f} of {count.sum():,.0f} ballots list too few items to be a game.")
        count = count * is_game
        if not count.any():
            raise InputError("gaussian-skill needs a game: a comparison, or a judge who ranks at least two items.")
        if count.sum() > MAX_GAMES or count @ sizes > MAX_SEATS:
            raise TooLargeError(
                f"gaussian-skill plays games one by one, at most {MAX_GAMES:,} with {MAX_SEATS:,} players in all, not "
                f"{count.sum():,.0f} with {count @ sizes:,.0f}. bradley-terry and plackett-luce take any counts."
            )
        draws = np.diff(np.r_[0, np.cumsum(schedule.drew)][schedule.games])
        if isinstance(data, Comparisons):
            notes.append("Games are played in the order of their rows.")
            if data.kind != "outcomes":
                notes.append("Only who won counts, not by how much.")
        else:
            notes.append(
                "Each judge's ranking is one game of all against all, played in the order of the judges' labels."
            )
        if (count > 1).any():
            notes.append("A game with a count is repeated at even intervals among all the others.")
        if (count * draws)[sizes > 2].any():
            notes.append(
                "Tied items are chained in the order of their labels, which moves their skills a little apart."
            )
        return cls(schedule, count.astype(np.int64), int(count @ draws), int(count @ (listed - 1)), tuple(notes))

    def turns(self) -> Codes:
        """The games as they are played. Each is spread evenly over the season, and single ones keep their order."""
        game = np.repeat(np.arange(len(self.count)), self.count)
        if self.count.max() == 1:
            return game
        repeat = np.arange(len(game)) - (np.cumsum(self.count) - self.count)[game]
        place = np.cumsum(self.count > 0)  # rows that are never played take no place
        return game[np.argsort((repeat + (place[game] - 0.5) / place[-1]) / self.count[game], kind="stable")]


def _of_comparisons(pairs: Comparisons) -> tuple[Schedule, Floats, Codes]:
    n_games, lost = len(pairs), pairs.margin < 0
    player = np.column_stack([np.where(lost, pairs.second, pairs.first), np.where(lost, pairs.first, pairs.second)])
    drew = np.column_stack([np.zeros(n_games, dtype=bool), pairs.margin == 0]).ravel()
    sides = np.arange(2 * n_games + 1)
    schedule = Schedule(sides[::2].copy(), sides, player.ravel().astype(np.int64), np.zeros_like(sides[1:]), drew)
    return schedule, pairs.count, np.full(n_games, 2)


def _of_ballots(data: Instance) -> tuple[Schedule, Floats, Codes]:
    """Items that are unlisted and last do not draw with each other: each loses to the last that is listed."""
    ballots = data.to_ballots()
    listed = np.diff(ballots.starts)
    ballots = ballots.completed() if ballots.unlisted == "last" else ballots
    order = np.lexsort((ballots.position, ballots.judge))
    place, length = np.arange(len(order)) - ballots.starts[ballots.judge], listed[ballots.judge]
    drew = (np.diff(ballots.position[order], prepend=np.nan) == 0) & (place > 0) & (place < length)
    games, player = ballots.starts.astype(np.int64), ballots.item[order].astype(np.int64)
    schedule = Schedule(games, np.arange(len(order) + 1), player, np.minimum(place, length) - 1, drew)
    return schedule, ballots.count, listed
