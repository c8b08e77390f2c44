"""Close Rankings beside its peers, from a DataFrame to the ranking. The targets are for the default sizes.

At direction 0 the model is weighted least squares: score = item + judge, each vote weighted by its judge's number
of votes. The peers solve that problem, and their scores are checked against ours.
"""

import argparse
import logging
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import numpy as np
import pandas as pd
from harness import Ratio, best_of, peak_megabytes, report, timed_within
from scipy.sparse import csr_array
from scipy.sparse.linalg import lsqr

import rankopt
from rankopt.models import CloseRankings

#: How far a peer's scores may lie from ours: 1e-6 of the scale. Interior points stop short of a lock that binds.
AGREEMENT = {"least squares": 4e-6, "locks": 1e-3}


def make_votes(n_votes, n_items, votes_per_judge=200):
    """Scores from 1 to 5 in shuffled rows, with integer ids and log-normal popularity and judge activity."""
    rng = np.random.default_rng(0)
    n_judges = max(n_votes // min(votes_per_judge, n_items // 10), 2)
    activity, popularity = rng.lognormal(0, 1, n_judges), rng.lognormal(0, 1.5, n_items)
    cells = np.empty(0, dtype=np.int64)
    while len(cells) < n_votes:
        judge, item = (rng.choice(len(p), n_votes // 2 + 1, p=p / p.sum()) for p in (activity, popularity))
        cells = pd.unique(np.r_[cells, judge * n_items + item])
    judge, item = np.divmod(rng.permutation(cells[:n_votes]), n_items)
    opinion = rng.normal(3.5, 0.5, n_items)[item] + rng.normal(0, 0.4, n_judges)[judge] + rng.normal(0, 0.9, n_votes)
    return pd.DataFrame({"judge": judge, "item": item, "score": opinion.round().clip(1, 5)})


def ours(frame, **options):
    ranking = CloseRankings(rankopt.Ratings.from_frame(frame), **options).solve()
    if ranking.status != "optimal":
        sys.exit(f"Close Rankings ended as {ranking.status}: {ranking.notes}")
    return ranking.scores


def group_mean(frame):
    return frame.groupby("item", sort=False)["score"].mean().sort_values(ascending=False)


def codes(frame):
    (judge, _), (item, items) = pd.factorize(frame["judge"]), pd.factorize(frame["item"])
    return judge, item, items


def by_lsqr(frame):
    judge, item, items = codes(frame)
    root = np.sqrt(np.bincount(judge))[judge]
    column, entry = np.column_stack([item, len(items) + judge]).ravel(), np.repeat(root, 2)
    norm = np.sqrt(np.bincount(column, entry**2))
    design = csr_array((entry / norm[column], column, np.arange(0, len(column) + 1, 2)))
    solution = lsqr(design, root * frame["score"].to_numpy(), atol=1e-10, btol=1e-10)[0] / norm
    return pd.Series(solution[: len(items)], items).sort_values(ascending=False)


def by_pyfixest(frame, tolerance=1e-6):
    import pyfixest

    weighted = frame.assign(weight=frame.groupby("judge")["score"].transform("size"))
    fit = pyfixest.feols("score ~ 1 | item + judge", weighted, weights="weight", fixef_rm="none")
    effects = pd.Series(fit.fixef(atol=tolerance, btol=tolerance)["C(item)"])
    return effects.rename(int).sort_values(ascending=False)


def pyfixest_steps(frame):
    by_pyfixest(make_votes(2000, 50))  # imports and compilation are not the peer's work
    yield
    yield by_pyfixest(frame)


def by_clarabel(frame, order):
    """The form with one offset a judge, which is far smaller than the one with a square for each pair."""
    import cvxpy as cp

    judge, item, items = codes(frame)
    score, offset, chain = cp.Variable(len(items)), cp.Variable(judge.max() + 1), items.get_indexer(order)
    root = np.sqrt(np.bincount(judge))[judge]
    misfit = cp.multiply(root, frame["score"].to_numpy() - score[item] - offset[judge])
    constraints = [score[chain[:-1]] >= score[chain[1:]], cp.sum(score) == 0]
    cp.Problem(cp.Minimize(cp.sum_squares(misfit)), constraints).solve(solver="CLARABEL")
    return pd.Series(score.value, items).sort_values(ascending=False)


def check(peer, theirs, expected, tolerance):
    """Scores are fixed only up to a shift."""
    difference = theirs - expected
    distance = (difference - difference.mean()).abs().max(skipna=False)
    print(f"{peer} is within {distance:.1e} of our scores.", file=sys.stderr)
    if not distance <= tolerance:
        sys.exit(f"{peer} does not give the same scores, so its time means nothing.")


def beside_pandas(repeats, frame):
    """Our best time and the group mean's. They take turns, so that a slow spell of the machine falls on both."""
    works = {"Close Rankings": lambda: ours(frame), "pandas": lambda: group_mean(frame)}
    return np.min([[best_of(1, *work)[0] for work in works.items()] for _ in range(repeats)], axis=0).tolist()


def at_scale(size):
    frame = make_votes(size.votes, size.items)
    narrow = frame.astype({"judge": "int32", "item": "int32", "score": "float32"})
    yield Ratio("Ours / pandas group mean, 32-bit columns", *beside_pandas(size.repeats, narrow), at_most=2.5)
    seconds, theirs = beside_pandas(size.repeats, frame)
    yield Ratio("Ours / pandas group mean, 64-bit columns", seconds, theirs, at_most=6)

    tenth = make_votes(size.votes // 10, size.items)
    growth = f"{size.votes:,} / {len(tenth):,} votes"
    yield Ratio(f"Time, {growth}", seconds, best_of(size.repeats, "a tenth", lambda: ours(tenth))[0], at_most=12)
    memory = [peak_megabytes(ours, make_votes, votes, size.items) for votes in (size.votes, len(tenth))]
    yield Ratio(f"Memory, {growth}", *memory, unit="MB", at_most=12)

    seconds, expected = best_of(size.repeats, "direction 0", lambda: ours(frame, direction=0))
    theirs, scores = best_of(size.peer_repeats, "LSQR", lambda: by_lsqr(frame))
    check("LSQR", scores, expected, AGREEMENT["least squares"])
    yield Ratio("Scaled scipy LSQR / ours", theirs, seconds, at_least=2)

    # pyfixest takes many minutes at this size, so it is stopped once well past the target. A small run shows that it
    # solves the same problem.
    small = make_votes(2000, 50)
    check("pyfixest", by_pyfixest(small, 1e-11), ours(small, direction=0), AGREEMENT["least squares"])
    theirs, _ = timed_within(limit := 30 * seconds, pyfixest_steps, frame)
    yield Ratio(f"pyfixest{' (stopped)' * (theirs > limit)} / ours", min(theirs, limit), seconds, at_least=20)


def with_locks(size):
    """Nine items in ten keep the order of their means over an earlier half of the votes."""
    frame = make_votes(50 * size.locked_items, size.locked_items, votes_per_judge=50)
    earlier = group_mean(frame.iloc[: len(frame) // 2]).index
    order = earlier[earlier % 10 > 0].tolist()
    seconds, expected = best_of(size.repeats, "a chain of locks", lambda: ours(frame, direction=0, lock_to=order))
    by_clarabel(make_votes(200, 20), [0, 1])
    theirs, scores = best_of(size.peer_repeats, "Clarabel", lambda: by_clarabel(frame, order))
    check("Clarabel", scores, expected, AGREEMENT["locks"])
    yield Ratio(f"Clarabel / ours, a chain on {size.locked_items:,} items", theirs, seconds, at_least=20)


def start_up(size):
    def seconds(label, *command):
        return best_of(2 * size.repeats, label, lambda: subprocess.run(command, check=True, capture_output=True))[0]

    small_file = str(files("rankopt.instances").joinpath("data", "contest.csv"))
    command = seconds("the command", Path(sys.executable).with_name("rankopt"), "rank", small_file)
    imports = seconds("the imports", sys.executable, "-c", "import pandas, scipy.sparse.linalg")
    yield Ratio("rankopt rank / importing pandas and scipy", command, imports, at_most=1.5)


PARTS = {"scale": at_scale, "locks": with_locks, "start-up": start_up}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--votes", type=int, default=10_000_000)
    parser.add_argument("--items", type=int, default=17_770)
    parser.add_argument("--locked-items", type=int, default=2000, help="items in the problem with a chain of locks")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--peer-repeats", type=int, default=1, help="for the peers that take many seconds")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    size = parser.parse_args()
    logging.disable(logging.INFO)  # importing pyfixest switches on every library's progress lines
    sys.exit(report("Close Rankings", (ratio for part in size.only for ratio in PARTS[part](size))))
