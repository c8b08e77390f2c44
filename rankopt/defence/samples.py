"""Rankings that the votes allow: from a model of where the votes come from, by resampling the judges, or both."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rankopt.arrays import Floats, Mask
from rankopt.defence.effects import Effects, sample_effects, sample_fit
from rankopt.defence.options import RULE_OPTIONS, calibrated_fit, plain_tally
from rankopt.defence.resampling import FEWEST_RESAMPLES, RESAMPLES, resampled, unit_of
from rankopt.defence.strengths import strengths_of
from rankopt.errors import TooLargeError, counted, listed
from rankopt.instances import Ballots, Comparisons, Instance, Ratings
from rankopt.instances.labels import positions
from rankopt.methods import with_top
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.deadline import OutOfTimeError, share

MODEL_SAMPLES = 1000
MAX_CELLS = 200_000_000
#: With up to the first number of results, resampling cannot vary an item enough. From the second, it needs no help.
LEAST_EVIDENCE, FULL_EVIDENCE = 4, 16


@dataclass(frozen=True)
class Samples:
    """One row a sample, and one column an item; NaN for an item that nobody judged."""

    merit: Floats  #: higher is better
    #: Sets of samples of the method's own scores, if there are any. An interval spans those of all the sets.
    scores: tuple[Floats, ...]
    notes: list[str]
    effects: Effects | None = None


@dataclass(frozen=True)
class Sampler:
    """``samples`` is None for the usual number."""

    method: str
    scores: Floats  #: the method's own, by item code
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
        return Samples(quality, () if fit is None else (quality,), notes, effects)

    def _by_resampling(self, data: Instance) -> Samples:
        options = with_top(data, self.method, self.options, 0)
        again = resampled(data, self.method, options, self.samples or RESAMPLES, self.rng, share(self.budget))
        if len(thin := data.items[(data.votes_per_item > 0) & (data.votes_per_item <= LEAST_EVIDENCE)]):
            again.notes.append(f"They are far too narrow for an item with few votes: {listed(thin, 3)}.")
        return Samples(-again.ranks, (again.scores,), again.notes)

    def _of_orders(self, data: Ballots | Comparisons) -> Samples:
        """The method orders the well-known items, on resampled judges. A model places the others among them."""
        unit_of(data)
        try:
            strengths = strengths_of(data, self.method, self.options)
        except TooLargeError:
            return replace(self._by_resampling(data), scores=())
        evidence, is_judged = strengths.evidence, ~np.isnan(strengths.mode)
        how = "a model of hidden strengths, which takes each result as independent"
        rules = ["The model follows the votes alone, not the constraints."] * self.has_rules
        drawn = strengths.draws(self.samples or min(MODEL_SAMPLES, MAX_CELLS // len(data.items)), self.rng)
        if np.count_nonzero(evidence > LEAST_EVIDENCE) < 2:
            scores = (self._measured(drawn, is_judged, 0.0, data),) * strengths.are_scores
            why = "The results are too few, too one-sided or too loosely linked for resampling."
            return Samples(
                drawn, scores, [why, f"Intervals and chances are for the true quality, under {how}.", *rules]
            )
        options = with_top(data, self.method, self.options, 0)
        again = resampled(data, self.method, options, self.samples or RESAMPLES, self.rng, share(self.budget))
        # Each sample draws the line elsewhere, so an item passes from the model to the method by degrees.
        line = np.linspace(LEAST_EVIDENCE, FULL_EVIDENCE, len(again.ranks))
        merit = np.array(list(map(self._dealt, drawn, again.ranks, (evidence >= each for each in line))))
        if len(thin := np.flatnonzero(is_judged & (evidence < FULL_EVIDENCE))):
            named = listed(data.items[thin[np.argsort(evidence[thin], kind="stable")]], 3)
            again.notes.append(
                f"The results of {counted(len(thin), 'item')} ({named}) are too few, too one-sided or too loosely "
                f"linked for that alone, so in some or all samples {'they are' if len(thin) > 1 else 'it is'} placed "
                f"by {how}."
            )
            again.notes.extend(rules)
        if not strengths.are_scores:
            return Samples(merit, (), again.notes)
        # The scores' own origin, their mean, would pass a newcomer's doubt on to every item.
        anchors = evidence >= min(FULL_EVIDENCE, np.sort(evidence)[-2])
        level = float(self.scores[anchors].mean())
        scores = (drawn, np.where(evidence > LEAST_EVIDENCE, again.scores, np.nan))
        return Samples(merit, tuple(self._measured(each, anchors, level, data) for each in scores), again.notes)

    def _dealt(self, drawn: Floats, ranks: Floats, is_known: Mask) -> Floats:
        """The strengths drawn, with those of the well-known items dealt out again in the order of their ranks."""
        known, merit = np.flatnonzero(is_known), drawn.copy()
        merit[known[np.lexsort((self.rng.random(len(known)), ranks[known]))]] = -np.sort(-drawn[known])
        return merit

    def _measured(self, scores: Floats, anchors: Mask, level: float, data: Instance) -> Floats:
        """With the mean of the anchors at this level, or else the reference at 0."""
        if (reference := self.options.get("reference")) is not None:
            return np.asarray(scores - scores[:, positions(data.items, [reference])])
        return np.asarray(scores - scores[:, anchors].mean(axis=1, keepdims=True) + level)

    @property
    def has_rules(self) -> bool:
        return any(self.options.get(name) is not None for name in RULE_OPTIONS)
