"""Gaussian elimination on a network, which loses no digits however far the weights are spread.

Taking out a node k joins each two of its neighbours i and j by an edge of weight w_ki w_kj / Σ w_k, whose target is
that of the path through k. Weights are only ever added, and targets only averaged, so nothing cancels: the idea of
Grassmann, Taksar and Heyman (1985). The matrices hold each edge's weight, and its *force*, weight × target.
"""

import numpy as np
from scipy.sparse import csr_array, diags_array

from rankopt.arrays import Floats, Mask, Sparse
from rankopt.progress import progress
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.quadratic.network import Network

#: Nodes go in rounds while the network is sparse. What is then left is held in full, up to this size.
MOST_DENSE = 5_000
FEW_NODES, DENSE_SHARE, MOST_ENTRIES = 100, 0.05, 10_000_000


class OutOfReachError(Exception):
    """The time is up, or the network fills in past what can be held."""


def eliminated(network: Network, budget: TimeBudget) -> Floats:
    """A minimum, over all nodes and then the ground, with some node of each connected part at 0."""
    size, is_edge = network.size + 1, network.first != network.second
    ends = network.first[is_edge].astype(np.int32), network.second[is_edge].astype(np.int32)
    weight = csr_array((network.weight[is_edge], ends), shape=(size, size))
    force = csr_array(((network.weight * network.target)[is_edge], ends), shape=(size, size))
    weight, force = csr_array(weight + weight.T), csr_array(force - force.T)

    rounds, rng = [], np.random.default_rng(0)
    while (left := weight.shape[0]) > FEW_NODES and weight.nnz < min(DENSE_SHARE * left**2, MOST_ENTRIES):
        _go_on(left, budget)
        goes = _apart_and_lightly_linked(weight, rng)
        links, pulls = weight[goes][:, ~goes], force[goes][:, ~goes]
        total = links.sum(axis=1)
        by_total = diags_array(1 / np.where(total > 0, total, 1))
        shares = csr_array(by_total @ links)
        rounds.append((goes, shares, by_total @ pulls.sum(axis=1)))
        through = shares.T @ pulls
        weight = _off_diagonal(weight[~goes][:, ~goes] + shares.T @ links)
        force = csr_array(force[~goes][:, ~goes] + (through - through.T))
    if left > MOST_DENSE:
        raise OutOfReachError

    x = _dense(weight.toarray(), force.toarray(), budget)
    for goes, shares, lead in reversed(rounds):
        rest, x = x, np.zeros(len(goes))
        x[~goes], x[goes] = rest, shares @ rest + lead
    return x


def _dense(weight: Floats, force: Floats, budget: TimeBudget) -> Floats:
    """In Crout's order: at its turn, a node's row collects what each earlier node left to it."""
    size = len(weight)
    total, x = np.ones(size), np.zeros(size)
    for k in range(size):
        _go_on(size - k, budget)
        later, share, lead = slice(k + 1, size), weight[:k, k] / total[:k], force[:k, k] / total[:k]
        weight[k, later] += share @ weight[:k, later]
        force[k, later] += share @ force[:k, later] - lead @ weight[:k, later]
        total[k] = weight[k, later].sum() or 1
    for k in reversed(range(size)):
        x[k] = (weight[k, k + 1 :] @ x[k + 1 :] + force[k, k + 1 :].sum()) / total[k]
    return x


def _apart_and_lightly_linked(weight: Sparse, rng: np.random.Generator) -> Mask:
    """Nodes with few neighbours, of which no two are neighbours, so that they can go together."""
    degree, edges = np.diff(weight.indptr), weight.tocoo()
    priority = degree + rng.random(len(degree))
    goes = degree <= np.quantile(degree, 0.3)
    goes[edges.row[priority[edges.col] < priority[edges.row]]] = False
    return np.asarray(goes)


def _off_diagonal(matrix: Sparse) -> Sparse:
    entries = matrix.tocoo()
    kept = entries.row != entries.col
    return csr_array((entries.data[kept], (entries.row[kept], entries.col[kept])), shape=matrix.shape)


def _go_on(left: int, budget: TimeBudget) -> None:
    if not budget.seconds_left:
        raise OutOfReachError
    if left > FEW_NODES:
        progress.info("Eliminating: %d items left", left)
