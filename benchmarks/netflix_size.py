"""Close Rankings on as many votes as the Netflix prize had, from a DataFrame and from a Parquet file.

Each measurement is made in a fresh process, whose peak is the most memory that it ever held, the frame included.
"""

import argparse
import multiprocessing
import resource
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from time import perf_counter, process_time

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
from close_rankings import group_mean
from harness import Ratio, best_of, report
from pyarrow import parquet

import rankopt

COLUMNS = ("judge", "item", "score")


def write_votes(folder, n_votes, n_judges, n_items):
    """Stars in shuffled rows, with log-normal popularity and activity; as a Parquet file and as plain arrays."""
    rng, parts = np.random.default_rng(0), []
    popularity, quality = np.cumsum(rng.lognormal(0, 1.5, n_items)), rng.normal(3.5, 0.5, n_items)
    blocks = np.array_split(np.arange(n_judges), 50)
    for judges, size in zip(blocks, np.diff(np.linspace(0, n_votes, 51).astype(int)), strict=True):
        activity, cells = rng.lognormal(0, 1, len(judges)), np.empty(0, dtype=np.int64)
        while len(cells) < size:
            judge = rng.choice(judges, size * 2 // 3, p=activity / activity.sum())
            item = np.searchsorted(popularity, rng.random(len(judge)) * popularity[-1])
            cells = pd.unique(np.r_[cells, judge * n_items + item])
        parts.append(cells[:size])
    cells = np.concatenate(parts)
    rng.shuffle(cells)
    judge, item = np.divmod(cells, n_items)
    opinion = quality[item] + rng.normal(0, 0.4, n_judges)[judge] + rng.normal(0, 0.9, n_votes)
    columns = dict(zip(COLUMNS, (judge, item, opinion.round().clip(1, 5)), strict=True))
    for name, values in columns.items():
        np.save(folder / name, values)
    parquet.write_table(pa.table(columns), folder / "votes.parquet")


def from_frame(folder):
    """Seconds for ours, on the clock and on all cores together; our peak; and seconds for the group mean."""
    frame, busy = pd.DataFrame({name: np.load(folder / f"{name}.npy") for name in COLUMNS}, copy=False), []

    def ranked():
        started, ranking = process_time(), rankopt.rank(frame)
        busy.append(process_time() - started)
        return ranking

    seconds, ranking = best_of(3, "Close Rankings", ranked)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    if ranking.status != "optimal":
        sys.exit(f"Close Rankings ended as {ranking.status}")
    return seconds, min(busy), peak, best_of(3, "the group mean", lambda: group_mean(frame))[0], ranking.scores


def from_parquet(folder):
    """Seconds and peak for the whole command."""
    command = [sys.executable, "-m", "rankopt", "rank", folder / "votes.parquet", "-o", folder / "ranking.json"]
    started = perf_counter()
    subprocess.run(command, check=True)
    return perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e9


def apart(work, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as child:
        return child.submit(work, *arguments).result()


def ratios(folder):
    seconds, busy, peak, mean_seconds, scores = apart(from_frame, folder)
    yield Ratio("From a DataFrame / a pandas group mean", seconds, mean_seconds, at_most=5)
    yield Ratio(f"The same in processor time, over {psutil.cpu_count()} cores", busy, mean_seconds)
    yield Ratio("Peak memory with the frame / 8 GB", peak, 8, "GB", at_most=1)
    seconds, peak = apart(from_parquet, folder)
    if (rankopt.read_ranking(folder / "ranking.json").scores.rename(int) - scores).abs().max() > 1e-9:
        sys.exit("The file and the frame give different scores")
    reading, _ = best_of(1, "pandas.read_parquet", lambda: len(group_mean(pd.read_parquet(folder / "votes.parquet"))))
    yield Ratio("rankopt rank votes.parquet / read_parquet and a group mean", seconds, reading)
    yield Ratio("Its peak memory / 8 GB", peak, 8, "GB", at_most=1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--votes", type=int, default=100_000_000)
    parser.add_argument("--judges", type=int, default=480_189)
    parser.add_argument("--items", type=int, default=17_770)
    parser.add_argument("--keep", type=Path, help="a folder in which the votes are kept between runs")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.keep or Path(scratch)
        if not (folder / "votes.parquet").exists():
            print("Making the votes ...", file=sys.stderr)
            apart(write_votes, folder, arguments.votes, arguments.judges, arguments.items)
        return report(f"{arguments.votes:,} votes", ratios(folder))


if __name__ == "__main__":
    sys.exit(main())
