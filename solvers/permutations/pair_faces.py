"""Whether some orders all lie on one face of the linear ordering polytope, the hull of all orders' pair statistics."""

import numpy as np

from rankopt.arrays import Codes, Floats
from rankopt.errors import SolverError
from rankopt.solvers.deadline import working
from rankopt.solvers.permutations.statistics import PairStatistics
from rankopt.solvers.permutations.subset_sums import PathSums, all_paths, best_order

MOST_ROUNDS = 300


def common_face(orders: Codes) -> Floats | None:
    """Weights d on the pairs, not all 0, such that every one of these orders maximises d · T; or None.

    Such a d is level across the orders, which as a rule leaves no d at all. Otherwise a linear program seeks one, and
    any order that beats the given ones under it becomes a further constraint.
    """
    pairs, rng = PairStatistics(orders.shape[1]), np.random.default_rng(0)
    own, gram = pairs.of_orders(orders[0]), np.zeros((pairs.size, pairs.size))
    for start in range(0, len(orders), 10_000):
        moves = pairs.of_orders(orders[start : start + 10_000]) - own
        gram += moves.T @ moves
    spread, axes = np.linalg.eigh(gram)
    level = axes[:, spread <= 1e-12 * max(spread.max(initial=0), 1)]
    # A best order beats the average order, whose statistics are all ½. That lead sets the scale of d.
    if np.abs(lead := (own - 0.5) @ level).max(initial=0) < 1e-9:
        return None
    from scipy.optimize import linprog

    rivals = np.zeros((0, level.shape[1]))
    for done in range(MOST_ROUNDS):
        working("Checking that a best fit exists: round %d", done + 1)
        # The variables are d's coordinates, and a bound on its entries, which is minimised.
        rows = np.vstack([rivals, level, -level])
        rows = np.c_[rows, -1.0 * (np.arange(len(rows)) >= len(rivals))]
        cost = np.r_[np.zeros(len(lead)), 1.0]
        found = linprog(cost, rows, np.zeros(len(rows)), np.r_[lead, 0][np.newaxis], np.ones(1), bounds=(None, None))
        if found.status == 2:
            return None
        if found.x is None:
            break
        weights: Floats = level @ found.x[:-1]
        weights = weights / np.abs(weights).max()
        best = best_order(pairs.log_factors(weights))[0]
        if (pairs.of_orders(best) - own) @ weights <= 1e-6:
            return np.where(np.abs(weights) > 1e-6, weights, 0.0)
        near_best = PathSums(all_paths(pairs.n_items), pairs.log_factors(3 * weights)).draw(50, rng)
        gains = np.unique(pairs.of_orders(np.vstack([best, near_best])), axis=0) - own
        rivals = np.vstack([rivals, gains[gains @ weights > 1e-6] @ level])
    raise SolverError("It could not be settled whether a maximum-likelihood fit exists. With --prior 0.1 one does.")
