"""The events of :mod:`.tied_choice` by inclusion and exclusion, far quicker than the integral for a few things.

P = Σ_S (−1)^|S| / (1 + Σ_{i ∈ S} a_i), over all subsets S of the tie.
"""

import numpy as np

from rankopt.arrays import Codes, Floats
from rankopt.solvers.likelihoods.tied_choice import TiedChoices

MOST_SUMMED = 9
#: Below this the terms cancel too many of each other's digits, and the integral is taken after all.
LEAST_SUMMED_CHANCE = 1e-4


class SmallTies:
    """As :class:`TiedChoices`: event k has the members ``starts[k]:starts[k + 1]``, and derivatives are in log a."""

    def __init__(self, log_ratio: Floats, starts: Codes) -> None:
        sizes = np.diff(starts)
        self.log_chance, self.slope = np.zeros(len(sizes)), np.zeros(len(log_ratio))
        self._hessians: list[tuple[Codes, Floats]] = []
        is_left = np.ones(len(sizes), dtype=bool)
        for size in np.unique(sizes[sizes <= MOST_SUMMED]).tolist():
            events, holds = np.flatnonzero(sizes == size), 1.0 * (np.arange(1 << size)[:, None] >> np.arange(size) & 1)
            members = starts[events, None] + np.arange(size)
            a, sign = np.exp(np.minimum(log_ratio[members], 100)), (-1.0) ** holds.sum(axis=1)
            term = 1 / (1 + a @ holds.T)
            is_sound = (chance := term @ sign) >= LEAST_SUMMED_CHANCE
            events, members, a, term, chance = (each[is_sound] for each in (events, members, a, term, chance))
            squares = sign * term * term / chance[:, None]
            slope = -a * (squares @ holds)
            both = ((squares * term) @ (holds[:, :, None] * holds[:, None]).reshape(len(holds), -1)).reshape(
                -1, size, size
            )
            hessian = 2 * a[:, :, None] * a[:, None] * both + slope[:, :, None] * (np.eye(size) - slope[:, None])
            self.log_chance[events], self.slope[members], is_left[events] = np.log(chance), slope, False
            self._hessians.append((members, hessian))
        self._left, self._integral = np.repeat(is_left, sizes), None
        if is_left.any():
            self._integral = TiedChoices.at(log_ratio[self._left], np.append(0, sizes[is_left].cumsum()))
            self.log_chance[is_left], self.slope[self._left] = self._integral.log_chance, self._integral.slope

    def hessian_times(self, change: Floats) -> Floats:
        """By member."""
        found = np.zeros(len(change))
        for members, hessian in self._hessians:
            found[members] = np.einsum("eij,ej->ei", hessian, change[members])
        if self._integral is not None:
            found[self._left] = self._integral.hessian_times(change[self._left])
        return found
