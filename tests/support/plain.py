"""Slow, obvious versions of the formulas, which share no code with the models."""

from itertools import combinations

import numpy as np
import pandas as pd

import rankopt


def random_votes(seed, most_items=8):
    """A small long table, often with weights and with groups of items that share no judge."""
    rng = np.random.default_rng(seed)
    n_items, n_groups = rng.integers(3, most_items + 1), rng.choice([1, 1, 2, 3])
    group, rows = rng.integers(n_groups, size=n_items), []
    for judge in range(rng.integers(2, 7)):
        among = np.flatnonzero(group == group[rng.integers(n_items)])
        judge_weight = rng.choice([1, 0.3, 2.5]) if seed % 2 else 1
        for item in rng.choice(among, rng.integers(1, len(among) + 1), replace=False):
            score = rng.integers(1, 6) if seed % 3 else rng.uniform(1, 5)
            rows.append((judge, item, score, judge_weight, rng.choice([1, 0.5, 3]) if seed % 4 == 1 else 1))
    frame = pd.DataFrame(rows, columns=["judge", "item", "score", "judge_weight", "vote_weight"])
    return frame.astype({"judge_weight": float, "vote_weight": float})


def ratings_of(frame, **options):
    """Ratings on the scale 1 to 5, with weights only where some differ from 1."""
    weights = {name: name for name in ("judge_weight", "vote_weight") if name in frame and (frame[name] != 1).any()}
    return rankopt.Ratings.from_frame(frame, scale=(1, 5), **weights | options)


def random_locks(seed, items, gaps=(0, 0, 0.5)):
    """Locks that follow a hidden order, so that they can all hold."""
    rng = np.random.default_rng(seed)
    pairs = list(combinations(rng.permutation(list(items)).tolist(), 2))
    chosen = rng.permutation(len(pairs))[: rng.integers(0, 7)]
    return [(*pairs[k], float(rng.choice(gaps))) for k in chosen]


def pairs_of(frame):
    """(first item, second item, difference of scores, confidence) for each judge's pairs."""
    for _, votes in frame.groupby("judge"):
        for one, other in combinations(votes.itertuples(), 2):
            confidence = one.judge_weight * one.vote_weight * other.vote_weight
            yield one.item, other.item, one.score - other.score, confidence


def close_objective(frame, x, direction=0.25, deviation=0.0, width=4):
    """The sum over pairs. x may hold numbers or cvxpy expressions."""
    total = sum(
        r * ((1 - direction) * (d - (x[i] - x[j])) ** 2 + direction * (d + width * np.sign(d) - (x[i] - x[j])) ** 2)
        for i, j, d, r in pairs_of(frame)
    )
    if deviation:
        total += deviation * sum(
            v.judge_weight * v.vote_weight * (x[v.item] - v.score) ** 2 for v in frame.itertuples()
        )
    return total
