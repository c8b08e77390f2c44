"""A Kendall Mallows fit beside our own Kemeny solve, and sampling beside prefsampling."""

import os
import sys
from pathlib import Path

import numpy as np
from harness import Ratio, best_of, report

import rankopt
from rankopt import permutations
from rankopt.models.probabilistic import MallowsDistribution


def fitting():
    if not (shared := os.environ.get("RANKOPT_SHARED")):
        sys.exit("RANKOPT_SHARED must name the folder of public data.")
    ballots, times = rankopt.read(Path(shared) / "data" / "preflib" / "00046-00000004.soc"), []
    for _ in range(5):  # turn and turn about, since the two are so close
        solve_seconds, kemeny = best_of(1, "Kemeny", lambda: rankopt.rank(ballots, "kemeny"))
        fit_seconds, fit = best_of(1, "Mallows", lambda: rankopt.fit(ballots, "mallows"))
        times.append((fit_seconds, solve_seconds))
    if not fit.ranking.details["centre_is_proven"] or fit.ranking.details["total_distance"] != kemeny.objective:
        sys.exit("The centre is not a proven Kemeny ranking.")
    yield Ratio(f"Mallows fit / Kemeny solve, {len(ballots.items)} items", *np.min(times, axis=0), at_most=1.5)


def sampling(size=10_000, n_items=100, phi=0.8):
    from prefsampling.ordinal import mallows

    distribution = MallowsDistribution(range(n_items), -np.log(phi))
    seconds, ours = best_of(3, "our sampler", lambda: distribution.sample(size))
    peer_seconds, theirs = best_of(1, "prefsampling", lambda: mallows(size, n_items, phi, seed=0))
    for ranks in (ours.position.reshape(size, -1), permutations.ranking_of(np.add(theirs, 1))):
        far = permutations.distance(ranks, np.arange(1, n_items + 1))
        if abs(far.mean() - float(distribution.mean_distance)) > 4 * far.std() / np.sqrt(size):
            sys.exit("A sample does not have the model's mean distance.")
    yield Ratio(f"prefsampling / ours, {size:,} rankings of {n_items} items", peer_seconds, seconds, at_least=10)


if __name__ == "__main__":
    sys.exit(report("Mallows", (ratio for part in (sampling, fitting) for ratio in part())))
