"""A program as plain data, and what solving one gives."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias, cast

import numpy as np
from scipy.sparse import csr_array

from rankopt.arrays import Codes, Floats, Sparse
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.linear import Rows, Variables
from rankopt.solvers.programs.cones import Cone

__all__ = ["AbsoluteTerms", "Answer", "Cone", "LazyRows", "Opaque", "ProblemClass", "Program"]

#: MI: some variables are whole numbers. SOCP has second-order cones, EXP exponential ones, and NLP opaque parts.
ProblemClass: TypeAlias = Literal["LP", "QP", "SOCP", "EXP", "NLP", "MILP", "MIQP", "MISOCP", "MIEXP", "MINLP"]

#: From values of all the variables to rows that they break, of a family too large to write out; none if they keep all.
LazyRows: TypeAlias = Callable[[Floats], Rows]


@dataclass(frozen=True)
class AbsoluteTerms:
    """The sum of weight × |target − (v[first] − v[second])|."""

    first: Codes
    second: Codes
    target: Floats
    weight: Floats
    #: Gives values of the first variables that are likely near the optimum. The simplex method sets out from them.
    guess: Callable[[TimeBudget], Floats] | None = None

    def __len__(self) -> int:
        return len(self.target)

    def residual(self, values: Floats) -> Floats:
        return self.target - (values[self.first] - values[self.second])

    def matrix(self, columns: int) -> Sparse:
        """A row v[first] − v[second] for each term."""
        term, ones = np.arange(len(self)), np.ones(len(self))
        places = np.r_[term, term], np.r_[self.first, self.second]
        return csr_array((np.r_[ones, -ones], places), shape=(len(self), columns))


@dataclass(frozen=True)
class Opaque:
    """A part that is not convex, or not known to be. Only a solver behind Pyomo can take it, and nothing proves it.

    ``expression`` makes a Pyomo expression of Pyomo variables, or a number of numbers, one for each column.
    """

    expression: Callable[[Sequence[Any]], Any]
    low: float
    high: float
    columns: tuple[int, ...] | None = None  #: those that it depends on, if that is known

    def slack(self, values: Floats) -> float:
        """The distance to the nearer side: negative past it, and −∞ where the expression has no value."""
        try:
            with np.errstate(all="ignore"):
                value = float(self.expression(cast(Sequence[float], values)))
        except (ArithmeticError, TypeError, ValueError):  # a logarithm or a root of a negative number, say
            return -math.inf
        return min(value - self.low, self.high - value) if math.isfinite(value) else -math.inf

    def violation(self, values: Floats) -> float:
        sides = [abs(side) for side in (self.low, self.high) if math.isfinite(side)]
        return max(-self.slack(values), 0.0) / max([1.0, *sides])


@dataclass(frozen=True)
class Program:
    """Minimise ``constant + cost @ v + v @ quadratic @ v`` and the ``absolute`` terms, within the rows and cones."""

    variables: Variables
    rows: Rows
    cost: Floats
    constant: float = 0.0
    quadratic: "Sparse | None" = None  #: symmetric and positive semidefinite
    absolute: AbsoluteTerms | None = None
    cones: tuple[Cone, ...] = ()
    opaque: tuple[Opaque, ...] = ()
    lazy_rows: LazyRows | None = None

    @property
    def has_integers(self) -> bool:
        return bool(self.variables.is_integer.any())

    @property
    def is_quadratic(self) -> bool:
        return self.quadratic is not None and bool(self.quadratic.data.any())

    @property
    def is_linear(self) -> bool:
        """Absolute terms count as linear, since they can be written out as rows."""
        return not (self.is_quadratic or self.cones or self.opaque)

    @property
    def problem_class(self) -> ProblemClass:
        if self.opaque:
            name = "NLP"
        elif any(cone.kind == "exponential" for cone in self.cones):
            name = "EXP"
        elif self.cones:
            name = "SOCP"
        else:
            name = "QP" if self.is_quadratic else "LP"
        return cast(ProblemClass, f"MI{name}" if self.has_integers else name)

    @property
    def feasibility_tolerance(self) -> float:
        """The greatest violation of values that count as feasible."""
        if self.opaque:
            return 1e-6  # what nonlinear solvers promise, and nothing here can polish their answers
        return 1e-8 if self.cones else 1e-9

    def value(self, values: Floats) -> float:
        """The objective."""
        total = self.constant + self.cost @ values
        if self.quadratic is not None:
            total += values @ (self.quadratic @ values)
        if self.absolute is not None:
            total += self.absolute.weight @ np.abs(self.absolute.residual(values))
        return float(total)

    def violation(self, values: Floats) -> float:
        """The worst breach of a bound, a whole number, a row, a cone or an opaque part, relative to its magnitude."""
        if not np.isfinite(values).all():
            return math.inf
        variables, sizes = self.variables, sizes_of(values)
        whole = values[variables.is_integer]
        breaches = [
            np.maximum(variables.lower - values, values - variables.upper) / sizes,
            np.abs(whole - np.round(whole)),
            row_breaches(self.rows, values),
            np.array([part.violation(values) for part in self.opaque]),
            *(cone.breaches(values, sizes) for cone in self.cones),
        ]
        if self.lazy_rows is not None:
            breaches.append(row_breaches(self.lazy_rows(values), values))
        return max(float(breach.max(initial=0.0)) for breach in breaches)

    def is_feasible(self, values: Floats) -> bool:
        return self.violation(values) <= self.feasibility_tolerance

    def broken_lazy_rows(self, values: Floats) -> Rows:
        """The lazy rows that the values break by more than the tolerance."""
        if self.lazy_rows is None:
            return Rows.none(len(values))
        rows = Rows.stacked([self.lazy_rows(values)], len(values))
        return rows[row_breaches(rows, values) > self.feasibility_tolerance]

    def with_rows(self, rows: Rows) -> "Program":
        return replace(self, rows=Rows.stacked([self.rows, rows], len(self.variables)))

    def within(self, lower: Floats, upper: Floats) -> "Program":
        """The same program with other bounds."""
        return replace(self, variables=Variables(lower, upper, self.variables.is_integer))

    def relaxed(self) -> "Program":
        """The same program, in which no variable need be a whole number."""
        return replace(self, variables=Variables.of(len(self.variables), self.variables.lower, self.variables.upper))

    def without_objective(self) -> "Program":
        return replace(self, cost=np.zeros(len(self.variables)), constant=0.0, quadratic=None, absolute=None)


def sizes_of(values: Floats) -> Floats:
    """What an error in each value is measured against: itself, or the scale of the others if it is near 0."""
    sizes = np.abs(values)
    return np.asarray(np.maximum(sizes, np.clip(sizes.max(initial=0.0), 1e-4, 1.0)))


def row_breaches(rows: Rows, values: Floats) -> Floats:
    """How far each row is past a side, as a share of the terms that it adds up."""
    values = values[: rows.matrix.shape[1]]
    breach = np.maximum(-rows.slack(values), 0.0)
    if not breach.any():
        return breach
    # An exact zero carries no rounding error, so thousands of them in a long row do not make it more lenient.
    sizes = np.where(values == 0, 0.0, sizes_of(values))
    entries = abs(rows.matrix)
    typical_entry = entries.sum(axis=1) / np.maximum(np.diff(entries.indptr), 1)
    magnitude = np.maximum(entries @ sizes, typical_entry * sizes_of(values).min(initial=1.0))
    return np.asarray(breach / np.where(magnitude > 0, magnitude, 1.0))


@dataclass(frozen=True)
class Answer:
    """The best values found, if any, and a lower bound. With no values, ``is_proven`` says that none exist.

    The values were checked against the whole program, and the bound was recomputed from prices.
    """

    values: Floats | None
    objective: float
    bound: float
    is_proven: bool
    #: By row: the rise of the minimum for each unit by which the side that binds is raised. Only a proven optimum of a
    #: program without whole-number variables has them.
    prices: Floats | None = None
    iterations: int | None = None
    #: What another's solver said of its run; None where only our own methods ran.
    claim: str | None = None
    #: What shows that this solver's own answer was not optimal.
    objection: str | None = None
