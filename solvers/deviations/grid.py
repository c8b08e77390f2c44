"""Finding the grid on which some numbers lie."""

from fractions import Fraction

import numpy as np
import pandas as pd

from rankopt.arrays import Floats

#: The most steps from 0 to the largest number, unless all the numbers are whole.
MAX_STEPS = 1_000_000
#: How far a number may lie from its grid point, as a share of the largest.
ROUNDING = 1e-12


def common_step(values: Floats) -> float | None:
    """The largest number of which all these are whole multiples, up to rounding; 1 if all are 0."""
    values = np.abs(pd.unique(values))
    if not (largest := float(values.max(initial=0))):
        return 1.0
    if largest < 2**40 and (values == np.rint(values)).all():
        return float(np.gcd.reduce(values.astype(np.int64)))
    shares, steps = values / largest, 1
    while (off := np.abs(shares * steps - np.rint(shares * steps)) > ROUNDING * steps).any():
        finer = Fraction(shares[off].min() * steps).limit_denominator(MAX_STEPS // steps).denominator
        if finer == 1:
            return None
        steps *= finer
    return largest / steps
