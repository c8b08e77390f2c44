"""A prior of made-up games: each log-odds x wins ``weight`` games, and loses as many, against log-odds 0."""

import numpy as np
from scipy.sparse import csr_array, diags_array
from scipy.special import expit, log_expit

from rankopt.arrays import Floats
from rankopt.solvers.likelihoods.newton import Expansion


def log_chance(x: Floats, weight: float | Floats) -> float:
    """Of all those games."""
    return float((weight * (log_expit(x) + log_expit(-x))).sum())


def slope(x: Floats, weight: float | Floats) -> Floats:
    """The gradient of :func:`log_chance`."""
    return np.asarray(weight * (1 - 2 * expit(x)))


def curvature(x: Floats, weight: float | Floats) -> Floats:
    """Minus the Hessian of :func:`log_chance`, which is diagonal."""
    return np.asarray(2 * weight * expit(x) * expit(-x))


def added_to(here: Expansion, x: Floats, weight: float | Floats) -> Expansion:
    """A log-likelihood near x, with the games."""
    own, matrix = curvature(x, weight), here.matrix
    return Expansion(
        here.value + log_chance(x, weight),
        here.gradient + slope(x, weight),
        lambda change: here.information(change) + own * change,
        here.diagonal + own,
        None if matrix is None else lambda: csr_array(matrix() + diags_array(own)),
    )
