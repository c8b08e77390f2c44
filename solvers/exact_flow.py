"""Routing excess through a network in Python's integers, which neither round nor overflow."""

from collections import deque
from collections.abc import Iterable

from rankopt.solvers.budget import TimeBudget


class ExactFlow:
    """Dinic's method. Arc 2k runs along edge k and arc 2k + 1 against it; ``room`` is what each can still take."""

    def __init__(self, size: int, edges: Iterable[tuple[int, int, int, int]]) -> None:
        """Each edge is its tail, its head, its room forward and its room backward."""
        self.leaving: list[list[int]] = [[] for _ in range(size)]
        self.head: list[int] = []
        self.room: list[int] = []
        for tail, head, forward, backward in edges:
            self.leaving[tail].append(len(self.head))
            self.leaving[head].append(len(self.head) + 1)
            self.head += head, tail
            self.room += forward, backward

    def route(self, excess: list[int], budget: TimeBudget) -> set[int]:
        """Move excess to the nodes that lack it, in place. Returns the nodes within reach of any that is left."""
        while True:
            level = self._levels(excess)
            if budget.spent or not any(excess[node] < 0 for node in level):
                return set(level)
            tried = dict.fromkeys(level, 0)
            for source in level:
                while excess[source] > 0 and (path := self._path(source, excess, level, tried)):
                    sink = self.head[path[-1]]
                    amount = min(excess[source], -excess[sink], *(self.room[arc] for arc in path))
                    excess[source], excess[sink] = excess[source] - amount, excess[sink] + amount
                    for arc in path:
                        self.room[arc] -= amount
                        self.room[arc ^ 1] += amount

    def _levels(self, excess: list[int]) -> dict[int, int]:
        level = {node: 0 for node, own in enumerate(excess) if own > 0}
        waiting = deque(level)
        while waiting:
            node = waiting.popleft()
            for arc in self.leaving[node]:
                if self.room[arc] and self.head[arc] not in level:
                    level[self.head[arc]] = level[node] + 1
                    waiting.append(self.head[arc])
        return level

    def _path(self, source: int, excess: list[int], level: dict[int, int], tried: dict[int, int]) -> list[int]:
        """Arcs down the levels to a node that lacks flow, or none. An arc that led nowhere is not tried again."""
        path: list[int] = []
        node = source
        while excess[node] >= 0:
            if tried[node] == len(self.leaving[node]):
                if not path:
                    break
                node = self.head[path.pop() ^ 1]
                tried[node] += 1
            elif self.room[arc := self.leaving[node][tried[node]]] and level.get(self.head[arc]) == level[node] + 1:
                path.append(arc)
                node = self.head[arc]
            else:
                tried[node] += 1
        return path
