"""From one item's lead over another, d = s_i − s_j, to the chances of a win, a draw and a loss."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, log_expit, log_ndtr, logsumexp

from rankopt.arrays import Floats
from rankopt.solvers.quadratic.function import dot


class Tally(NamedTuple):
    """The weight of each outcome for the first item, by record."""

    wins: Floats
    draws: Floats
    losses: Floats


class Terms(NamedTuple):
    """A log-likelihood, with its first and minus its second derivatives in each record's lead d and in τ = log tie."""

    value: float
    slope: Floats
    curvature: Floats
    tie_slope: float = 0.0
    tie_curvature: float = 0.0
    cross_curvature: Floats | None = None


class Link(ABC):
    """One without ``has_tie`` gives a draw no chance, and counts one that happened as half a win and half a loss."""

    has_tie = False
    #: Where τ begins.
    first_tie = 0.0

    @abstractmethod
    def log_chances(self, lead: Floats, log_tie: float) -> Tally:
        """Of each outcome."""

    @abstractmethod
    def terms(self, lead: Floats, log_tie: float, tally: Tally) -> Terms:
        """For Newton's method. Without ``has_tie``, the draws have been split already.

        No slope may take a chance from 1, which would cost a large count its digits.
        """


class StatedLink(Link):
    """One that cvxpy can state."""

    @abstractmethod
    def stated(self, cp: Any, lead: Any, log_tie: Any, tally: Tally) -> Any:
        """The log-likelihood in cvxpy."""


class Logistic(StatedLink):
    """P(win) = v_i / (v_i + v_j)."""

    def log_chances(self, lead: Floats, log_tie: float) -> Tally:
        return Tally(log_expit(lead), np.full(len(lead), -np.inf), log_expit(-lead))

    def terms(self, lead: Floats, log_tie: float, tally: Tally) -> Terms:
        odds = np.exp(np.clip(lead, -300, 300))  # one exponential, and no difference that could lose digits
        loss = 1 / (1 + odds)
        win, games = odds * loss, tally.wins + tally.losses
        value = dot(tally.wins, np.log(win)) + dot(tally.losses, np.log(loss))
        return Terms(float(value), tally.wins * loss - tally.losses * win, games * win * loss)

    def stated(self, cp: Any, lead: Any, log_tie: Any, tally: Tally) -> Any:
        return tally.wins @ lead - (tally.wins + tally.losses) @ cp.logistic(lead)


class Probit(Link):
    """P(win) = Φ(d): Thurstone's case V."""

    def log_chances(self, lead: Floats, log_tie: float) -> Tally:
        return Tally(log_ndtr(lead), np.full(len(lead), -np.inf), log_ndtr(-lead))

    def terms(self, lead: Floats, log_tie: float, tally: Tally) -> Terms:
        (win, _, loss), density = self.log_chances(lead, 0), -(lead**2 + np.log(2 * np.pi)) / 2
        up, down = np.exp(density - win), np.exp(density - loss)
        curvature = tally.wins * up * (up + lead) + tally.losses * down * (down - lead)
        return Terms(
            float((tally.wins * win + tally.losses * loss).sum()), tally.wins * up - tally.losses * down, curvature
        )


class Threshold(StatedLink):
    """Rao and Kupper: P(win) = v_i / (v_i + θ v_j), so a lead must pass τ = log θ to be noticed."""

    has_tie, first_tie = True, 0.5

    def log_chances(self, lead: Floats, log_tie: float) -> Tally:
        win, loss = log_expit(lead - log_tie), log_expit(-lead - log_tie)
        return Tally(win, win + loss + 2 * log_tie + np.log(-np.expm1(-2 * log_tie)), loss)

    def terms(self, lead: Floats, log_tie: float, tally: Tally) -> Terms:
        if log_tie <= 0:
            return Terms(-np.inf, 0 * lead, 0 * lead, cross_curvature=0 * lead)
        win, no_win, loss, no_loss = (expit(sign * (side - log_tie)) for side in (lead, -lead) for sign in (1, -1))
        up_curvature, down_curvature = (
            (tally.wins + tally.draws) * win * no_win,
            (tally.losses + tally.draws) * loss * no_loss,
        )
        draws, narrowness = float(tally.draws.sum()), np.exp(-2 * log_tie) / -np.expm1(-2 * log_tie)
        up, down = tally.wins * no_win, tally.losses * no_loss
        tie_slope = 2 * draws * narrowness + float((tally.draws * (win + loss) - up - down).sum())
        tie_curvature = 4 * draws * narrowness * (narrowness + 1) + float((up_curvature + down_curvature).sum())
        slope = up - down + tally.draws * (loss - win)
        value = weighted_sum(tally, self.log_chances(lead, log_tie))
        return Terms(
            value, slope, up_curvature + down_curvature, tie_slope, tie_curvature, down_curvature - up_curvature
        )

    def stated(self, cp: Any, lead: Any, log_tie: Any, tally: Tally) -> Any:
        no_win = (tally.wins + tally.draws) @ cp.logistic(log_tie - lead)
        no_loss = (tally.losses + tally.draws) @ cp.logistic(log_tie + lead)
        return tally.draws.sum() * (2 * log_tie + cp.log(1 - cp.exp(-2 * log_tie))) - no_win - no_loss


class GeometricMean(StatedLink):
    """Davidson: win, draw and loss stand as v_i to ν √(v_i v_j) to v_j, with τ = log ν."""

    has_tie = True

    def log_chances(self, lead: Floats, log_tie: float) -> Tally:
        weights = np.array([lead / 2, np.full(len(lead), log_tie), -lead / 2])
        return Tally(*(weights - logsumexp(weights, axis=0)))

    def terms(self, lead: Floats, log_tie: float, tally: Tally) -> Terms:
        logs, games = self.log_chances(lead, log_tie), tally.wins + tally.draws + tally.losses
        win, draw, loss = np.exp(logs)
        slope = tally.wins * (loss + draw / 2) - tally.losses * (win + draw / 2) + tally.draws * (loss - win) / 2
        curvature = games * (win * loss + draw * (win + loss) / 4)
        tie_slope = float((tally.draws * (win + loss) - (tally.wins + tally.losses) * draw).sum())
        tie_curvature = float((games * draw * (win + loss)).sum())
        return Terms(
            weighted_sum(tally, logs), slope, curvature, tie_slope, tie_curvature, games * draw * (loss - win) / 2
        )

    def stated(self, cp: Any, lead: Any, log_tie: Any, tally: Tally) -> Any:
        total = cp.log_sum_exp(cp.vstack([lead / 2, log_tie * np.ones(lead.size), -lead / 2]), axis=0)
        return (tally.wins - tally.losses) @ lead / 2 + tally.draws.sum() * log_tie - sum(tally) @ total


def weighted_sum(tally: Tally, logs: Tally) -> float:
    """The log-likelihood. An outcome that never happened adds nothing, whatever its chance."""
    return float(sum((count[count > 0] * log[count > 0]).sum() for count, log in zip(tally, logs, strict=True)))
