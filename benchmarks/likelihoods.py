"""Bradley-Terry and Plackett-Luce beside their peers, from a table of text labels to scores by label.

Every answer must lie within ACCURACY of the maximum. Each peer gets the loosest tolerance that reaches that.
"""

import argparse
import sys
import warnings

import numpy as np
import pandas as pd
from harness import Ratio, best_of, peak_megabytes, report, timed_within
from scipy.sparse import csr_array

import rankopt

ACCURACY = 1e-5
TOLERANCES = (1e-4, 1e-5, 1e-6, 1e-7, 1e-8, 1e-9, 1e-10, 1e-12)


def labels(n_items):
    return pd.Index([f"item {k}" for k in range(n_items)])


def make_pairs(n_pairs, n_items):
    rng = np.random.default_rng(0)
    first, score = rng.integers(n_items, size=n_pairs), rng.normal(0, 0.8, n_items)
    second = (first + rng.integers(1, n_items, n_pairs)) % n_items
    won = rng.logistic(size=n_pairs) < score[first] - score[second]
    names = labels(n_items)
    return pd.DataFrame({"winner": names[np.where(won, first, second)], "loser": names[np.where(won, second, first)]})


def make_rankings(n_ballots, n_items, length=10):
    rng = np.random.default_rng(0)
    steps = rng.integers(1, n_items // length + 1, (n_ballots, length))  # so that no item comes twice
    item = (rng.integers(n_items, size=(n_ballots, 1)) + steps.cumsum(axis=1)) % n_items
    utility = rng.normal(0, 0.8, n_items)[item] + rng.gumbel(size=item.shape)
    judge, rank = np.divmod(np.arange(item.size), length)
    order = np.take_along_axis(item, np.argsort(-utility, axis=1), axis=1)
    return pd.DataFrame({"judge": judge, "item": labels(n_items)[order.ravel()], "rank": rank + 1})


def ours(frame):
    data = (rankopt.Comparisons if "winner" in frame else rankopt.Ballots).from_frame(frame)
    fit = rankopt.fit(data, prior=0)
    if fit.ranking.status != "optimal":
        sys.exit(f"Our fit ended as {fit.ranking.status}")
    return fit.ranking.scores


def pair_codes(frame):
    code, names = pd.factorize(pd.concat([frame["winner"], frame["loser"]]))
    return code.reshape(2, -1).T, names


def by_evalica(frame, tolerance):
    import evalica

    winners = [evalica.Winner.X] * len(frame)
    yield
    yield np.log(
        evalica.bradley_terry(frame["winner"], frame["loser"], winners, tolerance=tolerance, limit=10**4).scores
    )


def by_choix(frame, tolerance):
    import choix

    yield
    if "winner" in frame:
        pairs, names = pair_codes(frame)
        yield pd.Series(choix.ilsr_pairwise(len(names), pairs.tolist(), tol=tolerance, max_iter=1000), names)
    code, names = pd.factorize(frame["item"])
    orders = code.reshape(frame["judge"].iloc[-1] + 1, -1).tolist()
    yield pd.Series(choix.ilsr_rankings(len(names), orders, tol=tolerance, max_iter=1000), names)


def by_scikit_learn(frame, tolerance, solver):
    from sklearn.linear_model import LogisticRegression

    warnings.simplefilter("ignore")
    yield
    pairs, names = pair_codes(frame)
    side = np.resize([1.0, -1.0], len(pairs))  # it needs both classes
    design = csr_array((np.outer(side, [1, -1]).ravel(), pairs.ravel(), np.arange(0, pairs.size + 1, 2)))
    model = LogisticRegression(C=np.inf, fit_intercept=False, tol=tolerance / 1000, max_iter=10**4, solver=solver)
    yield pd.Series(model.fit(design, side).coef_[0], names)


def peer_seconds(name, steps, frame, exact, limit, *more):
    """Infinite if it is still short of the accuracy at the limit."""
    for tolerance in TOLERANCES:
        seconds, scores = timed_within(limit, steps, frame, tolerance, *more)
        error = np.inf if scores is None else (scores - scores.mean() - exact).abs().max()
        print(f"  {name}, tolerance {tolerance:g}: {seconds:.2f} s, off by {error:.1g}", file=sys.stderr, flush=True)
        if scores is None or error <= ACCURACY:
            return seconds
    return np.inf


def bradley_terry(size):
    for n_items in (200, 10_000):
        frame = make_pairs(size, n_items)
        seconds, exact = best_of(3, f"Bradley-Terry on {n_items:,} items", lambda frame=frame: ours(frame))
        limit = 20 * seconds + 2
        peers = {
            "evalica": peer_seconds("evalica", by_evalica, frame, exact, limit),
            "choix": peer_seconds("choix", by_choix, frame, exact, limit),
            "scikit-learn": min(
                peer_seconds(f"scikit-learn {solver}", by_scikit_learn, frame, exact, limit, solver)
                for solver in ("lbfgs", "newton-cg")
            ),
        }
        for name, theirs in peers.items():
            stopped = " (stopped)" * (theirs > limit)
            yield Ratio(f"{n_items:,} items: {name}{stopped} / ours", min(theirs, limit), seconds, at_least=3)


def plackett_luce(size):
    frame = make_rankings(size // 10, 1000)
    seconds, exact = best_of(3, "Plackett-Luce", lambda: ours(frame))
    theirs = peer_seconds("choix", by_choix, frame, exact, limit := 100 * seconds)
    yield Ratio(
        f"Plackett-Luce: choix{' (stopped)' * (theirs > limit)} / ours", min(theirs, limit), seconds, at_least=50
    )


def with_standard_errors(frame):
    return rankopt.fit(rankopt.Comparisons.from_frame(frame)).standard_errors


def memory(size):
    few, many = (peak_megabytes(with_standard_errors, make_pairs, size, n_items) for n_items in (2_000, 20_000))
    yield Ratio("Peak memory with standard errors, 20,000 / 2,000 items", many, few, "MB", at_most=1.5)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=1_000_000, help="pairs, or places on ballots")
    size = parser.parse_args().size
    return report("Likelihoods", (ratio for part in (bradley_terry, plackett_luce, memory) for ratio in part(size)))


if __name__ == "__main__":
    sys.exit(main())
