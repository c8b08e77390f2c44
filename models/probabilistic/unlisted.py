"""Top-k lists, with the items that follow them written out."""

import numpy as np

from rankopt.arrays import Codes
from rankopt.models.probabilistic.observations import Block

#: Up to this many ballots times items, that is done by choice: it loses no digits, and one block is quicker than many.
MOST_WRITTEN_OUT = 1_000_000


def unlisted_items(item: Codes, n_items: int) -> Codes:
    """For each row of item codes, the others."""
    is_unlisted = np.ones((len(item), n_items), dtype=bool)
    np.put_along_axis(is_unlisted, item, False, axis=1)
    return np.nonzero(is_unlisted)[1].reshape(len(item), n_items - item.shape[1])


def written_out(block: Block, n_items: int) -> Block:
    """The same ballots, with the unlisted items as a last tier."""
    rows, item, tier = block
    rest = unlisted_items(item, n_items)
    return Block(rows, np.hstack([item, rest]), np.hstack([tier, np.broadcast_to(tier[:, -1:] + 1, rest.shape)]))
