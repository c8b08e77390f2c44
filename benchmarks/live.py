"""LiveRanking beside a cold solve, and the thesis's experiment on warm starts (Nielsen 2008, section 7)."""

import argparse
import sys
from time import perf_counter

import numpy as np
import pandas as pd
from close_rankings import make_votes
from harness import Ratio, report

import rankopt
from rankopt.instances.examples import contest

SHARES = (0, 1, 2, 4, 8, 16)


def change(frame, how_many, rng):
    """Give votes drawn at random another of the scores in use, in place. Returns their rows."""
    rows, levels = rng.choice(len(frame), how_many, replace=False), np.unique(frame["score"].iloc[:100_000])
    now = np.searchsorted(levels, frame["score"].to_numpy()[rows])
    frame.loc[rows, "score"] = levels[(now + rng.integers(1, len(levels), how_many)) % len(levels)]
    return frame.loc[rows]


def reranking(n_votes, n_items, n_changed):
    frame, rng = make_votes(n_votes, n_items), np.random.default_rng(1)
    for method in ("close-rankings", "average", "pagerank"):
        live, times = rankopt.LiveRanking(rankopt.Ratings.from_frame(frame), method), []
        live.ranking()
        print(f"Timing {method} ...", file=sys.stderr, flush=True)
        for _ in range(15):  # turn and turn about; and enough rounds for the store to fill and be compacted
            batch, clock = change(frame, n_changed, rng), [perf_counter()]
            live.update(batch)
            warm = live.ranking()
            clock.append(perf_counter())
            ratings = rankopt.read(frame)
            clock.append(perf_counter())
            cold = rankopt.rank(ratings, method)
            times.append(np.diff([*clock, perf_counter()]))
        times, reading, solving = np.transpose(times)
        cold_seconds, solve_seconds = np.median(reading + solving), np.median(solving)
        if (apart := (warm.scores - cold.scores).abs().max()) > 1e-9 or warm.status != cold.status:
            sys.exit(f"{method}: the live scores are {apart:.2g} from the cold ones, and {warm.status}")
        print(f"{method}: scores within {apart:.1g}; mean round {np.mean(times):.3f} s, worst {max(times):.3f} s")
        target, median = {"at_least": 5} if method == "close-rankings" else {}, np.median(times)
        yield Ratio(f"{method}: cold from a DataFrame / live, median", cold_seconds, median, **target)
        yield Ratio(f"{method}: cold from Ratings already built / live", solve_seconds, median)


def iterations(votes):
    """Median iterations over five draws, warm / cold, after changing each share of the votes."""
    table, owners = {}, None if votes.owner is None else dict(zip(votes.items, votes.judges[votes.owner], strict=True))
    for method in ("close-rankings", "pagerank"):
        before = rankopt.rank(votes, method)
        for share in SHARES:
            counts = []
            for seed in range(5):
                frame = votes.to_frame()
                change(frame, int(np.ceil(len(frame) * share / 100)), np.random.default_rng(seed))
                after = rankopt.Ratings.from_frame(frame, scale=votes.scale, owner=owners)
                counts.append([rankopt.rank(after, method, start=start).iterations for start in (before, None)])
            table.setdefault(f"{share}%", {})[method] = "{:.0f} / {:.0f}".format(*np.median(counts, axis=0))
    return pd.DataFrame(table)


def random_site(n_judges=50, n_items=500):
    """The size of the thesis's random instance. Each judge owns ten items, and scores half of the others."""
    rng = np.random.default_rng(0)
    owner = np.arange(n_items) % n_judges
    judge, item = np.nonzero((rng.random((n_judges, n_items)) < 0.5) & (owner != np.arange(n_judges)[:, None]))
    frame = pd.DataFrame({"judge": judge, "item": item, "score": rng.integers(11, size=len(item)) / 10})
    return rankopt.Ratings.from_frame(frame, owner=dict(enumerate(owner)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--votes", type=int, default=10_000_000)
    parser.add_argument("--items", type=int, default=17_770)
    parser.add_argument("--changed", type=int, default=1000)
    arguments = parser.parse_args()
    for name, votes in (("The thesis's contest", contest()), ("50 judges, 500 items", random_site())):
        print(f"{name}: iterations, warm / cold\n{iterations(votes).to_string()}\n")
    return report("Live ranking", reranking(arguments.votes, arguments.items, arguments.changed))


if __name__ == "__main__":
    sys.exit(main())
