"""Long passes over arrays, shared among the cores. numpy and our compiled loops release the interpreter's lock."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from threading import current_thread
from typing import TypeVar

Part = TypeVar("Part")
Result = TypeVar("Result")

#: Beyond this many, memory is the limit and not the cores.
MOST_THREADS = 8
_NAME = "rankopt-pass"


def on_threads(work: Callable[[Part], Result], parts: Sequence[Part]) -> Iterator[Result]:
    """Each part's result, in the order of the parts, so that a sum of them is the same on any number of cores."""
    if len(parts) < 2 or current_thread().name.startswith(_NAME):  # a worker must not wait for the other workers
        return map(work, parts)
    try:
        return _pool(os.getpid()).map(work, parts)
    except RuntimeError:  # pools take no work once the main thread has returned, though a server's threads go on
        return map(work, parts)


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process, since a fork copies no threads. Starting them anew would cost as much as a short pass."""
    return ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_THREADS), _NAME)


def slices(length: int, size: int) -> list[slice]:
    """Consecutive slices of at most this size."""
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]
