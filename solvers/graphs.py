"""Small questions about graphs given as lists of edges."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, shortest_path

from rankopt.arrays import Codes, Sparse


def adjacency(size: int, tails: Codes, heads: Codes) -> Sparse:
    """The matrix that counts the edges from each node to each other."""
    return csr_array((np.ones(len(tails)), (tails.astype(np.int32), heads.astype(np.int32))), shape=(size, size))


def components(size: int, tails: Codes, heads: Codes, *, strong: bool = False) -> Codes:
    """Number the connected, or strongly connected, components from 0."""
    return connected_components(adjacency(size, tails, heads), connection="strong" if strong else "weak")[1]


def path(size: int, tails: Codes, heads: Codes, source: int, target: int) -> list[int]:
    """The nodes of a path with the fewest edges, both ends included. There must be one."""
    _, before = shortest_path(adjacency(size, tails, heads), unweighted=True, indices=source, return_predecessors=True)
    nodes = [target]
    while nodes[-1] != source:
        nodes.append(int(before.ravel()[nodes[-1]]))
    return nodes[::-1]


def depths(size: int, tails: Codes, heads: Codes) -> Codes:
    """The most edges on a path into each node, with each cycle counted as one node."""
    component = components(size, tails, heads, strong=True)
    between = component[tails] != component[heads]
    graph = adjacency(size, component[tails[between]], component[heads[between]])
    starts, successors = graph.indptr.tolist(), graph.indices.tolist()
    waiting = np.bincount(graph.indices, minlength=size)
    ready = np.flatnonzero((waiting == 0) & (np.diff(graph.indptr) > 0)).tolist()
    depth, left = [0] * size, waiting.tolist()
    for node in ready:
        for successor in successors[starts[node] : starts[node + 1]]:
            depth[successor] = max(depth[successor], depth[node] + 1)
            left[successor] -= 1
            if not left[successor]:
                ready.append(successor)
    return np.array(depth)[component]
