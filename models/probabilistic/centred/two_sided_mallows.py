"""Windows of a Mallows permutation of all the integers."""

import numpy as np
import pandas as pd

from rankopt.errors import TooLargeError
from rankopt.models.options import number, whole_number
from rankopt.models.probabilistic.centred.infinite_mallows_distribution import MOST_THETA, check_sample
from rankopt.solvers.permutations.unbounded import two_sided_window

#: Each sample holds a partition of about 1/θ parts.
MAX_PARTS = 100_000_000


def sample_two_sided_mallows(
    theta: float, length: int, size: int = 1, *, first: int = 1, seed: int = 0
) -> pd.DataFrame:
    """Exact samples of a window of Gnedin and Olshanski's Mallows permutation σ of all the integers.

    Args:
        theta: Each inversion has the weight e^−θ. From 0.001 up.
        length: How many positions the window has.
        size: How many samples.
        first: The window's first position.
        seed: The same seed gives the same samples.

    Returns:
        σ(position), with a row for each sample and a column for each position.
    """
    theta = number(theta, "θ", least=1e-3, most=MOST_THETA)
    first = whole_number(first, "The first position", least=-(10**15), most=10**15)
    check_sample(size, length)
    if size / theta > MAX_PARTS:
        raise TooLargeError(f"At θ = {theta:g}, the size can be at most {theta * MAX_PARTS:,.0f}, not {size:,}.")
    rng, batch = np.random.default_rng(whole_number(seed, "The seed")), max(int(200_000 * min(theta, 1)), 1)
    parts = [two_sided_window(theta, length, min(batch, size - done), rng) for done in range(0, size, batch)]
    window = pd.RangeIndex(first, first + length, name="position")
    return pd.DataFrame(np.vstack(parts) + first, pd.RangeIndex(1, size + 1, name="sample"), window)
