"""Rankings that the votes allow: from a model of where the votes come from, by resampling the judges, or both."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from rankopt.arrays import Floats, Mask
from rankopt.defence.effects import Effects, sample_effects, sample_fit
from rankopt.defence.options import RULE_OPTIONS, calibrated_fit, plain_tally
from rankopt.defence.resampling import FEWEST_RESAMPLES, RESAMPLES, resampled, unit_of
from rankopt.defence.strengths import ENOUGH_RESULTS, strengths_of
from rankopt.errors import TooLargeError, counted, listed
from rankopt.instances import Ballots, Comparisons, Instance, Ratings
from rankopt.instances.labels import positions
from rankopt.methods import with_top
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.deadline import OutOfTimeError, share

MODEL_SAMPLES = 1000
MAX_CELLS = 200_000_000
#: Resampling cannot vary what an item got from fewer judges than this.
TOO_FEW_VOTES = 5


@dataclass(frozen=True)
class Samples:
    """One row a sample, and one column an item; NaN for an item that nobody judged."""

    merit: Floats  #: higher is better
    scores: Floats | None  #: where the method's own scores were sampled
    notes: list[str]
    effects: Effects | None = None


@dataclass(frozen=True)
class Sampler:
    """``samples`` is None for the usual number."""

    method: str
    options: Mapping[str, Any]
    samples: int | None
    rng: np.random.Generator
    budget: TimeBudget

    def of(self, data: Instance, resample: bool) -> Samples:
        if resample:
            return self._by_resampling(data)
        return self._of_ratings(data) if isinstance(data, Ratings) else self._of_orders(data)

    def _of_ratings(self, data: Ratings) -> Samples:
        # Ranking each sample takes about as long as drawing it.
        half, fit = TimeBudget(share(self.budget, 2)), calibrated_fit(data, self.method, self.options)
        samples = self.samples or MODEL_SAMPLES
        if fit is None:
            votes = data.normalized() if self.options.get("normalize") else data
            effects = sample_effects(plain_tally(votes, self.options), samples, self.rng, half)
        else:
            effects = sample_fit(fit, samples, self.rng, half)
        if len(quality := effects.quality) < FEWEST_RESAMPLES:
            raise OutOfTimeError(
                f"Intervals need {FEWEST_RESAMPLES} samples, and only {len(quality)} could be drawn in time. "
                "Raise --time-limit."
            )
        model = "a model of item and judge effects" if fit is None else "the same fit as the scores"
        notes = [f"Intervals and chances are for the true quality, under {model}."]
        notes += [f"The time limit cut the samples short, at {len(quality):,}."] * (len(quality) < samples)
        notes += ["They follow the votes alone, not the constraints."] * self.has_rules
        return Samples(quality, None if fit is None else quality, notes, effects)

    def _by_resampling(self, data: Instance) -> Samples:
        options = with_top(data, self.method, self.options, 0)
        again = resampled(data, self.method, options, self.samples or RESAMPLES, self.rng, share(self.budget))
        if len(thin := data.items[(data.votes_per_item > 0) & (data.votes_per_item < TOO_FEW_VOTES)]):
            again.notes.append(f"They are far too narrow for an item with few votes: {listed(thin, 3)}.")
        return Samples(-again.ranks, again.scores, again.notes)

    def _of_orders(self, data: Ballots | Comparisons) -> Samples:
        """The method orders the well-known items, on resampled judges. A model places the others among them."""
        unit_of(data)
        try:
            strengths = strengths_of(data, self.method, self.options)
        except TooLargeError:
            found = self._by_resampling(data)
            return Samples(found.merit, None, found.notes)
        is_known = strengths.is_well_known
        is_thin = ~is_known & ~np.isnan(strengths.mode)
        how = "a model of hidden strengths, which takes each result as independent"
        rules = ["The model follows the votes alone, not the constraints."] * self.has_rules
        if is_known.sum() < 2:
            drawn = strengths.draws(self.samples or min(MODEL_SAMPLES, MAX_CELLS // len(data.items)), self.rng)
            scores = self._measured(drawn - np.nanmean(drawn, axis=1, keepdims=True), data)
            why = f"The items have too few results for resampling, which needs {ENOUGH_RESULTS} of each."
            notes = [why, f"Intervals and chances are for the true quality, under {how}.", *rules]
            return Samples(drawn, scores if strengths.are_scores else None, notes)
        options = with_top(data, self.method, self.options, 0)
        ranks, scores, notes = resampled(
            data, self.method, options, self.samples or RESAMPLES, self.rng, share(self.budget)
        )
        if not is_thin.any():
            return Samples(-ranks, scores if strengths.are_scores else None, notes)
        drawn = strengths.draws(len(ranks), self.rng)
        drawn += (scores - drawn)[:, is_known].mean(axis=1, keepdims=True) * strengths.are_scores
        scores = self._measured(np.where(is_thin, drawn, scores), data)
        notes.append(
            f"Too little is known of {counted(is_thin.sum(), 'item')} for that ({listed(data.items[is_thin], 3)}), "
            f"so {'they are' if is_thin.sum() > 1 else 'it is'} placed by {how}."
        )
        return Samples(self._dealt(drawn, ranks, is_known), scores if strengths.are_scores else None, notes + rules)

    def _dealt(self, drawn: Floats, ranks: Floats, is_known: Mask) -> Floats:
        """The strengths drawn, with those of the well-known items dealt out again in the order of their ranks."""
        known = np.flatnonzero(is_known)
        order = np.lexsort((self.rng.random((len(ranks), len(known))), ranks[:, known]))
        merit = drawn.copy()
        np.put_along_axis(merit, known[order], -np.sort(-drawn[:, known]), axis=1)
        return merit

    def _measured(self, scores: Floats, data: Instance) -> Floats:
        if (reference := self.options.get("reference")) is None:
            return scores
        return np.asarray(scores - scores[:, positions(data.items, [reference])])

    @property
    def has_rules(self) -> bool:
        return any(self.options.get(name) is not None for name in RULE_OPTIONS)
