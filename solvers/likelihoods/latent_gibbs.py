"""Gibbs sampling of the means of Gaussian values that are seen only through their order (Yao and Böckenholt 1999)."""

import math
from collections.abc import Iterator

import numpy as np
from scipy.special import log_expit, log_ndtr, ndtri_exp

from rankopt.arrays import Codes, Floats


def truncated_normal(low: Floats, high: Floats, rng: np.random.Generator) -> Floats:
    """Standard normal values between limits. The lower tail is inverted, in logs, so far limits lose no digits."""
    side = np.where(low > -high, -1.0, 1.0)
    bottom, top = log_ndtr(np.minimum(side * low, side * high)), log_ndtr(np.maximum(side * low, side * high))
    share = rng.uniform(1e-16, 1 - 1e-16, len(low))
    return np.asarray(np.clip(side * ndtri_exp(top + np.log1p(share * np.expm1(bottom - top))), low, high))


def sweeps(
    mean: Floats, item: Codes, tier: Codes, ballot: Codes, prior: float, rng: np.random.Generator
) -> Iterator[Floats]:
    """The means after each sweep, without end.

    Args:
        mean: Where to begin.
        item, tier, ballot: One entry for each hidden value, by ballot and worst first. Tiers and ballots are numbered
            through from 0. Every item has an entry.
        prior: The power of expit(mean) expit(−mean) in the prior. At 0 it is flat.
    """
    tier_starts, starts = (np.flatnonzero(np.diff(part, prepend=-1)) for part in (tier, ballot))
    is_lowest, length = np.diff(ballot[tier_starts], prepend=-1) > 0, np.bincount(ballot)
    is_highest, seen = np.roll(is_lowest, -1), np.bincount(item, minlength=len(mean))
    halves = [np.flatnonzero(tier % 2 == parity) for parity in (0, 1)]
    value = mean[item] + rng.standard_normal(len(item))
    value = value[np.lexsort((value, ballot))]

    def log_prior(x: Floats) -> Floats:
        return np.asarray(prior * (log_expit(x) + log_expit(-x)))

    while True:
        own = mean[item]
        for half in halves:  # given the tiers next to them, the values of every second tier are independent
            low = np.where(is_lowest, -np.inf, np.roll(np.maximum.reduceat(value, tier_starts), 1))[tier[half]]
            high = np.where(is_highest, np.inf, np.roll(np.minimum.reduceat(value, tier_starts), -1))[tier[half]]
            value[half] = own[half] + truncated_normal(low - own[half], high - own[half], rng)

        # Values hemmed in by their neighbours move slowly, so each ballot is also stretched and shifted as a whole.
        value -= (np.add.reduceat(value, starts) / length)[ballot]
        log_factor = rng.standard_normal(len(starts)) * 1.5 / np.sqrt(length)
        factor, square, cross = np.exp(log_factor), *(np.add.reduceat(value * by, starts) for by in (value, own))
        gain = (length - 1) * log_factor - (factor**2 - 1) * square / 2 + (factor - 1) * cross
        value *= np.where(gain > -rng.exponential(size=len(starts)), factor, 1.0)[ballot]
        value += ((np.add.reduceat(own, starts) + rng.standard_normal(len(starts)) * np.sqrt(length)) / length)[ballot]

        drawn = (np.bincount(item, value, len(mean)) + rng.standard_normal(len(mean)) * np.sqrt(seen)) / seen
        mean = np.where(log_prior(drawn) - log_prior(mean) > -rng.exponential(size=len(mean)), drawn, mean)
        shift = -float(mean.mean())
        if prior:  # only the prior knows where the scale begins
            shift = rng.standard_normal() * 3 / math.sqrt(prior * len(mean))
            shift *= bool((log_prior(mean + shift) - log_prior(mean)).sum() > -rng.exponential())
        mean, value = mean + shift, value + shift
        yield mean


def monte_carlo_error(chain: Floats) -> Floats:
    """The standard error of each column's mean, from its autocovariances up to the first negative pair (Geyer 1992)."""
    size, errors = len(chain), []
    for column in chain.T:
        lags = np.fft.irfft(np.abs(np.fft.rfft(column - column.mean(), 2 * size)) ** 2)[: size - size % 2] / size
        pairs = lags[::2] + lags[1::2]
        errors.append(math.sqrt(max(2 * pairs[np.logical_and.accumulate(pairs > 0)].sum() - lags[0], lags[0]) / size))
    return np.array(errors)
