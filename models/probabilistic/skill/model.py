"""Gaussian skill: the online update, run once through the data."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np
import pandas as pd

from rankopt.arrays import Floats
from rankopt.errors import InputError, SolverError, counted
from rankopt.instances import Instance
from rankopt.models.model import Request
from rankopt.models.probabilistic.fit import Fit, ProbabilisticModel, Uncertainty
from rankopt.models.probabilistic.skill.distribution import GaussianSkillDistribution
from rankopt.models.probabilistic.skill.games import Season
from rankopt.models.probabilistic.skill.rules import (
    APPROXIMATION,
    DEVIATION,
    DRIFT,
    MEAN,
    METHOD,
    NOISE,
    Rules,
    settled,
)
from rankopt.progress import progress
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.likelihoods.gaussian_games import compiled_play, play
from rankopt.solvers.runners.catalog import ProblemClass

#: Up to this many updates of a result, plain Python is done before numba has loaded.
MOST_UNCOMPILED = 20_000
SEATS_AT_ONCE = 400_000


class GaussianSkill(ProbabilisticModel):
    r"""The online Gaussian skill update (Herbrich, Minka and Graepel 2006), by expectation propagation.

    .. math:: s_i \sim N(\mu_i, \sigma_i^2), \quad p_i \sim N(s_i, \beta^2), \quad
        i \text{ beats } j \iff p_i - p_j > \varepsilon, \quad \text{a draw} \iff |p_i - p_j| \le \varepsilon

    An item's score is μ after its last game, and its standard error is σ. ``loglik`` is the sum of each game's
    log-probability before it was seen. The skills are integrated out of it, so they are not counted as parameters.

    Args:
        data: Comparisons, in the order of their rows; or ballots or ratings, each judge's being one game.
        initial_mean, initial_deviation: Of a new player's skill.
        performance_noise: β.
        drift: The deviation of the change in a skill before each of the player's games.
        draw_probability: Between known equals; it sets ε. By default, the share of draws in the data.
    """

    method = METHOD
    routes: ClassVar[Mapping[str, tuple[str, ...] | ProblemClass]] = {"native": ("ep",)}

    def __init__(
        self,
        data: Instance,
        *,
        initial_mean: float = MEAN,
        initial_deviation: float = DEVIATION,
        performance_noise: float = NOISE,
        drift: float = DRIFT,
        draw_probability: float | None = None,
    ) -> None:
        super().__init__(data)
        self.season = season = Season.of(data)
        self.notes = [APPROXIMATION, *season.notes]
        self._fits_draws = draw_probability is None and season.n_draws > 0
        if draw_probability is None:
            draw_probability = min(season.n_draws, season.n_results - 0.5) / season.n_results if season.n_draws else 0.0
        self.rules = Rules(initial_mean, initial_deviation, performance_noise, drift, draw_probability)
        if not initial_deviation and not drift:
            raise InputError("With no initial deviation and no drift, no game could change a skill.")
        if season.n_draws and not self.rules.margin:
            raise InputError(
                f"The data has {counted(season.n_draws, 'draw')}, so the draw probability must be above 0."
            )
        if self._fits_draws:
            self.notes.append(
                f"The draw probability, {draw_probability:.4g}, is taken from the share of draws: "
                f"{season.n_draws:,} of {counted(season.n_results, 'result')}. --draw-probability sets another."
            )

    def _fit(self, request: Request) -> Fit:
        season, rules = self.season, self.rules
        mean, variance, loglik = self._played(request.budget)
        has_played = np.zeros(len(mean), dtype=bool)
        has_played[season.schedule.player[np.repeat(season.count > 0, np.diff(season.schedule.games))]] = True
        items = self.data.items[has_played].rename("item")
        skill, deviation = pd.Series(mean[has_played], items), pd.Series(np.sqrt(variance[has_played]), items)
        distribution = GaussianSkillDistribution(
            skill, deviation, performance_noise=rules.noise, drift=rules.drift, draw_probability=rules.draw_probability
        )
        ranking = self._ranking(request, items, mean[has_played], None, notes=self.notes)
        errors = Uncertainty(
            {"mean": deviation}, ("The standard errors are the deviations of the approximate posterior.",)
        )
        is_exact = np.diff(season.schedule.games)[season.count > 0].max() == 2
        observed = f"games, each {'predicted' if is_exact else 'predicted approximately'} from those before"
        n_games = float(season.count.sum())
        return Fit(distribution, ranking, loglik, int(self._fits_draws), n_games, observed, 0.0, lambda: errors)

    def _played(self, budget: TimeBudget) -> tuple[Floats, Floats, float]:
        """Each item's mean and variance after the last game, and the log-likelihood."""
        schedule, turns, rules = self.season.schedule, self.season.turns(), self.rules
        mean, variance = (np.full(len(self.data.items), float(own)) for own in (rules.mean, rules.deviation**2))
        sizes, loglik = np.diff(schedule.games), 0.0
        updates = self.season.count @ np.where(sizes > 2, 10 * sizes, 1)  # more than two sides take about ten sweeps
        progress.info("Playing %d games", len(turns))
        run = play if updates <= MOST_UNCOMPILED else compiled_play()
        at_once = max(SEATS_AT_ONCE // int(sizes.max()), 1)
        for done in range(0, len(turns), at_once):
            if budget.spent:
                raise SolverError(f"The time ran out after {done:,} of {counted(len(turns), 'game')}.")
            progress.info("Playing games: %d of %d", done, len(turns))
            loglik += settled(run(schedule, turns[done : done + at_once], mean, variance, *rules.constants))
        return mean, variance, loglik
