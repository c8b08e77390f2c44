"""Least squares on ratios: local descent, and a lower bound that can prove a local minimum global."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rankopt.arrays import Codes, Floats
from rankopt.solvers.budget import TimeBudget


@dataclass(frozen=True)
class RatioFit:
    """F(x) = Σ_k weight_k [(t − forward_k)² + (1/t − backward_k)²], where log t = z_k = x[first_k] − x[second_k].

    Each pair stands once, and the pairs connect all nodes.
    """

    size: int
    first: Codes
    second: Codes
    weight: Floats
    forward: Floats
    backward: Floats

    def value(self, x: Floats) -> float:
        return float(self._terms(x[self.first] - x[self.second]).sum())

    def gradient(self, x: Floats) -> Floats:
        return self._net(self._slopes(x))

    def hessian(self, x: Floats) -> Floats:
        t = np.exp(x[self.first] - x[self.second])
        return self._laplacian(2 * self.weight * (t * (2 * t - self.forward) + (2 / t - self.backward) / t))

    def logarithmic_fit(self) -> Floats:
        """The least squares fit of z to the logarithms, which is a good start."""
        pull = self._net(self.weight * np.log(self.forward / self.backward) / 2)
        return np.linalg.lstsq(self._laplacian(self.weight), pull)[0]

    def descend(self, start: Floats, budget: TimeBudget) -> Floats:
        """A nearby stationary point, by a trust-region method."""
        from scipy.optimize import minimize

        def step(intermediate_result: Any) -> None:
            budget.step(intermediate_result.x.copy)
            if budget.spent:
                raise StopIteration

        options: Any = {"gtol": 1e-9 * float(self.weight.max()), "max_trust_radius": 4.0}
        # F ignores a shift, so the first node is held at 0.
        rest = minimize(  # type: ignore[call-overload]
            lambda rest: self.value(np.r_[0, rest]),
            start[1:] - start[0],
            jac=lambda rest: self.gradient(np.r_[0, rest])[1:],
            hess=lambda rest: self.hessian(np.r_[0, rest])[1:, 1:],
            method="trust-exact",
            callback=step,
            options=options,
        ).x
        x: Floats = np.r_[0, rest]
        for _ in range(2):  # values of F cannot tell the last digits apart, but its gradient can
            move = np.linalg.lstsq(self.hessian(x)[1:, 1:], self.gradient(x)[1:])[0]
            if np.abs(move).max() < 1e-4:
                x = x - np.r_[0, move]
        return x

    def lower_bound(self, x: Floats) -> float:
        """A bound on F everywhere. It equals F(x) if x is stationary and no term dips below its tangent there.

        With g the terms' slopes at x, F = Σ_k (term_k − g_k z_k) + gᵀz. The last part is the gradient times the
        point, and each of the others is a function of one variable, whose stationary points solve a quartic in t.
        """
        z, slope, reach = x[self.first] - x[self.second], self._slopes(x), self._reach(self.value(x))
        low, high = -reach[self.second, self.first], reach[self.first, self.second]
        companion = np.tile(np.eye(4, k=-1), (len(z), 1, 1))
        companion[:, 0] = np.column_stack([self.forward, slope / (2 * self.weight), -self.backward, np.ones(len(z))])
        roots = np.log(np.maximum(np.linalg.eigvals(companion).real.T, 1e-300))
        candidates = np.clip(np.vstack([roots, low, high, z]), low, high)
        least = (self._terms(candidates) - slope * (candidates - z)).min(axis=0).sum()
        farthest = np.maximum(reach[:, 0] - (x - x[0]), reach[0] + (x - x[0]))
        return max(float(least - np.abs(self._net(slope)) @ farthest), 0.0)

    def _reach(self, value: float) -> Floats:
        """The most that x[i] − x[j] can be at any point where F is at most this value."""
        room = np.sqrt(value / self.weight)
        reach = np.where(np.eye(self.size), 0.0, np.inf)
        reach[self.first, self.second] = np.log(self.forward + room)
        reach[self.second, self.first] = np.log(self.backward + room)
        reach = reach + 1e-12 * (1 - np.eye(self.size))  # rounding must not make a cycle negative
        for ahead, behind, target in (self.first, self.second, self.backward), (self.second, self.first, self.forward):
            least_inverse = np.maximum(target - room, 1e-300)
            reach[ahead, behind] = np.minimum(reach[ahead, behind], 1e-12 - np.log(least_inverse))
        for via in range(self.size):
            reach = np.minimum(reach, reach[:, [via]] + reach[via])
        return reach

    def _terms(self, z: Floats) -> Floats:
        return self.weight * ((np.exp(z) - self.forward) ** 2 + (np.exp(-z) - self.backward) ** 2)

    def _slopes(self, x: Floats) -> Floats:
        t = np.exp(x[self.first] - x[self.second])
        return np.asarray(2 * self.weight * (t * (t - self.forward) - (1 / t - self.backward) / t))

    def _net(self, per_pair: Floats) -> Floats:
        net = np.bincount(self.first, per_pair, self.size) - np.bincount(self.second, per_pair, self.size)
        return net.astype(float)

    def _laplacian(self, per_pair: Floats) -> Floats:
        matrix = np.zeros((self.size, self.size))
        matrix[self.first, self.second] = matrix[self.second, self.first] = -per_pair
        np.fill_diagonal(matrix, -matrix.sum(axis=1))
        return matrix
