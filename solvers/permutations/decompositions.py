"""Composition, and the V and X decompositions (Fligner and Verducci 1986), along the last axis and counted from 0."""

import numpy as np

from rankopt.arrays import Codes


def compose(outer: Codes, inner: Codes) -> Codes:
    """(outer ∘ inner)(i) = outer(inner(i))."""
    outer, inner = np.broadcast_arrays(outer, inner)
    return np.take_along_axis(outer, inner, axis=-1)


def v_of(permutations: Codes) -> Codes:
    """V_i: how many later entries are smaller than the i-th. They sum to Kendall's distance from the identity."""
    from rankopt.solvers.permutations import loops

    return loops.inversion_counts(as_rows(permutations)).reshape(permutations.shape)


def from_v(v: Codes) -> Codes:
    """The one permutation with these V, of which the last is 0."""
    from rankopt.solvers.permutations import loops

    return loops.from_inversion_counts(as_rows(v)).reshape(v.shape)


def x_of(permutations: Codes) -> Codes:
    """X_i: 0 if i is the largest of its cycle, else 1. They sum to Cayley's distance from the identity."""
    from rankopt.solvers.permutations import loops

    return loops.cycle_marks(as_rows(permutations)).reshape(permutations.shape)


def from_x(x: Codes, rng: np.random.Generator) -> Codes:
    """One of the permutations with these X, of which the last is 0; each is as likely."""
    from rankopt.solvers.permutations import loops

    rows = as_rows(x)
    return loops.from_cycle_marks(rows, rng.random(rows.shape)).reshape(x.shape)


def as_rows(values: Codes) -> Codes:
    """The one kind of array that the loops are compiled for."""
    return np.require(values.reshape(-1, values.shape[-1]), np.int64, ["C", "W"])
