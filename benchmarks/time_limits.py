"""How far each native route and each command passes its time limit, and how soon it ends after Ctrl-C.

Each runs on an input that is too large for it, where there is one that it does not refuse. The targets are 10% and 2 s
past the limit, and 2 s after Ctrl-C. Further words choose the cases: ``time_limits.py thurstone report``.
It needs a system that forks. numba compiles first, untimed, since a time limit does not stop that.
"""

import argparse
import multiprocessing
import os
import signal
import sys
import tempfile
import traceback
from functools import cache
from importlib import import_module
from pathlib import Path
from time import perf_counter

import numpy as np
import pandas as pd

import rankopt
from rankopt.errors import RankoptError
from rankopt.instances.generators import noisy_ballots, rating_panel, tournament
from rankopt.methods import METHODS

#: A case is killed this long after it has missed its target.
PATIENCE = 2.0


def chain(items):
    """Each judge rates three neighbours, so that iterative methods converge slowly."""
    judge = np.repeat(np.arange(2 * items), 3)
    item = (judge // 2 + np.tile(np.arange(3), 2 * items)) % items
    score = np.random.default_rng(0).integers(1, 11, len(judge))
    return rankopt.read(pd.DataFrame({"judge": judge, "item": item, "score": score}))


def ratios(items):
    noise = np.triu(np.random.default_rng(0).normal(size=(items, items)), 1)
    return rankopt.Comparisons.from_ratios(np.exp(noise - noise.T))


INPUTS = {
    "chain": lambda: chain(100_000),
    "short chain": lambda: chain(5_000),
    "ratings": lambda: rating_panel(5_000, 20_000, 50).data,
    "long ratings": lambda: rating_panel(5_000, 600, 400).data,
    "panel": lambda: rating_panel(1_000, 250, 200).data,
    "games": lambda: tournament(100_000, 1_000_000, results="draws").data,
    "wins": lambda: tournament(100_000, 1_000_000).data,
    "margins": lambda: tournament(100_000, 1_000_000, results="margins").data,
    "league": lambda: tournament(5_000, 1_000_000).data,
    "few ratios": lambda: ratios(100),
    "60 items": lambda: noisy_ballots(60, 200, noise=10).data,
    "ratios": lambda: ratios(600),
    "wide": lambda: noisy_ballots(4_000, 300, noise=10).data,
    "ballots": lambda: noisy_ballots(150, 200, noise=10).data,
    "many ballots": lambda: noisy_ballots(40, 20_000, noise=3).data,
    "partial": lambda: noisy_ballots(500, 50_000, length=10).data,
    **{f"{size} items": lambda size=size: noisy_ballots(size, 5_000, noise=5).data for size in (8, 10, 12, 16)},
}
#: By method, or by method and solver.
INPUT_OF = {
    **dict.fromkeys(["close-rankings", "pagerank"], "chain"),
    **dict.fromkeys(["close-rankings/newton", "close-rankings/elimination"], "short chain"),
    **dict.fromkeys(["average", "borda"], "ratings"),
    **dict.fromkeys(["ali-cook-kress"], "long ratings"),
    **dict.fromkeys(["massey"], "margins"),
    **dict.fromkeys(["keener"], "league"),
    **dict.fromkeys(["ratio-least-squares"], "few ratios"),
    **dict.fromkeys(["generalized-mallows/a-star"], "60 items"),
    **dict.fromkeys(["davidson", "rao-kupper", "gaussian-skill"], "games"),
    **dict.fromkeys(["bradley-terry"], "wins"),
    **dict.fromkeys(["eigenvector", "log-least-squares"], "ratios"),
    **dict.fromkeys(["kemeny", "footrule", "copeland", "mallows"], "wide"),
    **dict.fromkeys(["thurstone", "plackett-luce-mixture", "mallows-mixture", "riffle/triplets"], "many ballots"),
    **dict.fromkeys(["mallows-kernel", "triangular-kernel"], "many ballots"),
    **dict.fromkeys(["plackett-luce", "bayesian-plackett-luce", "thurstone/limited"], "partial"),
    **dict.fromkeys(["generalized-mallows", "multistage", "infinite-mallows"], "ballots"),
    **dict.fromkeys(["generalized-mallows/exhaustive", "multistage/exhaustive"], "10 items"),
    **dict.fromkeys(["diffusion-kernel"], "8 items"),
    **dict.fromkeys(["babington-smith", "max-entropy", "mallows-bradley-terry"], "16 items"),
    **dict.fromkeys(["riffle"], "12 items"),
}
COMMANDS = [
    ("ballots", "rank"),
    ("ballots", "rank --by panel"),
    ("ballots", "rank --intervals"),
    ("panel", "rank --intervals --samples 100000"),
    ("ballots", "compare"),
    ("ballots", "check"),
    ("ballots", "explain 7 --top 1"),
    ("panel", "explain 7 --top 1 --normalize"),
    ("ballots", "judges --top 5"),
    ("panel", "judges --top 5"),
    ("ballots", "diagnose --top 5"),
    ("ballots", "report --top 5 -o page.html"),
    ("panel", "report --top 5 -o page.html"),
    ("ballots", "fit --model thurstone"),
    ("ballots", "fit --model mallows --model plackett-luce"),
]


@cache
def data_of(name):
    return INPUTS[name]()


def routes():
    """Each native route's name, and a function from a time limit to how it ended."""
    for method, model in METHODS.items():
        solvers = model.routes.get("native", ())
        # Models that derive from Close Rankings run its very solvers.
        for solver in solvers[:1] if method in ("massey", "log-least-squares") else solvers:
            if (name := f"{method}/{solver}") == "riffle/counting":  # one pass, for a hierarchy that is given
                continue

            def prepared(method=method, solver=solver, name=name):
                data = data_of(INPUT_OF.get(name) or INPUT_OF.get(method, "ratings"))
                return lambda limit: rankopt.rank(data, method, solver=solver, time_limit=limit).status

            yield name, prepared


def commands(folder):
    """The same for each command. Python's own start, with its imports, is not timed."""
    from rankopt.cli import main

    for source, words in COMMANDS:

        def prepared(source=source, words=words):
            frame = data_of(source).to_frame()
            frame = frame[["judge", "item", "rank" if "rank" in frame else "score"]]
            frame = frame.assign(panel=frame["judge"] % 5) if "--by" in words else frame
            frame.to_csv(folder / "votes.csv", index=False)
            command, *rest = words.split()

            def work(limit):
                os.chdir(folder)
                sys.stdout = sys.stderr = open(os.devnull, "w")  # noqa: SIM115
                limited = [] if limit is None else ["--time-limit", str(limit)]
                return f"exit {main([command, 'votes.csv', *rest, *limited])}"

            return work

        yield f"rankopt {words} ({source})", prepared


def in_child(work, limit, seconds, pipe):
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # A case that misses its target shows where it was.
    signal.signal(signal.SIGALRM, lambda _, frame: traceback.print_stack(frame, 8, sys.__stderr__))
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        pipe.send(work(limit))
    except (RankoptError, KeyboardInterrupt) as error:
        pipe.send(f"{type(error).__name__} {error}"[:70])


def overrun(work, seconds, *, by_ctrl_c):
    """The seconds past the limit or Ctrl-C, negative if the work ended sooner; the target; and how it ended."""
    context, target = multiprocessing.get_context("fork"), 2.0 if by_ctrl_c else 2 + seconds / 10
    ours, theirs = context.Pipe()
    child = context.Process(target=in_child, args=(work, None if by_ctrl_c else seconds, seconds + target, theirs))
    started = perf_counter()
    child.start()
    if not ours.poll(seconds) and by_ctrl_c:
        os.kill(child.pid, signal.SIGINT)
    ended = ours.recv() if ours.poll(target + PATIENCE) else "killed"
    past = perf_counter() - started - seconds
    child.kill()
    child.join()
    return past, target, ended


def warm_up():
    """Fill numba's cache."""
    ballots = noisy_ballots(6, 30).data
    for method in ("thurstone", "multistage", "generalized-mallows", "mallows-mixture"):
        rankopt.rank(ballots, method)
    rankopt.rank(tournament(100, 200_000).data, "gaussian-skill")
    import_module("rankopt.solvers.ordering.memetic").warm_up()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--seconds", type=float, default=1.5, help="the limit, and when Ctrl-C comes")
    parser.add_argument("--only", choices=["limit", "ctrl-c"])
    asked, missed = parser.parse_args(), 0
    for module in ("numba", "scipy.optimize", "scipy.stats", "rankopt.cli.app"):
        import_module(module)
    warming = multiprocessing.get_context("fork").Process(target=warm_up)
    warming.start()
    warming.join()
    with tempfile.TemporaryDirectory() as folder:
        for name, prepared in [*routes(), *commands(Path(folder))]:
            if asked.words and not any(word in name for word in asked.words):
                continue
            work = prepared()
            for stop in [asked.only] if asked.only else ["limit", "ctrl-c"]:
                past, target, ended = overrun(work, asked.seconds, by_ctrl_c=stop == "ctrl-c")
                missed += past > target
                verdict = "MISSED" if past > target else "early" if past < 0 else "met"
                print(f"{name:60} {stop:6} {past:+6.2f} s  {verdict:6}  {ended}", flush=True)
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main())
