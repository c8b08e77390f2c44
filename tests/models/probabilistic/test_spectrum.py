"""Spectra, band limits and Diaconis's decomposition, against lists of all orders and the APA election."""

from itertools import combinations, permutations

import numpy as np
import pytest
from distributions import bears_out, chances, check_distribution, rankings, reference, some_events

import rankopt
from rankopt import Ballots
from rankopt.errors import InputError, TooLargeError
from rankopt.models.probabilistic import BandLimitedDistribution, fourier_transform, spectral_decomposition

ITEMS = ["pear", "fig", "plum", "date", "lime"]


@pytest.fixture(scope="module")
def ballots():
    rng = np.random.default_rng(0)
    return Ballots.from_orders([rng.permutation(ITEMS).tolist() for _ in range(12)], count=list(range(1, 13)))


@pytest.mark.parametrize("unlisted", ["ignored", "last"])
def test_the_inverse_gives_back_the_ballots_spread_over_their_completions(unlisted):
    orders = [order for order, _ in some_events(ITEMS)]
    spectrum = fourier_transform(Ballots.from_orders(orders, count=list(range(1, 11)), unlisted=unlisted))
    expected = dict.fromkeys(permutations(ITEMS), 0.0)
    for count, order in enumerate(orders, 1):
        completions = [full for full in expected if bears_out(full, order, unlisted)]
        for full in completions:
            expected[full] += count / len(completions)
    assert spectrum.inverse().to_dict() == pytest.approx(expected, abs=1e-12)
    assert "54 of 55 ballots are partial or tied" in spectrum.notes[-1]


def test_a_fit_and_its_distribution(ballots):
    fit = rankopt.fit(ballots, "plackett-luce")
    assert fourier_transform(fit).inverse().to_dict() == pytest.approx(chances(fit.distribution))
    found = spectral_decomposition(fit.distribution).first_order_counts
    np.testing.assert_allclose(found, fit.position_marginals().value, atol=1e-12)
    assert not fourier_transform(ballots).notes


@pytest.mark.parametrize("order", [1, 2, 3])
def test_truncation_is_least_squares_on_the_joint_ranks_of_so_many_items(ballots, order):
    spectrum = fourier_transform(ballots)
    counts = spectrum.inverse()
    features = [set(combinations(enumerate(full), order)) for full in counts.index]
    gram = np.array([[len(one & other) for other in features] for one in features], dtype=float)
    fitted = gram @ np.linalg.pinv(gram, 1e-9, hermitian=True) @ counts.to_numpy()
    np.testing.assert_allclose(spectrum.truncated(order).inverse(), fitted, atol=1e-9)


def test_band_limited_is_a_distribution_and_reports_its_error(ballots):
    smooth, target = BandLimitedDistribution(ballots, 2), fourier_transform(ballots).inverse() / 78
    check_distribution(smooth, size=5_000)
    raw = smooth.spectrum.inverse()
    assert smooth.negative_mass == pytest.approx(-raw[raw < 0].sum())
    assert smooth.error == pytest.approx((smooth.table - target).clip(lower=0).sum())
    assert ((smooth.table - target) ** 2).sum() < ((raw - target) ** 2).sum()
    table = spectral_decomposition(ballots).table
    assert smooth.lost_share == pytest.approx(table.sum_of_squares[table.band > 2].sum() / table.sum_of_squares.sum())
    assert "negative values" in smooth.notes[-1]


def test_the_lowest_and_highest_bands(ballots):
    np.testing.assert_allclose(BandLimitedDistribution(ballots, 0).table, 1 / 120)
    whole = BandLimitedDistribution(ballots, 4)
    assert (whole.error, whole.lost_share, whole.negative_mass) == pytest.approx((0, 0, 0), abs=1e-12)


def test_the_parts_sum_to_the_counts_and_the_effects_to_the_pair_counts(ballots):
    found, counts = spectral_decomposition(ballots), fourier_transform(ballots).inverse()
    np.testing.assert_allclose(sum(found.projection(name) for name in found.table.index), counts, atol=1e-12)
    lower = sum(found.projection(shape) for shape in [(5,), (4, 1), (3, 2)])
    rest = (counts - lower).groupby(["rank 4", "rank 2"]).sum()
    assert found.ordered_second_order_effects[4, 2].to_dict() == pytest.approx(rest.to_dict())


def test_three_items_have_no_unordered_pair_effects():
    found = spectral_decomposition(Ballots.from_orders([["B", "C", "A"]]))
    assert found.second_order_effects.to_numpy().tolist() == [[0] * 3] * 3
    assert found.first_order_counts.loc["B"].tolist() == pytest.approx([1, 0, 0])


def test_apa(shared):
    found, expected = spectral_decomposition(rankings(shared, "apa1980_full")), reference(shared)["apa_spectral"]
    assert found.table.dimension.to_dict() == expected["dimension"]
    assert found.table.sum_of_squares.to_dict() == pytest.approx(expected["sum_of_squares"], rel=1e-9)
    assert (found.table.sum_of_squares / 120).round().tolist() == expected["published_recalled"]["SS/120"]
    np.testing.assert_allclose(found.first_order_counts, expected["first_order_counts_candidate_by_rank"])
    np.testing.assert_allclose(found.first_order_counts / 57.38, expected["first_order_percent"], atol=0.005)
    np.testing.assert_allclose(found.first_order_effects, expected["first_order_effects"])
    pairs = expected["second_order_unordered"]
    assert [list(pair) for pair in found.second_order_effects.columns] == pairs["pairs"]
    np.testing.assert_allclose(found.second_order_effects, pairs["candidate_pair_by_rank_pair"], atol=1e-7)


def test_refusals(ballots):
    with pytest.raises(TooLargeError, match="at most 9 items, not 40"):
        fourier_transform(Ballots.from_orders([list(range(40))]))
    with pytest.raises(InputError, match="not list"):
        fourier_transform([ITEMS])
    with pytest.raises(InputError, match="nothing to analyse"):
        fourier_transform(Ballots.from_orders([["A"], ["B"]]))
    with pytest.raises(InputError, match="from 0 to 4"):
        BandLimitedDistribution(ballots, 5)
    with pytest.raises(InputError, match="must be one of 5; 4,1"):
        spectral_decomposition(ballots).projection((2, 2))
