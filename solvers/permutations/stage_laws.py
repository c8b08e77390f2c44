"""The law of each stage of a ranking, fitted to totals over the ballots.

Stage j, from 0, has n − j choices. A law's ``cost`` is minus the log-likelihood at the best parameters, by stage along
the last axis. A prior adds that many ballots, spread evenly over all rankings.
"""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np
from scipy.special import entr

from rankopt.arrays import Codes, Floats, Mask

#: Segments in the table that bounds a cost from below.
GRID = 1024
#: A mean this near to an end of its range, or to its value at θ = 0, is there but for rounding.
EDGE = 1e-13


class Law(ABC):
    """``weight`` is that of the ballots that reach each stage, for the stages that any reaches."""

    def __init__(self, n_items: int, weight: Floats, prior: float) -> None:
        self.choices = n_items - np.arange(len(weight))
        self.prior, self.weight = prior, weight + prior

    @abstractmethod
    def cost(self, totals: Floats) -> Floats:
        """Terms that add up, along the last axis, to minus the log-likelihood."""

    def floor(self, totals: Floats) -> Floats:
        """At most ``cost``, near it, and maybe quicker."""
        return self.cost(totals)


class FreeLaw(Law):
    """Any chances. The totals are the weight of each choice, stage after stage."""

    @cached_property
    def stage(self) -> Codes:
        """The stage of each total."""
        return np.repeat(np.arange(len(self.choices)), self.choices)

    def chances(self, totals: Floats) -> Floats:
        return (totals + self.prior / self.choices[self.stage]) / self.weight[self.stage]

    def cost(self, totals: Floats) -> Floats:
        chances = self.chances(totals)
        return np.asarray(chances * np.log(np.maximum(chances, 1e-300)) * -self.weight[self.stage])


class DispersionLaw(Law):
    """P(s) ∝ exp(−θ s) for a statistic s. The totals are its weighted sum at each stage."""

    def __init__(self, n_items: int, weight: Floats, prior: float, negative: bool) -> None:
        super().__init__(n_items, weight, prior)
        self.negative = negative

    @property
    @abstractmethod
    def most(self) -> Floats:
        """The statistic's largest value."""

    @property
    @abstractmethod
    def even(self) -> Floats:
        """Its mean at θ = 0."""

    @abstractmethod
    def theta(self, totals: Floats) -> Floats:
        """The best θ, where it is finite."""

    @abstractmethod
    def variance(self, theta: Floats) -> Floats:
        """Of the statistic: one ballot's information on θ."""

    def mean(self, totals: Floats, stages: slice = slice(None)) -> Floats:
        """The statistic's mean under the fit."""
        even = self.even[stages]
        mean = (totals + self.prior * even) / self.weight[stages]
        return np.asarray(np.clip(mean, 0, self.most[stages] if self.negative else even))

    def is_infinite(self, totals: Floats) -> Mask:
        """Per stage: whether the likelihood rises for ever with θ, or with −θ."""
        share = self.mean(totals) / self.most
        return np.asarray((np.minimum(share, 1 - share) <= EDGE) & (self.prior == 0))

    def _is_even(self, mean: Floats) -> Mask:
        return np.asarray(np.abs(mean - self.even) <= EDGE * self.most)


class CayleyLaw(DispersionLaw):
    """X is 0 for one choice and 1 for all others."""

    @property
    def most(self) -> Floats:
        return np.ones(len(self.choices))

    @property
    def even(self) -> Floats:
        return 1 - 1 / self.choices

    def theta(self, totals: Floats) -> Floats:
        mean = np.clip(self.mean(totals), 1e-300, 1 - 1e-16)
        return np.where(self._is_even(mean), 0.0, np.log((self.choices - 1) * (1 - mean) / mean))

    def variance(self, theta: Floats) -> Floats:
        return np.asarray(0.25 / np.cosh((theta - np.log(self.choices - 1)) / 2) ** 2)

    def cost(self, totals: Floats, stages: slice = slice(None)) -> Floats:
        mean = self.mean(totals, stages)
        return np.asarray(self.weight[stages] * (entr(mean) + entr(1 - mean) + mean * np.log(self.choices[stages] - 1)))


class KendallLaw(DispersionLaw):
    """V is the number of the choice, from 0: a geometric law, cut short. Negating θ mirrors it."""

    @cached_property
    def most(self) -> Floats:
        return self.choices - 1.0

    @cached_property
    def even(self) -> Floats:
        return self.most / 2

    def theta(self, totals: Floats) -> Floats:
        mean = self.mean(totals)
        theta = np.sign(self.even - mean) * _theta(np.minimum(mean, self.most - mean), self.choices)
        return np.where(self._is_even(mean), 0.0, theta)

    def variance(self, theta: Floats) -> Floats:
        return _moments(np.abs(theta), self.choices)[1]

    def cost(self, totals: Floats, stages: slice = slice(None)) -> Floats:
        return self.weight[stages] * _entropy(self._folded(totals, stages), self.choices[stages])

    def floor(self, totals: Floats, stages: slice = slice(None)) -> Floats:
        """The cost is concave, so its chords lie below it. They are shortest near 0, where it bends most."""
        mean, (level, slope) = self._folded(totals, stages), self._chords
        chord = np.minimum((np.sqrt(mean / self.even[stages]) * GRID).astype(np.intp), GRID - 1)
        chord += GRID * np.arange(len(self.choices))[stages]
        return np.asarray(level[chord] + slope[chord] * mean)

    def _folded(self, totals: Floats, stages: slice) -> Floats:
        mean = self.mean(totals, stages)
        return np.minimum(mean, self.most[stages] - mean) if self.negative else mean

    @cached_property
    def _chords(self) -> tuple[Floats, Floats]:
        means = np.linspace(0, 1, GRID + 1)[:, np.newaxis] ** 2 * self.even
        costs = self.weight * _entropy(means, self.choices)
        slope = np.diff(costs, axis=0) / np.diff(means, axis=0)
        return (costs[:-1] - slope * means[:-1]).T.ravel(), slope.T.ravel()


def _moments(theta: Floats, choices: Codes) -> tuple[Floats, Floats]:
    """V's mean and variance for θ ≥ 0. Near 0 the closed forms cancel, and their series take over."""
    size = choices.astype(float)
    is_small = theta * size < 0.01
    safe = np.where(is_small, 1.0, theta)
    one, every = 1 / np.expm1(np.minimum(safe, 700)), 1 / np.expm1(np.minimum(safe * size, 700))
    second, fourth = (size**2 - 1) / 12, (size**4 - 1) / 240 * theta**2
    return (
        np.where(is_small, (size - 1) / 2 - theta * (second - fourth / 3), one - size * every),
        np.where(is_small, second - fourth, one * (1 + one) - size**2 * every * (1 + every)),
    )


def _theta(mean: Floats, choices: Codes) -> Floats:
    """The θ ≥ 0 at which V has this mean: Newton's method on its log, from near the uncut law's θ."""
    mean = np.maximum(mean, 1e-200)
    theta = np.log1p(1 / mean) * (1 - (2 * mean / (choices - 1)) ** 2)
    for _ in range(50):
        here, variance = _moments(theta, choices)
        step = np.log(here / mean) * here / variance
        theta = np.maximum(theta + step, 0)
        if np.abs(step).max(initial=0) < 1e-9:
            break
    return np.asarray(theta)


def _entropy(mean: Floats, choices: Codes) -> Floats:
    """The least of θ·mean + log Σ exp(−θ v) over θ ≥ 0."""
    theta = np.maximum(_theta(mean, choices), 1e-100)
    return np.asarray(theta * mean + np.log(np.expm1(-theta * choices) / np.expm1(-theta)))
