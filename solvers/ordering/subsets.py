"""Dynamic programming over subsets: exact in time n·2ⁿ, however weak the LP bound is."""

import numpy as np

from rankopt.arrays import Codes, Floats

MAX_SIZE = 21


def best_order(weight: Floats) -> Codes:
    """The cheapest order. A set's cost is the least, over its members, of putting that one last within the set."""
    size = len(weight)
    half = size // 2
    # The weight from a thing to a set is looked up in two halves, so the tables stay small.
    low, high = (
        w @ ((np.arange(1 << w.shape[1]) >> np.arange(w.shape[1])[:, np.newaxis]) & 1)
        for w in np.hsplit(weight, [half])
    )
    members = np.bitwise_count(np.arange(1 << size))
    cost, last = np.full(1 << size, np.inf), np.zeros(1 << size, dtype=np.int8)
    cost[0] = 0
    for count in range(size):
        layer = np.flatnonzero(members == count)
        for thing in range(size):
            earlier = layer[layer & (1 << thing) == 0]
            total = cost[earlier] + low[thing, earlier & ((1 << half) - 1)] + high[thing, earlier >> half]
            better = total < cost[earlier | (1 << thing)]
            grown = earlier[better] | (1 << thing)
            cost[grown], last[grown] = total[better], thing
    order, left = [], (1 << size) - 1
    while left:
        order.append(int(last[left]))
        left ^= 1 << order[-1]
    return np.array(order[::-1])
