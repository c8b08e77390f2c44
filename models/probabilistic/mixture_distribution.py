"""Judges fall into groups, each with its own distribution of rankings."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logsumexp, softmax

from rankopt.arrays import Codes, Floats
from rankopt.errors import InputError
from rankopt.instances import Instance
from rankopt.models.options import number
from rankopt.models.probabilistic.distribution import Distribution, Figures, Parameters, Sampling
from rankopt.models.probabilistic.mode import Mode
from rankopt.models.probabilistic.observations import Observations, checked_instance
from rankopt.progress import progress
from rankopt.solvers.budget import Budget
from rankopt.solvers.permutations.listing import MAX_LISTED, all_orders
from rankopt.solvers.permutations.moves import insertions

#: The local search moves an item at most this many places at once, and ends after this many cells of orders.
REACH = 30
MOST_SEARCHED_CELLS = 50_000_000


class MixtureDistribution(Distribution):
    """A ranking comes from one of the components, picked by the weights, which are scaled to sum to 1.

    Groups are numbered from 1. Events and marginals are exact wherever those of the components are.
    """

    def __init__(self, components: Sequence[Distribution], weights: Iterable[float]) -> None:
        self.components = tuple(components)
        given = np.array([number(weight, "A group's weight") for weight in weights])
        if len(given) != len(self.components) or not given.any():
            raise InputError("A mixture needs one weight for each component, and some weight above 0.")
        if not all(isinstance(component, Distribution) for component in self.components):
            raise InputError("The components of a mixture must be distributions, such as a fit's distribution.")
        self.items, self.weights = self.components[0].items, given / given.sum()
        if not all(component.items.equals(self.items) for component in self.components):
            raise InputError("The components of a mixture must have the same items, in the same order.")
        self.groups = pd.RangeIndex(1, len(given) + 1, name="group")

    @property
    def parameters(self) -> Parameters:
        """``weight`` by group; and each parameter of the components, with a column or an entry for each group."""
        by_name: dict[str, dict[int, Any]] = {}
        for group, component in zip(self.groups, self.components, strict=True):
            for name, value in component.parameters.items():
                by_name.setdefault("inner_weight" if name == "weight" else name, {})[group] = value
        found: dict[str, pd.Series | pd.DataFrame] = {"weight": pd.Series(self.weights, self.groups)}
        for name, values in by_name.items():
            if all(np.ndim(value) == 0 for value in values.values()):
                found[name] = pd.Series(values).rename_axis("group")
            else:
                found[name] = pd.concat(values, axis=1, names=["group"])
        return found

    def memberships(self, data: Instance, *, samples: int | None = None, seed: int = 0) -> pd.DataFrame:
        """The chance that each ballot, by row, came from each group, by column."""
        ballots = checked_instance(data).to_ballots()
        observed, sampling = Observations.of(ballots, self.items), self._sampling(samples, seed)
        joint = self._joint([component.log_events(observed, sampling).value for component in self.components])
        return pd.DataFrame(softmax(joint, axis=0).T, ballots.judges.rename("judge"), self.groups)

    def log_orders(self, orders: Codes) -> Floats:
        return np.asarray(np.logaddexp.reduce(self._joint([each.log_orders(orders) for each in self.components])))

    def draw(self, size: int, rng: np.random.Generator) -> Codes:
        group = rng.choice(len(self.weights), size, p=self.weights)
        orders = np.empty((size, len(self.items)), dtype=np.intp)
        for k in np.unique(group):
            orders[group == k] = self.components[k].draw(int((group == k).sum()), rng)
        return orders

    def sampling_notes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(note for component in self.components for note in component.sampling_notes()))

    def log_events(self, observed: Observations, sampling: Sampling) -> Figures:
        found = [component.log_events(observed, sampling) for component in self.components]
        joint = self._joint([figures.value for figures in found])
        value = logsumexp(joint, axis=0)
        return _combined(value, found, np.exp(joint - np.where(np.isfinite(value), value, 0)))

    def positions(self, sampling: Sampling) -> Figures:
        return self._averaged([component.positions(sampling) for component in self.components])

    def precedences(self, sampling: Sampling) -> Figures:
        return self._averaged([component.precedences(sampling) for component in self.components])

    def mode(self, starts: Iterable[Codes] = (), budget: Budget | None = None) -> Mode:
        """Exact up to 8 items. Beyond, a local search from these orders, or else from each group's best draw."""
        if len(self.items) <= MAX_LISTED:
            best = np.flatnonzero(self.table >= self.table.max() * (1 - 1e-9))
            return Mode(all_orders(len(self.items))[best[0]].astype(np.intp), True, len(best) > 1)
        if not (starts := list(starts)):
            samples = (component.draw(100, np.random.default_rng(0)) for component in self.components)
            starts = [sample[self.log_orders(sample).argmax()] for sample in samples]
        ends = np.array([self._climbed(start, budget or Budget()) for start in starts])
        return Mode(ends[self.log_orders(ends).argmax()], False)

    def _climbed(self, order: Codes, budget: Budget) -> Codes:
        """Move one item at a time to its best place nearby, until a whole round gains nothing."""
        size, cells, unmoved = len(order), 0, 0
        places, place = np.arange(size), 0
        while unmoved < size and cells < MOST_SEARCHED_CELLS / len(self.weights) ** 2 and budget.seconds_left:
            progress.info("Searching for the most likely ranking: place %d of %d", place + 1, size)
            first = max(place - REACH, 0)
            moved = order[insertions(size, place, places[first : place + REACH + 1])]
            value = self.log_orders(moved)
            gains = value.max() > value[place - first] + 1e-10
            order, unmoved = (moved[value.argmax()], 0) if gains else (order, unmoved + 1)
            place, cells = (place + 1) % size, cells + moved.size
        return order

    def _joint(self, log_chances: list[Floats]) -> Floats:
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(self.weights)[:, np.newaxis] + log_chances)

    def _averaged(self, found: list[Figures]) -> Figures:
        return _combined(np.tensordot(self.weights, [figures.value for figures in found], 1), found, self.weights)


def _combined(value: Floats, found: list[Figures], shares: Floats) -> Figures:
    """Each component draws its own sample, so their errors add in squares."""
    error = np.sqrt(sum((share * figures.error) ** 2 for share, figures in zip(shares, found, strict=True)))
    inexact = dict.fromkeys(figures.how for figures in found if figures.how != "exact")
    return Figures(value, error, f"by group, {'; '.join(inexact)}" if inexact else "exact")
