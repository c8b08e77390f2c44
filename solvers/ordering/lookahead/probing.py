"""Strong branching: solve both sides of eight columns at once, to see which of them to split on."""

import numpy as np
from numpy.typing import NDArray

from rankopt.arrays import Codes, Floats, Mask
from rankopt.solvers.compiling import compiled
from rankopt.solvers.lanes import LANES
from rankopt.solvers.ordering.lookahead.cycle_rows import Arcs, CycleRows, Singles, renewed
from rankopt.solvers.ordering.lookahead.steps import lagrangian, stepped

#: By column: 0, 1 or FREE.
Fixed = NDArray[np.int8]
FREE = -1
#: The first-order steps that follow a round of cuts.
STEPS = 25


@compiled
def tightened(
    arcs: Arcs, fixed: Fixed, z: Singles, rows: CycleRows, price: Singles, cutoff: float, seed: int
) -> tuple[float, Singles, CycleRows, Singles]:
    """One round of cuts. It fixes, in place, the columns whose reduced cost alone would pass the cutoff."""
    np.random.seed(seed)
    low, high = np.zeros(len(z), dtype=np.float32), np.zeros(len(z), dtype=np.float32)
    for j in range(len(z)):
        low[j], high[j] = fixed[j] == 1, fixed[j] != 0
    rows, price = renewed(arcs, rows, price, z)
    z, price = stepped(arcs.cost, rows, low, high, z, price, STEPS)
    bound, reduced = lagrangian(arcs.cost, rows, low[:, None], high[:, None], price[:, None])
    for j in range(len(z)):
        if fixed[j] == FREE and bound[0] + abs(reduced[j, 0]) > cutoff:
            fixed[j] = reduced[j, 0] < 0
    return bound[0], z, rows, price


@compiled
def implied_order(arcs: Arcs, fixed: Fixed) -> Mask:
    """Whether the fixed columns put i before j, directly or through others. It fixes, in place, what follows."""
    before = np.zeros((arcs.size, arcs.size), dtype=np.bool_)
    for j in range(len(fixed)):
        before[arcs.tail[j], arcs.head[j]], before[arcs.head[j], arcs.tail[j]] = fixed[j] == 0, fixed[j] == 1
    for middle in range(arcs.size):
        for one in range(arcs.size):
            if before[one, middle]:
                for other in range(arcs.size):
                    before[one, other] |= before[middle, other]
    for j in range(len(fixed)):
        if before[arcs.tail[j], arcs.head[j]] or before[arcs.head[j], arcs.tail[j]]:
            fixed[j] = before[arcs.head[j], arcs.tail[j]]
    return before


@compiled
def probed(
    arcs: Arcs, fixed: Fixed, before: Mask, tried: Codes, z: Singles, rows: CycleRows, price: Singles, steps: int
) -> tuple[Floats, Floats, Singles, Singles]:
    """By lane: the bound, how far the answer moved, the answer, and the prices.

    Lane 2k + v has the k-th tried column fixed at v, and all that follows from that.
    """
    low, high = np.zeros((len(z), LANES), dtype=np.float32), np.zeros((len(z), LANES), dtype=np.float32)
    for lane in range(LANES):
        j = tried[lane // 2]
        earlier, later = (arcs.head[j], arcs.tail[j]) if lane % 2 else (arcs.tail[j], arcs.head[j])
        for j in range(len(z)):
            tail, head = arcs.tail[j], arcs.head[j]
            is_kept = (before[tail, earlier] | (tail == earlier)) & (before[later, head] | (head == later))
            is_reversed = (before[head, earlier] | (head == earlier)) & (before[later, tail] | (tail == later))
            low[j, lane], high[j, lane] = (fixed[j] == 1) | is_reversed, not ((fixed[j] == 0) | is_kept)
    lane_z, lane_price = stepped(arcs.cost, rows, low, high, z, price, steps)
    moved = np.zeros(LANES)
    for j in range(len(z)):
        for lane in range(LANES):  # the chi-square distance, softened near 0
            moved[lane] += (lane_z[j, lane] - z[j]) ** 2 / (z[j] + 0.05)
    return lagrangian(arcs.cost, rows, low, high, lane_price)[0], moved, lane_z, lane_price
