"""A selection among 5,000 items with a budget and ten quotas, from the votes, beside the ranking alone."""

import sys

import numpy as np
from harness import Ratio, best_of, report

import rankopt
from rankopt.instances.generators import rating_panel
from rankopt.models import Budget, Quota

ALLOWED_SECONDS = 10


def ratios():
    rng, votes = np.random.default_rng(0), rating_panel(5_000, 1_000, 15, seed=0).data
    cost, field, is_marked = (
        rng.integers(50, 500, 5_000) * 1_000,
        rng.integers(6, size=5_000),
        rng.random((4, 5_000)) < 0.3,
    )
    quotas = [Quota(votes.items[field == each], None, 60 + 8 * each, 70 + 8 * each) for each in range(6)]
    quotas += [Quota(votes.items[marked], None, at_least=190) for marked in is_marked[:2]]
    quotas += [Quota(votes.items[marked], None, at_most=110) for marked in is_marked[2:]]
    rules = [Budget(dict(zip(votes.items, cost, strict=True)), None, 110_000_000), *quotas]
    ranked, _ = best_of(2, "the ranking", lambda: rankopt.rank(votes, "calibrated"))
    for name, options in {
        "500 places": {"top": 500},
        "any number of places": {},
        "500 places, greatest total": {"top": 500, "maximize": "total"},
    }.items():
        seconds, found = best_of(1, name, lambda options=options: rankopt.select(votes, constraints=rules, **options))
        is_selected = votes.items.isin(found.selected)
        counts = [(quota, votes.items[is_selected].isin(quota.items).sum()) for quota in quotas]
        if cost[is_selected].sum() > 110_000_000 or any(not q.at_least <= n <= (q.at_most or n) for q, n in counts):
            sys.exit(f"{name}: the selection breaks a rule.")
        yield Ratio(f"{name} / allowed", seconds, ALLOWED_SECONDS, at_most=1)
        yield Ratio(f"{name} / the ranking alone", seconds, ranked)


if __name__ == "__main__":
    sys.exit(report("Selecting", ratios()))
