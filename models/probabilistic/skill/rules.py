"""The constants of the Gaussian skill model."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import erfinv

from rankopt.arrays import Floats
from rankopt.errors import InputError, SolverError
from rankopt.models.options import number
from rankopt.solvers.likelihoods.gaussian_games import MAX_SWEEPS, truncated

METHOD = "gaussian-skill"
MEAN, DEVIATION, NOISE, DRIFT = 25.0, 25 / 3, 25 / 6, 25 / 300
APPROXIMATION = (
    "The skills are approximate: each game's posterior is replaced by independent Gaussians, "
    "and no later game revises an earlier one, so the order of the games matters."
)
#: In units of the noise. Within these, variances can be added and subtracted without losing the noise.
MOST_MEAN, MOST_DEVIATION = 1e9, 1e4


@dataclass(frozen=True)
class Rules:
    """A new player's skill is N(mean, deviation²). Before each game it drifts, and a performance adds noise to it."""

    mean: float
    deviation: float
    noise: float
    drift: float
    draw_probability: float

    def __post_init__(self) -> None:
        number(self.noise, "The performance noise", least=1e-9, most=1e9)
        self.checked(self.mean, self.deviation)
        number(self.drift, "The drift", most=MOST_DEVIATION * self.noise)
        if number(self.draw_probability, "The draw probability", most=1) == 1:
            raise InputError("The draw probability must be below 1, or no game could be won.")

    def checked(self, mean: float, deviation: float) -> tuple[float, float]:
        """A skill that a user gives."""
        return (
            number(mean, "The mean of a skill", least=-MOST_MEAN * self.noise, most=MOST_MEAN * self.noise),
            number(deviation, "The deviation of a skill", most=MOST_DEVIATION * self.noise),
        )

    @property
    def margin(self) -> float:
        """Sides of n players in all draw within √n times this, so known equals draw with ``draw_probability``."""
        return float(math.sqrt(2) * erfinv(self.draw_probability) * self.noise)

    @property
    def constants(self) -> tuple[float, float, float]:
        """The last arguments of :func:`~rankopt.solvers.likelihoods.gaussian_games.play`."""
        return float(self.noise), float(self.drift), self.margin

    def performance_variance(self, variance: Floats) -> Floats:
        """In the next game, for skills of these variances."""
        return variance + self.drift**2 + self.noise**2

    def chances(self, lead: float, variance: float, n_players: int) -> pd.Series:
        """Of a win, a draw and a loss, from the mean and variance of the difference of two sides' performances."""
        lead, edge = lead / math.sqrt(variance), self.margin * math.sqrt(n_players / variance)
        draw = truncated(-edge - lead, 2 * edge)[0] if edge else -math.inf
        logs = [truncated(edge - lead, math.inf)[0], draw, truncated(edge + lead, math.inf)[0]]
        return pd.Series(np.exp(logs), ["win", "draw", "loss"], name="chance")


def settled(log_chance: float) -> float:
    """What ``play`` gave, unless it failed."""
    if math.isnan(log_chance):
        raise SolverError(
            f"The update of a game did not settle in {MAX_SWEEPS} sweeps. Try a larger performance noise."
        )
    return float(log_chance)
