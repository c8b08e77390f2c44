"""Plackett-Luce: a judge picks the best item by its worth, then the best of the rest, and so on."""

from collections.abc import Hashable, Mapping
from typing import Any, ClassVar, Unpack

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from rankopt.arrays import Codes, Floats
from rankopt.errors import InputError
from rankopt.instances import Instance
from rankopt.models.probabilistic.distribution import Distribution, Parameters, by_item
from rankopt.models.probabilistic.existence import wins_in
from rankopt.models.probabilistic.figures import Figures, Sampling
from rankopt.models.probabilistic.luce.choices import WIDEST, ChoiceLikelihood
from rankopt.models.probabilistic.mode import DistributionWithMode, Mode
from rankopt.models.probabilistic.observations import Observations, observed_as
from rankopt.models.probabilistic.score_model import ScoreOptions
from rankopt.models.probabilistic.stated_model import StatedScoreModel
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.likelihoods.newton import Expansion, minorise_maximise
from rankopt.solvers.runners.catalog import ProblemClass


class PlackettLuceDistribution(DistributionWithMode):
    """The Plackett-Luce distribution with these log-worths, by item."""

    def __init__(self, log_worth: "Mapping[Hashable, float] | pd.Series[Any]") -> None:
        self.items, self.scores = by_item(log_worth, "log-worth")
        if np.ptp(self.scores) > WIDEST:
            raise InputError(f"Log-worths can lie at most {WIDEST} apart.")

    @property
    def parameters(self) -> Parameters:
        """``log_worth``; and ``worth``, which sums to 1 and is each item's chance of coming first."""
        items = self.items.rename("item")
        return {"log_worth": pd.Series(self.scores, items), "worth": pd.Series(softmax(self.scores), items)}

    def log_orders(self, orders: Codes) -> Floats:
        own = self.scores[orders[:, ::-1]]
        return np.asarray((own - np.logaddexp.accumulate(own, axis=1)).sum(axis=1))

    def draw(self, size: int, rng: np.random.Generator) -> Codes:
        """Adding Gumbel noise to the log-worths, and sorting, makes all the choices at once."""
        return np.argsort(-(self.scores + rng.gumbel(size=(size, len(self.items)))), axis=1)

    def mode(self) -> Mode:
        return Mode.by_merit(self.scores)

    def merits(self) -> Floats | None:
        return self.scores

    def draw_given(self, tiers: Codes, size: int, rng: np.random.Generator) -> Codes | None:
        """As a race of exponential clocks: whatever the order of the listed ones, their gaps keep their rates."""
        listed, last = np.flatnonzero(tiers >= 0), np.flatnonzero(tiers == tiers.max())
        if len(listed) - len(last) != tiers.max():  # a tie before the last tier
            return None
        chain = listed[np.argsort(tiers[listed], kind="stable")]
        rate, ahead = np.logaddexp.accumulate(self.scores[chain][::-1])[::-1], int(tiers.max())
        log_time = -self.scores - rng.gumbel(size=(size, len(tiers)))
        if ahead:
            log_time[:, chain[:ahead]] = np.logaddexp.accumulate(-rate[:ahead] - rng.gumbel(size=(size, ahead)), axis=1)
            log_time[:, last] = np.logaddexp(log_time[:, last], log_time[:, chain[[ahead - 1]]])
        return np.lexsort((np.broadcast_to(tiers, log_time.shape), log_time))

    def log_events(self, observed: Observations, sampling: Sampling) -> Figures:
        return Figures(ChoiceLikelihood(observed).log_chances(self.scores))

    def precedences(self, sampling: Sampling) -> Figures:
        return Figures(expit(np.subtract.outer(self.scores, self.scores)) * (1 - np.eye(len(self.items))))


class PlackettLuce(StatedScoreModel):
    r"""Plackett-Luce (Luce 1959, Plackett 1975), by maximum likelihood.

    .. math:: P(i_1 \succ i_2 \succ \dots \succ i_n) = \prod_k w_{i_k} \Big/ \sum_{m \ge k} w_{i_m}

    An item's score is log w. A top-k list keeps the unlisted items in each sum, and a ranking of a subset does not.
    A tie stands for all the orders of its items, whose probabilities are added exactly.

    Args:
        data: Ballots; or ratings or comparisons, of which only the order counts.
        options: The prior, the reference item and locks, as for :class:`~.score_model.ScoreModel`.
    """

    method = "plackett-luce"
    routes: ClassVar[Mapping[str, tuple[str, ...] | ProblemClass]] = {"native": ("newton", "mm"), "cvxpy": "EXP"}
    iterative = ("newton", "mm")

    def __init__(self, data: Instance, **options: Unpack[ScoreOptions]) -> None:
        self.ballots = Observations.of_compared(data)
        self.observed, self.n_observations = observed_as(data), float(self.ballots.weight.sum())
        self._choices = ChoiceLikelihood(self.ballots)
        self._expand = self._choices.weighted(self.ballots.weight)
        super().__init__(data, self.ballots.items, **options)
        self.notes += self.ballots.notes(data)

    def expand(self, x: Floats) -> Expansion:
        return self._expand(x)

    def start(self) -> Floats:
        """MM's first step from equal worths falls short, so it is stretched as Newton's is: twofold, for pairs."""
        chosen, level = self._choices.times_chosen(self.ballots.weight) + 0.5, self.expand(np.zeros(self.size))
        expected = chosen - level.gradient
        return np.asarray(np.log(chosen / expected) * np.clip(expected / (level.diagonal + 0.5), 1, 2))

    def wins(self) -> tuple[Codes, Codes]:
        return wins_in(self.ballots)

    def distribution(self, x: Floats) -> Distribution:
        return PlackettLuceDistribution(pd.Series(x, self.items))

    def named_errors(self, x: Floats, errors: Floats) -> Parameters:
        return {"log_worth": pd.Series(errors, self.items.rename("item"))}

    def _maximise(self, solver: str, start: Floats, budget: TimeBudget) -> tuple[Floats, Expansion]:
        if solver == "newton":
            return super()._maximise(solver, start, budget)
        if self.locks:
            raise InputError("MM takes no locks. Use the solver newton, or the backend cvxpy.")
        chosen = self._choices.times_chosen(self.ballots.weight) + self.prior

        def hunter(x: Floats, here: Expansion) -> Floats:
            """Each worth times how often the item was chosen, over how often it was expected to be."""
            return np.log(chosen / (chosen - here.gradient)) if chosen.all() else 0 * x

        return minorise_maximise(self.posterior, hunter, start, budget)

    def _stated(self, x: Any) -> Any:
        r""".. math:: \sum_{\text{choices}} s_{\text{chosen}} - \log \sum_{j \text{ left}} \exp s_j"""
        import cvxpy as cp

        if any(len(part.tied_item) for part in self._choices.parts):
            raise InputError("The chance of a tie is an integral, which cvxpy cannot state. Use the default route.")
        left = len(self.items) if self.ballots.unlisted_last else None
        self._refuse_to_state(sum(item.size * (left or item.shape[1]) // 2 for _, item, _ in self.ballots.blocks))
        loglik: Any = cp.Constant(0)
        for part in self._choices.parts:
            for place in np.flatnonzero(part.is_pick.any(axis=1)):
                ballots = np.flatnonzero(part.is_pick[place])
                chosen, still_there = part.item[place, ballots], part.item[place:, ballots]
                weight = self.ballots.weight[part.rows[ballots]]
                loglik += weight @ (x[chosen] - cp.log_sum_exp(x[still_there], axis=0))
        return loglik
