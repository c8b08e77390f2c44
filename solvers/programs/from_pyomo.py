"""Reading a user's Pyomo objective and constraints as a program, through Pyomo's standard representation."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pyomo.environ as pyo
from pyomo.core.expr.visitor import identify_mutable_parameters, identify_variables
from pyomo.repn import generate_standard_repn
from scipy.sparse import csr_array, vstack

from rankopt.arrays import Codes, Floats, Sparse
from rankopt.errors import InputError, quoted
from rankopt.solvers.linear import Rows, Variables
from rankopt.solvers.programs.program import Cone, Opaque, Program
from rankopt.solvers.programs.pyomo_parts import Detached, Polynomial, PyomoNames, domains_of, square_root
from rankopt.solvers.programs.reading import Reading


def read_pyomo(objective: Any | None, constraints: Mapping[str, Sequence[Any]], known: Sequence[Any]) -> Reading:
    """The known variables take the first columns. No objective is one of 0."""
    if objective is not None and not (hasattr(objective, "sense") and hasattr(objective, "expr")):
        raise InputError("The objective must be a single Pyomo Objective.")
    is_maximised = objective is not None and objective.sense == pyo.maximize
    reader = _Reader(known)
    goal = None
    if objective is not None:
        goal = reader.parse(-objective.expr if is_maximised else objective.expr, "The objective")
    parsed = []
    for owner, (name, group) in enumerate(constraints.items()):
        title = f"The constraint {quoted(name)}"
        for constraint in group:
            low, high = _sides(constraint, title)
            parsed.append((owner, reader.parse(constraint.body, title), low, high))

    for owner, body, low, high in parsed:  # only now are all the user's columns known, which the auxiliary ones follow
        reader.add_constraint(owner, body, low, high)
    program, first_auxiliary = reader.program(goal), len(reader.variables)
    slacks: dict[int, list[Callable[[Floats], float]]] = {owner: [] for owner, body, *_ in parsed if not body.is_linear}
    for owner, body, low, high in parsed:
        if owner in slacks:
            slacks[owner].append(Opaque(body.polynomial or body.detached(), low, high).slack)
    return Reading(
        program,
        is_maximised,
        np.array(reader.row_owner, dtype=int),
        list(constraints),
        PyomoNames(reader.variables, len(program.variables) - first_auxiliary),
        np.full(len(program.cones), -1),
        np.array(reader.opaque_owner, dtype=int),
        first_auxiliary,
        {owner: partial(_least, parts) for owner, parts in slacks.items()},
        partial(_write, reader.variables),
    )


def _least(slacks: list[Callable[[Floats], float]], values: Floats) -> float:
    return min(slack(values) for slack in slacks)


def _write(variables: list[Any], values: Floats) -> None:
    for variable, value in zip(variables, values[: len(variables)].tolist(), strict=True):
        if not variable.fixed:
            variable.set_value(value, skip_validation=True)


def _sides(constraint: Any, title: str) -> tuple[float, float]:
    if isinstance(constraint, bool | np.bool_):
        raise InputError(f"{title} is just {constraint}: it compares numbers, and no variable appears in it.")
    if getattr(constraint, "ctype", None) is not pyo.Constraint or constraint.is_indexed():
        raise InputError(f"{title} is not a single Pyomo constraint, but a {type(constraint).__name__}.")
    try:
        _require_parameters(constraint.expr, title)
        low, high = constraint.lb, constraint.ub
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"{title} has a side that is not a finite number.") from error
    return -math.inf if low is None else float(low), math.inf if high is None else float(high)


def _require_parameters(expression: Any, title: str) -> None:
    for parameter in identify_mutable_parameters(expression):
        if parameter(exception=False) is None:
            raise InputError(f"{title} uses the parameter {quoted(parameter.name)}, which has no value.")


@dataclass(frozen=True)
class _Body:
    """An expression, and its ``polynomial`` if it has a degree of at most 2."""

    expression: Any
    column_of: dict[int, int]
    polynomial: Polynomial | None

    @property
    def is_linear(self) -> bool:
        return self.polynomial is not None and not len(self.polynomial.products)

    def detached(self) -> Detached:
        return Detached(self.expression, self.column_of)


@dataclass
class _Reader:
    """Gathers the parts of the program, one expression at a time."""

    known: Sequence[Any]
    auxiliaries: int = 0
    rows: list[tuple[Codes, Floats, float, float]] = field(default_factory=list)
    row_owner: list[int] = field(default_factory=list)
    #: For each cone ‖F v‖² ≤ t: the columns of v, the matrix F, and the column of t.
    squares: list[tuple[Codes, Sparse, int]] = field(default_factory=list)
    opaque: list[Opaque] = field(default_factory=list)
    opaque_owner: list[int] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.variables = list(self.known)
        self.column_of = dict(zip(map(id, self.variables), range(len(self.variables)), strict=True))

    def parse(self, expression: Any, title: str) -> _Body:
        _require_parameters(expression, title)
        fixed = []
        for variable in identify_variables(expression, include_fixed=True):
            if self.column_of.setdefault(id(variable), len(self.variables)) == len(self.variables):
                self.variables.append(variable)
            if variable.fixed:
                if variable.value is None:
                    raise InputError(f"{title} uses {quoted(variable.name)}, which is fixed but has no value.")
                fixed.append(variable)
        try:
            # A fixed variable stays a column where it can. As a constant it may make a product linear.
            polynomial = self._polynomial(expression, fixed)
            if fixed and (polynomial is None or len(polynomial.products)):
                polynomial = self._polynomial(expression, [])
        except (ArithmeticError, ValueError) as error:
            raise InputError(f"{title} cannot be evaluated ({error}).") from None
        if polynomial is not None and not polynomial.is_finite:
            raise InputError(f"{title} holds a number that is infinite or missing (NaN).")
        return _Body(expression, self.column_of, polynomial)

    def _polynomial(self, expression: Any, freed: list[Any]) -> Polynomial | None:
        for variable in freed:
            variable.unfix()
        try:
            form = generate_standard_repn(expression, compute_values=True, quadratic=True)
        finally:
            for variable in freed:
                variable.fix()
        if form.nonlinear_expr is not None:
            return None
        pairs = [[self.column_of[id(variable)] for variable in pair] for pair in form.quadratic_vars]
        return Polynomial(
            float(form.constant),
            np.array([self.column_of[id(variable)] for variable in form.linear_vars], dtype=int),
            np.array(form.linear_coefs, dtype=float),
            np.array(pairs, dtype=int).reshape(-1, 2),
            np.array(form.quadratic_coefs, dtype=float),
        )

    def _new_column(self) -> int:
        self.auxiliaries += 1
        return len(self.variables) + self.auxiliaries - 1

    def add_constraint(self, owner: int, body: _Body, low: float, high: float) -> None:
        if (polynomial := body.polynomial) is not None:
            columns, entries = polynomial.columns, polynomial.coefficients
            sides = low - polynomial.constant, high - polynomial.constant
            if body.is_linear or (low == -math.inf and high == math.inf):
                self.rows.append((columns, entries, *sides))
                self.row_owner.append(owner)
                return
            # Convex below a ceiling, or concave above a floor: the squares become ± an auxiliary variable.
            sign = 1.0 if low == -math.inf else -1.0
            curved, matrix = polynomial.quadratic_form()
            if (low == -math.inf or high == math.inf) and (root := square_root(sign * matrix)) is not None:
                column = self._new_column()
                self.squares.append((curved, root, column))
                self.rows.append((np.r_[columns, column], np.r_[entries, sign], *sides))
                self.row_owner.append(owner)
                return
        expression = body.detached()
        self.opaque.append(Opaque(expression, low, high, expression.columns))
        self.opaque_owner.append(owner)

    def program(self, goal: _Body | None) -> Program:
        polynomial = None if goal is None else goal.polynomial
        if goal is not None and (polynomial is None or square_root(polynomial.quadratic_form()[1]) is None):
            ceiling = self._new_column()
            self.opaque.append(Opaque(partial(_excess, goal.detached(), ceiling), -math.inf, 0.0))
            self.opaque_owner.append(-1)
            polynomial = Polynomial(0.0, np.array([ceiling]), np.ones(1), np.zeros((0, 2), dtype=int), np.zeros(0))

        size = len(self.variables) + self.auxiliaries
        cost, constant, quadratic = np.zeros(size), 0.0, None
        if polynomial is not None:
            np.add.at(cost, polynomial.columns, polynomial.coefficients)
            constant = polynomial.constant
            if len(polynomial.products):
                half = csr_array((polynomial.products / 2, tuple(polynomial.pairs.T)), shape=(size, size))
                quadratic = csr_array(half + half.T)
        variables = Variables.joined([domains_of(self.variables), Variables.of(self.auxiliaries)])
        cones = tuple(_cone_of_squares(*each, size) for each in self.squares)
        return Program(variables, self._rows(size), cost, constant, quadratic, cones=cones, opaque=tuple(self.opaque))

    def _rows(self, size: int) -> Rows:
        if not self.rows:
            return Rows.none(size)
        columns, entries, low, high = zip(*self.rows, strict=True)
        starts = np.cumsum([0, *map(len, columns)])
        matrix = csr_array((np.concatenate(entries), np.concatenate(columns), starts), shape=(len(low), size))
        matrix.sum_duplicates()
        return Rows(matrix, np.array(low), np.array(high))


def _excess(objective: Detached, ceiling: int, values: Sequence[Any]) -> Any:
    return objective(values) - values[ceiling]


def _cone_of_squares(columns: Codes, root: Sparse, ceiling: int, size: int) -> Cone:
    """‖F v‖² ≤ t as ‖(1 − t, 2 F v)‖ ≤ 1 + t."""
    head = csr_array(([1.0, -1.0], ([0, 1], [ceiling, ceiling])), shape=(2, size))
    tail = csr_array((2 * root.data, columns[root.indices], root.indptr), shape=(root.shape[0], size))
    return Cone(
        "second-order", 2 + root.shape[0], csr_array(vstack([head, tail])), np.r_[1.0, 1.0, np.zeros(root.shape[0])]
    )
