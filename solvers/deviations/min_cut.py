"""Steepest descent on a grid: each step raises, by one grid unit, the set of variables that a minimum cut picks.

The objective is a sum of convex functions of differences, so a point that no such step improves is optimal. The last
maximum flow is then a circulation that proves it.
"""

import math
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order, maximum_flow

from rankopt.arrays import Codes, Floats, Mask, Sparse
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.child import OutOfTimeError, in_child
from rankopt.solvers.deviations.grid import common_step
from rankopt.solvers.deviations.problem import PROOF, Circulation, Deviations

#: scipy counts flows in 32 bits, and an arc's residual capacity here stays below four times the total weight.
MAX_TOTAL_WEIGHT = 2**29 - 1
#: A finer grid than this many steps is first solved coarsely, and then halved again and again.
COARSE_STEPS = 8
#: Past so many arcs, one maximum flow can take over a second, and nothing interrupts it.
MOST_ARCS_HERE = 600_000


def weight_step(problem: Deviations) -> float | None:
    """The unit in which all weights are whole numbers that a maximum flow can hold, if there is one."""
    step = common_step(problem.weight)
    if step is None or problem.weight.sum() > MAX_TOTAL_WEIGHT * step:
        return None
    # A proof needs each weight to be right for its own size, however small it is beside the largest.
    error = np.abs(problem.weight - step * np.rint(problem.weight / step))
    return step if (error <= PROOF / 10 * problem.weight).all() else None


def descend_by_cuts(
    problem: Deviations, step: float, unit_weight: float, start: Floats, budget: TimeBudget
) -> tuple[Floats, Circulation | None]:
    """An optimum on the grid and its proof; or, when the budget is spent, a feasible point and no proof."""
    rows, weight = problem.constraints, np.rint(problem.weight / unit_weight)
    target, gap = np.rint(problem.target / step), np.rint(rows.gap / step)
    reach = max(np.abs(target).max(initial=1), gap.max(initial=1))
    x = (start - start.min()) / step
    for halvings in range(max(math.ceil(math.log2(reach / COARSE_STEPS)), 0), -1, -1):
        stride = 2.0**halvings
        coarse_rows = replace(rows, gap=np.floor(gap / stride))
        coarse = Deviations(problem.first, problem.second, np.rint(target / stride), weight, coarse_rows)
        x, dual = _descend(coarse, coarse_rows.repaired(np.rint(x / stride)), budget)
        x *= stride
        if dual is None:
            return rows.repaired(x * step), None
    assert dual is not None
    flow = np.clip(dual.flow * (problem.weight / weight), -problem.weight, problem.weight)
    return x * step, Circulation(flow, dual.prices * unit_weight)


def _descend(problem: Deviations, x: Floats, budget: TimeBudget) -> tuple[Floats, Circulation | None]:
    """Descend from a feasible point, where all numbers are whole."""
    source, sink = problem.size, problem.size + 1
    while not budget.spent:
        residual = problem.residual(x)
        flow = problem.weight * np.sign(residual)
        met, tight = np.flatnonzero(residual == 0), problem.constraints.slack(x) == 0
        supply = problem.net(flow)
        network = _network(problem, supply, met, tight)
        try:
            value, arcs = _maximum_flow(network, source, sink, budget)
        except OutOfTimeError:
            break
        budget.step(x.copy)
        if value == supply[supply > 0].sum():
            return x, _circulation(problem, flow, met, tight, arcs)
        raised = breadth_first_order(network - arcs > 0, source, return_predecessors=False)
        x[raised[raised != source]] += 1
    return x, None


def _maximum_flow(network: Sparse, source: int, sink: int, budget: TimeBudget) -> tuple[int, Sparse]:
    def flow(_: TimeBudget) -> tuple[int, Sparse]:
        result = maximum_flow(network, source, sink)
        return int(result.flow_value), csr_array(result.flow)

    return flow(budget) if network.nnz <= MOST_ARCS_HERE else in_child(flow, budget, "min-cut")


def _network(problem: Deviations, supply: Floats, met: Codes, tight: Mask) -> Sparse:
    """A cut's capacity, less the total positive supply, is the change in the objective when its source side rises.

    A term that is not met adds its weight to the supply of one variable, and takes it from that of the other. One that
    is met costs its weight if just one of them rises. A tight constraint lets its lower variable rise only with its
    upper one.
    """
    first, second, weight = problem.first[met], problem.second[met], problem.weight[met]
    rows, size = problem.constraints.rows(tight), problem.size
    up, down = np.flatnonzero(supply > 0), np.flatnonzero(supply < 0)
    tails = np.concatenate([second, first, rows.below, np.full(len(up), size), down], dtype=np.int32)
    heads = np.concatenate([first, second, rows.above, up, np.full(len(down), size + 1)], dtype=np.int32)
    uncuttable = np.full(len(rows), supply[up].sum() + 1)
    capacity = np.concatenate([weight, weight, uncuttable, supply[up], -supply[down]]).astype(np.int32)
    return csr_array((capacity, (tails, heads)), shape=(size + 2, size + 2))


def _circulation(problem: Deviations, flow: Floats, met: Codes, tight: Mask, arcs: Sparse) -> Circulation:
    """Share the flow between each two variables: their met terms take what they can, and a constraint the rest."""
    first, second, weight = problem.first[met], problem.second[met], problem.weight[met]
    capacity = csr_array((weight, (first, second)), shape=arcs.shape)
    capacity, rows, prices = csr_array(capacity + capacity.T), problem.constraints.rows(tight), np.zeros(len(tight))
    arcs.sort_indices()
    if len(met):
        flow[met] = np.clip(weight * arcs[second, first] / capacity[second, first], -weight, weight)
    if len(rows):
        prices[tight] = np.maximum(arcs[rows.below, rows.above] - capacity[rows.below, rows.above], 0)
    return Circulation(flow, prices)
