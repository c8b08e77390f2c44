"""Mallows-Bradley-Terry: a judge plays every pair by Bradley-Terry, over again until the results form an order."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any, Unpack

import numpy as np
import pandas as pd
from scipy.special import softmax

from rankopt.arrays import Codes, Floats
from rankopt.instances import Instance
from rankopt.models.model import Request
from rankopt.models.probabilistic.distribution import Distribution, Parameters, by_item
from rankopt.models.probabilistic.existence import wins_in
from rankopt.models.probabilistic.fit import Fit, without_errors
from rankopt.models.probabilistic.observations import Observations, observed_as
from rankopt.models.probabilistic.score_model import ScoreModel, ScoreOptions
from rankopt.models.probabilistic.subset_distribution import PlaceDistribution, refuse_many_items
from rankopt.models.probabilistic.subset_likelihood import (
    LOCAL_NOTE,
    NO_STRICT_MAXIMUM,
    SubsetLikelihood,
    local_maximum,
    made_concave,
    unsettled,
)
from rankopt.models.verdict import Evidence, with_verdict
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.likelihoods.maximum import Nearness
from rankopt.solvers.likelihoods.newton import Expansion, shortfall
from rankopt.solvers.permutations.statistics import PlaceStatistics
from rankopt.solvers.quadratic.active_set import PROOF


def _items_below(n_items: int) -> Floats:
    """By place, less their mean. The shift changes no probability, and keeps the sums small."""
    return (n_items - 1) / 2 - np.arange(n_items, dtype=float)


class MallowsBradleyTerryDistribution(PlaceDistribution):
    """The Mallows-Bradley-Terry distribution with these log-worths, by item."""

    def __init__(self, log_worth: "Mapping[Hashable, float] | pd.Series[Any]") -> None:
        self.items, self.scores = by_item(log_worth, "log-worth")
        refuse_many_items(len(self.items), MallowsBradleyTerry.method)

    @property
    def parameters(self) -> Parameters:
        """``log_worth``; and ``worth``, which sums to 1."""
        items = self.items.rename("item")
        return {"log_worth": pd.Series(self.scores, items), "worth": pd.Series(softmax(self.scores), items)}

    def place_table(self) -> Floats:
        return np.outer(self.scores - self.scores.mean(), _items_below(len(self.items)))


class MallowsBradleyTerry(ScoreModel):
    r"""Mallows-Bradley-Terry (Mallows 1957), by maximum likelihood, for up to 16 items.

    .. math:: P(\text{ranking}) \propto \prod_i v_i^{\,n - \text{rank}_i}

    An item's score is log v. With full rankings the fit matches each item's mean rank, so its order is Borda's.

    Args:
        data: Ballots; or ratings or comparisons, of which only the order counts.
        options: The prior, the reference item and locks, as for :class:`~.score_model.ScoreModel`.
    """

    method = "mallows-bradley-terry"

    def __init__(self, data: Instance, **options: Unpack[ScoreOptions]) -> None:
        self.ballots = Observations.of_compared(data)
        refuse_many_items(n_items := len(self.ballots.items), self.method)
        self.observed, self.n_observations = observed_as(data), float(self.ballots.weight.sum())
        if not self.ballots.is_full[self.ballots.is_informative].all():
            self.verdict = "A maximum-likelihood fit may not exist"
        super().__init__(data, self.ballots.items, **options)
        statistics = PlaceStatistics(n_items, np.eye(n_items)[:, :, np.newaxis] * _items_below(n_items))
        self._likelihood = SubsetLikelihood(self.ballots, statistics, self.method)
        self.notes += self.ballots.notes(data)

    def expand(self, x: Floats) -> Expansion:
        return self._likelihood.expand(x)

    def wins(self) -> tuple[Codes, Codes]:
        return wins_in(self.ballots)

    def distribution(self, x: Floats) -> Distribution:
        return MallowsBradleyTerryDistribution(pd.Series(x, self.items))

    def named_errors(self, x: Floats, errors: Floats) -> Parameters:
        return {"log_worth": pd.Series(errors, self.items.rename("item"))}

    def _maximise(self, solver: str, start: Floats, budget: TimeBudget) -> tuple[Floats, Expansion]:
        if self._likelihood.is_concave:
            return super()._maximise(solver, start, budget)
        return local_maximum(self.posterior, start, self.flat_group, self.lock_rows, budget)

    def _nearness(self, x: Floats, expansion: Expansion, budget: TimeBudget) -> Nearness:
        if self._likelihood.is_concave:
            return super()._nearness(x, expansion, budget)
        slope, prices = shortfall(made_concave(expansion), x, self.flat_group, self.lock_rows)
        return Nearness(0.0 if slope <= PROOF else np.inf, prices)  # to a local maximum, which proves nothing

    def _checked(self, request: Request, x: Floats, expansion: Expansion, near: Nearness, **fields: Any) -> Fit:
        if self._likelihood.is_concave:
            return super()._checked(request, x, expansion, near, **fields)
        found = super()._checked(request, x, made_concave(expansion), near, **fields)
        if found.ranking.status == "optimal":
            local = with_verdict(replace(found.ranking, bound=0.0), Evidence(), "stopped")
            found = replace(found, ranking=local).with_notes(LOCAL_NOTE)
        if found.find_covariance is None or unsettled(expansion, n_flat=int(not self.prior)) is None:
            return found
        return without_errors(found, NO_STRICT_MAXIMUM)
