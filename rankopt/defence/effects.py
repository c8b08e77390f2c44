"""A model of where ratings come from, which tells how far each item's true quality could lie from its score.

    score = mean + quality of the item + leniency of the judge + noise

All three terms are normal, with variances that are learnt from the data. So an item with few votes, or a judge who
cast few, is drawn toward the middle. A Gibbs sampler draws from the posterior in time linear in the votes.
"""

from dataclasses import dataclass

import numpy as np

from rankopt.arrays import Floats
from rankopt.models.optimization.calibrated.fit import Fit
from rankopt.models.votes.tally import Tally
from rankopt.progress import progress
from rankopt.solvers.budget import TimeBudget

#: The prior on each variance is worth this many observations, of a third of the scores' variance.
PRIOR_COUNT = 2
#: Small panels get more sweeps between samples: their judges overlap little, which slows the chain.
MOST_THINNING, WORK = 4, 50_000
LEAST_BURN_IN = 50


@dataclass(frozen=True)
class Effects:
    quality: Floats  #: one row a sample, one column an item; NaN for an item that nobody judged
    noise: float  #: the standard deviation of a typical vote, in the same units


def sample_fit(fit: Fit, samples: int, rng: np.random.Generator, budget: TimeBudget) -> Effects:
    """The calibrated model has its own such model, and is sampled from that."""
    kept, done, draws = np.empty((samples, len(fit.tally.is_judged))), 0, fit.qualities(rng)
    while done < samples and not budget.spent:
        progress.info("Drawing rankings that the votes allow: %d of %d", done, samples)
        kept[done] = next(draws)
        done += 1
    return Effects(kept[:done], float(np.sqrt(fit.learnt.noise)))


def sample_effects(tally: Tally, samples: int, rng: np.random.Generator, budget: TimeBudget) -> Effects:
    """Samples of each item's quality, as many as the budget allows. A vote's weight is its precision."""
    ratings, n_judges = tally.ratings, len(tally.ratings.judges)
    weight = tally.weighted(ratings.per_vote(tally.judge_weight[:n_judges]))
    weight = weight / weight[weight > 0].mean()
    centred = ratings.score - np.average(ratings.score, weights=weight)
    score = centred / (np.sqrt(np.average(centred**2, weights=weight)) or 1)
    votes, weighted_scores = ratings.matrix(weight), ratings.matrix(weight * score)
    by_item = votes.T.tocsr()
    item_mass, judge_mass, total_square = votes.sum(axis=0), votes.sum(axis=1), float(weight @ score**2)
    item_total, judge_total = weighted_scores.sum(axis=0), weighted_scores.sum(axis=1)
    is_judged, has_voted = item_mass > 0, judge_mass > 0
    n_items, n_voters, n_votes = int(is_judged.sum()), int(has_voted.sum()), int(np.count_nonzero(weight))

    def variance(sum_of_squares: float, count: int) -> float:
        return float((PRIOR_COUNT / 3 + sum_of_squares) / rng.chisquare(PRIOR_COUNT + count))

    def effect(total: np.ndarray, mass: np.ndarray, centre: float, spread: float, noise: float) -> Floats:
        precision = mass / noise + 1 / spread
        return np.asarray(
            (total / noise + centre / spread + rng.standard_normal(len(mass)) * np.sqrt(precision)) / precision
        )

    thinning = int(np.clip(WORK // len(ratings), 1, MOST_THINNING))
    sweep, burn_in = 0, thinning * max(samples // 10, LEAST_BURN_IN)
    kept = np.empty((samples, len(item_mass)), dtype=np.float32)
    leniency: Floats = np.zeros(n_judges)
    mean, of_items, of_judges, of_noise, noises = 0.0, 1 / 3, 1 / 3, 1 / 3, list[float]()
    while len(noises) < samples and not budget.spent:
        if thinning * LEAST_BURN_IN <= sweep < burn_in and 4 * budget.seconds_used > budget.seconds_left:
            burn_in = sweep  # too few samples would be left to need more
        quality = effect(item_total - by_item @ leniency, item_mass, mean, of_items, of_noise)
        seen = votes @ quality
        leniency = effect(judge_total - seen, judge_mass, 0.0, of_judges, of_noise)
        squares = total_square + quality @ (item_mass * quality - 2 * item_total)
        squares += leniency @ (judge_mass * leniency - 2 * judge_total + 2 * seen)
        of_noise = variance(max(float(squares), 0.0), n_votes)
        # Raising every item and lowering every judge changes no vote, so that direction is drawn in one step.
        shift = rng.normal(leniency[has_voted].mean(), np.sqrt(of_judges / n_voters))
        quality, leniency = quality + shift, leniency - shift
        mean = rng.normal(quality[is_judged].mean(), np.sqrt(of_items / n_items))
        of_items = variance(float(((quality[is_judged] - mean) ** 2).sum()), n_items)
        of_judges = variance(float((leniency[has_voted] ** 2).sum()), n_voters)
        if sweep >= burn_in and (sweep - burn_in) % thinning == 0:
            progress.info("Drawing rankings that the votes allow: %d of %d", len(noises), samples)
            kept[len(noises)] = np.where(is_judged, quality - mean, np.nan)
            noises.append(of_noise)
        sweep += 1
    return Effects(kept[: len(noises)], float(np.sqrt(np.mean(noises or [of_noise]))))
