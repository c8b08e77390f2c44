"""Cut lines as things in the order.

The line below the top k is one more thing, with exactly k items before it and all others after. To be in the top is
then to come before the line, and the cuts that make precedences transitive tie the top to the order.
"""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from rankopt.solvers.linear import Rows
from rankopt.solvers.ordering.problem import OrderingProblem
from rankopt.solvers.ordering.side import SideRows


def with_lines(problem: OrderingProblem) -> OrderingProblem:
    """The presolved problem over the items and then the lines. Its rows hold only precedences and helpers."""
    if not problem.has_side:
        return problem
    side, items = problem.presolved_side, problem.size
    lines, size = len(side.tops), items + len(side.tops)
    width, entries = size**2 + len(side.helpers), side.rows.matrix.tocoo()
    one, other = np.divmod(entries.col.astype(np.int64), items)
    column = np.where(one < items, one * size + other, other * size + one)
    column = np.where(entries.col < side.first_helper, column, entries.col - side.first_helper + size**2)
    rows = [replace(side.rows, matrix=csr_array((entries.data, (entries.row, column)), (len(side.rows), width)))]

    number, item = np.divmod(np.arange(lines * items), items)
    counts = [(item * size + items + number, np.array(side.tops))]
    if problem.allows_ties:
        counts.append(((items + number) * size + item, items - np.array(side.tops)))
    for column, count in counts:
        rows.append(Rows.of(csr_array((np.ones(len(item)), (number, column)), (lines, width)), count, count))

    pair_cost, forced = problem.pair_cost, problem.forced
    if lines:
        pair_cost, forced = np.pad(pair_cost.astype(float), (0, lines)), np.pad(forced, (0, lines))
        pair_cost[:items, items:] = side.top_cost.T
        forced[items:, items:] = np.triu(np.ones((lines, lines), dtype=bool), 1)
    lined = SideRows(size, Rows.stacked(rows, width), (), side.helpers, side.helper_cost)
    return OrderingProblem(pair_cost, forced, lined, problem.constant, problem.allows_ties)
