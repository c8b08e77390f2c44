"""Sums over all orders of a product of factors f(item, set of the items before it), in n·2ⁿ steps rather than n!.

An order is a path from the empty set to the full one, which adds one item at each step. A subset is a bit mask, and a
*table* holds a number for each step: a row for each subset, and a column for the item that comes next.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from rankopt.arrays import Codes, Floats, Mask

#: A table for this many items has a million cells.
MAX_SUBSET_ITEMS = 16
#: Vectors are held for the steps from this many nodes at a time, so that they stay in the processor's cache.
NODES_AT_ONCE = 512


@cache
def members(n_items: int) -> Mask:
    """Whether each subset, by row, holds each item."""
    holds: Mask = (np.arange(1 << n_items)[:, np.newaxis] >> np.arange(n_items)) & 1 == 1
    holds.flags.writeable = False
    return holds


def subsets_before(orders: Codes) -> Codes:
    """For each place of each order, the subset of the items before it."""
    bits = 1 << orders.astype(np.int64)
    return np.asarray(np.cumsum(bits, axis=-1) - bits)


def steps_needed(tiers: Codes) -> Codes:
    """How many steps each ballot adds to a :class:`Lattice`."""
    ignored, last = (tiers < 0).sum(axis=1), tiers.max(axis=1, initial=0)
    steps = np.zeros(len(tiers), dtype=np.int64)
    for tier in range(int(last.max(initial=0))):
        tied = (tiers == tier).sum(axis=1) * (tier < last)
        steps += (((tied << tied) + ignored * ((1 << tied) - 1)) << ignored) // 2
    return steps


class Layer(NamedTuple):
    """The steps that fill one place, sorted by the node that they leave."""

    source: Codes
    target: Codes  #: a node of the next layer
    cell: Codes  #: in a flattened table
    first: Codes  #: each node's first step


@dataclass(frozen=True, eq=False)
class Lattice:
    """The paths that bear out each of some ballots. After those ballots comes one that says nothing.

    A node is a ballot and a subset. Once only its last tier is left a ballot forbids nothing, and its paths join those
    of the empty ballot. So a top-k list adds just k steps.
    """

    n_items: int
    roots: Codes  #: each ballot's first node
    layers: tuple[Layer, ...]

    @classmethod
    def of(cls, tiers: Codes) -> "Lattice":
        """From a ballot-by-item table of tiers, counted from 0, with −1 for an item that may stand anywhere."""
        empty, n_items = tiers.shape
        if not empty:
            return all_paths(n_items)
        return cls._built(np.vstack([tiers, np.full(n_items, -1)]))

    @classmethod
    def _built(cls, tiers: Codes) -> "Lattice":
        empty, n_items = len(tiers) - 1, tiers.shape[1]
        bits = 1 << np.arange(n_items)
        above = np.stack([((tiers >= 0) & (tiers < own[:, np.newaxis])) @ bits for own in tiers.T], axis=1)
        before_last = np.bitwise_or.reduce(above, axis=1)

        def merged(ballot: Codes, subset: Codes) -> tuple[Codes, Codes, Codes]:
            ballot = np.where(before_last[ballot] & ~subset, ballot, empty)
            nodes, which = np.unique(ballot << n_items | subset, return_inverse=True)
            return nodes >> n_items, nodes & ((1 << n_items) - 1), which

        ballot, subset, roots = merged(np.arange(len(tiers)), np.zeros(len(tiers), dtype=np.int64))
        layers = []
        for _ in range(n_items):
            source, item = np.nonzero(~members(n_items)[subset] & (above[ballot] & ~subset[:, np.newaxis] == 0))
            cell, first = subset[source] * n_items + item, np.flatnonzero(np.diff(source, prepend=-1))
            ballot, subset, target = merged(ballot[source], subset[source] | bits[item])
            layers.append(Layer(source, target, cell, first))
        return cls(n_items, roots, tuple(layers))


@cache
def all_paths(n_items: int) -> Lattice:
    """The lattice of the empty ballot alone, whose nodes are all the subsets."""
    return Lattice._built(np.full((1, n_items), -1))


class PathSums:
    """The sums over a lattice's paths, for a table of log f. It may hold −∞, and its cells for no step are not read."""

    def __init__(self, lattice: Lattice, log_factors: Floats) -> None:
        self.lattice, self._shape = lattice, log_factors.shape
        #: By layer: the chance of each step, for a path that has reached its source.
        self.chances: list[Floats] = []
        flat, rest = log_factors.ravel(), np.zeros(1)
        for source, target, cell, first in reversed(lattice.layers):
            term = flat[cell] + rest[target]
            largest = np.maximum.reduceat(term, first)
            term = np.exp(term - np.where(np.isneginf(largest), 0.0, largest)[source])
            total = np.maximum(np.add.reduceat(term, first), 1.0)  # below 1 only at a dead end, where it is 0
            rest = largest + np.log(total)
            self.chances.insert(0, term / total[source])
        #: By ballot: the log of the sum. The last is the normalising constant.
        self.log_totals: Floats = rest[lattice.roots]

    def usage(self, weight: Floats) -> "Usage":
        """How often each step is taken, with one random path for each ballot. A weight may be negative."""
        return Usage(self, weight)

    def draw(self, size: int, rng: np.random.Generator) -> Codes:
        """Orders drawn exactly, one place at a time. For the lattice of :func:`all_paths`."""
        below = np.cumsum(self.as_table(self.chances), axis=1)
        orders, subset = np.empty((size, self._shape[1]), dtype=np.int64), np.zeros(size, dtype=np.int64)
        for place in range(self._shape[1]):
            bounds = below[subset]
            orders[:, place] = (bounds < (1 - rng.random((size, 1))) * bounds[:, -1:]).sum(axis=1)
            subset |= 1 << orders[:, place]
        return orders

    def as_table(self, by_layer: list[Floats]) -> Floats:
        """Numbers by step, added up by cell."""
        table = np.zeros(self._shape[0] * self._shape[1])
        for layer, values in zip(self.lattice.layers, by_layer, strict=True):
            np.add.at(table, layer.cell, values)
        return table.reshape(self._shape)


class Usage:
    """The first and second derivatives of Σ weight · log_totals by the table of log f."""

    def __init__(self, sums: PathSums, weight: Floats) -> None:
        self._sums, self._flows = sums, list[Floats]()
        reached = np.bincount(sums.lattice.roots, weight)
        for layer, chance in zip(sums.lattice.layers, sums.chances, strict=True):
            self._flows.append(reached[layer.source] * chance)
            reached = np.bincount(layer.target, self._flows[-1])

    @cached_property
    def table(self) -> Floats:
        """The expected number of times that each step is taken."""
        return self._sums.as_table(self._flows)

    def covariance_with(self, table: Floats) -> Floats:
        """The covariance of taking each step with the sum of this table along the path."""
        layers, chances = self._sums.lattice.layers, self._sums.chances
        flat, to_come, surprises = table.ravel(), np.zeros(1), list[Floats]()
        for (source, target, cell, first), chance in zip(reversed(layers), reversed(chances), strict=True):
            by_step = flat[cell] + to_come[target]
            to_come = np.add.reduceat(chance * by_step, first)
            surprises.insert(0, by_step - to_come[source])
        changes: list[Floats] = []
        arrived: Floats | Codes = np.zeros(len(to_come))
        for layer, chance, flow, surprise in zip(layers, chances, self._flows, surprises, strict=True):
            changes.append(arrived[layer.source] * chance + flow * surprise)
            arrived = np.bincount(layer.target, changes[-1])
        return self._sums.as_table(changes)

    def covariance(self, of_steps: Callable[[Codes], Floats], size: int) -> Floats:
        """The covariance matrix of a vector that adds up along the path. ``of_steps`` gives its terms, by cell.

        Each step changes what the vector is expected to come to. Those changes are uncorrelated, so their squares add.
        """
        total, to_come = np.zeros((size, size)), np.zeros((1, size))
        passes = zip(self._sums.lattice.layers, self._sums.chances, self._flows, strict=True)
        for (source, target, cell, first), chance, flow in reversed(list(passes)):
            bounds, means = np.append(first, len(cell)), []
            for node in range(0, len(first), NODES_AT_ONCE):
                own = bounds[node : node + NODES_AT_ONCE + 1]
                steps = slice(own[0], own[-1])
                surprise = of_steps(cell[steps]) + to_come[target[steps]]
                means.append(csr_array((chance[steps], np.arange(len(surprise)), own - own[0])) @ surprise)
                surprise -= means[-1][source[steps] - node]
                total += (surprise.T * flow[steps]) @ surprise
            to_come = np.vstack(means)
        return total


def best_order(log_factors: Floats, tolerance: float = 1e-9) -> tuple[Codes, bool]:
    """The order with the largest product, and whether it is the only one. Of equals, the first by item code."""
    n_items = log_factors.shape[1]
    layers, flat, rest, losses = all_paths(n_items).layers, log_factors.ravel(), np.zeros(1), list[Floats]()
    for source, target, cell, first in reversed(layers):
        term = flat[cell] + rest[target]
        rest = np.maximum.reduceat(term, first)
        losses.insert(0, np.where(np.isneginf(rest), 0.0, rest)[source] - term)
    order, node, is_unique = [], 0, True
    for layer, loss in zip(layers, losses, strict=True):
        steps = np.flatnonzero((layer.source == node) & (loss <= tolerance))
        order.append(layer.cell[steps[0]] % n_items)
        node, is_unique = layer.target[steps[0]], is_unique and len(steps) == 1
    return np.array(order), is_unique
