"""The route for very many things: reduce, find an order by insertions, and prove what can be proven, part by part.

Costs and bounds here are regrets. As on the default route, a solve that finishes has used counted work alone.
"""

from concurrent.futures import wait
from dataclasses import replace
from functools import partial
from threading import Event

import numpy as np

from rankopt.arrays import Codes, Floats, Mask
from rankopt.progress import progress
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.deadline import on_a_thread, unless_spent
from rankopt.solvers.ordering.problem import Outcome
from rankopt.solvers.ordering.solve import OnGap
from rankopt.solvers.ordering.sparse.moves import Moves
from rankopt.solvers.ordering.sparse.packing import packed
from rankopt.solvers.ordering.sparse.pieces import TINY, largest_whole, solve_pieces, widest_window
from rankopt.solvers.ordering.sparse.problem import SparseProblem
from rankopt.solvers.ordering.sparse.reductions import Bypass, bypassed, part_numbers, within_parts

#: With more leads than this for each thing, a problem is treated as if most pairs had met.
MANY_LEADS = 100
#: Bypassing goes on while it removes this share of the arcs. Among few arcs, the first rounds need remove only one.
WORTH_BYPASSING, FEW_ARCS, FIRST_ROUNDS = 0.01, 10_000, 10


def solve_sparse(problem: SparseProblem, budget: TimeBudget, start: Codes | None, on_gap: OnGap) -> Outcome:
    """The best positions within the budget, and a bound on the regret. They are no worse than those of a ``start``."""
    position = problem.first_guess() if start is None else start
    if budget.spent:
        return Outcome(position, 0.0, False)
    is_dense = problem.has_merits or problem.lead.nnz > MANY_LEADS * problem.size
    outcome = (_by_windows if is_dense else _by_reductions)(problem, position, budget, on_gap)
    assert outcome.position is not None
    if is_dense:  # no step of that way makes an order worse
        return outcome
    if not outcome.is_proven and problem.regret(outcome.position) > problem.regret(position):
        return replace(outcome, position=position)
    # Whole parts stand one after another so far, which could put a thing with one draw above all the rest.
    return replace(outcome, position=Moves(problem).toward(outcome.position, position))


def _by_windows(problem: SparseProblem, position: Codes, budget: TimeBudget, on_gap: OnGap) -> Outcome:
    """A part that is too large for a table is cut into windows of its order. Their bounds add up to one for it."""
    progress.info("Splitting the items into parts")
    if (part := unless_spent(partial(part_numbers, problem, position), budget)) is None:
        return Outcome(position, 0.0, False)
    position, sizes, pieces = _sorted_by(part, position), np.bincount(part), list[Codes]()
    widest = widest_window(sizes)
    for members in _members(part, sizes > 1):
        if len(members) > TINY and not budget.spent:
            first = position[members].min()
            position[members] = first + Moves(problem.part(members)).along_the_order(position[members] - first, budget)
        pieces += map(np.sort, np.array_split(members[np.argsort(position[members])], -(-len(members) // widest)))
    if budget.spent or on_gap(regret := problem.regret(position), 0.0):
        return Outcome(position, 0.0, False)
    outcome = solve_pieces(
        problem, position, pieces, np.zeros(len(pieces)), budget, lambda saved, bound: on_gap(regret - saved, bound)
    )
    assert outcome.position is not None
    if sizes.max() <= widest or not outcome.is_proven:
        return outcome
    # A thing near the edge of its window may now have a better place beyond it.
    position = Moves(problem).along_the_order(outcome.position, budget)
    return replace(outcome, position=position, is_proven=bool(_meets(outcome.bound, problem.regret(position))))


def _by_reductions(problem: SparseProblem, position: Codes, budget: TimeBudget, on_gap: OnGap) -> Outcome:
    steps, fixed, rng = list[tuple[Codes, Bypass]](), 0.0, np.random.default_rng(0)
    while True:
        part = part_numbers(problem, position)
        problem = within_parts(problem, part)
        smaller, bypass = bypassed(problem, rng)
        is_cheap = len(steps) < FIRST_ROUNDS and problem.lead.nnz < FEW_ARCS
        if budget.spent or len(bypass.things) <= (0 if is_cheap else WORTH_BYPASSING * problem.lead.nnz):
            break
        steps.append((part, bypass))
        problem, fixed = smaller, fixed + bypass.regret
    outcome = _by_cycles(problem, part, position, budget, lambda cost, bound: on_gap(fixed + cost, fixed + bound))
    assert outcome.position is not None
    position = outcome.position
    for part, bypass in reversed(steps):
        position = _sorted_by(part, bypass.restored(position))
    return replace(outcome, position=position, bound=fixed + outcome.bound)


def _by_cycles(problem: SparseProblem, part: Codes, position: Codes, budget: TimeBudget, on_gap: OnGap) -> Outcome:
    """For a problem whose arcs all lie within parts. Those too large for a table are annealed on another core."""
    (tail, head, margin), sizes, moves = problem.arcs(), np.bincount(part), Moves(problem)

    def regrets(position: Codes) -> Floats:
        return np.bincount(part[tail], margin * (position[tail] > position[head]), len(sizes)).astype(float)

    position = _sorted_by(part, moves.descended(position, budget))
    regret, bound, is_large = regrets(position), np.zeros(len(sizes)), sizes > largest_whole(sizes)
    ended, began, seconds = Event(), budget.seconds_used, budget.seconds_left

    def share_over() -> float:
        return 1.0 if ended.is_set() or budget.spent else (budget.seconds_used - began) / seconds

    def is_near_enough(cost: float, bound: float) -> bool:
        if on_gap(cost, bound):
            ended.set()
        return ended.is_set()

    annealing = on_a_thread(partial(moves.annealed, position, share_over)) if is_large.any() else None
    try:
        is_open = regret > 0
        for things, weights in packed(problem, position):
            bound += np.bincount(part[things], weights, len(sizes))
            is_open = ~_meets(bound, regret)
            if is_near_enough(regret.sum(), bound.sum()) or share_over() >= (0.5 if is_open[~is_large].any() else 1):
                break
        is_piece = is_open & ~is_large & (not ended.is_set())
        elsewhere = bound[~is_piece].sum()
        outcome = solve_pieces(
            problem,
            position,
            _members(part, is_piece),
            bound[is_piece],
            budget,
            lambda saved, bound: is_near_enough(regret.sum() - saved, elsewhere + bound),
        )
        assert outcome.position is not None
        position = outcome.position
        if annealing is not None and is_open[is_large].any() and not ended.is_set():
            while not wait([annealing], timeout=0.1).done:
                on_gap(regrets(position).sum(), elsewhere + outcome.bound)
            is_better = regrets(annealing.result()) < regrets(position)
            position = _sorted_by(part, np.where(is_better[part], annealing.result(), position))
    finally:
        ended.set()
    are_others_met = _meets(bound, regrets(position))[~is_piece].all()
    return Outcome(position, elsewhere + outcome.bound, bool(outcome.is_proven and are_others_met), outcome.nodes)


def _meets(bound: Floats | float, regret: Floats | float) -> Mask:
    """But for rounding, which is never allowed as much as a whole weight."""
    return np.asarray(regret - bound <= np.minimum(1e-14 * bound, 0.25))


def _sorted_by(part: Codes, position: Codes) -> Codes:
    return np.argsort(np.lexsort((position, part)))


def _members(part: Codes, is_wanted: Mask) -> list[Codes]:
    """Of each wanted part, ascending."""
    things, sizes = np.flatnonzero(is_wanted[part]), np.bincount(part)[is_wanted]
    return list(np.split(things[np.argsort(part[things], kind="stable")], np.cumsum(sizes))[:-1])
