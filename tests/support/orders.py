"""Every order of a few items, and the rules and objectives on them, straight from their definitions."""

from fractions import Fraction
from functools import cache
from itertools import combinations, permutations, product

import numpy as np

from rankopt import Ballots
from rankopt.models import Budget, Lock, Parity, Position, Proportional, Quota

KINDS = (Lock, Position, Quota, Budget, Proportional, Parity)


@cache
def every_ranking(n_items, ties=False):
    """A row of ranks for each."""
    if not ties:
        return np.array(list(permutations(range(1, n_items + 1))))
    levels = np.array(list(product(range(n_items), repeat=n_items)))
    return np.unique(1 + (levels[:, :, None] > levels[:, None, :]).sum(axis=2), axis=0)


def random_orders(rng, n_items):
    return [rng.permutation(n_items).tolist() for _ in range(rng.integers(3, 8))]


def ballots_of(orders):
    return Ballots.from_orders(orders)


def kemeny_costs(orders, ranks, tie_cost=0.5):
    pairs = [pair for order in orders for pair in combinations(order, 2)]
    return sum((ranks[:, a] > ranks[:, b]) + tie_cost * (ranks[:, a] == ranks[:, b]) for a, b in pairs)


def footrule_costs(orders, ranks):
    return sum(np.abs(ranks - 1 - np.argsort(order)).sum(axis=1) for order in orders)


def random_rule(rng, kind, n_items):
    pick, top = rng.permutation(n_items).tolist(), int(rng.integers(1, n_items))
    group = pick[: rng.integers(1, n_items)]
    if kind is Lock:
        return Lock(pick[0], pick[1], int(rng.integers(0, 4)))
    if kind is Position:
        return Position(pick[0], top, top + int(rng.integers(0, 3)))
    if kind is Quota:
        return Quota(group, top, **{str(rng.choice(["at_least", "at_most"])): int(rng.integers(1, 3))})
    if kind is Budget:
        cost = (rng.integers(1, 90, n_items) / 10).tolist()
        return Budget(dict(enumerate(cost)), top, round(sum(sorted(cost)[:top]) + rng.choice([-0.1, 0, 1, 3]), 1))
    if kind is Proportional:
        return Proportional(group, [None, None, 0.3, 0.5][rng.integers(4)])
    groups = {item: "abc"[rng.integers(3)] for item in pick[rng.integers(2) :]}
    return Parity(groups, [0, 0.1, 0.25, 0.5][rng.integers(4)])


def slacks(rule, ranks):
    """By ranking: the room that it leaves, negative if it breaks the rule."""
    n_items = ranks.shape[1]

    def if_clean(top, slack):
        return np.where((ranks <= top).sum(axis=1) == top, slack, -1)

    if isinstance(rule, Lock):
        return ranks[:, rule.below] - ranks[:, rule.above] - rule.gap
    if isinstance(rule, Position):
        return np.minimum(ranks[:, rule.item] - rule.best, rule.worst - ranks[:, rule.item])
    if isinstance(rule, Quota):
        inside = (ranks[:, rule.items] <= rule.top).sum(axis=1)
        return if_clean(rule.top, inside - rule.at_least if rule.at_most is None else rule.at_most - inside)
    if isinstance(rule, Budget):
        tenths = np.round(10 * np.array([rule.cost[item] for item in range(n_items)]))
        return if_clean(rule.top, (round(10 * rule.at_most) - (ranks <= rule.top) @ tenths) / 10)
    if isinstance(rule, Proportional):
        share = Fraction(len(rule.items), n_items) if rule.share is None else Fraction(str(rule.share))
        rises = [k for k in range(1, n_items + 1) if int(share * k) > int(share * (k - 1))]
        each = [if_clean(k, (ranks[:, rule.items] <= k).sum(axis=1) - int(share * k)) for k in rises]
        return np.min([np.full(len(ranks), n_items), *each], axis=0)
    shares = []
    for group in set(rule.groups.values()):
        is_member = np.array([rule.groups.get(item) == group for item in range(n_items)])
        lead = ranks[:, None, ~is_member] - ranks[:, is_member, None]
        shares.append(((lead > 0) + 0.5 * (lead == 0)).mean(axis=(1, 2)) if lead.size else np.zeros(len(ranks)))
    return np.round(rule.within - np.ptp(shares, axis=0), 9)


def keeps(rules, ranks):
    return np.all([np.ones(len(ranks), bool), *(slacks(rule, ranks) >= 0 for rule in rules)], axis=0)
