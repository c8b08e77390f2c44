"""The votes as the calibrated model takes them, and what it learns from them. Rules play no part here."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rankopt.arrays import Floats
from rankopt.models.optimization.calibrated.routes import completed
from rankopt.models.votes.tally import Tally
from rankopt.solvers.effects.crossed import Table
from rankopt.solvers.effects.draws import errors
from rankopt.solvers.effects.variances import Learnt, learnt


class Account(NamedTuple):
    """Where no rule binds, a score is the mean of its votes less their leniency, and of β votes at ``expected``."""

    leniency: Floats  #: by judge
    expected: Floats  #: by item: the mean, and its share of what its judges' piles have in common


@dataclass(frozen=True)
class Fit:
    """``given`` has α, β and γ, or None for each that is to be learnt."""

    tally: Tally
    given: tuple[float | None, ...]

    @cached_property
    def votes(self) -> Table:
        """The weights have a mean of 1, so that α, β and γ count in votes."""
        tally, ratings, (low, high) = self.tally, self.tally.ratings, self.tally.ratings.scale
        weight = tally.real_relevances.entries
        if tally.relevance is not None or ratings.judge_weight is not None or ratings.count is not None:
            each = tally.weighted(ratings.per_vote(tally.judge_weight))
            weight = ratings.matrix(each / each[each > 0].mean())
        # The votes may fill a sliver of the scale, and accuracy must be measured by them.
        least, most = float(ratings.score.min()), float(ratings.score.max())
        unit = max(most - least, 1e-6 * max(most, -least)) if most > least else high - low or 1.0
        return Table(weight, ratings.score, unit, tally.compiled)

    @cached_property
    def learnt(self) -> Learnt:
        return learnt(self.votes, self.given)

    def account(self, scores: Floats) -> Account:
        """All else at its best, beside these scores."""
        v = completed(self.votes, self.learnt.penalties, scores)
        effects = self.votes.effects(v)
        return Account(effects.of_rows, v[: len(scores)] - effects.of_columns)

    def qualities(self, rng: np.random.Generator) -> Iterator[Floats]:
        """Draws of the true scores, without end. An item that nobody judged has NaN."""
        is_judged = self.tally.is_judged
        best = completed(self.votes, self.learnt.penalties, np.full(len(is_judged), np.nan))[: len(is_judged)]
        return (np.where(is_judged, best + error, np.nan) for error in errors(self.votes, self.learnt, rng))

    def in_words(self) -> str:
        (alpha, beta, gamma), noise = self.learnt
        if any(self.given):  # the variances then follow from the options, and are no facts about the votes
            return f"Some penalties were given. The fit has alpha {alpha:.3g}, beta {beta:.3g} and gamma {gamma:.3g}."
        pull = 1 / (1 / beta + 1 / gamma)
        return (
            f"Typically, items differ from the mean by {_rounded(np.sqrt(noise / pull))}, a judge is harsh or lenient "
            f"by {_rounded(np.sqrt(noise / alpha))}, and one vote errs by {_rounded(np.sqrt(noise))}. So the mean "
            f"draws on each item with {_rounded(pull)} times the weight of one vote."
        )


def _rounded(value: float) -> str:
    """Two digits, and 120 rather than 1.2e+02."""
    return f"{float(f'{value:.2g}'):g}"
