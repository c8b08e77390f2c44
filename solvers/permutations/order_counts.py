"""Partial and tied orders, spread evenly over the full orders that bear them out."""

import math

import numpy as np

from rankopt.arrays import Codes, Floats, totals
from rankopt.solvers.permutations.listing import all_orders, index_of

#: Full orders held at once.
BATCH = 1 << 18


def spread(tiers: Codes, weight: Floats) -> Floats:
    """The weight on each row of ``all_orders``. A row of ``tiers`` has each thing's tier, or −1 for anywhere.

    Rows whose tiers have the same sizes have the same completions but for the names, so those are listed once.
    """
    n = tiers.shape[1]
    orders, values = all_orders(n), np.zeros(math.factorial(n))
    names = np.argsort(tiers, axis=1, kind="stable").astype(np.int8)
    patterns, which = np.unique(np.sort(tiers, axis=1), axis=0, return_inverse=True)
    for number, pattern in enumerate(patterns):
        met = pattern.astype(np.int8)[orders.T]
        completions = orders[((met < 0) | (met == np.maximum.accumulate(met))).all(axis=0)]
        rows = np.flatnonzero(which.ravel() == number)
        for batch in np.array_split(rows, min(len(rows), 1 + len(rows) * len(completions) // BATCH)):
            shares = np.repeat(weight[batch] / len(completions), len(completions))
            values += totals(index_of(names[batch][:, completions]).ravel(), shares, len(values))
    return values
