"""Small instances with weights from 1e-8 to 1e8 and random rules, each judged by exact fractions or brute force.

Each function takes a seed, and returns the status or "infeasible". It raises if the model claims something false.
"""

from fractions import Fraction
from itertools import combinations, product

import numpy as np
import orders
import pandas as pd
from scipy.sparse.csgraph import connected_components

from rankopt import Ratings
from rankopt.errors import InfeasibleError
from rankopt.models import AliCookKress, CloseRankings, Kemeny

LOW, HIGH = 1, 5


def spread_votes(rng, n_items, longest=4):
    """Rows of (judge, item, score, judge's weight, vote's weight). Powers of ten make heavy weights tie exactly."""
    spread, is_round, kind = rng.choice([0, 2, 4, 8, 8]), rng.random() < 0.4, rng.integers(3)

    def weight(is_weighted):
        power = rng.uniform(-spread, spread) * is_weighted
        return float(10.0 ** (4 * round(power / 4) if is_round else power))

    rows, unseen = [], rng.permutation(n_items).tolist()
    while unseen or rng.random() < 0.7:
        judge, judge_weight = len(rows), weight(kind != 0)
        seen = {unseen.pop()} if unseen else set()
        seen |= set(rng.choice(n_items, rng.integers(2, min(longest, n_items) + 1), replace=False).tolist())
        rows += [(judge, item, int(rng.integers(LOW, HIGH + 1)), judge_weight, weight(kind != 1)) for item in seen]
        unseen = [item for item in unseen if item not in seen]
    return rows


def ratings_of(rows):
    frame = pd.DataFrame(rows, columns=["judge", "item", "score", "judge_weight", "vote_weight"])
    return Ratings.from_frame(frame, scale=(LOW, HIGH), judge_weight="judge_weight", vote_weight="vote_weight")


def exact_pairs(rows):
    """(first, second, difference, confidence) for each judge's pairs."""
    return [
        (one[1], other[1], one[2] - other[2], Fraction(one[3]) * Fraction(one[4]) * Fraction(other[4]))
        for one, other in combinations(rows, 2)
        if one[0] == other[0]
    ]


def score_case(seed):
    """The votes, the options, and the rules as rows x[a] − x[b] ≥ gap, in which index n is fixed at 0."""
    rng = np.random.default_rng(seed)
    n = int(rng.integers(3, 8))
    locks = [(*rng.permutation(n)[:2].tolist(), int(rng.choice([0, 0, 1, 2]))) for _ in range(rng.choice([0, 0, 1, 3]))]
    bounds = [None, None, None, (LOW, HIGH), (2, None)][rng.integers(5)]
    rows = list(locks)
    for item in range(n) if bounds else ():
        rows += [(item, n, bounds[0])] + ([(n, item, -bounds[1])] if bounds[1] else [])
    return rng, n, spread_votes(rng, n), {"locks": locks, "bounds": bounds}, rows


def feasible_point(n, rows):
    """By Bellman and Ford, or None."""
    x = [0] * (n + 1)
    for _ in range(n + 2):
        if not (broken := [(a, b, gap) for a, b, gap in rows if x[a] - x[b] < gap]):
            return [each - x[n] for each in x]
        for a, b, gap in broken:
            x[a] = max(x[a], x[b] + gap)
    return None


def solved(build, is_feasible, **route):
    try:
        ranking = build().solve(**route)
    except InfeasibleError:
        assert not is_feasible, "falsely infeasible"
        return None
    assert is_feasible, "an answer where there is none"
    return ranking


def gauss(matrix):
    """Solve a square system given with its right side, or return None if it is singular."""
    for k in range(len(matrix)):
        if (pivot := next((r for r in range(k, len(matrix)) if matrix[r][k]), None)) is None:
            return None
        matrix[k], matrix[pivot] = matrix[pivot], matrix[k]
        for r, row in enumerate(matrix):
            if r != k and row[k]:
                share = row[k] / matrix[k][k]
                matrix[r] = [a - share * b if b else a for a, b in zip(row, matrix[k], strict=True)]
    return [row[-1] / row[k] for k, row in enumerate(matrix)]


def least_squares(n, terms, rows, near):
    """The exact minimum of Σ weight (target − x[i] + x[j])², by trying sets of tight rows, the likeliest first.

    A ridge far below every weight fixes the shifts that cost nothing.
    """
    system = [[Fraction(i == j, 10**70) for j in range(n + 2)] for i in range(n + 1)]
    for i, j, target, weight in terms:
        for a, b, sign in (i, j, 1), (j, i, -1):
            system[a][a] += weight
            system[a][b] -= weight
            system[a][-1] += sign * weight * target

    def optimum_on(tight):
        matrix = [
            [*row[:n], *(Fraction((b == k) - (a == k)) for a, b, _ in tight), row[-1]]
            for k, row in enumerate(system[:n])
        ]
        matrix += [[*(Fraction((a == k) - (b == k)) for k in range(n)), *[0] * len(tight), gap] for a, b, gap in tight]
        found = gauss(matrix)
        return None if found is None or min(found[n:], default=0) < 0 else [*found[:n], 0]

    working = list(dict.fromkeys(row for row in rows if near[row[0]] - near[row[1]] - row[2] < 1e-6))
    while True:
        subsets = (tight for size in range(min(len(working), n), -1, -1) for tight in combinations(working, size))
        x = next(x for x in map(optimum_on, subsets) if x and all(x[a] - x[b] >= gap for a, b, gap in working))
        if not (broken := [(a, b, gap) for a, b, gap in rows if x[a] - x[b] < gap]):
            return x
        working.append(min(broken, key=lambda row: x[row[0]] - x[row[1]] - row[2]))


def close_rankings(seed, **route):
    rng, n, votes, options, rows = score_case(seed)
    direction, deviation = float(rng.choice([0, 0.25])), float(rng.choice([0, 0, 0, 0.5, 1e-6]))
    ranking = solved(
        lambda: CloseRankings(ratings_of(votes), direction=direction, deviation=deviation, **options),
        feasible_point(n, rows) is not None,
        **route,
    )
    if ranking is None:
        return "infeasible"
    found = [*ranking.scores.sort_index(), 0]
    assert all(found[a] - found[b] >= gap - 1e-8 for a, b, gap in rows), "a rule is broken"
    if ranking.status == "optimal":
        pairs, a = exact_pairs(votes), Fraction(direction)
        terms = [(i, j, d, (1 - a) * r) for i, j, d, r in pairs]
        terms += [(i, j, d + (HIGH - LOW) * int(np.sign(d)), a * r) for i, j, d, r in pairs]
        terms += [(i, n, w, Fraction(deviation) * Fraction(s) * Fraction(r)) for _, i, w, s, r in votes if deviation]
        x = least_squares(n, terms, rows, found)
        links = np.zeros((n + 1, n + 1))
        links[[term[0] for term in terms], [term[1] for term in terms]] = 1
        errors = pd.Series(found) - pd.Series(map(float, x))
        assert errors.groupby(connected_components(links)[1]).agg(np.ptp).max() <= 1e-7 * HIGH, "a score is wrong"
        least = float(sum(weight * (target - x[i] + x[j]) ** 2 for i, j, target, weight in terms))
        rounding = 1e-22 * float(sum(term[3] for term in terms))  # of scores that are off in their last digits
        assert abs(ranking.objective - least) <= 1e-8 * least + rounding, "the objective is wrong"
    return ranking.status


def ali_cook_kress(seed, **route):
    _, n, votes, options, rows = score_case(seed)
    x = feasible_point(n, rows)
    if (ranking := solved(lambda: AliCookKress(ratings_of(votes), **options), x is not None, **route)) is None:
        return "infeasible"
    found = [*ranking.scores.sort_index(), 0]
    assert all(found[a] - found[b] >= gap - 1e-8 for a, b, gap in rows), "a rule is broken"
    if ranking.status == "optimal":
        first, second, target, weight = map(np.array, zip(*exact_pairs(votes), strict=True))
        (above, below, gap), steps = np.array([(0, 0, 0), *rows]).T, np.array(list(product((0, 1), repeat=n + 1)))
        unit = max(each.denominator for each in weight)
        whole, x = np.array([int(each * unit) for each in weight], dtype=object), np.array(x)
        while True:  # on the grid, a point is optimal if raising no set of items by 1 improves it
            near = (x + steps)[(x[above] + steps[:, above] - x[below] - steps[:, below] >= gap).all(axis=1)]
            if not (best := (np.abs(target - near[:, first] + near[:, second]).astype(object) @ whole).argmin()):
                break
            x = near[best]
        least = np.abs(target - x[first] + x[second])
        own = [
            abs(d - Fraction(found[i] - found[j]).limit_denominator(10**6))
            for i, j, d in zip(first, second, target.tolist(), strict=True)
        ]
        change = [r * (a - b) for r, a, b in zip(weight, own, least.tolist(), strict=True)]
        assert sum(change) <= Fraction(1, 10**9) * sum(map(abs, change)), "the scores are not optimal"
        assert abs(ranking.objective - weight @ least) <= 1e-8 * (weight @ least), "the objective is wrong"
    return ranking.status


def kemeny(seed, **route):
    rng = np.random.default_rng(seed)
    ties = bool(rng.random() < 0.25)
    n = int(rng.integers(3, 6 if ties else 8))
    votes, ranks = spread_votes(rng, n, n), orders.every_ranking(n, ties)
    rules = [orders.random_rule(rng, rng.choice(orders.KINDS), n) for _ in range(rng.choice([0, 0, 1, 2]))]
    if not ties:  # there a lock parts its items
        rules = [orders.Lock(r.above, r.below, max(r.gap, 1)) if isinstance(r, orders.Lock) else r for r in rules]
    allowed = ranks[orders.keeps(rules, ranks)]
    ranking = solved(lambda: Kemeny(ratings_of(votes), ties=ties, constraints=rules), len(allowed) > 0, **route)
    if ranking is None:
        return "infeasible"

    def costs(ranks, number=float):  # no term is negative, so floating point adds them to 15 digits
        leads = ((np.sign(ranks[:, j] - ranks[:, i]), np.sign(d), number(r)) for i, j, d, r in exact_pairs(votes))
        return sum(r / 2 * (np.abs(lead - wish) if ties else 2 * (lead * wish < 0)) for lead, wish, r in leads)

    found, every = ranking.ranks.sort_index().to_numpy()[np.newaxis], costs(allowed)
    assert orders.keeps(rules, found).all(), "a rule is broken"
    assert abs(ranking.objective - costs(found)[0]) <= 1e-11 * costs(found)[0], "the objective is wrong"
    assert ranking.bound <= every.min() * (1 + 1e-9), "the bound is false"
    if ranking.status == "optimal":
        assert costs(found)[0] <= every.min() * (1 + 1e-9), "the order is not optimal"
        rivals = allowed[(every <= every.min() * (1 + 1e-14)) & ((allowed == 1) > (found == 1)).any(axis=1)][:20]
        has_other_winner = (costs(rivals, Fraction) == costs(found, Fraction)).any()
        assert not has_other_winner or "--optima" in " ".join(ranking.notes), "another winner goes unsaid"
    return ranking.status


MODELS = {"close-rankings": close_rankings, "ali-cook-kress": ali_cook_kress, "kemeny": kemeny}
