"""Compiled passes over permutations from 0, one a row. Those with a Fenwick tree take n log n steps."""

import numpy as np

from rankopt.arrays import Codes, Floats
from rankopt.solvers.compiling import compiled


@compiled
def inversion_counts(rows: Codes) -> Codes:
    """For each entry, how many later ones are smaller. Entries may repeat."""
    size = rows.shape[1]
    counts = np.zeros(rows.shape, dtype=np.int64)
    tree = np.zeros(size + 1, dtype=np.int64)
    for row in range(len(rows)):
        tree[:] = 0
        for place in range(size - 1, -1, -1):
            node = rows[row, place]
            while node > 0:
                counts[row, place] += tree[node]
                node -= node & -node
            node = rows[row, place] + 1
            while node <= size:
                tree[node] += 1
                node += node & -node
    return counts


@compiled
def from_inversion_counts(counts: Codes) -> Codes:
    """Each entry is the value that has so many smaller ones left."""
    size, top = counts.shape[1], 1
    while top < size:
        top *= 2
    rows, nodes = np.empty(counts.shape, dtype=np.int64), np.arange(top + 1)
    full, tree = nodes & -nodes, np.empty(top + 1, dtype=np.int64)
    for row in range(len(counts)):
        tree[:] = full
        for place in range(size):
            value, passed, step = 0, counts[row, place], top // 2
            while step:
                here = tree[value + step]
                goes_past = here <= passed
                tree[value + step] -= 1 - goes_past
                passed, value, step = passed - here * goes_past, value + step * goes_past, step // 2
            rows[row, place] = value
    return rows


@compiled
def longest_rising(rows: Codes) -> Codes:
    """The length of each row's longest rising subsequence, by patience sorting."""
    lengths, tops = np.zeros(len(rows), dtype=np.int64), np.empty(rows.shape[1], dtype=np.int64)
    for row in range(len(rows)):
        piles = 0
        for value in rows[row]:
            low, high = 0, piles
            while low < high:
                middle = (low + high) // 2
                low, high = (middle + 1, high) if tops[middle] < value else (low, middle)
            tops[low], piles = value, max(piles, low + 1)
        lengths[row] = piles
    return lengths


@compiled
def cycle_marks(rows: Codes) -> Codes:
    """0 at the largest member of each cycle, and 1 elsewhere."""
    marks = np.zeros(rows.shape, dtype=np.int64)
    for row in range(len(rows)):
        for largest in range(rows.shape[1] - 1, -1, -1):
            member = rows[row, largest]
            while member != largest and not marks[row, largest]:
                marks[row, member], member = 1, rows[row, member]
    return marks


@compiled
def from_cycle_marks(marks: Codes, chance: Floats) -> Codes:
    """From the last down, a marked thing joins the cycle of a later one, picked by its number from 0 to 1."""
    size, rows = marks.shape[1], np.empty(marks.shape, dtype=np.int64)
    for row in range(len(marks)):
        for thing in range(size - 1, -1, -1):
            rows[row, thing] = thing
            if marks[row, thing]:
                host = thing + 1 + int(chance[row, thing] * (size - 1 - thing))
                rows[row, thing], rows[row, host] = rows[row, host], thing
    return rows
