"""Kemeny on the reference instances, from parsed data to a proven optimum, beside three open exact solvers.

Each peer runs in a child process, and is stopped once it is clearly past the target: ten times our time, and a second.
Needs RANKOPT_SHARED, the folder with reference/kemeny.csv and the data that it names.
"""

import argparse
import multiprocessing
import os
import sys
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from harness import Ratio, best_of, report, timed_within
from scipy.sparse import csr_array

import rankopt
from rankopt.models import Kemeny
from rankopt.models.votes.preferences import preferences
from rankopt.models.votes.tally import Tally

TARGET = 10
#: Past these sizes a peer's n³ rows do not fit in memory, or take minutes merely to state.
MOST_ITEMS = {"igraph": np.inf, "full ILP": 400, "corankco": 250}


def by_igraph(data, wins):
    import igraph

    margin = wins - wins.T
    yield
    graph = igraph.Graph(len(wins), np.argwhere(margin > 0).tolist(), directed=True)
    removed = graph.feedback_arc_set(margin[margin > 0].tolist(), method="ip_cg")
    yield np.minimum(wins, wins.T).sum() / 2 + margin[margin > 0][removed].sum()


def by_full_ilp(data, wins):
    import highspy

    from rankopt.solvers.runners import highs_runner

    yield
    upper, column = np.triu_indices(len(wins), 1), np.zeros(wins.shape, dtype=np.int32)
    column[upper] = pairs = np.arange(len(upper[0]))
    i, j, k = np.fromiter(combinations(range(len(wins)), 3), np.dtype((np.int32, 3))).T
    entries = np.tile([1.0, 1, -1], len(i)), np.c_[column[i, j], column[j, k], column[i, k]].ravel()
    rows, highs = csr_array((*entries, np.arange(0, 3 * len(i) + 1, 3))), highs_runner.new_highs()
    highs_runner.load(highs, (wins.T - wins)[upper], (0, 1), rows, (0, 1), wins[upper].sum())
    highs.changeColsIntegrality(len(pairs), pairs, np.full(len(pairs), highspy.HighsVarType.kInteger))
    highs.run()
    yield highs.getObjectiveValue()


def by_corankco(data, wins):
    from corankco import Dataset, Ranking, ScoringScheme
    from corankco.algorithms.exact.exactalgorithmpulp import ExactAlgorithmPulp

    ballots = data.to_ballots()
    orders = [Ranking([set(data.items.get_indexer(tier).tolist()) for tier in order]) for order in ballots.orders()]
    # Only a reversal costs anything. A tie costs as much as a reversal, so it never pays: the optimum is ours.
    scheme = ScoringScheme([[0, 1, 0, 0, 0, 0], [1, 1, 0, 0, 0, 0]])
    dataset = Dataset(orders, repetitions=ballots.count.astype(int).tolist())
    yield
    yield ExactAlgorithmPulp().compute_consensus_rankings(dataset, scheme, True).kemeny_score


PEERS = {"igraph": by_igraph, "full ILP": by_full_ilp, "corankco": by_corankco}


def peer_seconds(name, data, wins, least, limit):
    """The peer's time, or infinity if it passes the limit. Imports and conversions are not counted."""
    seconds, cost = timed_within(limit, PEERS[name], data, wins)
    if cost is not None and abs(cost - least) > 0.01:
        print(
            f"{name} returned {cost:.10g} where the optimum is {least:.10g}; its time does not count.", file=sys.stderr
        )
        return np.inf
    return seconds


def load(folder, row):
    return rankopt.read(folder / "data" / row.file, layout="lolib" if row.sense == "max" else None)


def closed_instances(folder, table, options):
    for row in table.dropna(subset="optimum").itertuples():
        data = load(folder, row)
        seconds, ranking = best_of(
            options.repeats if row.trial_seconds < 1 else 1, row.file, lambda data=data: Kemeny(data, top=0).solve()
        )
        if (ranking.status, ranking.objective) != ("optimal", row.optimum):
            sys.exit(f"{row.file}: {ranking.status} at {ranking.objective}, where the optimum is {row.optimum}.")
        wins = preferences(Tally(data)).wins
        least = wins.sum() - row.optimum if row.sense == "max" else row.optimum
        limit, times = min(max(options.times * seconds, options.patience), 600), {}
        for name in options.peers:
            if len(wins) <= MOST_ITEMS[name]:
                times[name] = peer_seconds(name, data, wins, least, min([limit, *times.values()]))
        best = min(times, key=times.get, default=None)
        theirs = min([limit, *times.values()])
        said = f"{best} {theirs:.3f} s" if theirs < limit else f"no peer within {limit:.1f} s"
        print(f"{row.file} ({row.items} items): {seconds:.3f} s; {said}", flush=True)
        if times and theirs > 1:
            who = best if theirs < limit else "all stopped"
            yield Ratio(f"{Path(row.file).name}: {who} / ours", theirs, seconds, at_least=TARGET)


def open_instances(folder, table, options):
    for row in table[table["optimum"].isna()].itertuples():
        ranking = Kemeny(load(folder, row)).solve(time_limit=options.time_limit)
        worse = 1 if row.sense == "min" else -1
        if worse * (ranking.bound - row.best_known) > 0 or worse * (ranking.objective - row.bound) < 0:
            sys.exit(f"{row.file}: our bound or objective contradicts the reference.")
        print(
            f"{row.file} ({row.items} items): {ranking.status} {ranking.objective:.10g}, bound {ranking.bound:.10g}, "
            f"in {ranking.seconds:.1f} s; best known {row.best_known}, bound {row.bound}",
            flush=True,
        )
        limits = {"at_most": 1.005} if row.sense == "min" else {"at_least": 0.995}
        yield Ratio(f"{Path(row.file).name}: ours / best known", ranking.objective, row.best_known, "", **limits)


PARTS = {"closed": closed_instances, "open": open_instances}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--match", default="", help="a pattern that the file's name must hold")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    parser.add_argument("--patience", type=float, default=2, help="the seconds that a peer gets in any case")
    parser.add_argument("--times", type=float, default=10.5, help="a peer gets so many times our time, up to 600 s")
    parser.add_argument("--repeats", type=int, default=2)
    parser.add_argument("--time-limit", type=float, default=60, help="for the open instances")
    options = parser.parse_args()
    if "RANKOPT_SHARED" not in os.environ:
        print("Kemeny is skipped: RANKOPT_SHARED does not name the folder of reference instances.")
        sys.exit()
    folder = Path(os.environ["RANKOPT_SHARED"])
    table = pd.read_csv(folder / "reference/kemeny.csv")
    table = table[table["file"].str.contains(options.match)]
    multiprocessing.set_forkserver_preload(["__main__", "igraph", "highspy", "corankco"])
    sys.exit(report("Kemeny", (ratio for part in options.only for ratio in PARTS[part](folder, table, options))))
