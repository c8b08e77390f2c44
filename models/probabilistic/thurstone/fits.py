"""The ways to fit Thurstone's model, among which :class:`~.model.Thurstone` chooses."""

import math
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from typing import Unpack

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from rankopt.arrays import Codes, Floats
from rankopt.errors import SolverError, TooLargeError
from rankopt.instances import Instance
from rankopt.models.model import Request
from rankopt.models.probabilistic.distribution import Distribution, Parameters
from rankopt.models.probabilistic.existence import wins_in
from rankopt.models.probabilistic.fit import Fit, Uncertainty
from rankopt.models.probabilistic.observations import Observations
from rankopt.models.probabilistic.paired.links import Probit
from rankopt.models.probabilistic.paired.model import PairedModel
from rankopt.models.probabilistic.score_model import ScoreModel, ScoreOptions
from rankopt.models.probabilistic.thurstone.ballots import Group, filled
from rankopt.models.probabilistic.thurstone.distribution import MAX_SPREAD, CaseVDistribution, ThurstoneDistribution
from rankopt.models.ranking import Ranking
from rankopt.progress import progress
from rankopt.solvers.deadline import OutOfTimeError, working
from rankopt.solvers.likelihoods import latent_gibbs, pseudo_games
from rankopt.solvers.likelihoods.maximum import Nearness
from rankopt.solvers.likelihoods.newton import Expansion
from rankopt.solvers.likelihoods.order_integral import Shape, gaussian_derivatives
from rankopt.solvers.once import once

BATCH_CELLS = 2_000_000
SWEEPS = 2_000
LEAST_SWEEPS = 100
MAX_KEPT_CELLS = 100_000_000
#: A chain whose Monte Carlo error passes this share of a posterior standard deviation is called too short.
SHORT_CHAIN = 0.2


class CaseV(PairedModel):
    """Thurstone's case V on games, by maximum likelihood."""

    method = "thurstone"
    link = Probit()
    score_name, home_name = "score", "home_lead"

    def distribution(self, x: Floats) -> Distribution:
        return CaseVDistribution(pd.Series(x[: len(self.items)], self.items), **self.further_values(x))

    def start(self) -> Floats:
        return super().start() / 1.7  # from log-odds to probits

    def named_errors(self, x: Floats, errors: Floats) -> Parameters:
        score = pd.Series(errors[: len(self.items)], self.items.rename("item"))
        home = {self.home_name: float(errors[-1])} if self.further else {}
        return {"score": score, "mean": score * math.sqrt(2), **home}


class OrderStatistics(ScoreModel):
    """Gaussian means by maximum likelihood of the lists in ``groups``, which the ``ballots`` hold."""

    method = "thurstone"
    observed = "rankings"
    _has_begun = False

    def __init__(
        self, data: Instance, ballots: Observations, groups: list[Group], **options: Unpack[ScoreOptions]
    ) -> None:
        self.ballots, self.groups, self.n_observations = ballots, groups, float(ballots.weight.sum())
        super().__init__(data, ballots.items, **options)
        self.notes += ballots.notes(data)

    def expand(self, x: Floats) -> Expansion:
        value, gradient, matrix = 0.0, np.zeros(self.size), csr_array((self.size, self.size))
        outside = Expansion(-np.inf, gradient, lambda change: change, np.ones(self.size))
        if np.ptp(x) > MAX_SPREAD:
            return outside
        for item, weight, shape in self._batches():
            found = gaussian_derivatives(x, item, shape)
            if np.isnan(found.value).any():
                return outside
            value += float(weight @ found.value)
            gradient += np.bincount(item.ravel(), (weight[:, np.newaxis] * found.gradient).ravel(), self.size)
            # Shifting all means changes nothing, so each row sums to 0. Setting the diagonal so makes that exact.
            curvature, length = -weight[:, np.newaxis, np.newaxis] * found.hessian, item.shape[1]
            curvature[:, np.arange(length), np.arange(length)] -= curvature.sum(axis=2)
            cells = np.repeat(item, length, axis=1).ravel(), np.tile(item, length).ravel()
            matrix = matrix + csr_array((curvature.ravel(), cells), shape=matrix.shape)
        return Expansion(value, gradient, lambda change: matrix @ change, matrix.diagonal(), lambda: matrix)

    def _batches(self) -> Iterator[tuple[Codes, Floats, Shape]]:
        """Lists and their weights, few enough at a time that their Hessians take little memory."""
        for shape, item, ballot, row in self.groups:
            weight, size = np.bincount(row, self.ballots.weight[ballot]), 1 + BATCH_CELLS // item.shape[1] ** 2
            for first in range(0, len(item), size):
                working("Integrating: list %d of %d", first, len(item))
                yield item[first : first + size], weight[first : first + size].astype(float), shape

    def posterior(self, x: Floats) -> Expansion:
        here = super().posterior(x)
        if not np.isfinite(here.value) and not self._has_begun:
            raise SolverError(
                "A ballot is too unlikely to integrate at the first scores. Bring the warm start, or the gaps of the "
                "locks, nearer to the votes."
            )
        self._has_begun = True
        return here

    def _data_loglik(self, x: Floats, expansion: Expansion) -> float:
        try:
            return super()._data_loglik(x, expansion)
        except OutOfTimeError:  # taking the prior out again costs some digits, but no integral
            nothing = Expansion(0.0, 0 * x, lambda change: change, 0 * x)
            return expansion.value - pseudo_games.added_to(nothing, x, self.prior * self.is_score).value

    def wins(self) -> tuple[Codes, Codes]:
        return wins_in(self.ballots)

    def distribution(self, x: Floats) -> Distribution:
        return ThurstoneDistribution(pd.Series(x, self.items))

    def named_errors(self, x: Floats, errors: Floats) -> Parameters:
        return {"mean": pd.Series(errors, self.items.rename("item"))}


class _OtherEstimate(OrderStatistics):
    """Its likelihood is found afterwards, and not at all when only the ranking is wanted."""

    @abstractmethod
    def _estimate(self, request: Request) -> Fit:
        """The fit, but for its ``loglik``."""

    def _solve(self, request: Request) -> Ranking:
        return self._estimate(request).ranking

    def _fit(self, request: Request) -> Fit:
        found = self._estimate(request)
        try:
            loglik = found.distribution.log_likelihood(self.data)
        except OutOfTimeError:
            return replace(found, loglik=math.nan).with_notes("The time ran out before the log-likelihood was found.")
        ranking = replace(found.ranking, details={**found.ranking.details, "loglik": loglik.value})
        found = replace(found, ranking=ranking, loglik=loglik.value, loglik_error=loglik.error)
        if loglik.is_exact:
            return found
        return found.with_notes(f"The log-likelihood is {loglik.how}, with an error of up to {loglik.error:.2g}.")


class LimitedInformation(_OtherEstimate):
    """The means that best explain the small subsets in ``groups``, as if those were independent."""

    def _estimate(self, request: Request) -> Fit:
        found = self.maximised(request)
        details = {"composite_loglik": found.loglik, "prior": self.prior}
        return replace(found, ranking=replace(found.ranking, details=details))

    def _checked(self, request: Request, x: Floats, expansion: Expansion, near: Nearness, **fields: object) -> Fit:
        found = super()._checked(request, x, expansion, near, **fields)
        if found.find_covariance is None:
            return found
        sandwich = once(lambda: self._sandwich(x, expansion))
        notes = ["The standard errors are sandwich estimates, which allow for the subsets of one ballot overlapping."]
        if self.n_observations < 10 * len(self.items):
            notes.append("With so few ballots for each item, they tend to be too small.")
        return replace(
            found,
            find_covariance=lambda: pd.DataFrame(sandwich(), self.items, self.items),
            find_uncertainty=lambda: Uncertainty(
                self.named_errors(x, np.sqrt(np.maximum(sandwich().diagonal(), 0))), tuple(notes)
            ),
        )

    def _sandwich(self, x: Floats, expansion: Expansion) -> Floats:
        """H⁻¹ J H⁻¹, where J sums the outer product of each whole ballot's gradient, and the prior's information."""
        slopes = csr_array((len(self.ballots), self.size))
        for group in self.groups:
            own, (n_lists, length) = gaussian_derivatives(x, group.item, group.shape).gradient, group.item.shape
            cells = np.repeat(np.arange(n_lists), length), group.item.ravel()
            by_list = csr_array((own.ravel(), cells), shape=(n_lists, self.size))
            slopes = slopes + group.holders(len(self.ballots)) @ by_list
        spread = (slopes.T @ csr_array(slopes.multiply(self.ballots.weight[:, np.newaxis]))).toarray()
        spread += np.diag(pseudo_games.curvature(x, self.prior))
        if self.prior:  # the inverse is measured from the origin on both sides, but here only the outer may be
            inverse = np.linalg.inv(expansion.dense())
            inverse -= self.origin @ inverse
        else:
            inverse = self.inverse_information(expansion)
        return np.asarray(inverse @ spread @ inverse.T)


class Gibbs(_OtherEstimate):
    """The posterior means, under a flat prior unless the model has another."""

    sweeps = SWEEPS
    seed = 0

    def _estimate(self, request: Request) -> Fit:
        chain = self._chain(request)
        chain -= (chain @ self.origin)[:, np.newaxis]
        mean, spread, error = chain.mean(axis=0), chain.std(axis=0, ddof=1), latent_gibbs.monte_carlo_error(chain)
        notes = [
            *self.notes,
            f"The scores are posterior means, sampled in {len(chain):,} Gibbs sweeps with the seed {self.seed}. "
            f"Their Monte Carlo error is up to {error.max():.2g}.",
        ]
        if len(chain) < self.sweeps:
            notes.append(f"The chain was stopped before its {self.sweeps:,} sweeps.")
        if (error > SHORT_CHAIN * spread).any():
            notes.append("The chain mixes slowly, so that error may be too small. Raise --sweeps, or --prior.")
        details = {"prior": self.prior, "sweeps": len(chain), "monte_carlo_error": float(error.max())}
        extra = pd.DataFrame({"monte_carlo_error": error}, self.items.rename("item"))
        ranking = self._ranking(
            request,
            self.items,
            mean,
            None,
            notes=notes,
            details=details,
            iterations=len(chain),
            **self.group_fields,
        )
        ranking = replace(ranking, extra=extra.reindex(ranking.scores.index))
        why = ("The standard errors are posterior standard deviations, and are sampled too.",)
        return Fit(
            self.distribution(mean),
            ranking,
            math.nan,
            self.size - 1,
            self.n_observations,
            find_uncertainty=lambda: Uncertainty(self.named_errors(mean, spread), why),
            find_covariance=lambda: pd.DataFrame(np.atleast_2d(np.cov(chain.T)), self.items, self.items),
        )

    def _chain(self, request: Request) -> Floats:
        """The sweeps that are kept. The first fifth of all that were run is left out."""
        if self.sweeps * self.size > MAX_KEPT_CELLS:
            raise TooLargeError(
                f"{self.sweeps:,} sweeps of {self.size:,} items pass the limit of {MAX_KEPT_CELLS:,} cells."
            )
        total, rng = self.sweeps + self.sweeps // 4, np.random.default_rng(self.seed)
        drawn = latent_gibbs.sweeps(np.zeros(self.size), *self._hidden_values(), self.prior, rng)
        chain: list[Floats] = []
        with request.budget.ended_by_ctrl_c():
            while len(chain) < total and not request.budget.spent:
                progress.info("Gibbs sampling: sweep %d of %d", len(chain), total)
                chain.append(next(drawn))
        if len(chain) < LEAST_SWEEPS:
            raise OutOfTimeError(f"The time ran out after {len(chain)} Gibbs sweeps, too few to use. Allow more time.")
        return np.array(chain[self.sweeps // 4 if len(chain) == total else len(chain) // 5 :])

    def _hidden_values(self) -> tuple[Codes, Codes, Codes]:
        """Item, tier and ballot of each. A ballot that was cast several times has values of its own each time."""
        items, new_tiers, new_ballots = [], [], []
        for rows, item, tier in filled(self.ballots):
            copies = np.repeat(np.arange(len(rows)), np.round(self.ballots.weight[rows]).astype(int))
            items.append(item[copies, ::-1].ravel())
            new_tiers.append((np.diff(tier[:, ::-1], axis=1, prepend=-1) != 0)[copies].ravel())
            new_ballots.append(np.tile(np.arange(item.shape[1]) == 0, len(copies)))
        tiers, ballots = (np.cumsum(np.concatenate(new)) - 1 for new in (new_tiers, new_ballots))
        return np.concatenate(items), tiers, ballots
