"""A long search on the cores that the tree leaves idle, whose best order is held in reserve.

It is paced by the clock, so as to end with the time limit, and thus is not repeatable. That is why the tree hears of it
only if the time runs out: a solve that finishes has used counted work alone, and always gives the same order.
"""

import os
import sys
from concurrent.futures import Future
from functools import partial
from importlib import import_module
from threading import Event
from time import perf_counter
from typing import TYPE_CHECKING

import numpy as np

from rankopt.arrays import Codes
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.deadline import on_a_thread
from rankopt.solvers.ordering.insertion import steered_margin
from rankopt.solvers.ordering.problem import OrderingProblem, precedences

if TYPE_CHECKING:
    from rankopt.solvers.ordering.memetic import MemeticSearch

MEMETIC = "rankopt.solvers.ordering.memetic"
#: The seconds that the tree has to itself: longer if numba must first be loaded, which holds up the interpreter.
HEAD_START, COLD_HEAD_START = 0.2, 1.5
#: The first run's effort, in pairs. It is short, gives an order at once, and measures this machine's speed.
FIRST_RUN = 500_000_000
#: Each run is so many times as long as the last, until one takes all the time that is left.
GROWTH = 10
MOST_THREADS = 8


def head_start() -> float:
    return HEAD_START if MEMETIC in sys.modules else COLD_HEAD_START


class Reserve:
    """Begins at once, from positions that meet the side rows. The things in those rows keep their order."""

    def __init__(self, problem: OrderingProblem, position: Codes, budget: TimeBudget) -> None:
        self._problem, self._position, self._budget = problem, position, budget
        self._ended = Event()
        #: By thread, the least cost so far and its order.
        self._best: dict[int, tuple[int, Codes]] = {}
        search = on_a_thread(self._prepared)
        for seed in range(int(np.clip((os.cpu_count() or 1) - 1, 1, MOST_THREADS))):
            on_a_thread(partial(self._run, search, seed))

    @property
    def is_ended(self) -> bool:
        return self._ended.is_set()

    def end(self) -> list[Codes]:
        """Stop, without waiting. Returns each thread's best positions."""
        self._ended.set()
        return [np.argsort(order) for _, order in list(self._best.values())]

    def _prepared(self) -> "MemeticSearch":
        problem, kept = self._problem, self._problem.forced.copy()
        if problem.side is not None:
            touched = problem.side.touched
            kept[np.ix_(touched, touched)] = precedences(self._position[touched])
        memetic = import_module(MEMETIC)
        memetic.warm_up()
        search: MemeticSearch = memetic.MemeticSearch(steered_margin(kept, problem.margin), problem.margin)
        return search

    def _run(self, prepared: "Future[MemeticSearch]", seed: int) -> None:
        search, start = prepared.result(), np.argsort(self._position)
        sweeps, clock = search.sweeps_in(FIRST_RUN), None
        while not (self._ended.is_set() or self._budget.spent):
            began = perf_counter()
            for found in search.run(start, sweeps, seed * 2**32 + sweeps, clock):
                if found is not None and (seed not in self._best or found[0] < self._best[seed][0]):
                    self._best[seed] = found
                if self._ended.is_set():
                    return
            took, left = perf_counter() - began, 0.97 * self._budget.seconds_left
            if left < took:
                return
            # A run that leaves no room for a longer one takes it all.
            seconds = left if left < 5 * GROWTH**2 * took else GROWTH * took
            sweeps, clock = int(sweeps * seconds / took), partial(_share_over, perf_counter(), seconds)


def _share_over(began: float, seconds: float) -> float:
    return (perf_counter() - began) / seconds
