"""Lower bounds from prices, by weak duality.

Take prices y on the rows, z in the dual cones, and a flow f on the absolute terms with |f| ≤ weight. A convex quadratic
lies above its tangent at any point x. So for all feasible v,

    objective(v) ≥ constant − xᵀQx + yᵀside − zᵀoffset + fᵀtarget + rᵀv,    r = cost + 2Qx − Aᵀy − Mᵀz − Dᵀf,

and the least of rᵀv within the variables' bounds gives a number. Bad prices give a weak bound, never a false one.

A variable without bounds needs a reduced cost r of 0, which floating point cannot deliver. There r must be rounding
error beside the terms that it adds up, and the bound pays for a move of that variable by its own size.
"""

import math
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack

from rankopt.arrays import Floats
from rankopt.solvers.programs.program import Program, sizes_of

#: The relative gap between objective and bound that counts as closed. Answers in cones cannot be polished.
GAP, CONIC_GAP = 1e-9, 1e-7
#: A reduced cost is rounding error below these shares of its own terms, and of the largest terms of any variable.
ROUNDING, CONIC_ROUNDING = (1e-9, 1e-13), (1e-7, 1e-9)


@dataclass(frozen=True)
class Run:
    """What a solver said and left behind. With the claim ``infeasible``, the prices are its Farkas ray.

    ``prices`` has those of the rows, then the flows on the absolute terms, then those of each cone's entries.
    """

    claim: Literal["optimal", "within_gap", "stopped", "infeasible", "failed"]
    values: Floats | None = None
    prices: Floats | None = None
    iterations: int = 0
    reason: str = field(default="it failed", kw_only=True)


class Bound(NamedTuple):
    """Nothing feasible costs less than ``value``. Moving a variable off its best side adds |reduced_cost| a unit."""

    value: float
    reduced_cost: Floats
    prices: Floats


class Lagrangian:
    """The bounds that prices give for one program, within any bounds on its variables."""

    def __init__(self, program: Program) -> None:
        self.program, columns = program, len(program.variables)
        terms = [] if program.absolute is None else [program.absolute.matrix(columns)]
        blocks = [program.rows.matrix, *terms, *(cone.matrix for cone in program.cones)]
        self._transposed = csr_array(vstack(blocks).T)
        self._entries = abs(self._transposed)
        self._curvature = None if program.quadratic is None else abs(program.quadratic)

    def bound(self, values: Floats, prices: Floats, lower: Floats, upper: Floats) -> Bound:
        program = self.program
        prices, sides = self._admissible(prices)
        cost, total = program.cost, program.constant + float(prices @ sides)
        if program.quadratic is not None:
            pull = program.quadratic @ values
            cost, total = cost + 2 * pull, total - float(values @ pull)
        sizes = sizes_of(values)
        magnitude = np.abs(program.cost)
        if self._curvature is not None:
            magnitude = magnitude + 2 * (self._curvature @ sizes)
        least, reduced = self._least(cost, magnitude, prices, values, lower, upper)
        return Bound(total + least if math.isfinite(total + least) else -math.inf, reduced, prices)

    def shows_infeasible(self, ray: Floats, lower: Floats, upper: Floats) -> bool:
        """Farkas: prices under which even a cost of nothing has a bound above 0 show that no values are feasible."""
        ray, nothing = ray.copy(), np.zeros(len(lower))
        if self.program.absolute is not None:
            ray[len(self.program.rows) :][: len(self.program.absolute)] = 0
        ray, sides = self._admissible(ray)
        least, _ = self._least(nothing, nothing, ray, np.clip(nothing, lower, upper), lower, upper)
        return bool(ray @ sides + least > 1e-11 * (np.abs(ray) @ np.abs(sides) + abs(least)))

    def _admissible(self, prices: Floats) -> tuple[Floats, Floats]:
        """The prices moved to where weak duality holds, and the number that each multiplies."""
        program, rows = self.program, self.program.rows
        prices = np.where(np.isfinite(prices), prices, 0.0)
        on_rows, start = prices[: len(rows)], len(rows)
        side = np.where(on_rows > 0, rows.low, rows.high)
        on_rows[np.isinf(side)] = 0
        sides = [np.where(np.isinf(side), 0.0, side)]
        if (terms := program.absolute) is not None:
            part = slice(start, start + len(terms))
            prices[part], start = np.clip(prices[part], -terms.weight, terms.weight), part.stop
            sides.append(terms.target)
        for cone in program.cones:
            part = slice(start, start + len(cone.offset))
            prices[part], start = cone.in_dual(prices[part]), part.stop
            sides.append(-cone.offset)
        return prices, np.concatenate(sides)

    def _least(
        self, cost: Floats, magnitude: Floats, prices: Floats, values: Floats, lower: Floats, upper: Floats
    ) -> tuple[float, Floats]:
        """The least of rᵀv within the bounds, and r."""
        reduced = cost - self._transposed @ prices
        best = np.where(reduced > 0, lower, np.where(reduced < 0, upper, values))
        sizes = sizes_of(values)
        is_far = np.abs(best - values) > 1e4 * np.maximum(sizes, 1)
        if not is_far.any():
            return float(reduced @ best), reduced
        magnitude = magnitude + self._entries @ np.abs(prices)
        own, largest = CONIC_ROUNDING if self.program.cones else ROUNDING
        is_rounding = is_far & (np.abs(reduced) <= own * magnitude + largest * magnitude.max())
        best = np.where(is_rounding, values - np.sign(reduced) * sizes, best)
        return float(reduced @ best), np.where(is_rounding, 0.0, reduced)


def allowance(program: Program, values: Floats) -> float:
    """How far below the objective of these values a bound may be, and still prove them optimal.

    It is relative to the objective, with a little for rounding where large terms cancel or the objective is 0.
    """
    gap, rounding = (CONIC_GAP, 1e-10) if program.cones else (GAP, 1e-13)
    objective = abs(program.value(values))
    return float(gap * objective + min(rounding * _magnitude(program, values), _most_rounding(program, objective)))


def has_run_away(program: Program, values: Floats) -> bool:
    """Whether values have drifted so far along a level direction that rounding drowns their objective."""
    return not 1e-15 * _magnitude(program, values) <= _most_rounding(program, abs(program.value(values)))


def _most_rounding(program: Program, objective: float) -> float:
    return 1e-6 * (objective + 1) + 1e-11 * abs(program.constant)


def _magnitude(program: Program, values: Floats) -> float:
    """The total size of the objective's terms."""
    sizes = np.where(program.variables.is_integer, np.abs(values), sizes_of(values))
    magnitude = abs(program.constant) + np.abs(program.cost) @ sizes
    if program.quadratic is not None:
        magnitude += sizes @ (abs(program.quadratic) @ sizes)
    if (terms := program.absolute) is not None:
        magnitude += terms.weight @ (np.abs(terms.target) + sizes[terms.first] + sizes[terms.second])
    return float(magnitude)


def tidied(program: Program, values: Floats) -> Floats:
    """The values with a solver's noise taken off the whole numbers and the bounds. Larger errors stay, to be found."""
    variables = program.variables
    nearest = np.clip(np.where(variables.is_integer, np.round(values), values), variables.lower, variables.upper)
    return np.where(np.abs(nearest - values) <= 1e-5 * sizes_of(values), nearest, values) + 0.0


def trimmed(run: Run, program: Program) -> Run:
    """A run on the written-out program, as one on the program itself."""
    return run if run.values is None else replace(run, values=run.values[: len(program.variables)])
