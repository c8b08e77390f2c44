"""Checks on the data and the options that users give to models."""

import math
from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction
from numbers import Integral, Real
from typing import Any

import numpy as np

from rankopt.errors import InputError, listed, quoted
from rankopt.instances import Instance


def checked_instance(data: object) -> Instance:
    """The data, unless it is still a file or a table."""
    if not isinstance(data, Instance):
        raise InputError(f"This takes Ratings, Ballots or Comparisons, not {type(data).__name__}. See rankopt.read.")
    return data


def number(value: object, name: str, *, least: float = 0.0, most: float = math.inf) -> float:
    """A finite number within limits. ``name`` begins the error's sentence."""
    if not isinstance(value, Real) or not math.isfinite(value) or not least <= float(value) <= most:
        raise InputError(f"{name} must be a finite number{_limits(least, most)}, not {quoted(value)}.")
    return float(value)


def whole_number(value: object, name: str, *, least: int = 0, most: float = math.inf) -> int:
    """A whole number within limits. ``name`` begins the error's sentence."""
    if not isinstance(value, Integral) or not least <= int(value) <= most:
        raise InputError(f"{name} must be a whole number{_limits(least, most)}, not {quoted(value)}.")
    return int(value)


def fraction(value: object, name: str) -> Fraction:
    """A number from 0 to 1 as it was meant: 0.29 is 29/100, though its float times 100 is below 29."""
    share = number(value, name, most=1)
    simple = Fraction(share).limit_denominator(10**6)
    return simple if abs(simple - share) <= 1e-15 else Fraction(share)


def switch(value: object, name: str) -> bool:
    """True or False, and nothing that only looks like one. ``name`` begins the error's sentence."""
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be True or False, not {quoted(value)}.")
    return bool(value)


def one_of(value: object, name: str, choices: tuple[str, ...]) -> None:
    """Refuse a value that is given and is none of the choices."""
    if value is not None and (not isinstance(value, str) or value not in choices):
        raise InputError(f"{name} must be one of {listed(choices, 20)}, not {quoted(value)}.")


def listed_option(value: Any, name: str, *, single: Callable[[Any], bool] = lambda _: False) -> list[Any]:
    """An option that holds any number of things, as a list. None is none, and ``single`` tells a lone one."""
    if value is None or single(value):
        return [] if value is None else [value]
    if isinstance(value, str | Mapping) or not isinstance(value, Iterable):
        raise InputError(f"{name} takes a list, not {quoted(value)}.")
    return list(value)


def score_bounds(bounds: tuple[float | None, float | None] | None) -> tuple[float, float]:
    """The lowest and highest score allowed, infinite where a side is open."""
    if bounds is not None and (not isinstance(bounds, tuple | list) or len(bounds) != 2):
        raise InputError("The bounds are two numbers: the lowest and the highest score allowed.")
    low, high = (None, None) if bounds is None else bounds
    low = -math.inf if low is None or low == -math.inf else number(low, "The lower bound", least=-math.inf)
    high = math.inf if high is None or high == math.inf else number(high, "The upper bound", least=-math.inf)
    if low > high:
        raise InputError(f"The lower bound, {low:g}, is above the upper bound, {high:g}.")
    return low, high


def _limits(least: float, most: float) -> str:
    if math.isinf(most):
        return "" if math.isinf(least) else f" of at least {least:,g}"
    return f" from {least:,g} to {most:,g}"
