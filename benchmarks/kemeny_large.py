"""Kemeny past 5,000 items: an order and a bound within the time limit and 4 GB. Each objective is counted again."""

import argparse
import multiprocessing
import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from time import perf_counter

import numpy as np
import pandas as pd
from harness import Ratio, report

import rankopt
from rankopt.models import Kemeny


def games(rng):
    """A million games between random pairs of 100,000 players, won as Bradley and Terry say."""
    strength, one = rng.normal(size=100_000), rng.integers(100_000, size=1_000_000)
    other = (one + rng.integers(1, 100_000, size=len(one))) % 100_000
    wins = strength[one] - strength[other] + rng.logistic(size=len(one)) > 0
    winner, loser = np.where(wins, one, other), np.where(wins, other, one)
    data = rankopt.Comparisons.from_frame(pd.DataFrame({"winner": winner, "loser": loser}))
    return data, "bradley-terry", lambda rank: int((rank[winner] > rank[loser]).sum())


def lists(rng):
    """Ten judges list their best 2,000 of 20,000 items. Their noise is as large as the items' spread."""
    quality = rng.normal(size=20_000)
    orders = [np.argsort(rng.normal(size=20_000) - quality)[:2_000] for _ in range(10)]
    data = rankopt.Ballots.from_orders([order.tolist() for order in orders], items=range(20_000), unlisted="last")

    def cost(rank):
        # An item loses to all that the ranking puts above it, but for those that the judge does too.
        agreed = sum(np.triu(np.less.outer(rank[order], rank[order])).sum() for order in orders)
        return int(sum((rank[order] - 1).sum() for order in orders) - agreed)

    return data, "borda", cost


def measured(make, time_limit):
    data, other, cost = make(np.random.default_rng(0))
    started = perf_counter()
    ranking = Kemeny(data).solve(time_limit=time_limit)
    seconds, gigabytes = perf_counter() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    counted = cost(ranking.ranks.sort_index().to_numpy())
    if counted != ranking.objective or ranking.bound > counted:
        raise ValueError(f"The order costs {counted}, beside {ranking.objective} and the bound {ranking.bound}.")
    theirs = cost(rankopt.rank(data, other).ranks.sort_index().rank(method="first").to_numpy())
    print(f"{make.__name__}: {counted:,}, bound {ranking.bound:,.0f}; the order of {other} costs {theirs:,}")
    return [
        Ratio(f"{make.__name__}: time / the limit", seconds, time_limit, at_most=1.1),
        Ratio(f"{make.__name__}: memory / allowed", gigabytes, 4, "GB", at_most=1),
        Ratio(f"{make.__name__}: our cost / {other}'s", counted, theirs, "", at_most=1),
    ]


def ratios(time_limit):
    for make in (games, lists):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as child:
            yield from child.submit(measured, make, time_limit).result()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--time-limit", type=float, default=60)
    sys.exit(report("Kemeny past 5,000 items", ratios(parser.parse_args().time_limit)))
