"""A program as plain data, and what solving one gives."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from rankopt.arrays import Codes, Floats, Sparse
from rankopt.solvers.linear import Rows, Variables

#: From values of all the variables to rows that they break, of a family too large to write out; none if they keep all.
LazyRows: TypeAlias = Callable[[Floats], Rows]


@dataclass(frozen=True)
class Cone:
    """``matrix @ v + offset`` lies in a cone, or in several of the same kind and size, one after another."""

    kind: Literal["second-order", "exponential"]
    size: int
    matrix: Sparse
    offset: Floats


@dataclass(frozen=True)
class AbsoluteTerms:
    """The sum of weight × |target − (v[first] − v[second])|."""

    first: Codes
    second: Codes
    target: Floats
    weight: Floats


@dataclass(frozen=True)
class Opaque:
    """A part that is not convex, or not known to be. Only a solver behind Pyomo can take it, and nothing proves it.

    ``expression`` makes a Pyomo expression of Pyomo variables, or a number of numbers, one for each column.
    """

    expression: Callable[[Sequence[Any]], Any]
    low: float
    high: float


@dataclass(frozen=True)
class Program:
    """Minimise ``constant + cost @ v + v @ quadratic @ v`` and the ``absolute`` terms, within the rows and cones."""

    variables: Variables
    rows: Rows
    cost: Floats
    constant: float = 0.0
    quadratic: Sparse | None = None  #: symmetric and positive semidefinite
    absolute: AbsoluteTerms | None = None
    cones: tuple[Cone, ...] = ()
    opaque: tuple[Opaque, ...] = ()
    lazy_rows: LazyRows | None = None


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
    notes: tuple[str, ...] = ()
