"""The nodes of a search tree, and the ways to split one."""

from dataclasses import dataclass, field, replace

import numpy as np

from rankopt.arrays import Codes
from rankopt.solvers.ordering.relaxation import Relaxation


@dataclass
class Node:
    """The solutions in which some columns have fixed values, and a lower bound on their cost."""

    bound: float
    #: Runs of (columns, values). A child adds runs, and shares the earlier ones with its parent.
    fixed: tuple[tuple[Codes, Codes], ...] = ()
    #: The ranges to which some integer helpers are held.
    ranges: dict[int, tuple[float, float]] = field(default_factory=dict)

    @property
    def is_root(self) -> bool:
        return not self.fixed and not self.ranges

    def fixing(self, columns: Codes, values: Codes) -> "Node":
        return replace(self, fixed=(*self.fixed, (columns, values)))

    def impose(self, lp: Relaxation) -> None:
        """Give the LP this node's bounds, in place of any other's."""
        bounds = lp.own_bounds.copy()
        for columns, values in self.fixed:
            bounds[:, columns] = values
        for column, ends in self.ranges.items():
            bounds[:, column] = np.clip(bounds[:, column], *ends)
        lp.set_bounds(bounds)


def split(node: Node, lp: Relaxation, cutoff: float, column: int) -> list[Node]:
    """Two children, below and above a fractional value. The one that is nearer to the LP's answer is last."""
    costly = _costly(lp, cutoff)
    costly = costly[costly != column]
    node, value = node.fixing(costly, _whole(lp, costly)), lp.z[column]
    if column < lp.n_helpers:
        halves = (lp.bounds[0, column], np.floor(value)), (np.ceil(value), lp.bounds[1, column])
        children = [replace(node, ranges=node.ranges | {column: half}) for half in halves]
    else:
        children = [node.fixing(np.array([column]), np.array([whole])) for whole in (0, 1)]
    return children if value % 1 > 0.5 else children[::-1]


def all_but_one(node: Node, lp: Relaxation, cutoff: float, pinning: Codes) -> list[Node]:
    """Children that hold every order but the LP's whole answer, which the ``pinning`` columns would fix.

    Any other order differs from it in a first one of those columns (Lawler's partition).
    """
    costly = _costly(lp, cutoff)
    node = node.fixing(costly, _whole(lp, costly))
    free = pinning[(lp.bounds[0, pinning] < lp.bounds[1, pinning]) & ~np.isin(pinning, costly)]
    values = _whole(lp, free)
    return [node.fixing(free[:k], values[:k]).fixing(free[[k]], 1 - values[[k]]) for k in range(len(free))]


def _costly(lp: Relaxation, cutoff: float) -> Codes:
    """The precedences that can be fixed, since their reduced cost alone would pass the cutoff."""
    is_costly = (np.abs(lp.reduced_cost) * lp.unit > cutoff - lp.bound) & (lp.bounds[0] < lp.bounds[1])
    is_costly[: lp.n_helpers] = False
    return np.flatnonzero(is_costly & (np.abs(lp.z - (lp.reduced_cost < 0)) < 0.5))


def _whole(lp: Relaxation, columns: Codes) -> Codes:
    return np.round(lp.z[columns]).astype(np.int8)
