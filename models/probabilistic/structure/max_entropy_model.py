"""The model with a weight for each item at each rank, which matches the first-order marginals of the ballots."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import ClassVar, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from rankopt.arrays import Floats, Mask
from rankopt.errors import InputError, counted
from rankopt.instances import Instance
from rankopt.models.model import Request
from rankopt.models.probabilistic.figures import by_rank
from rankopt.models.probabilistic.fit import Fit, ProbabilisticModel, Uncertainty, without_errors
from rankopt.models.probabilistic.observations import Observations, observed_as
from rankopt.models.probabilistic.structure.max_entropy_distribution import (
    MATCH,
    MaxEntropyDistribution,
    refuse_to_state,
)
from rankopt.models.probabilistic.subset_distribution import refuse_many_items
from rankopt.models.probabilistic.subset_likelihood import (
    LOCAL_NOTE,
    NO_STRICT_MAXIMUM,
    SubsetLikelihood,
    local_maximum,
    unsettled,
)
from rankopt.models.probabilistic.weak_prior import checked_prior, fallback_prior
from rankopt.models.verdict import Evidence
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.differences import Differences
from rankopt.solvers.likelihoods.newton import Expansion
from rankopt.solvers.once import once
from rankopt.solvers.permutations import max_entropy as program
from rankopt.solvers.permutations.listing import inverse, refuse_past
from rankopt.solvers.permutations.statistics import PlaceStatistics, by_step
from rankopt.solvers.permutations.subset_sums import PathSums, all_paths
from rankopt.solvers.runners.catalog import ProblemClass

#: With partial ballots, each step of Newton's takes the whole Hessian.
MAX_ITEMS_IF_PARTIAL = 12
#: Without a prior, log-weights past this are taken to be on their way to infinity.
RUNAWAY = 30.0


class _Maximum(NamedTuple):
    """Where the maximisation ended. The log-weights of the open cells are ``free @ z``."""

    is_open: Mask
    free: Floats
    z: Floats
    objective: float
    miss: float  #: the largest slope, for each ballot
    information: Callable[[], Floats] | None  #: about z; None where that is not a strict maximum
    prior: float
    notes: list[str]


class _RunawayError(Exception):
    """The iterates are on their way to infinity."""


class MaxEntropy(ProbabilisticModel):
    r"""The maximum-entropy distribution with the ballots' first-order marginals, for up to 16 items.

    .. math:: P(\sigma) \propto \exp \sum_i Y_{i, \sigma(i)}

    It is also the maximum-likelihood fit of this family, and partial or tied ballots are fitted as that. The ranking is
    the most likely one, and an item's score is the number of items below it.

    Args:
        data: Ballots; or ratings or comparisons, of which only the order counts.
        prior: Each item also stood this many times at each rank. By default 0, or 0.1 with a note where partial
            ballots do not settle a fit. Given as 0, such data is refused.
    """

    method = "max-entropy"
    routes: ClassVar[Mapping[str, tuple[str, ...] | ProblemClass]] = {"native": ("newton",), "cvxpy": "EXP"}

    def __init__(self, data: Instance, *, prior: float | None = None) -> None:
        super().__init__(data)
        self.prior = checked_prior(prior)
        self.ballots = Observations.of_compared(data)
        self.items, says = self.ballots.items, self.ballots.is_informative & (self.ballots.weight > 0)
        if not says.any():
            raise InputError(f"{self.method} needs a ballot, with a weight above 0, that puts one item above another.")
        refuse_many_items(len(self.items), self.method)
        self.is_concave, self._total = bool(self.ballots.is_full[says].all()), float(self.ballots.weight[says].sum())
        if not self.is_concave:
            what = f"With partial or tied ballots, {self.method}"
            refuse_past(MAX_ITEMS_IF_PARTIAL, len(self.items), what, "plackett-luce takes any number.")

    def _fit(self, request: Request) -> Fit:
        if request.backend == "cvxpy" and not self.is_concave:
            raise InputError("Partial or tied ballots give no table of marginals for cvxpy. Use the backend native.")
        maximum = self._matched(request) if self.is_concave else self._maximised_locally(request.budget)
        distribution = MaxEntropyDistribution(
            by_rank(self.items, program.as_table(maximum.is_open, maximum.free @ maximum.z))
        )
        notes, mode = [*self.ballots.notes(self.data), *maximum.notes], distribution.mode()
        if not maximum.miss <= MATCH:
            notes.append("Newton's method did not converge: the fit is not proven the best.")
        elif not self.is_concave:
            notes.append(LOCAL_NOTE)
        notes += mode.notes
        loglik = distribution.log_likelihood(self.data).value
        ranking = self._ranking(
            request,
            self.items,
            len(self.items) - 1.0 - inverse(mode.order),
            Evidence(maximum.miss, MATCH) if self.is_concave else Evidence(),
            sense="max",
            objective=maximum.objective,
            bound=0.0,
            iterations=request.budget.iterations,
            notes=notes,
            details={
                "loglik": loglik,
                "prior": maximum.prior,
                "entropy": distribution.entropy,
                "residual": maximum.miss,
            },
        )
        total = float(self.ballots.weight.sum())
        return self._with_errors(
            Fit(distribution, ranking, loglik, len(maximum.z), total, observed_as(self.data)), maximum
        )

    def _matched(self, request: Request) -> _Maximum:
        """Full rankings: the likelihood is the dual of the entropy program, times the number of ballots."""
        (orders, weight), n_items, prior = self.ballots.full_orders(self.method), len(self.items), self.prior or 0.0
        counts = np.array([np.bincount(items, weight, n_items) for items in orders.T]).T + prior
        total = self._total + n_items * prior
        target, is_open = counts / total, counts > 0
        start = np.zeros(is_open.sum())
        if request.backend == "cvxpy":
            refuse_to_state(n_items)
            start = program.by_cvxpy(target, request.solver, request.budget)
        x, here = program.by_newton(target, start, request.budget)
        free, notes = program.free_directions(is_open), []
        if closed := int((~is_open).sum()):
            notes.append(
                f"The table of items by ranks has {counted(closed, 'empty cell')}, and a ranking that uses one has the "
                "probability 0. --prior 0.1 gives every ranking a chance."
            )

        def information() -> Floats:
            statistics = _statistics(is_open, free)
            factors = by_step(program.as_table(is_open, x))
            usage = PathSums(all_paths(n_items), factors).usage(np.array([total]))
            return usage.covariance(statistics.of_steps, statistics.size)

        miss = float(np.abs(here.gradient).max())
        return _Maximum(is_open, free, x @ free, total * here.value, miss, information, prior, notes)

    def _maximised_locally(self, budget: TimeBudget) -> _Maximum:
        """Partial ballots: a local maximum of their exact likelihood."""
        n_items = len(self.items)
        is_open = np.ones((n_items, n_items), dtype=bool)
        free = program.free_directions(is_open)
        statistics = _statistics(is_open, free)
        likelihood, size = SubsetLikelihood(self.ballots, statistics, self.method), statistics.size

        def maximise(prior: float) -> tuple[Floats, Expansion]:
            def posterior(z: Floats) -> Expansion:
                here = likelihood.expand(z)
                return Expansion.total([here, _even_ballots(statistics, z, n_items * prior)]) if prior else here

            def watch(z: Floats) -> None:
                if not prior and np.abs(free @ z).max() > RUNAWAY:
                    raise _RunawayError

            budget.on_step, no_locks = watch, Differences.none(size)
            return local_maximum(posterior, np.zeros(size), np.full(size, -1), no_locks, budget)

        prior, notes = self.prior or 0.0, []
        try:
            z, here = maximise(prior)
            is_settled = bool(prior) or budget.spent or unsettled(here) is None
        except _RunawayError:
            is_settled = False
        if not is_settled:
            claim = "The votes do not settle a maximum-likelihood fit: it has no peak in some weights."
            prior, note = fallback_prior(self.data, self.prior, claim, "each item also stood {} times at each rank")
            (z, here), notes = maximise(prior), [note]
        miss = float(np.abs(here.gradient / here.diagonal).max())
        return _Maximum(
            is_open, free, z, here.value, miss, here.dense if unsettled(here) is None else None, prior, notes
        )

    def _with_errors(self, fit: Fit, maximum: _Maximum) -> Fit:
        if (information := maximum.information) is None:
            return without_errors(fit, NO_STRICT_MAXIMUM)

        @once
        def covariance() -> pd.DataFrame:
            """Of the weights above 0, by the delta method."""
            slope, (item, place) = (
                np.exp(maximum.free @ maximum.z)[:, np.newaxis] * maximum.free,
                np.nonzero(maximum.is_open),
            )
            names = pd.MultiIndex.from_arrays([self.items[item], place + 1], names=["item", "rank"])
            spread = np.linalg.solve(information(), slope.T) if len(maximum.z) else slope.T
            return pd.DataFrame(slope @ spread, names, names)

        def uncertainty() -> Uncertainty:
            errors = program.as_table(maximum.is_open, np.sqrt(np.abs(covariance().to_numpy().diagonal())), np.nan)
            said = ("The standard errors rest on the prior as well as the data.",) if maximum.prior else ()
            return Uncertainty({"weight": by_rank(self.items, errors)}, said)

        return replace(fit, find_uncertainty=uncertainty, find_covariance=lambda: covariance().copy())


def _statistics(is_open: Mask, free: Floats) -> PlaceStatistics:
    tables = np.zeros((free.shape[1], *is_open.shape))
    tables[:, is_open] = free.T
    return PlaceStatistics(len(is_open), tables)


def _even_ballots(statistics: PlaceStatistics, z: Floats, count: float) -> Expansion:
    """The log-likelihood of ballots spread evenly over all orders. The log-weights sum to 0, so only −log Z is left."""
    sums = PathSums(all_paths(statistics.n_items), statistics.log_factors(z))
    usage = sums.usage(np.array([count]))
    return Expansion(
        -count * float(sums.log_totals[-1]),
        -statistics.totals(usage.table),
        lambda v: statistics.totals(usage.covariance_with(statistics.log_factors(v))),
        np.full(len(z), count),
        lambda: csr_array(usage.covariance(statistics.of_steps, len(z))),
    )
