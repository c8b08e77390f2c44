"""The riffle-independent distribution: rank the parts apart, and then interleave them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import comb

from rankopt.arrays import Codes, Floats, totals
from rankopt.errors import InputError, quoted
from rankopt.models.options import number
from rankopt.models.probabilistic.distribution import Parameters
from rankopt.models.probabilistic.figures import Figures, Sampling
from rankopt.models.probabilistic.mode import DistributionWithMode, Mode
from rankopt.models.probabilistic.structure.hierarchies import (
    MAX_RIFFLE_ITEMS,
    Hierarchy,
    as_text,
    items_of,
    labelled,
    nested,
    tree_of,
)
from rankopt.progress import progress
from rankopt.solvers.permutations.dependence import labels
from rankopt.solvers.permutations.listing import inverse, refuse_past
from rankopt.solvers.permutations.riffles import Tree, interleavings, leaves, nodes, owners


@dataclass(frozen=True, eq=False)
class Shuffle:
    """How one node interleaves its parts. Each pattern has its ``weight``; what is left is ``spread`` over all."""

    node: tuple[Tree, ...]
    patterns: Codes  #: distinct rows, each giving the part that holds each place
    weight: Floats
    spread: float

    @classmethod
    def counted(cls, node: tuple[Tree, ...], places: Codes, weight: Floats, prior: float) -> "Shuffle":
        """The shares in weighted rankings, to which ``prior`` judges who interleave at random are added."""
        seen, total = interleavings(places, node), weight.sum() + prior
        _, first, which = np.unique(labels(seen), return_index=True, return_inverse=True)
        return cls(node, seen[first], totals(which, weight) / total, float(prior / total))

    @cached_property
    def size(self) -> int:
        """How many interleavings there are."""
        return _arrangements(np.bincount(owners(self.node)))

    def patterns_of(self, orders: Codes) -> Codes:
        """That of each order. Unlike ``interleavings`` it sorts nothing, which counts in a Markov chain."""
        met = self._part_of.take(orders)
        return np.compress((met >= 0).ravel(), met).reshape(len(orders), self.patterns.shape[1])

    def chances(self, patterns: Codes) -> Floats:
        """The chance of each row."""
        (known, weight), asked = self._by_word, _words(patterns)
        nearest = np.minimum(np.searchsorted(known, asked), len(known) - 1)
        return np.asarray(weight[nearest] * (known[nearest] == asked) + self.spread / self.size)

    def given(self, tiers: Codes) -> tuple[Floats, float]:
        """The weights and the spread that remain if the node's items must follow their tiers, by item code."""
        tier_at, plain = self._sorted_by(tiers)
        offsets = len(self.node) * tier_at
        fits = (np.sort(self.patterns + offsets, axis=1) == plain + offsets).all(axis=1)
        ways = math.prod(_arrangements(np.bincount(plain[tier_at == tier])) for tier in np.unique(tier_at))
        return self.weight * fits, self.spread * (ways / self.size)

    def draw_given(self, tiers: Codes, size: int, rng: np.random.Generator) -> Codes:
        """Patterns at random, of those that let the node's items follow their tiers."""
        (weight, spread), (tier_at, plain) = self.given(tiers), self._sorted_by(tiers)
        which = rng.choice(len(weight) + 1, size, p=np.r_[weight, spread] / (weight.sum() + spread))
        patterns, is_spread = np.vstack([self.patterns, plain])[which], which == len(weight)
        patterns[is_spread] = plain[np.argsort(tier_at + rng.random((is_spread.sum(), len(plain))), axis=1)]
        return patterns

    def draw(self, size: int, rng: np.random.Generator) -> Codes:
        """Patterns at random."""
        which = rng.choice(len(self.patterns) + 1, size, p=np.r_[self.weight, self.spread])
        patterns, is_spread = np.vstack([self.patterns, owners(self.node)])[which], which == len(self.patterns)
        patterns[is_spread] = rng.permuted(patterns[is_spread], axis=1)
        return patterns

    def slots(self, part: int, among: list[int]) -> Floats:
        """The chance that the r-th item of a part has each place among the items of some parts, itself included."""
        own, width = len(leaves(self.node[part])), sum(len(leaves(self.node[each])) for each in among)
        kept = self.patterns[np.isin(self.patterns, among)].reshape(-1, width)
        held = np.nonzero(kept == part)[1].reshape(-1, own)
        r, place = np.ogrid[:own, :width]
        even = comb(place, r) * comb(width - 1 - place, own - 1 - r) / comb(width, own)
        return np.asarray([totals(column, self.weight, width) for column in held.T] + self.spread * even)

    def to_series(self) -> pd.Series:
        """The chances by pattern, the likeliest first."""
        spelled = [_spelled(pattern, len(self.node)) for pattern in self.patterns]
        chances = dict(zip(spelled, self.chances(self.patterns), strict=True))
        if len(chances) < self.size:
            chances["each other"] = self.spread / self.size
        return pd.Series(chances).rename_axis("interleaving").sort_values(ascending=False, kind="stable")

    def _sorted_by(self, tiers: Codes) -> tuple[Codes, Codes]:
        """The tier at each of the node's places, and the first pattern that suits them."""
        own = tiers[leaves(self.node)]
        by_tier = np.argsort(own, kind="stable")
        return own[by_tier], owners(self.node)[by_tier]

    @cached_property
    def _part_of(self) -> Codes:
        """By item code; −1 outside the node."""
        part = np.full(MAX_RIFFLE_ITEMS, -1, dtype=np.int8)
        part[leaves(self.node)] = owners(self.node)
        return part

    @cached_property
    def _by_word(self) -> tuple[np.ndarray, Floats]:
        order = np.argsort(words := _words(self.patterns))
        return words[order], self.weight[order]


class RiffleDistribution(DistributionWithMode):
    """Huang and Guestrin's hierarchical riffle-independent distribution.

    Args:
        hierarchy: Nested tuples of items, such as ``("a", ("b", "c"))``, or the same as text.
        interleavings: By node of the hierarchy, the chance of each pattern. A pattern says which part holds each
            place, best first: ``"RLR"`` for two parts, left and right, and ``"2 1 3"`` for more. A node that is left
            out interleaves at random.
    """

    def __init__(self, hierarchy: Hierarchy, interleavings: Mapping[Any, Mapping[str, float]]) -> None:
        self.items = pd.Index(list(dict.fromkeys(items_of(nested(hierarchy)))), tupleize_cols=False)
        refuse_past(MAX_RIFFLE_ITEMS, len(self.items), "riffle", "plackett-luce has no such limit.")
        self.tree = tree_of(hierarchy, self.items)
        if not isinstance(interleavings, Mapping):
            raise InputError("Give the interleavings as a dict, by node of the hierarchy.")
        given = {as_text(nested(node)): chances for node, chances in interleavings.items()}
        if len(given) < len(interleavings):
            raise InputError("The interleavings name one node twice.")
        names = {node: self._name(node) for node in nodes(self.tree)}
        if unknown := [name for name in given if name not in names.values()]:
            raise InputError(f"The hierarchy has no node {quoted(unknown[0])}.")
        self.shuffles = {node: _given_shuffle(node, name, given.get(name)) for node, name in names.items()}

    @classmethod
    def counted(cls, items: pd.Index, tree: Tree, places: Codes, weight: Floats, prior: float) -> "RiffleDistribution":
        """The fit to weighted rankings, given as each item code's place."""
        made = cls.__new__(cls)
        made.items, made.tree = items, tree
        made.shuffles = {node: Shuffle.counted(node, places, weight, prior) for node in nodes(tree)}
        return made

    @property
    def hierarchy(self) -> tuple[Any, ...]:
        """Nested tuples of items."""
        return tuple(labelled(self.tree, self.items))

    @property
    def parameters(self) -> Parameters:
        """For each node, named as text, the chance of each interleaving."""
        return {self._name(node): shuffle.to_series() for node, shuffle in self.shuffles.items()}

    def log_orders(self, orders: Codes) -> Floats:
        with np.errstate(divide="ignore"):
            logs = [np.log(shuffle.chances(shuffle.patterns_of(orders))) for shuffle in self.shuffles.values()]
        return np.asarray(np.sum(logs, axis=0))

    def draw(self, size: int, rng: np.random.Generator) -> Codes:
        return _dealt(self.tree, {node: shuffle.draw(size, rng) for node, shuffle in self.shuffles.items()}, size)

    def log_partial(self, tiers: Codes) -> Floats:
        """A ballot that gives every item a tier limits each node's pattern, whatever the other nodes do."""
        value, complete = super().log_partial(tiers), np.flatnonzero((tiers >= 0).all(axis=1))
        for done, row in enumerate(complete):
            progress.info("Summing the chances of partial ballots: %d of %d", done, len(complete))
            left = (shuffle.given(tiers[row]) for shuffle in self.shuffles.values())
            with np.errstate(divide="ignore"):
                value[row] = min(np.log([weight.sum() + spread for weight, spread in left]).sum(), 0.0)
        return value

    def draw_given(self, tiers: Codes, size: int, rng: np.random.Generator) -> Codes | None:
        if tiers.min() < 0:
            return None
        patterns = {node: shuffle.draw_given(tiers, size, rng) for node, shuffle in self.shuffles.items()}
        return _dealt(self.tree, patterns, size)

    def mode(self) -> Mode:
        """Each node takes its best pattern."""
        best, is_unique = {}, True
        for node, shuffle in self.shuffles.items():
            is_best = shuffle.weight >= shuffle.weight.max() * (1 - 1e-12)
            best[node] = shuffle.patterns[is_best][:1]
            is_unique &= bool(is_best.sum() == 1 and shuffle.weight.any())
        return Mode(_dealt(self.tree, best, 1)[0], is_shared=not is_unique)

    def positions(self, sampling: Sampling) -> Figures:
        return Figures(self._positions_within()[self.tree][np.argsort(leaves(self.tree))])

    def precedences(self, sampling: Sampling) -> Figures:
        """The r-th of one part is above the s-th of another when its place among the two is at most r + s."""
        within, table = self._positions_within(), np.zeros((len(self.items),) * 2)
        for node, shuffle in self.shuffles.items():
            for one, other in combinations(range(len(node)), 2):
                upper, lower = leaves(node[one]), leaves(node[other])
                r, s = np.ogrid[: len(upper), : len(lower)]
                is_above = shuffle.slots(one, [one, other]).cumsum(axis=1)[r, r + s]
                chances = np.clip(within[node[one]] @ is_above @ within[node[other]].T, 0, 1)
                table[np.ix_(upper, lower)], table[np.ix_(lower, upper)] = chances, 1 - chances.T
        return Figures(table)

    def _positions_within(self) -> dict[Tree, Floats]:
        """By part, the chance that each of its leaves has each place within it."""
        within: dict[Tree, Floats] = {item: np.ones((1, 1)) for item in range(len(self.items))}
        for node, shuffle in reversed(self.shuffles.items()):
            every = list(range(len(node)))
            within[node] = np.vstack([within[node[part]] @ shuffle.slots(part, every) for part in every])
        return within

    def _name(self, node: Tree) -> str:
        return as_text(labelled(node, self.items))


def _dealt(tree: Tree, patterns: Mapping[tuple[Tree, ...], Codes], size: int) -> Codes:
    """The orders that have these interleavings."""
    if isinstance(tree, int):
        return np.full((size, 1), tree)
    piles = np.hstack([_dealt(part, patterns, size) for part in tree])
    return np.take_along_axis(piles, inverse(np.argsort(patterns[tree], axis=1, kind="stable")), axis=1)


def _arrangements(counts: Codes) -> int:
    """How many patterns give each part so many places."""
    return math.factorial(counts.sum()) // math.prod(map(math.factorial, counts))


def _words(patterns: Codes) -> np.ndarray:
    """Each row as one string of bytes, which numpy can sort and look up."""
    return np.ascontiguousarray(patterns, dtype=np.int8).view(f"S{patterns.shape[1]}").ravel()


def _spelled(pattern: Codes, n_parts: int) -> str:
    return "".join("LR"[part] for part in pattern) if n_parts == 2 else " ".join(map(str, pattern + 1))


def _given_shuffle(node: tuple[Tree, ...], name: str, chances: Mapping[str, float] | None) -> Shuffle:
    plain = owners(node)
    if chances is None:
        return Shuffle(node, plain[np.newaxis], np.zeros(1), 1.0)
    if not isinstance(chances, Mapping):
        raise InputError(f"Give the interleavings of {quoted(name)} as a dict of chances by pattern.")
    symbols = ["L", "R"] if len(node) == 2 else [str(part + 1) for part in range(len(node))]
    patterns = []
    for text in map(str, chances):
        pattern = [symbols.index(s) if s in symbols else -1 for s in (text if len(node) == 2 else text.split(" "))]
        if sorted(pattern) != plain.tolist():
            example = quoted(_spelled(plain, len(node)))
            raise InputError(f"{quoted(text)} is not an interleaving of {quoted(name)}, as {example} is.")
        patterns.append(pattern)
    weight = np.array([number(chance, f"The chance of {quoted(text)}", most=1) for text, chance in chances.items()])
    if abs(weight.sum() - 1) > 1e-9:
        raise InputError(f"The chances of the interleavings of {quoted(name)} sum to {weight.sum():.10g}, not 1.")
    return Shuffle(node, np.array(patterns), weight / weight.sum(), 0.0)
