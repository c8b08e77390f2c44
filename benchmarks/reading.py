"""Reading a large CSV file into checked, sorted Ratings, beside pandas reading it into a plain frame."""

import argparse
import sys
import tempfile
from pathlib import Path

import pandas as pd
from close_rankings import make_votes
from harness import Ratio, best_of, report

import rankopt


def ratios(n_votes, repeats):
    frame = make_votes(n_votes, 17_770)
    named = frame.assign(judge="user" + frame["judge"].astype(str), item="film " + frame["item"].astype(str))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "votes.csv"
        for name, table in [("integer ids", frame), ("text labels", named)]:
            table.to_csv(path, index=False)
            ours, votes = best_of(repeats, f"rankopt, {name}", lambda: rankopt.read(path))
            theirs, plain = best_of(repeats, f"pandas, {name}", lambda: pd.read_csv(path))
            assert (len(votes), votes.score.sum()) == (len(plain), plain["score"].sum())
            yield Ratio(f"Ours / pandas.read_csv, {name}", ours, theirs, at_most=2)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--votes", type=int, default=10_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    size = parser.parse_args()
    sys.exit(report("Reading", ratios(size.votes, size.repeats)))
