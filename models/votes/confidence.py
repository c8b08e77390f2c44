"""Confidence: how much each of a judge's pairs counts."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rankopt.arrays import Codes, Floats
from rankopt.errors import InputError, TooLargeError, quoted
from rankopt.instances import Ratings
from rankopt.instances.pairs import MAX_PAIRS, count_pairs, vote_pairs
from rankopt.models.options import listed_option, one_of
from rankopt.models.votes.tally import Tally
from rankopt.solvers.deadline import working

PairRule: TypeAlias = Literal["intensity", "categories"] | Callable[[pd.DataFrame], ArrayLike]
#: One rule, or several whose factors multiply.
Confidence: TypeAlias = PairRule | Sequence[PairRule]


@dataclass(frozen=True)
class Pairs:
    """Terms that each ask for score[first] − score[second] = intensity, with some confidence."""

    first: Codes
    second: Codes
    intensity: Floats
    confidence: Floats
    judge: Codes  #: -1 where the term stands for several judges' pairs

    @classmethod
    def joined(cls, batches: Sequence["Pairs"]) -> "Pairs":
        codes, numbers = np.zeros(0, dtype=np.int32), np.zeros(0)
        parts = [cls(codes, codes, numbers, numbers, codes), *batches]
        return cls(*(np.concatenate([getattr(part, each.name) for part in parts]) for each in fields(cls)))

    def __len__(self) -> int:
        return len(self.first)

    def __getitem__(self, which: Codes) -> "Pairs":
        return Pairs(*(getattr(self, each.name)[which] for each in fields(self)))


def pair_rules(confidence: Confidence | None, ratings: Ratings) -> list[PairRule]:
    """The checked rules, as a list."""
    rules: list[Any] = listed_option(confidence, "confidence", single=lambda one: callable(one) or isinstance(one, str))
    for rule in rules:
        if not callable(rule):
            one_of(rule, "Confidence that is not a function", ("intensity", "categories"))
    if "categories" in rules and ratings.categories is None:
        raise InputError("Confidence by shared categories needs the items' categories (--categories).")
    return rules


def pair_count(tally: Tally) -> int:
    """How many pairs of votes the judges have, default votes included."""
    votes = tally.default_count.astype(np.int64)
    votes[: len(tally.ratings.judges)] += np.diff(tally.ratings.starts)
    return count_pairs(votes)


def weighted_pairs(tally: Tally, say: Floats, rules: list[PairRule], instead: str) -> Iterator[Pairs]:
    """Every judge's pairs, a batch at a time. ``instead`` tells a user with too many pairs what to do."""
    if (total := pair_count(tally)) > MAX_PAIRS:
        raise TooLargeError(f"This takes each of {total:,} pairs of votes, past the limit of {MAX_PAIRS:,}. {instead}")
    return _batches(replace(tally.written_out(), judge_weight=say), rules, total)


def _batches(ratings: Ratings, rules: list[PairRule], total: int) -> Iterator[Pairs]:
    weight = np.ones(len(ratings)) if ratings.vote_weight is None else ratings.vote_weight
    judged = weight if ratings.judge_weight is None else weight * ratings.per_vote(ratings.judge_weight)
    done = 0
    for one, other in vote_pairs(ratings):
        working("Forming pairs: %d%%", 100 * done // total)
        done += len(one)
        confidence = judged[one] * weight[other]
        for rule in rules:
            confidence *= pair_factor(rule, ratings, one, other)
        one, other = one[confidence > 0], other[confidence > 0]
        intensity = ratings.score[one] - ratings.score[other]
        yield Pairs(ratings.item[one], ratings.item[other], intensity, confidence[confidence > 0], ratings.judge[one])


def pair_factor(rule: PairRule, ratings: Ratings, one: Codes, other: Codes) -> Floats:
    """What one rule makes of the pairs of these votes."""
    intensity = ratings.score[one] - ratings.score[other]
    if rule == "intensity":
        return np.abs(intensity) / (ratings.scale[1] - ratings.scale[0] or 1)
    first, second = ratings.item[one], ratings.item[other]
    shared: np.ndarray = np.zeros(len(one))
    if ratings.categories is not None:
        shared = ratings.categories[first].multiply(ratings.categories[second]).sum(axis=1)
    if not callable(rule):
        return shared
    pairs = pd.DataFrame(
        {
            "judge": ratings.judges[ratings.judge[one]],
            "first": ratings.items[first],
            "second": ratings.items[second],
            "first_score": ratings.score[one],
            "second_score": ratings.score[other],
            "intensity": intensity,
            "shared_categories": shared,
        }
    )
    factor = np.asarray(rule(pairs))
    if factor.dtype.kind not in "biuf" or factor.shape not in ((), (len(pairs),)):
        raise InputError("A confidence function must return one number for each row of the table of pairs it is given.")
    factor = np.broadcast_to(factor.astype(float), len(pairs))
    if (wrong := ~np.isfinite(factor) | (factor < 0)).any():
        row = int(wrong.argmax())
        judge, a, b = (quoted(pairs[name].iloc[row]) for name in ("judge", "first", "second"))
        raise InputError(
            f"The confidence function gave {factor[row]:g} for judge {judge} on {a} and {b}; "
            "it must be finite and not negative."
        )
    return factor
