"""Simulated annealing under side rows, compiled. The rows are kept by the method of multipliers.

A row whose value is v adds ½ · stiffness · d² to the cost, where d is the distance from v + shift to the row's range,
and stiffness · shift is the row's price. With the right prices, a move gains nothing by breaking a row and loses
nothing by leaving it slack, so the order stays fluid. As it cools the rows stiffen, until they hold.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rankopt.arrays import Codes, Floats, Mask
from rankopt.solvers.compiling import compiled, inlined
from rankopt.solvers.ordering.penalties import SLIGHT, Swaps
from rankopt.solvers.ordering.side import SideRows

#: Steps between looks at the clock, counted in swaps and the rows that they change: about a tenth of a second.
SLICE = 10_000_000
#: The share of the moves that exchange two items. The others are insertions.
EXCHANGES = 0.3
#: Heat, prices and stiffness change between stages. There are about so many moves in each, within these limits.
MOVES_A_STAGE, FEWEST_STAGES, MOST_STAGES = 500, 100, 100_000
#: How far the prices follow the rows' misses at each stage.
PRICE_STEP = 0.1
#: The most by which the logarithm of a row's stiffness could grow in a whole run.
STIFFENING = 60


class _Model(NamedTuple):
    """The problem as plain arrays. The row k of a sparse table is ``start[k]:start[k + 1]``."""

    margin: Floats
    line_below: Codes  #: by position, the number of the line just below it, or −1
    top_cost: Floats
    start: Codes  #: the table ``Swaps.change``, and then a row for a unit more of each helper
    row: Codes
    change: Floats
    low: Floats
    high: Floats
    helper_cost: Floats
    lower: Floats
    upper: Floats
    is_integer: Mask


class _State(NamedTuple):
    order: Codes
    helpers: Floats
    value: Floats  #: of each row
    stiffness: Floats
    shift: Floats
    energy: Floats  #: by position, what the last walk added to the cost and the penalties on its way there
    best_order: Codes
    #: The present cost without the helpers', and the least of any feasible state; both from one arbitrary origin.
    costs: Floats


def annealed(
    margin: Floats, swaps: Swaps, order: Codes, helpers: Floats, price: Floats, schedule: Floats, work: int, seed: int
) -> Iterator[Codes | None]:
    """Anneal for about ``work`` steps. After each slice, yield a feasible order if it is the best so far, else None.

    ``schedule`` holds the first and the last (heat, stiffness). If no order was feasible, the last one is yielded.
    """
    side, rng, model, size = swaps.side, np.random.default_rng(seed), _model(margin, swaps), len(order)
    order, stiffening, costs = order.astype(np.int64), np.zeros(len(price)), np.array([0, np.inf])
    value, stiffness, shift = np.zeros(len(price)), np.ones(len(price)), price.astype(float)
    state = _State(order, helpers.astype(float), value, stiffness, shift, np.zeros(size), order.copy(), costs)
    steps_a_move = 50 + len(price) + size / 2 * (1 + swaps.change.nnz / size**2)
    stages = int(np.clip(work / steps_a_move / MOVES_A_STAGE, FEWEST_STAGES, MOST_STAGES))
    moves, since_pause, reported = int(work / steps_a_move / stages) + 1, 0.0, np.inf
    for stage, (heat, firmness) in enumerate(np.geomspace(schedule[0], schedule[1], stages)):
        if stage:
            price = stiffness * (shift + PRICE_STEP * (value - (value + shift).clip(model.low, model.high)))
            # A row may be missed less and less of the time. One that is missed more often than that stiffens.
            is_missed, tolerated = abs(value - value.clip(model.low, model.high)) > SLIGHT, 1 - 0.8 * stage / stages
            stiffening = (stiffening + STIFFENING / stages * (is_missed - tolerated)).clip(0, 20)
        if not since_pause:  # afresh, lest rounding build up
            value[:] = side.activity(np.argsort(order)) + side.on_helpers @ state.helpers
        stiffness[:] = firmness * np.exp(stiffening)
        shift[:] = price / stiffness
        _make_moves(model, state, heat, rng.random((moves, 7)))
        if (since_pause := since_pause + moves * steps_a_move) >= SLICE or stage == stages - 1:
            yield state.best_order.copy() if costs[1] < reported else None
            since_pause, reported = 0.0, costs[1]
    if reported == np.inf:
        yield order


def warm_up() -> None:
    """Compile, or load what was compiled before."""
    swaps, none = Swaps.of(SideRows.none(2)), np.zeros(0)
    next(annealed(np.zeros((2, 2)), swaps, np.arange(2), none, none, np.ones((2, 2)), work=1, seed=0))


def _model(margin: Floats, swaps: Swaps) -> _Model:
    side, by_helper = swaps.side, swaps.side.on_helpers.tocsc()
    line_below = np.full(side.size, -1)
    line_below[np.array(side.tops, dtype=np.int64) - 1] = np.arange(len(side.tops))
    return _Model(
        np.ascontiguousarray(margin, dtype=float),
        line_below,
        np.array(side.top_cost, dtype=float),
        np.r_[swaps.change.indptr, swaps.change.nnz + by_helper.indptr[1:]].astype(np.uint32),
        np.r_[swaps.change.indices, by_helper.indices].astype(np.uint32),
        np.r_[swaps.change.data, by_helper.data].astype(float),
        side.rows.low.astype(float),
        side.rows.high.astype(float),
        side.helper_cost.astype(float),
        side.helpers.lower.astype(float),
        side.helpers.upper.astype(float),
        side.helpers.is_integer.copy(),
    )


@compiled
def _make_moves(model: _Model, state: _State, heat: float, luck: Floats) -> None:
    """For each row of random numbers, move an item or two, and then a helper."""
    size, costs = len(state.order), state.costs
    for move in range(len(luck)):
        here, reach = int(luck[move, 0] * size), int(2 * (size / 2) ** luck[move, 1])
        top, bottom = max(here - reach, 0), min(here + reach, size - 1)
        if luck[move, 2] < EXCHANGES and here < bottom:
            rise = _walk(model, state, here, bottom) + _walk(model, state, bottom - 1, here)
            if rise > -heat * np.log(1 - luck[move, 3]):  # a second exchange undoes the first
                _walk(model, state, here, bottom)
                _walk(model, state, bottom - 1, here)
        else:
            _walk(model, state, here, top)
            _walk(model, state, top, bottom)
            _walk(model, state, bottom, _drawn(state.energy, top, bottom, heat, luck[move, 3]))
        if len(state.helpers):
            _move_helper(model, state, int(luck[move, 4] * len(state.helpers)), heat, luck[move, 5], luck[move, 6])
        if len(state.helpers) or costs[0] < costs[1]:
            cost = costs[0] + _cost_of_holding(model, state.value, state.helpers)
            if cost < costs[1]:
                costs[1] = cost
                for place in range(size):
                    state.best_order[place] = state.order[place]


@compiled
def _walk(model: _Model, state: _State, here: int, there: int) -> float:
    """Move an item by swaps. Returns the rise of the cost and the penalties."""
    order, energy, size, direction = state.order, state.energy, len(state.order), 1 if there > here else -1
    energy[here] = 0.0
    for place in range(here, there, direction):
        above = min(place, place + direction)
        sinker, riser, line = order[above], order[above + 1], model.line_below[above]
        order[above], order[above + 1] = riser, sinker
        cost, penalty = model.margin[sinker, riser], _add(model, state, sinker * size + riser, 1.0)
        if line >= 0:
            cost += model.top_cost[line, riser] - model.top_cost[line, sinker]
            penalty += _add(model, state, (size + line) * size + riser, 1.0)
            penalty += _add(model, state, (size + line) * size + sinker, -1.0)
        state.costs[0] += cost
        energy[place + direction] = energy[place] + cost + penalty
    return float(energy[there])


@inlined
def _add(model: _Model, state: _State, source: int, times: float) -> float:
    """Add a multiple of one row of the table to the rows' values. Returns the rise of the penalties."""
    rise = 0.0
    for k in range(model.start[source], model.start[source + 1]):
        r, change = model.row[k], times * model.change[k]
        old = state.value[r] + state.shift[r]
        new = old + change
        old -= min(max(old, model.low[r]), model.high[r])
        new -= min(max(new, model.low[r]), model.high[r])
        state.value[r] += change
        rise += state.stiffness[r] * (new * new - old * old)
    return rise / 2


@compiled
def _move_helper(model: _Model, state: _State, h: int, heat: float, way: float, luck: float) -> None:
    """Try a random stride, about as long as the heat allows against the helper's rows."""
    source, curvature = len(model.start) - 1 - len(state.helpers) + h, 1e-12
    for k in range(model.start[source], model.start[source + 1]):
        curvature += state.stiffness[model.row[k]] * model.change[k] ** 2
    stride = (2 * way - 1) * 3 * np.sqrt(heat / curvature)
    if model.is_integer[h]:
        stride = np.sign(stride) * np.ceil(abs(stride))
    stride = min(max(state.helpers[h] + stride, model.lower[h]), model.upper[h]) - state.helpers[h]
    if stride * model.helper_cost[h] + _add(model, state, source, stride) < -heat * np.log(1 - luck):
        state.helpers[h] += stride
    else:
        _add(model, state, source, -stride)


@compiled
def _drawn(energy: Floats, top: int, bottom: int, heat: float, luck: float) -> int:
    """A position from ``top`` to ``bottom``, with odds exp(−energy / heat). The energies are overwritten."""
    least, total = np.inf, 0.0
    for place in range(top, bottom + 1):
        least = min(least, energy[place])
    for place in range(top, bottom + 1):
        if energy[place] - least < 12 * heat:
            total += np.exp((least - energy[place]) / heat)
        energy[place] = total
    while top < bottom and energy[top] <= luck * total:
        top += 1
    return top


@compiled
def _cost_of_holding(model: _Model, value: Floats, helpers: Floats) -> float:
    """The helpers' cost once each in turn takes the cheapest value that keeps its rows; infinite if a row fails."""
    first_helper, cost = len(model.start) - 1 - len(helpers), 0.0
    if len(helpers):
        value = value.copy()
    for h in range(len(helpers)):
        entries = range(model.start[first_helper + h], model.start[first_helper + h + 1])
        least, most = model.lower[h], model.upper[h]
        for k in entries:
            r, entry = model.row[k], model.change[k]
            one, other = (model.low[r] - value[r]) / entry, (model.high[r] - value[r]) / entry
            least, most = max(least, helpers[h] + min(one, other)), min(most, helpers[h] + max(one, other))
        if model.is_integer[h]:
            least, most = np.ceil(least - SLIGHT), np.floor(most + SLIGHT)
        wish = least if model.helper_cost[h] > 0 else most if model.helper_cost[h] < 0 else helpers[h]
        chosen = min(max(wish, least), most) if least <= most + SLIGHT and np.isfinite(wish) else helpers[h]
        cost += model.helper_cost[h] * chosen
        for k in entries:
            value[model.row[k]] += model.change[k] * (chosen - helpers[h])
    for r in range(len(value)):
        if not model.low[r] - SLIGHT <= value[r] <= model.high[r] + SLIGHT:
            return np.inf
    return cost
