"""Simulated grant panels, whose truth is known: 120 proposals, 25 reviewers with 15 each, and 20 to fund.

It also times the report beside the plain ranking, if RANKOPT_SHARED names the folder of public data.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from harness import Ratio, best_of, report

import rankopt
from rankopt.instances.generators import rating_panel

TOP = 20
LEAST_CAUGHT = {"balanced": 0.90, "similar": 0.75}
METHODS = {
    "raw mean": ("average", {}),
    "Close Rankings": ("close-rankings", {}),
    "Close Rankings, direction 0": ("close-rankings", {"direction": 0}),
    "Ali-Cook-Kress, refined": ("ali-cook-kress", {"refine": True}),
    "Borda": ("borda", {"net": True}),
    "PageRank, default votes": ("pagerank", {"default_votes": "all"}),
}


def found(scores, is_top, rng):
    """How many of the true top a method picks. Ties are broken at random."""
    scores = scores.sort_index().to_numpy()
    return is_top[np.lexsort((rng.random(len(scores)), -scores))[:TOP]].sum()


def one_panel(assignment, seed):
    votes, quality = rating_panel(120, 25, 15, assignment=assignment, seed=seed)
    truth, rng = quality.rank(ascending=False), np.random.default_rng([seed, 1])
    is_top = (truth <= TOP).to_numpy()
    extra = rankopt.intervals(votes, top=TOP, seed=seed).extra.sort_index()
    frame = votes.to_frame()
    z = frame.groupby("judge")["score"].transform(lambda own: (own - own.mean()) / (own.std() or 1))
    scores = {name: -rankopt.rank(votes, method, **options).ranks for name, (method, options) in METHODS.items()}
    scores |= {"z-scores": z.groupby(frame["item"]).mean(), "the chance p_top": extra["p_top"]}

    careless = replace(
        votes, score=np.where(votes.judge == (who := seed % 25), rng.integers(1, 11, len(votes)), votes.score)
    )
    figures = {name: found(each, is_top, rng) for name, each in scores.items()}
    figures["covered"] = ((extra["rank_low"] <= truth) & (truth <= extra["rank_high"])).mean()
    figures["sure"] = (extra["rank_high"] <= TOP).sum()
    figures["contested"] = ((extra["rank_low"] <= TOP) & (extra["rank_high"] > TOP)).sum()
    figures["caught"] = rankopt.judges(careless).table.index[0] == who
    return figures, pd.DataFrame({"chance": extra["p_top"], "is_top": is_top})


def simulated(panels):
    for assignment, least_caught in LEAST_CAUGHT.items():
        print(f"Simulating {panels} panels, {assignment} assignment ...", file=sys.stderr, flush=True)
        figures, chances = zip(*(one_panel(assignment, seed) for seed in range(panels)), strict=True)
        means, chances = pd.DataFrame(figures).astype(float).agg(["mean", "sem"]).T, pd.concat(chances)
        bins = chances.groupby(pd.cut(chances["chance"], [-1, 0.05, 0.2, 0.4, 0.6, 0.8, 0.95, 1]))
        calibration = bins.mean().assign(items=bins.size())
        print(f"{assignment} assignment\n{means.round(3)}\n{calibration.round(3)}\n", flush=True)
        covered, worst = means.loc["covered", "mean"], (calibration["chance"] - calibration["is_top"]).abs().max()
        yield Ratio(f"{assignment}: true ranks covered", covered, 1, "", at_least=0.90, at_most=0.98)
        yield Ratio(f"{assignment}: worst bin's error in the top-K chance", worst, 1, "", at_most=0.1)
        yield Ratio(
            f"{assignment}: careless judge ranked last", means.loc["caught", "mean"], 1, "", at_least=least_caught
        )


def reports(panels):
    if "RANKOPT_SHARED" not in os.environ:
        return
    folder, command = Path(os.environ["RANKOPT_SHARED"]) / "data", Path(sys.executable).with_name("rankopt")
    section = [folder / "as-saved/snsf_mint_sections.csv", "--by", "section", "--only", "one"]
    for name, source, most in [("one Swiss section", section, 10), ("InstEval", [folder / "ratings/insteval.csv"], 60)]:
        with tempfile.TemporaryDirectory() as scratch:
            runs = [[command, "report", *source, "-o", Path(scratch) / "r.html"], [command, "rank", *source]]
            seconds = [
                best_of(
                    2,
                    f"{run[1]}, {name}",
                    lambda run=run: subprocess.run([*run, "--top", "20"], check=True, capture_output=True),
                )[0]
                for run in runs
            ]
        yield Ratio(f"report / rank, {name}", *seconds, at_most=most)


PARTS = {"simulated": simulated, "reports": reports}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--panels", type=int, default=100)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    options = parser.parse_args()
    sys.exit(report("Panels", (ratio for part in options.only for ratio in PARTS[part](options.panels))))
