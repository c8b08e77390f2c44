"""The minimum of a network under difference constraints, by the dual method of Goldfarb and Idnani (1983).

It holds some rows tight, with no cycle among them and no price below 0. It then draws in the row that is broken most,
and on the way lets go of each row whose price falls to 0. Every minimum comes from elimination, and every price from
exact sums, so the spread of the weights does not matter.
"""

import numpy as np

from rankopt.arrays import Codes, Floats, totals
from rankopt.solvers import graphs
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.differences import Differences
from rankopt.solvers.quadratic.active_set import TIGHT, Solution
from rankopt.solvers.quadratic.elimination import OutOfReachError, eliminated
from rankopt.solvers.quadratic.face import Face
from rankopt.solvers.quadratic.network import Network
from rankopt.solvers.routing import balancing_flow


def minimise_network(
    network: Network, constraints: Differences, start: Floats, unit: float, budget: TimeBudget
) -> tuple[Solution, float]:
    """The minimum, and the most by which any difference in it can be wrong. Raises ``OutOfReachError``.

    The rows that are tight at ``start`` are tried first. Parts that nothing holds stay where they are there.
    """
    x, active = start, Face(constraints, start, 1e-9 * unit).forest if len(constraints) else np.zeros(0, np.int64)
    while True:
        x, prices, error = _on_face(network, constraints.rows(active), x, budget)
        if (prices >= 0).all():
            break
        active = active[prices >= 0]

    for _ in range(100 + 10 * (len(constraints) + network.size)):
        slack = constraints.slack(x)
        slack[active] = 0
        if slack.min(initial=0) >= -TIGHT * max(unit, np.abs(x).max()):
            every_price = totals(active, prices, len(constraints))
            return Solution(constraints.repaired(x), every_price), error - 2 * float(slack.clip(max=0).sum())
        active, prices = _drawn_in(constraints, np.append(active, slack.argmin()), np.append(prices, 0.0))
        while True:
            x, aimed, error = _on_face(network, constraints.rows(active), x, budget)
            if not len(falling := np.flatnonzero(aimed < 0)):
                break
            share = prices[falling] / (prices[falling] - aimed[falling])
            prices, leaving = (prices + share.min() * (aimed - prices)).clip(min=0), falling[share.argmin()]
            active, prices = np.delete(active, leaving), np.delete(prices, leaving)
        prices = aimed
    raise OutOfReachError


def _drawn_in(constraints: Differences, active: Codes, prices: Floats) -> tuple[Codes, Floats]:
    """If the last row closes a cycle, send price round that until another row has none, and let that one go."""
    rows, size, is_last = constraints.rows(active), constraints.size + 1, np.arange(len(active)) == len(active) - 1
    around = is_last + balancing_flow(size, rows.above, rows.below, 2.0 - is_last, 1.0 * is_last)
    if not around.any():
        return active, prices
    if not len(against := np.flatnonzero(around < 0)):  # the rows contradict each other, if only by rounding
        raise OutOfReachError
    leaving = against[prices[against].argmin()]
    return np.delete(active, leaving), np.delete(prices + prices[leaving] * around, leaving)


def _on_face(network: Network, tight: Differences, near: Floats, budget: TimeBudget) -> tuple[Floats, Floats, float]:
    """The minimum with these rows tight, their prices, and its error. The rows join nodes into rigid blocks."""
    size, first, second = network.size, network.first, network.second
    x: Floats
    if len(tight):
        block = graphs.components(size + 1, tight.above, tight.below)
        within = eliminated(Network(size, tight.above, tight.below, np.ones(len(tight)), tight.gap), budget)
        target = network.target - (within[first] - within[second])
        blocks = Network(int(block.max()), block[first], block[second], network.weight, target)
        x = eliminated(blocks, budget)[block] + within
    else:
        x = eliminated(network, budget)
    part = network.parts(tight)
    shift = np.bincount(part, np.append(near, 0.0) - x) / np.bincount(part)
    shift[part[-1]] = -x[-1]
    x = (x + shift[part])[:-1]
    return x, *network.prices_and_error(x, tight)
