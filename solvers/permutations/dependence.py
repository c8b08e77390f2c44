"""How far the parts of weighted permutations are from independent, and tests that shuffle those parts among judges."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import entr, xlogy

from rankopt.arrays import Codes, Floats, totals
from rankopt.progress import progress
from rankopt.solvers.permutations.listing import inverse


class Stage(NamedTuple):
    """A part of each permutation that, within its stratum, is said to be independent of the stages before it."""

    stratum: Codes
    part: Codes


class Cut(NamedTuple):
    """The claim that, given the set in some columns, its arrangement is independent of that of the other columns."""

    columns: Codes
    of_inverse: bool = False

    def stages(self, rows: Codes) -> list[Stage]:
        """The claim about these permutations."""
        rows = inverse(rows) if self.of_inverse else rows
        inside, outside = rows[:, self.columns], np.delete(rows, self.columns, axis=1)
        return [unconditional(inside), Stage(labels(np.sort(inside)), labels(outside))]

    def shuffled(self, rows: Codes, rng: np.random.Generator) -> Codes:
        """The permutations, after those with the same set in the columns have traded its arrangements at random."""
        rows = inverse(rows) if self.of_inverse else rows.copy()
        inside = rows[:, self.columns]
        rows[:, self.columns] = inside[_within(labels(np.sort(inside)), rng)]
        return inverse(rows) if self.of_inverse else rows


def labels(rows: Codes) -> Codes:
    """A number from 0 for each distinct row of a table of codes, in dictionary order."""
    return np.unique(_keys(rows), return_inverse=True)[1]


def entropy(label: Codes, share: Floats) -> float:
    """In nats, of labels whose shares sum to 1."""
    return float(entr(totals(label, share)).sum())


def unconditional(part: Codes) -> Stage:
    """The stage that says that these columns are independent of all before."""
    return Stage(np.zeros(len(part), dtype=np.int64), labels(part))


def choice_stages(orders: Codes) -> list[Stage]:
    """L-decomposability: each choice depends only on the set that was chosen before."""
    places = range(orders.shape[1] - 1)
    return [Stage(labels(np.sort(orders[:, :place])), orders[:, place].astype(np.int64)) for place in places]


def divergence(stages: Sequence[Stage], share: Floats) -> float:
    """KL(p ‖ ∏ p(part | stratum)), for distinct permutations that their parts determine."""
    total = sum(entropy(labels(np.column_stack(stage)), share) - entropy(stage.stratum, share) for stage in stages)
    return max(total - float(entr(share).sum()), 0.0)


def shuffle_test(stages: Sequence[Stage], count: Codes, shuffles: int, rng: np.random.Generator) -> float:
    """The p-value of the likelihood ratio, among data sets with the same counts of each stratum and part.

    Under the claim those counts are sufficient, so the p-value is valid however few judges a cell holds.
    """
    each = [Stage(np.repeat(stratum, count), np.repeat(part, count)) for stratum, part in stages]

    def shuffled() -> Iterator[Codes]:
        for _ in range(shuffles):
            judge, parts = np.arange(count.sum()), [each[0].part]
            for stratum, part in each[1:]:
                judge = _within(stratum, rng)[judge]  # from here on, follow another judge of the same stratum
                parts.append(part[judge])
            yield np.array(parts).T

    return _p_value(count, shuffled, shuffles)


def walk_test(rows: Codes, count: Codes, cuts: Sequence[Cut], shuffles: int, rng: np.random.Generator) -> float:
    """The p-value of several cuts at once, by Besag and Clifford's (1989) serial test.

    If all the cuts hold, shuffling at a random one is a reversible step that keeps the law of the data. The data is
    put at a random place of such a walk, so its rank there is uniform, however slowly the walk mixes.
    """

    def walk() -> Iterator[Codes]:
        before = int(rng.integers(shuffles + 1))
        for steps in (before, shuffles - before):
            here = np.repeat(rows, count, axis=0)
            for cut in rng.integers(len(cuts), size=steps):
                here = cuts[cut].shuffled(here, rng)
                yield here

    return _p_value(count, walk, shuffles)


def _p_value(count: Codes, others: Callable[[], Iterator[Codes]], shuffles: int) -> float:
    """With the margins fixed, the likelihood ratio grows with Σ c log c over the counts of whole permutations."""
    seen, as_large = xlogy(count, count).sum() * (1 - 1e-12), 1
    for done, rows in enumerate(others()):
        progress.info("Shuffling the ballots: %d of %d", done, shuffles)
        repeats = np.unique(_keys(rows), return_counts=True)[1]
        as_large += bool(xlogy(repeats, repeats).sum() >= seen)
    return as_large / (shuffles + 1)


def _keys(rows: Codes) -> Codes:
    """Each row as the digits of one number, renumbered whenever that would overflow."""
    key, span = np.zeros(len(rows), dtype=np.int64), 1
    for column in rows.T:
        base = int(column.max(initial=0)) + 1
        if span * base >= 2**63:
            key, span = np.unique(key, return_inverse=True)[1], len(rows)
        key, span = key * base + column, span * base
    return key


def _within(stratum: Codes, rng: np.random.Generator) -> Codes:
    """A uniform permutation among those that keep each row in its stratum."""
    mixed, partner = rng.permutation(len(stratum)), np.empty(len(stratum), dtype=np.int64)
    if not stratum.any():
        return mixed
    small = stratum.astype(np.min_scalar_type(stratum.max()))  # numpy sorts short integers by radix
    partner[np.argsort(small, kind="stable")] = mixed[np.argsort(small[mixed], kind="stable")]
    return partner
