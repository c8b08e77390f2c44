"""Z(θ) where it cannot be counted: log Z(θ) = log n! − ∫ mean distance, by Markov chains on a ladder of θ."""

import math
from abc import abstractmethod
from typing import NamedTuple

import numpy as np

from rankopt.arrays import Codes, Floats
from rankopt.solvers.deadline import working
from rankopt.solvers.permutations import chains
from rankopt.solvers.permutations.partition_functions import Moments, PartitionFunction

#: The chains are independent, so their differences give the error.
CHAINS = 16
NOTES = 128


class Rung(NamedTuple):
    theta: float
    means: Floats  #: by chain
    variance: float
    states: Codes


class Ladder(PartitionFunction):
    """Rungs are added as they are needed, always from the same seed, so an answer does not depend on earlier ones."""

    is_exact = False

    def __init__(self, size: int) -> None:
        super().__init__(size)
        self._rng, self._rungs = np.random.default_rng(0), list[Rung]()

    @abstractmethod
    def _start(self) -> Codes:
        """A state for each chain."""

    @abstractmethod
    def _run(self, states: Codes, theta: float, sweeps: int, notes: int, rng: np.random.Generator) -> Floats:
        """Move the chains, and note their distances after each so many sweeps."""

    def _permutations(self, states: Codes, rng: np.random.Generator) -> Codes:
        return states

    def moments(self, theta: float) -> Moments:
        from scipy.interpolate import CubicHermiteSpline

        rungs = self._past(theta)
        slopes = np.outer([-rung.variance for rung in rungs], np.ones(CHAINS))
        curve = CubicHermiteSpline([rung.theta for rung in rungs], [rung.means for rung in rungs], slopes)
        theta = min(theta, rungs[-1].theta)
        log_z, mean = math.lgamma(self.size + 1) - curve.integrate(0, theta), curve(theta)
        variance = np.interp(theta, [rung.theta for rung in rungs], [rung.variance for rung in rungs])
        errors = np.std([log_z, mean], axis=1, ddof=1) / math.sqrt(CHAINS)
        return Moments(max(float(log_z.mean()), 0), max(float(mean.mean()), 0), float(variance), *errors.tolist())

    def draw(self, theta: float, count: int, rng: np.random.Generator) -> Codes:
        states, drawn = self._past(theta)[-2].states.copy(), list[Codes]()
        self._run(states, theta, 100, 1, rng)
        while len(drawn) * CHAINS < count:
            working("Sampling by Markov chains: %d of %d", len(drawn) * CHAINS, count)
            self._run(states, theta, 10, 1, rng)
            drawn.append(states.copy())
        return self._permutations(np.concatenate(drawn)[:count], rng)

    def _past(self, theta: float) -> list[Rung]:
        """The rungs up to the first beyond θ, or to where every chain stays at the identity."""
        while not self._rungs or (self._rungs[-1].theta <= theta and self._rungs[-1].variance > 0):
            working("Estimating the normalising constant: step %d", len(self._rungs) + 1)
            last = self._rungs[-1] if self._rungs else None
            here = 0.0 if last is None else last.theta + min(1 / math.sqrt(last.variance), 0.5)
            states = self._start() if last is None else last.states.copy()
            self._run(states, here, NOTES // 4 if last else 10 * NOTES, 1, self._rng)
            distances = self._run(states, here, 1, NOTES, self._rng)
            self._rungs.append(Rung(here, distances.mean(axis=1), float(distances.var()), states))
        return self._rungs[: sum(rung.theta <= theta for rung in self._rungs) + 1]


class SpearmanLadder(Ladder):
    def __init__(self, size: int, power: float) -> None:
        super().__init__(size)
        self.power = float(power)

    def _start(self) -> Codes:
        return np.tile(np.arange(self.size), (CHAINS, 1))

    def _run(self, states: Codes, theta: float, sweeps: int, notes: int, rng: np.random.Generator) -> Floats:
        distances = np.empty((CHAINS, notes))
        chains.swap_places(states, self.power, float(theta), sweeps * 4 * self.size, distances, rng)
        return distances


class UlamLadder(Ladder):
    """The chains move among shapes. A shape has about 2√n rows, and all but never as many as are allowed here."""

    def _start(self) -> Codes:
        rows, width = min(self.size, round(2 * math.sqrt(self.size)) + 12), math.isqrt(self.size) + 1
        return np.tile(np.clip(self.size - width * np.arange(rows), 0, width), (CHAINS, 1))

    def _run(self, states: Codes, theta: float, sweeps: int, notes: int, rng: np.random.Generator) -> Floats:
        distances = np.empty((CHAINS, notes))
        chains.move_boxes(states, float(theta), sweeps * 8 * states.shape[1], distances, rng)
        return distances

    def _permutations(self, states: Codes, rng: np.random.Generator) -> Codes:
        return chains.of_shapes(states, rng)
