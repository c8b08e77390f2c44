"""The forms of the models of score differences, with their building blocks."""

from collections.abc import Hashable
from functools import cached_property
from typing import Any, Protocol

import pandas as pd

from rankopt.models.forms.cvxpy_form import CvxpyForm
from rankopt.models.forms.form import FormOwner
from rankopt.models.forms.losses import PyomoLosses
from rankopt.models.forms.pyomo_form import PyomoForm
from rankopt.models.votes.judged_pairs import JudgedPairs


class ScoreOwner(FormOwner, Protocol):
    def judged_pairs(self) -> JudgedPairs: ...

    def loss_in_cvxpy(self, votes: JudgedPairs, score: Any) -> Any: ...

    def loss_in_pyomo(self, votes: JudgedPairs, score: list[Any], losses: PyomoLosses) -> Any: ...


class ScoreCvxpyForm(CvxpyForm):
    model: ScoreOwner

    @cached_property
    def pairs(self) -> pd.DataFrame:
        return self._votes.to_frame()

    @cached_property
    def residuals(self) -> Any:
        pairs = self._votes.pairs
        return pairs.intensity - (self.score[pairs.first] - self.score[pairs.second])

    @cached_property
    def loss_by_judge(self) -> dict[Hashable, Any]:
        return {judge: self.model.loss_in_cvxpy(own, self.score) for judge, own in self._votes.by_judge()}

    @cached_property
    def _votes(self) -> JudgedPairs:
        return self.model.judged_pairs()


class ScorePyomoForm(PyomoForm):
    model: ScoreOwner

    @cached_property
    def pairs(self) -> pd.DataFrame:
        return self._votes.to_frame()

    @cached_property
    def residuals(self) -> Any:
        x, pairs = list(self.problem.score.values()), self._votes.pairs
        each = zip(pairs.first.tolist(), pairs.second.tolist(), pairs.intensity.tolist(), strict=True)
        return [intensity - (x[i] - x[j]) for i, j, intensity in each]

    @cached_property
    def loss_by_judge(self) -> dict[Hashable, Any]:
        x, losses = list(self.problem.score.values()), PyomoLosses(self._add_block)
        return {judge: self.model.loss_in_pyomo(own, x, losses) for judge, own in self._votes.by_judge()}

    @cached_property
    def _votes(self) -> JudgedPairs:
        return self.model.judged_pairs()
