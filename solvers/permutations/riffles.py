"""Riffle independence: interleavings, and the search for the split or the hierarchy that loses the least.

A ranking is one interleaving for each node of a hierarchy. So the divergence of the best fit is the sum of their
entropies, less the entropy of the whole ranking. ``places`` holds each item's place, one distinct ranking a row.
"""

from collections.abc import Iterator
from itertools import combinations
from typing import TypeAlias

import numpy as np
from scipy.special import entr

from rankopt.arrays import Codes, Floats, Mask, totals
from rankopt.progress import progress
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.deadline import keep_time, working
from rankopt.solvers.permutations.dependence import Stage, entropy, labels, unconditional
from rankopt.solvers.permutations.listing import inverse

#: An item code, or two or more parts that are ranked apart and then interleaved.
Tree: TypeAlias = "int | tuple[Tree, ...]"

#: The heuristic hands parts of this many items to the exact search.
SMALL_PART = 6
CELLS_AT_ONCE = 2_000_000


def leaves(tree: Tree) -> list[int]:
    """The items, left to right."""
    return [tree] if isinstance(tree, int) else [item for part in tree for item in leaves(part)]


def nodes(tree: Tree) -> Iterator[tuple[Tree, ...]]:
    """Each node that has parts, before its parts."""
    if not isinstance(tree, int):
        yield tree
        for part in tree:
            yield from nodes(part)


def owners(node: tuple[Tree, ...]) -> Codes:
    """The part that each of the node's leaves belongs to."""
    return np.repeat(np.arange(len(node)), [len(leaves(part)) for part in node])


def interleavings(places: Codes, node: tuple[Tree, ...]) -> Codes:
    """For each ranking, which part holds each place among the node's items."""
    return owners(node)[np.argsort(places[:, leaves(node)], axis=1)]


def flat(items: "Codes | list[int]") -> Tree:
    """The part in which these items may have any distribution."""
    return int(items[0]) if len(items) == 1 else tuple(map(int, items))


def riffle_stages(places: Codes, tree: Tree) -> list[Stage]:
    """The claim that the interleavings of all nodes are independent."""
    return [unconditional(interleavings(places, node)) for node in nodes(tree)]


def all_splits(n_items: int, size: int | None = None) -> Iterator[Tree]:
    """Each split once, with the smaller part first; or those in which one part has ``size`` items."""
    for small in range(1, n_items // 2 + 1) if size is None else [min(size, n_items - size)]:
        for part in combinations(range(n_items), small):
            if 2 * small < n_items or part[0] == 0:
                yield flat(list(part)), flat(np.delete(np.arange(n_items), part))


def exact_hierarchy(places: Codes, share: Floats, items: Codes, budget: TimeBudget) -> "Tree | None":
    """The best binary hierarchy of some items, by dynamic programming in 3ⁿ/2 steps. None if the time runs out.

    cost(S) = min over A ⊂ S of H(interleaving of A within S) + cost(A) + cost(S − A)
    """
    bits, cost = 1 << np.arange(len(items)), np.zeros(1 << len(items))
    best: dict[int, Tree] = {int(bit): int(item) for bit, item in zip(bits, items, strict=True)}
    for subset in range(3, len(cost)):
        if subset in best:
            continue
        if budget.spent:
            return None
        progress.info("Searching hierarchies: subset %d of %d", subset, len(cost))
        members = np.flatnonzero(subset & bits)
        is_in = np.arange(1, 2 ** len(members) - 1, 2)[:, np.newaxis] >> np.arange(len(members)) & 1
        parts = is_in @ bits[members]
        costs = _interleaving_entropies(places[:, items[members]], share, is_in) + cost[parts] + cost[subset - parts]
        part, cost[subset] = int(parts[costs.argmin()]), costs.min()
        best[subset] = _joined(best[part], best[subset - part])
    return best[len(cost) - 1]


def triplet_information(places: Codes, share: Floats) -> Floats:
    """At [i, j, k], the mutual information of i's place and whether j is above k; 0 unless all three differ."""
    n_items = places.shape[1]
    first, second = np.triu_indices(n_items, 1)
    above, step = np.zeros((n_items * n_items, len(first))), max(CELLS_AT_ONCE // n_items**2, 1)
    for start in range(0, len(places), step):
        working("Counting triplets: ranking %d of %d", start, len(places))
        some = places[start : start + step]
        is_at = (some[:, :, np.newaxis] == np.arange(n_items)).reshape(len(some), -1)
        above += is_at.T @ ((some[:, first] < some[:, second]) * share[start : start + step, np.newaxis])
    above = above.reshape(n_items, n_items, -1)
    at = np.array([totals(column, share, n_items) for column in places.T])[:, :, np.newaxis]
    below = np.maximum(at - above, 0)
    apart = entr(at).sum(axis=1) + entr(above.sum(axis=1)) + entr(below.sum(axis=1))
    table, item = np.zeros((n_items,) * 3), np.arange(n_items)
    table[:, first, second] = table[:, second, first] = apart - (entr(above) + entr(below)).sum(axis=1)
    table[item, item, :] = table[item, :, item] = 0
    return table


def anchored_split(information: Floats, size: int | None = None) -> Mask:
    """One side of a split of three items or more, after Huang and Guestrin's (2012) anchors method.

    The order of two anchors in one part says nothing of the places of the other part's items. So each pair of anchors
    sorts the items, and each head of that list is a candidate. The one taken has the least mean information over the
    triplets that cross it. Two first anchors are tried, since one of them may be a part by itself.
    """
    n_items = len(information)
    sizes = np.arange(1, n_items - 1)
    sizes = sizes if size is None else sizes[(sizes == size) | (sizes == n_items - size)]
    candidates = []
    for anchors in ((first, second) for first in (0, 1) for second in range(first + 1, n_items)):
        told = information[:, anchors[0], anchors[1]].copy()
        told[list(anchors)] = np.inf
        candidates.append(inverse(np.argsort(told, kind="stable")) < sizes[:, np.newaxis])
    sides = np.unique(np.vstack(candidates), axis=0)
    crossing, triplets = np.zeros(len(sides)), np.zeros(len(sides))
    for alone in (sides, ~sides):
        paired = 1.0 - alone
        for item, table in enumerate(information):
            crossing += alone[:, item] * ((paired @ table) * paired).sum(axis=1)
        triplets += alone.sum(axis=1) * paired.sum(axis=1) * (paired.sum(axis=1) - 1)
    return np.asarray(sides[np.argmin(crossing / triplets)])


def triplet_split(places: Codes, share: Floats, size: int | None = None) -> Tree:
    """A good split, not proven the best."""
    if places.shape[1] == 2:
        return 0, 1
    side = anchored_split(triplet_information(places, share), size)
    return _joined(flat(np.flatnonzero(side)), flat(np.flatnonzero(~side)))


def triplet_hierarchy(places: Codes, share: Floats) -> Tree:
    """A good binary hierarchy, from the top down. It is not proven the best."""
    information = triplet_information(places, share)

    def divided(items: Codes) -> Tree:
        keep_time("searching for a hierarchy")
        if len(items) <= SMALL_PART:
            tree = exact_hierarchy(places, share, items, TimeBudget())
            assert tree is not None
            return tree
        progress.info("Splitting %d items by their triplets", len(items))
        side = anchored_split(information[np.ix_(items, items, items)])
        return _joined(divided(items[side]), divided(items[~side]))

    return divided(np.arange(places.shape[1]))


def riffle_divergence(places: Codes, share: Floats, tree: Tree) -> float:
    """KL(p ‖ the best fit that has this hierarchy)."""
    total = 0.0
    for node in nodes(tree):
        keep_time("measuring the hierarchy")
        total += entropy(labels(interleavings(places, node)), share)
    return max(total - float(entr(share).sum()), 0.0)


def _interleaving_entropies(places: Codes, share: Floats, is_in: Codes) -> Floats:
    """For each row of ``is_in``, the entropy of the set of relative places that those items hold."""
    relative = inverse(np.argsort(places, axis=1))
    _, first, which = np.unique(labels(relative), return_index=True, return_inverse=True)
    place_bits, share, width = 2.0 ** relative[first].T, totals(which, share), 1 << places.shape[1]
    found, step = [], max(CELLS_AT_ONCE // max(len(first), width), 1)
    for start in range(0, len(is_in), step):
        held = (is_in[start : start + step] @ place_bits).astype(np.int64)
        held += width * np.arange(len(held))[:, np.newaxis]
        shares = totals(held.ravel(), np.tile(share, len(held)), width * len(held))
        found.append(entr(shares).reshape(len(held), width).sum(axis=1))
    return np.concatenate(found)


def _joined(one: Tree, other: Tree) -> Tree:
    """The smaller part goes first, and then the one with the first item."""
    return tuple(sorted((one, other), key=lambda part: (len(leaves(part)), min(leaves(part)))))
