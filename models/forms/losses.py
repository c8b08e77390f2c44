"""Losses that Pyomo has no function for, stated with further variables."""

from collections.abc import Callable
from functools import cached_property
from typing import Any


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

        return self._added("residual_size", pyo.VarList())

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
