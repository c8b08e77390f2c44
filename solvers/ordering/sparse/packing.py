"""A lower bound from cycles. Every order goes against one arc of each, so cycles that share out the margins add up."""

from collections.abc import Iterator

import numpy as np

from rankopt.arrays import Codes, Floats
from rankopt.solvers.compiling import compiled
from rankopt.solvers.ordering.sparse.problem import SparseProblem

#: For each pass: how many arcs the search for one cycle may look at, and whether all its other arcs must point forward.
#: Short cycles use up the least. And the bound can meet an order's regret only through cycles with one arc backward.
PASSES = [(100, True), *((int(100 * 1.5**k), False) for k in range(14)), (10**9, False)]
#: The arcs that are looked at between two pauses, at most.
SLICE = 10_000_000


def packed(problem: SparseProblem, position: Codes) -> Iterator[tuple[Codes, Floats]]:
    """Yield a thing of each of some cycles, and the weight that was packed there. For a problem without merits."""
    tail, head, margin = problem.arcs()
    by_tail = np.lexsort((position[head], position[tail]))
    ends, left = position[np.array([tail[by_tail], head[by_tail]])].astype(np.int32), margin[by_tail]
    # For searching along the arcs and against them: where each position's arcs start, their numbers, their far ends.
    arc = np.argsort(ends, axis=1, kind="stable").astype(np.int32)
    starts = np.array([np.r_[0, np.bincount(each, minlength=problem.size).cumsum()] for each in ends])
    far = np.take_along_axis(ends[::-1], arc, axis=1)
    backward, order = np.flatnonzero(ends[0] > ends[1]), np.argsort(position)
    backward = backward[np.argsort((ends[0] - ends[1])[backward], kind="stable")]
    for most, is_forward in PASSES:
        backward = backward[left[backward] > 0]
        for batch in np.array_split(backward, len(backward) * min(most, len(left)) // SLICE + 1):
            yield order[ends[0, batch]], _pack(starts, arc, far, ends, left, batch, most, is_forward)


@compiled
def _pack(
    starts: Codes, arc: Codes, far: Codes, ends: Codes, left: Floats, batch: Codes, most: int, is_forward: bool
) -> Floats:
    """Close cycles through each arc of the batch, by a breadth-first search from both its ends, until it is used up."""
    size, weights, search = starts.shape[1] - 1, np.zeros(len(batch)), 0
    # 2 · search + side marks a position that this side of this search has reached, and through which arc.
    mark, through = np.zeros(size, dtype=np.int32), np.zeros(size, dtype=np.int32)
    queue, done, queued = np.zeros((2, size), dtype=np.int32), np.zeros(2, dtype=np.int64), np.zeros(2, dtype=np.int64)
    cycle = np.zeros(size + 2, dtype=np.int32)
    for number, closing in enumerate(batch):
        last, first = ends[0, closing], ends[1, closing]
        while left[closing] > 0:
            search, looked, bridge = search + 1, 0, -1
            queue[0, 0], queue[1, 0], mark[first], mark[last] = first, last, 2 * search, 2 * search + 1
            done[0], done[1], queued[0], queued[1] = 0, 0, 1, 1
            while bridge < 0 and looked < most and done[0] < queued[0] and done[1] < queued[1]:
                side = 0 if queued[0] <= queued[1] else 1
                here = queue[side, done[side]]
                done[side] += 1
                for k in range(starts[side, here], starts[side, here + 1]):
                    there, looked = far[side, k], looked + 1
                    if is_forward and not (first <= there < here if side else here < there <= last):
                        continue
                    if mark[there] == 2 * search + side or left[arc[side, k]] <= 0:
                        continue
                    if mark[there] == 2 * search + 1 - side:
                        bridge = arc[side, k]
                        break
                    mark[there], through[there], queue[side, queued[side]] = 2 * search + side, arc[side, k], there
                    queued[side] += 1
            if bridge < 0:
                break
            cycle[0], cycle[1], length = closing, bridge, 2
            for side in range(2):
                here = ends[side, bridge]
                while here != (last if side else first):
                    cycle[length], here, length = through[here], ends[side, through[here]], length + 1
            weight = np.inf
            for each in cycle[:length]:
                weight = min(weight, left[each])
            for each in cycle[:length]:
                left[each] -= weight
            weights[number] += weight
    return weights
