"""Kernel estimates over a list of all the orders, for up to 8 items and any kind of ballot."""

import math
from abc import abstractmethod
from functools import reduce

import numpy as np
from scipy.special import logsumexp

from rankopt.arrays import Codes, Floats
from rankopt.errors import TooLargeError
from rankopt.models.probabilistic.kernels.smoother import GRID, KernelDistribution, Smoother, Votes
from rankopt.models.probabilistic.mode import Mode
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.deadline import working
from rankopt.solvers.permutations import smoothing
from rankopt.solvers.permutations.completions import even_spreads, log_shares, shapes_of
from rankopt.solvers.permutations.listing import all_orders, index_of, inverse
from rankopt.solvers.permutations.tier_sums import total_leanings

#: The most completions of all the distinct ballots together.
MAX_COMPLETIONS = 50_000_000


class ListedKernelDistribution(KernelDistribution):
    """An estimate that holds the log-probability of each of ``all_orders``."""

    def __init__(self, votes: Votes, bandwidth: float, logs: Floats) -> None:
        super().__init__(votes, bandwidth)
        self._logs = logs

    def log_orders(self, orders: Codes) -> Floats:
        return self._logs[index_of(orders)]

    def draw(self, size: int, rng: np.random.Generator) -> Codes:
        return all_orders(len(self.items))[rng.choice(len(self.table), size, p=self.table)].astype(np.int64)

    def find_mode(self, budget: TimeBudget) -> Mode:
        """Of equally likely orders, as under a very wide kernel, the one that agrees best with the mean ranks."""
        best = all_orders(len(self.items))[self._logs >= self._logs.max() - 1e-12]
        net_wins = total_leanings(self.votes.tiers, self.votes.shares).sum(axis=1)
        return Mode(best[np.round(inverse(best) @ net_wins, 9).argmin()], is_shared=len(best) > 1)


class ListedSmoother(Smoother):
    """The ballots' mass is split into layers once. A bandwidth then only weighs the layers."""

    def __init__(self, votes: Votes) -> None:
        super().__init__(votes)
        self.n_orders = math.factorial(self.n_items)
        if (count := round(np.exp(log_shares(votes.tiers)).sum() * self.n_orders)) > MAX_COMPLETIONS:
            raise TooLargeError(
                f"These ballots have {count:,} completions, past the limit of {MAX_COMPLETIONS:,}. "
                "plackett-luce has no such limit."
            )
        spreads, (first, shape) = even_spreads(votes.tiers), shapes_of(votes.tiers)
        self._layers, own = self.layers(spreads.T @ votes.weight), []
        for done, row in enumerate(first):
            working("Smoothing each shape of ballot: %d of %d", done, len(first))
            own.append(self.own_layers(votes.tiers[row], spreads[[row]].toarray()[0]))
        self._own, every = np.array(own)[shape], spreads @ self._layers.T
        self._others = every - votes.weight[:, np.newaxis] * self._own
        self._others[np.abs(self._others) < 1e-12 * np.abs(every)] = 0  # what rounding left of the ballot's own

    @abstractmethod
    def layers(self, mass: Floats) -> Floats:
        """The mass on each order, by column, in each layer, by row."""

    @abstractmethod
    def own_layers(self, tiers: Codes, mass: Floats) -> Floats:
        """The layers of one ballot's even spread, averaged over its own completions."""

    @abstractmethod
    def log_smoothed(self, layers: Floats, mass: Floats | float, bandwidth: float) -> Floats:
        """The log of the smoothed value of each row of layers, which come from this much mass."""

    def log_lifts(self, bandwidths: Floats) -> tuple[Floats, Floats]:
        rest, scale = self.votes.weight.sum() - self.votes.weight, math.log(self.n_orders)
        others = np.array([self.log_smoothed(self._others, rest, each) for each in bandwidths])
        return others + scale, np.array([self.log_smoothed(self._own, 1.0, each) for each in bandwidths]) + scale

    def distribution(self, bandwidth: float) -> KernelDistribution:
        total = float(self.votes.weight.sum())
        logs = self.log_smoothed(self._layers.T, total, bandwidth) - math.log(total)
        return ListedKernelDistribution(self.votes, bandwidth, logs)


class KendallSmoother(ListedSmoother):
    """For a kernel that depends on Kendall's distance alone."""

    @abstractmethod
    def log_kernel(self, distances: Floats, bandwidth: float) -> Floats:
        """Up to a constant."""

    def layers(self, mass: Floats) -> Floats:
        return smoothing.kendall_shells(mass, self.n_items)

    def own_layers(self, tiers: Codes, mass: Floats) -> Floats:
        if (tiers < 0).any():
            return np.asarray(self.layers(mass) @ mass)
        # Two completions differ only within the tiers, whose distances add.
        sizes = reduce(np.convolve, map(smoothing.shell_sizes, np.bincount(tiers).tolist()))
        return np.pad(sizes / np.count_nonzero(mass), (0, len(self._layers) - len(sizes)))

    def log_smoothed(self, layers: Floats, mass: Floats | float, bandwidth: float) -> Floats:
        sizes = smoothing.shell_sizes(self.n_items)
        with np.errstate(divide="ignore"):
            kernel = self.log_kernel(np.arange(len(sizes), dtype=float), bandwidth)
            kernel = kernel - logsumexp(kernel, b=sizes)
            return np.asarray(np.logaddexp.reduce(np.log(np.maximum(layers, 0)) + kernel, axis=1))


def mallows_grid(n_items: int) -> Floats:
    """Kendall's distance between random orders varies by about n^1.5 / 6."""
    return np.geomspace(0.1, 100 * n_items**1.5, GRID)


class ListedMallows(KendallSmoother):
    def grid(self) -> Floats:
        return mallows_grid(self.n_items)

    def log_kernel(self, distances: Floats, bandwidth: float) -> Floats:
        return -distances / bandwidth


class ListedTriangle(KendallSmoother):
    def grid(self) -> Floats:
        """The likelihood bends at each whole distance, so all of them are tried."""
        pairs = math.comb(self.n_items, 2)
        return np.append(np.arange(1.0, pairs), np.geomspace(pairs, 1000 * pairs, GRID))

    def log_kernel(self, distances: Floats, bandwidth: float) -> Floats:
        return np.log(np.maximum(1 - distances / bandwidth, 0))


class ListedDiffusion(ListedSmoother):
    """The kernel is constant on conjugacy classes, so it multiplies each frequency by one number."""

    def grid(self) -> Floats:
        return np.geomspace(1e-4, 10 * self.n_items, GRID)

    def layers(self, mass: Floats) -> Floats:
        return smoothing.frequency_parts(mass, self.n_items)

    def own_layers(self, tiers: Codes, mass: Floats) -> Floats:
        return smoothing.frequency_energies(mass, self.n_items)

    def log_smoothed(self, layers: Floats, mass: Floats | float, bandwidth: float) -> Floats:
        n, smoothed = self.n_items, layers @ np.exp(-bandwidth * smoothing.decay_rates(self.n_items))
        # The frequencies cancel, so rounding could go below the kernel's least value, which it takes at an n-cycle.
        least = (-math.expm1(-2 * bandwidth / (n - 1))) ** (n - 1) / self.n_orders
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(np.maximum(smoothed, least * mass)))
