"""What the methods for ratio matrices share: the checked ratios, and weights that sum to 1."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rankopt.arrays import Codes, Floats, Sparse
from rankopt.errors import InputError, TooLargeError, listed
from rankopt.instances import Comparisons, Instance
from rankopt.models.ranking import Ranking
from rankopt.solvers.differences import Differences
from rankopt.solvers.graphs import components


@dataclass(frozen=True, eq=False)
class Ratios:
    """Terms that each ask for log w[first] − log w[second] = log_ratio, with some confidence.

    Items are numbered by their place in ``judged``. Terms are sorted and merged, so row order changes nothing.
    """

    data: Comparisons
    judged: Codes
    first: Codes
    second: Codes
    log_ratio: Floats
    confidence: Floats

    @classmethod
    def of(cls, data: Instance, method: str, max_items: float = np.inf) -> "Ratios":
        """Refuse other kinds of data, and ratios that do not connect the items."""
        if not isinstance(data, Comparisons) or data.kind != "ratios":
            given = data.kind if isinstance(data, Comparisons) else type(data).__name__.lower()
            raise InputError(
                f"{method} needs to know how many times better one item is than another, which {given} do not say. "
                "See Comparisons.from_ratios."
            )
        weight = data.count if data.judge_weight is None else data.count * data.judge_weight[data.judge]
        if not (weight > 0).any():
            raise InputError("There are no ratios with a weight above 0.")
        ends = np.column_stack([data.first, data.second])[weight > 0]
        judged = np.unique(ends)
        if len(judged) > max_items:
            raise TooLargeError(
                f"{method} takes at most {max_items:,} items, not {len(judged):,}. log-least-squares has no such limit."
            )
        log_ratio = np.where(ends[:, 0] < ends[:, 1], 1, -1) * data.margin[weight > 0]
        # A cell and its mirror differ by rounding alone, and should make one term.
        table = np.column_stack([np.searchsorted(judged, np.sort(ends)), log_ratio.round(14) + 0.0])
        terms, term = np.unique(table, axis=0, return_inverse=True)
        first, second = terms[:, :2].astype(np.int64).T
        if (group := components(len(judged), first, second)).any():
            one, rest = (listed(data.items[judged[side]], 3) for side in (group == 0, group != 0))
            raise InputError(f"No ratio connects {one} with {rest}, so their weights cannot be compared.")
        confidence = np.bincount(term.ravel(), weight[weight > 0]).astype(float)
        return cls(data, judged, first, second, terms[:, 2], confidence)

    @property
    def size(self) -> int:
        """How many items have a ratio."""
        return len(self.judged)

    def incidence(self) -> Sparse:
        """The matrix that takes x to x[first] − x[second]."""
        return Differences(self.size, self.first, self.second, self.log_ratio).matrix

    def by_pair(self, *per_term: Floats) -> tuple[Codes, Codes, Floats, list[Floats]]:
        """Each pair once: its two items, its total confidence, and the weighted means of these values."""
        cells, pair = np.unique(self.first * self.size + self.second, return_inverse=True)
        total: Floats = np.bincount(pair, self.confidence).astype(float)
        means: list[Floats] = [np.bincount(pair, self.confidence * values) / total for values in per_term]
        return cells // self.size, cells % self.size, total, means

    def ranking(self, log_weight: Floats, *notes: str, **fields: Any) -> Ranking:
        """The result whose scores are these weights, scaled to sum to 1."""
        scores = np.full(len(self.data.items), np.nan)
        scores[self.judged] = weights_of(log_weight)
        return Ranking.from_scores(
            self.data.items, scores, self.data.votes_per_item, notes=(*self.data.notes, *notes), **fields
        )


def weights_of(log_weight: Floats) -> Floats:
    """Weights that sum to 1 along the last axis. NaN stays NaN."""
    weight = np.exp(log_weight - np.nanmax(log_weight, axis=-1, keepdims=True))
    return np.asarray(weight / np.nansum(weight, axis=-1, keepdims=True))
