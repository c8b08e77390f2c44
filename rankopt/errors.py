"""The errors that rankopt raises on purpose. Each message is one line that a user can act on."""

from collections.abc import Iterable

__all__ = ["InfeasibleError", "InputError", "RankoptError", "SolverError", "TooLargeError"]


class RankoptError(Exception):
    """Base of all of rankopt's own errors."""


class InputError(RankoptError, ValueError):
    """The data or an option is wrong."""


class TooLargeError(InputError):
    """The input is past a stated limit of the route that was asked for."""


class InfeasibleError(RankoptError):
    """No ranking satisfies the constraints."""


class SolverError(RankoptError):
    """A solver gave no usable answer, or none in time."""


def quoted(value: object) -> str:
    """Show a user's text in a message: quoted, short and on one line."""
    text = "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in str(value)[:81])
    return f'"{text}"' if len(text) <= 80 else f'"{text[:77]}..."'


def listed(values: Iterable[object], most: int = 8) -> str:
    """Show a user's labels in a message, counting those past the first few."""
    labels = list(values)
    shown = ", ".join(quoted(label) for label in labels[:most])
    return shown if len(labels) <= most else f"{shown} and {len(labels) - most:,} more"


def counted(number: int, noun: str) -> str:
    """Show a count with its noun: "1 vote", "2,000 votes"."""
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def missing_extra(what: str, extra: str) -> InputError:
    """The error for a feature whose package is not installed."""
    return InputError(f'{what} needs an extra. In a clone of rankopt, run: pip install ".[{extra}]"')
