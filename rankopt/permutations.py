"""Permutations as the textbooks write them: of 1 to n, along the last axis, one or many at a time.

A *ranking* gives each item's rank, and an *order* lists the items, best first. Each is the inverse of the other.
"""

from collections.abc import Hashable, Iterable
from typing import get_args

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rankopt.arrays import Codes, Floats
from rankopt.errors import InputError, TooLargeError, quoted
from rankopt.instances import Ballots
from rankopt.instances.kinds import MAX_FILLED_CELLS, Unlisted
from rankopt.models.options import one_of, whole_number
from rankopt.models.probabilistic.observations import Observations, Order
from rankopt.solvers.permutations import decompositions, distances, listing
from rankopt.solvers.permutations.distances import Distance

__all__ = [
    "all_permutations",
    "compose",
    "cycles",
    "distance",
    "expected_kendall",
    "from_cycles",
    "from_keys",
    "from_matrix",
    "from_v",
    "from_x",
    "inverse",
    "matrix",
    "order_of",
    "ranking_of",
    "to_v",
    "to_x",
]

MAX_EXPECTED_ITEMS = 5_000


def inverse(permutation: ArrayLike) -> Codes:
    """σ⁻¹."""
    return listing.inverse(_from_zero(permutation)) + 1


def order_of(ranking: ArrayLike) -> Codes:
    """The items, best first, from each item's rank."""
    return inverse(ranking)


def ranking_of(order: ArrayLike) -> Codes:
    """Each item's rank, from the items best first."""
    return inverse(order)


def compose(outer: ArrayLike, inner: ArrayLike) -> Codes:
    """(outer ∘ inner)(i) = outer(inner(i))."""
    return decompositions.compose(*_pair(outer, inner)) + 1


def all_permutations(size: int) -> Codes:
    """All n! of them, in dictionary order, for n up to 10."""
    return listing.all_orders(whole_number(size, "The size", least=1)) + 1


def matrix(permutation: ArrayLike) -> Codes:
    """1 in row i and column σ(i), and 0 elsewhere."""
    values = _from_zero(permutation)
    _refuse_if_large(values.size * values.shape[-1])
    return np.asarray(values[..., np.newaxis] == np.arange(values.shape[-1]), dtype=np.int8)


def from_matrix(table: ArrayLike) -> Codes:
    """The inverse of :func:`matrix`."""
    values = _whole_numbers(table)
    if values.ndim < 2 or not np.array_equal(matrix(found := values.argmax(axis=-1) + 1), values):
        raise InputError("A permutation matrix is square, with one 1 in each row and column, and 0 elsewhere.")
    return np.asarray(found)


def cycles(permutation: ArrayLike) -> list[tuple[int, ...]]:
    """Those of one permutation. Each runs i, σ(i), σ(σ(i)), ... from its smallest member."""
    values = _from_zero(permutation)
    if values.ndim > 1:
        raise InputError("Cycles are listed for one permutation at a time.")
    following, found = dict(enumerate((values + 1).tolist(), start=1)), []
    for first in range(1, len(values) + 1):
        cycle, member = [], first
        while member in following:
            cycle.append(member)
            member = following.pop(member)
        found += [tuple(cycle)] if cycle else []
    return found


def from_cycles(parts: Iterable[ArrayLike], size: int) -> Codes:
    """The inverse of :func:`cycles`. A number that is in no cycle stays in place."""
    permutation = np.arange(1, whole_number(size, "The size", least=1, most=MAX_FILLED_CELLS) + 1)
    if not isinstance(parts, Iterable):
        raise InputError("Give the cycles as a list, such as [(1, 3), (2, 4, 5)].")
    seen = np.zeros(size + 1, dtype=int)
    for cycle in map(_whole_numbers, parts):
        if cycle.ndim > 1 or cycle.min() < 1 or cycle.max() > size:
            raise InputError(f"A cycle lists numbers from 1 to {size}.")
        np.add.at(seen, cycle, 1)
        permutation[cycle - 1] = np.roll(cycle, -1)
    if seen.max() > 1:
        raise InputError(f"The number {seen.argmax()} stands in the cycles twice.")
    return permutation


def from_keys(keys: ArrayLike) -> Codes:
    """The ranking by random keys: the smallest key has rank 1. Equal keys are ranked from left to right."""
    return listing.inverse(np.argsort(_numbers(keys), axis=-1, kind="stable")) + 1


def to_v(permutation: ArrayLike) -> Codes:
    """V_i for i < n: how many j > i have σ(j) < σ(i). Their sum is Kendall's distance from the identity."""
    return decompositions.v_of(_from_zero(permutation))[..., :-1]


def from_v(v: ArrayLike) -> Codes:
    """The inverse of :func:`to_v`."""
    values = _with_last(v)
    if ((values < 0) | (values > np.arange(values.shape[-1])[::-1])).any():
        raise InputError("V_i must lie from 0 to n − i.")
    return decompositions.from_v(values) + 1


def to_x(permutation: ArrayLike) -> Codes:
    """X_i for i < n: 0 if i is the largest of its cycle, else 1. Their sum is Cayley's distance from the identity."""
    return decompositions.x_of(_from_zero(permutation))[..., :-1]


def from_x(x: ArrayLike, *, seed: int = 0) -> Codes:
    """One of the permutations that have these X, drawn evenly."""
    if not np.isin(values := _with_last(x), (0, 1)).all():
        raise InputError("Each X_i must be 0 or 1.")
    return decompositions.from_x(values, np.random.default_rng(whole_number(seed, "The seed"))) + 1


def distance(one: ArrayLike, other: ArrayLike, name: Distance = "kendall") -> Floats:
    """Between rankings, not orders. Batches broadcast, so ``distance(a[:, None], b)`` gives every pair.

    Args:
        one, other: Each item's rank.
        name: ``kendall`` (pairs in opposite order), ``cayley`` (swaps), ``hamming`` (items at another rank), ``ulam``
            (items to move), ``footrule`` (Σ |shift|), ``spearman-squared`` (Σ shift²) or ``spearman`` (its root).
    """
    one_of(name or "", "The distance", get_args(Distance))
    return distances.between(name, *_pair(one, other))[()]


def expected_kendall(
    one: Order, other: Order, *, items: Iterable[Hashable] = (), unlisted: Unlisted = "ignored"
) -> float:
    """The mean Kendall distance between two full rankings, drawn evenly from those that bear out these orders.

    Args:
        one, other: Labels, best first, as on a ballot. A set is a tie.
        items: Further items, which neither lists.
        unlisted: An item that an order leaves out may stand anywhere (``"ignored"``), or follows (``"last"``).
    """
    if isinstance(items, str) or not isinstance(items, Iterable):
        raise InputError(f"items must be a list of further items, not {quoted(items)}.")
    every: pd.Index = Ballots.from_orders([one, other], items=items).items
    listing.refuse_past(MAX_EXPECTED_ITEMS, len(every), "The expected distance", "distance takes full rankings.")
    tiers = (Observations.of_order(every, order, unlisted).tiers()[0] for order in (one, other))
    return float(distances.expected_kendall(*tiers))


def _numbers(given: ArrayLike, least: int = 1) -> Floats:
    try:
        values = np.asarray(given, dtype=float)
    except (TypeError, ValueError, OverflowError):
        raise InputError("Give numbers, in rows of one length.") from None
    if not values.ndim or values.shape[-1] < least or not np.isfinite(values).all():
        raise InputError("Give a list of finite numbers, or rows of them.")
    return values


def _whole_numbers(given: ArrayLike, least: int = 1) -> Codes:
    values = _numbers(given, least)
    if (values % 1).any() or np.abs(values).max(initial=0) > 2**53:
        raise InputError("Give whole numbers.")
    return values.astype(np.int64)


def _from_zero(given: ArrayLike) -> Codes:
    values = _whole_numbers(given) - 1
    if (np.sort(values, axis=-1) != np.arange(values.shape[-1])).any():
        raise InputError(f"A permutation holds each number from 1 to {values.shape[-1]:,} once.")
    return values


def _with_last(given: ArrayLike) -> Codes:
    """A decomposition with its last entry, which is always 0."""
    values = _whole_numbers(given, least=0)
    return np.concatenate([values, np.zeros((*values.shape[:-1], 1), dtype=np.int64)], axis=-1)


def _pair(one: ArrayLike, other: ArrayLike) -> tuple[Codes, Codes]:
    first, second = _from_zero(one), _from_zero(other)
    lengths = zip(first.shape[::-1], second.shape[::-1], strict=False)
    if first.shape[-1] != second.shape[-1] or any(a != b and 1 not in (a, b) for a, b in lengths):
        raise InputError(f"These permutations do not pair off: their shapes are {first.shape} and {second.shape}.")
    _refuse_if_large(int(np.prod(np.broadcast_shapes(first.shape, second.shape))))
    return first, second


def _refuse_if_large(cells: int) -> None:
    if cells > MAX_FILLED_CELLS:
        raise TooLargeError(f"This takes {cells:,} cells, past the limit of {MAX_FILLED_CELLS:,}. Work in batches.")
