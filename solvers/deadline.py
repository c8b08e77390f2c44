"""The end of work that has no best so far to hand back, such as counting pairs or one integral.

A search asks its :class:`TimeBudget` whether to go on. Other long work is too deep to be handed one, so it calls
:func:`working` between its steps, which raises once the limit of the whole call is well past.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from threading import Thread
from time import perf_counter
from typing import TypeVar

from rankopt.progress import progress
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.child import OutOfTimeError

__all__ = [
    "LAST_SECONDS",
    "OutOfTimeError",
    "holding",
    "keep_time",
    "on_a_thread",
    "share",
    "unless_spent",
    "waited_for",
    "working",
]

Result = TypeVar("Result")

#: Work that finds the time up gets so many seconds more. Small work thus always ends, even at a limit of 0.
LAST_SECONDS = 0.5


@dataclass
class _Held:
    budget: TimeBudget
    keeps_limit: bool
    #: When the work first found the time up.
    noticed: float | None = None

    @property
    def is_overdue(self) -> bool:
        if not (self.budget.interrupted or (self.keeps_limit and self.budget.seconds_left == 0)):
            return False
        if self.noticed is None:
            self.noticed = perf_counter()
        return perf_counter() - self.noticed >= LAST_SECONDS


_held = ContextVar[tuple[_Held, ...]]("held", default=())


@contextmanager
def holding(budget: TimeBudget) -> Iterator[TimeBudget]:
    """Within this, :func:`working` ends the work at this budget's limit, or once Ctrl-C has spent it.

    Only the outermost call's limit is kept so. One within it is a share, and to pass that is better than no result.
    """
    outer = _held.get()
    token = _held.set((*outer, _Held(budget, not outer)))
    try:
        yield budget
    except OutOfTimeError:
        if budget.interrupted:
            raise KeyboardInterrupt from None
        raise
    finally:
        _held.reset(token)


def share(budget: TimeBudget, parts: float = 1) -> float | None:
    """The time limit for one of so many parts of the work that is left. None if there is no limit."""
    return None if budget.time_limit is None else budget.seconds_left / parts


def keep_time(doing: str) -> None:
    """Raise :class:`OutOfTimeError` if the work is overdue. ``doing`` says what it was, as in "counting pairs"."""
    if any(each.is_overdue for each in _held.get()):
        raise OutOfTimeError(f"The time ran out while {doing}. Raise --time-limit.")


def working(message: str, *figures: object) -> None:
    """Tell how far the work has come, as in "Counting pairs: %d%%", and end it if it is overdue."""
    keep_time(message[0].lower() + message[1:].partition(":")[0])
    progress.info(message, *figures)


def on_a_thread(work: Callable[[], Result]) -> Future[Result]:
    """Begin work that nothing need wait for, not even the end of the program."""
    future: Future[Result] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    Thread(target=run, daemon=True).start()
    return future


def waited_for(work: Callable[[], Result], doing: str) -> Result:
    """The result of one long step that releases the interpreter's lock. If it is overdue, it is left to end unseen."""
    future = on_a_thread(work)
    while not wait([future], timeout=0.05).done:
        keep_time(doing)
    return future.result()


def unless_spent(work: Callable[[], Result], budget: TimeBudget) -> Result | None:
    """The same for a step that the caller can do without: None if this budget is spent first."""
    if budget.spent:
        return None
    future = on_a_thread(work)
    while not wait([future], timeout=0.05).done:
        if budget.spent:
            return None
    return future.result()
