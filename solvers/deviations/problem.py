"""The problem of least absolute deviations, its dual, and the proof that joins them.

    minimise  Σ R |D − (x_i − x_j)|  subject to  x_a − x_b ≥ gap

The dual sends a flow −R ≤ y ≤ R along each term and a flow p ≥ 0 along each constraint, balanced at every variable.
Any such *circulation* has the value Σ D y + Σ gap p, and no feasible x has a lower objective.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rankopt.arrays import Codes, Floats, totals
from rankopt.solvers import graphs
from rankopt.solvers.deviations.grid import common_step
from rankopt.solvers.differences import Differences
from rankopt.solvers.routing import balancing_flow

#: The relative error that a proof may have.
PROOF = 1e-9


@dataclass(frozen=True)
class Circulation:
    """A solution of the dual."""

    flow: Floats  #: y, per term
    prices: Floats  #: p, per constraint


@dataclass(frozen=True)
class Deviations:
    """Terms weight × |target − (x[first] − x[second])|, with first < second, sorted by first, second and target."""

    first: Codes
    second: Codes
    target: Floats
    weight: Floats
    constraints: Differences

    def __len__(self) -> int:
        return len(self.target)

    @property
    def size(self) -> int:
        """The number of variables."""
        return self.constraints.size

    @cached_property
    def unit(self) -> float:
        """A typical length, against which errors in x are measured."""
        return float(np.abs(self.target).max(initial=0) or self.constraints.gap.max(initial=0) or 1.0)

    @cached_property
    def step(self) -> float | None:
        """The spacing of the coarsest grid that holds every target and gap, if there is one."""
        return common_step(np.r_[self.target, self.constraints.gap])

    @cached_property
    def pair_starts(self) -> Codes:
        """The first term on each pair of variables."""
        return np.flatnonzero(np.diff(self.first, prepend=-1) | np.diff(self.second, prepend=-1))

    @cached_property
    def group(self) -> Codes:
        """Per variable: its group of variables that terms connect. Shifting a group changes no term."""
        return graphs.components(self.size, self.first[self.pair_starts], self.second[self.pair_starts])

    def residual(self, x: Floats) -> Floats:
        return self.target - (x[self.first] - x[self.second])

    def value(self, x: Floats) -> float:
        return float((self.weight * np.abs(self.residual(x))).sum())

    def net(self, flow: Floats) -> Floats:
        """Per variable: the flow of the terms in which it is first, less that of those in which it is second."""
        return np.asarray(np.bincount(self.first, flow, self.size) - np.bincount(self.second, flow, self.size), float)

    def rounding(self, x: Floats) -> float:
        """A term or a row that x misses by no more than this is met."""
        return min(PROOF * self.unit, (self.step or np.inf) / 1000) + 1e-14 * float(np.abs(x).max(initial=0))

    def noise(self, x: Floats) -> float:
        """Values this near differ by rounding alone."""
        return min(1e-12 * max(self.unit, float(np.abs(x).max(initial=0))), self.rounding(x))

    def complementary(self, x: Floats, dual: Circulation) -> Circulation:
        """The flows that x allows: a term that it misses carries its whole weight, and a slack row carries nothing."""
        residual, rounding = self.residual(x), self.rounding(x)
        flow = np.clip(dual.flow, -self.weight, self.weight)
        flow = np.where(np.abs(residual) > rounding, self.weight * np.sign(residual), flow)
        return Circulation(flow, np.maximum(dual.prices, 0) * (self.constraints.slack(x) <= rounding))

    def imbalance(self, dual: Circulation, share: float = PROOF) -> Floats:
        """By variable: what is out of balance, but for what changing each weight by this ``share`` would mend."""
        rows, flow = self.constraints, np.r_[dual.flow, dual.prices]
        net = self.net(dual.flow) + rows.matrix.T @ dual.prices
        rounding = 0 if np.array_equal(flow, flow.round()) and np.abs(flow).sum() < 2**53 else 1e-15
        if np.abs(net).sum() + rounding * np.abs(flow).sum() <= share * self.weight.min(initial=np.inf):
            return np.zeros(self.size)
        first, second = np.r_[self.first, rows.above], np.r_[self.second, rows.below]
        weight = np.r_[self.weight, dual.prices]
        lacking = balancing_flow(self.size, first, second, weight, flow)
        lacking[np.abs(lacking) <= share * weight] = 0
        return totals(second, lacking, self.size) - totals(first, lacking, self.size)

    def is_proven(self, x: Floats, dual: Circulation) -> bool:
        """Whether x is the exact optimum for weights that are each within a share ``PROOF`` of the given ones."""
        is_feasible = self.constraints.violation(x) <= self.rounding(x)
        return is_feasible and not self.imbalance(self.complementary(x, dual)).any()

    def proven_value(self, x: Floats, dual: Circulation) -> float:
        """The dual's value, which is exact on whole numbers. Where heavy flows cancel in it, that of x itself."""
        residual = np.abs(self.residual(x))
        own = float((self.weight * residual)[residual > self.noise(x)].sum())
        of_dual = float((self.target * dual.flow).sum() + self.constraints.gap @ dual.prices)
        return of_dual if abs(of_dual - own) <= 1e-11 * own else own

    def optima(self, dual: Circulation) -> Differences:
        """The set of all optima, by complementary slackness. Every optimal circulation describes the same set."""
        rows, lightest = self.constraints, self.weight.min(initial=np.inf)
        full = self.weight - np.minimum(PROOF / 10 * self.weight, PROOF * lightest + 1e-14 * self.weight)
        at_least, at_most = np.flatnonzero(dual.flow < full), np.flatnonzero(dual.flow > -full)
        priced = rows.rows(dual.prices > PROOF * lightest)
        return Differences(
            self.size,
            np.concatenate([self.first[at_least], self.second[at_most], rows.above, priced.below]),
            np.concatenate([self.second[at_least], self.first[at_most], rows.below, priced.above]),
            np.concatenate([self.target[at_least], -self.target[at_most], rows.gap, -priced.gap]),
        )

    def bound_by_pairs(self) -> float:
        """A lower bound that needs no solver: each pair of variables at the weighted median of its own targets."""
        if not len(self):
            return 0.0
        starts, lengths = self.pair_starts, np.diff(self.pair_starts, append=len(self))
        before = np.cumsum(self.weight) - self.weight
        before -= np.repeat(before[starts], lengths)
        half = np.repeat(np.add.reduceat(self.weight, starts), lengths) / 2
        median = np.maximum.reduceat(np.where(before <= half, self.target, -np.inf), starts)
        return float((self.weight * np.abs(self.target - np.repeat(median, lengths))).sum())
