"""Distributions of the form p(order) ∝ Π f(item, set of the items before it). Every answer is exact."""

from abc import abstractmethod
from functools import cached_property

import numpy as np

from rankopt.arrays import Codes, Floats
from rankopt.errors import InputError, TooLargeError
from rankopt.models.probabilistic.figures import Figures, Sampling
from rankopt.models.probabilistic.mode import DistributionWithMode, Mode
from rankopt.models.probabilistic.observations import Observations
from rankopt.solvers.deadline import working
from rankopt.solvers.permutations.listing import refuse_past
from rankopt.solvers.permutations.statistics import by_place, by_step
from rankopt.solvers.permutations.subset_sums import (
    MAX_SUBSET_ITEMS,
    Lattice,
    PathSums,
    Usage,
    all_paths,
    best_order,
    members,
    steps_needed,
    subsets_before,
)

#: Partial ballots are summed in batches of about this many steps, and refused past the second number in all.
BATCH_STEPS, MAX_STEPS = 2_000_000, 300_000_000


def refuse_many_items(n_items: int, name: str) -> None:
    """Refuse at once a model that sums over the subsets of too many items."""
    instead = "plackett-luce and bradley-terry take any number."
    refuse_past(MAX_SUBSET_ITEMS, n_items, f"{name} sums over all subsets of the items, and so", instead)


class SubsetDistribution(DistributionWithMode):
    """A subclass sets ``items``, names its parameters, and gives :meth:`log_factors`."""

    @abstractmethod
    def log_factors(self) -> Floats:
        """The table of log f: a row for each subset that came before, as a bit mask, and a column for each item."""

    @property
    def log_normaliser(self) -> float:
        """The log of the sum of Π f over all orders."""
        return float(self._sums.log_totals[-1])

    def mode(self) -> Mode:
        """Of equally likely orders, the first by item code."""
        order, is_unique = best_order(self._factors)
        return Mode(order, is_shared=not is_unique)

    def log_orders(self, orders: Codes) -> Floats:
        return np.asarray(self._factors[subsets_before(orders), orders].sum(axis=1) - self.log_normaliser)

    def draw(self, size: int, rng: np.random.Generator) -> Codes:
        return self._sums.draw(size, rng)

    def log_events(self, observed: Observations, sampling: Sampling) -> Figures:
        factors, (tiers, _, which) = self._factors, observed.distinct()
        is_full, value = tiers.max(axis=1) == len(self.items) - 1, np.zeros(len(tiers))
        value[is_full] = self.log_orders(np.argsort(tiers[is_full], axis=1))
        partial = np.flatnonzero(~is_full & (tiers.max(axis=1) > 0))
        steps = steps_needed(tiers[partial])
        if steps.sum() > MAX_STEPS:
            raise TooLargeError(
                f"Summing over all that these {len(partial):,} partial ballots leave open takes {steps.sum():,} steps, "
                f"past the limit of {MAX_STEPS:,}. plackett-luce has no such limit."
            )
        batch = np.cumsum(steps) // BATCH_STEPS
        for number in np.unique(batch):
            working("Summing the chances of partial ballots: %d of %d", (batch < number).sum(), len(partial))
            rows = partial[batch == number]
            value[rows] = PathSums(Lattice.of(tiers[rows]), factors).log_totals[:-1] - self.log_normaliser
        return Figures(np.minimum(value, 0.0)[which])

    def positions(self, sampling: Sampling) -> Figures:
        return Figures(by_place(self._usage.table))

    def precedences(self, sampling: Sampling) -> Figures:
        return Figures((self._usage.table.T @ ~members(len(self.items))) * (1 - np.eye(len(self.items))))

    @cached_property
    def _factors(self) -> Floats:
        refuse_many_items(len(self.items), "This distribution")
        return np.ascontiguousarray(self.log_factors())

    @cached_property
    def _sums(self) -> PathSums:
        factors = self._factors
        sums = PathSums(all_paths(len(self.items)), factors)
        if np.isneginf(sums.log_totals[-1]):
            raise InputError("These parameters give every ranking the probability 0.")
        return sums

    @cached_property
    def _usage(self) -> Usage:
        return self._sums.usage(np.ones(1))


class PlaceDistribution(SubsetDistribution):
    """p(order) ∝ exp Σ table[item, place]. A subclass sets ``items``, names its parameters, and gives the table."""

    @abstractmethod
    def place_table(self) -> Floats:
        """The log of the factor for each item, by row, at each place, by column."""

    def log_factors(self) -> Floats:
        return by_step(self.place_table())

    def covariance_with(self, table: Floats) -> Floats:
        """The covariance of "this item has this place" with Σ table[item, place].

        That is the Hessian of ``log_normaliser`` times ``table``.
        """
        return by_place(self._usage.covariance_with(by_step(table)))
