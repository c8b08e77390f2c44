"""Gibbs sampling of Plackett-Luce worths under Gamma priors of rate 1, by Caron and Doucet's latent waiting times.

Each choice took an exponential time, whose rate is the total worth on offer. Given those times the worths are
independent Gammas. The order within a tie is one more latent variable.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import digamma, polygamma

from rankopt.arrays import Floats
from rankopt.errors import InputError, TooLargeError
from rankopt.models.probabilistic.luce.choices import MAX_TIED_ITEMS, ChoiceLikelihood, Choices
from rankopt.models.probabilistic.observations import Block, Observations
from rankopt.progress import progress
from rankopt.solvers.budget import TimeBudget

#: Monte Carlo errors come from the means of this many stretches of the chain.
BATCHES = 20
#: A longer chain is thinned.
MOST_KEPT_CELLS = 5_000_000


@dataclass(frozen=True)
class Chain:
    """Each sweep's conditional means of the log-worths, which vary less than draws do, and their own variances."""

    means: Floats
    variance: Floats
    sweeps: int

    def summary(self, origin: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """Of x − origin · x: the mean and the deviation, then the Monte Carlo error of each."""
        means = self.means - (self.means @ origin)[:, np.newaxis]
        mean = means.mean(axis=0)
        squares = (means - mean) ** 2
        deviation = np.sqrt(squares.mean(axis=0) + measured_variance(self.variance, origin))
        return mean, deviation, _batch_error(means), _batch_error(squares) / np.maximum(2 * deviation, 1e-300)


def measured_variance(variance: Floats, origin: Floats) -> Floats:
    """The variances of x − origin · x, for independent x."""
    return np.maximum(variance * (1 - 2 * origin) + origin**2 @ variance, 0.0)


def sample_worths(
    observed: Observations, prior_shape: float, start: Floats, sweeps: int, seed: int, budget: TimeBudget
) -> Chain:
    """Run a tenth more sweeps than asked, and drop the first. When time runs out, stop with at least BATCHES."""
    observed, rng = _tied_one_by_one(observed), np.random.default_rng(seed)
    choices, n_items = ChoiceLikelihood(observed), len(start)
    shape = prior_shape + choices.times_chosen(observed.weight)
    parts = [(part, part.is_chosen * observed.weight[part.rows]) for part in choices.parts]
    for part in choices.parts:
        part.item = part.item.copy()  # ties are reordered in place
    worth, kept, done = start, list[Floats](), 0
    total, stride = sweeps + sweeps // 10, 1 + sweeps // max(MOST_KEPT_CELLS // n_items, 5 * BATCHES)
    while done < total and not (len(kept) > BATCHES + 1 and budget.seconds_left == 0):
        progress.info("Sampling worths: sweep %d of %d", done, total)
        rate = np.ones(n_items)
        for part, times in parts:
            if len(part.tied_item):
                _reorder_ties(part, worth, rng)
            waits = _on_offer(part, worth)
            waits[:-1], waits[-1] = rng.standard_gamma(times) / waits[:-1], 0
            rate += np.maximum(part.down_to_each(waits), 0)
        worth = rng.standard_gamma(shape) / rate
        worth *= rng.standard_gamma(prior_shape * n_items) / worth.sum()  # the total keeps its prior, and would crawl
        if done % stride == 0 or budget.seconds_left == 0:
            kept.append(np.log(rate))
        done += 1
    return Chain(digamma(shape) - np.array(kept[len(kept) // 11 :]), polygamma(1, shape), done - done // 11)


def _on_offer(part: Choices, worth: Floats) -> Floats:
    return np.maximum(part.from_here_down(worth), float(worth.min()))


def _reorder_ties(part: Choices, worth: Floats, rng: np.random.Generator) -> None:
    """Draw when the first item below each tie arrives, then when each tied item does, given that it is earlier."""
    total, item = _on_offer(part, worth), part.item[part.tied]
    deadline = np.bincount(part.tie_of, rng.standard_exponential(len(item)) / total[part.tied])
    deadline += rng.standard_exponential(len(deadline)) / total[part.below_tie]
    arrival = -np.log1p(rng.random(len(item)) * np.expm1(-worth[item] * deadline[part.tie_of])) / worth[item]
    part.item[part.tied] = item[np.argsort(part.tie_of + arrival / deadline[part.tie_of] / 2, kind="stable")]


def _tied_one_by_one(observed: Observations) -> Observations:
    """Judges who cast the same tie may each have had another order in mind, so each needs a ballot."""
    blocks, weights, tied_votes = list[Block](), [np.zeros(0)], 0.0
    for rows, item, tier in observed.blocks:
        has_rest = observed.unlisted_last and item.shape[1] < len(observed.items)
        ties = ((np.diff(tier, axis=1) == 0) & ((tier[:, 1:] < tier[:, -1:]) | has_rest)).sum(axis=1)
        weight = observed.weight[rows]
        copies = np.where(ties > 0, np.round(weight), 1)
        if (np.abs(copies - weight)[ties > 0] > 1e-9).any():
            raise InputError(
                "Gibbs sampling draws an order for each judge's ties, so a tied ballot needs a whole number as its "
                "weight. plackett-luce takes any weights."
            )
        if (tied_votes := tied_votes + (copies * (ties > 0)).sum() * item.shape[1]) > MAX_TIED_ITEMS:
            raise TooLargeError(
                f"Gibbs sampling takes at most {MAX_TIED_ITEMS:,} votes on ballots with ties. Use plackett-luce."
            )
        source = np.repeat(np.arange(len(rows)), copies.astype(int))
        blocks.append(Block(sum(map(len, weights)) + np.arange(len(source)), item[source], tier[source]))
        weights.append(np.where(ties > 0, 1.0, weight)[source])
    return Observations(observed.items, np.concatenate(weights), tuple(blocks), observed.unlisted_last)


def _batch_error(values: Floats) -> Floats:
    means = [batch.mean(axis=0) for batch in np.array_split(values, BATCHES)]
    return np.asarray(np.std(means, axis=0, ddof=1) / np.sqrt(BATCHES))
