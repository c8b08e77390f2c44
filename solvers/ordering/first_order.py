"""A first-order method for large sparse LPs: restarted primal-dual hybrid gradients, with Halpern's anchor.

It minimises cᵀz subject to Az ≥ b and bounds on z. A step costs two sparse products and needs no factorization, so it
keeps moving where the simplex method's bases have filled in. Its answers are approximate, and it starts warm.
"""

import numpy as np

from rankopt.arrays import Floats, Sparse


def primal_dual(
    cost: Floats,
    rows: Sparse,
    right_side: Floats,
    bounds: Floats,
    start: tuple[Floats, Floats],
    balance: Floats,
    steps: int,
) -> tuple[Floats, Floats]:
    """Improve a point and its prices. ``balance`` guesses the size of each row's price, and sets the step sizes."""
    pattern = abs(rows)
    primal_step = 1 / np.maximum(pattern.T @ balance, 1e-12)
    dual_step = balance / np.maximum(pattern.sum(axis=1), 1)
    lift, push = rows.T.multiply(primal_step[:, np.newaxis]).tocsr(), rows.multiply(dual_step[:, np.newaxis]).tocsr()
    fall, rise, (low, high) = primal_step * cost, dual_step * right_side, bounds
    z, price = anchor_z, anchor_price = next_z, next_price = start
    for step in range(steps):
        next_z = np.minimum(np.maximum(z - fall + lift @ price, low), high)
        reflected = 2 * next_z - z
        next_price = np.maximum(price + rise - push @ reflected, 0)
        pull = 1 / (step + 2)
        z = reflected + pull * (anchor_z - reflected)
        reflected = 2 * next_price - price
        price = reflected + pull * (anchor_price - reflected)
    return next_z, next_price
