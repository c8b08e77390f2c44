"""Which method best foretells what other judges say: cross-validation by judge."""

import math
from collections.abc import Callable, Iterator, Mapping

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
    copies, rng, votes = copies_of_judges(data), np.random.default_rng(0), data.to_ratings()
    noun = "comparison" if data.judges is None else "judge"
    if copies.sum() < FOLDS:
        raise InputError(f"--held-out needs at least {FOLDS} {noun}s, so that some can be left out.")
    shares, helds, unproven = list[pd.DataFrame](), list[Floats](), 0
    for fold, held in enumerate(dealt(copies, FOLDS, rng)):
        progress.info("Ranking with some %ss held out: part %d of %d", noun, fold + 1, FOLDS)
        rankings = rank_all(with_copies(data, copies - held))
        unproven += sum(ranking.status == "feasible" for ranking in rankings.values())
        share = pd.DataFrame(dict(_shares_in_order(data, votes, rankings)))[held > 0].dropna()
        shares.append(share)
        helds.append(held[share.index])
    table, held = pd.concat(shares), np.concatenate(helds)
    # A count that is no whole number is a weight on one result, not a number of results.
    number = np.where(held % 1 == 0, held, 1)
    weight = held / number * (1 if data.judge_weight is None else data.judge_weight[table.index])
    if (total := int(number[weight > 0].sum())) < 2:
        raise InputError(f"--held-out has nothing to test on: hardly a {noun} orders two items that others judged too.")
    summary = _summary(table, number, weight, total)
    notes = [f"Held out, {counted(total, noun)} tested the methods. {_verdict(summary)}"]
    return summary, notes + [f"That rests on {counted(unproven, 'ranking')} not proven optimal."] * bool(unproven)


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


def _summary(shares: pd.DataFrame, number: Floats, weight: Floats, total: int) -> pd.DataFrame:
    """Each row of ``shares`` stands for ``number`` judges of that ``weight``."""
    from scipy.stats import t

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
