"""What every rule is: linear rows over the quantities of a ranking, and a sentence that describes it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field, replace
from typing import ClassVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from rankopt.arrays import Codes, Floats, Mask, Sparse
from rankopt.errors import InputError, quoted
from rankopt.instances.labels import locate
from rankopt.solvers.linear import Variables


@dataclass(frozen=True)
class Scope:
    """The items that a model places. In an order, the others are those that nobody judged, and they come last."""

    items: pd.Index
    total: int  #: the number of all the data's items
    allows_ties: bool

    @property
    def size(self) -> int:
        return len(self.items)


@dataclass(frozen=True, kw_only=True)
class RuleRows:
    """``low`` ≤ the sum of each matrix times its quantity ≤ ``high``, for the n items of a scope.

    Every model has scores; in an order, a score is the number of items less the rank. Only an order has the rest.
    """

    low: Floats
    high: Floats
    score: "Sparse | None" = None
    rank: "Sparse | None" = None
    net_wins: "Sparse | None" = None  #: the number of items behind an item, less the number ahead of it
    in_top: "Sparse | None" = None  #: column (k − 1)·n + i is 1 if item i is in the top k; no tie may cross that line
    before: "Sparse | None" = None  #: column i·n + j is 1 if item i comes strictly before j
    helper: "Sparse | None" = None  #: over the rule's own variables
    helpers: Variables = field(default_factory=lambda: Variables.of(0))

    def __len__(self) -> int:
        return len(self.low)

    def __getitem__(self, rows: Codes) -> "RuleRows":
        blocks = {name: getattr(self, name)[rows] for name in self._blocks}
        return replace(self, low=self.low[rows], high=self.high[rows], **blocks)

    def speak_only_of(self, quantity: str) -> Mask:
        """By row: whether it has no entry for any other quantity, nor for a helper."""
        others = [np.diff(getattr(self, name).indptr) for name in self._blocks - {quantity}]
        return np.asarray(sum(others, np.zeros(len(self))) == 0)

    @property
    def _blocks(self) -> set[str]:
        return self.quantities if self.helper is None else {*self.quantities, "helper"}

    @property
    def quantities(self) -> set[str]:
        """The quantities of a ranking that the rows speak of."""
        return {name for name in ("score", "rank", "net_wins", "in_top", "before") if getattr(self, name) is not None}

    def activity(self, scores: Floats) -> tuple[Floats, Floats]:
        """Each row's sum at these scores, helpers apart, and the sum of its terms' sizes, which rounding grows with."""
        size, ascending = len(scores), np.sort(scores)
        behind, ahead = np.searchsorted(ascending, scores), size - np.searchsorted(ascending, scores, side="right")
        value_of: dict[str, Callable[[Codes], np.ndarray]] = {
            "score": lambda column: scores[column],
            "rank": lambda column: ahead[column] + 1,
            "net_wins": lambda column: (behind - ahead)[column],
            "in_top": lambda column: ahead[column % size] <= column // size,
            "before": lambda column: scores[column // size] > scores[column % size],
        }
        total, magnitude = np.zeros(len(self)), np.zeros(len(self))
        for name in sorted(self.quantities):
            entries = getattr(self, name).tocoo()
            terms = entries.data * value_of[name](entries.col)
            total += np.bincount(entries.row, terms, len(self))
            magnitude += np.bincount(entries.row, np.abs(terms), len(self))
        return total, magnitude


@dataclass(frozen=True)
class Rule(ABC):
    """A rule that a ranking must keep. From its rows come every route, the export, the check and any conflict."""

    #: Whether the rule speaks of ranks, tops or precedences, which only the models of an order have.
    is_on_positions: ClassVar[bool] = True
    #: Whether it matters to the rule which of the items that it does not name takes a place.
    tells_items_apart: ClassVar[bool] = False
    #: What results and errors call the rule. By default, its sentence.
    name: str | None = field(default=None, kw_only=True)

    @abstractmethod
    def rows(self, scope: Scope) -> RuleRows:
        """The rule as linear rows. Raises ``InputError`` if it is not well formed."""

    @abstractmethod
    def sentence(self, scope: Scope) -> str:
        """The rule in the user's words. It is asked for only after the rows."""

    def named(self, items: pd.Index) -> Codes:
        """The items that the rule names. They take a place in an order even if nobody judged them."""
        return np.zeros(0, dtype=np.int64)

    def fewest_places(self, items: pd.Index) -> int:
        """How many items an order needs for the rule to make sense. Items that nobody judged make up the number."""
        return 0

    def slack(self, scope: Scope, scores: Floats) -> float | None:
        """How much room the scores leave, for a rule whose rows do not tell that in its own units."""
        return None


def members_of(items: pd.Index, labels: Iterable[Hashable], rule: str) -> Codes:
    """The codes of a group's items. ``rule`` begins an error's sentence."""
    if isinstance(labels, str) or not isinstance(labels, Iterable):
        raise InputError(f"{rule} takes a list of items, not {quoted(labels)}.")
    members = np.unique(locate(items, labels, noun="item", named_by=rule))
    if not len(members):
        raise InputError(f"{rule} names no items.")
    return members


def one_row(columns: ArrayLike, entries: ArrayLike, width: int) -> Sparse:
    """A matrix of one row, with these entries in these columns."""
    columns = np.atleast_1d(columns)
    return csr_array((np.full(len(columns), entries, dtype=float), columns, [0, len(columns)]), shape=(1, width))


def in_top_row(scope: Scope, top: int, members: Codes, entries: ArrayLike) -> Sparse:
    """One row for ``RuleRows.in_top``: the sum of the entries of those members that are in the top."""
    return one_row((min(top, scope.size) - 1) * scope.size + members, entries, scope.size**2)
