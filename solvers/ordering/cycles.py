"""Cutting planes: cycles of precedences that the LP's answer holds too strongly.

No order holds every arc of a cycle, and whatever order the things are put in, each cycle has an arc that points
backward. So it is enough to look for one violated cycle through each backward arc.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from rankopt.arrays import Codes, Floats

VIOLATION = 1e-4
CELLS_AT_A_TIME = 1 << 18
#: The resistance, as a share of a typical cost, that even a spent arc is credited with.
LEAST_RESISTANCE = 0.02


class Cycles(NamedTuple):
    """Arc k runs from ``tail[k]`` to ``head[k]`` and belongs to ``cycle[k]``, which ascends from 0."""

    cycle: Codes
    tail: Codes
    head: Codes


def backward_arcs(before: Floats, order: Codes, least: float) -> tuple[Codes, Codes]:
    """The tails and heads of the arcs that the LP holds to any degree against an order."""
    position = np.argsort(order)
    tail, head = np.nonzero((before > least) & (position[:, np.newaxis] > position))
    return tail, head


def triangles(
    before: Floats, resistance: Floats, tail: Codes, head: Codes, rng: np.random.Generator, least: float
) -> Cycles:
    """For each arc, a violated triangle if it has one.

    Triangles whose other two arcs resist change raise the bound most. A little noise spreads the choice, lest all
    arcs pick the same strong third corner.
    """
    size, into = len(before), np.ascontiguousarray(before.T)
    third, found = np.empty(len(tail), dtype=np.int64), np.empty(len(tail), dtype=bool)
    batch = CELLS_AT_A_TIME // size + 1
    noise = 1 + rng.random((min(batch, len(tail)), size), dtype=np.float32)
    for start in range(0, len(tail), batch):
        u, v = tail[start : start + batch], head[start : start + batch]
        merit = before[v] + into[u]
        merit += (before[u, v] - (2 + least))[:, np.newaxis]
        merit *= np.minimum(resistance[v], resistance[u]) + np.float32(LEAST_RESISTANCE)
        merit *= noise[: len(u)]
        third[start : start + batch] = best = merit.argmax(axis=1)
        found[start : start + batch] = merit[np.arange(len(u)), best] > 0
    return _as_cycles(np.column_stack([tail, head, third])[found], size)


def all_triangles(before: Floats, tail: Codes, head: Codes, least: float) -> Cycles:
    """Every violated triangle through each of a few arcs.

    An arc that is imposed against many margins gives way to no single triangle, so one a round would be slow.
    """
    arc, third = np.nonzero(before[head] + before.T[tail] + before[tail, head, np.newaxis] > 2 + least)
    return _as_cycles(np.column_stack([tail[arc], head[arc], third]), len(before))


def shortest_cycles(before: Floats, resistance: Floats, tail: Codes, head: Codes, least: float) -> Iterator[Cycles]:
    """For each arc, the most violated cycle of any length, a batch at a time.

    Where most pairs have no margin, long cycles over the real arcs make a far smaller LP than triangles would.
    """
    one, other = np.nonzero(before > VIOLATION)
    # An arc's length is how far the LP has given it up. The toll prefers few arcs, and those that resist change.
    toll = VIOLATION / 10 / (1 + resistance[one, other].astype(float) / LEAST_RESISTANCE)
    length = np.maximum(1 - before[one, other].astype(float), 0) + toll
    graph = csr_array((length, (one.astype(np.int32), other.astype(np.int32))), shape=before.shape)
    sources = np.unique(head)
    for batch in np.array_split(sources, len(sources) * len(one) // 20_000_000 + 1):
        distance, previous = dijkstra(graph, indices=batch, return_predecessors=True, limit=1.0)
        u, v = tail[np.isin(head, batch)], head[np.isin(head, batch)]
        violated = distance[np.searchsorted(batch, v), u] < before[u, v] - least
        u, v = u[violated], v[violated]
        cycle, source = np.arange(len(u)), np.searchsorted(batch, v)
        arcs = [(cycle, u, v)]
        while len(cycle):  # walk all the paths back from u to v together
            arcs.append((cycle, previous[source, u], u))
            going = arcs[-1][1] != batch[source]
            cycle, source, u = cycle[going], source[going], arcs[-1][1][going]
        yield _distinct(Cycles(*(np.concatenate(part) for part in zip(*arcs, strict=True))), len(before))


def _as_cycles(corners: Codes, size: int) -> Cycles:
    """The distinct triangles among these."""
    corners = corners[np.unique(np.sort(corners) @ [size * size, size, 1], return_index=True)[1]]
    return Cycles(np.arange(corners.size) // 3, corners.ravel(), np.roll(corners, -1, axis=1).ravel())


def _distinct(found: Cycles, size: int) -> Cycles:
    """Drop the cycles that were found again through another of their arcs."""
    cycle, tail, head = found
    fingerprint = np.bincount(cycle, (np.sin(tail * float(size) + head) * 1e12).round())
    kept = np.flatnonzero(np.isin(cycle, np.unique(fingerprint, return_index=True)[1]))
    kept = kept[np.argsort(cycle[kept], kind="stable")]
    return Cycles(
        np.unique(cycle[kept], return_inverse=True)[1], tail[kept].astype(np.int64), head[kept].astype(np.int64)
    )
