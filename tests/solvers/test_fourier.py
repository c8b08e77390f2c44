"""The transform and the filter's steps, against plain sums over all permutations."""

import math
from itertools import product

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from rankopt.errors import InputError, TooLargeError
from rankopt.solvers.permutations import fourier_filter
from rankopt.solvers.permutations.fourier import dimension, inverse_transform, partitions, representation, transform
from rankopt.solvers.permutations.listing import all_orders, index_of


def random_values(n, seed=0):
    return np.random.default_rng(seed).dirichlet(np.full(math.factorial(n), 0.3))


def assert_same(found, expected):
    for shape, matrix in found.items():
        np.testing.assert_allclose(matrix, expected[shape], atol=1e-12)


def test_partitions_and_dimensions():
    assert [len(partitions(n)) for n in range(1, 10)] == [1, 2, 3, 5, 7, 11, 15, 22, 30]
    assert partitions(30, 2) == [(30,), (29, 1), (28, 2), (28, 1, 1)]
    assert [dimension(shape) for shape in partitions(5)] == [1, 4, 5, 6, 5, 4, 1]
    assert sum(dimension(shape) ** 2 for shape in partitions(9)) == math.factorial(9)


@pytest.mark.parametrize("shape", partitions(6))
def test_the_representation_is_an_orthogonal_homomorphism(shape):
    rng = np.random.default_rng(1)
    for _ in range(5):
        a, b = rng.permutation(6), rng.permutation(6)
        matrix = representation(shape, a)
        np.testing.assert_allclose(matrix @ representation(shape, b), representation(shape, a[b]), atol=1e-12)
        np.testing.assert_allclose(matrix @ matrix.T, np.eye(len(matrix)), atol=1e-12)


def test_characters_count_fixed_points_and_give_the_sign():
    for order in all_orders(4):
        assert np.trace(representation((3, 1), order)) == pytest.approx((order == np.arange(4)).sum() - 1)
        assert representation((1, 1, 1, 1), order).item() == pytest.approx(np.linalg.det(np.eye(4)[order]))


@pytest.mark.parametrize("n", range(1, 6))
def test_the_transform_is_the_plain_sum(n):
    values = random_values(n)
    pairs = list(zip(values, all_orders(n), strict=True))
    plain = {shape: sum(value * representation(shape, order) for value, order in pairs) for shape in partitions(n)}
    assert_same(plain, transform(values))


@pytest.mark.parametrize("n", [1, 2, 5, 8])
def test_inverse_and_parseval(n):
    values = random_values(n)
    found = transform(values)
    np.testing.assert_allclose(inverse_transform(found, n), values, atol=1e-14)
    assert sum(len(matrix) * np.sum(matrix**2) for matrix in found.values()) == pytest.approx(
        len(values) * values @ values
    )


def test_missing_partitions_count_as_zero():
    matrix = transform(random_values(5))[(3, 2)]
    plain = [5 / 120 * np.sum(matrix * representation((3, 2), order)) for order in all_orders(5)]
    np.testing.assert_allclose(inverse_transform({(3, 2): matrix}, 5), plain, atol=1e-14)
    assert inverse_transform({}, 3).tolist() == [0] * 6


def test_convolution_theorem():
    f, g, orders, both = random_values(4), random_values(4, 1), all_orders(4), np.zeros(24)
    for a, b in product(range(24), repeat=2):
        both[index_of(orders[a][orders[b]])] += f[a] * g[b]
    assert_same({shape: matrix @ transform(g)[shape] for shape, matrix in transform(f).items()}, transform(both))
    assert_same(fourier_filter.convolved(transform(f), zip(orders, g, strict=True)), transform(both))


@pytest.mark.parametrize(("order", "place"), [(1, 0), (2, 3), (3, 5), (5, 2)])
def test_weighting_is_the_product_with_the_band_limited_function(order, place):
    whole, likelihood = transform(random_values(6)), np.array([0.2, 0.9, 0.2, 0.0, 0.5, 0.2])
    kept = {shape: whole[shape] for shape in partitions(6, order)}
    expected = transform(inverse_transform(kept, 6) * likelihood[all_orders(6)[:, place]])
    assert_same(fourier_filter.weighted(kept, place, likelihood), expected)


def test_projections_are_nearest():
    """No corner of the set lies at an acute angle to the step that was taken."""
    table = np.random.default_rng(2).normal(0.2, 0.5, (6, 6))
    found = fourier_filter.nearest_doubly_stochastic(table)
    assert found.min() == 0
    np.testing.assert_allclose([found.sum(0), found.sum(1)], 1, atol=1e-9)
    step = table - found
    assert step[linear_sum_assignment(step, maximize=True)].sum() == pytest.approx(np.sum(step * found), abs=1e-9)
    chances = fourier_filter.nearest_chances(table.ravel())
    assert (chances.min(), chances.sum()) == pytest.approx((0, 1))
    assert (table.ravel() - chances).max() == pytest.approx((table.ravel() - chances) @ chances)


def test_repair_moves_towards_the_truth():
    truth, rng = transform(random_values(5)), np.random.default_rng(3)
    noisy = {shape: matrix + (shape != (5,)) * rng.normal(size=matrix.shape) for shape, matrix in truth.items()}
    found = fourier_filter.repaired(noisy, 5, 0)
    for shape in partitions(5)[1:-1]:
        assert np.linalg.norm(found[shape], 2) <= 1 + 1e-9
        assert np.linalg.norm(found[shape] - truth[shape]) < np.linalg.norm(noisy[shape] - truth[shape])
    assert_same(fourier_filter.repaired(truth, 5, 0), truth)


def test_refusals():
    with pytest.raises(TooLargeError, match="at most 9 items, not 10"):
        transform(np.broadcast_to(0.0, math.factorial(10)))
    with pytest.raises(TooLargeError, match="at most 9"):
        inverse_transform({}, 50)
    with pytest.raises(InputError, match="n! values"):
        transform(np.ones(7))
    with pytest.raises(InputError, match="not a partition of 3"):
        inverse_transform({(2, 2): np.eye(2)}, 3)
    with pytest.raises(InputError, match="2 rows"):
        inverse_transform({(2, 1): np.eye(3)}, 3)
