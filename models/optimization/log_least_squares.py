"""Logarithmic least squares: Close Rankings on the logarithms of ratios."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rankopt.arrays import Floats
from rankopt.errors import InputError
from rankopt.instances import Instance
from rankopt.models.forms.lowered import Found, Lowered
from rankopt.models.forms.mathematics import Mathematics
from rankopt.models.forms.objective_model import Evaluation
from rankopt.models.model import Request
from rankopt.models.optimization import ratio_formulas
from rankopt.models.optimization.close_rankings.model import CloseRankings
from rankopt.models.optimization.close_rankings.proof import Checked
from rankopt.models.ranking import Ranking
from rankopt.models.ratios import Ratios, weights_of
from rankopt.models.results import newcomer_notes
from rankopt.models.rules.locks import EarlierRanking, LockLike
from rankopt.models.rules.rule import Rule
from rankopt.models.votes.say import EqualSay


class LogLeastSquares(CloseRankings):
    r"""The weights whose ratios are closest to the given ones on a logarithmic scale.

    .. math:: \min_w \sum_{i<j} (\log a_{ij} - \log w_i + \log w_j)^2 \quad \text{s.t. } \sum_i w_i = 1

    The variables of ``to_cvxpy()`` and ``to_pyomo()`` are the logarithms of the weights.

    Args:
        data: Ratios.
        constraints, equal_say, lock_to: As for :class:`CloseRankings`.
        locks: Pairs (above, below), or triples with the logarithm of the least ratio between their weights.
    """

    method = "log-least-squares"

    def __init__(
        self,
        data: Instance,
        *,
        equal_say: EqualSay | None = None,
        constraints: Iterable[Rule] = (),
        locks: Iterable[LockLike] = (),
        lock_to: "EarlierRanking | None" = None,
    ) -> None:
        super().__init__(
            Ratios.of(data, self.method).data,
            equal_say=equal_say,
            constraints=constraints,
            locks=locks,
            lock_to=lock_to,
        )

    def mathematics(self) -> Mathematics:
        return ratio_formulas.ratio_least_squares(
            super().mathematics().size, logarithmic=True, has_locks=bool(self.locks)
        )

    def _evaluate(self, scores: Floats) -> Evaluation:
        return super()._evaluate(np.log(np.maximum(scores, 1e-300)))

    def lowered(self) -> Lowered:
        def values_at(weights: Floats) -> Floats:
            logs = np.log(np.maximum(weights, 1e-300))
            return np.asarray(np.nan_to_num(logs - np.nanmean(logs)))

        return replace(super().lowered(), values_at=values_at)

    def _solve(self, request: Request) -> Ranking:
        if (start := request.start_scores(self.items)) is not None:
            if (start <= 0).any():
                raise InputError(f"The warm start of {self.method} holds weights, which must be above 0.")
            request = replace(request, start=pd.Series(np.log(start) - np.nanmean(np.log(start)), self.items))
        ranking = super()._solve(request)
        if ranking.trace is None:
            return ranking
        logs = ranking.trace.scores
        path = weights_of(np.where(ranking.scores[logs.columns].isna(), np.nan, logs))
        return replace(ranking, trace=replace(ranking.trace, scores=pd.DataFrame(path, logs.index, logs.columns)))

    def _ranking(
        self, checked: Checked, backend: str, solver: str, found: Found | None = None, **fields: Any
    ) -> Ranking:
        logs = super()._ranking(checked, backend, solver, found, **fields)
        weights = pd.Series(weights_of(logs.scores.to_numpy()), logs.scores.index, name="score")
        advice = newcomer_notes(self.tally, logs)  # it names control judges, which ratios do not have
        return replace(logs, scores=weights, notes=tuple(note for note in logs.notes if note not in advice))
