"""The next game among players whose skills are independent Gaussians."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import log_ndtr, ndtr

from rankopt.arrays import Codes, Floats, Mask
from rankopt.errors import InputError
from rankopt.instances import Instance
from rankopt.instances.labels import locate
from rankopt.models.probabilistic.distribution import Distribution, Parameters, by_item
from rankopt.models.probabilistic.estimate import Estimate
from rankopt.models.probabilistic.figures import Figures, Sampling
from rankopt.models.probabilistic.observations import Block, Observations
from rankopt.models.probabilistic.skill.rules import DRIFT, NOISE, Rules
from rankopt.solvers.likelihoods.gaussian_chains import GaussianChains
from rankopt.solvers.likelihoods.gaussian_games import truncated

INTEGRATED = "by numerical integration"


class GaussianSkillDistribution(Distribution):
    """Rankings are the orders of independent performances, each N(mean, deviation² + drift² + noise²).

    They know nothing of draws. :meth:`game_probabilities` and :meth:`log_likelihood` are of games, which do.
    """

    def __init__(
        self,
        mean: "Mapping[Hashable, float] | pd.Series[Any]",
        deviation: "Mapping[Hashable, float] | pd.Series[Any]",
        *,
        performance_noise: float = NOISE,
        drift: float = DRIFT,
        draw_probability: float = 0.0,
    ) -> None:
        self.rules = Rules(0.0, 0.0, performance_noise, drift, draw_probability)
        (self.items, self.mean), (named, given) = by_item(mean, "mean"), by_item(deviation, "deviation")
        if len(named) != len(self.items) or not named.isin(self.items).all() or (given < 0).any():
            raise InputError("Give a deviation of at least 0 for each item that has a mean, and for no other.")
        self.deviation = given[named.get_indexer(self.items)]
        self.spread = np.sqrt(self.rules.performance_variance(self.deviation**2))

    @property
    def parameters(self) -> Parameters:
        """Each item's ``mean`` skill, and the ``draw_probability`` between known equals."""
        mean = pd.Series(self.mean, self.items.rename("item"))
        return {"mean": mean, "draw_probability": float(self.rules.draw_probability)}

    def game_probabilities(self, first: Hashable, second: Hashable) -> pd.Series:
        """The chances of a win, a draw and a loss for the first item."""
        i, j = locate(self.items, [first, second], noun="item", named_by="A game")
        if i == j:
            raise InputError("A game needs two different items.")
        return self.rules.chances(self.mean[i] - self.mean[j], self.spread[i] ** 2 + self.spread[j] ** 2, 2)

    def log_likelihood(self, data: Instance, *, samples: int | None = None, seed: int = 0) -> Estimate[float]:
        """That of the data's games, each as if it were the next. A tie is a draw, and a win must clear the margin."""
        Sampling.of(len(self.items), samples, seed)  # only to check them: nothing here is sampled
        observed = Observations.of_compared(data, self.items)
        value, error, margin = 0.0, 0.0, self.rules.margin * math.sqrt(2)
        for rows, item, tier in observed.blocks:
            drew = np.diff(tier, axis=1) == 0
            if drew.any() and not margin:
                return Estimate(-math.inf, 0.0, "exact")
            logs, errors = self._log_chains(item, drew, margin, observed.unlisted_last)
            value += float(observed.weight[rows] @ logs)
            error += float(observed.weight[rows] @ errors)
        return Estimate(value, error, INTEGRATED if error else "exact")

    def log_orders(self, orders: Codes) -> Floats:
        return self._log_chains(orders, np.zeros(orders[:, 1:].shape, dtype=bool), 0.0, False)[0]

    def draw(self, size: int, rng: np.random.Generator) -> Codes:
        return np.argsort(-rng.normal(self.mean, self.spread, (size, len(self.items))), axis=1)

    def log_events(self, observed: Observations, sampling: Sampling) -> Figures:
        value, error, tied = np.zeros(len(observed)), np.zeros(len(observed)), []
        for rows, item, tier in observed.blocks:
            if (strict := tier[:, -1] == item.shape[1] - 1).any():
                drew = np.zeros(item[strict, 1:].shape, dtype=bool)
                value[rows[strict]], error[rows[strict]] = self._log_chains(
                    item[strict], drew, 0.0, observed.unlisted_last
                )
            if not strict.all():
                tied.append(Block(rows[~strict], item[~strict], tier[~strict]))
        how = INTEGRATED if error.any() else "exact"
        if not tied:
            return Figures(value, error, how)
        found = super().log_events(replace(observed, blocks=tuple(tied)), sampling)
        return Figures(value + found.value, error + found.error, INTEGRATED if found.how == "exact" else found.how)

    def precedences(self, sampling: Sampling) -> Figures:
        lead = np.subtract.outer(self.mean, self.mean) / np.hypot.outer(self.spread, self.spread)
        return Figures(ndtr(lead) * (1 - np.eye(len(self.items))))

    def _log_chains(self, orders: Codes, drew: Mask, margin: float, rest_below: bool) -> tuple[Floats, Floats]:
        rest_below = rest_below and orders.shape[1] < len(self.items)
        if rest_below or orders.shape[1] > 2:
            return GaussianChains(self.mean, self.spread, margin, rest_below).log_chances(orders, drew)
        if orders.shape[1] == 1:
            return np.zeros(len(orders)), np.zeros(len(orders))
        spread = np.hypot(*self.spread[orders.T])
        lead, edge, draws = np.subtract(*self.mean[orders.T]) / spread, margin / spread, drew[:, 0]
        logs = log_ndtr(lead - edge)
        wide, narrow = draws & (edge > 1e-4), draws & (edge <= 1e-4)  # in a narrow band, the difference would cancel
        more, less = (log_ndtr(sign * edge[wide] - np.abs(lead[wide])) for sign in (1, -1))
        logs[wide] = more + np.log(-np.expm1(less - more))
        logs[narrow] = [
            truncated(-own - ahead, 2 * own)[0] for own, ahead in zip(edge[narrow], lead[narrow], strict=True)
        ]
        return logs, np.zeros(len(orders))
