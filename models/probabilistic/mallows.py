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
from rankopt.models.probabilistic.fit import Fit, ProbabilisticModel, Uncertainty
from rankopt.models.probabilistic.mallows_distribution import MAX_ITEMS, MAX_THETA, MallowsDistribution
from rankopt.models.probabilistic.mallows_likelihood import (
    Dispersion,
    ListedLikelihood,
    MallowsLikelihood,
    has_closed_form,
)
from rankopt.models.probabilistic.mixture import Climb, MixtureModel
from rankopt.models.probabilistic.observations import Observations, observed_as
from rankopt.models.probabilistic.score_model import WEAK_PRIOR
from rankopt.solvers.budget import Budget
from rankopt.solvers.catalog import ProblemClass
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

    def log_prior(self, component: MallowsDistribution) -> float:
        return -self.prior * (component.theta * self._likelihood.even.mean + component.log_normaliser.value)

    def leap(self, climb: Climb[MallowsDistribution], budget: Budget) -> Climb[MallowsDistribution]:
        """With the centres held, find all the θ and the weights at once."""
        from scipy.optimize import minimize

        likelihood, weight, groups = self._likelihood, self.ballots.weight, len(climb.weights)
        far = np.array([between(self.distance, likelihood.tiers, each.centre) for each in climb.components])
        unit = 1 / np.sqrt(likelihood.even.variance)

        def loss(x: Floats) -> tuple[float, Floats]:
            theta, log_share = unit * x[:groups, np.newaxis], log_softmax(x[groups:])
            log_z, mean = np.array([likelihood.spread.moments(each)[:2] for each in theta[:, 0]]).T[..., np.newaxis]
            within = np.array([likelihood.within_tiers(each) for each in theta[:, 0]])
            joint = log_share[:, np.newaxis] + within[:, 0] - theta * far - log_z
            held = np.exp(joint - (each := np.logaddexp.reduce(joint))) * weight
            value = weight @ each - self.prior * (theta * likelihood.even.mean + log_z).sum()
            by_theta = (held * (mean - within[:, 1] - far)).sum(axis=1) + self.prior * (
                mean[:, 0] - likelihood.even.mean
            )
            return -value, -np.r_[unit * by_theta, held.sum(axis=1) - weight.sum() * np.exp(log_share)]

        start = np.r_[[each.theta / unit for each in climb.components], np.log(climb.weights).clip(-30)]
        bounds = [(0, MAX_THETA / unit)] * groups + [(-30, 30)] * groups
        x = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxiter": 50, "ftol": 1e-12}).x
        centres = (pd.Series(each.centre + 1, self.items) for each in climb.components)
        thetas = np.minimum(unit * x[:groups], MAX_THETA)
        found = [
            MallowsDistribution(centre, theta, self.distance) for centre, theta in zip(centres, thetas, strict=True)
        ]
        return self.evaluated(found, np.exp(x[groups:]))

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
