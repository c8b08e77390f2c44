"""Statistics of an order that add up step by step, so that subset sums give their means and covariances."""

from abc import ABC, abstractmethod

import numpy as np

from rankopt.arrays import Codes, Floats
from rankopt.solvers.permutations.listing import inverse
from rankopt.solvers.permutations.subset_sums import members


class Statistics(ABC):
    """A vector T(order) of length ``size``. With parameters x it gives the family p(order) ∝ exp(x · T)."""

    n_items: int
    size: int

    @abstractmethod
    def log_factors(self, x: Floats) -> Floats:
        """What each step adds to x · T."""

    @abstractmethod
    def totals(self, usage: Floats) -> Floats:
        """The sum of T, given how often each step is taken. This is the transpose of :meth:`log_factors`."""

    @abstractmethod
    def of_steps(self, cells: Codes) -> Floats:
        """What each of these steps, by row, adds to T."""


class PlaceStatistics(Statistics):
    """Statistic s is the sum of ``tables[s, item, place]`` over the items. By default, one for each item and place."""

    def __init__(self, n_items: int, tables: Floats | None = None) -> None:
        self._tables = np.eye(n_items**2) if tables is None else tables.reshape(len(tables), n_items**2)
        self.n_items, self.size = n_items, len(self._tables)
        self._by_cell = np.ascontiguousarray(self._tables.T)
        self._cell_of_step = (np.arange(n_items) * n_items + _next_place(n_items)[:, np.newaxis]).ravel()

    def log_factors(self, x: Floats) -> Floats:
        return by_step((x @ self._tables).reshape(self.n_items, self.n_items))

    def totals(self, usage: Floats) -> Floats:
        return self._tables @ by_place(usage).ravel()

    def of_steps(self, cells: Codes) -> Floats:
        return np.asarray(self._by_cell[self._cell_of_step[cells]])


class PairStatistics(Statistics):
    """For each pair i < j, row by row: 1 if i comes before j."""

    def __init__(self, n_items: int) -> None:
        self.first, self.second = np.triu_indices(n_items, 1)
        self.n_items, self.size = n_items, len(self.first)
        self._is_left = 1.0 - members(n_items)

    def of_orders(self, orders: Codes) -> Floats:
        """T for each row."""
        places = inverse(orders)
        return 1.0 * (places[..., self.first] < places[..., self.second])

    def log_factors(self, x: Floats) -> Floats:
        over = np.zeros((self.n_items, self.n_items))
        over[self.second, self.first] = x
        return self._is_left @ over

    def totals(self, usage: Floats) -> Floats:
        return (usage.T @ self._is_left)[self.first, self.second]

    def of_steps(self, cells: Codes) -> Floats:
        subset, item = np.divmod(cells, self.n_items)
        return np.asarray((item[:, np.newaxis] == self.first) & ~members(self.n_items)[subset][:, self.second], float)


def by_step(table: Floats) -> Floats:
    """An item-by-place table as a table of steps."""
    return table.T[_next_place(len(table))]


def by_place(usage: Floats) -> Floats:
    """A table of steps, added up by item and place."""
    place = _next_place(usage.shape[1])
    return np.array([np.bincount(place, column) for column in usage.T])


def _next_place(n_items: int) -> Codes:
    """The full set has no next place, and no steps either."""
    place = np.zeros(1, dtype=np.intp)
    for _ in range(n_items):
        place = np.concatenate([place, place + 1])
    return np.minimum(place, n_items - 1)
