"""How sure a ranking is: an interval for each item's rank, and its chance of belonging in the top K."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rankopt.arrays import Floats
from rankopt.defence.effects import Effects, sample_effects, sample_fit
from rankopt.defence.options import REPEATS_TIME_LIMIT, by_name_only, calibrated_fit, plain_tally, with_seed
from rankopt.errors import InputError, TooLargeError, counted
from rankopt.instances import Ballots, Comparisons, Instance, Ratings
from rankopt.methods import Data, instance_of, rank, reusable, with_top
from rankopt.models import Ranking
from rankopt.models.model import whole_limit
from rankopt.models.options import whole_number
from rankopt.progress import progress
from rankopt.solvers.budget import TimeBudget, several_solves
from rankopt.solvers.deadline import LAST_SECONDS, OutOfTimeError, share

LEVEL = 0.95
MODEL_SAMPLES, RESAMPLES, FEWEST_RESAMPLES = 1000, 200, 40
MAX_CELLS = 200_000_000
FEW_JUDGES = 10
#: The rank correlation from which the model of effects and the ranking tell the same story.
SAME_ORDER = 0.92


def intervals(
    data: Data,
    method: str | None = None,
    *,
    top: int | None = None,
    seed: int = 0,
    samples: int | None = None,
    time_limit: float | None = None,
    **options: Any,
) -> Ranking:
    """Rank, and add ``rank_low``, ``rank_high`` and, given ``top``, ``p_top`` to the result's ``extra`` columns.

    Args:
        data, method, options: As for ``rankopt.rank``.
        top: The K of the top K.
        seed: The same seed gives the same figures.
        samples: How many rankings to draw: 1,000 from the model of ratings, or 200 resamples of the judges.
        time_limit: In seconds, for the ranking and its intervals together. Without it, resampling ends after 60.
    """
    return ranking_and_effects(instance_of(data), method, top, seed, samples, time_limit, reusable(options))[0]


@several_solves()
def ranking_and_effects(
    data: Instance,
    method: str | None,
    top: int | None,
    seed: int,
    samples: int | None,
    time_limit: float | None,
    options: Mapping[str, Any],
    *,
    needs_intervals: bool = True,
) -> tuple[Ranking, Effects | None]:
    """See :func:`intervals`. For ratings, the samples themselves come back too.

    Unless it ``needs_intervals``, a ranking for which they cannot be found in time has a note in their place.
    """
    by_name_only(method)
    rng = np.random.default_rng(whole_number(seed, "The seed"))
    top = None if top is None else whole_number(top, "The number of top items", least=1)
    usual = MODEL_SAMPLES if isinstance(data, Ratings) else RESAMPLES
    samples = usual if samples is None else whole_number(samples, "The number of samples", least=FEWEST_RESAMPLES)
    if samples * len(data.items) > MAX_CELLS:
        raise TooLargeError(
            f"{samples:,} samples of {len(data.items):,} items pass the limit of {MAX_CELLS:,}. Lower --samples."
        )
    options = with_seed(options, seed)
    with whole_limit(time_limit) as budget:
        ranking = rank(data, method, time_limit=share(budget, 2), **with_top(data, method, options, top))
        try:
            return _with_intervals(data, ranking, top, samples, rng, budget, options)
        except OutOfTimeError as error:
            if needs_intervals:
                raise
            return ranking.with_notes(f"The intervals are left out. {error}"), None


def has_intervals(ranking: Ranking) -> bool:
    return ranking.extra is not None and "rank_low" in ranking.extra


def _with_intervals(
    data: Instance,
    ranking: Ranking,
    top: int | None,
    samples: int,
    rng: np.random.Generator,
    budget: TimeBudget,
    options: Mapping[str, Any],
) -> tuple[Ranking, Effects | None]:
    effects = None
    if isinstance(data, Ratings):
        # Ranking each sample takes about as long as drawing it.
        half, fit = TimeBudget(share(budget, 2)), calibrated_fit(data, ranking.method, options)
        if fit is None:
            votes = data.normalized() if options.get("normalize") else data
            effects = sample_effects(plain_tally(votes, options), samples, rng, half)
        else:
            effects = sample_fit(fit, samples, rng, half)
        if len(scores := effects.quality) < FEWEST_RESAMPLES:
            raise OutOfTimeError(
                f"Intervals need {FEWEST_RESAMPLES} samples, and only {len(scores)} could be drawn in time. "
                "Raise --time-limit."
            )
        model = "a model of item and judge effects" if fit is None else "the same fit as the scores"
        notes = [f"Intervals and chances are for the true quality, under {model}."]
        if len(scores) < samples:
            notes.append(f"The time limit cut the samples short, at {len(scores):,}.")
        if {"constraints", "locks", "lock_to", "positions", "quotas"} & set(options):
            notes.append("They follow the votes alone, not the constraints.")
        elif fit is None and _orders_differ(ranking, pd.Series(scores.mean(axis=0), data.items)):
            notes.append(
                "That model orders the items rather differently from this ranking. It assumes that items were dealt "
                "to judges at random; if judges saw items of similar quality, the intervals are wider than need be."
            )
    else:
        options = with_top(data, ranking.method, options, 0)
        scores, notes = _resampled(data, ranking.method, options, samples, rng, share(budget))
    return _with_columns(ranking, data.items, scores, top, rng).with_notes(" ".join(notes)), effects


def _orders_differ(ranking: Ranking, quality: pd.Series) -> bool:
    ranks = ranking.ranks[ranking.scores.notna()]
    return len(ranks) >= 20 and ranks.nunique() > 1 and -ranks.rank().corr(quality.rank()) < SAME_ORDER


def _resampled(
    data: Ballots | Comparisons,
    method: str,
    options: dict[str, Any],
    samples: int,
    rng: np.random.Generator,
    time_limit: float | None,
) -> tuple[Floats, list[str]]:
    """Rank again under random weights on the judges: the Bayesian bootstrap, in which no item ever drops out."""
    judge = data.judge if isinstance(data, Comparisons) else None
    copies = data.count if judge is None else np.ones(judge.max() + 1)
    noun = "comparison" if isinstance(data, Comparisons) and judge is None else "judge"
    if copies.sum() < 2:
        raise InputError(f"There is only one {noun}, so nothing tells how much another would differ.")
    limit = REPEATS_TIME_LIMIT if time_limit is None else time_limit
    budget, found, unproven = TimeBudget(limit), list[Floats](), 0
    # Each solve passes its share a little, and that must not cost the whole result. A limit that was given holds.
    utmost = 2 * limit + 10 if time_limit is None else limit + LAST_SECONDS
    while len(found) < samples and budget.seconds_used < (limit if len(found) >= FEWEST_RESAMPLES else utmost):
        progress.info("Ranking resampled %ss: %d of %d", noun, len(found), samples)
        weight = rng.gamma(copies).clip(min=1e-6 * copies)
        # A judge's weight, not the counts: giving each judge equal say would undo a change of the counts.
        sample: Instance = replace(data, count=weight)
        if judge is not None:
            sample = replace(data, judge_weight=weight * (1 if data.judge_weight is None else data.judge_weight))
        seconds = budget.seconds_left / FEWEST_RESAMPLES
        try:
            again = rank(sample, method, time_limit=max(seconds, 0.1) if time_limit is None else seconds, **options)
            unproven += again.status == "feasible"
        except OutOfTimeError:
            break
        except InputError as error:  # the data itself was ranked, so the fault is not in what the user gave
            raise InputError(f"Intervals put random weights on the {noun}s, which {method} refuses: {error}") from None
        found.append(-again.ranks.where(again.scores.notna()).reindex(data.items).to_numpy(dtype=float))
    if len(found) < FEWEST_RESAMPLES:
        raise OutOfTimeError(
            f"Intervals need {FEWEST_RESAMPLES} resamples, and only {len(found)} could be ranked in time. "
            f"Raise --time-limit to about {math.ceil(2 * budget.seconds_used * FEWEST_RESAMPLES / max(len(found), 1))}."
        )
    notes = [f"Intervals and chances come from {len(found):,} resamples of the {noun}s."]
    notes += ["The time limit cut them short."] * (len(found) < samples)
    notes += [f"For {counted(unproven, 'resample')}, the ranking is not proven."] * bool(unproven)
    notes += ["No judge is named, so the comparisons are taken as independent."] * (noun == "comparison")
    notes += [f"With so few {noun}s, they are likely too narrow."] * bool(copies.sum() < FEW_JUDGES)
    return np.array(found), notes


def _with_columns(
    ranking: Ranking, items: pd.Index, scores: Floats, top: int | None, rng: np.random.Generator
) -> Ranking:
    """An item that nobody judged could stand anywhere, and has no chance that the data could give."""
    ranks = np.empty(scores.shape, dtype=np.int32)
    for sample, row in enumerate(scores):  # ties are broken at random, so that tied items share their places fairly
        ranks[sample, np.lexsort((rng.random(len(row)), -row))] = np.arange(1, len(row) + 1)
    reported, is_unjudged, tail = ranking.ranks.reindex(items).to_numpy(), np.isnan(scores[0]), (1 - LEVEL) / 2
    low, high = np.quantile(ranks, [tail, 1 - tail], axis=0, method="nearest").astype(np.int64)
    columns: dict[str, Any] = {
        "rank_low": np.where(is_unjudged, 1, np.minimum(low, reported)),
        "rank_high": np.where(is_unjudged, len(items), np.maximum(high, reported)),
    }
    if top is not None:
        columns["p_top"] = np.where(is_unjudged, np.nan, (ranks <= top).mean(axis=0))
    ranking = ranking.with_columns(pd.DataFrame(columns, items))
    return ranking if top is None else ranking.with_notes(standing_in_words(ranking, top))


def standings(ranking: Ranking, top: int) -> pd.Series:
    """For each item, whether its interval lies "in" the top, "out" of it, or is "contested"."""
    assert ranking.extra is not None
    low, high = ranking.extra["rank_low"], ranking.extra["rank_high"]
    return pd.Series(np.select([high <= top, low > top], ["in", "out"], "contested"), ranking.extra.index)


def standing_in_words(ranking: Ranking, top: int) -> str:
    count = standings(ranking, top).value_counts()
    return "Surely in the top {}: {:,}. Contested: {:,}. Surely out: {:,}.".format(
        top, *(count.get(standing, 0) for standing in ("in", "contested", "out"))
    )
