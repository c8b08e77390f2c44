"""Whether any order meets constraints on positions: a small integer program, whatever the costs are.

The ends of the windows cut the positions into a few segments. Within a segment any order that follows the arcs will
do, so it is enough to choose each thing's segment.
"""

from collections.abc import Sequence
from typing import NamedTuple

import highspy
import numpy as np
from scipy import sparse

from rankopt.arrays import Codes
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.runners import highs_runner


class Window(NamedTuple):
    """From ``low`` to ``high`` of the ``members`` have positions in ``start:stop``."""

    members: Codes
    start: int
    stop: int
    low: int
    high: int


def segments_meeting(
    windows: Sequence[Window], arcs: tuple[Codes, Codes], wish: Codes, budget: TimeBudget
) -> Codes | None:
    """Each thing's segment, or None if there is no way. The wished positions steer the choice."""
    size = len(wish)
    cuts = np.unique(np.clip([0, size, *(end for window in windows for end in (window.start, window.stop))], 0, size))
    room, number = np.diff(cuts), np.arange(len(cuts) - 1)
    things, tails, heads = sparse.eye_array(size, format="csr"), *arcs
    rows = [  # over x[thing, segment], with their lower and upper sides
        (sparse.kron(things, np.ones((1, len(room)))), 1, 1),
        (sparse.kron(np.ones((1, size)), np.eye(len(room))), room, room),
        (sparse.kron(things[heads] - things[tails], number[np.newaxis]), 0, np.inf),
    ]
    for window in windows:
        inside = (cuts[:-1] >= window.start) & (cuts[1:] <= window.stop)
        rows.append(
            (sparse.kron(things[window.members].sum(axis=0)[np.newaxis], 1.0 * inside[np.newaxis]), *window[3:])
        )
    distance = np.maximum(cuts[:-1] - wish[:, np.newaxis], wish[:, np.newaxis] + 1 - cuts[1:]).clip(min=0).ravel()

    highs = highs_runner.new_highs(mip_max_improving_sols=1)
    low, high = (np.concatenate([np.full(row[0].shape[0], row[side]) for row in rows]) for side in (1, 2))
    highs_runner.load(
        highs, 1.0 * distance, (0, 1), sparse.csr_array(sparse.vstack([row[0] for row in rows])), (low, high)
    )
    highs.changeColsIntegrality(
        len(distance), np.arange(len(distance)), np.full(len(distance), highspy.HighsVarType.kInteger)
    )
    if highs_runner.run_highs(highs, budget).claim == "infeasible":
        return None
    return np.asarray(np.reshape(highs.getSolution().col_value, (size, -1)).argmax(axis=1))
