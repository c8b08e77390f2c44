"""Balancing a flow along the heaviest spanning tree, with sums that round nothing.

Beside heavy flows, a light one is lost in any floating-point sum. But the cut below an edge of this tree holds no
heavier edge, so once the flows within each side have cancelled exactly, what is left is in that edge's own scale.
"""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order, minimum_spanning_tree

from rankopt.arrays import Codes, Floats
from rankopt.solvers import graphs


def heaviest_forest(size: int, first: Codes, second: Codes, weight: Floats) -> Codes:
    """The edges of a spanning forest of the greatest weight."""
    by_weight = np.argsort(-weight, kind="stable")
    low, high = np.minimum(first, second)[by_weight], np.maximum(first, second)[by_weight]
    place = np.unique(low.astype(np.int64) * size + high, return_index=True)[1]  # the heaviest of parallel edges
    place = place[low[place] != high[place]]
    graph = csr_array((place + 1.0, (low[place].astype(np.int32), high[place].astype(np.int32))), shape=(size, size))
    return np.asarray(by_weight[minimum_spanning_tree(graph).data.astype(np.int64) - 1])


def balancing_flow(size: int, first: Codes, second: Codes, weight: Floats, flow: Floats) -> Floats:
    """By edge: what to add to the flow, on the heaviest forest alone, for it to balance at every node."""
    added, moving = np.zeros(len(flow)), np.flatnonzero(flow)
    if not len(moving):
        return added
    # Python's integers have no limit, so each flow becomes a whole number of the smallest one's last bit.
    fraction, exponent = np.frexp(flow[moving])
    least = min(int(exponent.min()), 0)
    whole = (fraction * 2.0**53).astype(np.int64).astype(object) << (exponent - least).astype(object)
    net = np.zeros(size + 1, dtype=object)
    np.add.at(net, first[moving], whole)
    np.subtract.at(net, second[moving], whole)

    forest = heaviest_forest(size, first, second, weight)
    one, other = first[forest], second[forest]
    roots = np.unique(graphs.components(size, one, other), return_index=True)[1]
    rooted = graphs.adjacency(size + 1, np.r_[one, np.full(len(roots), size)], np.r_[other, roots])
    order, parent = breadth_first_order(rooted, size, directed=False)
    for node in order[:0:-1].tolist():
        net[parent[node]] += net[node]
    added[forest] = np.where(parent[one] == other, -net[one], net[other]) / (1 << (53 - least))
    return added
