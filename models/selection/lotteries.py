"""Chances of selection from intervals of ranks, and a draw that anyone can repeat with a SHA-256 program."""

from bisect import bisect
from collections.abc import Iterable
from fractions import Fraction
from hashlib import sha256
from itertools import accumulate

import highspy
import numpy as np
from scipy.sparse import csr_array

from rankopt.arrays import Codes, Floats, Mask
from rankopt.errors import SolverError, TooLargeError
from rankopt.solvers.deadline import working
from rankopt.solvers.runners.highs_runner import load, new_highs

#: The worst case is solved to within this many items. Chances this near 0 or 1 are those.
TOLERANCE = 1e-7
MAX_OPEN = 3_000


def by_ticket(items: Iterable[object], seed: int) -> Codes:
    """The items in the order of their tickets. A ticket is the SHA-256 of the seed, a colon and the item's name."""
    return np.argsort([sha256(f"{seed}:{item}".encode(errors="backslashreplace")).hexdigest() for item in items])


def swiss_chances(expected: Floats, low: Floats, high: Floats, places: int) -> Floats:
    """Items whose interval holds the K-th expected rank share what those before it leave (Heyard et al. 2022).

    Each interval must hold its own expected rank.
    """
    line = np.sort(expected)[places - 1]
    is_sure, is_drawn = high < line, (low <= line) & (line <= high)
    return np.asarray(is_sure + is_drawn * (places - is_sure.sum()) / is_drawn.sum())


def worst_tops(chance: Floats, low: Floats, high: Floats, places: int) -> list[Mask]:
    """Tops that the intervals allow, among which is the one with the least total chance.

    An item is surely above another if its interval ends before the other's begins. Take the items by where theirs end.
    If the i-th is the first that a top lacks, the top holds those before it, and the rest are not surely below it.
    """
    by_end, by_chance, tops = np.argsort(high, kind="stable"), np.argsort(chance, kind="stable"), []
    place = np.argsort(by_end)
    for first in range(min(places + 1, len(chance))):
        top = place < first
        is_open = (place > first) & (low <= high[by_end[first]])
        top[by_chance[is_open[by_chance]][: places - first]] = True
        if top.sum() == places:
            tops.append(top)
    return tops or [np.ones(len(chance), dtype=bool)]


def maximin_chances(low: Floats, high: Floats, places: int) -> tuple[Floats, float]:
    """The chances that select most of the true top in the worst case, and how many (Goldberg, Fanti and Shah 2025).

        maximise v   subject to   Σ_{i ∈ T} p_i ≥ v for each top T that the intervals allow,   Σ p_i = K,   0 ≤ p ≤ 1

    Rows are added as they are broken. Items that are surely above and below the same numbers of others share one p.
    """
    above, below = len(low) - np.searchsorted(np.sort(low), high, "right"), np.searchsorted(np.sort(high), low)
    chance = 1.0 * (above >= len(low) - places)
    if (is_open := (chance == 0) & (below < places)).any():
        if is_open.sum() > MAX_OPEN:
            raise TooLargeError(
                f"The maximin lottery takes at most {MAX_OPEN:,} items that may or may not belong in the top, "
                f"not {is_open.sum():,}. The swiss lottery has no such limit."
            )
        left = places - int(chance.sum())
        chance[is_open] = _cutting_planes(low[is_open], high[is_open], left, (above * len(low) + below)[is_open])
    return chance, min(float(chance @ top) for top in worst_tops(chance, low, high, places))


def _cutting_planes(low: Floats, high: Floats, places: int, kinds: Codes) -> Floats:
    _, first, kind = np.unique(kinds, return_index=True, return_inverse=True)
    count, highs = len(first), new_highs(presolve="off", primal_feasibility_tolerance=TOLERANCE / 100)
    total = csr_array(np.r_[np.bincount(kind), 0][np.newaxis].astype(float))
    load(highs, np.r_[np.zeros(count), -1], (0, np.r_[np.ones(count), places]), total, (places, places))
    # Some optimum gives no interval more than one that begins and ends sooner. Saying so spares most of the rounds.
    is_sooner = (low[first, np.newaxis] <= low[first]) & (high[first, np.newaxis] <= high[first])
    np.fill_diagonal(is_sooner, False)
    is_implied = is_sooner.astype(np.float32) @ is_sooner.astype(np.float32) > 0
    pairs = np.argwhere(is_sooner & ~is_implied).astype(np.int32)
    zeros, signs = np.zeros(len(pairs)), np.tile([1.0, -1.0], len(pairs))
    highs.addRows(len(pairs), zeros, zeros + np.inf, pairs.size, np.arange(0, pairs.size, 2), pairs.ravel(), signs)

    def solved() -> tuple[Floats, float]:
        while True:
            highs.run()
            if highs.getModelStatus() != highspy.HighsModelStatus.kOptimal:
                raise SolverError("The chances of the maximin lottery could not be found.")
            *shared, value = highs.getSolution().col_value
            chance = np.clip(shared, 0, 1)[kind]
            working("Finding the chances: at most %.3f of %d", value, places)
            tops = np.array(worst_tops(chance, low, high, places))
            if not (is_broken := (worth := tops @ chance) < value - TOLERANCE).any():
                return chance, float(worth.min())
            rows = csr_array(
                [[*np.bincount(kind, top, count), -1] for top in tops[np.argsort(worth)[: min(is_broken.sum(), 10)]]]
            )
            zeros = np.zeros(rows.shape[0])
            highs.addRows(len(zeros), zeros, zeros + np.inf, rows.nnz, rows.indptr[:-1], rows.indices, rows.data)

    # Many chances may be as good in the worst case. Of those, take the ones that lean most toward the better intervals.
    highs.changeColBounds(count, value := solved()[1], value)
    highs.changeColsCost(count, np.arange(count), np.bincount(kind, low + high) / max(np.abs(high).max(), 1))
    return _in_order(solved()[0], low[first][kind], high[first][kind])


def _in_order(chance: Floats, low: Floats, high: Floats) -> Floats:
    """No draw may take an item and leave one that is surely above it. Passing chance up to that one loses nothing."""
    chance = np.where(np.abs(chance - chance.round()) < TOLERANCE, chance.round(), chance)
    kinds = np.unique(np.c_[high, low], axis=0)
    members = [(high == end) & (low == start) for end, start in kinds]
    for giver in range(len(kinds))[::-1]:
        for taker in np.flatnonzero(kinds[:, 0] < kinds[giver, 1]):
            if not (held := chance[members[giver]].sum()):
                break
            if (wanted := (1 - chance[members[taker]]).sum()) > 0:
                chance[members[taker]] += min(held, wanted) / members[taker].sum()
                chance[members[giver]] = max(held - wanted, 0) / members[giver].sum()
    return np.where(np.abs(chance - chance.round()) < TOLERANCE, chance.round(), chance)


def drawn(chance: Floats, order: Codes, places: int, seed: int) -> Mask:
    """Exactly so many items, each with its chance. ``order`` is that of the tickets.

    If all that are in the draw have the same chance, the first tickets win. Otherwise their chances are laid end to
    end, and those win on which one of u, u + 1, u + 2, ... falls (Madow 1949). u comes from the seed's own SHA-256.
    """
    selected: Mask = chance == 1
    pool = order[(chance[order] > 0) & (chance[order] < 1)]
    left = places - int(selected.sum())
    if not len(pool) or np.ptp(chance[pool]) < TOLERANCE:
        selected[pool[:left]] = True
        return selected
    ends = list(accumulate(map(Fraction, chance[pool].tolist())))
    start = Fraction(int(sha256(str(seed).encode()).hexdigest(), 16), 2**256)
    selected[pool[[bisect(ends, (start + step) * ends[-1] / left) for step in range(left)]]] = True
    return selected
