"""The Mallows model, and mixtures of it."""

from collections.abc import Mapping
from typing import ClassVar, get_args

import numpy as np
import pandas as pd
from scipy.special import log_softmax

from rankopt.arrays import Codes, Floats
from rankopt.errors import InputError
from rankopt.instances import Instance
from rankopt.models.model import Request
from rankopt.models.options import number, one_of
from rankopt.models.probabilistic.centred.mallows_distribution import MAX_ITEMS, MAX_THETA, MallowsDistribution
from rankopt.models.probabilistic.centred.mallows_likelihood import (
    Dispersion,
    ListedLikelihood,
    MallowsLikelihood,
    has_closed_form,
)
from rankopt.models.probabilistic.fit import Fit, ProbabilisticModel, Uncertainty
from rankopt.models.probabilistic.mixture import Climb, MixtureModel
from rankopt.models.probabilistic.observations import Observations, observed_as
from rankopt.models.probabilistic.score_model import WEAK_PRIOR
from rankopt.solvers.budget import Budget
from rankopt.solvers.catalog import ProblemClass
from rankopt.solvers.likelihoods.quasi_newton import ascend
from rankopt.solvers.permutations.centres import Centre
from rankopt.solvers.permutations.distances import Distance, between
from rankopt.solvers.permutations.listing import inverse, refuse_past


class Mallows(ProbabilisticModel):
    r"""Mallows's model (1957), under any of Diaconis's distances, by maximum likelihood.

    .. math:: p(\sigma) = e^{-\theta \, d(\sigma, \sigma_0)} / Z(\theta)

    The centre σ₀ is the ranking of least total distance, and under Kendall's that is Kemeny's. A score is n − rank.

    Args:
        data: Full rankings; under Kendall's distance also top-k lists and ties; on up to 6 items, any ballots.
        distance: See :func:`rankopt.permutations.distance`.
        prior: So many more ballots, spread evenly over all rankings. By default 0, or 0.1 with a note where all the
            judges agree, and θ would be infinite. Given as 0, such data is refused.
    """

    method = "mallows"
    routes: ClassVar[Mapping[str, tuple[str, ...] | ProblemClass]] = {"native": ("centre",)}
    default_time_limit = 60.0

    def __init__(self, data: Instance, *, distance: Distance = "kendall", prior: float | None = None) -> None:
        super().__init__(data)
        one_of(distance or "", "The distance", get_args(Distance))
        self.distance, self.prior = distance, None if prior is None else number(prior, "The prior", most=1e9)
        self.ballots = Observations.of(data)
        refuse_past(MAX_ITEMS, len(self.ballots.items), "mallows", "plackett-luce takes any number.")
        tiers, weight, _ = self.ballots.distinct()
        if not (says := (tiers.max(axis=1, initial=0) > 0) & (weight > 0)).any():
            raise InputError("No ballot with a weight above 0 puts one item above another, so there is no centre.")
        tiers, self._weight = tiers[says], weight[says]
        self._likelihood = (
            MallowsLikelihood(distance, tiers)
            if has_closed_form(distance, tiers)
            else ListedLikelihood(distance, tiers, self._weight)
        )

    def _fit(self, request: Request) -> Fit:
        notes = self.ballots.notes(self.data)
        if isinstance(self._likelihood, ListedLikelihood):
            prior = self._chosen_prior(self._likelihood.is_unanimous, notes)
            centre, dispersion = self._likelihood.best(prior, request.budget)
        else:
            centre = self._likelihood.centre(self._weight, request.budget)
            prior = self._chosen_prior(centre.total == 0, notes)
            dispersion = self._likelihood.dispersion(centre.total, self._weight, prior)
        items, loglik = self.ballots.items, dispersion.loglik
        is_optimal = centre.is_proven and not dispersion.loglik_error
        details: dict[str, object] = {
            "loglik": loglik,
            "distance": self.distance,
            "theta": dispersion.theta,
            "prior": prior,
        }
        details |= {"total_distance": centre.total, "centre_is_proven": centre.is_proven, "centre_by": centre.how}
        ranking = self._ranking(
            request,
            items,
            len(items) - 1.0 - centre.ranking,
            "optimal" if is_optimal else "feasible",
            sense="max",
            objective=loglik,
            bound=loglik if is_optimal else 0.0,
            notes=[*notes, *_remarks(centre, dispersion)],
            details=details,
        )
        distribution = MallowsDistribution(pd.Series(centre.ranking + 1, items), dispersion.theta, self.distance)
        count, observed = float(self.ballots.weight.sum()), observed_as(self.data)
        return Fit(
            distribution, ranking, loglik, 1, count, observed, dispersion.loglik_error, lambda: _errors(dispersion)
        )

    def _chosen_prior(self, is_unanimous: bool, notes: list[str]) -> float:
        if not is_unanimous:
            return self.prior or 0.0
        reason = "No maximum-likelihood fit exists: one ranking bears out every ballot, so theta would be infinite."
        if self.prior == 0:
            raise InputError(f"{reason} Leave out --prior 0 to fit with a weak prior.")
        prior = self.prior or WEAK_PRIOR
        notes.append(f"{reason} So a prior is used: {prior:g} more ballots, cast at random.")
        return prior


class MallowsMixture(MixtureModel[MallowsDistribution]):
    r"""Judges fall into groups, each with its own centre and θ (Murphy and Martin 2003), fitted by EM.

    .. math:: p(\sigma) = \sum_g \pi_g \, e^{-\theta_g d(\sigma, \sigma_g)} / Z(\theta_g)

    Args:
        data: Full rankings; under Kendall's distance also top-k lists and ties.
        distance: See :func:`rankopt.permutations.distance`.
        prior: Each group has so many more ballots, cast at random, lest it shrink onto one ranking. It must be above 0.
        groups, starts, seed: As for :class:`~.mixture.MixtureModel`.
    """

    method = "mallows-mixture"
    default_time_limit = 60.0

    def __init__(
        self,
        data: Instance,
        *,
        distance: Distance = "kendall",
        prior: float = WEAK_PRIOR,
        groups: int | None = None,
        starts: int = 5,
        seed: int = 0,
    ) -> None:
        super().__init__(data, groups=groups, starts=starts, seed=seed)
        one_of(distance or "", "The distance", get_args(Distance))
        refuse_past(MAX_ITEMS, len(self.items), self.method, "plackett-luce-mixture takes any number.")
        self.distance, self.prior = distance, number(prior, "A mixture's prior", least=1e-9, most=1e9)
        if not has_closed_form(distance, tiers := self.ballots.tiers()):
            raise InputError(
                "mallows-mixture needs full rankings, or under kendall top-k lists (--unlisted last) and ties. "
                "plackett-luce-mixture takes any ballots."
            )
        self._likelihood = MallowsLikelihood(distance, tiers)

    def fit_component(
        self, ballots: Observations, start: MallowsDistribution | None, budget: Budget
    ) -> MallowsDistribution:
        weight = np.maximum(ballots.weight, 1e-12 * ballots.weight.max())
        centre = self._likelihood.centre(weight, budget, None if start is None else start.centre)
        if start is not None and not centre.is_proven:
            kept = float(weight @ between(self.distance, self._likelihood.tiers, start.centre))
            centre = centre if centre.total < kept else centre._replace(ranking=start.centre, total=kept)
        theta = self._likelihood.dispersion(centre.total, weight, self.prior, start.theta if start else 0.0).theta
        return MallowsDistribution(pd.Series(centre.ranking + 1, self.items), theta, self.distance)

    def component_size(self) -> int:
        """θ; and the centre, counted as its n − 1 choices, or BIC would take a further centre to be free."""
        return len(self.items)

    def log_chances(self, components: list[MallowsDistribution]) -> Floats:
        likelihood = self._likelihood
        far = between(self.distance, likelihood.tiers, np.array([[each.centre] for each in components]))
        rest = [likelihood.within_tiers(each.theta)[0] - each.log_normaliser.value for each in components]
        return np.asarray(rest - np.array([[each.theta] for each in components]) * far)

    def log_prior(self, component: MallowsDistribution) -> float:
        return -self.prior * (component.theta * self._likelihood.even.mean + component.log_normaliser.value)

    def leap(self, climb: Climb[MallowsDistribution], budget: Budget) -> Climb[MallowsDistribution]:
        """With the centres held, find all the θ and the weights at once."""
        likelihood, weight, groups = self._likelihood, self.ballots.weight, len(climb.weights)
        far = between(self.distance, likelihood.tiers, np.array([[each.centre] for each in climb.components]))

        def hill(x: Floats) -> tuple[float, Floats, Floats]:
            """In log θ and the logs of the weights."""
            theta, log_share = np.exp(np.minimum(x[:groups], np.log(MAX_THETA))), log_softmax(x[groups:])
            log_z, mean, variance = np.array([likelihood.spread.moments(each)[:3] for each in theta]).T
            within = np.array([likelihood.within_tiers(each) for each in theta])
            joint = within[:, 0] + (log_share - log_z)[:, np.newaxis] - theta[:, np.newaxis] * far
            held = np.exp(joint - (by_ballot := np.logaddexp.reduce(joint))) * weight
            size, even = held.sum(axis=1), self.prior * likelihood.even.mean
            slope = (size + self.prior) * mean - (held * (within[:, 1] + far)).sum(axis=1) - even
            value = weight @ by_ballot - (even * theta + self.prior * log_z).sum()
            gradient = np.r_[theta * slope, size - weight.sum() * np.exp(log_share)]
            return float(value), gradient, np.r_[size * variance * theta**2, size] + 1

        thetas = np.maximum([each.theta for each in climb.components], 0.01 / np.sqrt(likelihood.even.variance))
        x = ascend(hill, np.log(np.r_[thetas, climb.weights]), 1e-9 * weight.sum(), budget)
        centres = [pd.Series(each.centre + 1, self.items) for each in climb.components]
        thetas = np.exp(np.minimum(x[:groups], np.log(MAX_THETA - 1)))
        found = [
            MallowsDistribution(centre, theta, self.distance) for centre, theta in zip(centres, thetas, strict=True)
        ]
        return self.evaluated(found, np.exp(log_softmax(x[groups:])))

    def centre(self, component: MallowsDistribution) -> Codes:
        return inverse(component.centre)

    def remarks(self, climb: Climb[MallowsDistribution]) -> list[str]:
        notes = [f"Each group has a prior of {self.prior:g} more ballots, cast at random."]
        if error := max(component.log_normaliser.error for component in climb.components):
            notes.append(
                f"The normalising constants are estimated: a ballot's log-probability may be off by {error:.2g}."
            )
        return notes


def _remarks(centre: Centre, dispersion: Dispersion) -> list[str]:
    notes = [f"The centre was found by {centre.how}, and is {'' if centre.is_proven else 'not '}proven the best."]
    notes += ["Another centre fits as well."] * centre.is_shared
    notes += ["theta is 0: the ballots lie no nearer to any centre than chance would have it."] * (not dispersion.theta)
    if dispersion.loglik_error:
        notes.append(
            f"The normalising constant is estimated by Markov chains, which may put theta off by "
            f"{dispersion.theta_error:.2g} and the log-likelihood by {dispersion.loglik_error:.2g}."
        )
    return notes


def _errors(dispersion: Dispersion) -> Uncertainty:
    if not dispersion.theta or dispersion.information <= 0:
        return Uncertainty({})
    error = float(dispersion.information**-0.5)
    errors = {"theta": error, "phi": error * float(np.exp(-dispersion.theta))}
    return Uncertainty(errors, ("The standard error of theta takes the centre as known.",))
