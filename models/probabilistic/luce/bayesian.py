"""Plackett-Luce with Gamma priors on the worths, by power expectation propagation or by Gibbs sampling."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import digamma, polygamma

from rankopt.arrays import Floats
from rankopt.errors import InputError, TooLargeError
from rankopt.instances import Instance
from rankopt.models.model import Request
from rankopt.models.options import number, whole_number
from rankopt.models.probabilistic.existence import groups_that_met, obstacle, wins_in
from rankopt.models.probabilistic.fit import Fit, ProbabilisticModel, Uncertainty
from rankopt.models.probabilistic.luce.choices import ChoiceLikelihood
from rankopt.models.probabilistic.luce.plackett_luce import PlackettLuceDistribution
from rankopt.models.probabilistic.luce.worth_sampler import measured_variance, sample_worths
from rankopt.models.probabilistic.merging import merged
from rankopt.models.probabilistic.observations import Observations, observed_as
from rankopt.models.probabilistic.score_model import origin_of
from rankopt.models.probabilistic.unlisted import unlisted_items
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.deadline import OutOfTimeError, keep_time
from rankopt.solvers.differences import Differences
from rankopt.solvers.likelihoods import covariance
from rankopt.solvers.likelihoods.newton import Expansion, newton
from rankopt.solvers.likelihoods.power_ep import Offers, power_ep
from rankopt.solvers.runners.catalog import ProblemClass

SWEEPS = 4_000
CHECKING_SWEEPS = 500
#: By default, large data gets fewer sweeps: about this many votes in all, but never fewer than 100 sweeps.
MOST_SWEPT_VOTES = 200_000_000
#: Power EP keeps two numbers for each item on offer at each choice.
MAX_SITES = 3_000_000


class Posterior(NamedTuple):
    """The log-worths, measured from the origin, as one solver finds them."""

    mean: Floats
    deviation: Floats
    error: Floats  #: how far each mean may be off
    covariance: Callable[[], Floats]
    notes: list[str]
    details: dict[str, Any]
    iterations: int


class BayesianPlackettLuce(ProbabilisticModel):
    r"""Plackett-Luce with independent priors :math:`w_i \sim \text{Gamma}(a, 1)`, for which a fit always exists.

    An item's score is the posterior mean of log w, and its standard error is the posterior deviation. The fit's
    distribution is the *plug-in* one, Plackett-Luce at those means, and not the posterior predictive one.

    ``power-ep`` (after Guiver and Snelson) approximates the posterior, and a short Gibbs run measures how well.
    ``gibbs`` (after Caron and Doucet) samples it, and also takes ties.

    Args:
        data: Ballots; or ratings or comparisons, of which only the order counts.
        sweeps: Of the Gibbs sampler. By default 4,000, or 500 to check power EP; fewer on large data.
        prior_shape: The shape a. At 1, all ways to share out the worth are equally likely; more draws the worths
            together. The prior's rate would change nothing, since only ratios of worths count.
        reference: The item whose score is 0, and from which deviations are measured. By default the mean is.
        seed: For the sampler.
    """

    method = "bayesian-plackett-luce"
    routes: ClassVar[Mapping[str, tuple[str, ...] | ProblemClass]] = {"native": ("power-ep", "gibbs")}

    def __init__(
        self,
        data: Instance,
        *,
        sweeps: int | None = None,
        prior_shape: float = 1.0,
        reference: Hashable | None = None,
        seed: int = 0,
    ) -> None:
        super().__init__(data)
        self.prior_shape = number(prior_shape, "The prior's shape", least=0.1, most=1e6)
        self.sweeps = None if sweeps is None else whole_number(sweeps, "The number of sweeps", least=100, most=10**7)
        self.seed, self.ballots = whole_number(seed, "The seed"), Observations.of_compared(data)
        self.items = self.ballots.items
        if not len(self.items) or not self.ballots.weight.any():
            raise InputError("There are no votes with a weight above 0.")
        self._origin = origin_of(self.items, reference)
        self._distinct = merged(self.ballots) or self.ballots  # where none says anything, the prior is the answer
        self._choices = ChoiceLikelihood(self._distinct)
        self._expand = self._choices.weighted(self._distinct.weight)

    def _auto_route(self, needs_iterative: bool) -> tuple[str, str]:
        return "native", "power-ep" if self._against_ep() is None else "gibbs"

    def _against_ep(self) -> InputError | None:
        """Why power EP cannot take this model."""
        if any(len(part.tied_item) for part in self._choices.parts):
            return InputError("Power EP takes no ties, but for last place. Use the solver gibbs.")
        if self.prior_shape < 1:
            return InputError("Power EP needs a prior whose shape is at least 1. Use the solver gibbs.")
        sites = 0
        for part in self._choices.parts:
            on_offer = (part.n_items if part.has_rest else len(part.item)) - np.arange(len(part.item))
            sites += int(on_offer @ part.is_pick.sum(axis=1))
        if sites > MAX_SITES:
            return TooLargeError(
                f"Power EP would keep {sites:,} factors, past its limit of {MAX_SITES:,}. Use the solver gibbs."
            )
        return None

    def _fit(self, request: Request) -> Fit:
        if request.solver == "power-ep" and (refusal := self._against_ep()) is not None:
            raise refusal
        size = len(self.items)
        start, no_locks = np.full(size, np.log(self.prior_shape)), Differences.none(size)
        # There is no result without the mode: away from it, the first shapes of power EP can be negative.
        mode = np.exp(newton(self._log_posterior, start, np.full(size, -1), no_locks, TimeBudget())[0])
        keep_time("finding the posterior's mode")
        with request.budget.ended_by_ctrl_c():
            found = self._by_ep(mode, request) if request.solver == "power-ep" else None
            if found is None:
                request, found = replace(request, solver="gibbs"), self._by_gibbs(mode, request.budget)

        notes, groups = [*self.ballots.notes(self.data), *found.notes], dict[str, Any]()
        if (reason := obstacle(self.items, *(edges := wins_in(self.ballots)))) is not None:
            notes.append(f"Some scores are held only by the prior: {reason}.")
            groups = groups_that_met(self.items, *edges)
        notes.append("Probabilities are those of Plackett-Luce at the posterior means, not posterior predictive ones.")
        scores, items = np.where(np.abs(found.mean) < 1e-10, 0.0, found.mean), self.items.rename("item")
        loglik = float(self._expand(scores).value)
        ranking = self._ranking(
            request,
            self.items,
            scores,
            None,
            notes=notes,
            iterations=found.iterations,
            details={"loglik": loglik, "prior_shape": self.prior_shape, **found.details},
            **groups,
        )
        extra = pd.DataFrame({"deviation": found.deviation, "error": found.error}, items)
        uncertainty = Uncertainty(
            {"log_worth": pd.Series(found.deviation, items)}, ("The standard errors are posterior deviations.",)
        )
        return Fit(
            PlackettLuceDistribution(pd.Series(scores, self.items)),
            replace(ranking, extra=extra.reindex(ranking.scores.index)),
            loglik,
            size - 1,
            float(self.ballots.weight.sum()),
            observed_as(self.data),
            find_uncertainty=lambda: uncertainty,
            find_covariance=lambda: pd.DataFrame(found.covariance(), self.items, self.items),
        )

    def _log_posterior(self, x: Floats) -> Expansion:
        """As a density of the log-worths, in which it is concave."""
        here, worth = self._expand(x), np.exp(x)
        return Expansion(
            here.value + float((self.prior_shape * x - worth).sum()),
            here.gradient + self.prior_shape - worth,
            lambda change: here.information(change) + worth * change,
            here.diagonal + worth,
        )

    def _by_gibbs(self, start: Floats, budget: TimeBudget, *, is_check: bool = False) -> Posterior:
        votes = len(start) + sum(part.item.size for part in self._choices.parts)
        usual = min(SWEEPS, MOST_SWEPT_VOTES // votes) * (CHECKING_SWEEPS if is_check else SWEEPS) // SWEEPS
        sweeps = self.sweeps or max(usual, 100)
        chain = sample_worths(self._distinct, self.prior_shape, start, sweeps, self.seed, budget)
        mean, deviation, error, deviation_error = chain.summary(self._origin)
        notes = [
            f"The posterior is sampled, in {chain.sweeps:,} Gibbs sweeps. Monte Carlo errors are up to "
            f"{error.max():.2g} for a score and {deviation_error.max():.2g} for a deviation."
        ]
        if chain.sweeps < sweeps:
            notes.append(f"{'Ctrl-C' if budget.interrupted else 'The time limit'} cut the sampling short.")
        if not is_check and (error > deviation / 10).any():
            notes.append("The chain is short for how slowly it moves, so those errors may be too low. Raise --sweeps.")

        def full() -> Floats:
            if len(mean) > covariance.MAX_COVARIANCE:
                raise TooLargeError(f"A full covariance takes at most {covariance.MAX_COVARIANCE:,} items.")
            spread = chain.means - (chain.means @ self._origin)[:, np.newaxis] - mean
            return np.asarray(spread.T @ spread / len(spread) + self._measured_covariance(chain.variance))

        details = {"sweeps": chain.sweeps, "score_error": float(error.max())}
        details["deviation_error"] = float(deviation_error.max())
        return Posterior(mean, deviation, error, full, notes, details, chain.sweeps)

    def _by_ep(self, mode: Floats, request: Request) -> Posterior | None:
        """None if it does not settle and the route is ours to change."""
        budget, before = request.budget, request.budget.iterations
        shape, rate, converged = power_ep(self._offers(), self.prior_shape, mode, budget)
        if not converged and request.is_auto and not budget.spent:
            return None
        mean = digamma(shape) - np.log(rate)
        mean -= mean @ self._origin
        # Independent Gammas know nothing of how scores move together. The posterior's curvature does, and the Gammas
        # add what it misses: the long tail of an item that seldom won.
        expansion, tail = self._log_posterior(np.log(shape / rate)), polygamma(1, shape) - 1 / shape
        measured = (expansion, np.full(len(mean), -1), self._origin, np.ones(len(mean)))
        check = self._by_gibbs(shape / rate, budget, is_check=True)
        try:
            deviation = np.sqrt(covariance.variances(*measured).value + measured_variance(tail, self._origin))
        except OutOfTimeError:
            deviation = np.sqrt(measured_variance(polygamma(1, shape), self._origin))
            check.notes.append("The time ran out, so the deviations take the worths as independent.")
        error = np.abs(mean - check.mean) + 2 * check.error
        deviation_error = float(np.abs(deviation - check.deviation).max()) + 2 * check.details["deviation_error"]
        notes = [
            f"The posterior is approximate, by power EP. Judged by {check.iterations:,} Gibbs sweeps, and allowing for "
            f"their noise, a score may be off by {error.max():.2g} and a deviation by {deviation_error:.2g}.",
            *check.notes[1:],
        ]
        if not converged:
            notes.append("Power EP stopped before it settled.")
        return Posterior(
            mean,
            deviation,
            error,
            lambda: covariance.covariance(*measured) + self._measured_covariance(tail),
            notes,
            {"sweeps": check.iterations, "score_error": float(error.max()), "deviation_error": deviation_error},
            budget.iterations - before,
        )

    def _measured_covariance(self, variance: Floats) -> Floats:
        """The covariance of x − origin · x, for independent x."""
        shared = variance * self._origin
        return np.asarray(np.diag(variance) - np.add.outer(shared, shared) + shared @ self._origin)

    def _offers(self) -> Offers:
        items, sizes, weights = [np.zeros(0, dtype=np.intp)], [np.zeros(1, dtype=np.intp)], [np.zeros(0)]
        for part in self._choices.parts:
            table = part.item.T
            if part.has_rest:
                table = np.hstack([table, unlisted_items(table, part.n_items)])
            for place, is_pick in enumerate(part.is_pick):
                items.append(table[is_pick, place:].ravel())
                sizes.append(np.full(is_pick.sum(), table.shape[1] - place))
                weights.append(self._distinct.weight[part.rows[is_pick]])
        return Offers(np.concatenate(items), np.cumsum(np.concatenate(sizes)), np.concatenate(weights))
