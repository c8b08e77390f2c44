"""Steps of a Bayesian filter on Fourier coefficients. None lists the permutations, so a few low bands go far.

Each takes the coefficients of every partition up to some band, and returns the same partitions.
"""

from collections.abc import Iterable

import numpy as np

from rankopt.arrays import Codes, Floats
from rankopt.solvers.permutations.fourier import Coefficients
from rankopt.solvers.permutations.listing import inverse
from rankopt.solvers.permutations.young import branches, contents, dimension, sending_last_to, times

MAX_SWEEPS = 1_000


def convolved(coefficients: Coefficients, moves: Iterable[tuple[Codes, float]]) -> Coefficients:
    """Those of σ∘π, where π is one of the moves, by its chance."""
    undone = [(inverse(move), chance) for move, chance in moves]
    return {
        shape: sum((chance * times(shape, move, matrix.T).T for move, chance in undone), np.zeros(matrix.shape))
        for shape, matrix in coefficients.items()
    }


def shuffled(coefficients: Coefficients, places: Codes, n: int) -> Coefficients:
    """Those of σ∘π, where π is any permutation of these places, all equally likely.

    Shuffling the first k places keeps the columns whose tableaux have the first k numbers in the top row, and clears
    the others. So the places are brought to the front, and back.
    """
    front, last = np.append(np.sort(places), np.setdiff1d(np.arange(n), places)), len(places) - 1
    return {
        shape: times(shape, front, (contents(shape)[:, [last]] == last) * times(shape, inverse(front), matrix.T)).T
        for shape, matrix in coefficients.items()
    }


def weighted(coefficients: Coefficients, place: int, likelihood: Floats) -> Coefficients:
    """Those of f(σ) · likelihood[σ(place)]. Each band of the result rests on f's bands up to one higher.

    The permutations with σ(place) = i are a copy of those of n − 1 things. f is cut down to that copy, by gathering the
    diagonal blocks of its coefficients, and the blocks are laid out again as a function that is zero elsewhere.
    """
    n = len(likelihood)
    to_place = sending_last_to(place, n)
    turned = convolved(coefficients, [(to_place, 1.0)])
    levels, counts = np.unique(likelihood, return_counts=True)
    usual = levels[counts.argmax()]  # only the values that differ from it cost anything
    result = {shape: usual * matrix for shape, matrix in turned.items()}
    for target in np.flatnonzero(likelihood != usual):
        to_target = sending_last_to(int(target), n)
        cut: Coefficients = {}
        for shape, matrix in turned.items():
            aligned = times(shape, inverse(to_target), matrix)
            for smaller, _, block in branches(shape):
                share = dimension(shape) / (n * dimension(smaller))
                cut[smaller] = cut.get(smaller, 0.0) + share * aligned[block, block]
        for shape, matrix in result.items():
            blocks = np.zeros(matrix.shape)
            for smaller, _, block in branches(shape):
                blocks[block, block] = cut[smaller]
            matrix += (likelihood[target] - usual) * times(shape, to_target, blocks)
    return convolved(result, [(inverse(to_place), 1.0)])


def first_order(coefficients: Coefficients, n: int) -> Floats:
    """The sum of f over the σ with σ(column) = row, read from the two lowest coefficients."""
    table = np.full((n, n), np.sum(coefficients.get((n,), 0.0)) / n)
    return table + _contrasts(n) @ coefficients.get((n - 1, 1), np.zeros((n - 1, n - 1))) @ _contrasts(n).T


def repaired(coefficients: Coefficients, n: int, exact_band: int) -> Coefficients:
    """A distribution's approximate coefficients, moved to the nearest that pass two tests which the true ones pass.

    The first-order marginals are doubly stochastic, and no matrix stretches any vector, being a mean of orthogonal
    ones. Both sets are convex, so the move never leads away from the truth.
    """
    result = dict(coefficients)
    for shape, matrix in coefficients.items():
        if n - shape[0] <= exact_band:
            continue
        if shape == (n - 1, 1):
            result[shape] = _contrasts(n).T @ nearest_doubly_stochastic(first_order(coefficients, n)) @ _contrasts(n)
        elif np.linalg.norm(matrix) > 1:
            squares, directions = np.linalg.eigh(matrix.T @ matrix)
            long = directions[:, squares > 1]
            result[shape] = matrix - (matrix @ long * (1 - squares[squares > 1] ** -0.5)) @ long.T
    return result


def nearest_chances(values: Floats) -> Floats:
    """The nearest values, in least squares, that are not negative and sum to 1."""
    return np.maximum(values - _excess(values), 0.0)


def nearest_doubly_stochastic(table: Floats) -> Floats:
    """The nearest table, in least squares, whose rows and columns are chances. They take turns to be lowered."""
    for _ in range(MAX_SWEEPS):
        table = table - _excess(table)
        step = _excess(table.T).T
        table = table - step
        if np.abs(step).max() < 1e-12:
            break
    return np.maximum(table, 0.0)


def _excess(values: Floats) -> Floats:
    """What to take from every entry of a row, so that those that stay positive sum to 1."""
    sums = np.cumsum(np.sort(values)[..., ::-1], axis=-1)
    return np.asarray(((sums - 1) / np.arange(1, values.shape[-1] + 1)).max(axis=-1, keepdims=True))


def _contrasts(n: int) -> Floats:
    """Helmert's contrasts, in which a permutation matrix becomes Young's matrix for (n − 1, 1)."""
    thing, size = np.arange(n)[:, np.newaxis], np.arange(1, n)
    return np.asarray(((thing < size) - size * (thing == size)) / np.sqrt(size * (size + 1)))
