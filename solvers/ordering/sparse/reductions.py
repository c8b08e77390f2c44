"""The reductions for feedback arc sets. Opposite arcs have cancelled already, as margins."""

import heapq
from typing import NamedTuple

import numpy as np

from rankopt.arrays import Codes
from rankopt.solvers import graphs
from rankopt.solvers.compiling import compiled
from rankopt.solvers.ordering.sparse.problem import SparseProblem


def part_numbers(problem: SparseProblem, position: Codes) -> Codes:
    """Number the strongly connected parts so that no margin favours a later one. Else they follow the positions."""
    size, (tail, head, _) = problem.size, problem.arcs()
    nodes = size
    if problem.has_merits:
        # One more node below each level of merit stands for the arcs from that level to all that are lower.
        by_merit = np.argsort(-problem.merit, kind="stable")
        level = np.r_[0, np.cumsum(-np.diff(problem.merit[by_merit]) > problem.rounding)]
        upward = problem.merit[tail] <= problem.merit[head] + problem.rounding
        tail = np.r_[tail[upward], by_merit, size + level[level > 0] - 1]
        head, nodes = np.r_[head[upward], size + level, by_merit[level > 0]], size + int(level[-1]) + 1
    part = graphs.components(nodes, tail, head, strong=True)
    count, between = int(part.max()) + 1, part[tail] != part[head]
    mean_position = np.bincount(part[:size], position, count) / np.bincount(part[:size], minlength=count).clip(min=1)
    part = np.argsort(np.argsort(mean_position, kind="stable")).astype(np.int32)[part]
    follows = graphs.adjacency(count, part[tail[between]], part[head[between]])
    places = _topological_places(follows.indptr.astype(np.int64), follows.indices.astype(np.int64))
    return np.unique(places[part[:size]], return_inverse=True)[1]


def within_parts(problem: SparseProblem, part: Codes) -> SparseProblem:
    """Without the arcs between parts. For a problem without merits."""
    tail, head, margin = problem.arcs()
    inner = part[tail] == part[head]
    return SparseProblem.of_arcs(problem.size, tail[inner], head[inner], margin[inner], problem.rounding)


class Bypass(NamedTuple):
    """Things with one arc in and one out, which have given way to a single arc of the lighter one's weight."""

    #: The regret that every order has beyond the smaller problem's, where a new arc cancelled against an old one.
    regret: float
    things: Codes
    #: For each of them, the other end of its heavier arc, and whether it goes just after that or just before.
    neighbour: Codes
    goes_after: Codes

    def restored(self, position: Codes) -> Codes:
        key = 3 * position
        key[self.things] = key[self.neighbour] + 2 * self.goes_after - 1
        return np.argsort(np.argsort(key, kind="stable"))


def bypassed(problem: SparseProblem, rng: np.random.Generator) -> tuple[SparseProblem, Bypass]:
    """Bypass such things, but no two neighbours at once. That shortens a long path by a third."""
    size, (tail, head, margin) = problem.size, problem.arcs()
    is_chosen = (np.bincount(tail, minlength=size) == 1) & (np.bincount(head, minlength=size) == 1)
    lot, clash = rng.permutation(size), is_chosen[tail] & is_chosen[head]
    is_chosen[np.where(lot[tail] < lot[head], tail, head)[clash]] = False
    into, out_of = (np.flatnonzero(is_chosen[end])[np.argsort(end[is_chosen[end]])] for end in (head, tail))
    stays = ~(is_chosen[tail] | is_chosen[head])
    weight = np.r_[margin[stays], np.minimum(margin[into], margin[out_of])]
    ends = np.r_[tail[stays], tail[into]], np.r_[head[stays], head[out_of]]
    smaller = SparseProblem.of_arcs(size, *ends, weight, problem.rounding)
    goes_after = margin[into] >= margin[out_of]
    neighbour = np.where(goes_after, tail[into], head[out_of])
    return smaller, Bypass(max(weight.sum() - smaller.at_stake, 0) / 2, head[into], neighbour, 1 * goes_after)


@compiled
def _topological_places(starts: Codes, successor: Codes) -> Codes:
    """Each node's place if, of those whose predecessors are all placed, the lowest always comes next."""
    waiting, places = np.zeros(len(starts) - 1, dtype=np.int64), np.zeros(len(starts) - 1, dtype=np.int64)
    for node in successor:
        waiting[node] += 1
    ready = [node for node in range(len(waiting)) if not waiting[node]]
    for place in range(len(places)):
        node = heapq.heappop(ready)
        places[node] = place
        for k in range(starts[node], starts[node + 1]):
            waiting[successor[k]] -= 1
            if not waiting[successor[k]]:
                heapq.heappush(ready, successor[k])
    return places
