"""The exact likelihood of any ballots under p(order) ∝ exp(x · T), where T adds up step by step."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from rankopt.arrays import Codes, Floats, Sparse
from rankopt.errors import TooLargeError
from rankopt.models.probabilistic.observations import Observations
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.differences import Differences
from rankopt.solvers.likelihoods.newton import Expansion, Likelihood, newton
from rankopt.solvers.once import once
from rankopt.solvers.permutations.statistics import Statistics
from rankopt.solvers.permutations.subset_sums import Lattice, PathSums, steps_needed, subsets_before

#: The most steps that partial ballots may add to the lattice; and the most steps times parameters.
MAX_FITTED_STEPS, MAX_FITTED_WORK = 5_000_000, 150_000_000
#: A curvature below this share of the largest counts as none.
FLAT = 1e-8
#: The number of ballots stands in for each curvature up to here. Past it, that could hide a score that is far off.
MOST_ROUGHLY_SCALED = 1e5
NO_STRICT_MAXIMUM = "the likelihood does not fall in every direction from this fit"
LOCAL_NOTE = (
    "With partial or tied ballots this likelihood need not be concave: "
    "the fit is a local maximum, and is not proven the best."
)


class SubsetLikelihood:
    """Each ballot's log-probability is the log of the sum over its own paths, less that over all paths."""

    def __init__(self, observed: Observations, statistics: Statistics, method: str) -> None:
        tiers, weight, _ = observed.distinct()
        says = (weight > 0) & (tiers.max(axis=1) > 0)
        #: The distinct ballots that say something.
        self.tiers, weight, self.statistics = tiers[says], weight[says], statistics
        n_items = statistics.n_items
        is_full = self.tiers.max(axis=1) == n_items - 1
        self.is_concave = bool(is_full.all())
        steps, limit = steps_needed(self.tiers[~is_full]).sum(), MAX_FITTED_WORK // max(statistics.size, 1)
        if steps > (limit := min(limit, MAX_FITTED_STEPS)):
            raise TooLargeError(
                f"{method} sums over all that the {(~is_full).sum():,} distinct partial ballots leave open. That takes "
                f"{steps:,} steps, past the limit of {limit:,}. plackett-luce and bradley-terry have no such limit."
            )
        #: The distinct full orders.
        self.orders = np.argsort(self.tiers[is_full], axis=1)
        cells = (subsets_before(self.orders) * n_items + self.orders).ravel()
        taken = np.bincount(cells, np.repeat(weight[is_full], n_items), n_items << n_items)
        self._full_totals = statistics.totals(taken.reshape(-1, n_items).astype(float))
        self._lattice, self._total = Lattice.of(self.tiers[~is_full]), float(weight.sum())
        self._weight = np.append(weight[~is_full], -self._total)

    def expand(self, x: Floats) -> Expansion:
        """The information is the covariance of T, less its covariance given each ballot."""
        statistics = self.statistics
        sums = PathSums(self._lattice, statistics.log_factors(x))
        usage = sums.usage(self._weight)

        def information(v: Floats) -> Floats:
            return -statistics.totals(usage.covariance_with(statistics.log_factors(v)))

        @once
        def matrix() -> Sparse:
            return csr_array(-usage.covariance(statistics.of_steps, len(x)))

        value = float(x @ self._full_totals + self._weight @ sums.log_totals)
        scaling = np.full(len(x), self._total or 1.0)
        if self.is_concave and self._total > MOST_ROUGHLY_SCALED:
            scaling = np.maximum(matrix().diagonal(), 1e-16 * self._total)
        return Expansion(value, self._full_totals + statistics.totals(usage.table), information, scaling, matrix)


def made_concave(here: Expansion) -> Expansion:
    """The same, with every upward curvature turned down, so that Newton's step is a direction of ascent."""

    @once
    def matrix() -> Floats:
        curvature, axes = np.linalg.eigh(here.dense())
        return np.asarray((axes * np.maximum(np.abs(curvature), 1e-12 * here.diagonal.max())) @ axes.T)

    return replace(here, information=lambda v: matrix() @ v, matrix=lambda: csr_array(matrix()))


def local_maximum(
    likelihood: Likelihood, start: Floats, flat_group: Codes, locks: Differences, budget: TimeBudget
) -> tuple[Floats, Expansion]:
    """Newton's method where the likelihood need not be concave. Without locks, it steps off any saddle."""

    def concave(x: Floats) -> Expansion:
        return made_concave(likelihood(x))

    x = newton(concave, start, flat_group, locks, budget)[0]
    for _ in range(0 if len(locks) else 10):
        curvature, axes = np.linalg.eigh((here := likelihood(x)).dense())
        if budget.spent or curvature[0] >= -FLAT * here.diagonal.max():
            return x, here
        x = newton(concave, x + 0.1 * axes[:, 0], flat_group, locks, budget)[0]
    return x, likelihood(x)


def unsettled(here: Expansion, n_flat: int = 0) -> Floats | None:
    """Each parameter's share in the directions with no downward curvature, if there are more than ``n_flat``."""
    curvature, axes = np.linalg.eigh(here.dense())
    is_flat = curvature <= FLAT * here.diagonal.max(initial=0)
    return np.asarray((axes[:, is_flat] ** 2).sum(axis=1)) if is_flat.sum() > n_flat else None
