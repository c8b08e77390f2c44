"""The completions of a row of tiers: the full orders that bear it out. A tier of −1 may stand anywhere."""

import math
from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array
from scipy.special import gammaln

from rankopt.arrays import Codes, Floats, Sparse, totals
from rankopt.solvers.permutations.listing import all_orders, index_of

#: Completions held at once.
BATCH = 1 << 18


def tier_sizes(tiers: Codes) -> Codes:
    """Per row, how many things are in tier 0, tier 1, and so on."""
    rows, size = tiers.shape
    cells = (tiers + size * np.arange(rows)[:, np.newaxis])[tiers >= 0]
    return np.bincount(cells, minlength=rows * size).reshape(rows, size)


def log_shares(tiers: Codes) -> Floats:
    """Per row, the log of the share of all orders that complete it."""
    sizes = tier_sizes(tiers)
    return np.asarray(gammaln(sizes + 1).sum(axis=1) - gammaln(sizes.sum(axis=1) + 1))


def shapes_of(tiers: Codes) -> tuple[Codes, Codes]:
    """Rows that differ only in the things' names have one shape. The first row of each shape, and each row's shape."""
    _, first, shape = np.unique(tier_sizes(tiers), axis=0, return_index=True, return_inverse=True)
    return first, shape.ravel()


def even_spreads(tiers: Codes) -> Sparse:
    """Row by row of ``all_orders``: an equal share for each completion."""
    rows, columns, shares = [], [], []
    for alike, found in _completions(tiers):
        rows.append(np.repeat(alike, found.shape[1]))
        columns.append(found.ravel())
        shares.append(np.full(found.size, 1 / found.shape[1]))
    entries = np.concatenate(shares), (np.concatenate(rows), np.concatenate(columns))
    return csr_array(entries, shape=(len(tiers), math.factorial(tiers.shape[1])))


def total_spread(tiers: Codes, weight: Floats) -> Floats:
    """``weight @ even_spreads(tiers)``, without ever holding that table."""
    values = np.zeros(math.factorial(tiers.shape[1]))
    for alike, found in _completions(tiers):
        values += totals(found.ravel(), np.repeat(weight[alike] / found.shape[1], found.shape[1]), len(values))
    return values


def _completions(tiers: Codes) -> Iterator[tuple[Codes, Codes]]:
    """Batches of rows of one shape, and for each row where its completions stand in ``all_orders``."""
    (first, shape), orders = shapes_of(tiers), all_orders(tiers.shape[1])
    names = np.argsort(tiers, axis=1, kind="stable").astype(np.int8)
    for number, pattern in enumerate(np.sort(tiers[first], axis=1)):
        met = pattern.astype(np.int8)[orders.T]
        completions = orders[((met < 0) | (met == np.maximum.accumulate(met))).all(axis=0)]
        alike = np.flatnonzero(shape == number)
        for batch in np.array_split(alike, min(len(alike), 1 + len(alike) * len(completions) // BATCH)):
            yield batch, index_of(names[batch][:, completions])


def draw_completions(tiers: Codes, rng: np.random.Generator) -> Codes:
    """For each row, one of its completions, all equally likely."""
    orders = np.argsort(rng.random(tiers.shape), axis=1)
    met = np.take_along_axis(tiers, orders, axis=1)
    # The listed things keep the places that they drew, and are sorted by tier among those places.
    by_tier = np.argsort(met, axis=1, kind="stable")
    orders[met >= 0] = np.take_along_axis(orders, by_tier, axis=1)[np.sort(met, axis=1) >= 0]
    return orders
