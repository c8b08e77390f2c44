"""numba, as every compiled loop here wants it."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Compile on first use, release the interpreter's lock, and keep the result on disk where that can be written.

    There is no fastmath: it turns sparse loops into vector gathers, which are slower on many processors.
    """
    try:
        return cast(Function, numba.njit(cache=True, nogil=True)(function))
    except RuntimeError:  # numba's way to say that it found no folder for its cache
        return cast(Function, numba.njit(nogil=True)(function))
