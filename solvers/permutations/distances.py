"""Distances between rankings. A ranking gives each thing's place from 0, along the last axis; the others broadcast."""

from collections.abc import Callable
from typing import Literal, TypeAlias

import numpy as np

from rankopt.arrays import Codes, Floats
from rankopt.solvers.permutations.decompositions import as_rows, compose, v_of, x_of
from rankopt.solvers.permutations.listing import inverse

Distance: TypeAlias = Literal["kendall", "cayley", "hamming", "ulam", "footrule", "spearman", "spearman-squared"]

#: For the distances that add up over the things: what one costs that stands so many places from its own.
PLACE_COSTS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "hamming": lambda shift: shift != 0,
    "footrule": np.abs,
    "spearman-squared": np.square,
}


def between(distance: str, one: Codes, other: Codes) -> Floats:
    """Every distance here depends only on one ∘ other⁻¹. For Kendall's, ``one`` may have ties, which cost nothing."""
    return from_identity(distance, compose(one, inverse(other)))


def from_identity(distance: str, permutations: Codes) -> Floats:
    size = permutations.shape[-1]
    if distance == "spearman":
        return np.sqrt(from_identity("spearman-squared", permutations))
    if distance == "ulam":
        from rankopt.solvers.permutations.loops import longest_rising

        return np.asarray(size - longest_rising(as_rows(permutations)).reshape(permutations.shape[:-1]), dtype=float)
    if distance in PLACE_COSTS:
        terms = PLACE_COSTS[distance](permutations - np.arange(size))
    else:
        terms = {"kendall": v_of, "cayley": x_of}[distance](permutations)
    return np.asarray(terms.sum(axis=-1), dtype=float)


def precedence_chances(tiers: Codes) -> Floats:
    """The chance that i is before j, at [..., i, j], in a ranking drawn evenly from those that bear out the tiers.

    Tiers count from 0, and −1 marks a thing that may stand anywhere. The diagonal is ½.
    """
    row, column = tiers[..., :, np.newaxis], tiers[..., np.newaxis, :]
    are_listed, before = (row >= 0) & (column >= 0), (row < column) + (row == column) / 2
    # An unlisted thing falls into any of the k + 1 gaps among the listed ones.
    mean_place = (are_listed * before).sum(axis=-2) + 0.5
    behind = np.where(tiers >= 0, mean_place / ((tiers >= 0).sum(axis=-1, keepdims=True) + 1), 0.5)
    return np.where(are_listed, before, 0.5 + behind[..., np.newaxis, :] - behind[..., :, np.newaxis])


def expected_kendall(one: Codes, other: Codes) -> Floats:
    """The mean Kendall distance between two rankings, each drawn as in :func:`precedence_chances`."""
    size, first, second = one.shape[-1], precedence_chances(one), precedence_chances(other)
    return np.asarray((first * (1 - second)).sum(axis=(-1, -2)) - size / 4)
