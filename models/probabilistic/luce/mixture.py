"""Groups of judges, each with its own Plackett-Luce worths."""

from collections.abc import Hashable

import numpy as np
import pandas as pd
from scipy.linalg import block_diag
from scipy.special import softmax

from rankopt.arrays import Codes, Floats
from rankopt.errors import quoted
from rankopt.instances import Instance
from rankopt.models.probabilistic.distribution import Parameters
from rankopt.models.probabilistic.existence import obstacle, wins_in
from rankopt.models.probabilistic.fit import Uncertainty
from rankopt.models.probabilistic.luce.choices import ChoiceLikelihood
from rankopt.models.probabilistic.luce.plackett_luce import PlackettLuceDistribution
from rankopt.models.probabilistic.mixture import TOLERANCE, EMState, MixtureModel
from rankopt.models.probabilistic.observations import Block, Observations
from rankopt.models.probabilistic.score_model import origin_of
from rankopt.models.probabilistic.weak_prior import checked_prior, no_fit_error, weak_prior_for
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.deadline import working
from rankopt.solvers.differences import Differences
from rankopt.solvers.likelihoods import pseudo_games
from rankopt.solvers.likelihoods.covariance import MOST_INVERTED
from rankopt.solvers.likelihoods.newton import Likelihood, newton
from rankopt.solvers.likelihoods.quasi_newton import ascend

#: A ballot with less of a chance than this to be a group's does not count toward that group's having a best fit.
LEAST_MEMBERSHIP = 1e-4
#: L-BFGS tries no log-worth beyond this, so that nothing overflows.
LARGEST_SCORE = 150.0
#: Up to this many votes in all groups, a call to numpy costs more than its arithmetic, so the groups share one.
MOST_SIDE_BY_SIDE = 50_000


class Group(PlackettLuceDistribution):
    """One group. Its ``scores`` are on the prior's scale, and its parameters are measured from the origin."""

    def __init__(self, items: pd.Index, scores: Floats, origin: Floats) -> None:
        self.items, self.scores, self._origin = items, scores, origin

    @property
    def parameters(self) -> Parameters:
        measured = self.scores - self.scores @ self._origin
        return {**super().parameters, "log_worth": pd.Series(measured, self.items.rename("item"))}


class PlackettLuceMixture(MixtureModel[Group]):
    r"""A mixture of Plackett-Luce models, by EM.

    .. math:: P(\text{ballot}) = \sum_k \pi_k \, P_{\text{Plackett-Luce}}(\text{ballot} \mid w_k)

    The ranking is the mixture's most likely one, and an item's score counts its place from the bottom.

    Args:
        data, groups, starts, seed: As for :class:`~.mixture.MixtureModel`.
        prior: In each group, every item wins, and loses, this many games against an item of score 0. By default
            0.1 times the judges' mean weight, since a group may well agree on a winner, and then has no
            maximum-likelihood fit. 0 refuses then.
        reference: The item whose log-worth is 0 in every group. By default the mean is.
    """

    method = "plackett-luce-mixture"

    def __init__(
        self,
        data: Instance,
        *,
        groups: int | None = None,
        starts: int = 5,
        prior: float | None = None,
        reference: Hashable | None = None,
        seed: int = 0,
    ) -> None:
        super().__init__(data, groups=groups, starts=starts, seed=seed)
        self.prior = weak_prior_for(data) if (given := checked_prior(prior)) is None else given
        self.reference, self._origin = reference, origin_of(self.items, reference)
        self._choices, self._no_locks = ChoiceLikelihood(self.ballots), Differences.none(len(self.items))
        self._together: dict[int, ChoiceLikelihood | None] = {}
        if not self.prior:
            self._without_best_fit(self.ballots.weight, "")

    def component_size(self) -> int:
        return len(self.items) - 1

    def fit_component(self, ballots: Observations, start: Group | None, budget: TimeBudget) -> Group:
        """From a warm start, one step of Newton's is enough: the weights are about to change again."""
        x = np.zeros(len(self.items)) if start is None else start.scores
        own = TimeBudget(budget.seconds_left, None if start is None else 1)
        flat_group = np.full(len(x), -1 if self.prior else 0)
        x = newton(self._posterior(self._choices, ballots.weight), x, flat_group, self._no_locks, own)[0]
        return Group(self.items, x, self._origin)

    def log_chances(self, components: list[Group]) -> Floats:
        if (together := self._side_by_side(len(components))) is None:
            return np.array([self._choices.log_chances(group.scores) for group in components])
        return together.log_chances(np.concatenate([group.scores for group in components])).reshape(len(components), -1)

    def log_prior(self, component: Group) -> float:
        return pseudo_games.log_chance(component.scores, self.prior)

    def centre(self, component: Group) -> Codes:
        return np.argsort(-component.scores, kind="stable")

    def accelerated(self, state: EMState[Group], budget: TimeBudget) -> EMState[Group]:
        """L-BFGS on all groups at once. Where groups overlap, it saves thousands of steps of EM."""

        def log_posterior(point: Floats) -> tuple[float, Floats, Floats]:
            gradient, scaling = self._slope(there := self._at(point))
            return there.objective, gradient, scaling + 1e-3

        return self._at(ascend(log_posterior, self._point(state), TOLERANCE * self.n_observations / 10, budget))

    def remarks(self, state: EMState[Group]) -> list[str]:
        notes = [f"In each group, every item also won and lost {self.prior:g} games against an average one (--prior)."]
        for group, share in enumerate(state.memberships, 1):
            notes += self._without_best_fit(self.ballots.weight * (share > LEAST_MEMBERSHIP), f" for group {group}")
        notes = notes if self.prior else []
        if self.reference is not None:
            notes.append(
                f"Each group's log-worths are measured from {quoted(self.reference)}. No rank depends on that."
            )
        return notes

    def uncertainty(self, state: EMState[Group]) -> Uncertainty:
        """From the mixture's observed information, so that doubt about who is in which group counts too."""
        point, (groups, size) = self._point(state), (len(state.weights), len(self.items))
        if len(point) > MOST_INVERTED:
            return Uncertainty({}, (f"A mixture has standard errors for at most {MOST_INVERTED:,} parameters.",))
        information, step = np.empty((len(point), len(point))), 1e-4
        for k, change in enumerate(step * np.eye(len(point))):
            working("Finding standard errors: %d of %d", k, len(point))
            below, above = (self._slope(self._at(point + sign * change))[0] for sign in (-1, 1))
            information[k] = (below - above) / (2 * step)
        # Any curvature will do along the shifts that change nothing, since the measures below ignore them.
        shifts = block_diag(np.ones((groups, groups)), *[np.full((size, size), float(not self.prior))] * groups)
        scale = 1 / np.sqrt((diagonal := self._slope(state)[1]) + 1)
        information = (information + information.T) / 2 + shifts * diagonal.mean()
        curvatures, axes = np.linalg.eigh(information * np.outer(scale, scale))
        if curvatures[0] < 1e-8 or state.weights.min() * self.n_observations < 1e-3:
            return Uncertainty({}, ("There are no standard errors, since the data does not tell these groups apart.",))
        by_weight = np.diag(state.weights) - np.outer(state.weights, state.weights)
        measures = block_diag(by_weight, *[np.eye(size) - self._origin] * groups)
        errors = np.sqrt(((measures * scale) @ axes) ** 2 @ (1 / curvatures))
        labels = pd.RangeIndex(1, groups + 1, name="group")
        return Uncertainty(
            {
                "weight": pd.Series(errors[:groups], labels),
                "log_worth": pd.DataFrame(errors[groups:].reshape(groups, size).T, self.items.rename("item"), labels),
            },
            ("The standard errors take the number of groups as known.",),
        )

    def _without_best_fit(self, weight: Floats, whose: str) -> list[str]:
        """A note if these ballots have no maximum-likelihood fit; without a prior, a refusal."""
        if not weight.any():
            return [f"No ballot speaks{whose}: try fewer groups."]
        if (reason := obstacle(self.items, *wins_in(self.ballots.weighted(weight)))) is None:
            return []
        sentence = f"No maximum-likelihood fit exists{whose}: {reason}."
        if not self.prior:
            raise no_fit_error(sentence)
        return [f"{sentence} The prior keeps its scores finite."]

    def _posterior(self, choices: ChoiceLikelihood, weight: Floats) -> Likelihood:
        """The weighted log-likelihood, with the prior's games."""
        expand = choices.weighted(weight)
        return lambda x: pseudo_games.added_to(expand(x), x, self.prior)

    def _side_by_side(self, groups: int) -> ChoiceLikelihood | None:
        """All groups as one likelihood, in which each has its own copy of the items and the ballots."""
        if groups not in self._together:
            size, count, blocks = len(self.items), len(self.ballots), self.ballots.blocks
            lists_all = not self.ballots.unlisted_last or all(block.item.shape[1] == size for block in blocks)
            self._together[groups] = None
            if lists_all and groups * sum(block.item.size for block in blocks) <= MOST_SIDE_BY_SIDE:
                copies = tuple(
                    Block(
                        np.concatenate([rows + k * count for k in range(groups)]),
                        np.vstack([item + k * size for k in range(groups)]),
                        np.tile(tier, (groups, 1)),
                    )
                    for rows, item, tier in blocks
                )
                stacked = Observations(pd.RangeIndex(groups * size), np.ones(groups * count), copies)
                self._together[groups] = ChoiceLikelihood(stacked)
        return self._together[groups]

    def _point(self, state: EMState[Group]) -> Floats:
        """All parameters in a row: the logs of the weights, and then each group's scores."""
        return np.concatenate([np.log(state.weights), *(group.scores for group in state.components)])

    def _at(self, point: Floats) -> EMState[Group]:
        groups = len(point) // (len(self.items) + 1)
        scores = np.clip(point[groups:], -LARGEST_SCORE, LARGEST_SCORE).reshape(groups, -1)
        return self.evaluated([Group(self.items, x, self._origin) for x in scores], softmax(point[:groups]))

    def _slope(self, state: EMState[Group]) -> tuple[Floats, Floats]:
        """The objective's gradient, which is that of the M-step's; and a scaling like the M-step's curvature."""
        shares = state.memberships * self.ballots.weight
        scores = [group.scores for group in state.components]
        if (together := self._side_by_side(len(scores))) is None:
            expansions = [self._posterior(self._choices, share)(x) for share, x in zip(shares, scores, strict=True)]
        else:
            expansions = [self._posterior(together, shares.ravel())(np.concatenate(scores))]
        sizes = shares.sum(axis=1)
        gradient = np.concatenate(
            [sizes - sizes.sum() * state.weights, *(expansion.gradient for expansion in expansions)]
        )
        return gradient, np.concatenate([sizes, *(expansion.diagonal for expansion in expansions)])
