"""numba, as every compiled loop here wants it."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function, *, regroups_sums: bool = False) -> Function:
    """Compile on first use, release the interpreter's lock, and keep the result on disk where that can be done.

    Regrouping lets dense sums run as vectors. It turns sparse ones into gathers, which are slower on many processors.
    """
    options = {"nogil": True, "fastmath": {"reassoc", "contract"} if regroups_sums else False}
    try:
        dispatcher = numba.njit(cache=True, **options)(function)
    except (RuntimeError, OSError):  # numba found no folder for its cache
        return cast(Function, numba.njit(**options)(function))
    if hasattr(dispatcher, "_cache"):  # with NUMBA_DISABLE_JIT it is the plain function
        dispatcher._cache = _ForgivingCache(dispatcher._cache)
    return cast(Function, dispatcher)


def inlined(function: Function) -> Function:
    """Compile into each compiled caller: for a step so small that passing its arrays would cost more than it does."""
    return cast(Function, numba.njit(inline="always")(function))


class _ForgivingCache:
    """numba's cache of one function, whose faults cost only the time to compile. numba itself lets them all through."""

    def __init__(self, cache: Any) -> None:
        self._cache = cache

    def __getattr__(self, name: str) -> Any:
        return getattr(self._cache, name)

    def load_overload(self, *arguments: Any) -> Any:
        try:
            return self._cache.load_overload(*arguments)
        except Exception:  # a damaged pickle can raise anything
            with suppress(OSError):
                self._cache.flush()  # an empty index, so that what is compiled now can be kept
            return None

    def save_overload(self, *arguments: Any) -> None:
        with suppress(Exception):  # the disk is full or read-only, or the index is still damaged
            self._cache.save_overload(*arguments)
