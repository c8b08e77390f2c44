r"""The Close Rankings objective as a quadratic xᵀHx − 2bᵀx + c, built judge by judge or pair by pair.

With z = x_i − x_j, a pair's term R [(1 − a)(D − z)² + a(D + c sgn D − z)²] expands to

    R z²  −  2 R (D + a c sgn D) z  +  R (D² + 2 a c |D| + a c² [D ≠ 0]).

Summed over the pairs, the first part gives a Laplacian H, the second a *pull* b on each item, the third a constant.
"""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, diags_array
from scipy.sparse.csgraph import connected_components

from rankopt.arrays import Codes, Floats, Sparse
from rankopt.models.groups import connected_groups
from rankopt.models.optimization.confidence import Pairs
from rankopt.models.panel import Panel
from rankopt.solvers.budget import progress
from rankopt.solvers.quadratic import Quadratic


def by_judges(panel: Panel, say: Floats, direction: float) -> Quadratic:
    """The objective for confidence R = s_u r_ui r_uj, in time and memory linear in the votes.

    With S the judge-by-item matrix of relevances r and ρ its row sums, H = diag(Sᵀ(sρ)) − Sᵀ diag(s) S.
    """
    relevances = panel.relevances
    mass = relevances.times(np.ones(len(panel.ratings.items)))
    degree = relevances.transposed_times(say * mass)
    squares = relevances if panel.relevance is None else panel.matrix(panel.relevance**2, np.ones(len(say)))
    pull, constant = _pull_and_constant(panel, say, direction)
    group = connected_groups(panel)
    is_compared = np.bincount(group)[group] > 1  # for the others, the two parts of H cancel only up to rounding
    return Quadratic(
        times=lambda x: is_compared * (degree * x - relevances.transposed_times(say * relevances.times(x))),
        matrix=cache(lambda: _laplacian(relevances.gram(say), is_compared.astype(float))),
        diagonal=is_compared * (degree - squares.transposed_times(say)),
        linear=is_compared * pull,
        constant=constant,
        flat_group=group,
        unit=_width(panel) or 1.0,
    )


def by_pairs(panel: Panel, batches: Iterable[Pairs], direction: float) -> Quadratic:
    """The objective for any confidence. Pairs on the same two items are merged as they come."""
    n_items, width = len(panel.ratings.items), _width(panel)
    merged: Sparse = csr_array((n_items, n_items))
    pull, constant = np.zeros(n_items), 0.0
    for pairs in batches:
        merged = merged + csr_array((pairs.confidence, (pairs.first, pairs.second)), shape=merged.shape)
        exaggerated = pairs.intensity + width * np.sign(pairs.intensity)
        force = pairs.confidence * ((1 - direction) * pairs.intensity + direction * exaggerated)
        pull += np.bincount(pairs.first, force, n_items) - np.bincount(pairs.second, force, n_items)
        constant += float(pairs.confidence @ ((1 - direction) * pairs.intensity**2 + direction * exaggerated**2))
    laplacian = _laplacian(csr_array(merged + merged.T), np.ones(n_items))
    group = connected_components(merged, directed=False)[1]
    return Quadratic(laplacian.dot, lambda: laplacian, laplacian.diagonal(), pull, constant, group, width or 1.0)


def with_deviation(f: Quadratic, panel: Panel, deviation: float) -> Quadratic:
    """Add λ Σ s_u r_ui (x_i − w_ui)², which ties every group with a vote to the scale."""
    weight, score = deviation * panel.item_weight, panel.ratings.score

    def total(per_vote: Floats, per_default: Floats) -> Floats:
        return deviation * panel.matrix(panel.weighted(per_vote), per_default).transposed_times(panel.judge_weight)

    return replace(
        f,
        times=lambda x: f.times(x) + weight * x,
        matrix=cache(lambda: csr_array(f.matrix() + diags_array(weight))),
        diagonal=f.diagonal + weight,
        linear=f.linear + total(score, panel.default_score),
        constant=f.constant + float(total(score**2, panel.default_score**2).sum()),
        flat_group=np.where(np.bincount(f.flat_group, weight)[f.flat_group] > 0, -1, f.flat_group),
    )


def _width(panel: Panel) -> float:
    return panel.ratings.scale[1] - panel.ratings.scale[0]


def _laplacian(weights: Sparse, kept: Floats) -> Sparse:
    """The Laplacian of a symmetric matrix of edge weights, over the kept nodes. Its own diagonal is passed over."""
    edges = diags_array(kept) @ (weights - diags_array(weights.diagonal())) @ diags_array(kept)
    return csr_array(diags_array(edges.sum(axis=1)) - edges)


def _pull_and_constant(panel: Panel, say: Floats, direction: float) -> tuple[Floats, float]:
    """b and c, a block of judges at a time. A judge's default votes are all alike, so they enter as one heavy vote."""
    ratings, n_items = panel.ratings, len(panel.ratings.items)
    pull, default_pull, constant = np.zeros(n_items), np.zeros(len(say)), 0.0
    for judges, votes in ratings.blocks():
        progress.info("Summing the judges' pairs: %d%%", 100 * votes.start // len(ratings))
        own_say, item = say[judges], ratings.item[votes]
        judge = np.repeat(np.arange(len(own_say)), np.diff(ratings.starts[judges.start : judges.stop + 1]))
        score, relevance = ratings.score[votes], None if panel.relevance is None else panel.relevance[votes]
        mass = relevance
        if len(casters := np.flatnonzero(panel.casts_defaults[judges])):
            judge, score = np.r_[judge, casters], np.r_[score, panel.default_score[judges][casters]]
            mass = np.r_[np.ones(len(item)) if mass is None else mass, panel.default_count[judges][casters]]
        each, block_constant = _sums_over_pairs(judge, score, mass, own_say, direction, ratings.scale)
        real = each[: len(item)]
        pull += np.bincount(item, real if relevance is None else real * relevance, n_items)
        default_pull[judges.start + casters] = each[len(item) :]
        constant += block_constant
    return pull + panel.default_totals(default_pull) if default_pull.any() else pull, constant


def _sums_over_pairs(
    judge: Codes, score: Floats, mass: Floats | None, say: Floats, direction: float, scale: tuple[float, float]
) -> tuple[Floats, float]:
    """Each vote's s_u Σ_j r_uj (D + a c sgn D), and the constant, from each judge's histogram of scores."""
    level, values = pd.factorize(score, sort=True)
    cell = judge * len(values) + level
    if len(say) * len(values) <= 4 * len(score):
        cells = np.arange(len(say) * len(values))
    else:  # too many distinct scores for a full table: keep only the cells in use
        cells, cell = np.unique(cell, return_inverse=True)
    owner, w, width = cells // len(values), values[cells % len(values)] - scale[0], scale[1] - scale[0]
    here = np.bincount(cell, mass, len(cells)).astype(float)
    total, total_score = np.bincount(owner, here)[owner], np.bincount(owner, here * w)[owner]
    below = pd.Series(here).groupby(owner).cumsum().to_numpy() - here
    differences, signs = total * w - total_score, below - (total - below - here)
    pull = say[owner] * (differences + direction * width * signs)
    constant = (say[owner] * here) @ (w * differences + direction * width * (2 * w * signs + width * below))
    return pull[cell], float(constant)
