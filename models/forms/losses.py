"""Losses that Pyomo has no function for, stated with further variables."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from rankopt.errors import InputError, quoted


class PyomoLosses:
    """Each expression is at least the loss, and equals it wherever it is minimised.

    ``add`` puts a component into the model under a name.
    """

    def __init__(self, add: Callable[[str, Any], object]) -> None:
        self._add = add

    def absolute(self, residual: Any) -> Any:
        """|r|"""
        size = self._size.add()
        self._covers.add(size >= residual)
        self._covers.add(size >= -residual)
        return size

    def huber(self, residual: Any, threshold: float) -> Any:
        """r² up to the threshold M and 2M|r| − M² beyond it, which is the least s² + 2M|r − s| over all s."""
        near = self._near.add()
        return near**2 + 2 * threshold * self.absolute(residual - near)

    @cached_property
    def _size(self) -> Any:
        import pyomo.environ as pyo

        return self._added("residual_size", as_cover(pyo.VarList()))

    @cached_property
    def _near(self) -> Any:
        import pyomo.environ as pyo

        return self._added("residual_near", pyo.VarList())

    @cached_property
    def _covers(self) -> Any:
        import pyomo.environ as pyo

        return self._added("covers_residual", pyo.ConstraintList())

    def _added(self, name: str, component: Any) -> Any:
        self._add(name, component)
        return component


def as_cover(variable: Any) -> Any:
    """Mark a variable that is only held at or above some part of a loss."""
    variable.covers_loss = True
    return variable


def is_cover(variable: Any) -> bool:
    return hasattr(variable, "covers_loss")


def refuse_misuse(covers: list[Any], constraints: dict[str, list[Any]], objective: Any) -> None:
    """Refuse whatever would gain by a greater loss: a solver would raise the covers, and leave the loss as it is."""
    from pyomo.repn import generate_standard_repn

    known = {id(each) for each in covers}
    uses = [(quoted(name), row.body, row.has_lb(), row.has_ub()) for name in constraints for row in constraints[name]]
    if objective is not None:
        uses.append(("The objective", objective.expr, not objective.is_minimizing(), objective.is_minimizing()))
    for name, expression, wants_more, wants_less in uses if known else ():
        terms = generate_standard_repn(expression, quadratic=False)
        for variable, factor in zip(terms.linear_vars, terms.linear_coefs, strict=True):
            if id(variable.parent_component()) in known and factor and (wants_more if factor > 0 else wants_less):
                raise InputError(f"{name} would gain by a greater loss. Minimise a loss, or bound it from above only.")
