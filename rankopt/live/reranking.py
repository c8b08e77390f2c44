"""One method's ranking of a site, each time found from the last."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import replace
from threading import Lock
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd

from rankopt.arrays import Codes, Floats
from rankopt.errors import counted, listed
from rankopt.live.rows import Snapshot
from rankopt.live.sums import RunningSums, has_weight
from rankopt.methods import METHODS, notes_by_source, options_for
from rankopt.models import Average, CloseRankings, Model, Ranking
from rankopt.models.optimization.close_rankings.objective import PairSums, by_judges, pair_sums
from rankopt.models.votes.say import say_of_judges
from rankopt.models.votes.tally import Tally


class Reranker:
    """Hold ``lock`` to call :meth:`ranking`. ``latest`` is only ever replaced whole, so it needs none."""

    def __init__(self, method: str, options: Mapping[str, Any], judge_labels: Callable[[], pd.Index]) -> None:
        self.method, self._judge_labels = method, judge_labels
        self.options = options_for(method, options)
        self._notes = notes_by_source({method: (method, ())}, options)
        self.lock = Lock()
        self.latest: Ranking | None = None
        self._ranked: Snapshot | None = None
        self._sums: RunningSums | None = None
        self._group: Codes | None = None

    def model(self, votes: Any) -> Model:
        build: Callable[..., Model] = METHODS[self.method]
        return build(votes, **self.options)

    def ranking(self, votes: Snapshot) -> Ranking:
        """The ranking of these votes."""
        if self.latest is None or votes is not self._ranked:
            started = perf_counter()
            ranking = self._solved(votes) if has_weight(votes) else self._without_votes(votes)
            ranking = _with_unjudged(ranking, votes.retired) if votes.retired else ranking
            self.latest = replace(ranking.with_notes(*self._notes), seconds=perf_counter() - started)
            self._ranked = votes
        return self.latest

    def _solved(self, votes: Snapshot) -> Ranking:
        model = self.model(votes)
        # These two options change what a judge's votes are worth in ways that the running sums do not follow.
        is_plain = not self.options.get("normalize") and self.options.get("default_votes") is None
        if is_plain and isinstance(model, Average | CloseRankings):
            self._give_sums(model, votes)
        start = None if self.latest is None or not model.iterative else self.latest.scores.dropna()
        if start is not None and not start.index.isin(votes.items).all():  # some have lost their votes since
            start = start[start.index.isin(votes.items)]
        if start is not None and isinstance(model, CloseRankings):
            start = self._head_start(model, start)
        ranking = model.solve(start=start if start is not None and len(start) else None)
        if ranking.judge_scores is None or votes.count is None:
            return ranking
        scores = ranking.judge_scores[votes.count[ranking.judge_scores.index] > 0]
        labels = self._judge_labels()[votes.judge_of_row[scores.index]]
        return replace(ranking, judge_scores=scores.set_axis(labels.rename("judge")))

    def _give_sums(self, model: Average | CloseRankings, votes: Snapshot) -> None:
        tally, equal_say = model.tally, self.options.get("equal_say")
        direction = model.direction if isinstance(model, CloseRankings) else None

        def sums_of(part: Tally) -> dict[str, Floats]:
            sums = {"weight": part.real_weight, "total": part.real_total}
            if direction is None:
                return sums
            pairs = pair_sums(part, say_of_judges(part, equal_say), direction)
            return sums | pairs._asdict() | {"constant": np.array([pairs.constant])}

        self._sums = self._sums or RunningSums(sums_of)
        sums = self._sums.of(votes, tally.compiled)
        tally.real_weight, tally.real_total = sums["weight"], sums["total"]
        if isinstance(model, CloseRankings):
            pairs = PairSums(sums["degree"], sums["squares"], sums["pull"], float(sums["constant"][0]))
            stands = self._sums.links_are_unchanged and self._group is not None and len(self._group) == len(votes.items)
            say = say_of_judges(tally, equal_say)
            model.separation = by_judges(tally, say, model.direction, pairs, self._group if stands else None)
            self._group = model.separation.flat_group

    def _head_start(self, model: CloseRankings, last: pd.Series) -> pd.Series:
        """One Jacobi step from the last optimum. Its residual comes from the changed judges alone."""
        if self._sums is None or not self._sums.changes or last.empty:
            return last
        x = last.reindex(model.items).fillna(pd.Series(model.tally.level, model.items)).fillna(0).to_numpy()
        residual = np.zeros(len(x))
        for sign, part, sums in self._sums.changes:
            say = say_of_judges(part, self.options.get("equal_say"))
            residual += sign * (sums["pull"] - sums["degree"] * x + part.relevances.gram_times(say, x))
        f = model.quadratic
        return pd.Series(x + np.clip(residual / f.scaling, -f.unit, f.unit) * (f.diagonal > 0), model.items)

    def _without_votes(self, votes: Snapshot) -> Ranking:
        """A new site has pages to show too."""
        return Ranking.from_scores(
            votes.items,
            np.full(len(votes.items), np.nan),
            votes.votes_per_item,
            method=self.method,
            backend="native",
            solver=METHODS[self.method].solvers("native")[0],
            status="computed",
            scale=votes.scale,
            notes=("No vote counts yet.",),
        )


def _with_unjudged(ranking: Ranking, items: list[Hashable]) -> Ranking:
    """The same ranking with these items last, so that a page about one of them still finds it."""
    index = pd.Index([*ranking.order, *sorted(items, key=str)], name="item", tupleize_cols=False)
    return replace(
        ranking,
        scores=ranking.scores.reindex(index),
        ranks=ranking.ranks.reindex(index, fill_value=ranking.scores.count() + 1),
        votes=ranking.votes.reindex(index, fill_value=0),
    ).with_notes(f"{counted(len(items), 'item')} whose votes were all withdrawn, put last: {listed(items)}.")
