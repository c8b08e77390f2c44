"""Young's orthogonal representation: for each partition of n, a matrix ρ(σ) per permutation, with ρ(a∘b) = ρ(a)ρ(b).

Rows and columns stand for the standard tableaux of the partition's shape, grouped by the row that holds the last
number. So a permutation that leaves the last number alone has a block-diagonal matrix, one block per :func:`branches`.
"""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple, TypeAlias

import numpy as np

from rankopt.arrays import Codes, Floats

#: Whole numbers that sum to n, largest first: the lengths of the rows of a shape.
Partition: TypeAlias = tuple[int, ...]


class Branch(NamedTuple):
    """A shape with one box fewer, and where its tableaux stand among those of the larger shape."""

    shape: Partition
    row: int  #: that lost the box
    block: slice


def partitions(n: int, band: int | None = None) -> list[Partition]:
    """The partitions of n, from (n,) down to all ones. With ``band``, those whose first part is n − band or more."""
    least = 1 if band is None else max(n - band, 1)
    return [(first, *rest) for first in range(n, least - 1, -1) for rest in _partitions(n - first, first)] or [()]


def _partitions(n: int, largest: int) -> Iterator[Partition]:
    if n == 0:
        yield ()
    for first in range(min(n, largest), 0, -1):
        yield from ((first, *rest) for rest in _partitions(n - first, first))


@cache
def dimension(shape: Partition) -> int:
    """The number of rows of the shape's matrices."""
    return branches(shape)[-1].block.stop if shape else 1


@cache
def branches(shape: Partition) -> tuple[Branch, ...]:
    """The shapes left by taking away one box."""
    found, start = [], 0
    for row, (length, below) in enumerate(zip(shape, (*shape[1:], 0), strict=True)):
        if length > below:
            smaller = tuple(part for part in (*shape[:row], length - 1, *shape[row + 1 :]) if part)
            found.append(Branch(smaller, row, slice(start, start + dimension(smaller))))
            start += dimension(smaller)
    return tuple(found)


@cache
def contents(shape: Partition) -> Codes:
    """Per tableau, the column minus the row of each number's box. These tell the tableaux apart."""
    table = np.zeros((dimension(shape), sum(shape)), dtype=np.int16)
    for smaller, row, block in branches(shape) if shape else ():
        table[block, :-1], table[block, -1] = contents(smaller), shape[row] - 1 - row
    table.flags.writeable = False
    return table


@cache
def _neighbour_swap(shape: Partition, place: int) -> tuple[Floats, Floats, Codes]:
    """The matrix of the swap of ``place`` and the next: each row's diagonal entry, other entry, and its column."""
    table = contents(shape)
    swapped = table.copy()
    swapped[:, [place, place + 1]] = table[:, [place + 1, place]]
    row_of = {tableau.tobytes(): row for row, tableau in enumerate(table)}
    # Numbers side by side in a row or column have no swapped tableau; their diagonal entry is ±1, and the other 0.
    partner = np.array([row_of.get(tableau.tobytes(), row) for row, tableau in enumerate(swapped)])
    diagonal = 1.0 / (table[:, [place + 1]] - table[:, [place]]).astype(float)
    return diagonal, np.sqrt(1 - diagonal**2), partner


def times(shape: Partition, permutation: Codes, matrix: Floats) -> Floats:
    """ρ(permutation) @ matrix, one swap of neighbours at a time, each of which has two entries in a row."""
    rest, matrix = permutation.tolist(), np.ascontiguousarray(matrix)
    for end in range(1, len(rest)):
        for place in range(end - 1, -1, -1):
            if rest[place] < rest[place + 1]:
                break
            rest[place], rest[place + 1] = rest[place + 1], rest[place]
            diagonal, other, partner = _neighbour_swap(shape, place)
            matrix = diagonal * matrix + other * matrix[partner]
    return matrix


def representation(shape: Partition, permutation: Codes) -> Floats:
    """The matrix ρ(permutation), where the permutation sends k to ``permutation[k]``."""
    return times(shape, permutation, np.eye(dimension(shape)))


def sending_last_to(target: int, n: int) -> Codes:
    """The permutation that sends n − 1 to ``target``, and keeps the others in order."""
    return np.append(np.delete(np.arange(n), target), target)
