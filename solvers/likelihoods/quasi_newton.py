"""Limited-memory BFGS for a maximum, with a scaling that follows the point.

scipy's L-BFGS-B takes no such scaling, and on a few dozen variables it spends longer waking BLAS threads than stepping.
"""

from collections import deque
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from rankopt.arrays import Floats
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.likelihoods.newton import LONGEST_STEP
from rankopt.solvers.quadratic.function import dot

MEMORY = 25
MOST_STEPS = 500

#: At a point: the log-likelihood, its gradient, and a positive scaling like the diagonal of minus the Hessian.
ScaledLikelihood: TypeAlias = Callable[[Floats], tuple[float, Floats, Floats]]


def ascend(likelihood: ScaledLikelihood, x: Floats, least_gain: float, budget: TimeBudget) -> Floats:
    """Stop when three steps in a row gain less than ``least_gain``. No step loses, even where it is not concave."""
    value, gradient, scaling = likelihood(x)
    memory, idle = deque[tuple[Floats, Floats, float]](maxlen=MEMORY), 0
    for _ in range(MOST_STEPS):
        if idle == 3 or budget.spent:
            break
        step = _direction(gradient, scaling, memory)
        step /= max(1.0, np.abs(step).max() / LONGEST_STEP)
        for _ in range(20):
            if (there := likelihood(x + step))[0] >= value + 1e-4 * max(float(dot(gradient, step)), 0.0):
                break
            step = step / 3
        else:
            break
        gradient_change = gradient - there[1]
        if (curvature := float(dot(step, gradient_change))) > 1e-12:
            memory.append((step, gradient_change, curvature))
        elif memory:  # the likelihood is not concave here, so what is remembered misleads
            memory.popleft()
        idle = idle + 1 if there[0] - value < least_gain else 0
        x, (value, gradient, scaling) = x + step, there
    return x


def _direction(gradient: Floats, scaling: Floats, memory: deque[tuple[Floats, Floats, float]]) -> Floats:
    direction, shares = gradient.copy(), []
    for step, gradient_change, curvature in reversed(memory):
        shares.append(step @ direction / curvature)
        direction -= shares[-1] * gradient_change
    direction /= scaling
    if memory:
        _, gradient_change, curvature = memory[-1]
        direction *= curvature / (gradient_change @ (gradient_change / scaling))
    for (step, gradient_change, curvature), share in zip(memory, reversed(shares), strict=True):
        direction += (share - gradient_change @ direction / curvature) * step
    return direction
