"""numba, as every compiled loop here wants it."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function, *, regroups_sums: bool = False) -> Function:
    """Compile on first use, release the interpreter's lock, and keep the result on disk where that can be written.

    Regrouping lets dense sums run as vectors. It turns sparse ones into gathers, which are slower on many processors.
    """
    options = {"nogil": True, "fastmath": {"reassoc", "contract"} if regroups_sums else False}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # numba's way to say that it found no folder for its cache
        return cast(Function, numba.njit(**options)(function))


def inlined(function: Function) -> Function:
    """Compile into each compiled caller: for a step so small that passing its arrays would cost more than it does."""
    return cast(Function, numba.njit(inline="always")(function))
