"""Variances from the information at a maximum, for scores that are measured from their mean or from one of them."""

from typing import NamedTuple

import numpy as np

from rankopt.arrays import Codes, Floats
from rankopt.errors import TooLargeError
from rankopt.solvers.deadline import working
from rankopt.solvers.likelihoods.newton import Expansion, solved

#: Up to this many parameters the information is inverted. Past it, memory must not grow with their square.
MOST_INVERTED = 1_000
MAX_COVARIANCE = 20_000
PROBES = 32


class Variances(NamedTuple):
    """``error`` is the largest relative standard error of their square roots: 0 unless they were estimated."""

    value: Floats
    error: float = 0.0


def covariance(at_maximum: Expansion, flat_group: Codes, origin: Floats, is_score: Floats) -> Floats:
    """The covariance of x − (origin · x) is_score. ``origin`` sums to 1 over the scores, which ``is_score`` marks."""
    if (size := len(origin)) > MAX_COVARIANCE:
        raise TooLargeError(f"A full covariance takes at most {MAX_COVARIANCE:,} parameters, not {size:,}.")
    information = at_maximum.dense()
    if (flat_group >= 0).any():  # any curvature along the free shift will do, since the origin then takes it out
        information += np.outer(is_score, is_score) * (at_maximum.diagonal.mean() or 1.0) / is_score.sum()
    inverse: Floats = np.linalg.inv(information)
    inverse -= np.outer(is_score, origin @ inverse)
    inverse -= np.outer(inverse @ origin, is_score)
    return inverse


def variances(at_maximum: Expansion, flat_group: Codes, origin: Floats, is_score: Floats) -> Variances:
    """The diagonal of :func:`covariance`."""
    if len(origin) <= MOST_INVERTED:
        return Variances(np.maximum(covariance(at_maximum, flat_group, origin, is_score).diagonal(), 0))
    f, rng = at_maximum.quadratic(flat_group), np.random.default_rng(0)
    scale = np.sqrt(f.scaling)

    share = f.scaling * is_score / (f.scaling @ is_score)

    def inverse_times(vector: Floats) -> Floats:
        """With the common shift taken out on both sides: its variance would drown the rest, and is of no use."""
        residual = vector - share * (vector @ is_score)
        x = solved(f, residual, 1e-5 * f.error(residual))
        return x - is_score * float(share @ x)

    # Hutchinson's estimate: for random signs z, z_i (C z)_i has the mean C_ii. Scaled, C is nearly the identity.
    samples = []
    for done in range(PROBES):
        working("Estimating standard errors: %d of %d", done, PROBES)
        signs = rng.choice([-1.0, 1.0], len(origin))
        samples.append(signs / scale * inverse_times(signs * scale))
    own, error = np.mean(samples, axis=0), np.std(samples, axis=0, ddof=1) / np.sqrt(PROBES)
    for k in np.flatnonzero(is_score == 0).tolist():
        own[k], error[k] = inverse_times(np.eye(1, len(origin), k)[0])[k], 0
    with_origin = inverse_times(origin)
    value = np.where(
        origin == 1, 0, np.maximum(own + is_score * (origin @ with_origin - 2 * with_origin), 1 / f.scaling / 4)
    )
    return Variances(value, float((error[value > 0] / value[value > 0]).max() / 2))
