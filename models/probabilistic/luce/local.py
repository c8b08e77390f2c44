"""Many small Plackett-Luce fits, side by side. Each has its own copy of the items, so one likelihood serves for all.

``tiers[q, b]`` is ballot b of fit q, with −1 for an item that it leaves out, and ``weight[q, b]`` is its weight.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from rankopt.arrays import Codes, Floats
from rankopt.errors import SolverError
from rankopt.models.probabilistic.luce.choices import ChoiceLikelihood
from rankopt.models.probabilistic.observations import Block, Observations
from rankopt.solvers.likelihoods import pseudo_games
from rankopt.solvers.likelihoods.newton import Expansion
from rankopt.threads import on_threads, slices

#: The largest move that the gradient may still ask of a log-worth at the end.
TOLERANCE = 1e-10
#: No two neighbouring log-worths move further apart, or together, in one step.
LONGEST_STEP = 2.0
VOTES_AT_A_TIME = 1 << 15


def local_log_worths(tiers: Codes, weight: Floats, prior: float) -> Floats:
    """By fit and item, with mean 0. Every item also wins and loses ``prior`` games against one of log-worth 0."""
    parts = slices(len(tiers), max(VOTES_AT_A_TIME // tiers[0].size, 1))
    scores = np.concatenate(list(on_threads(lambda part: _newton(tiers[part], weight[part], prior), parts)))
    return np.asarray(scores - scores.mean(axis=1, keepdims=True))


class _Slope(NamedTuple):
    """Of the log-posterior, by fit and item."""

    gradient: Floats
    information: Callable[[Floats], Floats]
    diagonal: Floats


def _likelihood(tiers: Codes, weight: Floats) -> Callable[[Floats], Expansion]:
    count, ballots, size = tiers.shape
    tiers, blocks = tiers.reshape(-1, size), []
    lengths, order = (tiers >= 0).sum(axis=1) * (weight.ravel() > 0), np.argsort(tiers, axis=1, kind="stable")
    for length in np.unique(lengths[lengths > 1]):
        item = order[rows := np.flatnonzero(lengths == length), -length:]
        tier = np.take_along_axis(tiers[rows], item, axis=1)
        blocks.append(Block(rows, item + size * (rows // ballots)[:, np.newaxis], tier))
    observed = Observations(pd.RangeIndex(count * size), weight.ravel(), tuple(blocks))
    return ChoiceLikelihood(observed).weighted(observed.weight)


def _slope(likelihood: Callable[[Floats], Expansion], x: Floats, prior: float) -> _Slope:
    here, curvature = likelihood(x.ravel()), pseudo_games.curvature(x, prior)
    gradient = here.gradient.reshape(x.shape)
    # Moving all alike changes no ballot's chance, so what the gradient has of that is rounding.
    gradient = gradient - gradient.mean(axis=1, keepdims=True) + pseudo_games.slope(x, prior)
    diagonal = here.diagonal.reshape(x.shape) + curvature
    return _Slope(gradient, lambda v: here.information(v.ravel()).reshape(x.shape) + curvature * v, diagonal)


def _newton(tiers: Codes, weight: Floats, prior: float) -> Floats:
    """Each fit takes its own steps, and halves one that goes far past the maximum. Those that are done drop out."""
    found, rows = np.zeros((len(tiers), tiers.shape[2])), np.arange(len(tiers))
    likelihood, x = _likelihood(tiers, weight), found.copy()
    here = _slope(likelihood, x, prior)
    for _ in range(500):
        error = np.abs(here.gradient / here.diagonal).max(axis=1)
        found[rows], is_open = x, ~(error <= TOLERANCE)
        if not is_open.any():
            return found
        if is_open.mean() < 0.4:
            rows, x = rows[is_open], x[is_open]
            here = _slope(likelihood := _likelihood(tiers[rows], weight[rows]), x, prior)
            continue
        step = _solved(here, np.where(is_open, np.maximum(np.minimum(error, 0.1) * error, TOLERANCE / 10), np.inf))
        stretch = np.abs(np.diff(np.take_along_axis(step, np.argsort(x, axis=1), axis=1))).max(axis=1)
        step /= np.maximum(1, np.maximum(stretch, np.abs(step.mean(axis=1))) / LONGEST_STEP)[:, np.newaxis]
        rise = (here.gradient * step).sum(axis=1)
        for _ in range(30):
            here = _slope(likelihood, x + step, prior)
            if not (is_past := (here.gradient * step).sum(axis=1) < -rise / 2).any():
                break
            step[is_past], rise[is_past] = step[is_past] / 2, rise[is_past] / 2
        x = x + step
    raise SolverError("A local Plackett-Luce fit did not converge. Try a larger prior.")


def _solved(here: _Slope, accuracy: Floats) -> Floats:
    """Newton's step by conjugate gradients, for each fit no more exactly than asked."""
    residual, step, direction = here.gradient.copy(), np.zeros(here.gradient.shape), np.zeros(here.gradient.shape)
    earlier = np.ones((len(step), 1))
    for _ in range(10 + 2 * here.gradient.shape[1]):
        scaled = residual / here.diagonal
        if not (is_open := np.abs(scaled).max(axis=1, keepdims=True) > accuracy[:, np.newaxis]).any():
            break
        size = np.where(is_open, (residual * scaled).sum(axis=1, keepdims=True), 1.0)
        direction, earlier = is_open * (scaled + size / earlier * direction), size
        turned = here.information(direction)
        length = size / np.where(is_open, (direction * turned).sum(axis=1, keepdims=True), 1.0)
        step, residual = step + length * direction, residual - length * turned
    return step
