"""The rows of the cycle LP, and the search for violated ones.

Column j is 1 if the order reverses arc j. *Link* 2j is that arc and link 2j + 1 its reverse, so the LP gives up a link
to the degree z_j or 1 − z_j. A row lists the links of a cycle, and says that they are given up by at least 1 in all.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rankopt.arrays import Codes, Floats
from rankopt.solvers.compiling import compiled
from rankopt.solvers.lanes import LANES, load, spread, store, where

Singles = NDArray[np.float32]

#: Each link of a path costs up to twice this much more, at random, so that short cycles and varied ones are found.
TOLL = 0.003
#: A row is added if it is missed by the first, and dropped if it has no price and more slack than the second.
VIOLATION, SLACK = 0.04, 0.03
FAR = 9.0


class Arcs(NamedTuple):
    """The columns: what it costs to reverse each arc among ``size`` things."""

    size: int
    tail: Codes
    head: Codes
    cost: Floats
    #: Every pair has an arc. Then each cycle's row follows from those of triangles.
    is_complete: bool


class CycleRows(NamedTuple):
    starts: NDArray[np.uint32]
    link: NDArray[np.uint16]


@compiled
def renewed(arcs: Arcs, rows: CycleRows, price: Singles, z: Singles) -> tuple[CycleRows, Singles]:
    """The rows that still matter, and a violated cycle through each link that has one; with their prices."""
    given_up = np.zeros(2 * len(z), dtype=np.float32)
    for j in range(len(z)):
        given_up[2 * j], given_up[2 * j + 1] = z[j], 1 - z[j]
    starts = np.zeros(len(price) + len(given_up) + 1, dtype=np.uint32)
    link = np.zeros(len(rows.link) + 20 * len(given_up) + arcs.size, dtype=np.uint16)
    new_price, count, known = np.zeros(len(starts), dtype=np.float32), 0, {0}
    for row in range(len(price)):
        end = np.int64(starts[count])
        for k in range(rows.starts[row], rows.starts[row + 1]):
            link[end] = rows.link[k]
            end += 1
        total, fingerprint = _summed(link[starts[count] : end], given_up)
        if price[row] > 0 or total < 1 + SLACK:
            known.add(fingerprint)
            new_price[count], starts[count + 1], count = price[row], end, count + 1

    distance, via, link_from = _shortest_paths(arcs, given_up)
    for first in range(len(given_up)):
        j, end = first // 2, np.int64(starts[count])
        target, here = (arcs.head[j], arcs.tail[j]) if first % 2 else (arcs.tail[j], arcs.head[j])
        if given_up[first] + distance[here, target] >= 1 or end + arcs.size > len(link):
            continue
        link[end] = first
        end += 1
        while here != target and end - starts[count] < arcs.size:
            onward = target if arcs.is_complete and end - starts[count] == 2 else via[here, target]
            link[end], here, end = link_from[here, onward], onward, end + 1
        total, fingerprint = _summed(link[starts[count] : end], given_up)
        if here == target and total < 1 - VIOLATION and fingerprint not in known:
            known.add(fingerprint)
            starts[count + 1], count = end, count + 1
    return _by_length(CycleRows(starts[: count + 1], link), new_price)


@compiled
def _summed(links: NDArray[np.uint16], given_up: Singles) -> tuple[float, int]:
    """How far these links are given up, and a number that tells their cycle from others."""
    total, fingerprint = 0.0, 0
    for link in links:
        total += given_up[link]
        fingerprint += (int(link) + 77) ** 5 * 2654435761 >> 7
    return total, fingerprint


@compiled
def _shortest_paths(arcs: Arcs, given_up: Singles) -> tuple[Singles, NDArray[np.int32], NDArray[np.uint16]]:
    """Floyd and Warshall's method: by pair, the distance, the next thing on the way, and the link between them.

    Among complete arcs it looks only for paths of two links.
    """
    size, width = arcs.size, -(-arcs.size // LANES) * LANES
    distance, via = np.full((size, width), FAR, dtype=np.float32), np.zeros((size, width), dtype=np.int32)
    link_from = np.zeros((size, size), dtype=np.uint16)
    for link in range(len(given_up)):
        j = link // 2
        one, other = (arcs.head[j], arcs.tail[j]) if link % 2 else (arcs.tail[j], arcs.head[j])
        distance[one, other] = given_up[link] + TOLL * (1 + np.random.random())
        via[one, other], link_from[one, other] = other, link
    legs = distance.copy() if arcs.is_complete else distance
    for middle in range(size):
        for one in range(size):
            if legs[one, middle] >= 1:
                continue
            first_leg, onward = spread(legs[one, middle]), spread(middle if arcs.is_complete else via[one, middle])
            for start in range(0, width, LANES):
                at = one * width + start
                through, direct = first_leg + load(legs, middle * width + start), load(distance, at)
                store(distance, at, min(through, direct))
                store(via, at, where(through < direct, onward, load(via, at)))
    return distance, via, link_from


@compiled
def _by_length(rows: CycleRows, price: Singles) -> tuple[CycleRows, Singles]:
    """The same rows, the shortest first, so that the processor foresees where the loop over each one ends."""
    count, length, done = len(rows.starts) - 1, 0, 0
    starts, link = np.zeros(count + 1, dtype=np.uint32), np.zeros(np.int64(rows.starts[count]), dtype=np.uint16)
    sorted_price = np.zeros(count, dtype=np.float32)
    while done < count:
        length += 1
        for row in range(count):
            if rows.starts[row] + length == rows.starts[row + 1]:
                for k in range(length):
                    link[starts[done] + k] = rows.link[rows.starts[row] + k]
                sorted_price[done], starts[done + 1], done = price[row], starts[done] + length, done + 1
    return CycleRows(starts, link), sorted_price
