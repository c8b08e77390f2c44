r"""The chance that some things, in any order, are all chosen before the rest, when each is chosen by its worth.

Give each thing an exponential waiting time whose rate is its worth. With a_i its worth over that of the rest,

    P = ∫ exp(−t) Π_i (1 − exp(−a_i t)) dt.

In u = log t the integrand is smooth and log-concave, so the trapezoid rule about its peak is exact but for rounding.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from rankopt.arrays import Codes, Floats, Sparse

#: In steps from the peak. The left tail is the long one.
_NODES = np.arange(-115.0, 45.0)
LONGEST_STEP = 0.28
#: A first look at one node in this many finds the tails, where the integrand is so far below its peak, in logs.
_STRIDE, _NEGLIGIBLE = 12, 40.0


@dataclass(frozen=True)
class TiedChoices:
    """Several such events, with the derivatives of each one's log-probability in η = log a."""

    log_chance: Floats  #: per event
    slope: Floats  #: per member
    _own_curvature: Floats
    _deviations: Sparse  #: a row for each member, and a column for each node of each event

    @classmethod
    def at(cls, log_ratio: Floats, starts: Codes) -> "TiedChoices":
        """Event k has the members ``starts[k]:starts[k + 1]``."""
        first, event = starts[:-1], np.repeat(np.arange(len(starts) - 1), np.diff(starts))
        peak = np.log1p(np.diff(starts))  # the highest that it can be, from where Newton's method falls to it
        for _ in range(12):
            _, derivative, curvature = _terms(log_ratio + peak[event])
            peak_curvature = np.exp(peak) + np.add.reduceat(curvature, first)
            peak += np.clip((1 - np.exp(peak) + np.add.reduceat(derivative, first)) / peak_curvature, -1, 1)
        step = np.minimum(LONGEST_STEP, 0.45 / np.sqrt(peak_curvature))
        by_event = csr_array((np.ones(len(event)), np.arange(len(event)), starts))  # far quicker than reduceat

        def at_nodes(nodes: Floats) -> tuple[Floats, Floats, Floats]:
            """By event, the log of the integrand; and by member, the derivatives of its own factor."""
            u = peak[:, np.newaxis] + step[:, np.newaxis] * nodes
            log_done, derivative, curvature = _terms(log_ratio[:, np.newaxis] + u[event])
            return u - np.exp(u) + by_event @ log_done, derivative, curvature

        height, derivative, curvature = at_nodes(_without_tails(at_nodes(_NODES[::_STRIDE])[0]))
        share = np.exp(height - (largest := height.max(axis=1))[:, np.newaxis])
        log_chance = largest + np.log(step * (total := share.sum(axis=1)))
        share = (share / total[:, np.newaxis])[event]
        slope = np.einsum("ij,ij->i", share, derivative)
        deviations = np.sqrt(share) * (derivative - slope[:, np.newaxis])
        columns = np.arange(height.size, dtype=np.int32).reshape(height.shape)[event]
        row_starts = np.arange(len(event) + 1, dtype=np.int32) * height.shape[1]
        by_node = csr_array((deviations.ravel(), columns.ravel(), row_starts), shape=(len(event), height.size))
        return cls(log_chance, slope, np.einsum("ij,ij->i", share, curvature), by_node)

    def hessian_times(self, change: Floats) -> Floats:
        """The covariance of the members' derivatives over t, less each one's own mean curvature."""
        return np.asarray(self._deviations @ (change @ self._deviations) - self._own_curvature * change)


def _without_tails(height: Floats) -> Floats:
    """The nodes that matter to some event, from its heights at every few. Being concave, they only fall further out."""
    matters = np.flatnonzero((height >= height.max(axis=1, keepdims=True) - _NEGLIGIBLE).any(axis=0))
    return _NODES[max(matters[0] - 1, 0) * _STRIDE : (matters[-1] + 1) * _STRIDE]


def _terms(log_x: Floats) -> tuple[Floats, Floats, Floats]:
    """log(1 − exp(−x)), its derivative in log x, and minus its second."""
    x = np.exp(np.clip(log_x, -600, 6))
    done = -np.expm1(-x)
    derivative = x * (1 - done) / done
    return np.log(done) + np.minimum(log_x + 600, 0), derivative, derivative * (x + derivative - 1)
