"""The completions of a row of tiers: the full orders that bear it out. A tier of −1 may stand anywhere."""

import math

import numpy as np
from scipy.sparse import csr_array
from scipy.special import gammaln

from rankopt.arrays import Codes, Floats, Sparse
from rankopt.solvers.permutations.listing import all_orders, index_of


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
    size, (first, shape) = tiers.shape[1], shapes_of(tiers)
    orders, names = all_orders(size), np.argsort(tiers, axis=1, kind="stable").astype(np.int8)
    rows, columns, shares = [], [], []
    for number, pattern in enumerate(np.sort(tiers[first], axis=1)):
        met = pattern.astype(np.int8)[orders.T]
        completions = orders[((met < 0) | (met == np.maximum.accumulate(met))).all(axis=0)]
        alike = np.flatnonzero(shape == number)
        rows.append(np.repeat(alike, len(completions)))
        columns.append(index_of(names[alike][:, completions]).ravel())
        shares.append(np.full(len(rows[-1]), 1 / len(completions)))
    entries = np.concatenate(shares), (np.concatenate(rows), np.concatenate(columns))
    return csr_array(entries, shape=(len(tiers), math.factorial(size)))


def draw_completions(tiers: Codes, rng: np.random.Generator) -> Codes:
    """For each row, one of its completions, all equally likely."""
    orders = np.argsort(rng.random(tiers.shape), axis=1)
    met = np.take_along_axis(tiers, orders, axis=1)
    # The listed things keep the places that they drew, and are sorted by tier among those places.
    by_tier = np.argsort(met, axis=1, kind="stable")
    orders[met >= 0] = np.take_along_axis(orders, by_tier, axis=1)[np.sort(met, axis=1) >= 0]
    return orders
