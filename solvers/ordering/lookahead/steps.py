"""The first-order method of ``first_order.py`` on the cycle LP, for one set of bounds or for sixteen at once.

It runs in single precision. The bound is then worked out from its prices in double precision, and holds for any prices.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rankopt.arrays import Floats
from rankopt.solvers.compiling import compiled
from rankopt.solvers.lanes import LANES, entry, set_entry
from rankopt.solvers.ordering.lookahead.cycle_rows import CycleRows, Singles

#: The size of a price beside that of a value.
BALANCE = 0.12


@compiled
def stepped(
    cost: Floats, rows: CycleRows, low: Singles, high: Singles, anchor_z: Singles, anchor_price: Singles, steps: int
) -> tuple[Singles, Singles]:
    """A better point and prices. If the bounds have a column for each lane, so have the results."""
    columns, count, zero, one = len(cost), len(anchor_price), np.float32(0), np.float32(1)
    holders, holder = _rows_by_link(rows, 2 * columns)
    z, given_up, price = _like(low, columns), _like(low, 2 * columns), _like(low, count)
    last_z, last_price, nothing = _like(low, columns), _like(low, count), entry(low, 0) * zero
    primal_step, dual_step = np.zeros(columns, dtype=np.float32), np.zeros(count, dtype=np.float32)
    for j in range(columns):
        set_entry(z, j, nothing + anchor_z[j])
        primal_step[j] = 1 / (BALANCE * max(holders[2 * j + 2] - holders[2 * j], 0.001))
    for row in range(count):
        set_entry(price, row, nothing + anchor_price[row])
        dual_step[row] = BALANCE / (rows.starts[row + 1] - rows.starts[row])

    starts, link = rows
    for step in range(steps):
        pull, is_last = np.float32(1 / (step + 2)), step == steps - 1
        for j in range(columns):
            lift = nothing - np.float32(cost[j])
            for k in range(holders[2 * j], holders[2 * j + 1]):
                lift = lift + entry(price, holder[k])
            for k in range(holders[2 * j + 1], holders[2 * j + 2]):
                lift = lift - entry(price, holder[k])
            value = min(max(entry(z, j) + lift * primal_step[j], entry(low, j)), entry(high, j))
            reflected = value + value - entry(z, j)
            set_entry(given_up, 2 * j, reflected)
            if holders[2 * j + 1] < holders[2 * j + 2]:
                set_entry(given_up, 2 * j + 1, nothing + one - reflected)
            set_entry(z, j, reflected - (reflected - anchor_z[j]) * pull)
            if is_last:
                set_entry(last_z, j, value)
        for row in range(count):
            missing = nothing + one
            for k in range(starts[row], starts[row + 1]):
                missing = missing - entry(given_up, link[k])
            value = max(entry(price, row) + missing * dual_step[row], zero)
            reflected = value + value - entry(price, row)
            set_entry(price, row, reflected - (reflected - anchor_price[row]) * pull)
            if is_last:
                set_entry(last_price, row, value)
    return last_z, last_price


@compiled
def lagrangian(cost: Floats, rows: CycleRows, low: Singles, high: Singles, price: Singles) -> tuple[Floats, Floats]:
    """The bound that prices give, and the reduced costs. The last three arguments have a column for each case."""
    cases = low.shape[1]
    bound, reduced = np.zeros(cases), np.empty(low.shape)
    for j in range(len(cost)):
        for case in range(cases):
            reduced[j, case] = cost[j]
    for row in range(len(price)):
        right_side = 1.0
        for k in range(rows.starts[row], rows.starts[row + 1]):
            j, is_reverse = rows.link[k] >> 1, rows.link[k] & 1
            right_side -= is_reverse
            for case in range(cases):
                reduced[j, case] -= (1.0 - 2.0 * is_reverse) * price[row, case]
        for case in range(cases):
            bound[case] += right_side * price[row, case]
    for j in range(len(cost)):
        for case in range(cases):
            bound[case] += reduced[j, case] * (low[j, case] if reduced[j, case] > 0 else high[j, case])
    return bound, reduced


@compiled
def _like(bounds: Any, length: int) -> Any:
    """Room for so many entries like those of the bounds. It begins where a cache line does, for quicker loads."""
    shape, cells = (length, *bounds.shape[1:]), length * (bounds.size // len(bounds))
    room = np.empty(cells + LANES, dtype=np.float32)
    skipped = -(np.int64(room.ctypes.data) // 4) % LANES
    return room[skipped : skipped + cells].reshape(shape)


@compiled
def _rows_by_link(rows: CycleRows, links: int) -> tuple[NDArray[np.uint32], NDArray[np.uint32]]:
    """The transpose: where each link's rows start in a list, and that list."""
    starts, holder = np.zeros(links + 2, dtype=np.uint32), np.zeros(len(rows.link), dtype=np.uint32)
    for link in rows.link:
        starts[link + 2] += 1
    for link in range(links):
        starts[link + 2] += starts[link + 1]
    for row in range(len(rows.starts) - 1):
        for k in range(rows.starts[row], rows.starts[row + 1]):
            holder[starts[rows.link[k] + 1]] = row
            starts[rows.link[k] + 1] += 1
    return starts, holder
