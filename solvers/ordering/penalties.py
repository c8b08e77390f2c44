"""Local search under side rows: insertions, with a penalty on each row that grows until the row holds.

An insertion is a run of swaps between neighbours. Each swap turns one pair round, and if a cut line lies between the
two, it also trades their places in the top.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from rankopt.arrays import Codes, Floats, Sparse
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.ordering.side import SideRows

MOST_SWEEPS = 10
#: How much a row's penalty grows after a sweep that leaves it missed.
GROWTH = 4.0
#: With presolved rows, a miss this small is rounding.
SLIGHT = 1e-9


@dataclass(frozen=True)
class Swaps:
    """What swaps do to the value of each side row."""

    side: SideRows
    #: Row i·n + j: the change if i, which came before j, now comes after. Row n² + m·n + i: if i enters top m.
    change: Sparse

    @classmethod
    def of(cls, side: SideRows) -> "Swaps":
        size, entries = side.size, side.rows.matrix[:, : side.first_helper].tocoo()
        row, column, entry = entries.row, entries.col, entries.data
        is_pair = column < size**2
        earlier, later = np.divmod(column[is_pair], size)
        places = np.r_[column, later * size + earlier], np.r_[row, row[is_pair]]
        change = np.r_[np.where(is_pair, -entry, entry), entry[is_pair]]
        return cls(side, csr_array((change, places), (side.first_helper, len(side.rows))))

    def along(self, order: Codes, here: int) -> tuple[Codes, Floats, Floats]:
        """For a move from position ``here`` to each other: the rows that change, how much, and the tops' cost."""
        side, item, others = self.side, order[here], np.delete(order, here)
        # Step k takes the item from position k down to k + 1.
        step, source, sign = np.arange(len(others)), item * side.size + others, np.ones(len(others))
        cost = np.zeros(side.size)
        for line, top in enumerate(side.tops):
            first, riser = side.size * (side.size + line), others[top - 1]
            step, source = np.append(step, [top - 1, top - 1]), np.append(source, [first + riser, first + item])
            sign = np.append(sign, [1, -1])
            cost[top:] += side.top_cost[line, riser] - side.top_cost[line, item]
        starts = self.change.indptr[source]
        lengths = self.change.indptr[source + 1] - starts
        entries = np.arange(lengths.sum()) + np.repeat(starts - lengths.cumsum() + lengths, lengths)
        rows, row = np.unique(self.change.indices[entries], return_inverse=True)
        cells = row * side.size + np.repeat(step + 1, lengths)
        steps = np.bincount(cells, self.change.data[entries] * np.repeat(sign, lengths), len(rows) * side.size)
        change = steps.reshape(len(rows), side.size).cumsum(axis=1, dtype=float)
        return rows, change - change[:, [here]], cost - cost[here]


def mended(
    margin: Floats, swaps: Swaps, order: Codes, helpers: Floats, penalty: Floats, budget: TimeBudget
) -> tuple[Codes, int]:
    """A good order near this one that meets the rows, if one is found, and the work that it took.

    Only the items in rows move, and the helpers keep the values given.
    ``penalty`` is the first cost of missing each row by a unit.
    """
    side, order, penalty, work = swaps.side, order.copy(), penalty.copy(), 0
    low, high = side.rows.low, side.rows.high
    value = side.activity(np.argsort(order)) + side.on_helpers @ helpers
    rounding = 1e-12 * len(order) * (np.abs(margin).max() + penalty.max(initial=0))
    last_feasible = None
    for _ in range(MOST_SWEEPS):
        has_moved = False
        for item in order[np.isin(order, side.touched)].tolist():
            if budget.spent:
                break
            here = int(np.flatnonzero(order == item)[0])
            rows, change, cost = swaps.along(order, here)
            others = np.delete(order, here)
            cost[1:] += margin[item, others].cumsum()
            cost += penalty[rows] @ _missed(
                value[rows, np.newaxis] + change, low[rows, np.newaxis], high[rows, np.newaxis]
            )
            work += 5000 + change.size
            if cost[there := int(cost.argmin())] < cost[here] - rounding:
                order, has_moved = np.insert(others, there, item), True
                value[rows] += change[:, there]
        is_missed = _missed(value, low, high) > SLIGHT
        if not is_missed.any():
            last_feasible = order
            if not has_moved:
                break
        penalty[is_missed] *= GROWTH
    return order if last_feasible is None else last_feasible, work


def _missed(value: Floats, low: Floats, high: Floats) -> Floats:
    return np.asarray(np.maximum(np.maximum(low - value, value - high), 0))
