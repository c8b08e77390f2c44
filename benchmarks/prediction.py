"""Personal prediction: its error on held-out votes beside Surprise, and its speed on 10 million votes.

Rows 0, 10, 20, ... of each file are held out. "tuning" never reads them: it predicts rows 5, 15, 25, ... from the
remaining rows. The default constants come from MovieLens, where a caution of 1 or 2 is equally good and the larger is
taken. InstEval shows what they cost on other data.
"""

import argparse
import itertools
import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from harness import Ratio, best_of, peak_megabytes, report

import rankopt
from rankopt.models import personal

FILES = {"MovieLens": "movielens_small_ratings.csv", "InstEval": "insteval.csv"}
GRID = {"sharpness": (1, 2, 3), "caution": (1, 2, 5), "shrinkage": (0.5, 1, 2)}
DEFAULTS = personal.SHARPNESS, personal.CAUTION, personal.SHRINKAGE
TARGET_RMSE = 0.885


def data_sets():
    """Each file's name, its rows, and each row's number modulo 10."""
    if "RANKOPT_SHARED" not in os.environ:
        print("RANKOPT_SHARED does not name the folder of public data, so no error is measured.", file=sys.stderr)
        return
    for name, file in FILES.items():
        rows = pd.read_csv(Path(os.environ["RANKOPT_SHARED"]) / "data/ratings" / file)[["user", "item", "rating"]]
        yield name, rows, np.arange(len(rows)) % 10


def rmse(predicted, rows):
    return float(np.sqrt(np.mean((np.asarray(predicted) - rows["rating"].to_numpy()) ** 2)))


def ours(known, asked, **constants):
    votes = rankopt.Ratings.from_frame(known, judge="user", score="rating")
    return rankopt.predict(votes, asked[["user", "item"]], **constants)["score"]


def peer(algorithm, known, asked):
    from surprise import Dataset, Reader

    reader = Reader(rating_scale=(known["rating"].min(), known["rating"].max()))
    algorithm.fit(Dataset.load_from_df(known, reader).build_full_trainset())
    return [algorithm.predict(user, item).est for user, item in zip(asked["user"], asked["item"], strict=True)]


def tuning():
    for name, rows, fold in data_sets():
        known, asked, errors = rows[(fold != 0) & (fold != 5)], rows[fold == 5], {}
        print(f"Tuning on {name} ...", file=sys.stderr, flush=True)
        for values in itertools.product(*GRID.values()):
            errors[values] = rmse(ours(known, asked, **dict(zip(GRID, values, strict=True))), asked)
        table = pd.Series(errors, name="rmse").rename_axis(list(GRID)).sort_values().reset_index()
        print(f"{name}, validation\n{table.round(4).to_string(index=False, max_rows=10)}\n", flush=True)
        yield Ratio(f"{name}, validation RMSE: defaults / best", errors[DEFAULTS], min(errors.values()), "")


def accuracy():
    from surprise import SVD, KNNBaseline, SlopeOne

    peers = {"SlopeOne": SlopeOne(), "SVD": SVD(random_state=0), "KNNBaseline": KNNBaseline(verbose=False)}
    for name, rows, fold in data_sets():
        known, asked = rows[fold != 0], rows[fold == 0]
        seconds, predicted = best_of(1, f"rankopt on {name}", lambda known=known, asked=asked: ours(known, asked))
        error = rmse(predicted, asked)
        if name == "MovieLens":
            yield Ratio(f"{name}: RMSE", error, 1, "", at_most=TARGET_RMSE)
        for label, algorithm in peers.items():
            job = algorithm, known, asked
            peer_seconds, predicted = best_of(1, f"{label} on {name}", lambda job=job: peer(*job))
            # The constants were chosen on MovieLens. Elsewhere they should merely stay close to each peer.
            most = 1 if name == "MovieLens" else 1.02
            yield Ratio(f"{name}: RMSE / {label}'s", error, rmse(predicted, asked), "", at_most=most)
            print(f"{name}: {seconds:.2f} s, beside {peer_seconds:.2f} s for {label}", flush=True)


def many_votes(size):
    """100 votes a judge on 17,770 items, of which a few are popular."""
    random, judges = np.random.default_rng(0), size // 100
    item = np.sort((17_671 * random.random((judges, 100)) ** 3).astype(int), axis=1) + np.arange(100)
    score = random.integers(1, 6, item.size).astype(float)
    return pd.DataFrame({"judge": np.repeat(np.arange(judges), 100), "item": item.ravel(), "score": score})


def many_ratings(size):
    return rankopt.Ratings.from_frame(many_votes(size))


def first_ranking(votes):
    predictor = rankopt.Predictor(votes)
    predictor.ranking(0)
    return predictor


def speed():
    frame = many_votes(10_000_000)
    votes = rankopt.Ratings.from_frame(frame)
    mean = best_of(3, "a pandas group mean", lambda: frame.groupby("item")["score"].mean())[0]
    first, predictor = best_of(2, "the first ranking", lambda: first_ranking(votes))
    further = best_of(3, "a further ranking", lambda: predictor.ranking(1))[0]
    yield Ratio("10 million votes: first personal ranking / group mean", first, mean, at_most=15)
    yield Ratio("10 million votes: each further one / group mean", further, mean, at_most=2)
    peaks = [peak_megabytes(first_ranking, many_ratings, size) for size in (4_000_000, 1_000_000)]
    yield Ratio("peak memory: 4 million votes / 1 million", *peaks, "MB", at_most=4.4)


PARTS = {"tuning": tuning, "accuracy": accuracy, "speed": speed}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    sys.exit(report("Personal prediction", (ratio for part in parser.parse_args().only for ratio in PARTS[part]())))
