"""Which ranking is right: the calibrated model beside the mean, a damped mean, z-scores and Close Rankings.

Each measure is taken on the same cases for every method, so differences have paired standard errors.
The real data needs RANKOPT_SHARED.
"""

import argparse
import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from harness import Ratio, best_of, report

import rankopt
from rankopt.instances.generators import rating_panel

TOP, DAMPING = 20, 5


def scores_by_method(votes):
    """A column for each method, from a table of judge, item and score."""
    data, by_item = rankopt.Ratings.from_frame(votes), votes.groupby("item")["score"]
    by_judge = votes.groupby("judge")["score"]
    z = (votes["score"] - by_judge.transform("mean")) / by_judge.transform("std").fillna(0).replace(0, 1)
    scores = {
        "calibrated": rankopt.rank(data, "calibrated").scores,
        "mean": by_item.mean(),
        "damped mean": (by_item.sum() + DAMPING * votes["score"].mean()) / (by_item.size() + DAMPING),
        "z-scores": z.groupby(votes["item"]).mean(),
        "Close Rankings": rankopt.rank(data, "close-rankings").scores,
    }
    return pd.DataFrame(scores).round(9)


def pairs_in_order(scores, truth):
    """By method: the share of the pairs that the truth parts which the scores put in its order. A tie is half."""
    wanted = np.sign(np.subtract.outer(truth, truth))
    agreement = [(np.sign(np.subtract.outer(each, each)) * wanted).sum() for each in scores.T]
    return (1 + np.array(agreement) / np.abs(wanted).sum()) / 2


def top_of(scores, rng):
    """Ties are broken at random."""
    return scores.sample(frac=1, random_state=rng).nlargest(TOP).index


def peer_grades(folder, options):
    rows = []
    for _, votes in pd.read_csv(folder / "peer_grades.csv").groupby("assignment"):
        scores, teacher = scores_by_method(votes[["judge", "item", "score"]]), votes.groupby("item")["teacher"].mean()
        rows.append(pd.Series(pairs_in_order(scores.to_numpy(), teacher[scores.index].to_numpy()), scores.columns))
    yield from compared("Peer grades: pairs in the teacher's order", rows, is_real=True)


def held_out(folder, options):
    for name, file in ("InstEval", "insteval.csv"), ("MovieLens", "movielens_small_ratings.csv"):
        votes = pd.read_csv(folder / file, usecols=[0, 1, 2]).set_axis(["judge", "item", "score"], axis=1)
        pairs, tops = [], []
        for seed in range(options.splits):
            print(f"{name}: split {seed + 1} of {options.splits}", file=sys.stderr, flush=True)
            rng, judges = np.random.default_rng(seed), votes["judge"].unique()
            is_known = votes["judge"].isin(rng.permutation(judges)[: len(judges) // 2])
            scores, others = scores_by_method(votes[is_known]), votes[~is_known]
            others = others.assign(liking=others["score"] - others.groupby("judge")["score"].transform("mean"))
            others = others[others["item"].isin(scores.index)]
            tops.append(scores.apply(lambda own: others["liking"][others["item"].isin(top_of(own, rng))].mean()))  # noqa: B023
            each = [
                pairs_in_order(scores.loc[own["item"]].to_numpy(), own["score"].to_numpy())
                for _, own in others.groupby("judge")
                if own["score"].nunique() > 1
            ]
            pairs.append(pd.Series(np.mean(each, axis=0), scores.columns))
        yield from compared(f"{name}: a held-out judge's pairs in order", pairs, is_real=True)
        yield from compared(f"{name}: what held-out judges think of the top {TOP}", tops, is_real=True)


def simulated(folder, options):
    for judges, votes_each in (125, 3), (25, 15):
        for assignment in "balanced", "similar":
            print(f"Simulating panels: {votes_each} votes a judge, {assignment}", file=sys.stderr, flush=True)
            rows = []
            for seed in range(options.panels):
                votes, quality = rating_panel(120, judges, votes_each, assignment=assignment, seed=seed)
                scores, rng = (
                    scores_by_method(votes.to_frame()[["judge", "item", "score"]]),
                    np.random.default_rng(seed),
                )
                best = quality.nlargest(TOP).index
                rows.append(scores.apply(lambda own: top_of(own, rng).isin(best).sum()))  # noqa: B023
            yield from compared(f"{votes_each} votes a judge, {assignment}: of the true top {TOP}", rows)


def compared(title, rows, is_real=False):
    table = pd.DataFrame(rows).dropna()
    print(f"{title}, over {len(table)} cases: {table.mean().round(3).to_dict()}", flush=True)
    leads = table.drop(columns="calibrated").rsub(table["calibrated"], axis=0)
    best = leads.mean().idxmin()
    yield Ratio(
        f"{title}: lead over {best} / its standard error", leads[best].mean(), leads[best].sem(), "", at_least=-2
    )
    if is_real:
        lead = leads["Close Rankings"]
        yield Ratio(f"{title}: lead over Close Rankings / its standard error", lead.mean(), lead.sem(), "", at_least=0)


def speed(folder, options):
    votes = (
        rating_panel(17_770, 100_000, 100).data.to_frame()[["judge", "item", "score"]].sample(frac=1, random_state=0)
    )
    ours, ranking = best_of(2, "calibrated", lambda: rankopt.rank(votes, "calibrated"))
    if ranking.status != "optimal":
        sys.exit(f"The calibrated model ended {ranking.status}.")
    close, _ = best_of(3, "Close Rankings", lambda: rankopt.rank(votes))
    yield Ratio("10 million votes: calibrated / Close Rankings", ours, close, at_most=10)


PARTS = {"peer-grades": peer_grades, "held-out": held_out, "simulated": simulated, "speed": speed}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--splits", type=int, default=10, help="of the judges into halves")
    parser.add_argument("--panels", type=int, default=60, help="of each simulated kind")
    options = parser.parse_args()
    folder = Path(os.environ["RANKOPT_SHARED"]) / "data/ratings" if "RANKOPT_SHARED" in os.environ else None
    if folder is None:
        print("The real data is skipped: RANKOPT_SHARED does not name its folder.")
    parts = [part for part in options.only if folder is not None or part not in ("peer-grades", "held-out")]
    sys.exit(report("Accuracy", (ratio for part in parts for ratio in PARTS[part](folder, options))))
