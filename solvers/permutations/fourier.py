r"""The Fourier transform of a function on permutations, by Clausen's fast method.

.. math:: \hat f_\lambda = \sum_\sigma f(\sigma) \rho_\lambda(\sigma), \qquad
    f(\sigma) = \frac{1}{n!} \sum_\lambda d_\lambda \langle \hat f_\lambda, \rho_\lambda(\sigma) \rangle

ρ is Young's orthogonal representation, and σ is a row of ``all_orders``, which sends k to ``σ[k]``. The convolution
h(σ) = Σ f(σ∘τ⁻¹) g(τ) has the coefficients ``f̂ @ ĝ``.

The permutations of k things fall into k groups by where they send the last, and each group is a copy of the
permutations of k − 1 things. So the transforms of size k come from those of size k − 1, all at once.
"""

import math
from collections.abc import Mapping
from functools import cache
from typing import TypeAlias

import numpy as np

from rankopt.arrays import Codes, Floats
from rankopt.errors import InputError
from rankopt.solvers.permutations.listing import all_orders, index_of, refuse_past
from rankopt.solvers.permutations.young import (
    Partition,
    branches,
    dimension,
    partitions,
    representation,
    sending_last_to,
)

__all__ = [
    "MAX_TRANSFORMED",
    "Coefficients",
    "Partition",
    "dimension",
    "inverse_transform",
    "partitions",
    "refuse_too_many",
    "representation",
    "transform",
]

Coefficients: TypeAlias = dict[Partition, Floats]

#: 362,880 values. One item more would take 300 MB of tables.
MAX_TRANSFORMED = 9


def refuse_too_many(n_items: int) -> None:
    """Refuse at once a transform past the limit."""
    instead = "Keep fewer items, or use the position marginals of a fitted model."
    refuse_past(MAX_TRANSFORMED, n_items, "The Fourier transform", instead)


def transform(values: Floats) -> Coefficients:
    """A matrix for each partition of n. ``values[k]`` belongs to the permutation ``all_orders(n)[k]``."""
    values, n = np.asarray(values, dtype=float), 1
    while math.factorial(n) < values.size:
        n += 1
    if values.shape != (math.factorial(n),):
        raise InputError(f"The transform takes a list of n! values, one per order, not the shape {values.shape}.")
    refuse_too_many(n)
    level: Coefficients = {(1,): values[_mirrored(n)].reshape(-1, 1, 1)}
    for size in range(2, n + 1):
        level = {
            shape: np.concatenate(
                [
                    lift @ level[branch.shape].reshape(-1, lift.shape[1], dimension(branch.shape))
                    for branch, lift in zip(branches(shape), _lifts(shape), strict=True)
                ],
                axis=2,
            )
            for shape in partitions(size)
        }
    return {shape: stack[0] for shape, stack in level.items()}


def inverse_transform(coefficients: Mapping[Partition, Floats], n: int) -> Floats:
    """The value of each row of ``all_orders(n)``. A partition that is left out counts as zero."""
    refuse_too_many(n)
    known = partitions(n)
    for shape, matrix in coefficients.items():
        if shape not in known:
            raise InputError(f"{shape} is not a partition of {n}.")
        if np.shape(matrix) != (dimension(shape),) * 2:
            raise InputError(f"{shape} takes a square matrix of {dimension(shape)} rows, not {np.shape(matrix)}.")
    if not coefficients:
        return np.zeros(math.factorial(n))
    # The matrices are orthogonal, so after this weighting the inverse is the transpose of each step, in reverse.
    level = {
        shape: np.asarray(matrix)[np.newaxis] * (dimension(shape) / math.factorial(n))
        for shape, matrix in coefficients.items()
    }
    for _ in range(n - 1):
        below: Coefficients = {}
        for shape, stack in level.items():
            for (smaller, _, block), lift in zip(branches(shape), _lifts(shape), strict=True):
                part = (lift.T @ stack[:, :, block]).reshape(-1, dimension(smaller), dimension(smaller))
                below[smaller] = below.get(smaller, 0.0) + part
        level = below
    return level[(1,)].ravel()[_mirrored(n)]


@cache
def _mirrored(n: int) -> Codes:
    """Rows of ``all_orders``, grouped by last entry (largest first), then by the one before. It is its own inverse."""
    return index_of(n - 1 - all_orders(n)[:, ::-1])


@cache
def _lifts(shape: Partition) -> tuple[Floats, ...]:
    """Per branch, its columns of the matrix that leads to each group of permutations, side by side."""
    n = sum(shape)
    leaders = [representation(shape, sending_last_to(target, n)) for target in reversed(range(n))]
    return tuple(np.hstack([leader[:, branch.block] for leader in leaders]) for branch in branches(shape))
