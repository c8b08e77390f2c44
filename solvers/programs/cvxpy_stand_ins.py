"""Plain stand-ins for a user's cvxpy variables and parameters.

cvxpy would turn a variable's attributes into rows, list its whole numbers one by one, and do work for every entry
although a constraint may name two out of millions. So it is shown a plain vector of the entries that are used.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

import cvxpy as cp
import numpy as np
from cvxpy.atoms.affine.index import index, special_index
from cvxpy.atoms.affine.wraps import nonneg_wrap, nonpos_wrap
from scipy.sparse import coo_array, issparse

from rankopt.arrays import Codes, Floats
from rankopt.errors import InputError, quoted
from rankopt.solvers.linear import Variables

_SUPPORTED = {"nonneg", "nonpos", "pos", "neg", "boolean", "integer", "bounds"}
_UNSUPPORTED = {"perspective", "PerspectiveAtom", "PartialProblem"}


@dataclass(frozen=True)
class StandIn:
    """``vector[k]`` stands for the program's column ``columns[k]``."""

    vector: Any
    columns: Codes


class StandIns:
    """The user's variables take columns in C order: first the known ones, then the others as they turn up."""

    def __init__(self, expressions: Sequence[Any], known: Sequence[Any]) -> None:
        self._entries: dict[int, Codes] = {}
        self._picked: dict[int, list[Codes]] = {}
        self._wholly_used: set[int] = set()
        self._variables = {variable.id: variable for variable in known}
        seen: set[int] = set()
        for expression in expressions:
            self._survey(expression, seen)

        self.variables = list(self._variables.values())
        starts = np.cumsum([0, *(variable.size for variable in self.variables)]).tolist()
        self.starts, self.column_count = dict(zip(self._variables, starts, strict=False)), int(starts[-1])
        self.by_id: dict[int, StandIn] = {}
        for key, variable in self._variables.items():
            if key in self._wholly_used:
                used = np.arange(variable.size)
            elif key in self._picked:
                used = np.unique(np.concatenate(self._picked[key]))
            else:
                continue
            self.by_id[key] = StandIn(cp.Variable(len(used)), self.starts[key] + used)
        self._copies: dict[int, Any] = {}

    def _survey(self, node: Any, seen: set[int]) -> None:
        if id(node) in seen:
            return
        seen.add(id(node))
        if type(node).__name__ in _UNSUPPORTED:
            raise InputError(
                "cvxpy's perspective and partial_optimize are not supported. Write out their cones or rows."
            )
        if isinstance(node, cp.Variable):
            self._variables.setdefault(node.id, node)
            self._wholly_used.add(node.id)
        elif _is_pick(node):
            variable = self._variables.setdefault(node.args[0].id, node.args[0])
            self._picked.setdefault(variable.id, []).append(self._picks(node).ravel())
        else:
            for argument in node.args:
                self._survey(argument, seen)

    def _picks(self, node: Any) -> Codes:
        """Which entries of its variable an index takes, in the shape of the result."""
        variable = node.args[0]
        if variable.id not in self._entries:
            self._entries[variable.id] = np.arange(variable.size).reshape(variable.shape)
        return np.reshape(node.numeric([self._entries[variable.id]]), node.shape)

    def copy(self, node: Any, what: str) -> Any:
        """The expression over the stand-ins, with parameters at their present values. ``what`` names it in errors."""
        if id(node) not in self._copies:
            self._copies[id(node)] = node, self._new_copy(node, what)  # holding the node keeps its id from reuse
        return self._copies[id(node)][1]

    def _new_copy(self, node: Any, what: str) -> Any:
        if isinstance(node, cp.Variable):
            return _like(node, self.by_id[node.id].vector)
        if _is_pick(node):
            key = node.args[0].id
            places = np.searchsorted(self.by_id[key].columns, self.starts[key] + self._picks(node).ravel())
            return _like(node, self.by_id[key].vector[places])
        if isinstance(node, cp.Parameter):
            return cp.Constant(_finite(_present_value(node, what), what))
        if isinstance(node, cp.Constant):
            _finite(node.value, what)
            return node
        arguments = [self.copy(argument, what) for argument in node.args]
        return _rebuilt(node, arguments)


def _rebuilt(node: Any, arguments: list[Any]) -> Any:
    """The atom on new arguments. One that would become a power cone takes its form in second-order cones."""
    kind = type(node).__name__
    if kind == "Power":
        return cp.power(arguments[0], node.p.value)
    if kind == "huber":
        return cp.huber(arguments[0], node.M.value)
    if kind == "Pnorm":
        return cp.pnorm(arguments[0], node.p, axis=node.axis, keepdims=node.keepdims)
    if kind == "GeoMean":
        return cp.geo_mean(arguments[0], [float(weight) for weight in node.w])
    return node.copy(arguments)


def _is_pick(node: Any) -> bool:
    return isinstance(node, index | special_index) and isinstance(node.args[0], cp.Variable) and node.size > 0


def _like(node: Any, vector: Any) -> Any:
    """The vector in the node's shape, and with its sign, on which the convexity of an expression may rest."""
    shaped = vector if vector.shape == node.shape else cp.reshape(vector, node.shape, order="C")
    if node.is_nonneg():
        return nonneg_wrap(shaped)
    return nonpos_wrap(shaped) if node.is_nonpos() else shaped


def _present_value(expression: Any, what: str) -> Any:
    for parameter in expression.parameters():
        if parameter.value is None:
            raise InputError(f"{what} uses the parameter {quoted(parameter.name())}, which has no value.")
    return expression.value


def _finite(value: Any, what: str) -> Any:
    numbers = coo_array(cast(Any, value)).data if issparse(value) else value
    if np.iscomplexobj(numbers) or not np.isfinite(numbers).all():
        raise InputError(f"{what} holds a number that is infinite, missing (NaN) or complex.")
    return value


def domain_of(variable: Any) -> Variables:
    """A variable's bounds and whole numbers, in C order."""
    what, attributes = f"The variable {quoted(variable.name())}", variable.attributes
    for name, setting in attributes.items():
        if name not in _SUPPORTED and setting is not None and setting is not False:
            raise InputError(f"{what} has the attribute {name}, which is not supported.")
    lower, upper = np.full(variable.shape or 1, -np.inf), np.full(variable.shape or 1, np.inf)
    if attributes["bounds"] is not None:
        lower[...], upper[...] = (
            _present_value(side, what) if isinstance(side, cp.Expression) else side for side in variable.bounds
        )
    if attributes["nonneg"] or attributes["pos"]:
        np.maximum(lower, 0, out=lower)
    if attributes["nonpos"] or attributes["neg"]:
        np.minimum(upper, 0, out=upper)
    is_boolean = _marked(variable, attributes["boolean"])
    np.maximum(lower, 0, out=lower, where=is_boolean)
    np.minimum(upper, 1, out=upper, where=is_boolean)
    return Variables(lower.ravel(), upper.ravel(), (is_boolean | _marked(variable, attributes["integer"])).ravel())


def _marked(variable: Any, setting: Any) -> Any:
    """Where an attribute holds. It is given as True, False or the indices of some entries."""
    marked = np.full(variable.shape or 1, setting is True)
    if not isinstance(setting, bool) and len(setting):
        # Since cvxpy 1.10 a variable knows how to read its own list.
        marked[getattr(variable, "_discrete_numpy_index", tuple)(setting)] = True
    return marked


def set_values(stand_ins: Sequence[StandIn], values: Floats) -> None:
    for stand_in in stand_ins:
        stand_in.vector.save_value(values[stand_in.columns])
