"""The fields of a certificate, none of which is trusted to be what it should, and exact numbers."""

import math
import re
from collections.abc import Collection, Iterable
from fractions import Fraction
from functools import lru_cache
from typing import Any, TypeAlias

from rankopt.errors import InputError, quoted

Exact: TypeAlias = int | Fraction

#: Longer numbers are refused, since the time to multiply them has no limit.
MAX_DIGITS = 1000
_TOO_LONG = 10**MAX_DIGITS
_FRACTION = re.compile(rf"-?[0-9]{{1,{MAX_DIGITS}}}(/[1-9][0-9]{{0,{MAX_DIGITS}}})?")


class RefusalError(InputError):
    """A certificate does not hold, or cannot be checked."""


def require(condition: object, reason: str) -> None:
    if not condition:
        raise RefusalError(reason)


@lru_cache(maxsize=1 << 16)
def exact(value: float) -> Exact:
    """A float as it was typed: the shortest decimal that reads as it. So 0.1 is a tenth."""
    decimal = Fraction(repr(float(value)))
    return decimal.numerator if decimal.denominator == 1 else decimal


def common_denominator(values: Iterable[Exact]) -> int:
    common = 1
    for denominator in {value.denominator for value in values}:
        common = math.lcm(common, denominator)
        require(common < _TOO_LONG, f"Exact arithmetic on these numbers would take more than {MAX_DIGITS:,} digits.")
    return common


def number(value: Any, name: str, least: float = -math.inf, most: float = math.inf) -> Exact:
    """A JSON number, or a fraction written as "2/3"."""
    found: Exact | None = None
    if type(value) is int and abs(value) < _TOO_LONG:
        found = value
    elif type(value) is float and math.isfinite(value):
        found = exact(value)
    elif type(value) is str and _FRACTION.fullmatch(value):
        found = Fraction(value)
    if found is None or not least <= found <= most:
        raise RefusalError(f"{name} cannot be {quoted(value, 30)}.")
    return found


def whole(value: Any, name: str, least: float = 0, most: float = math.inf) -> int:
    if type(value) is not int or not least <= value <= most or abs(value) >= _TOO_LONG:
        raise RefusalError(f"{name} cannot be {quoted(value, 30)}.")
    return value


def choice(value: Any, name: str, choices: Collection[Any]) -> Any:
    if not any(type(value) is type(each) and value == each for each in choices):
        raise RefusalError(f"{name} cannot be {quoted(value, 30)}.")
    return value


def sequence(value: Any, name: str, length: int | None = None) -> list[Any]:
    if type(value) is not list or length not in (None, len(value)):
        raise RefusalError(f"{name} must be a list{'' if length is None else f' of {length:,} entries'}.")
    return value


def record(value: Any, name: str, needed: Collection[str] = (), optional: Collection[str] = ()) -> dict[str, Any]:
    """An object with just these keys. An unknown one might claim something that nothing here checks."""
    if type(value) is not dict:
        raise RefusalError(f"{name} must be a JSON object.")
    for key in needed:
        require(key in value, f'{name} lacks "{key}".')
    for key in value:
        if key not in needed and key not in optional:
            raise RefusalError(f"{name} has the unknown key {quoted(key)}.")
    return value


def shown(value: Exact) -> str:
    """For a message."""
    return f"{float(value):.15g}" if -1e300 < value < 1e300 else "more than 1e300 in size"
