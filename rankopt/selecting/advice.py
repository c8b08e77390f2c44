"""What an applicant is told: the reason, and what it would have taken, in words that name no other item."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from rankopt.models import Ranking
from rankopt.models.selection.limits import Limits
from rankopt.models.selection.walk import first_obstacles
from rankopt.selecting.question import Question
from rankopt.selecting.ways import Choice, lottery_intervals
from rankopt.solvers.budget import TimeBudget

NOT_JUDGED = "Nobody judged it."
#: The score that is needed is another item's, so it is rounded up, to about this share of the scale.
COARSENESS = 0.02


@dataclass(frozen=True)
class Advice:
    ranking: Ranking
    limits: Limits
    question: Question
    choice: Choice

    def of(self, item: Hashable) -> list[str]:
        code = int(self.ranking.ranks.index.get_indexer(pd.Index([item], tupleize_cols=False))[0])
        if not self.limits.is_eligible[code]:
            return [NOT_JUDGED]
        reason = self.choice.reason(code, lambda limit: limit.public_name)
        if self.choice.selected[code]:
            return [reason]
        if self.question.maximize is not None:
            return [reason, "It would have taken a higher score, or a smaller claim on what the rules limit."]
        return [reason, self._to_pass(code) if self.question.lottery is None else self._to_be_drawn(code)]

    def _to_be_drawn(self, item: int) -> str:
        if self.choice.chance[item]:
            return "The votes could not tell it apart from others near the line, so lots were drawn among them."
        _, low, high = self._intervals
        return (
            f"The lottery went by a narrower range of ranks, which for it is {low[item]:,.0f} to {high[item]:,.0f}. "
            f"That would have had to reach about {self.question.top:,}."
        )

    def _to_pass(self, item: int) -> str:
        ranking, other = self.ranking, self._last_in_the_way[item]
        if other is None:
            return "The rules leave no room for it, whatever its score."
        given = "With the others as they are" + ", and but for the locks" * (ranking.locks is not None)
        if ranking.scale is None:
            rank = ranking.ranks.iloc[other]
            wanted = f"a better rank than {rank:,}" if rank > 1 else "the first rank alone"
        else:
            step = 10.0 ** math.floor(math.log10(COARSENESS * (ranking.scale[1] - ranking.scale[0])))
            wanted = f"a score of {step * (math.floor(ranking.scores.iloc[other] / step + 1e-6) + 1):.12g}"
        return f"{given}, {wanted} would have been enough."

    @cached_property
    def _intervals(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return lottery_intervals(self.ranking, self.limits.is_eligible)

    @cached_property
    def _last_in_the_way(self) -> dict[int, int | None]:
        order, is_selected = self.choice.order, self.choice.selected[self.choice.order]
        counts = first_obstacles(self.limits, selected := order[is_selected], order[~is_selected], TimeBudget())
        lasts = (int(selected[count - 1]) if count else None for count in counts)
        return dict(zip(order[~is_selected].tolist(), lasts, strict=True))
