"""Kemeny where a proof is hard or out of reach: published records, and feedback arc sets beside igraph.

Every objective is counted again from the file. Needs RANKOPT_SHARED, the folder with reference/xlolib.csv,
hard-small.csv, feedback-arcs.csv and the data that they name.
"""

import argparse
import gzip
import json
import multiprocessing
import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from harness import Ratio, report, timed_within

import rankopt
from rankopt.models import Kemeny
from rankopt.solvers.ordering import memetic
from rankopt.solvers.ordering.lookahead import tree

#: By the number of items, the mean shortfall that is allowed, in percent.
TARGETS = {150: 0.01, 250: 0.05, 500: 0.15, 750: 0.15}


def solved_matrix(path, row, time_limit):
    """The ranking of a LOLIB matrix, and the sum above the diagonal in its order. An order past the record is kept."""
    data = rankopt.read(path, layout="lolib")
    ranking = Kemeny(data, top=0).solve(time_limit=time_limit)
    text = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    matrix = np.array(text.split()[-(row.items**2) :], dtype=float).reshape(row.items, row.items)
    order = data.items.get_indexer(ranking.order)
    value = np.triu(matrix[np.ix_(order, order)], 1).sum()
    shift = -(matrix - np.diag(matrix.diagonal())).clip(max=0).sum()  # negative weights count for the opposite pair
    if value + shift != ranking.objective or ranking.bound - shift < row.record:
        sys.exit(f"{row.file}: the order gives {value}, beside {ranking.objective} and the bound {ranking.bound}.")
    if value > row.record:
        Path(f"{path.stem}-{value:.0f}.json").write_text(json.dumps(order.tolist()))
    return ranking, value


def xlolib(folder, table, options):
    shortfalls = {}
    for row in table.itertuples():
        ranking, value = solved_matrix(folder / "data" / row.file, row, options.time_limit)
        shorts = 100 * (1 - np.array([value, row.ilsr, row.cd_rvns, row.ma_edm_mean]) / row.record)
        shortfalls.setdefault(row.items, []).append(shorts)
        print(f"{row.file}: {value:.0f}, {shorts[0]:.4f}% short, bound {ranking.bound:.0f}", flush=True)
    for items, rows in shortfalls.items():
        ours, *others = np.mean(rows, axis=0)
        print(f"{items} items: ours {ours:.4f}%; ILSr, CD-RVNS and MA-EDM {np.round(others, 4)}")
        yield Ratio(f"{items} items: percent short / allowed", ours, TARGETS[items], "", at_most=1)


def hard_small(folder, table, options):
    for row in table.itertuples():
        _, value = solved_matrix(folder / "data" / row.file, row, 1)
        yield Ratio(f"{row.file}: ours in 1 s / the record", value, row.record, "", at_least=1)
        if options.time_limit > 1:
            ranking, _ = solved_matrix(folder / "data" / row.file, row, options.time_limit)
            print(f"{row.file}: {ranking.status} in {ranking.seconds:.1f} s, bound {ranking.bound:.0f}", flush=True)


def by_igraph(arcs):
    import igraph

    yield
    yield len(igraph.Graph.TupleList(arcs, directed=True).feedback_arc_set(method="ip_cg"))


def feedback_arcs(folder, table, options):
    proven, graphs = 0, {}
    for row in table.itertuples():
        path = folder / "data" / row.file
        arcs = list(pd.read_csv(path, dtype=str).itertuples(index=False, name=None))
        ranking = Kemeny(rankopt.read(path), top=0).solve(time_limit=options.time_limit)
        place = {str(item): k for k, item in enumerate(ranking.order)}
        backward = sum(place[winner] > place[loser] for winner, loser in arcs)
        if backward != ranking.objective or not ranking.bound <= row.optimum <= backward:
            sys.exit(f"{row.file}: {backward} arcs point back, beside {ranking.objective} and bound {ranking.bound}.")
        proven += ranking.status == "optimal"
        graphs[row.file] = arcs
        print(f"{row.file}: {backward}, bound {ranking.bound:.0f}, in {ranking.seconds:.1f} s", flush=True)
    for name, arcs in graphs.items() if options.patience else ():
        seconds, found = timed_within(options.patience, by_igraph, arcs)
        said = f"over {options.patience} s" if found is None else f"{found} in {seconds:.1f} s"
        print(f"{name}: igraph {said}", flush=True)
    yield Ratio("Feedback arc sets proven / all", proven, len(table), "", at_least=1)


PARTS = {"xlolib": xlolib, "hard-small": hard_small, "feedback-arcs": feedback_arcs}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--match", default="", help="a pattern that the file's name must hold")
    parser.add_argument("--time-limit", type=float, default=60)
    parser.add_argument("--patience", type=float, default=60, help="the seconds that igraph gets; 0 leaves it out")
    options = parser.parse_args()
    if "RANKOPT_SHARED" not in os.environ:
        print("Linear ordering is skipped: RANKOPT_SHARED does not name the folder of reference instances.")
        sys.exit()
    folder = Path(os.environ["RANKOPT_SHARED"])
    multiprocessing.set_forkserver_preload(["__main__", "igraph"])
    memetic.warm_up()
    tree.warm_up()

    def ratios():
        for part in options.only:
            table = pd.read_csv(folder / f"reference/{part}.csv")
            yield from PARTS[part](folder, table[table["file"].str.contains(options.match)], options)

    sys.exit(report("Linear ordering", ratios()))
