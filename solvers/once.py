"""A value that is found when it is first asked for."""

from collections.abc import Callable
from typing import TypeVar

Value = TypeVar("Value")


def once(find: Callable[[], Value]) -> Callable[[], Value]:
    """Like ``functools.cache``, whose wrapper of a local function cannot pass to another process with a fit."""
    found: list[Value] = []

    def value() -> Value:
        if not found:
            found.append(find())
        return found[0]

    return value
