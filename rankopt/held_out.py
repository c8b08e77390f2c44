"""Which method best foretells what other judges say: cross-validation by judge."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rankopt.arrays import Floats
from rankopt.errors import InputError, counted, listed
from rankopt.instances import Comparisons, Instance, Ratings
from rankopt.instances.subsets import copies_of_judges, dealt, with_copies
from rankopt.models import Ranking
from rankopt.models.reversals import reversals_by_judge
from rankopt.progress import progress

FOLDS, LEVEL = 5, 0.95
#: Fewer judges than this all favour one method by chance too often, however small their spread.
FEWEST_TO_TELL = 6


def held_out_table(
    data: Instance, rank_all: Callable[[Instance], Mapping[str, Ranking]]
) -> tuple[pd.DataFrame, list[str]]:
    """A row a method, and the verdict in words. ``rank_all`` ranks some of the votes by each method."""
    noun, nameless = "comparison" if data.judges is None else "judge", dict[str, Any]()
    if isinstance(data, Comparisons) and data.judges is None and data.kind == "ratios":
        data, nameless = _judged_by_pair(data), {"judges": None, "judge": None}
    copies, rng, votes = copies_of_judges(data), np.random.default_rng(0), _that_count(data.to_ratings())
    if copies.sum() < FOLDS:
        raise InputError(f"--held-out needs at least {FOLDS} {noun}s, so that some can be left out.")
    shares, helds, unproven = list[pd.DataFrame](), list[Floats](), 0
    for fold, held in enumerate(dealt(copies, FOLDS, rng)):
        progress.info("Ranking with some %ss held out: part %d of %d", noun, fold + 1, FOLDS)
        rankings = rank_all(replace(with_copies(data, copies - held), **nameless))
        unproven += sum(ranking.status == "feasible" for ranking in rankings.values())
        share = pd.DataFrame(dict(_shares_in_order(data, votes, rankings)))[held > 0].dropna()
        shares.append(share)
        helds.append(held[share.index])
    table, held = pd.concat(shares), np.concatenate(helds)
    number = np.ceil(held)
    weight = held / number * (1 if data.judge_weight is None else data.judge_weight[table.index])
    if (total := int(number[weight > 0].sum())) < 2:
        raise InputError(
            f"--held-out has nothing to test on: nearly every {noun} ties, or has items that no other has."
        )
    summary = _summary(table, number, weight)
    notes = [f"Held out, {counted(total, noun)} tested the methods. {_verdict(summary)}"]
    return summary, notes + [f"That rests on {counted(unproven, 'ranking')} not proven optimal."] * bool(unproven)


def _judged_by_pair(data: Comparisons) -> Comparisons:
    """A cell of a ratio matrix gives its mirror away, so the two are held out together."""
    pairs, pair = np.unique(np.sort([data.first, data.second], axis=0), axis=1, return_inverse=True)
    return replace(data, judges=pd.RangeIndex(pairs.shape[1]), judge=pair.ravel())


def _that_count(votes: Ratings) -> Ratings:
    """A vote of weight 0 tests nothing."""
    if votes.vote_weight is None:
        return votes
    counts = votes.vote_weight > 0
    starts = np.searchsorted(votes.judge[counts], np.arange(len(votes.starts)))
    return replace(
        votes, starts=starts, item=votes.item[counts], score=votes.score[counts], vote_weight=None, time=None
    )


def _shares_in_order(data: Instance, votes: Ratings, rankings: Mapping[str, Ranking]) -> Iterator[tuple[str, Floats]]:
    """By method and judge: of the pairs that the judge orders, the share that the ranking follows. A tie is half.

    Only items that every method scored count, so that all are tested on the same pairs.
    """
    scored = pd.DataFrame({name: each.ranks.where(each.scores.notna()) for name, each in rankings.items()}).dropna()

    def by_judge(per_row: Floats) -> Floats:
        if isinstance(data, Comparisons) and data.judge is not None:
            return np.asarray(np.bincount(data.judge, per_row * data.count, len(copies_of_judges(data))), dtype=float)
        return per_row

    ordered = by_judge(reversals_by_judge(pd.Series(1, scored.index), votes)[2])
    for name in rankings:
        reversals, _, made_ties = reversals_by_judge(scored[name].astype(np.int64), votes)
        yield name, 1 - by_judge(reversals + made_ties / 2) / np.where(ordered > 0, ordered, np.nan)


def _summary(shares: pd.DataFrame, number: Floats, weight: Floats) -> pd.DataFrame:
    """Each row of ``shares`` stands for ``number`` judges of that ``weight``."""
    from scipy.stats import t

    # Where a few judges carry most of the weight, the test rests on few (Kish's effective size).
    total = max(round(float((number @ weight) ** 2 / (number @ weight**2)), 9), 1 + 1e-9)

    def mean_and_error(values: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
        part = weight / (number @ weight)
        mean = values.mul(number * part, axis=0).sum()
        return mean, (((values - mean) ** 2).mul(number * part**2, axis=0).sum() * total / (total - 1)) ** 0.5

    mean, error = mean_and_error(shares)
    behind, behind_error = mean_and_error(shares.rsub(shares[mean.idxmax()], axis=0))
    # The best is picked after the fact, so the level is shared among all pairs of methods.
    reach = t.isf((1 - LEVEL) / 2 / max(math.comb(len(mean), 2), 1), total - 1)
    columns = {"in_order": mean, "error": error, "behind": behind, "behind_error": behind_error}
    return pd.DataFrame(columns).assign(is_worse=(behind > reach * behind_error + 1e-12) & (total >= FEWEST_TO_TELL))


def _verdict(summary: pd.DataFrame) -> str:
    level = summary[~summary["is_worse"]].sort_values("behind", kind="stable").index
    if len(summary) == 1:
        return "Name another method to compare it with."
    if len(level) == 1:
        return f"{listed(level)} foretells them best."
    if len(level) == len(summary):
        return "The methods cannot be told apart on this data."
    return f"These foretell them best, and cannot be told apart: {listed(level, len(level))}."
