"""What a user added to Kemeny's form, as the rows of one more rule."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, kron, vstack

from rankopt.arrays import Codes, Floats, Mask, Sparse
from rankopt.errors import SolverError
from rankopt.models.forms.addition import Addition
from rankopt.models.optimization.kemeny.lowering import last_places
from rankopt.models.rules.rule import RuleRows
from rankopt.models.rules.rule_set import RuleSet
from rankopt.models.standings import Standing
from rankopt.solvers.helpers import ROUNDING, best_helpers
from rankopt.solvers.linear import Rows, Variables


@dataclass(frozen=True)
class FormColumns:
    """What the form's variables mean, for n items: precedences, then a column for each item at each of the ``tops``.

    A lazy form in Pyomo has only some ``pairs``. It ends with each item's score and with Σ ``pair_cost`` × y.
    """

    size: int
    tops: tuple[int, ...]
    pairs: Codes | None = None
    pair_cost: Floats | None = None

    def __len__(self) -> int:
        return int(self._ends[-1])

    @cached_property
    def _ends(self) -> Codes:
        is_lazy = self.pair_cost is not None
        pairs = self.size**2 if self.pairs is None else len(self.pairs)
        return np.cumsum([pairs, self.size * len(self.tops), self.size * is_lazy, is_lazy])

    def values(self, ahead: Codes) -> Floats:
        """From the number of items that are ahead of each."""
        before = ahead[:, np.newaxis] < ahead
        values = [before.ravel() if self.pairs is None else before.ravel()[self.pairs], *(ahead < k for k in self.tops)]
        if self.pair_cost is not None:
            values += [self.size - 1 - ahead, np.array([self.pair_cost[before].sum()])]
        return np.concatenate(values, dtype=float)

    def scores(self, values: Floats) -> Floats:
        if self.pair_cost is not None:
            return np.round(values[self._ends[1] : self._ends[2]])
        return np.asarray(self.size - 1 - np.round(values[: self.size**2]).reshape(self.size, -1).sum(axis=0))

    def rule_rows(self, rows: Rows, helpers: Variables) -> RuleRows:
        """Rows over these columns and then the helpers, in terms of what the columns mean."""
        entries, size = rows.matrix.tocoo(), self.size
        kind = np.where(entries.data == 0, -1, np.searchsorted(self._ends, entries.col, side="right"))

        def block(number: int, width: int, column_of: Codes | None = None) -> Sparse:
            column = entries.col[kind == number] - (self._ends[number - 1] if number else 0)
            column = column if column_of is None else column_of[column]
            return csr_array((entries.data[kind == number], (entries.row[kind == number], column)), (len(rows), width))

        before = block(0, size**2, self.pairs)
        if self.pair_cost is not None and (kind == 3).any():
            before = csr_array(before + kron(block(3, 1), self.pair_cost.reshape(1, -1), format="csr"))
        top_columns = ((np.array(self.tops, dtype=np.int64)[:, np.newaxis] - 1) * size + np.arange(size)).ravel()
        return RuleRows(
            low=rows.low,
            high=rows.high,
            before=before,
            in_top=block(1, size**2, top_columns),
            score=block(2, size),
            helper=block(4, len(helpers)),
            helpers=helpers,
        )


@dataclass(frozen=True)
class AddedRows:
    addition: Addition
    columns: FormColumns
    asked: frozenset[tuple[int, int]] = frozenset()  #: the pairs that the user took from ``form.before``

    @cached_property
    def _rows(self) -> RuleRows:
        """Over all the data's items: the linear constraints, and last of all the objective less its low side."""
        program = self.addition.reading.program
        used = np.flatnonzero(program.cost)
        cost = csr_array((program.cost[used], used, [0, len(used)]), shape=(1, len(program.cost)))
        rows = Rows(
            csr_array(vstack([program.rows.matrix, cost], format="csr")),
            np.append(program.rows.low, -program.constant),
            np.append(program.rows.high, np.inf),
        )
        return self.columns.rule_rows(rows, program.variables[len(self.columns) :])

    def constraints(self, rules: RuleSet, kept: Codes | None = None) -> RuleRows:
        """Over the items of the rules' scope. Given ``kept``, only the user's constraints with those numbers."""
        owner, count = self.addition.reading.owner, len(self.addition.names)
        is_dropped = np.isin(owner, [] if kept is None else np.setdiff1d(np.arange(count), kept))
        return restricted(self._rows[np.flatnonzero(~is_dropped)], rules)

    def objective(self, rules: RuleSet) -> RuleRows:
        return restricted(self._rows[np.array([len(self._rows) - 1])], rules)

    def standings(self, ahead: Codes) -> list[Standing]:
        """Check an order of all the items against the rows as they were read, and leave it in the user's variables."""
        reading, known = self.addition.reading, self.columns.values(ahead)
        rows, helpers = reading.program.rows, reading.program.variables[len(known) :]
        on_known, on_helpers = rows.matrix[:, : len(known)], rows.matrix[:, len(known) :]
        on_helpers.eliminate_zeros()
        activity, rounding = on_known @ known, ROUNDING * (abs(on_known) @ np.abs(known))
        rest = Rows(on_helpers, rows.low - activity, rows.high - activity)
        if (further := best_helpers(rest, helpers, reading.program.cost[len(known) :], rounding)) is None:
            raise SolverError("The solver's answer breaks one of your constraints.")
        reading.write_back(values := np.concatenate([known, further]))
        return self.addition.standings(values)

    def widened(self, rules: RuleSet) -> RuleSet:
        """The rules, with the items that nobody judged but that the user names taking part too."""
        size, program = self.columns.size, self.addition.reading.program
        if rules.scope.size == size:
            return rules
        uses = Rows.of(csr_array(vstack([self.addition.pattern, csr_array(program.cost[np.newaxis])])))
        rows = self.columns.rule_rows(uses, program.variables[len(self.columns) :])
        assert rows.in_top is not None
        assert rows.score is not None
        assert rows.before is not None
        named = np.r_[rules.codes, rows.in_top.indices % size, rows.score.indices, self._named_in(rows.before)]
        return rules.over(np.isin(np.arange(size), named), int((rows.in_top.indices // size).max(initial=-1)) + 1)

    def _named_in(self, before: Sparse) -> Codes:
        """A row that counts all the items before one, as a rank does, names only that one, and any pair asked for."""
        entries, size = before.tocoo(), self.columns.size
        earlier, later = np.divmod(entries.col, size)
        row, earlier, later = (each[earlier != later] for each in (entries.row.astype(np.int64), earlier, later))

        def counts_all(item: Codes) -> Mask:
            _, number, count = np.unique(row * size + item, return_inverse=True, return_counts=True)
            return np.asarray(count[number] == size - 1)

        all_before, all_after = counts_all(later), counts_all(earlier)
        is_asked = np.isin(earlier * size + later, [a * size + b for a, b in self.asked])
        return np.asarray(np.r_[earlier[~all_before | is_asked], later[all_before | ~all_after | is_asked]])


def restricted(rows: RuleRows, rules: RuleSet) -> RuleRows:
    """Rows from :meth:`FormColumns.rule_rows`, over the items of the scope alone. The others stand last."""
    scope, codes = rules.scope, rules.codes
    if scope.size == scope.total:
        return rows
    ahead, size, total = last_places(codes, scope.total, scope.allows_ties), scope.size, scope.total
    code, constant = np.full(total, -1), np.zeros(len(rows))
    code[codes] = np.arange(size)

    def block(matrix: "Sparse | None", name: str) -> Sparse:
        assert matrix is not None
        entries = matrix.tocoo()
        first, item = np.divmod(entries.col, total)
        outer = {"before": code[first], "in_top": np.minimum(first, size - 1), "score": first}[name]
        value = {"before": ahead[first] < ahead[item], "in_top": ahead[item] <= first, "score": total - 1 - ahead[item]}
        stays = (outer >= 0) & (code[item] >= 0)
        np.add.at(constant, entries.row[~stays], (entries.data * value[name])[~stays])
        at = entries.row[stays], (outer * size + code[item])[stays]
        return csr_array((entries.data[stays], at), shape=(len(rows), size if name == "score" else size**2))

    before, in_top, score = block(rows.before, "before"), block(rows.in_top, "in_top"), block(rows.score, "score")
    return replace(rows, before=before, in_top=in_top, score=score, low=rows.low - constant, high=rows.high - constant)
