"""Whether any order meets rows on who is in the top k: a small integer program, whatever the costs are.

The lines below the tops cut the positions into a few segments. Within a segment any order that follows the arcs will
do, so it is enough to choose each item's segment.
"""

import highspy
import numpy as np
from scipy import sparse

from rankopt.arrays import Codes
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.linear import Rows
from rankopt.solvers.runners import highs_runner


def segments_meeting(in_top: Rows, arcs: tuple[Codes, Codes], wish: Codes, budget: TimeBudget) -> Codes | None:
    """Each item's segment, or None if there is no way. The wished positions steer the choice.

    Column (k − 1)·n + i of the rows is 1 if item i is in the top k.
    """
    size, entries = len(wish), in_top.matrix.tocoo()
    top, item = entries.col // size + 1, entries.col % size
    cuts = np.unique(np.r_[0, top, size])
    room, number = np.diff(cuts), np.arange(len(cuts) - 1)
    items, tails, heads = sparse.eye_array(size, format="csr"), *arcs
    # HiGHS's tolerances are absolute, so each row's largest entry is made 1.
    scale = abs(in_top.matrix).max(axis=1).toarray()
    scale = np.where(scale > 0, scale, 1)
    at = entries.row, item * len(room) + np.searchsorted(cuts, top) - 1
    by_line = sparse.csr_array((entries.data / scale[entries.row], at), shape=(len(in_top), size * len(room)))
    rows = Rows.stacked(  # over x[item, segment]
        [
            Rows.of(sparse.csr_array(sparse.kron(items, np.ones((1, len(room))))), 1, 1),
            Rows.of(sparse.csr_array(sparse.kron(np.ones((1, size)), np.eye(len(room)))), room, room),
            Rows.of(sparse.csr_array(sparse.kron(items[heads] - items[tails], number[np.newaxis])), 0),
            Rows.of(
                by_line @ sparse.kron(items, np.tri(len(room)), format="csr"), in_top.low / scale, in_top.high / scale
            ),
        ],
        size * len(room),
    )
    distance = np.maximum(cuts[:-1] - wish[:, np.newaxis], wish[:, np.newaxis] + 1 - cuts[1:]).clip(min=0).ravel()

    highs = highs_runner.new_highs(mip_max_improving_sols=1)
    highs_runner.load(highs, 1.0 * distance, (0, 1), rows.matrix, (rows.low, rows.high))
    highs.changeColsIntegrality(
        len(distance), np.arange(len(distance)), np.full(len(distance), highspy.HighsVarType.kInteger)
    )
    if highs_runner.run_highs(highs, budget).claim == "infeasible":
        return None
    return np.asarray(np.reshape(highs.getSolution().col_value, (size, -1)).argmax(axis=1))
