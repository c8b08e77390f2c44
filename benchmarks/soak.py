"""The three main models on many small instances with weights from 1e-8 to 1e8, against exact answers.

The instances and the exact answers are those of tests/support/soak.py.
"""

import argparse
import sys
import warnings
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from harness import Ratio, report

sys.path.insert(0, str(Path(__file__).parent.parent / "tests/support"))
from soak import MODELS


def outcome(case):
    method, seed = case
    warnings.simplefilter("error", RuntimeWarning)
    try:
        return MODELS[method](seed)
    except Exception as error:
        print(f"{method}, seed {seed}: {error!r}", flush=True)
        return "fault"


def soak(options):
    with ProcessPoolExecutor(options.jobs) as pool:
        for method in options.only:
            seeds, counts = range(options.first, options.first - options.count // -len(options.only)), Counter()
            for done, found in enumerate(pool.map(outcome, ((method, seed) for seed in seeds), chunksize=50), start=1):
                counts[found] += 1
                if done % 2000 == 0 or done == len(seeds):
                    print(f"{method}: {done:,} of {len(seeds):,}: {dict(counts)}", flush=True)
            yield Ratio(f"{method}: false claims and tracebacks", counts["fault"], len(seeds), "", at_most=0)
            feasible = len(seeds) - counts["infeasible"]
            yield Ratio(f"{method}: % optimal, of the feasible", 100 * counts["optimal"], feasible, "", at_least=99)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--count", type=int, default=100_000, help="instances in all")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--jobs", type=int, help="processes; by default one for each core")
    sys.exit(report("Soak", soak(parser.parse_args())))
