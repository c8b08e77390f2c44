"""A model of where ballots and games come from, for the items on which resampling has too little to work with.

Each item has a hidden strength, drawn from a normal law whose variance is learnt from the data. Ballots follow
Plackett-Luce, wins and losses Bradley-Terry, and margins a normal law. The posterior is taken as normal about its
mode (Laplace's method).
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, diags_array

from rankopt.arrays import Codes, Floats, totals
from rankopt.instances import Ballots, Comparisons
from rankopt.methods import METHODS
from rankopt.models import BradleyTerry, CloseRankings, PlackettLuce
from rankopt.models.probabilistic.score_model import ScoreModel
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.deadline import working
from rankopt.solvers.differences import Differences
from rankopt.solvers.likelihoods import covariance
from rankopt.solvers.likelihoods.newton import Expansion, newton

#: The prior on each variance is worth this many observations.
PRIOR_COUNT = 2
#: Votes that never disagree would drive the strengths apart without end.
MOST_SPREAD = 30.0
MOST_ROUNDS, SETTLED = 30, 0.02


@dataclass(frozen=True)
class Strengths:
    """The posterior, by item code. An item that the model has no vote on has the mode NaN."""

    mode: Floats
    #: How many results resampling has to work with; see :func:`_results` and :func:`_links`.
    evidence: Floats
    #: Whether the strengths are in the units of the method's own scores.
    are_scores: bool
    _codes: Codes
    _root: Floats  #: a square root of the covariance; or, for many items, the standard deviations

    def draws(self, samples: int, rng: np.random.Generator) -> Floats:
        """One row a sample."""
        noise, drawn = rng.standard_normal((samples, len(self._codes))), np.tile(self.mode, (samples, 1))
        drawn[:, self._codes] += noise @ self._root.T if self._root.ndim == 2 else noise * self._root
        return drawn


@dataclass(frozen=True)
class _Likelihood:
    """Its parameters begin with the strengths of ``items``."""

    items: pd.Index
    start: Floats
    expand: Callable[[Floats], Expansion]
    are_scores: bool
    noise: float = 1.0  #: how much the results vary, over what this likelihood expects
    #: For margins: their number, and the unit of the strengths. The variance of their noise is then learnt too.
    margins: float = 0.0
    unit: float = 1.0


def strengths_of(data: Ballots | Comparisons, method: str, options: Mapping[str, Any]) -> Strengths:
    """Learn the variances by MacKay's (1992) updates, each time at the mode that the last ones give."""
    data, weight = _by_effective_weight(data)
    results, two_sided = _results(data, weight)
    likelihood = _likelihood(data, method, options, results)
    x, size, codes = likelihood.start, len(likelihood.items), data.items.get_indexer(likelihood.items)
    is_strength, none_flat = 1.0 * (np.arange(len(x)) < size), np.full(len(x), -1)
    no_locks = Differences.none(len(x))
    spread = guess = 1 / 3 if likelihood.margins else 1.0
    noise = likelihood.noise
    for done in range(MOST_ROUNDS):
        working("Learning how far the items differ: round %d", done + 1)
        posterior = _posterior(likelihood.expand, noise, is_strength / spread)
        x, top = newton(posterior, x, none_flat, no_locks, TimeBudget())
        information = np.maximum(top.diagonal[:size] - 1 / spread, 0)
        pinned = float((information / top.diagonal[:size]).sum()) * (1 - 1 / size)  # strengths that the data settles
        before = spread, noise
        spread = min((float(x[:size] @ x[:size]) + PRIOR_COUNT * guess) / (pinned + PRIOR_COUNT), MOST_SPREAD**2)
        if likelihood.margins:
            squares = max(-2 * likelihood.expand(x).value, 0.0)
            noise = (squares + PRIOR_COUNT * guess) / (max(likelihood.margins - pinned, 0) + PRIOR_COUNT)
        if np.allclose((spread, noise), before, rtol=SETTLED):
            break

    mode, evidence = np.full(len(data.items), np.nan), np.minimum(two_sided, data.votes_per_item)
    mode[codes] = likelihood.unit * x[:size]
    evidence[codes] = np.minimum(evidence[codes], _links(likelihood, is_strength, results[codes]))
    evidence[np.isnan(mode)] = 0
    return Strengths(mode, evidence, likelihood.are_scores, codes, likelihood.unit * _root(top, is_strength))


def _results(data: Ballots | Comparisons, weight: Floats) -> tuple[Floats, Floats]:
    """By item, the weight of its results; and how many even games would be as far from one-sided.

    No weights on 20 wins make a loss of them, nor on 20 draws anything else. Margins vary whichever way they point.
    """
    if isinstance(data, Comparisons):
        item, weight, lead = np.r_[data.first, data.second], np.tile(weight, 2), np.r_[data.margin, -data.margin]
        is_above, is_below, left_out = lead > 0, lead < 0, 0.0
    else:
        item, place = data.item, pd.Series(data.position).groupby(data.judge)
        is_above, is_below = (data.position != place.transform(end).to_numpy() for end in ("max", "min"))
        left_out = weight.sum() * (data.unlisted == "last")
        is_above |= (data.unlisted == "last") & (np.diff(data.starts) < len(data.items))[data.judge]
        weight = weight[data.judge]
    results, wins, losses = (totals(item, weight * each, len(data.items)) for each in (1, is_above, is_below))
    if isinstance(data, Comparisons) and data.kind != "outcomes":
        return results, results
    losses += np.maximum(left_out - results, 0)
    return results, np.minimum(results, 4 * wins * losses / np.maximum(wins + losses, 1e-300))


def _links(likelihood: _Likelihood, is_strength: Floats, results: Floats) -> Floats:
    """How many results tie each item to the best-known one, going by who met whom and not by who won."""
    level = _posterior(likelihood.expand, 1.0, is_strength / MOST_SPREAD**2)(likelihood.start * (1 - is_strength))
    information, size = level.diagonal[: len(results)], len(is_strength)
    best_known = np.eye(1, size, int(information.argmax()))[0]
    of_lead = covariance.variances(level, np.full(size, -1), best_known, is_strength).value[: len(results)]
    if_rivals_were_known = 1 / information + 1 / information.max()
    return np.asarray(results * if_rivals_were_known / np.maximum(of_lead, 1e-12 * if_rivals_were_known))


def _root(top: Expansion, is_strength: Floats) -> Floats:
    """Only differences matter, so the strengths are measured from their mean, weighted by what is known of each."""
    size, none_flat = int(is_strength.sum()), np.full(len(is_strength), -1)
    origin = is_strength * top.diagonal / top.diagonal[:size].sum()
    if len(origin) > covariance.MOST_INVERTED:
        return np.sqrt(covariance.variances(top, none_flat, origin, is_strength).value[:size])
    values, vectors = np.linalg.eigh(covariance.covariance(top, none_flat, origin, is_strength)[:size, :size])
    return np.asarray((vectors * np.sqrt(np.maximum(values, 0))) @ vectors.T)


def _by_effective_weight(data: Ballots | Comparisons) -> tuple[Ballots | Comparisons, Floats]:
    """Judges' weights only compare them, so they are scaled to sum to Kish's effective number of votes.

    With them comes the weight of each ballot or record.
    """
    weight: Floats = np.ones(len(data))
    if data.judge_weight is not None:
        weight = data.judge_weight[data.judge] if isinstance(data, Comparisons) else data.judge_weight
        relative = weight / weight.max()
        factor = (data.count @ relative) / (data.count @ relative**2) / weight.max()
        data, weight = replace(data, judge_weight=factor * data.judge_weight), factor * weight
    return data, weight * data.count


def _likelihood(data: Ballots | Comparisons, method: str, options: Mapping[str, Any], results: Floats) -> _Likelihood:
    own = METHODS[method]
    model: ScoreModel
    if isinstance(data, Ballots):
        model = PlackettLuce(data)
    elif issubclass(own, BradleyTerry):
        model = own(data, home_advantage=options.get("home_advantage", False))
    elif data.kind == "outcomes":
        model = BradleyTerry(replace(data, covariates=None), home_advantage=options.get("home_advantage", False))
    else:
        are_scores = method in ("close-rankings", "massey") and not options.get("direction")
        return _of_margins(data, results, are_scores)
    noise = 1.0
    if isinstance(data, Comparisons) and type(model) is BradleyTerry:  # half a win varies less than a win or a loss
        noise = max(1 - np.average(data.margin == 0, weights=data.count), 0.25)
    return _Likelihood(model.items, model.start(), model.expand, type(model) is own, noise)


def _of_margins(data: Comparisons, results: Floats, are_scores: bool) -> _Likelihood:
    """Minus half the sum of squares, with the margins in units of their own typical size."""
    unit = float(np.sqrt(np.average(data.margin**2, weights=data.count))) or 1.0
    codes, f = np.flatnonzero(results > 0), CloseRankings(replace(data, margin=data.margin / unit)).quadratic
    matrix, linear = f.matrix()[codes][:, codes], f.linear[codes]

    def expand(x: Floats) -> Expansion:
        slope = linear - matrix @ x
        value = float(x @ (linear + slope) - f.constant) / 2
        return Expansion(value, slope, matrix.dot, matrix.diagonal(), lambda: matrix)

    return _Likelihood(data.items[codes], np.zeros(len(codes)), expand, are_scores, 1 / 3, results.sum() / 2, unit)


def _posterior(expand: Callable[[Floats], Expansion], noise: float, prior: Floats) -> Callable[[Floats], Expansion]:
    """The log-likelihood over the variance of the noise, and a normal prior with these precisions."""

    def posterior(x: Floats) -> Expansion:
        if not np.isfinite((here := expand(x)).value):
            return here
        matrix = here.matrix
        return Expansion(
            here.value / noise - float(prior @ x**2) / 2,
            here.gradient / noise - prior * x,
            lambda change: here.information(change) / noise + prior * change,
            here.diagonal / noise + prior,
            None if matrix is None else lambda: csr_array(matrix() / noise + diags_array(prior)),
        )

    return posterior
