"""What every benchmark shares: timing, peak memory, and a table of ratios against their targets."""

import math
import multiprocessing
import os
import signal
import sys
import tracemalloc
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from time import perf_counter

from rich.console import Console
from rich.table import Table


@dataclass(frozen=True)
class Ratio:
    """One measurement over another, with the range in which the quotient should lie."""

    name: str
    over: float
    under: float
    unit: str = "s"
    at_least: float = 0
    at_most: float = math.inf

    @property
    def value(self):
        return self.over / self.under

    @property
    def is_met(self):
        return self.at_least <= self.value <= self.at_most


def best_of(repeats, label, work):
    """The least time in seconds that work() takes, and its result."""
    print(f"Timing {label} ...", file=sys.stderr, flush=True)
    best = math.inf
    for _ in range(repeats):
        started = perf_counter()
        result = work()
        best = min(best, perf_counter() - started)
    return best, result


def timed_within(limit, steps, *arguments):
    """Run a peer in a child process: seconds and result, or (infinity, None) if it passes the limit.

    ``steps(*arguments)`` is a generator that yields once when it is ready to be timed, and then its result.
    """
    ours, theirs = multiprocessing.Pipe()
    child = multiprocessing.get_context("forkserver").Process(target=_timed, args=(steps, arguments, theirs))
    child.start()
    theirs.close()
    ours.recv()
    outcome = ours.recv() if ours.poll(limit) else (math.inf, None)
    with suppress(ProcessLookupError):
        os.killpg(child.pid, signal.SIGKILL)
    child.join()
    return outcome


def _timed(steps, arguments, pipe):
    os.setsid()  # so that a solver which the peer starts is stopped with it
    running = steps(*arguments)
    pipe.send(next(running))
    started = perf_counter()
    result = next(running)
    pipe.send((perf_counter() - started, result))


def peak_megabytes(work, make_input, *arguments):
    """The most that work(make_input(*arguments)) has allocated at once, beyond its input, in a fresh process.

    tracemalloc sees the arrays of numpy, scipy and pandas, but not what a compiled solver allocates for itself.
    """
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as child:
        return child.submit(_traced, work, make_input, arguments).result() / 1e6


def report(title, ratios):
    """Print the table, even if a later measurement fails. Returns an exit status: 1 if a target is missed."""
    table, status = Table("Figure", "Measured", "Ratio", "Target", "", title=title), 0
    try:
        for ratio in ratios:
            target = f"at least {ratio.at_least:g}" if ratio.at_least else f"at most {ratio.at_most:g}"
            has_target = ratio.at_least or math.isfinite(ratio.at_most)
            verdict = (target, "met" if ratio.is_met else "MISSED") if has_target else ()
            measured = f"{ratio.over:.4g} / {ratio.under:.4g} {ratio.unit}"
            table.add_row(ratio.name, measured, f"{ratio.value:.2f}", *verdict)
            status |= not ratio.is_met
    finally:
        Console(width=120).print(table)
    return status


def _traced(work, make_input, arguments):
    given = make_input(*arguments)
    tracemalloc.start()
    work(given)
    return tracemalloc.get_traced_memory()[1]
