"""A probability for every ranking of some items, and the questions that any such distribution answers."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from rankopt.arrays import Codes, Floats, totals
from rankopt.errors import InputError, TooLargeError
from rankopt.instances import Ballots, Instance, columns
from rankopt.instances.ballots import MAX_FILLED_CELLS, Unlisted
from rankopt.models.options import whole_number
from rankopt.models.probabilistic.estimate import Estimate
from rankopt.models.probabilistic.observations import Observations, Order, agrees
from rankopt.progress import progress
from rankopt.solvers.permutations.listing import MAX_LISTED, all_orders, inverse

if TYPE_CHECKING:
    from rankopt.models.probabilistic.queries import Conditional

#: By name: a number, or numbers by label.
Parameters: TypeAlias = Mapping[str, "float | pd.Series | pd.DataFrame"]

SAMPLES = 20_000
#: Fewer rankings are drawn where they would pass this many cells.
MOST_SAMPLED_CELLS = 20_000_000
#: A table of marginals has the square of the items.
MAX_MARGINAL_ITEMS = 2_000


class Figures(NamedTuple):
    """An :class:`Estimate` by item code."""

    value: Floats
    error: Floats | float = 0.0
    how: str = "exact"


class Sampling(NamedTuple):
    """What to use where an answer has to be sampled."""

    samples: int
    rng: np.random.Generator


class Distribution(ABC):
    """A subclass gives the probability of a full order, draws orders, and names its parameters.

    Everything else is found by listing all orders of up to 8 items, and beyond that by sampling. A subclass that knows
    better overrides :meth:`log_events`, :meth:`positions` or :meth:`precedences`. Those work on item codes, which
    index ``items``; users call the methods above them, which work on labels.
    """

    items: pd.Index

    @property
    @abstractmethod
    def parameters(self) -> Parameters:
        """The parameters by name and label."""

    def log_probability(
        self, order: Order, *, unlisted: Unlisted = "ignored", samples: int | None = None, seed: int = 0
    ) -> Estimate[float]:
        """The log of the chance that a judge's ranking bears out this order.

        Args:
            order: Items, best first. A set within it is a tie, which allows any order of its items.
            unlisted: Other items may stand anywhere (``"ignored"``), or follow these (``"last"``, a top-k list).
            samples, seed: For an answer that has to be sampled.
        """
        found = self.log_events(Observations.of_order(self.items, order, unlisted), self._sampling(samples, seed))
        return Estimate(float(found.value[0]), float(np.max(found.error)), found.how)

    def log_likelihood(self, data: Instance, *, samples: int | None = None, seed: int = 0) -> Estimate[float]:
        """The weighted sum of the log-probabilities of any data on these items."""
        observed = Observations.of(data, self.items)
        found, counts = self.log_events(observed, self._sampling(samples, seed)), observed.weight > 0
        weight, error = observed.weight[counts], np.broadcast_to(found.error, counts.shape)[counts]
        # The errors may come from one sample, so they are added as if they all pointed one way.
        return Estimate(float(weight @ found.value[counts]), float(weight @ error), found.how)

    def sample(self, size: int, *, seed: int = 0) -> Ballots:
        """Full rankings drawn at random. The same seed gives the same ballots."""
        n_items = len(self.items)
        if whole_number(size, "The number of rankings", least=1) * n_items > MAX_FILLED_CELLS:
            raise TooLargeError(f"{size:,} rankings of {n_items:,} items pass the limit of {MAX_FILLED_CELLS:,} cells.")
        orders = self.draw(size, np.random.default_rng(whole_number(seed, "The seed")))
        return Ballots.from_ranks(self.items, inverse(orders) + 1.0, notes=self.sampling_notes())

    def position_marginals(self, *, samples: int | None = None, seed: int = 0) -> Estimate[pd.DataFrame]:
        """The chance that each item, by row, has each rank, by column."""
        ranks = pd.RangeIndex(1, len(self.items) + 1, name="rank")
        return self._table(self.positions(self._sampling(samples, seed, is_table=True)), ranks)

    def pairwise_marginals(self, *, samples: int | None = None, seed: int = 0) -> Estimate[pd.DataFrame]:
        """The chance that each item, by row, stands above each other, by column."""
        return self._table(self.precedences(self._sampling(samples, seed, is_table=True)), self.items.rename("below"))

    def given(
        self, order: Order, *, unlisted: Unlisted = "ignored", samples: int | None = None, seed: int = 0
    ) -> "Conditional":
        """What to expect of a judge whose ranking bears out this order. The arguments are those of log_probability."""
        from rankopt.models.probabilistic.queries import Conditional

        return Conditional(self, order, unlisted, self._sampling(samples, seed))

    @abstractmethod
    def log_orders(self, orders: Codes) -> Floats:
        """The log-probability of each row, which lists all item codes, best first."""

    @abstractmethod
    def draw(self, size: int, rng: np.random.Generator) -> Codes:
        """Orders drawn at random, one a row."""

    def sampling_notes(self) -> tuple[str, ...]:
        """What to tell whoever takes a sample, such as that it comes from a Markov chain."""
        return ()

    def merits(self) -> Floats | None:
        """Numbers by item such that putting any two items in their order never lowers a ranking's chance, if known."""
        return None

    def draw_given(self, tiers: Codes, size: int, rng: np.random.Generator) -> Codes | None:
        """Orders drawn from those that bear out a ballot's row of tiers, if there is a direct way."""
        return None

    def log_events(self, observed: Observations, sampling: Sampling) -> Figures:
        """Each ballot's log-probability."""
        tiers, _, which = observed.distinct()
        is_full = tiers.max(axis=1) == len(self.items) - 1
        value, error, how = np.zeros(len(tiers)), np.zeros(len(tiers)), "exact"
        if is_full.any():
            value[is_full] = self.log_orders(np.argsort(tiers[is_full], axis=1))
        if len(partial := np.flatnonzero(~is_full & (tiers.max(axis=1) > 0))):
            rankings, chance, how = self.population(sampling)
            for done, row in enumerate(partial):
                progress.info("Summing the chances of partial ballots: %d of %d", done, len(partial))
                value[row] = chance[agrees(tiers[row], rankings)].sum()
            if how != "exact":  # an event that was never drawn counts as half a draw, with an error to match
                value[partial] = np.maximum(value[partial], 0.5 / len(chance))
                error[partial] = share_error(value[partial], len(chance)) / value[partial]
            with np.errstate(divide="ignore"):
                value[partial] = np.log(value[partial])
        return Figures(value[which], error[which], how)

    def positions(self, sampling: Sampling) -> Figures:
        """The item-by-place table of chances."""
        rankings, chance, how = self.population(sampling)
        table = np.array([totals(places, chance, len(self.items)) for places in rankings.T])
        return Figures(table, 0.0 if how == "exact" else share_error(table, len(chance)), how)

    def precedences(self, sampling: Sampling) -> Figures:
        """The chance that each item comes before each other."""
        rankings, chance, how = self.population(sampling)
        table = np.array([chance @ (places[:, np.newaxis] < rankings) for places in rankings.T])
        return Figures(
            table, 0.0 if how == "exact" else share_error(table, len(chance)) * (1 - np.eye(len(table))), how
        )

    def population(self, sampling: Sampling) -> tuple[Codes, Floats, str]:
        """Rankings, as each item's place, and their chances: all of them if they are few, or else a sample."""
        if len(self.items) <= MAX_LISTED:
            return inverse(all_orders(len(self.items))), self.table, "exact"
        rankings = inverse(self.draw(sampling.samples, sampling.rng))
        return rankings, np.full(len(rankings), 1 / len(rankings)), f"from {len(rankings):,} sampled rankings"

    @cached_property
    def table(self) -> Floats:
        """The probability of each row of ``all_orders``."""
        return np.exp(self.log_orders(all_orders(len(self.items))))

    def _sampling(self, samples: int | None, seed: int, *, is_table: bool = False) -> Sampling:
        n_items = len(self.items)
        if is_table and n_items > MAX_MARGINAL_ITEMS:
            raise TooLargeError(
                f"A table of marginals takes at most {MAX_MARGINAL_ITEMS:,} items, not {n_items:,}. "
                "Ask log_probability about the items that matter."
            )
        if samples is None:
            samples = min(SAMPLES, max(MOST_SAMPLED_CELLS // n_items, 100))
        samples = whole_number(samples, "The number of samples", least=100, most=max(MAX_FILLED_CELLS // n_items, 100))
        return Sampling(samples, np.random.default_rng(whole_number(seed, "The seed")))

    def _table(self, found: Figures, columns: pd.Index) -> Estimate[pd.DataFrame]:
        error, rows = found.error + np.zeros(found.value.shape), self.items.rename("item")
        return Estimate(pd.DataFrame(found.value, rows, columns), pd.DataFrame(error, rows, columns), found.how)


def by_item(values: "Mapping[Hashable, float] | pd.Series[Any]", name: str) -> tuple[pd.Index, Floats]:
    """The items and the numbers of a parameter that a user gives."""
    if not isinstance(values, Mapping | pd.Series) or not len(values):
        raise InputError(f"Give the {name} of each item, as a dict or a Series.")
    series = columns.by_label(values, "item", name)
    return series.index.rename(None), columns.numbers(series)


def share_error(share: Floats, samples: int) -> Floats:
    """The standard error of a sampled share. A share of 0 or 1 is not taken for certain."""
    likely = (share * samples + 1) / (samples + 2)
    return np.asarray(np.sqrt(likely * (1 - likely) / samples))
