"""How long each route through another's solver goes on past its time limit, and past Ctrl-C.

Each gets an input that is too large for it. Give words to run only the routes whose names hold them all.
"""

import math
import signal
import sys
import threading
from functools import cache
from time import perf_counter

import numpy as np
from harness import Ratio, report

from rankopt.errors import SolverError
from rankopt.instances import Comparisons
from rankopt.instances.generators import noisy_ballots, rating_panel, tournament
from rankopt.models import AliCookKress, BradleyTerry, CloseRankings, Footrule, Kemeny, Parity
from rankopt.solvers.child import end_idle_children

#: In seconds: the time limit, and when Ctrl-C comes in a run that has none to speak of.
LIMIT = 3.0


@cache
def panel(items, judges):
    return rating_panel(items, judges, 5)[0]


@cache
def close_rankings(items=20_000):
    return CloseRankings(panel(items, items))


def extended_close_rankings():
    form = close_rankings().to_cvxpy()
    return form.extended({"lead": form[0] >= form[1] + 1})


def ali_cook_kress(items):
    return AliCookKress(panel(items, items))


def extended_ali_cook_kress():
    form = ali_cook_kress(20_000).to_cvxpy()
    return form.extended({"lead": form[0] >= form[1] + 1})


def kemeny(items):
    return Kemeny(
        Comparisons.from_matrix(np.random.default_rng(0).integers(0, 100, (items, items)) * (1 - np.eye(items)))
    )


def footrule(items, is_fair=False):
    rules = [Parity({item: item % 3 for item in range(items)}, 0.01)] if is_fair else []
    return Footrule(noisy_ballots(items, 20)[0], constraints=rules)


ROUTES = [
    ("Close Rankings, 20,000 items", close_rankings, "native/newton cvxpy/clarabel"),
    # HiGHS gives up at once on a QP with over 4,000 free directions.
    ("Close Rankings, 3,900", lambda: close_rankings(3_900), "highspy/highs pyomo/highs"),
    ("Extended Close Rankings, 20,000", extended_close_rankings, "cvxpy/clarabel"),
    ("Ali-Cook-Kress, 20,000", lambda: ali_cook_kress(20_000), "highspy/highs"),
    ("Ali-Cook-Kress, 4,900", lambda: ali_cook_kress(4_900), "cvxpy/highs pyomo/highs"),
    ("Extended Ali-Cook-Kress, 20,000", extended_ali_cook_kress, "highspy/highs"),
    ("Kemeny, 120", lambda: kemeny(120), "cvxpy/highs pyomo/highs"),
    ("Kemeny, 35", lambda: kemeny(35), "cvxpy/highs cvxpy/scip pyomo/cbc pyomo/glpk"),
    ("Footrule, 500", lambda: footrule(500), "cvxpy/highs pyomo/highs"),
    ("Footrule with parity, 300", lambda: footrule(300, is_fair=True), "highspy/highs"),
    ("Bradley-Terry, 10,000", lambda: BradleyTerry(tournament(10_000, 100_000)[0], prior=1), "cvxpy/clarabel"),
]


def seconds_until_it_ends(model, backend, solver, time_limit):
    """Infinite if the route finishes, since that would measure nothing."""
    end_idle_children()  # each run pays for the start of its child
    started = perf_counter()
    try:
        if model.solve(backend, solver, time_limit).status == "optimal":
            return math.inf
    except SolverError as error:
        if "time" not in str(error):
            raise
    except KeyboardInterrupt:
        pass
    return perf_counter() - started


def ratios(words):
    for title, build, routes in ROUTES:
        for route in routes.split():
            if not all(word in f"{title} {route}" for word in words):
                continue
            model, (backend, solver) = build(), route.split("/")
            if solver not in model.solvers(backend):
                print(f"Skipping {route}, which is not installed.", file=sys.stderr)
                continue
            print(f"Timing {title} by {route} ...", file=sys.stderr, flush=True)
            getattr(model, "prepare", list)()
            overrun = seconds_until_it_ends(model, backend, solver, LIMIT) - LIMIT
            yield Ratio(f"{title}, {route}: past the limit / allowed", max(overrun, 0), 0.1 * LIMIT + 2, at_most=1)
            ctrl_c = threading.Timer(LIMIT, signal.raise_signal, [signal.SIGINT])
            ctrl_c.start()
            overrun = seconds_until_it_ends(model, backend, solver, 60) - LIMIT
            ctrl_c.cancel()
            yield Ratio(f"{title}, {route}: past Ctrl-C / allowed", max(overrun, 0), 2, at_most=1)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell has background jobs ignore it
    sys.exit(report(f"Overruns of a limit of {LIMIT:g} s", ratios(sys.argv[1:])))
