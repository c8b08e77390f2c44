r"""Power expectation propagation for worths with Gamma priors, from choices of one thing among several.

A choice of c has the likelihood f = w_c / Σ w_j. It is replaced by a *site*, one Gamma-shaped factor for each thing on
offer. With the power −1 the awkward sum moves to the numerator: a product of Gammas, times 1 / f, is a mixture of such
products, and its means and variances are plain sums. All sites are updated at once.
"""

from typing import NamedTuple

import numpy as np

from rankopt.arrays import Codes, Floats
from rankopt.solvers.budget import TimeBudget

#: The largest relative change that a full step may still make to a shape or a rate.
TOLERANCE = 1e-7
MOST_STEPS = 2_000
#: Each thing moves as if the others stood still, which for two things is twice too far.
DAMPING = 0.6


class Offers(NamedTuple):
    """Choice k is among ``item[starts[k]:starts[k + 1]]``, of which the first is chosen."""

    item: Codes
    starts: Codes
    weight: Floats  #: per choice


class Gammas(NamedTuple):
    """Independent Gamma distributions."""

    shape: Floats
    rate: Floats
    converged: bool


def power_ep(offers: Offers, prior_shape: float, mode: Floats, budget: TimeBudget) -> Gammas:
    """Approximate the posterior under priors of rate 1, starting from the worths at its mode in logarithms."""
    item, first = offers.item, offers.starts[:-1]
    choice = np.repeat(np.arange(len(first)), np.diff(offers.starts))
    weight, prior = offers.weight[choice], np.array([[prior_shape], [1.0]])

    def summed(sites: Floats) -> Floats:
        return np.array([np.bincount(item, weight * row, len(mode)) for row in sites])

    # What the sites come to when the data is plentiful.
    share = mode[item] / np.bincount(choice, mode[item], len(first))[choice]
    sites = np.array([-(share**2), share * (1 - share) / mode[item]])
    sites[0, first] += 1
    posterior = prior + summed(sites)
    for _ in range(MOST_STEPS):
        change = _matched(posterior.take(item, axis=1) + sites, first, choice) - sites
        move = summed(change)
        if (size := float(np.abs(move / posterior).max())) <= TOLERANCE:
            return Gammas(posterior[0], posterior[1], True)
        if budget.spent or not np.isfinite(size):
            break
        step = DAMPING / max(1.0, 2 * size)  # so that shapes and rates stay positive
        sites += step * change
        posterior += step * move
        # No choice says anything of the total worth, so at the fixed point it has its prior mean. Go there at once.
        stretch = (posterior[0] / posterior[1]).mean() / prior_shape
        sites[1] *= stretch
        posterior[1] = 1 + stretch * (posterior[1] - 1)
        budget.step(posterior.copy)
    return Gammas(posterior[0], posterior[1], False)


def _matched(cavity: Floats, first: Codes, choice: Codes) -> Floats:
    """The sites that, taken from the cavity, leave the means and variances of the cavity times 1 / f."""
    shape, rate = np.maximum(cavity[0], 1e-6), cavity[1]
    shape[first] = np.maximum(shape[first], 1 + 1e-6)  # or else 1 / w has no mean
    term = shape / rate * (rate[first] / (shape[first] - 1))[choice]
    term[first] = 1
    # In the mixture, another thing's shape is one higher with this chance; the chosen one's is then one lower.
    shift = term / np.bincount(choice, term, len(first))[choice]
    spread = shift * (1 - shift)
    shift[first] -= 1
    mean = shape + shift
    lost = spread / (mean + spread)
    return np.array([mean * lost - shift, rate * lost])
