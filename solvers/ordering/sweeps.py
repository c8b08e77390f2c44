"""Insertions, compiled: one pass along the order finds the best places of sixteen things at once.

With noise added to the cost of each place, the same pass is a step of simulated annealing: the least of
cost − heat · Gumbel noise falls on each place with odds exp(−cost / heat).
"""

import numpy as np
from numpy.typing import NDArray

from rankopt.arrays import Floats
from rankopt.solvers.compiling import compiled, inlined
from rankopt.solvers.lanes import LANES, load, spread, store, where

Whole = NDArray[np.int32]

#: No thing's margins add up to more than the first, and no noise passes the second, so that 32 bits hold their sum.
LARGEST_SUM, LOUDEST = 2**24, 15.0
#: Each pass takes its noise from one of so many starting points in a table.
NOISE_STARTS = 1024


def in_blocks(margin: Floats) -> tuple[Whole, float]:
    """The margins as whole numbers, and the factor that made them so.

    Row b holds, for each thing in turn, the margins over it of the things b · LANES, b · LANES + 1, ...
    """
    size, count = len(margin), -(-len(margin) // LANES)
    exponent = np.floor(np.log2(LARGEST_SUM) - np.log2(np.abs(margin).sum(axis=1).max() or 1))
    factor = 2.0 ** min(exponent, 1000)
    # A load that straddles two cache lines takes twice as long, so the blocks begin where a line does.
    room = np.zeros((count * size + 1) * LANES, dtype=np.int32)
    blocks = room[-room.ctypes.data // 4 % LANES :][: count * size * LANES].reshape(count, size, LANES)
    for number, block in enumerate(blocks):
        own = margin[number * LANES : (number + 1) * LANES]
        block[:, : len(own)] = np.rint(factor * own.T)
    return blocks.reshape(count, -1), float(factor)


@compiled
def gumbel_noise(size: int) -> Floats:
    """Enough noise for sweeps over so many things."""
    noise = np.empty(size + NOISE_STARTS + LANES)
    for k in range(len(noise)):
        noise[k] = min(np.random.gumbel(0.0, 1.0), LOUDEST)
    return noise


@compiled
def anneal(blocks: Whole, order: Whole, heats: Floats, gumbel: Floats, descends: bool) -> tuple[int, int]:
    """Make a sweep at each heat, and then descend to a local optimum. Returns its cost and the sweeps made.

    The cost is the margins that the order goes against, less those that it keeps.
    """
    position, noise = np.empty_like(order), np.empty(len(gumbel), dtype=np.int32)
    for place in range(len(order)):
        position[order[place]] = place
    costs, notes = np.empty((len(order) + 1) * LANES, dtype=np.int32), np.empty(3 * LANES, dtype=np.int32)
    cost, moves, sweeps = 0, 1, 0
    while sweeps < len(heats) or (descends and (moves or sweeps == len(heats))):
        if sweeps <= len(heats):
            heat = heats[sweeps] if sweeps < len(heats) else 0.0
            for k in range(len(noise)):
                noise[k] = np.int32(-heat * gumbel[k])
        cost, moves = _sweep(blocks, order, position, noise, costs, notes)
        sweeps += 1
    return cost, sweeps


@inlined
def _sweep(blocks: Whole, order: Whole, position: Whole, noise: Whole, costs: Whole, notes: Whole) -> tuple[int, int]:
    """Move each thing to its best slot. Slot k is just before the k-th thing; each thing passed costs its margin."""
    size, cost, moves = len(order), 0, 0
    heres, slots, gains = notes[:LANES], notes[LANES : 2 * LANES], notes[2 * LANES :]
    for number in range(len(blocks)):
        block, start, first = blocks[number], np.random.randint(NOISE_STARTS), number * LANES
        passed, slot, least = spread(0), spread(0), load(noise, start)
        store(costs, 0, least)
        for place in range(size):
            passed = passed + load(block, order[place] * LANES)
            noisy = passed + load(noise, start + place + 1)
            store(costs, (place + 1) * LANES, noisy)
            slot, least = where(noisy < least, spread(place + 1), slot), where(noisy < least, noisy, least)

        things = min(LANES, size - first)
        for lane in range(things):
            heres[lane] = position[first + lane]
            gains[lane] = costs[heres[lane] * LANES + lane]
            cost += gains[lane]
        here, gain = load(heres, 0), load(gains, 0) - least
        store(slots, 0, slot)
        store(gains, 0, gain)
        for lane in range(things):
            old = position[first + lane]
            new = slots[lane] - (slots[lane] > old)
            if gains[lane] <= 0 or new == old:
                continue
            _move(order, position, old, new)
            moves += 1
            # For each other lane, the moved thing may have entered or left the stretch between its place and its slot.
            left_here, left_slot = spread(old) < here, spread(old) < slot
            here, slot = here - left_here, slot - left_slot
            came_here, came_slot = spread(new - 1) < here, spread(new) < slot
            here, slot = here + came_here, slot + came_slot
            gain = gain + load(block, (first + lane) * LANES) * (came_here - left_here - came_slot + left_slot)
            store(slots, 0, slot)
            store(gains, 0, gain)
    return cost, moves


@inlined
def _move(order: Whole, position: Whole, old: int, new: int) -> None:
    thing, step = order[old], 1 if new > old else -1
    for place in range(old, new, step):
        # Unsigned indices spare numba's test for a negative one.
        other = order[np.uint32(place)] = order[np.uint32(place + step)]
        position[np.uint32(other)] = place
    order[new], position[thing] = thing, new
