"""The steps of the first-order method, compiled. They are those of ``first_order.py``, without numpy's passes."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from rankopt.arrays import Floats, Sparse
from rankopt.solvers.compiling import compiled

Indices = NDArray[np.uint32]


def primal_dual(
    cost: Floats,
    rows: Sparse,
    right_side: Floats,
    bounds: Floats,
    start: tuple[Floats, Floats],
    balance: Floats,
    steps: int,
) -> tuple[Floats, Floats]:
    """As :func:`rankopt.solvers.ordering.first_order.primal_dual`."""
    # Unsigned indices spare numba's test for a negative one.
    matrix = rows.indptr.astype(np.uint32), rows.indices.astype(np.uint32), rows.data.astype(float)
    z, price, low, high = (np.array(each, dtype=float) for each in (*start, *bounds))
    _iterate(cost, *matrix, right_side, low, high, z, price, balance, steps)
    return z, price


@compiled
def _iterate(
    cost: Floats,
    starts: Indices,
    column: Indices,
    entry: Floats,
    right_side: Floats,
    low: Floats,
    high: Floats,
    next_z: Floats,
    next_price: Floats,
    balance: Floats,
    steps: int,
) -> None:
    """``next_z`` and ``next_price`` hold the start, and then the answer. ``lift`` is kept at Aᵀ · price."""
    z, anchor_z, price, anchor_price = next_z.copy(), next_z.copy(), next_price.copy(), next_price.copy()
    primal_step, dual_step = np.zeros(len(z)), np.empty(len(price))
    lift, reflected = np.zeros(len(z)), np.empty(len(z))
    for row in range(len(price)):
        length = 0.0
        for k in range(starts[row], starts[row + 1]):
            length += abs(entry[k])
            primal_step[column[k]] += abs(entry[k]) * balance[row]
            lift[column[k]] += entry[k] * price[row]
        dual_step[row] = balance[row] / max(length, 1.0)
    for j in range(len(z)):
        primal_step[j] = 1 / max(primal_step[j], 1e-12)
    for step in range(steps):
        pull = 1 / (step + 2)
        for j in range(len(z)):
            next_z[j] = min(max(z[j] + primal_step[j] * (lift[j] - cost[j]), low[j]), high[j])
            reflected[j] = 2 * next_z[j] - z[j]
            z[j], lift[j] = reflected[j] + pull * (anchor_z[j] - reflected[j]), 0.0
        for row in range(len(price)):
            missing = right_side[row]
            for k in range(starts[row], starts[row + 1]):
                missing -= entry[k] * reflected[column[k]]
            next_price[row] = max(price[row] + dual_step[row] * missing, 0.0)
            mirrored = 2 * next_price[row] - price[row]
            price[row] = own = mirrored + pull * (anchor_price[row] - mirrored)
            if own:
                for k in range(starts[row], starts[row + 1]):
                    lift[column[k]] += entry[k] * own


def warm_up() -> None:
    """Compile, or load what was compiled before."""
    one = np.ones(1)
    primal_dual(one, csr_array(np.ones((1, 1))), one, np.ones((2, 1)), (one, one), one, 1)
