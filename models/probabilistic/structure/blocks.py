"""First-order independence: sets of items that keep to their own sets of ranks."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.special import betaincinv

from rankopt.arrays import totals
from rankopt.models.options import number
from rankopt.models.probabilistic.distribution import MAX_MARGINAL_ITEMS
from rankopt.models.probabilistic.figures import by_rank
from rankopt.models.probabilistic.structure.arguments import Analysed
from rankopt.models.probabilistic.structure.full_rankings import FullRankings
from rankopt.models.probabilistic.structure.independence import ROUNDING
from rankopt.solvers.permutations.listing import refuse_past


class Block(NamedTuple):
    """Items, and the ranks that they share."""

    items: tuple[Hashable, ...]
    ranks: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Blocks:
    """What :func:`independent_blocks` found."""

    blocks: tuple[Block, ...]  #: in order of their best rank
    frequencies: pd.DataFrame  #: by item and rank: the weight of the ballots, or the chance
    broken: float  #: the share of rankings that put some item outside its block
    #: For data: a 95% upper limit on that share among all judges, were the blocks named in advance.
    broken_at_most: float | None = None
    notes: tuple[str, ...] = ()


def independent_blocks(data: Analysed, *, tolerance: float = 0.0) -> Blocks:
    """First-order independence: the smallest sets of items that keep to their own sets of ranks.

    Args:
        data: Votes with full rankings, a distribution or a fit.
        tolerance: An item that has a rank in at most this share of the rankings is not tied to that rank.
    """
    from scipy.optimize import linear_sum_assignment

    tolerance = number(tolerance, "The tolerance", most=1)
    rankings = FullRankings.of(data, "The search for blocks")
    items, n_items = rankings.items, len(rankings.items)
    refuse_past(MAX_MARGINAL_ITEMS, n_items, "The search for blocks", "Keep the items that matter.")
    table = np.array([totals(column, rankings.weight, n_items) for column in rankings.places.T])
    is_linked = table > tolerance * rankings.weight.sum() * (1 + ROUNDING)
    is_linked[linear_sum_assignment(table, maximize=True)] = True  # so that each block has as many ranks as items
    item, place = np.nonzero(is_linked)
    graph = coo_array((np.ones(len(item)), (item, n_items + place)), shape=(2 * n_items, 2 * n_items))
    of_item, of_place = np.split(connected_components(graph, directed=False)[1], 2)
    blocks = tuple(
        Block(tuple(items[of_item == block].tolist()), tuple((np.flatnonzero(of_place == block) + 1).tolist()))
        for block in pd.unique(of_place)
    )
    is_broken, at_most = (of_item[rankings.orders] != of_place).any(axis=1), None
    if rankings.count is not None:
        broken, kept = rankings.count[is_broken].sum(), rankings.count[~is_broken].sum()
        at_most = 0.0 if len(blocks) == 1 else float(betaincinv(broken + 1, kept, 0.95)) if kept else 1.0
    return Blocks(blocks, by_rank(items, table), float(rankings.share[is_broken].sum()), at_most, rankings.notes)
