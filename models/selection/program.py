"""The selection as an integer program.

maximise Σ value_i x_i   subject to   low_r ≤ Σ weight_ri x_i ≤ high_r for each rule r,   x_i ∈ {0, 1}
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from rankopt.arrays import Codes, Floats, Mask
from rankopt.errors import InfeasibleError, SolverError
from rankopt.models.rules.conflict import conflict_error, smallest_conflict
from rankopt.models.selection.limits import Limits
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.linear import Rows, Variables
from rankopt.solvers.programs.program import Program
from rankopt.solvers.programs.solve import solve_program


class Best(NamedTuple):
    chosen: Mask | None  #: None if it is proven that no set keeps the rules
    is_proven: bool
    bound: float


def best_set(
    limits: Limits, value: Floats, must: Mask, may: Mask, budget: TimeBudget, further: Rows | None = None
) -> Best:
    """The set of greatest value among those that hold all that they ``must``, and nothing but what they ``may``."""
    size, free = len(value), np.flatnonzero(may & ~must)
    rows = Rows.stacked([limits.as_rows(), further or Rows.none(size)], size)
    while True:
        taken = rows.matrix @ must
        own = Rows(csr_array(rows.matrix[:, free]), rows.low - taken, rows.high - taken)
        chosen, is_proven, bound = must.copy(), True, float(value @ must)
        if len(free):
            program = Program(Variables.of(len(free), 0, 1, is_integer=True), own, -value[free], -bound)
            answer = solve_program(program, "highspy", "highs", budget)
            if answer.values is None and not answer.is_proven:
                raise SolverError("It was not found in time which sets keep the rules. Raise --time-limit.")
            if answer.values is None:
                return Best(None, True, -np.inf)
            chosen[free], is_proven, bound = answer.values > 0.5, answer.is_proven, -answer.bound
        if limits.admit(chosen) and (further is None or further.slack(1.0 * chosen).min() >= -1e-9):
            return Best(chosen, is_proven, bound)
        if not len(free):
            return Best(None, True, -np.inf)
        # A solver's tolerance may let a large budget be passed by a cent.
        rows = Rows.stacked([rows, other_than(chosen)], size)


def other_than(chosen: Mask) -> Rows:
    """The row that every set but this one keeps."""
    return Rows.of(csr_array(np.where(chosen, 1.0, -1.0)[np.newaxis]), high=chosen.sum() - 1)


def blocking_rows(limits: Limits, must: Mask, budget: TimeBudget) -> Codes:
    """Given that no set holds these items: rows that forbid it together, none of which is needless."""

    def is_impossible(numbers: Codes) -> bool:
        fewer = Limits([limits.rows[number] for number in numbers], None, limits.is_eligible)
        return best_set(fewer, 0.0 * must, must, limits.is_eligible, budget).chosen is None

    return smallest_conflict(len(limits.rows), is_impossible, budget)


def conflict(limits: Limits, budget: TimeBudget) -> InfeasibleError:
    """The error for rules that no set keeps."""
    numbers = blocking_rows(limits, np.zeros_like(limits.is_eligible), budget)
    return conflict_error([limits.rows[number].name for number in numbers], int(limits.is_eligible.sum()))
