"""How far scores are from the maximum of a likelihood, and the last steps to it where counts are widely spread.

Among the scores, the information is a Laplacian. So the bounds for least squares on differences apply to Newton's step,
and next to the maximum that step is the error.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rankopt.arrays import Codes, Floats
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.differences import Differences
from rankopt.solvers.likelihoods.newton import Expansion, shortfall
from rankopt.solvers.quadratic.active_set import PROOF, minimise_subject_to
from rankopt.solvers.quadratic.descent import conjugate_gradients, minimise
from rankopt.solvers.quadratic.error_bound import ROUNDING, error_bound, hitting_times
from rankopt.solvers.quadratic.function import Quadratic
from rankopt.solvers.quadratic.network import Network

#: The error in a difference of two scores up to which a fit is optimal.
ACCURACY = 1e-6
MOST_STEPS = 200


class Nearness(NamedTuple):
    """The most by which a difference of scores is off, and the likelihood that each lock costs, by gap."""

    error: float
    prices: Floats


def nearness(
    here: Expansion, x: Floats, flat_group: Codes, locks: Differences, n_scores: int, budget: TimeBudget
) -> Nearness:
    """Any further parameters follow the scores."""
    slope, prices = shortfall(here, x, flat_group, locks)
    if not slope <= PROOF:
        return Nearness(np.inf, prices)
    f, on_step = _on_scores(here, flat_group, n_scores), replace(locks, size=n_scores, gap=-locks.slack(x))
    error = error_bound(f, on_step, np.zeros(n_scores), 2 * prices, lambda: hitting_times(f, budget))
    return Nearness(error + further_error(here, flat_group, locks.matrix.T @ prices, n_scores, budget), prices)


def further_error(here: Expansion, flat_group: Codes, pull: Floats, n_scores: int, budget: TimeBudget) -> float:
    """What the further parameters add to the error, given the ``pull`` of the locks.

    A move of one of them, with the scores following it at their best, may hardly change the likelihood. The curvature
    of such moves is the Schur complement.
    """
    size, f = len(here.gradient), _on_scores(here, flat_group, n_scores)
    if size == n_scores:
        return 0.0
    moves = np.eye(size - n_scores, size, n_scores)
    for move in moves:
        following = replace(f, linear=-here.information(move)[:n_scores])
        move[:n_scores] = minimise(following, np.zeros(n_scores), conjugate_gradients, budget)[0]
    curvature = moves @ np.transpose([here.information(move) for move in moves])
    rounding = ROUNDING * (np.abs(moves) @ here.diagonal)
    least = np.linalg.eigvalsh(curvature / np.sqrt(np.outer(rounding, rounding))).min() if rounding.all() else 0.0
    if not least > 10 * np.abs(moves).max():
        return np.inf
    step = np.abs(np.linalg.inv(curvature)) @ (np.abs(moves @ (here.gradient + pull)) + rounding)
    return float(step @ np.ptp(moves, axis=1))


def _on_scores(here: Expansion, flat_group: Codes, n_scores: int) -> Quadratic:
    scores, further = slice(n_scores), (0, len(here.gradient) - n_scores)
    return replace(
        here.quadratic(flat_group[scores]),
        times=lambda change: here.information(np.pad(change, further))[scores],
        diagonal=here.diagonal[scores],
        linear=here.gradient[scores],
    )


def exact_step(here: Expansion, x: Floats, flat_group: Codes, locks: Differences, budget: TimeBudget) -> Floats:
    """Newton's step, to the last digits that products can give."""
    f, on_step = replace(here.quadratic(flat_group), unit=1e-4), replace(locks, gap=-locks.slack(x))
    return minimise_subject_to(f, on_step, np.zeros(len(x)), conjugate_gradients, budget).x


def newton_by_elimination(
    network_at: Callable[[Floats], Network], scores: Floats, locks: Differences, budget: TimeBudget
) -> tuple[Floats, Nearness] | None:
    """Newton's method on the networks that fit the likelihood at each point. None if elimination is out of reach.

    Values of the likelihood have no digits left for a light link, so there is no line search. A step of length δ is
    cut to log(1 + δ), which is safe for logistic terms (Bach 2010).
    """
    from rankopt.solvers.quadratic.dual_active_set import minimise_network
    from rankopt.solvers.quadratic.elimination import OutOfReachError

    for _ in range(MOST_STEPS):
        try:
            solution, error = minimise_network(network_at(scores), locks, scores, 1.0, budget)
        except OutOfReachError:
            break
        assert solution.prices is not None
        if (length := float(np.ptp(np.append(solution.x - scores, 0)))) <= ACCURACY / 100:
            return solution.x, Nearness(error + length, solution.prices / 2)
        scores = scores + np.log1p(length) / length * (solution.x - scores)
    return None
