"""Bradley-Terry, and its two extensions to draws. Each takes a home advantage, and covariates of a game."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any, ClassVar, Literal, Unpack

import numpy as np
import pandas as pd

from rankopt.arrays import Floats
from rankopt.errors import InputError, quoted
from rankopt.instances import Instance
from rankopt.models.model import Request
from rankopt.models.options import number, one_of, switch
from rankopt.models.probabilistic.distribution import Distribution, Parameters
from rankopt.models.probabilistic.fit import Fit
from rankopt.models.probabilistic.luce.plackett_luce import PlackettLuceDistribution
from rankopt.models.probabilistic.paired.links import GeometricMean, Logistic, StatedLink, Threshold
from rankopt.models.probabilistic.paired.model import PairedDistribution, PairedModel
from rankopt.models.probabilistic.score_model import ScoreOptions
from rankopt.models.probabilistic.stated_model import StatedScoreModel
from rankopt.models.ranking import Ranking
from rankopt.solvers.likelihoods.maximum import Nearness
from rankopt.solvers.likelihoods.newton import Expansion

TieModel = Literal["rao-kupper", "davidson"]

_LINKS: dict[str | None, StatedLink] = {None: Logistic(), "rao-kupper": Threshold(), "davidson": GeometricMean()}


def on_elo_scale(log_worth: pd.Series) -> pd.Series:
    """400 points are odds of 10 to 1, and the score 0 is 1000."""
    return 1000 + log_worth * float(400 / np.log(10))


class BradleyTerryDistribution(PairedDistribution, PlackettLuceDistribution):
    """Games by Bradley-Terry, and rankings by Plackett-Luce with the same worths, whose pairs follow Bradley-Terry.

    Args:
        log_worth: By item.
        log_home: What playing at home adds to an item's log-worth.
        tie_model, log_tie: The model of draws, and the logarithm of its parameter.
        coefficients: By covariate: what one unit of it adds to the first item's lead. The chances that are asked of
            this distribution are for a game in which every covariate is 0.
    """

    def __init__(
        self,
        log_worth: "Mapping[Hashable, float] | pd.Series[Any]",
        *,
        log_home: float | None = None,
        tie_model: TieModel | None = None,
        log_tie: float | None = None,
        coefficients: "Mapping[str, float] | pd.Series[Any] | None" = None,
    ) -> None:
        super().__init__(log_worth)
        one_of(tie_model, "The tie model", ("rao-kupper", "davidson"))
        if (tie_model is None) != (log_tie is None):
            raise InputError("A tie_model and its log_tie go together.")
        self.link, self.lead_scores = _LINKS[tie_model], self.scores
        self.home_lead = None if log_home is None else number(log_home, "log_home", least=-np.inf)
        least = 1e-300 if tie_model == "rao-kupper" else -np.inf
        self.log_tie = None if log_tie is None else number(log_tie, "log_tie", least=least)
        if coefficients is not None:
            checked = {name: number(value, "A coefficient", least=-np.inf) for name, value in coefficients.items()}
            self.coefficients = pd.Series(checked, dtype=float).rename_axis("covariate")

    @property
    def parameters(self) -> Parameters:
        return {**super().parameters, **self.further_parameters()}


class BradleyTerry(PairedModel, StatedScoreModel):
    r"""Bradley-Terry (Zermelo 1929, Bradley and Terry 1952), by maximum likelihood.

    .. math:: P(i \text{ beats } j) = v_i / (v_i + v_j)

    An item's score is log v. A draw counts as half a win and half a loss. Where the games have covariates, each
    adds a multiple of itself to the log-odds, and the scores are those of a game in which all are 0.

    Args:
        data: Comparisons; or ratings or ballots, whose pairs are then taken as games.
        home_advantage: Multiply the home side's v by a factor, which is fitted too.
        elo: Add the column ``elo``: 1000 + 400 log₁₀ v.
        options: The prior, the reference item and locks, as for :class:`~.score_model.ScoreModel`.
    """

    method = "bradley-terry"
    tie_model: ClassVar[TieModel | None] = None
    link: ClassVar[StatedLink] = _LINKS[tie_model]
    takes_covariates = True

    def __init__(
        self, data: Instance, *, home_advantage: bool = False, elo: bool = False, **options: Unpack[ScoreOptions]
    ) -> None:
        self.elo = switch(elo, "elo")
        super().__init__(data, home_advantage=home_advantage, **options)

    def distribution(self, x: Floats) -> Distribution:
        log_worth = pd.Series(x[: len(self.items)], self.items)
        return BradleyTerryDistribution(log_worth, tie_model=self.tie_model, **self.further_values(x))

    def _ranking(self, *arguments: Any, **fields: Any) -> Ranking:
        ranking = super()._ranking(*arguments, **fields)
        return ranking.with_columns(on_elo_scale(ranking.scores).to_frame("elo")) if self.elo else ranking

    def _checked(self, request: Request, x: Floats, expansion: Expansion, near: Nearness, **fields: Any) -> Fit:
        found = super()._checked(request, x, expansion, near, **fields)
        if (coefficients := self.further_values(x).get("coefficients")) is None:
            return found
        effects = "; ".join(f"{value:+.4g} for each unit of {quoted(name)}" for name, value in coefficients.items())
        details = {**found.ranking.details, "coefficients": coefficients.to_dict()}
        return replace(found, ranking=replace(found.ranking, details=details)).with_notes(
            f"The scores allow for the covariates, which add to the first side's log-odds: {effects}."
        )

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
