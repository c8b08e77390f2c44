"""One central point of a set given by difference constraints, whichever point of it a solver happened to find."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from rankopt.arrays import Codes, Floats, Mask, Sparse
from rankopt.solvers import graphs
from rankopt.solvers.deadline import keep_time, working
from rankopt.solvers.differences import Differences

#: The centre takes two searches for each rigid block of a part. A part with more blocks takes two in all.
MAX_BLOCKS = 2_000


def centre(rows: Differences, x: Floats, rounding: float) -> Floats:
    """With P[k, i] the most that x_i − x_k can be, the point x_i = mean over k of (P[k, i] − P[i, k]) / 2.

    Each P[k, ·] and each −P[·, k] meets the rows, so their mean does. The mean runs over i's *part*, the variables
    whose distance from it is bounded both ways. The result is fixed up to a shift of each part, and meets every row.

    Args:
        rows: The constraints.
        x: Any point that meets them. Measured from it no arc is negative, which lets Dijkstra's method find P.
        rounding: A slack up to this size counts as none.
    """
    slack = rows.slack(x)
    slack[slack <= rounding] = 0
    tight = np.flatnonzero(slack == 0)
    block = graphs.components(rows.size, rows.above[tight], rows.below[tight], strong=True)  # these move as one
    n_blocks, above, below = int(block.max()) + 1, block[rows.above], block[rows.below]
    apart = np.flatnonzero(above != below)
    arcs = Differences(n_blocks, above[apart], below[apart], -slack[apart])
    arcs = arcs.rows(arcs.strongest())
    part = graphs.components(n_blocks, arcs.above, arcs.below, strong=True)
    within = part[arcs.above] == part[arcs.below]
    is_large = np.bincount(part)[part] > MAX_BLOCKS

    move = _mean_of_extremes(arcs.rows(within & ~is_large[arcs.above]), part, np.bincount(block) * ~is_large)
    if is_large.any():
        move += is_large * _mean_of_tightest(arcs.rows(within & is_large[arcs.above]), block, x)
    across = arcs.rows(~within)
    parts = Differences(int(part.max()) + 1, part[across.above], part[across.below], -across.slack(move))
    return np.asarray(x + (move + parts.repaired(np.zeros(parts.size))[part])[block])


def overtaking(rows: Differences, x: Floats, ahead: Codes, is_behind: Mask, rounding: float) -> tuple[int, int] | None:
    """One of the variables ``ahead``, and one behind that can pass it by a limited amount within the rows; or None."""
    arcs = rows.rows(rows.strongest())
    lengths = _lengths(rows.size, arcs.above, arcs.below, arcs.slack(x).clip(min=0))
    for one in ahead[np.argsort(x[ahead], kind="stable")].tolist():
        keep_time("looking for other optima")
        lead = x - x[one] + dijkstra(lengths, indices=[one]).ravel()  # the most that each can be above this one
        if len(others := np.flatnonzero(is_behind & (lead > rounding) & np.isfinite(lead))):
            return one, int(others[lead[others].argmax()])
    return None


def _mean_of_extremes(arcs: Differences, part: Codes, members: Codes) -> Floats:
    """Each block's move to the centre. No arc joins two parts, so one search serves a block of every part."""
    forward = _lengths(arcs.size, arcs.above, arcs.below, -arcs.gap)
    backward = _lengths(arcs.size, arcs.below, arcs.above, -arcs.gap)
    blocks = np.flatnonzero((members > 0) & (np.bincount(part)[part] > 1))
    blocks = blocks[np.argsort(part[blocks], kind="stable")]
    turn = np.arange(len(blocks)) - np.searchsorted(part[blocks], part[blocks])
    total, turns = np.zeros(arcs.size), int(turn.max(initial=-1)) + 1
    for now in range(turns):
        working("Choosing among the optima: %d%%", 100 * now // turns)
        sources = blocks[turn == now]
        rise, _, origin = dijkstra(forward, indices=sources, min_only=True, return_predecessors=True)
        fall, reached = dijkstra(backward, indices=sources, min_only=True), origin >= 0
        total[reached] += members[origin[reached]] * (rise[reached] - fall[reached])
    return np.asarray(total / (2 * np.maximum(np.bincount(part, members), 1)[part]))


def _mean_of_tightest(arcs: Differences, block: Codes, x: Floats) -> Floats:
    """Each block's move to midway between the highest point with x ≤ 0 and the lowest with x ≥ 0, up to a shift."""
    size, moves = arcs.size, []
    for tails, heads, room in (arcs.above, arcs.below, x.max() - x), (arcs.below, arcs.above, x - x.min()):
        least = np.full(size, np.inf)
        np.minimum.at(least, block, room)
        tails, heads = np.r_[tails, np.full(size, size)], np.r_[heads, np.arange(size)]
        moves.append(dijkstra(_lengths(size + 1, tails, heads, np.r_[-arcs.gap, least]), indices=[size]).ravel()[:size])
    return np.asarray((moves[0] - moves[1]) / 2)


def _lengths(size: int, tails: Codes, heads: Codes, length: Floats) -> Sparse:
    """A graph for scipy, to which a stored zero is an arc of no length."""
    return csr_array((length, (tails.astype(np.int32), heads.astype(np.int32))), shape=(size, size))
