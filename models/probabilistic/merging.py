"""Equal ballots as one, for methods that pass over the data many times."""

import numpy as np

from rankopt.models.probabilistic.observations import Block, Observations
from rankopt.models.probabilistic.unlisted import MOST_WRITTEN_OUT


def merged(observed: Observations) -> Observations:
    """The distinct ballots that say something, in an order of their own, each with its total weight."""
    n_items, blocks, weights = len(observed.items), list[Block](), [np.zeros(0)]
    given = observed.blocks
    if observed.unlisted_last and len(observed) * n_items <= MOST_WRITTEN_OUT:
        tiers = observed.tiers()
        given = (Block(np.arange(len(observed)), np.argsort(tiers, axis=1), np.sort(tiers, axis=1)),)
    for rows, item, tier in given:
        if not (is_kept := observed.is_informative[rows] & (observed.weight[rows] > 0)).any():
            continue
        keys = np.sort(tier[is_kept].astype(np.int64) * n_items + item[is_kept], axis=1)
        whole_rows = np.ascontiguousarray(keys).view(np.dtype((np.void, keys.itemsize * keys.shape[1]))).ravel()
        _, first, which = np.unique(whole_rows, return_index=True, return_inverse=True)
        numbers = sum(map(len, weights)) + np.arange(len(first))
        blocks.append(Block(numbers, keys[first] % n_items, (keys[first] // n_items).astype(np.int32)))
        weights.append(np.bincount(which, observed.weight[rows[is_kept]]).astype(float))
    return Observations(observed.items, np.concatenate(weights), tuple(blocks), observed.unlisted_last)
