"""Four ways to minimise a convex quadratic without constraints.

Each is a generator of iterates, written as a textbook would; :func:`minimise` decides when to stop.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import TypeAlias

import numpy as np

from rankopt.arrays import Floats, Sparse
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.child import OutOfTimeError, in_child
from rankopt.solvers.quadratic.function import Quadratic, dot
from rankopt.solvers.quadratic.golden_section import golden_section

#: From a start and its residual, yields each new point and its residual.
Method: TypeAlias = Callable[[Quadratic, Floats, Floats], Iterator[tuple[Floats, Floats]]]

#: Far below the 1e-8 at which scores count as tied, since the error can be many times the residual.
TOLERANCE = 1e-12
#: A point this many units out, or one that is not a number, means that rounding has broken the method.
RUNAWAY = 1e30
#: A factorization of up to this many variables, or this many operations, takes under a second.
FEW_TO_FACTOR, BRIEF_FACTORING = 1_500, 1e9


def steepest_descent(f: Quadratic, x: Floats, residual: Floats) -> Iterator[tuple[Floats, Floats]]:
    """Step against the gradient, with an exact line search."""
    while True:
        hessian_product = f.times(residual)
        step = (residual @ residual) / (residual @ hessian_product)
        x, residual = x + step * residual, f.without_drift(residual - step * hessian_product)
        yield x, residual


def fletcher_reeves(f: Quadratic, x: Floats, residual: Floats) -> Iterator[tuple[Floats, Floats]]:
    """Conjugate gradients with golden-section search, as in Nielsen (2008), section 5.1.2."""
    direction = residual
    while True:
        hessian_product = f.times(direction)
        step = golden_section(_change_along(direction, hessian_product, residual), guess=1 / f.scaling.max())
        previous = residual
        x, residual = x + step * direction, f.without_drift(residual - step * hessian_product)
        yield x, residual
        direction = residual + (residual @ residual) / (previous @ previous) * direction


def conjugate_gradients(f: Quadratic, x: Floats, residual: Floats) -> Iterator[tuple[Floats, Floats]]:
    """Conjugate gradients with exact steps, preconditioned by the diagonal."""
    direction = residual / f.scaling
    size = dot(residual, direction)
    while True:
        hessian_product = f.times(direction)
        step = size / dot(direction, hessian_product)
        x, residual = x + step * direction, f.without_drift(residual - step * hessian_product)
        yield x, residual
        scaled = residual / f.scaling
        size, previous = dot(residual, scaled), size
        direction = scaled + size / previous * direction


def newton(f: Quadratic, x: Floats, residual: Floats) -> Iterator[tuple[Floats, Floats]]:
    """Solve H p = residual. One step reaches a quadratic's minimum; any more only mend rounding."""
    from scipy.sparse import diags_array
    from scipy.sparse.linalg import splu

    # H is singular along each flat group, so hold the first variable of each in place.
    groups, first = np.unique(f.flat_group, return_index=True)
    held = np.zeros(len(x))
    held[first[groups >= 0]] = 1
    hessian = f.matrix() + diags_array(held * f.scaling)
    try:
        factors = splu(
            hessian.tocsc(), permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True}
        )
    except RuntimeError:  # rounding has taken a light link out of H
        return
    for _ in range(10):
        step = factors.solve(residual.astype(np.float64))
        x, residual = x + step, f.without_drift(residual - f.times(step))
        yield x, residual


METHODS: dict[str, Method] = {
    "cg": conjugate_gradients,
    "cg-golden": fletcher_reeves,
    "steepest": steepest_descent,
    "newton": newton,
}


def minimise(f: Quadratic, start: Floats, method: Method, budget: TimeBudget) -> tuple[Floats, bool]:
    """Run a method until its residual vanishes or the budget is spent. Returns the point and whether it converged."""
    x, residual = start, f.residual(start)
    most = (1_000 if method is conjugate_gradients else 100_000) + 10 * len(x)
    is_long = method is newton and len(x) > FEW_TO_FACTOR and _factoring_work(f.matrix()) > BRIEF_FACTORING
    iterates: Iterator[tuple[Floats, Floats]]
    iterates = islice(_newton_in_child(f, x, residual, budget) if is_long else method(f, x, residual), most)
    if method is conjugate_gradients:
        iterates = _ending_on_a_check(f, iterates, f.error(residual))
    while f.error(residual) > TOLERANCE:
        with np.errstate(all="ignore"):
            following = None if budget.spent else next(iterates, None)
        if following is None or not np.abs(following[0]).max() < RUNAWAY * f.unit:
            return x, False
        x, residual = following
        budget.step(x.copy)
    return x, True


def _factoring_work(hessian: Sparse) -> float:
    """The operations of a factorization within the band that reverse Cuthill-McKee finds. SuperLU rarely needs more."""
    from scipy.sparse.csgraph import reverse_cuthill_mckee

    place, entries = np.argsort(reverse_cuthill_mckee(hessian.tocsr(), symmetric_mode=True)), hessian.tocoo()
    width = np.zeros(len(place), dtype=place.dtype)
    np.maximum.at(width, entries.row, place[entries.row] - place[entries.col])
    return float(np.square(width, dtype=float).sum())


def _newton_in_child(f: Quadratic, x: Floats, residual: Floats, budget: TimeBudget) -> Iterator[tuple[Floats, Floats]]:
    """SuperLU heeds neither a clock nor Ctrl-C. Its factors cannot travel, so the child takes all the steps."""
    hessian = f.matrix()
    written_out = replace(f, times=lambda v: hessian @ v, matrix=lambda: hessian)
    with suppress(OutOfTimeError):
        yield from in_child(lambda _: list(newton(written_out, x, residual)), budget, "newton")


def _ending_on_a_check(
    f: Quadratic, iterates: Iterator[tuple[Floats, Floats]], error: float
) -> Iterator[tuple[Floats, Floats]]:
    """Where the error falls so fast that any step would be the last, take Jacobi's, and find its residual afresh.

    That product is the one which the caller's check needs anyway, so one pass over the data is saved.
    """
    for x, residual in iterates:
        yield x, residual
        error, previous = f.error(residual), error
        if error < previous / 20 and error**2 / previous < TOLERANCE:
            last = x + residual / f.scaling
            if f.error(fresh := f.residual(last)) <= TOLERANCE:
                yield last, fresh


def _change_along(direction: Floats, hessian_product: Floats, residual: Floats) -> Callable[[float], float]:
    """f(x + αs) − f(x), expanded in α. Comparing whole values of f would lose half the digits to cancellation."""
    curvature, slope = float(direction @ hessian_product), -2 * float(direction @ residual)
    return lambda step: step * (slope + step * curvature)
