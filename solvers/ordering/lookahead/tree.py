"""The tree: the open branches of least bound are split a batch at a time, on all cores.

A branch's children hang only on it and on what was known before its batch, so the cores' timing changes nothing.
"""

import heapq
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from rankopt.arrays import Codes, Floats, Mask
from rankopt.solvers.lanes import LANES
from rankopt.solvers.ordering.lookahead.cycle_rows import Arcs, CycleRows, Singles
from rankopt.solvers.ordering.lookahead.probing import FREE, Fixed, implied_order, probed, tightened
from rankopt.solvers.ordering.problem import OrderingProblem

TRIED = LANES // 2
BATCH, ROOT_ROUNDS = 32, 100
#: So many branches of a batch go straight on to their more nearly whole child. Such dives end near good orders.
DIVES = 8
MOST_THREADS = 8
#: By whether every pair has an arc: the steps of a trial, and what a unit of bound is worth beside one of movement.
#: On sparse arcs the LP has so many optima that early splits raise no bound. Those that move its answer most do best.
TRIAL_STEPS, WORTH_OF_BOUND = {True: 60, False: 100}, {True: 1000.0, False: 25.0}
#: What is left, after each batch, of the memory of earlier trials.
FADING = 0.95
#: The first splits matter most. They get so many rounds of cuts and of trials, which halves every second level.
CARE = 64
#: Once the open branches hold so many columns in all, some 300 MB, the search goes depth first, which adds no more.
MOST_HELD = 15_000_000


class Branch(NamedTuple):
    """The orders that agree with the ``fixed`` columns, a bound on their cost, and where their LP stands."""

    bound: float
    fixed: Fixed
    z: Singles
    rows: CycleRows
    price: Singles
    depth: int = 0


class Split(NamedTuple):
    """A branch's children, or else its one order as values of the columns; and what its trials showed."""

    children: list[Branch]
    leaf: Singles | None = None
    tried: Codes | None = None
    effect: Floats | None = None  #: of fixing each tried column at 0 and at 1, for each unit that it moves


class LookaheadTree:
    """For a problem without side rows or ties. Pairs without one of the ``arcs`` must have no margin."""

    def __init__(self, problem: OrderingProblem, arcs: Mask) -> None:
        tail, head = (np.ascontiguousarray(ends) for ends in np.nonzero(arcs))
        is_forced, size = problem.forced[tail, head], problem.size
        cost = problem.margin[tail, head].clip(min=0) * ~is_forced / problem.unit
        self.arcs = Arcs(size, tail, head, cost, 2 * len(cost) == size * (size - 1))
        self._floor, self._unit = problem.pair_floor, problem.unit
        no_rows = CycleRows(np.zeros(1, np.uint32), np.zeros(0, np.uint16))
        fixed, z = np.where(is_forced, 0, FREE).astype(np.int8), np.zeros(len(cost), np.float32)
        self._open, self._made = [(0.0, 0, Branch(0.0, fixed, z, no_rows, z[:0]))], 0
        self._deep: list[Branch] = []
        self._effect, self._trials = np.zeros((len(cost), 2)), np.zeros(len(cost))
        #: A branch whose bound is above this holds nothing that is wanted. The caller lowers it as orders are found.
        self.cutoff = np.inf
        self.nodes, self.work, self._root_doubt = 0, 0, 0.0

    @property
    def bound(self) -> float:
        """No order within the cutoff costs less than this, but for those that were handed over."""
        bounds = [branch.bound for branch in self._deep] + [bound for bound, *_ in self._open[:1]]
        return self._floor + self._unit * min(bounds, default=np.inf)

    def batches(self) -> Iterator[list[Singles]]:
        """Search until no branch is open. Each batch yields answers of LPs to round, and among them every leaf."""
        with ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_THREADS)) as pool:
            while batch := self._next_batch(cutoff := (self.cutoff - self._floor) / self._unit):
                count, seeds = len(batch), range(self.nodes, self.nodes + len(batch))
                splits = list(pool.map(self._split, batch, seeds, [cutoff] * count, [self._promise()] * count))
                self._learn(splits)
                self.nodes += count
                self.work += sum(len(each.rows.link) for each in batch) * TRIAL_STEPS[self.arcs.is_complete] // 8
                answers = [split.leaf for split in splits if split.leaf is not None]
                for number, (branch, split) in enumerate(zip(batch, splits, strict=True)):
                    children = sorted(split.children, key=_doubt)
                    if number < DIVES:
                        self._deep += children[:1]
                        answers += [branch.z] if not children and _doubt(branch) < 0.5 * self._root_doubt else []
                    self._keep(children[number < DIVES :])
                self._root_doubt = self._root_doubt or max(map(_doubt, splits[0].children), default=0.0)
                yield answers

    def _next_batch(self, cutoff: float) -> list[Branch]:
        batch: list[Branch] = []
        while len(batch) < BATCH and (self._deep or self._open):
            branch = self._deep.pop() if self._deep else heapq.heappop(self._open)[-1]
            if branch.bound <= cutoff:
                batch.append(branch)
        return batch

    def _keep(self, branches: list[Branch]) -> None:
        if len(self._open) * len(self.arcs.cost) > MOST_HELD:
            self._deep += branches
            return
        for branch in branches:
            self._made += 1
            heapq.heappush(self._open, (branch.bound, self._made, branch))

    def _promise(self) -> Floats:
        """For each column, the product of its mean effects so far. The mean of all columns counts as one trial."""
        usual = (self._effect.sum(axis=0) + 1e-3) / (self._trials.sum() + 1e-3)
        return np.asarray((self._effect + usual).prod(axis=1) / (self._trials + 1) ** 2)

    def _learn(self, splits: list[Split]) -> None:
        self._effect *= FADING
        self._trials *= FADING
        for split in splits:
            if split.tried is not None and split.effect is not None:
                self._effect[split.tried] += split.effect
                self._trials[split.tried] += 1

    def _split(self, branch: Branch, seed: int, cutoff: float, promise: Floats) -> Split:
        arcs, (bound, fixed, z, rows, price, depth) = self.arcs, branch
        care = max(CARE >> (depth // 2), 1)
        for _ in range(care if depth else ROOT_ROUNDS):
            found, z, rows, price = tightened(arcs, fixed, z, rows, price, cutoff, seed)
            if (bound := max(bound, found)) > cutoff:
                return Split([])
        if (before := implied_order(arcs, fixed)).trace():
            return Split([])
        if not len(free := np.flatnonzero(fixed == FREE)):
            return Split([], fixed.astype(np.float32))

        doubt = (z[free] * (1 - z[free]) + 1e-9) ** 0.7 * promise[free]
        care = min(care, -(-len(free) // TRIED))
        tried = free[np.argsort(-doubt, kind="stable")].take(np.arange(care * TRIED), mode="wrap")
        steps = TRIAL_STEPS[arcs.is_complete]
        trials = [probed(arcs, fixed, before, each, z, rows, price, steps) for each in tried.reshape(care, -1)]
        bounds, moved, lane_z, lane_price = trials[0] if care == 1 else map(np.hstack, zip(*trials, strict=True))
        effect = (moved + WORTH_OF_BOUND[arcs.is_complete] * np.maximum(bounds - bound, 0) + 1e-6).reshape(-1, 2)
        merit, is_cut_off = effect[:, 0] * effect[:, 1], (bounds > cutoff).reshape(-1, 2)
        distance = np.clip(z[tried], 0.05, 0.95)
        effect /= np.array([distance, 1 - distance]).T
        if is_cut_off.any():  # such a column is fixed at its other value, and no split is needed
            if is_cut_off.all(axis=1).any():
                return Split([], None, tried, effect)
            is_settled = is_cut_off.any(axis=1)
            fixed[tried[is_settled]], merit = is_cut_off[is_settled, 0], merit * is_settled

        best, children = merit.argmax(), []
        for value in (0, 1):
            if not is_cut_off[best, value]:
                lane, own = 2 * best + value, fixed.copy()
                own[tried[best]] = value
                start = lane_z[:, lane].copy(), rows, lane_price[:, lane].copy()
                children.append(Branch(max(bound, bounds[lane]), own, *start, depth + 1))
        return Split(children, None, tried, effect)


def _doubt(branch: Branch) -> float:
    return float(branch.z @ (1 - branch.z))


def warm_up() -> None:
    """Compile, or load what was compiled before."""
    cycle = np.roll(np.eye(3), 1, axis=1)
    tree = LookaheadTree(OrderingProblem(cycle.T, cycle < 0), cycle > 0)
    # Not through the pool, whose threads the end of the program would wait for.
    tree._split(tree._next_batch(np.inf)[0], 0, np.inf, tree._promise())
