"""Cutting planes from a row times a precedence: the first level of Sherali and Adams' reformulation (RLT).

A *star* is a row in which every precedence involves one *pivot* p, as in a row on a rank or on a cut line. An LP can
meet it by spreading the pivot thinly over many places. Write it with positive weights as Σ w_j x_j ≥ b, where each
literal x_j puts j on one side of p, and multiply by u, "t comes after p":

    Σ w_j x_j u ≥ b u.

Each product is at most x_j, and at most u. If x_j puts j before p, it is also at most "j comes before t". Any choice
among these gives a valid row, and the least of each gives the most violated one. "t comes before p" is the mirror.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from rankopt.arrays import Codes, Floats, Mask
from rankopt.solvers.linear import Rows
from rankopt.solvers.ordering.side import SideRows

#: Shorter rows are settled sooner by branching.
FEWEST_TERMS = 4
#: A cut must be missed by this much, as a Euclidean distance.
LEAST_DEPTH = 0.01
#: Of two bounds on a product that are this near, the one that makes a shorter cut is taken.
NEAR = 1e-3


@dataclass(frozen=True)
class Star:
    """Σ weight × literal ≥ ``right_side``. A literal is the precedence in ``column``, or 1 less it if negated."""

    pivot: int
    other: Codes
    column: Codes
    is_negated: Mask
    is_ahead: Mask  #: whether the literal rules out that the other thing comes after the pivot, and not the reverse
    weight: Floats
    right_side: float


def stars_of(side: SideRows) -> list[Star]:
    """A star for each side of each row that is one, and that some order could miss."""
    stars, matrix = [], side.rows.matrix
    for row in np.flatnonzero(np.diff(matrix.indptr) >= FEWEST_TERMS):
        span = slice(matrix.indptr[row], matrix.indptr[row + 1])
        column, entry = matrix.indices[span].astype(np.int64), matrix.data[span]
        earlier, later = np.divmod(column, side.size)
        pivots = [each for each in (earlier[0], later[0]) if ((earlier == each) | (later == each)).all()]
        if not pivots or column.max() >= side.size**2:
            continue
        pivot = int(pivots[0])
        for signed, limit in ((entry, side.rows.low[row]), (-entry, -side.rows.high[row])):
            if (right_side := limit - signed.clip(max=0).sum()) > 0:
                is_ahead = (later == pivot) == (signed > 0)
                stars.append(
                    Star(pivot, earlier + later - pivot, column, signed < 0, is_ahead, abs(signed), right_side)
                )
    return stars


def product_cuts(star: Star, before: Floats, least: float) -> Iterator[tuple[Rows, Floats]]:
    """For each side of the pivot, the cuts that ``before`` misses by more than ``least``, and their depths."""
    yield from _cuts(star, before, least, is_after=True)
    yield from _cuts(star, before, least, is_after=False)


def _cuts(star: Star, before: Floats, least: float, *, is_after: bool) -> Iterator[tuple[Rows, Floats]]:
    size, weight = len(before), star.weight
    beyond = before if is_after else before.T  # [j, t]: t lies past j, looking from the pivot toward t
    literal = np.where(star.is_negated, 1 - before.ravel()[star.column], before.ravel()[star.column])[:, np.newaxis]
    # Where the factor is 0 or 1, the product says nothing that the row and transitivity do not.
    third = np.flatnonzero((beyond[star.pivot] > LEAST_DEPTH) & (beyond[star.pivot] < 1 - LEAST_DEPTH))
    factor = beyond[star.pivot, third]
    implied = np.where((star.is_ahead == is_after)[:, np.newaxis], beyond[np.ix_(star.other, third)], np.inf)
    by_factor = factor <= np.minimum(literal, implied) + NEAR
    by_literal = ~by_factor & (literal <= implied + NEAR)
    by_implied = ~by_factor & ~by_literal

    factor_entry = weight @ by_factor - star.right_side
    missed = -factor_entry * factor - weight @ np.where(by_literal, literal, np.where(by_implied, implied, 0))
    depth = missed / np.sqrt(weight**2 @ ~by_factor + factor_entry**2).clip(min=1e-9)
    if not len(kept := np.flatnonzero(depth > LEAST_DEPTH + least)):
        return

    def column_of(one: Codes | int, past: Codes) -> Codes:
        return one * size + past if is_after else past * size + one

    term, cut = np.nonzero(~by_factor[:, kept])
    is_literal = by_literal[term, kept[cut]]
    is_negated = is_literal & star.is_negated[term]
    column = np.where(is_literal, star.column[term], column_of(star.other[term], third[kept[cut]]))
    entry = np.where(is_negated, -weight[term], weight[term]) * (is_literal | (star.other[term] != third[kept[cut]]))
    places = np.r_[cut, np.arange(len(kept))], np.r_[column, column_of(star.pivot, third[kept])]
    matrix = csr_array((np.r_[entry, factor_entry[kept]], places), (len(kept), size**2))
    matrix.eliminate_zeros()
    yield Rows.of(matrix, -np.bincount(cut, weight[term] * is_negated, len(kept))), depth[kept]
