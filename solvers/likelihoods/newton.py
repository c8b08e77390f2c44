"""Newton's method and MM for a concave log-likelihood of scores that are fixed only up to a shift."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import TypeAlias

import numpy as np
from scipy.sparse import csr_array

from rankopt.arrays import Codes, Floats, Sparse
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.deadline import OutOfTimeError, keep_time, working
from rankopt.solvers.differences import Differences
from rankopt.solvers.quadratic.active_set import Solution, minimise_subject_to, optimality_error
from rankopt.solvers.quadratic.descent import conjugate_gradients
from rankopt.solvers.quadratic.function import Quadratic, dot
from rankopt.threads import on_threads

#: The largest move that the gradient may still ask of one parameter at the end.
TOLERANCE = 1e-11
#: No parameter moves further in one step of Newton's, since far from the maximum the curvature says little.
LONGEST_STEP = 5.0
#: Along a step no longer than this, the likelihood is all but quadratic.
SHORT_STEP = 0.05
#: How many earlier steps of MM are mixed into the next.
MEMORY = 6


@dataclass(frozen=True)
class Expansion:
    """A log-likelihood near a point. The *information* is minus its Hessian."""

    value: float
    gradient: Floats
    information: Callable[[Floats], Floats]  #: the product with a vector
    diagonal: Floats  #: the information's, or a positive scaling like it
    matrix: Callable[[], Sparse] | None = None  #: the information written out, where that is cheap

    @classmethod
    def total(cls, parts: "Sequence[Expansion]") -> "Expansion":
        """That of the sum of several log-likelihoods. Their products are taken side by side."""
        if len(parts) == 1:
            return parts[0]
        zeros, matrices = np.zeros(len(parts[0].gradient)), [part.matrix for part in parts if part.matrix is not None]
        return cls(
            sum(part.value for part in parts),
            sum((part.gradient for part in parts), zeros),
            lambda change: sum(on_threads(lambda part: part.information(change), parts), zeros),
            sum((part.diagonal for part in parts), zeros),
            (lambda: reduce(add, (matrix() for matrix in matrices))) if len(matrices) == len(parts) else None,
        )

    def dense(self) -> Floats:
        """The information as a full matrix."""
        if self.matrix is not None:
            return self.matrix().toarray()
        size = len(self.gradient)
        rows = []
        for k in range(size):
            working("Writing out the information: row %d of %d", k, size)
            rows.append(self.information(np.eye(1, size, k)[0]))
        return np.array(rows)

    def quadratic(self, flat_group: Codes, at: Floats | None = None) -> Quadratic:
        """Twice the fall of the log-likelihood, to second order: in the step, or in the point if this is ``at``."""
        linear = self.gradient if at is None else self.gradient + self.information(at)
        return Quadratic(self.information, lambda: csr_array(self.dense()), self.diagonal, linear, 0.0, flat_group, 1.0)


#: Expands at a point. Outside the parameters' range, the value is −∞.
Likelihood: TypeAlias = Callable[[Floats], Expansion]


def newton(
    likelihood: Likelihood, start: Floats, flat_group: Codes, locks: Differences, budget: TimeBudget
) -> tuple[Floats, Expansion]:
    """Step to the maximum of the quadratic that fits here, within the locks, and halve the step until it gains."""
    x = locks.repaired(start) if len(locks) else start
    best = x, likelihood(x)
    with suppress(OutOfTimeError):  # within a step, which is then lost
        for best in _newton_steps(likelihood, *best, flat_group, locks, budget):  # noqa: B020
            budget.step(best[0].copy)
    return best


def _newton_steps(
    likelihood: Likelihood, x: Floats, here: Expansion, flat_group: Codes, locks: Differences, budget: TimeBudget
) -> Iterator[tuple[Floats, Expansion]]:
    step: Floats
    idle_steps = 0
    for _ in range(500):
        if budget.spent:
            break
        if len(locks):
            step = _maximum_within(locks, here, x, flat_group).x - x
            is_done = np.abs(step).max() <= TOLERANCE
        else:
            f = here.quadratic(flat_group)
            is_done = (error := f.error(residual := f.without_drift(here.gradient))) <= TOLERANCE
            step = x if is_done else solved(f, residual, max(min(0.1, error) * error, TOLERANCE / 10))
        if is_done or idle_steps > 4:
            break
        step = step / max(1.0, np.abs(step).max() / LONGEST_STEP)
        rounding = 1e-13 * (1 + abs(here.value))
        for _ in range(50):
            if (gain := _gain(here, there := likelihood(x + step), step)) >= 1e-4 * dot(here.gradient, step) - rounding:
                break
            step = step / 2
        else:
            break
        is_idle = gain <= rounding and np.abs(step).max() <= SHORT_STEP  # only rounding is left
        idle_steps = idle_steps + 1 if is_idle else 0
        x, here = x + step, there
        yield x, here


def minorise_maximise(
    likelihood: Likelihood, move: Callable[[Floats, Expansion], Floats], start: Floats, budget: TimeBudget
) -> tuple[Floats, Expansion]:
    """Repeat a move that never loses, with Anderson's mixing of the last few wherever that gains as well."""
    x, here = start, likelihood(start)
    targets: list[Floats] = []
    moves: list[Floats] = []
    for _ in range(10_000):
        step = move(x, here)
        if np.abs(step).max() <= TOLERANCE or budget.spent:
            break
        targets, moves = [*targets[-MEMORY:], x + step], [*moves[-MEMORY:], step]
        mix = np.linalg.lstsq(np.diff(moves, axis=0).T, step)[0]
        x = targets[-1] - np.clip(mix @ np.diff(targets, axis=0), -LONGEST_STEP, LONGEST_STEP)
        if not (there := likelihood(x)).value >= here.value - 1e-13 * (1 + abs(here.value)):
            x, targets, moves = targets[-1], [], []
            there = likelihood(x)
        here = there
        budget.step(x.copy)
    return x, here


def shortfall(here: Expansion, x: Floats, flat_group: Codes, locks: Differences) -> tuple[float, Floats]:
    """How far the conditions for a maximum are from holding at x; and the likelihood that each lock costs, by gap."""
    if not len(locks):
        f = here.quadratic(flat_group)
        return f.error(f.without_drift(here.gradient)), np.zeros(0)
    prices = None
    with suppress(OutOfTimeError):
        prices = _maximum_within(locks, here, x, flat_group).prices
    if prices is None:
        return np.inf, np.full(len(locks), np.nan)
    return optimality_error(here.quadratic(flat_group, x), locks, x, prices), prices / 2


def solved(f: Quadratic, residual: Floats, accuracy: float) -> Floats:
    """H⁻¹ residual by conjugate gradients, no more exactly than asked."""
    x: Floats = np.zeros(len(residual))
    iterates = conjugate_gradients(f, x, residual)
    for _ in range(100 + 10 * len(x)):
        if f.error(residual) <= accuracy:
            break
        keep_time("solving a linear system")
        x, residual = next(iterates)
    return x


def _gain(here: Expansion, there: Expansion, step: Floats) -> float:
    """Over a short step it is taken from the slopes, since large counts leave it no digits in the values."""
    if np.abs(step).max() > SHORT_STEP or not np.isfinite(there.value):
        return there.value - here.value
    return float(dot(here.gradient + there.gradient, step)) / 2


def _maximum_within(locks: Differences, here: Expansion, x: Floats, flat_group: Codes) -> Solution:
    budget = TimeBudget(on_step=lambda _: keep_time("solving under the locks"))
    return minimise_subject_to(here.quadratic(flat_group, x), locks, x, conjugate_gradients, budget)
