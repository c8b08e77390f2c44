"""Golden-section search: the minimum of a function of one variable, from its values alone."""

import math
from collections.abc import Callable

RATIO = (math.sqrt(5) - 1) / 2


def golden_section(function: Callable[[float], float], guess: float, tolerance: float = 1e-9) -> float:
    """The positive number that minimises a convex function, to a relative tolerance."""
    low, high = 0.0, guess
    while function(2 * high) < function(high):
        high *= 2
    high *= 2
    left, right = high - RATIO * high, RATIO * high
    at_left, at_right = function(left), function(right)
    # Each round drops one end and reuses one inner point. 300 rounds shrink any bracket to nothing.
    for _ in range(300):
        if high - low <= tolerance * high:
            break
        if at_left < at_right:
            high, right, at_right = right, left, at_left
            left = high - RATIO * (high - low)
            at_left = function(left)
        else:
            low, left, at_left = left, right, at_right
            right = low + RATIO * (high - low)
            at_right = function(right)
    return (low + high) / 2
