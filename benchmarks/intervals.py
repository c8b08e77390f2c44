"""How often a 95% interval holds the true rank, for each kind of data and among items seen once or twice."""

import argparse
import sys

import numpy as np
import pandas as pd
from harness import Ratio, report

import rankopt
from rankopt.instances.generators import noisy_ballots, rating_panel, tournament


def panel(judges, votes_each, assignment):
    """A third of the votes are dropped at random, so that many items are seen once or twice."""

    def made(seed):
        votes, quality = rating_panel(120, judges, votes_each, assignment=assignment, seed=seed)
        return votes.to_frame()[["judge", "item", "score"]].sample(frac=2 / 3, random_state=seed), quality

    return made


def with_visitors(generate):
    """As in a season of races: a third of the items keep only their first one or two results."""

    def made(seed):
        data, quality = generate(seed)
        frame = data.to_frame()
        is_kept = np.ones(len(frame), dtype=bool)
        for item in range(len(quality) // 3):
            own = np.flatnonzero(is_kept & (frame.filter(["item", "first", "second"]) == item).any(axis=1))
            is_kept[own[1 + item % 2 :]] = False
        if isinstance(data, rankopt.Ballots):
            return rankopt.Ballots.from_frame(frame[is_kept]), quality
        result = {"margin" if data.kind == "margins" else "outcome": "margin"}
        return rankopt.Comparisons.from_frame(frame[is_kept], first="first", second="second", **result), quality

    return made


def ballots(*sizes, **options):
    return lambda seed: noisy_ballots(*sizes, seed=seed, **options)


def games(*sizes, **options):
    return lambda seed: tournament(*sizes, seed=seed, **options)


CASES = {
    "ratings": [
        (f"{votes_each} votes a judge, {assignment}", method, panel(judges, votes_each, assignment))
        for judges, votes_each in ((200, 3), (40, 15))
        for assignment in ("balanced", "similar")
        for method in ("calibrated", "close-rankings")
    ],
    "ballots": [
        ("9 judges rank all of 30", "kemeny", ballots(30, 9)),
        ("10 judges rank 12 of 60", "kemeny", ballots(60, 10, length=12)),
        ("6 judges rank 30 of 80", "plackett-luce", ballots(80, 6, length=30)),
        ("30 judges rank all of 40", "borda", ballots(40, 30)),
        ("36 races of 45, with visitors", "plackett-luce", with_visitors(ballots(45, 36))),
        ("36 races of 30, with visitors", "kemeny", with_visitors(ballots(30, 36))),
    ],
    "pairs": [
        ("120 games among 60", "bradley-terry", games(60, 120)),
        ("300 games among 40", "bradley-terry", games(40, 300)),
        ("150 games among 60, with draws", "davidson", games(60, 150, results="draws")),
        ("150 games among 60, with draws", "bradley-terry", games(60, 150, results="draws")),
        ("2,000 games among 60, with visitors", "bradley-terry", with_visitors(games(60, 2000))),
        ("90 margins among 60", "close-rankings", games(60, 90, results="margins")),
        ("2,000 margins among 60, with visitors", "close-rankings", with_visitors(games(60, 2000, results="margins"))),
    ],
}


def coverage(title, method, made, runs):
    print(f"Drawing intervals: {title}, {method}", file=sys.stderr, flush=True)
    rows = []
    for seed in range(runs):
        data, quality = made(seed)
        ranking = rankopt.intervals(data, method, seed=seed)
        truth = quality[ranking.extra.index].rank(ascending=False)
        holds = truth.between(ranking.extra["rank_low"], ranking.extra["rank_high"])
        rows.append(pd.DataFrame({"holds": holds, "votes": ranking.votes}))
    table, title = pd.concat(rows), f"{title}, {method}: % of true ranks covered"
    yield Ratio(title, 100 * table["holds"].sum(), len(table), "", at_least=93, at_most=98)
    if len(thin := table["holds"][table["votes"] <= 2]):
        yield Ratio(f"{title}, with one or two votes", 100 * thin.sum(), len(thin), "", at_least=90)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--runs", type=int, default=20, help="of each case")
    options = parser.parse_args()
    cases = [case for kind in options.only for case in CASES[kind]]
    sys.exit(report("Intervals", (ratio for case in cases for ratio in coverage(*case, options.runs))))
