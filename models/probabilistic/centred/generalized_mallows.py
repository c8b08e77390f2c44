"""Generalized Mallows: a centre, and a dispersion for each of its places or for each stage of a ballot."""

from collections.abc import Mapping
from dataclasses import replace
from typing import ClassVar

import numpy as np
import pandas as pd

from rankopt.errors import InputError, listed
from rankopt.instances import Instance
from rankopt.models.model import Request
from rankopt.models.options import switch
from rankopt.models.probabilistic.centred.stage_distributions import GeneralizedMallowsDistribution, ThetaBy, form_of
from rankopt.models.probabilistic.centred.stage_model import GIVEN_THE_CENTRE, StageModel
from rankopt.models.probabilistic.fit import Fit, Uncertainty
from rankopt.models.probabilistic.weak_prior import fallback_prior
from rankopt.solvers.permutations.listing import inverse
from rankopt.solvers.permutations.stage_laws import CayleyLaw, DispersionLaw, KendallLaw
from rankopt.solvers.permutations.stage_search import Centres
from rankopt.solvers.permutations.stage_totals import CycleTotals, ItemTotals, StageTotals
from rankopt.solvers.runners.catalog import ProblemClass


class GeneralizedMallows(StageModel):
    r"""The Generalized Mallows model (Fligner and Verducci 1986), by maximum likelihood.

    .. math:: P(\sigma) = \prod_{j=1}^{n-1} e^{-\theta_j S_j} / \psi_j(\theta_j), \quad \sum_j S_j = d(\sigma, \sigma_0)

    The ranking is the most likely one, which is the centre σ₀ unless some θ is negative.

    Args:
        data: Full rankings; or top-k lists, for Kendall's distance by stage.
        distance: ``"kendall"``, or ``"cayley"`` with S = X(σ∘σ₀⁻¹).
        theta_by: For Kendall: ``"item"`` for S = V(σ∘σ₀⁻¹), a θ for each item of the centre; ``"stage"`` for
            S = V(σ₀∘σ⁻¹), a θ for each choice that a judge makes. By default item, and stage for top-k lists.
        negative_theta: Let θ be negative.
        prior: This many more ballots, spread evenly over all rankings. By default 0, or 0.1 with a note where no
            maximum-likelihood fit exists. Given as 0, such data is refused.
    """

    method = "generalized-mallows"
    routes: ClassVar[Mapping[str, tuple[str, ...] | ProblemClass]] = {
        "native": ("a-star", "exhaustive", "local-search")
    }

    def __init__(
        self,
        data: Instance,
        *,
        distance: str = "kendall",
        theta_by: ThetaBy | None = None,
        negative_theta: bool = False,
        prior: float | None = None,
    ) -> None:
        super().__init__(data, prior)
        self.form, self.distance, self.negative_theta = (
            form_of(distance, theta_by),
            distance,
            switch(negative_theta, "negative_theta"),
        )
        orders, weight, depth = self._top_lists()
        if self.form != "stage" and depth.min() < len(self.items) - 1:
            if self.form == "cayley" or theta_by == "item":
                raise InputError(
                    "Some ballots are top-k lists, which are fitted only by stage. "
                    "Use --distance kendall with --theta-by stage."
                )
            self.form = "stage"
            self.notes.append("Some ballots are top-k lists, so θ is by stage, and not by the centre's items.")
        kind = CycleTotals if self.form == "cayley" else ItemTotals if self.form == "item" else StageTotals
        self.totals = kind(orders, weight, depth)

    def _fit(self, request: Request) -> Fit:
        law, notes = self._law(self.prior or 0.0), []
        found = self._search(request, law, self.totals.start())
        if (is_infinite := law.is_infinite(self.totals.at(found.orders[0]))).any():
            numbers = listed(np.flatnonzero(is_infinite) + 1).replace('"', "")
            claim = (
                "No maximum-likelihood fit exists at the best centre: all ballots agree at "
                f"{'stage' if self.form == 'stage' else 'place'} {numbers}, so θ would be infinite."
            )
            prior, note = fallback_prior(self.data, self.prior, claim, "{} more ballots were cast at random")
            law, notes = self._law(prior), [note]
            found = self._search(request, law, found.orders[0])
        return self._with_dispersions(request, found, law, notes)

    def _law(self, prior: float) -> DispersionLaw:
        kind = CayleyLaw if self.form == "cayley" else KendallLaw
        return kind(len(self.items), self.totals.seen.sum(axis=0), prior, self.negative_theta)

    def _with_dispersions(self, request: Request, found: Centres, law: DispersionLaw, notes: list[str]) -> Fit:
        centre, unseen = found.orders[0], (0, len(self.items) - 1 - self.totals.n_stages)
        theta = law.theta(self.totals.at(centre))
        fitted = GeneralizedMallowsDistribution(
            pd.Series(inverse(centre) + 1, self.items),
            np.pad(theta, unseen),
            self.distance,
            None if self.form == "cayley" else self.form,
        )
        is_held = (theta == 0) & (not self.negative_theta)
        variances = np.where(is_held, np.nan, 1 / (law.weight * law.variance(theta)))
        errors = fitted.by_stage(np.pad(np.sqrt(variances), unseen, constant_values=np.nan))
        said = [GIVEN_THE_CENTRE]
        if is_held.any():
            said.append("A θ at its limit of 0 has no standard error. --negative-theta lifts the limit.")
        if law.prior:
            said.append("The standard errors rest on the prior as well as the data.")
        free = errors.dropna()
        return replace(
            self._report(request, found, fitted, law, len(theta), notes),
            find_uncertainty=lambda: Uncertainty({"theta": errors}, tuple(said)),
            find_covariance=lambda: pd.DataFrame(np.diag(free**2), free.index, free.index),
        )
