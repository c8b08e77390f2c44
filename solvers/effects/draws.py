"""Draws from the normal model behind the table's least squares: how far the true y may lie from the fitted one.

With the variances held, that error is normal, with the covariance noise × H⁻¹.
"""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from rankopt.arrays import Floats
from rankopt.solvers.effects.crossed import Effects, Table
from rankopt.solvers.effects.variances import Learnt
from rankopt.solvers.likelihoods.newton import solved

#: Up to this many variables H is factored, and a draw is one triangular solve.
FEW_VARIABLES = 1500
#: Far below the error of a thousand draws.
ACCURACY = 1e-3


def errors(table: Table, learnt: Learnt, rng: np.random.Generator) -> Iterator[Floats]:
    """Independent draws, without end."""
    f, spread, columns = table.quadratic(learnt.penalties), np.sqrt(learnt.noise), table.weight.shape[1]
    if table.size <= FEW_VARIABLES:
        factor = cholesky(f.matrix().toarray())
        while True:
            yield spread * solve_triangular(factor, rng.standard_normal(table.size), check_finite=False)[:columns]
    # A standard normal on each of the objective's squares makes a right-hand side whose covariance is H.
    roots, sizes = np.sqrt(table.weight.data), [len(each) for each in table.effects(np.zeros(table.size))]
    while True:
        on_effects = (np.sqrt(k) * rng.standard_normal(n) for k, n in zip(learnt.penalties, sizes, strict=True))
        side = table.totals_of(roots * rng.standard_normal(len(roots))) + table.pull(Effects(*on_effects))
        yield spread * solved(f, side, ACCURACY * f.error(side))[:columns]
