"""The rows that the models of score differences share: one for each lock, and one to anchor each free group."""

from typing import Any

import numpy as np

from rankopt.models.groups import Anchoring
from rankopt.solvers.differences import Differences


def rows_in_cvxpy(score: Any, locks: Differences, anchoring: Anchoring) -> list[Any]:
    """The constraints on a vector of scores."""
    means, levels = anchoring.rows()
    locked = [score[locks.above] >= score[locks.below] + locks.gap] if len(locks) else []
    anchored = [means @ score == levels] if len(levels) else []
    return locked + anchored


def add_rows_in_pyomo(model: Any, locks: Differences, anchoring: Anchoring) -> None:
    """Give a model with the variable ``score`` the constraints ``lock`` and ``anchor``."""
    import pyomo.environ as pyo

    x, (means, levels) = list(model.score.values()), anchoring.rows()
    model.lock = pyo.Constraint(
        range(len(locks)), rule=lambda _, k: x[locks.above[k]] - x[locks.below[k]] >= locks.gap[k]
    )
    groups = np.split(means.indices, means.indptr[1:-1])
    model.anchor = pyo.Constraint(
        range(len(levels)), rule=lambda _, g: pyo.quicksum(x[i] for i in groups[g]) / len(groups[g]) == levels[g]
    )
