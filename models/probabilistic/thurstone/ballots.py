"""Ballots in the form that Thurstone's integrals take: each distinct one once, grouped by the sizes of its tiers."""

import math
from collections.abc import Iterable, Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from rankopt.arrays import Codes, Sparse
from rankopt.errors import TooLargeError
from rankopt.instances.kinds import MAX_FILLED_CELLS
from rankopt.models.probabilistic.observations import Block, Observations
from rankopt.models.probabilistic.unlisted import written_out
from rankopt.solvers.deadline import waited_for
from rankopt.solvers.likelihoods.order_integral import Shape

MAX_SUBSETS = 10_000_000
#: Sorting more cells than this can take seconds.
MOST_SORTED_AT_ONCE = 500_000


class Group(NamedTuple):
    """Distinct lists of one shape."""

    shape: Shape
    item: Codes  #: one list a row, worst first
    #: The ballot ``ballot[k]`` holds the list in row ``row[k]``.
    ballot: Codes
    row: Codes

    def holders(self, n_ballots: int) -> Sparse:
        """The ballot-by-list table, with a 1 where a ballot holds a list."""
        return csr_array((np.ones(len(self.row)), (self.ballot, self.row)), shape=(n_ballots, len(self.item)))


def filled(observed: Observations) -> list[Block]:
    """The blocks, with unlisted items as a last tier if that is where they count."""
    n_items = len(observed.items)
    if not observed.unlisted_last:
        return list(observed.blocks)
    if len(observed) * n_items > MAX_FILLED_CELLS:
        raise TooLargeError(
            f"thurstone holds {len(observed):,} ballots by {n_items:,} items when unlisted items come last, "
            f"past the limit of {MAX_FILLED_CELLS:,} cells. plackett-luce has no such limit."
        )
    return [written_out(block, n_items) for block in observed.blocks]


def subsets(blocks: list[Block], size: int) -> Iterator[Block]:
    """What each ballot says of every ``size`` of its items. A shorter ballot stays whole."""
    if (total := sum(len(rows) * math.comb(item.shape[1], size) for rows, item, _ in blocks)) > MAX_SUBSETS:
        remedy = "a smaller --subset-size" if size > 2 else "plackett-luce"
        raise TooLargeError(
            f"These ballots hold {total:,} subsets of {size} items, past the limit of {MAX_SUBSETS:,}. Use {remedy}."
        )
    pooled: dict[int, list[Block]] = {}
    for rows, item, tier in blocks:
        own = min(size, item.shape[1])
        places = np.array(list(combinations(range(item.shape[1]), own)))
        block = Block(np.repeat(rows, len(places)), item[:, places].reshape(-1, own), tier[:, places].reshape(-1, own))
        pooled.setdefault(own, []).append(block)
    for parts in pooled.values():
        yield Block(*map(np.concatenate, zip(*parts, strict=True)))


def grouped(blocks: Iterable[Block]) -> list[Group]:
    """Lists that put no item above another are left out."""
    blocks = list(blocks)
    if sum(block.item.size for block in blocks) <= MOST_SORTED_AT_ONCE:
        return _grouped(blocks)
    return waited_for(lambda: _grouped(blocks), "sorting the ballots")


def _grouped(blocks: list[Block]) -> list[Group]:
    groups = []
    for rows, item, tier in blocks:
        if item.shape[1] < 2 or not len(rows):
            continue
        worst_first = np.take_along_axis(item, np.lexsort((item, -tier)), axis=1).astype(np.int64)
        patterns, which = _distinct(np.diff(tier[:, ::-1], axis=1) != 0)
        members = np.split(np.argsort(which, kind="stable"), np.cumsum(np.bincount(which))[:-1])
        for pattern, own in zip(patterns, members, strict=True):
            if pattern.any():
                sizes = np.diff(np.r_[0, np.flatnonzero(pattern) + 1, item.shape[1]])
                lists, row = _distinct(worst_first[own])
                groups.append(Group(Shape(tuple(sizes.tolist())), lists, rows[own], row))
    return groups


def _distinct(table: np.ndarray) -> tuple[Codes, Codes]:
    table = np.ascontiguousarray(table)
    rows = table.view(np.dtype((np.void, table.itemsize * table.shape[1]))).ravel()
    _, first, which = np.unique(rows, return_index=True, return_inverse=True)
    return table[first], which
