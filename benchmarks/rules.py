"""Kemeny under rules and a user's own row, on the reference instances.

Each objective and each rule is counted again here from the ballots and the order alone.
Needs RANKOPT_SHARED, the folder with reference/ and the data that it names.
"""

import argparse
import json
import os
import sys
from fractions import Fraction
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from harness import Ratio, best_of, report

import rankopt
from rankopt.models import Budget, Kemeny, Parity, Proportional

MIDDLING, LARGE = "preflib/00046-00000004.soc", "preflib/00041-00000001.soc"
PARITY = Fraction(1, 10)
TOP = 20
#: Budgets, as shares of what the top of the plain optimum costs.
BUDGETS = {"loose": 0.9, "tight": 0.4}
#: The places of a, b and c in the plain optimum, as shares of its length, for the row "a is before b or before c".
EITHER_OR = {"near": (0.5, 0.48, 0.46), "far": (0.95, 0.1, 0.03)}


def disagreement(data, order):
    """The judges' pairs that an order reverses. The ballots here are complete and have no ties."""
    ballots, place, total = data.to_ballots(), {item: k for k, item in enumerate(order)}, 0
    for ballot, count in zip(ballots.orders(), ballots.count, strict=True):
        places = np.array([place[item] for (item,) in ballot])
        total += count * np.triu(places[:, None] > places).sum()
    return total


def confirm(label, data, ranking, *, keeps_rules):
    if not keeps_rules:
        sys.exit(f"{label}: the order breaks a rule.")
    if (cost := disagreement(data, ranking.order)) != ranking.objective or ranking.bound > cost:
        sys.exit(f"{label}: {ranking.objective} with bound {ranking.bound} was reported, and a recount gives {cost}.")
    print(f"{label}: {ranking.status} {cost:.0f}, bound {ranking.bound:.0f}, in {ranking.seconds:.1f} s", flush=True)


def gap(label, ranking, percent):
    return Ratio(f"{label}: gap in %", 100 * (ranking.objective - ranking.bound), ranking.bound, "", at_most=percent)


def proportional(folder, options):
    for case in json.loads((folder / "reference/proportional.json").read_text()):
        data, group = rankopt.read(folder / "data" / case["file"]), case["group"]
        ranking = Kemeny(data, constraints=[Proportional(group)]).solve(time_limit=options.time_limit)
        size = len(ranking.order)
        held, due = np.isin(ranking.order, group).cumsum(), np.arange(1, size + 1) * len(group) // size
        confirm(label := f"Proportional, {size} items", data, ranking, keeps_rules=(held >= due).all())
        yield Ratio(f"{label}: ours / trial", ranking.objective, case["trial_cost"], "", at_most=1)
        yield gap(label, ranking, 1)


def share_spread(groups):
    """Given each place's group: the largest less the smallest share of its pairs with outsiders that a group wins."""
    shares = []
    for group in set(groups):
        inside, outside = np.flatnonzero(groups == group), np.flatnonzero(groups != group)
        shares.append(Fraction(int((inside[:, None] < outside).sum()), len(inside) * len(outside)))
    return max(shares) - min(shares)


def parity(folder, options):
    for row in pd.read_csv(folder / "reference/parity.csv").itertuples():
        data = rankopt.read(folder / "data" / row.file)
        table = pd.read_csv(folder / "data/parity/items.csv", index_col="item")
        table = table.loc[[int(item) for item in data.items]].set_axis(data.items)
        rules = [Parity(table[column], float(PARITY)) for column in table]
        ranking = Kemeny(data, constraints=rules).solve(time_limit=options.time_limit)
        spread = max(share_spread(table.loc[ranking.order, column].to_numpy()) for column in table)
        confirm(label := f"Parity, {Path(row.file).stem}", data, ranking, keeps_rules=spread <= PARITY)
        yield Ratio(f"{label}: ours / published", ranking.objective, row.published_with_parity, "", at_most=1)
        yield gap(label, ranking, 0.5)


def either_in_cvxpy(data, a, b, c):
    form = Kemeny(data).to_cvxpy(lazy=True)
    return form.extended({"either": form.before(a, b) + form.before(a, c) >= 1}).solve()


def either_in_pyomo(data, a, b, c):
    import pyomo.environ as pyo

    form = Kemeny(data).to_pyomo(lazy=True)
    form.problem.either = pyo.Constraint(expr=form.before(a, b) + form.before(a, c) >= 1)
    return form.extended().solve()


def either_or(folder, options):
    for file in (MIDDLING, LARGE):
        data = rankopt.read(folder / "data" / file)
        plain_seconds, plain = best_of(2, file, lambda data=data: Kemeny(data).solve())
        for distance, shares in EITHER_OR.items():
            a, b, c = items = [plain.order[int(share * len(plain.order))] for share in shares]
            locked = min(Kemeny(data, locks=[(a, below)]).solve().objective for below in (b, c))
            for language, solve in (("cvxpy", either_in_cvxpy), ("Pyomo", either_in_pyomo)):
                label = f"Either-or, {len(plain.order)} items, {distance}, {language}"
                seconds, ranking = best_of(1, label, partial(solve, data, *items))
                confirm(label, data, ranking, keeps_rules=ranking.ranks[a] < ranking.ranks[[b, c]].max())
                if (ranking.status, ranking.objective) != ("optimal", locked):
                    sys.exit(f"{label}: the better of the two locked solves reaches {locked}.")
                yield Ratio(f"{label} / (5 × plain + 5 s)", seconds, 5 * plain_seconds + 5, at_most=1)


def budget(folder, options):
    data = rankopt.read(folder / "data" / MIDDLING)
    cost = pd.Series(np.random.default_rng(0).integers(10, 101, len(data.items)), data.items)
    wished = cost[Kemeny(data).solve().order[:TOP]].sum()
    for name, share in BUDGETS.items():
        limit = int(share * wished)
        ranking = Kemeny(data, constraints=[Budget(cost, TOP, limit)]).solve(time_limit=options.time_limit)
        confirm(label := f"Budget, {name}", data, ranking, keeps_rules=cost[ranking.order[:TOP]].sum() <= limit)
        yield gap(label, ranking, 0.5)


PARTS = {"proportional": proportional, "parity": parity, "either-or": either_or, "budget": budget}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--time-limit", type=float, default=60, help="for each solve under rules")
    options = parser.parse_args()
    if "RANKOPT_SHARED" not in os.environ:
        print("Rules are skipped: RANKOPT_SHARED does not name the folder of reference instances.")
        sys.exit()
    folder = Path(os.environ["RANKOPT_SHARED"])
    sys.exit(report("Rules", (ratio for part in options.only for ratio in PARTS[part](folder, options))))
