"""From a small residual to a small error, with products alone.

The error e of a point solves He = residual. Hold one *hub* of each flat group in place; then the inverse of H has no
negative entry. So if Hv ≥ d for the diagonal d, and no residual passes ηd, no error passes ηv. Here v_i is about the
time that a random walk from i takes to reach the hub, which is long where heavy clusters hang on a light link.
"""

from collections.abc import Callable
from itertools import islice

import numpy as np

from rankopt.arrays import Codes, Floats, Mask, totals
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.differences import Differences
from rankopt.solvers.quadratic.active_set import PROOF
from rankopt.solvers.quadratic.descent import conjugate_gradients
from rankopt.solvers.quadratic.function import Quadratic

#: The rounding error allowed for in a sum, as a share of the size of its terms.
ROUNDING = 4 * float(np.finfo(float).eps)
#: Past this hitting time, rounding alone makes the bound useless.
LONGEST_WALK = 1e10


def hitting_times(f: Quadratic, budget: TimeBudget, most_steps: int | None = None) -> Floats | None:
    """A vector v ≥ 0 that is 0 at the hubs and has Hv ≥ d elsewhere; None if conjugate gradients find none in time."""
    is_hub, group, d = _hubs(f), f.flat_group + 1, f.scaling
    if is_hub.all():
        return np.zeros(len(d))
    load = d - is_hub * totals(group, d)[group]  # the hub takes what the others give
    iterates = conjugate_gradients(f, np.zeros(len(d)), load)
    with np.errstate(all="ignore"):  # a breakdown gives values that are not numbers, which pass no test below
        for v, residual in islice(iterates, min(100 + 10 * len(d), most_steps or 10**9)):
            v = v - totals(group, v * is_hub)[group]
            if not np.abs(v).max() < LONGEST_WALK or not budget.seconds_left:
                break
            rounding = ROUNDING * f.term_sizes * np.abs(v).max()
            if ((d - residual - rounding) / d)[~is_hub].min() >= 0.5:
                # Rounding, above all in a heavy hub's row, can part the running residual from the true one.
                least = ((f.times(v) - rounding) / d)[~is_hub].min()
                return np.asarray(v / least) if least >= 0.25 else None
            if np.abs(residual / d).max() < 0.01:
                break
    return None


def error_bound(
    f: Quadratic, constraints: Differences, x: Floats, prices: Floats, find_times: Callable[[], Floats | None]
) -> float:
    """The most by which a difference within a group of x can miss the minimum's. It trusts neither x nor the prices."""
    reach, d, group = max(f.unit, float(np.abs(x).max())), f.scaling, f.flat_group + 1
    slack = constraints.slack(x)
    prices = np.where(slack <= PROOF * reach, np.maximum(prices, 0), 0) / 2
    imbalance = np.abs(f.linear - (f.times(x) if x.any() else 0) + constraints.matrix.T @ prices)
    imbalance += ROUNDING * (f.term_sizes * reach + abs(constraints.matrix).T @ prices)
    if (times := find_times()) is None:  # asked for only now, while f may still remember its product with x
        return np.inf
    by_group = 2 * _greatest(group, np.where(_hubs(f), 0, imbalance / d)) * _greatest(group, times)
    if slack.min(initial=np.inf) > 2 * by_group.max() and not prices.any():
        return float(by_group.max())

    # Tight rows pass errors on. Each level set of e still obeys the bound, which costs a logarithm (Stampacchia).
    grounded = np.append(group, 0)
    above, below = grounded[constraints.above], grounded[constraints.below]
    is_tied = np.isin(np.arange(len(by_group)), np.r_[above, below])
    error = by_group.max(initial=0, where=~is_tied) + (1 + np.log(d.sum() / d.min())) * by_group[is_tied].sum()
    # No net force can rest on a flat group. One that is left acts through no more than the groups' resistance.
    across = prices * (above != below)
    net = (totals(above, across, len(by_group)) - totals(below, across, len(by_group)))[1:]
    force = np.abs(net).sum() + ROUNDING * across.sum()
    error += 2 * force * _greatest(group, times / d)[is_tied].sum()
    return float(error + np.abs(slack[(prices > 0) | (slack < 0)]).sum())


def _hubs(f: Quadratic) -> Mask:
    """The heaviest variable of each flat group."""
    by_weight = np.argsort(-f.scaling, kind="stable")
    is_hub = np.zeros(len(by_weight), dtype=bool)
    is_hub[by_weight[np.unique(f.flat_group[by_weight], return_index=True)[1]]] = True
    return np.asarray(is_hub & (f.flat_group >= 0))


def _greatest(group: Codes, values: Floats) -> Floats:
    greatest = np.zeros(int(group.max()) + 1)
    np.maximum.at(greatest, group, values)
    return greatest
