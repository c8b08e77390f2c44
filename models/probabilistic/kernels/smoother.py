"""What the kernel estimates share: the ballots, the distribution's parameter, and the choice of a bandwidth."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rankopt.arrays import Codes, Floats, totals
from rankopt.errors import InputError
from rankopt.instances import Instance
from rankopt.models.probabilistic.distribution import Parameters
from rankopt.models.probabilistic.mode import DistributionWithMode, Mode
from rankopt.models.probabilistic.observations import Observations
from rankopt.progress import progress
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.deadline import OutOfTimeError
from rankopt.solvers.permutations.completions import draw_completions, log_shares

#: So many bandwidths are tried at even ratios. Then the gaps beside the best are halved so many times.
GRID, REFINEMENTS = 13, 4
#: Without a time limit, the search for the most likely order gets this many seconds.
MODE_SECONDS = 5.0


@dataclass(frozen=True, eq=False)
class Votes:
    """The distinct ballots that put some item above another, and the votes that make up their weights."""

    items: pd.Index
    tiers: Codes
    weight: Floats
    ballot: Codes  #: per row of the data: which distinct ballot it is
    row_weight: Floats
    vote_weight: Floats  #: per row of the data: the weight of one of its votes

    @classmethod
    def of(cls, data: Instance, observed: Observations) -> "Votes":
        says = observed.is_informative & (observed.weight > 0)
        if not says.any():
            raise InputError("No ballot puts one item above another, so there is nothing to smooth.")
        tiers, _, which = observed.distinct()
        kept, ballot = np.unique(which[says], return_inverse=True)
        tiers, weight, count = tiers[kept], observed.weight[says], data.to_ballots().count[says]
        # A count that is not whole is no number of votes, so its row is one vote.
        vote_weight = weight / np.where(count % 1 == 0, count, 1)
        return cls(observed.items, tiers, totals(ballot, weight), ballot, weight, vote_weight)

    @property
    def shares(self) -> Floats:
        return np.asarray(self.weight / self.weight.sum())

    @property
    def is_single(self) -> bool:
        """Whether there is only one vote."""
        return len(self.ballot) == 1 and bool(self.vote_weight[0] == self.row_weight[0])

    def draw(self, size: int, rng: np.random.Generator) -> Codes:
        """Completions of ballots, drawn by weight."""
        return draw_completions(self.tiers[rng.choice(len(self.tiers), size, p=self.shares)], rng)


class KernelDistribution(DistributionWithMode):
    """The mean of a kernel about each ballot's completions."""

    def __init__(self, votes: Votes, bandwidth: float) -> None:
        self.items, self.votes, self.bandwidth = votes.items, votes, bandwidth

    @property
    def parameters(self) -> Parameters:
        """``bandwidth``."""
        return {"bandwidth": self.bandwidth}

    def mode(self) -> Mode:
        return self.find_mode(TimeBudget(MODE_SECONDS))

    @abstractmethod
    def find_mode(self, budget: TimeBudget) -> Mode:
        """The most likely order of item codes that can be found within a budget."""


class Smoother(ABC):
    """One kernel on one set of ballots, at any bandwidth."""

    def __init__(self, votes: Votes) -> None:
        self.votes, self.n_items = votes, len(votes.items)

    @abstractmethod
    def grid(self) -> Floats:
        """The bandwidths to try first, from the narrowest of any use to one that leaves next to nothing of the data."""

    @abstractmethod
    def log_lifts(self, bandwidths: Floats) -> tuple[Floats, Floats]:
        """By bandwidth and ballot: the log of its lift summed by weight over the other kernels, and under its own.

        A lift is a ballot's chance, divided by its chance when all orders are as likely.
        """

    @abstractmethod
    def distribution(self, bandwidth: float) -> KernelDistribution:
        """The estimate."""

    def scored(self, bandwidths: Floats) -> pd.DataFrame:
        """By bandwidth: the log-likelihood of the votes, and that of each under the kernels of all the others."""
        votes, total, rows = self.votes, self.votes.weight.sum(), []
        if_even = votes.weight @ log_shares(votes.tiers)
        with np.errstate(divide="ignore"):
            log_twins = np.log(np.maximum(votes.weight[votes.ballot] - votes.vote_weight, 0))
        for others, own in zip(*self.log_lifts(bandwidths), strict=True):
            seen = votes.weight @ (np.logaddexp(others, np.log(votes.weight) + own) - math.log(total))
            unseen = 0.0  # with no other vote to go by, all orders are as likely
            if not votes.is_single:
                sums = np.logaddexp(others[votes.ballot], log_twins + own[votes.ballot])
                unseen = votes.row_weight @ (sums - np.log(np.maximum(total - votes.vote_weight, total * 1e-16)))
            rows.append((if_even + seen, if_even + unseen))
        return pd.DataFrame(rows, pd.Index(bandwidths, name="bandwidth"), ["loglik", "held_out"])

    def search(self, budget: TimeBudget) -> tuple[pd.DataFrame, bool]:
        """The bandwidths tried, narrowest first, and whether there was time to finish."""
        tried = self.scored(self.grid())
        for done in range(REFINEMENTS):
            if budget.spent:
                return tried, False
            progress.info("Refining the bandwidth: step %d of %d", done + 1, REFINEMENTS)
            widths, best = tried.index.to_numpy(), int(tried["held_out"].argmax())
            beside = widths[[place for place in (best - 1, best + 1) if 0 <= place < len(widths)]]
            try:
                tried = pd.concat([tried, self.scored(np.sqrt(beside * widths[best]))]).sort_index()
            except OutOfTimeError:
                return tried, False
        return tried, True
