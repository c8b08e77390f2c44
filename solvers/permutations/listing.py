"""All the permutations of a few things, as rows of an array, counted from 0."""

import math
from functools import cache

import numpy as np

from rankopt.arrays import Codes
from rankopt.errors import TooLargeError

#: Up to this many items, every order is listed as a matter of course: 40,320 of them.
MAX_LISTED = 8
#: Nothing lists the orders of more items than this.
MAX_EVER_LISTED = 10


def refuse_past(limit: int, n_items: int, what: str, instead: str) -> None:
    """Refuse at once work that grows as n! or 2ⁿ. ``what`` begins the first sentence, and ``instead`` is the second."""
    if n_items > limit:
        raise TooLargeError(f"{what} takes at most {limit} items, not {n_items:,}. {instead}")


@cache
def all_orders(size: int) -> Codes:
    """Every permutation, in dictionary order."""
    refuse_past(MAX_EVER_LISTED, size, "Listing every order", "Draw a sample instead.")
    if size <= 1:
        orders = np.zeros((1, size), dtype=np.int8)
    else:
        rest = all_orders(size - 1)
        orders = np.vstack([np.insert(rest + (rest >= first), 0, first, axis=1) for first in range(size)])
    orders.flags.writeable = False
    return orders


def index_of(orders: Codes) -> Codes:
    """Each permutation's row in :func:`all_orders`."""
    size = orders.shape[-1]
    index = np.zeros(orders.shape[:-1], dtype=np.int64)
    for place in range(size - 1):
        index += (orders[..., place + 1 :] < orders[..., place, np.newaxis]).sum(-1) * math.factorial(size - 1 - place)
    return index


def inverse(permutations: Codes) -> Codes:
    """Orders from rankings, or rankings from orders, along the last axis."""
    inverted = np.empty(permutations.shape, dtype=permutations.dtype)
    np.put_along_axis(inverted, permutations, np.arange(permutations.shape[-1], dtype=permutations.dtype), axis=-1)
    return inverted
