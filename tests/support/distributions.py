"""What every distribution over a few items must do, checked against a plain list of all their orders."""

import json
import math
from collections import Counter
from itertools import permutations

import numpy as np
import pytest
from scipy.stats import chisquare

import rankopt


def chances(distribution):
    """By order of labels."""
    codes = list(permutations(range(len(distribution.items))))
    logs = distribution.log_orders(np.array(codes))
    return {tuple(distribution.items[list(order)]): math.exp(log) for order, log in zip(codes, logs, strict=True)}


def bears_out(full, order, unlisted="ignored"):
    tiers = [set(tier) if isinstance(tier, set | list | tuple) else {tier} for tier in order]
    if unlisted == "last":
        tiers.append(set(full).difference(*tiers))
    numbers = [k for item in full for k, tier in enumerate(tiers) if item in tier]
    return numbers == sorted(numbers)


def some_events(items):
    """Full, top-k, subset and tied, for four items or more."""
    a, b, c, d, *rest = items
    ignored = [[c, a, d, b, *rest], [d, b], [b], [c, {a, d}], [{b, d}, a, c], [{a, b, c}], [{d, a}, {b, c}]]
    return [(order, "ignored") for order in ignored] + [(order, "last") for order in ([c], [d, a], [{b, d}, c])]


def check_distribution(distribution, tolerance=1e-9, size=20_000):
    """It sums to 1; its events and marginals are the sums over orders; and its samples follow it."""
    items, table = list(distribution.items), chances(distribution)
    assert sum(table.values()) == pytest.approx(1, abs=tolerance)
    if hasattr(distribution, "most_likely_order"):
        assert table[tuple(distribution.most_likely_order())] == pytest.approx(max(table.values()), abs=tolerance)
    for order, unlisted in some_events(items):
        expected = sum(chance for full, chance in table.items() if bears_out(full, order, unlisted))
        found = distribution.log_probability(order, unlisted=unlisted)
        assert math.exp(found.value) == pytest.approx(expected, abs=tolerance), (order, unlisted)
    positions, precedences = distribution.position_marginals().value, distribution.pairwise_marginals().value
    for item in items:
        places = [sum(chance for full, chance in table.items() if full[k] == item) for k in range(len(items))]
        assert positions.loc[item].tolist() == pytest.approx(places, abs=tolerance)
        above = [sum(p for full, p in table.items() if full.index(item) < full.index(other)) for other in items]
        assert precedences.loc[item, items].tolist() == pytest.approx(above, abs=tolerance)
    sample = distribution.sample(size, seed=1)
    assert np.array_equal(sample.position, distribution.sample(size, seed=1).position)
    check_sample(sample, table)


def check_sample(sample, table):
    """Pearson's test, with the rare orders pooled."""
    orders = np.argsort(sample.position.reshape(len(sample), -1), axis=1)
    seen = Counter(map(tuple, np.array(sample.items.tolist(), dtype=object)[orders].tolist()))
    expected = np.array(list(table.values())) * len(sample) / sum(table.values())
    found, is_rare = np.array([seen[order] for order in table]), expected < 10
    assert not found[expected == 0].any()
    pooled = [np.r_[counts[~is_rare], counts[is_rare].sum() + 1] for counts in (found, expected)]
    assert chisquare(*pooled).pvalue > 1e-4


def reference(shared):
    return json.loads((shared / "reference" / "probabilistic.json").read_text("utf-8"))


def rankings(shared, name, **options):
    return rankopt.read(shared / "data" / "rankings" / f"{name}.csv", **options)
