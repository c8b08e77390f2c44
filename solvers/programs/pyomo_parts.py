"""Pyomo's variables and expressions in forms that no longer need their model."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, overload

import numpy as np
import pyomo.environ as pyo
from pyomo.core.expr import AbsExpression, Expr_ifExpression
from pyomo.core.expr.visitor import identify_mutable_parameters, identify_variables, replace_expressions
from scipy.linalg.lapack import dpstrf
from scipy.sparse import csr_array, diags_array

from rankopt.arrays import Codes, Floats, Sparse
from rankopt.errors import InputError, quoted
from rankopt.solvers.linear import Variables


@dataclass(frozen=True)
class Polynomial:
    """constant + Σ coefficient × v[column] + Σ product × v[pair[0]] × v[pair[1]]."""

    constant: float
    columns: Codes
    coefficients: Floats
    pairs: Codes
    products: Floats

    @property
    def is_finite(self) -> bool:
        return bool(np.isfinite(np.r_[self.constant, self.coefficients, self.products]).all())

    def __call__(self, values: Sequence[float]) -> float:
        v = np.asarray(values)
        return float(self.constant + self.coefficients @ v[self.columns] + self.products @ v[self.pairs].prod(axis=1))

    def quadratic_form(self) -> tuple[Codes, Sparse]:
        """The columns that appear in products, and the symmetric matrix over them."""
        columns, places = np.unique(self.pairs.ravel(), return_inverse=True)
        half = csr_array((self.products / 2, (places[::2], places[1::2])), shape=(len(columns), len(columns)))
        return columns, csr_array(half + half.T)


def square_root(matrix: Sparse) -> "Sparse | None":
    """F with FᵀF = matrix, by Cholesky's method with pivoting; None if the matrix is not positive semidefinite."""
    diagonal = matrix.diagonal()
    if (diagonal < 0).any():
        return None
    if matrix.count_nonzero() == np.count_nonzero(diagonal):
        return csr_array(diags_array(np.sqrt(diagonal))) if len(diagonal) else matrix
    if (abs(matrix).sum(axis=1)[diagonal == 0] > 0).any():
        return None
    # On a unit diagonal, a small negative curvature cannot hide beside a large positive one.
    scale = np.sqrt(np.where(diagonal > 0, diagonal, 1.0))
    dense = matrix.toarray() / np.outer(scale, scale)
    factor, pivots, rank, _ = dpstrf(dense, tol=1e-13 * len(dense) ** 0.5)
    root = np.zeros((rank, len(dense)))
    root[:, pivots - 1] = np.triu(factor)[:rank]
    return csr_array(root * scale) if np.abs(root.T @ root - dense).max() <= 1e-11 else None


class Detached:
    """An expression as a function of the program's columns, with its parameters at their present values."""

    def __init__(self, expression: Any, column_of: dict[int, int]) -> None:
        _refuse_cases(expression)
        variables = list(identify_variables(expression, include_fixed=True))
        self.columns = tuple(column_of[id(variable)] for variable in variables)
        self._holder = pyo.ConcreteModel()
        self._holder.v = pyo.Var(range(len(variables)))
        substitutes = {id(parameter): pyo.value(parameter) for parameter in identify_mutable_parameters(expression)}
        substitutes |= dict(zip(map(id, variables), self._holder.v.values(), strict=True))
        self._expression = replace_expressions(expression, substitutes)

    def __call__(self, values: Sequence[Any]) -> Any:
        """A number if the values are numbers, and otherwise a Pyomo expression."""
        chosen = [values[column] for column in self.columns]
        chosen = [float(each) if isinstance(each, Real) else each for each in chosen]
        if all(isinstance(each, float) for each in chosen):
            for variable, value in zip(self._holder.v.values(), chosen, strict=True):
                variable.set_value(value, skip_validation=True)
            return self._expression()
        return replace_expressions(self._expression, dict(zip(map(id, self._holder.v.values()), chosen, strict=True)))


def _refuse_cases(expression: Any) -> None:
    waiting = [expression]
    while waiting:
        if isinstance(node := waiting.pop(), AbsExpression | Expr_ifExpression) and not node.is_fixed():
            raise InputError(
                "Pyomo hands abs() and Expr_if to no solver. Write |a| <= b as a <= b and -a <= b, "
                "and cases with a binary variable."
            )
        waiting += getattr(node, "args", ())


def domains_of(variables: Sequence[Any]) -> Variables:
    """Bounds and whole numbers. A fixed variable has equal bounds."""
    # Asking each variable for its bounds would ask its domain again, which is most of the time for a million.
    domains: dict[int, tuple[Any, Any, bool]] = {}
    table = []
    for variable in variables:
        if (domain := domains.get(id(variable.domain))) is None:
            domain = domains[id(variable.domain)] = _interval(variable)
        if variable.fixed:
            if variable.value is None:
                raise InputError(f"The variable {quoted(variable.name)} is fixed but has no value.")
            table.append((variable.value, variable.value, False))
        elif variable._lb is None and variable._ub is None:
            table.append(domain)
        else:
            table.append((*_bounds(variable), domain[2]))
    lower, upper, is_integer = np.array(table, dtype=float).reshape(-1, 3).T  # None becomes NaN
    return Variables(
        np.where(np.isnan(lower), -np.inf, lower), np.where(np.isnan(upper), np.inf, upper), is_integer > 0
    )


def _bounds(variable: Any) -> tuple[Any, Any]:
    try:
        lower, upper = variable.bounds
    except ValueError as error:
        raise InputError(f"The variable {quoted(variable.name)} has a bound that is not a number.") from error
    return lower, upper


def _interval(variable: Any) -> tuple[Any, Any, bool]:
    if not (variable.is_integer() or variable.is_continuous()):
        raise InputError(f"The variable {quoted(variable.name)} must range over an interval of reals or of integers.")
    lower, upper = variable.domain.bounds()
    return lower, upper, bool(variable.is_integer())


class PyomoNames(Sequence[str]):
    """The variables' names, each made when it is asked for. Pickled, they are a plain list, without the model."""

    def __init__(self, variables: Sequence[Any], auxiliaries: int) -> None:
        self._variables, self._auxiliaries = variables, auxiliaries

    def __len__(self) -> int:
        return len(self._variables) + self._auxiliaries

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (self[:],)

    @overload
    def __getitem__(self, which: int) -> str: ...
    @overload
    def __getitem__(self, which: slice) -> list[str]: ...
    def __getitem__(self, which: int | slice) -> str | list[str]:
        if isinstance(which, slice):
            return [self[column] for column in range(len(self))[which]]
        column, own = range(len(self))[which], len(self._variables)
        return str(self._variables[column].name) if column < own else f"aux_{column - own}"
