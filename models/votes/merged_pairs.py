"""The judges' pairs, with those that ask for the same merged."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from rankopt.models.votes.confidence import Pairs
from rankopt.solvers.deadline import waited_for

#: Pairs wait to be merged until there are this many, or as many as there are terms already.
PAIRS_HELD = 1 << 22


def merged_pairs(batches: Iterable[Pairs], n_items: int) -> Pairs:
    """One term for each two items and each difference between them, weighted by the total confidence in it."""
    held = [Pairs.joined([])]
    for batch in batches:
        held.append(batch)
        if sum(len(pairs.first) for pairs in held[1:]) > max(PAIRS_HELD, len(held[0].first)):
            held = [_merged_in_time(held, n_items)]
    return _merged_in_time(held, n_items)


def _merged_in_time(held: list[Pairs], n_items: int) -> Pairs:
    """Sorting millions of pairs takes seconds, in which neither a time limit nor Ctrl-C would be heard."""
    if sum(len(pairs.first) for pairs in held) <= PAIRS_HELD:
        return _merged(held, n_items)
    return waited_for(lambda: _merged(held, n_items), "merging the pairs")


def _merged(held: list[Pairs], n_items: int) -> Pairs:
    confidence = np.concatenate([pairs.confidence for pairs in held])
    if not len(confidence):
        return held[0]
    level, values = pd.factorize(np.concatenate([pairs.intensity for pairs in held]), sort=True)
    # 0.3 − 0.1 and 0.5 − 0.3 differ in their last bits, and are one difference all the same.
    is_new = np.diff(values, prepend=-np.inf) > 1e-14 * np.abs(values).max()
    if not is_new.all():
        level, values = (np.cumsum(is_new) - 1)[level], values[is_new]
    pair = np.concatenate([pairs.first.astype(np.int64) * n_items + pairs.second for pairs in held])
    pairs_in_use = None
    if n_items**2 * len(values) >= 2**63:  # too wide for one key
        pairs_in_use, pair = np.unique(pair, return_inverse=True)
    key = pair * len(values) + level
    if confidence.min() == confidence.max():  # a plain sort is several times faster than one that tells its order
        key.sort()
    else:
        order = np.argsort(key)
        key, confidence = key[order], confidence[order]
    starts = np.flatnonzero(np.r_[True, key[1:] != key[:-1]])
    pair, level = np.divmod(key[starts], len(values))
    first, second = np.divmod(pair if pairs_in_use is None else pairs_in_use[pair], n_items)
    return Pairs(first, second, values[level], np.add.reduceat(confidence, starts), np.broadcast_to(-1, len(starts)))
