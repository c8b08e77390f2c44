"""Ranking again under random weights on the judges: the Bayesian bootstrap, in which no item ever drops out."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rankopt.arrays import Floats, Mask
from rankopt.defence.options import REPEATS_TIME_LIMIT
from rankopt.errors import InputError, counted
from rankopt.instances import Comparisons, Instance, Ratings
from rankopt.instances.subsets import copies_of_judges
from rankopt.methods import rank
from rankopt.progress import progress
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.deadline import LAST_SECONDS, OutOfTimeError

RESAMPLES, FEWEST_RESAMPLES = 200, 40
FEW_JUDGES = 10


class Resamples(NamedTuple):
    """One row a resample, and one column an item; NaN for an item that nobody judged."""

    ranks: Floats
    scores: Floats
    notes: list[str]


def unit_of(data: Instance) -> str:
    """What gets a random weight. One alone cannot tell how much another would differ, and is refused."""
    noun = "comparison" if data.judges is None else "judge"
    if _copies(data).sum() < 2:
        raise InputError(f"There is only one {noun}, so nothing tells how much another would differ.")
    return noun


def resampled(
    data: Instance,
    method: str,
    options: Mapping[str, Any],
    samples: int,
    rng: np.random.Generator,
    time_limit: float | None,
) -> Resamples:
    noun, copies = unit_of(data), _copies(data)
    # Rubin's weights have the shape 1, which understates the variance of a mean of n by (n − 1)/(n + 1).
    shape = copies * max(1 - 2 / copies.sum(), 1 / 3)
    is_sparse = _among_few_judges(data)
    limit = REPEATS_TIME_LIMIT if time_limit is None else time_limit
    budget, ranks, scores, unproven = TimeBudget(limit), list[Floats](), list[Floats](), 0
    # Each solve passes its share a little, and that must not cost the whole result. A limit that was given holds.
    utmost = 2 * limit + 10 if time_limit is None else limit + LAST_SECONDS
    while len(ranks) < samples and budget.seconds_used < (limit if len(ranks) >= FEWEST_RESAMPLES else utmost):
        progress.info("Ranking resampled %ss: %d of %d", noun, len(ranks), samples)
        weight = (rng.gamma(shape) * copies.sum() / shape.sum()).clip(min=1e-6 * copies)
        sample, seconds = _weighted(data, weight), budget.seconds_left / FEWEST_RESAMPLES
        if is_sparse is not None and isinstance(sample, Comparisons):
            sample = replace(
                sample, count=np.where(is_sparse, rng.gamma(sample.count).clip(1e-6 * sample.count), sample.count)
            )
        try:
            seconds = max(seconds, 0.1) if time_limit is None else seconds
            again = rank(sample, method, time_limit=seconds, **options)
            unproven += again.status == "feasible"
        except OutOfTimeError:
            break
        except InputError as error:  # the data itself was ranked, so the fault is not in what the user gave
            raise InputError(f"Intervals put random weights on the {noun}s, which {method} refuses: {error}") from None
        ranks.append(again.ranks.where(again.scores.notna()).reindex(data.items).to_numpy(dtype=float))
        scores.append(again.scores.reindex(data.items).to_numpy(dtype=float))
    if len(ranks) < FEWEST_RESAMPLES:
        needed = 2 * budget.seconds_used * FEWEST_RESAMPLES / max(len(ranks), 1)
        raise OutOfTimeError(
            f"Intervals need {FEWEST_RESAMPLES} resamples, and only {len(ranks)} could be ranked in time. "
            + _more_time(needed, time_limit)
        )
    notes = [f"Intervals and chances come from {len(ranks):,} resamples of the {noun}s."]
    notes += ["The time limit cut them short."] * (len(ranks) < samples)
    notes += [f"For {counted(unproven, 'resample')}, the ranking is not proven."] * bool(unproven)
    notes += ["No judge is named, so the comparisons are taken as independent."] * (noun == "comparison")
    notes += [f"With so few {noun}s, they are likely too narrow."] * bool(copies.sum() < FEW_JUDGES)
    return Resamples(np.array(ranks), np.array(scores), notes)


def _more_time(needed: float, time_limit: float | None) -> str:
    """The limit here is an unknown share of the user's, so the advice is a multiple of theirs."""
    if time_limit is None:
        return f"They alone need about {math.ceil(needed):,} s, so give a --time-limit well above that."
    if time_limit < LAST_SECONDS:  # earlier steps may have spent the share, which then says nothing of the whole
        return "Raise --time-limit."
    return f"Raise --time-limit to about {max(round(needed / time_limit), 2):,} times what it is."


def _among_few_judges(data: Instance) -> Mask | None:
    """The records of items that few judges saw. Their results are reweighted one by one, as well as by judge."""
    if not isinstance(data, Comparisons) or data.judge is None:
        return None
    met = pd.DataFrame({"item": np.r_[data.first, data.second], "judge": np.tile(data.judge, 2)}).drop_duplicates()
    has_few = np.bincount(met["item"], minlength=len(data.items)) < FEW_JUDGES
    return has_few[data.first] | has_few[data.second] if has_few.any() else None


def _copies(data: Instance) -> Floats:
    """A judge whose weight is 0 is none."""
    return copies_of_judges(data) * (1 if data.judge_weight is None else data.judge_weight > 0)


def _weighted(data: Instance, weight: Floats) -> Instance:
    if data.judges is None or not isinstance(data, Comparisons | Ratings):
        return replace(data, count=weight)
    # A judge's weight, not the counts: giving each judge equal say would undo a change of the counts.
    each = weight / np.maximum(copies_of_judges(data), 1e-300)
    return replace(data, judge_weight=each * (1 if data.judge_weight is None else data.judge_weight))
