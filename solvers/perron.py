"""The Perron vector: the one positive eigenvector of an irreducible matrix without negative entries."""

import numpy as np
from scipy.sparse import csr_array

from rankopt.arrays import Floats
from rankopt.errors import SolverError
from rankopt.solvers.budget import TimeBudget

#: How nearly the ratios (Ax)_i / x_i must agree. The eigenvalue lies between the least and the greatest of them.
TOLERANCE = 1e-12
POWER_STEPS = 1_000
INVERSE_STEPS = 100


def perron(matrix: Floats, budget: TimeBudget) -> tuple[float, Floats]:
    """The largest eigenvalue and its vector, which sums to 1.

    Power steps are cheap and usually enough. Where they are slow, inverse iteration takes over, shifted just past
    the greatest ratio so that the vector stays positive.
    """
    size, sparse = len(matrix), csr_array(matrix)
    x: Floats = np.full(size, 1 / size)
    for step in range(POWER_STEPS + INVERSE_STEPS):
        if not x.min() > 1e-280:
            raise SolverError("The eigenvector's entries differ by more than floating-point numbers can hold.")
        ratio = sparse @ x / x
        if np.ptp(ratio) <= TOLERANCE * ratio.max():
            return float(ratio @ x), x
        if budget.spent:
            raise SolverError("The eigenvector was not found within the time limit.")
        if step < POWER_STEPS:
            x = x * (ratio + ratio @ x / 4)  # without the shift, a periodic matrix would swing for ever
        else:
            shifted = ratio.max() * (1 + TOLERANCE / 10) * np.eye(size) - matrix * x / x[:, np.newaxis]
            x = x * np.linalg.solve(shifted, np.ones(size))
        x = x / x.sum()
        budget.step(x.copy)
    raise SolverError("The iteration for the eigenvector did not converge.")
