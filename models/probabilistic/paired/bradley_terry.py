"""Bradley-Terry, and its two extensions to draws. Each takes a home advantage."""

from collections.abc import Hashable, Mapping
from typing import Any, ClassVar, Literal

import numpy as np
import pandas as pd

from rankopt.arrays import Floats
from rankopt.errors import InputError
from rankopt.models.options import number, one_of
from rankopt.models.probabilistic.distribution import Distribution, Parameters
from rankopt.models.probabilistic.luce.plackett_luce import PlackettLuceDistribution
from rankopt.models.probabilistic.paired.links import GeometricMean, Logistic, StatedLink, Threshold
from rankopt.models.probabilistic.paired.model import PairedDistribution, PairedModel
from rankopt.models.probabilistic.stated_model import StatedScoreModel

TieModel = Literal["rao-kupper", "davidson"]

_LINKS: dict[str | None, StatedLink] = {None: Logistic(), "rao-kupper": Threshold(), "davidson": GeometricMean()}


class BradleyTerryDistribution(PairedDistribution, PlackettLuceDistribution):
    """Games by Bradley-Terry, and rankings by Plackett-Luce with the same worths, whose pairs follow Bradley-Terry.

    Args:
        log_worth: By item.
        log_home: What playing at home adds to an item's log-worth.
        tie_model, log_tie: The model of draws, and the logarithm of its parameter.
    """

    def __init__(
        self,
        log_worth: "Mapping[Hashable, float] | pd.Series[Any]",
        *,
        log_home: float | None = None,
        tie_model: TieModel | None = None,
        log_tie: float | None = None,
    ) -> None:
        super().__init__(log_worth)
        one_of(tie_model, "The tie model", ("rao-kupper", "davidson"))
        if (tie_model is None) != (log_tie is None):
            raise InputError("A tie_model and its log_tie go together.")
        self.link, self.lead_scores = _LINKS[tie_model], self.scores
        self.home_lead = None if log_home is None else number(log_home, "log_home", least=-np.inf)
        least = 1e-300 if tie_model == "rao-kupper" else -np.inf
        self.log_tie = None if log_tie is None else number(log_tie, "log_tie", least=least)

    @property
    def parameters(self) -> Parameters:
        return {**super().parameters, **self.further_parameters()}


class BradleyTerry(PairedModel, StatedScoreModel):
    r"""Bradley-Terry (Zermelo 1929, Bradley and Terry 1952), by maximum likelihood.

    .. math:: P(i \text{ beats } j) = v_i / (v_i + v_j)

    An item's score is log v. A draw counts as half a win and half a loss.

    Args:
        data: Comparisons; or ratings or ballots, whose pairs are then taken as games.
        home_advantage: Multiply the home side's v by a factor, which is fitted too.
        options: The prior, the reference item and locks, as for :class:`~.score_model.ScoreModel`.
    """

    method = "bradley-terry"
    tie_model: ClassVar[TieModel | None] = None
    link: ClassVar[StatedLink] = _LINKS[tie_model]

    def distribution(self, x: Floats) -> Distribution:
        log_worth = pd.Series(x[: len(self.items)], self.items)
        return BradleyTerryDistribution(log_worth, tie_model=self.tie_model, **self.further_values(x))

    def _stated(self, x: Any) -> Any:
        import cvxpy as cp

        self._refuse_to_state(len(self.games.first))
        return sum(self.link.stated(cp, part.design(self.size) @ x, x[-1], part.tally) for part in self._parts)


class RaoKupper(BradleyTerry):
    r"""Bradley-Terry with draws where the lead is too small to notice (Rao and Kupper 1967).

    .. math:: P(i \text{ beats } j) = v_i / (v_i + \theta v_j), \quad \theta > 1

    The arguments are those of :class:`BradleyTerry`. The parameter ``tie`` is θ.
    """

    method = tie_model = "rao-kupper"
    link = _LINKS[tie_model]


class Davidson(BradleyTerry):
    r"""Bradley-Terry with draws as a third outcome (Davidson 1970).

    .. math:: P(\text{win}) : P(\text{draw}) : P(\text{loss}) = v_i : \nu \sqrt{v_i v_j} : v_j

    The arguments are those of :class:`BradleyTerry`. The parameter ``tie`` is ν.
    """

    method = tie_model = "davidson"
    link = _LINKS[tie_model]
