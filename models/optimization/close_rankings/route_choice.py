"""Which route suits a Close Rankings model, and which it is too large for."""

import numpy as np

from rankopt.errors import TooLargeError
from rankopt.instances.pairs import count_pairs
from rankopt.models.optimization.close_rankings.partitioned import refuse_matrix
from rankopt.models.votes.partitioned import PartitionedTally
from rankopt.models.votes.tally import Tally
from rankopt.solvers.differences import Differences
from rankopt.solvers.quadratic.projected_gradient import tiers_of

#: The most pairs of items for which a route writes out the Laplacian. Pyomo makes an object of each.
MAX_ITEM_PAIRS = {"matrix": 5_000_000, "pyomo": 1_000_000}
#: Past this many irregular locks, an interior-point solver beats the active-set method.
MANY_LOCKS = 300
#: Up to this many bounds and chained locks, the active-set method needs no head start from projected gradients.
FEW_ROWS = 20


def auto_route(tally: Tally, locks: Differences, n_rows: int, must_be_native: bool) -> tuple[str, str]:
    """The fastest backend and solver. ``n_rows`` counts the locks and the bounds together."""
    is_chain = tiers_of(locks) is not None
    fits = not isinstance(tally, PartitionedTally) and _item_pairs(tally) <= MAX_ITEM_PAIRS["pyomo"]
    if not is_chain and len(locks) > MANY_LOCKS and fits and not must_be_native:
        return "cvxpy", "clarabel"
    projected_rows = n_rows - (0 if is_chain else len(locks))
    return "native", "projected-gradient" if projected_rows > FEW_ROWS else "cg"


def refuse_if_large(tally: Tally, route: str) -> None:
    """Refuse to write out the Laplacian past the limit of a route, which is a key of ``MAX_ITEM_PAIRS``."""
    if isinstance(tally, PartitionedTally):
        refuse_matrix()
    if (pairs := _item_pairs(tally)) > MAX_ITEM_PAIRS[route]:
        raise TooLargeError(
            f"This route writes out up to {pairs:,} pairs of items, past its limit of "
            f"{MAX_ITEM_PAIRS[route]:,}. The default route (--backend auto) forms no pairs."
        )


def _item_pairs(tally: Tally) -> int:
    """At most this many pairs of items share a judge."""
    n_items = len(tally.data.items)
    every = n_items * (n_items - 1) // 2
    return every if tally.casts_defaults.any() else min(every, count_pairs(np.diff(tally.ratings.starts)))
