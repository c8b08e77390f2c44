"""The free multistage model: any chances at each stage, over the items left in the order of a centre."""

from dataclasses import replace

import numpy as np
import pandas as pd

from rankopt.instances import Instance
from rankopt.models.model import Request
from rankopt.models.probabilistic.centred.stage_distributions import MultistageDistribution
from rankopt.models.probabilistic.centred.stage_model import GIVEN_THE_CENTRE, StageModel
from rankopt.models.probabilistic.fit import Fit, Uncertainty
from rankopt.solvers.permutations.listing import inverse
from rankopt.solvers.permutations.stage_laws import FreeLaw
from rankopt.solvers.permutations.stage_totals import ChoiceTotals


class Multistage(StageModel):
    r"""The free multistage model (Fligner and Verducci 1988), by maximum likelihood.

    .. math:: P(\sigma) = \prod_{j=1}^{n-1} p_j(V_j), \qquad V = V(\sigma_0 \circ \sigma^{-1})

    At stage j a judge takes the (V_j + 1)-th best of the items left, by the centre σ₀. The centre only numbers the
    choices, and its reverse always fits as well. The ranking is the most likely one.

    Args:
        data: Full rankings or top-k lists.
        prior: This many more ballots, spread evenly over all rankings. By default 0.
    """

    method = "multistage"

    def __init__(self, data: Instance, *, prior: float | None = None) -> None:
        super().__init__(data, prior)
        self.totals = ChoiceTotals(*self._top_lists())

    def _fit(self, request: Request) -> Fit:
        size = len(self.items)
        law = FreeLaw(size, self.totals.seen.sum(axis=0), self.prior or 0.0)
        found = self._search(request, law, self.totals.start())
        chances = np.minimum(law.chances(self.totals.at(found.orders[0])), 1)
        stages = np.split(chances, np.cumsum(law.choices)[:-1])
        stages += [np.full(choices, 1 / choices) for choices in range(size - len(stages), 1, -1)]
        fitted = MultistageDistribution(pd.Series(inverse(found.orders[0]) + 1, self.items), stages)
        notes = []
        if never := int((chances == 0).sum()):
            notes.append(
                f"No ballot made {never:,} of the {len(chances):,} choices, so a ranking with one of those has the "
                "probability 0. --prior 1 gives every ranking a chance."
            )

        def uncertainty() -> Uncertainty:
            p = fitted.chances[:-1]
            weight = np.pad(law.weight, (0, len(p) - len(law.weight)), constant_values=np.nan)
            errors = np.where((p > 0) & (p < 1), np.sqrt(p * (1 - p) / weight[:, np.newaxis]), np.nan)
            said = [GIVEN_THE_CENTRE]
            if never:
                said.append("A chance of 0 or 1 has no standard error.")
            if law.prior:
                said.append("The standard errors rest on the prior as well as the data.")
            return Uncertainty({"p": fitted.by_stage(errors)}, tuple(said))

        fit = self._report(request, found, fitted, law, int((law.choices - 1).sum()), notes)
        return replace(fit, find_uncertainty=uncertainty)
