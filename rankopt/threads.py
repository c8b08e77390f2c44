"""Long passes over arrays, shared among the cores. numpy and our compiled loops release the interpreter's lock."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Part = TypeVar("Part")
Result = TypeVar("Result")

#: Long work logs one short line here at level INFO. The command line shows the latest on a terminal.
progress = logging.getLogger("rankopt.progress")
#: Beyond this many, memory is the limit and not the cores.
MOST_THREADS = 8


def on_threads(work: Callable[[Part], Result], parts: Sequence[Part]) -> Iterator[Result]:
    """Each part's result, in the order of the parts, so that a sum of them is the same on any number of cores."""
    if len(parts) < 2:
        yield from map(work, parts)
        return
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_THREADS))
    try:
        yield from pool.map(work, parts)
    finally:
        pool.shutdown(cancel_futures=True)  # so that Ctrl-C need not wait for the rest


def slices(length: int, size: int) -> list[slice]:
    """Consecutive slices of at most this size."""
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]
