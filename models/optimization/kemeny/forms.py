"""Kemeny's forms, with their building blocks."""

from collections.abc import Hashable, Mapping
from typing import Any, Protocol

import numpy as np
import pandas as pd

from rankopt.arrays import Codes
from rankopt.errors import InputError
from rankopt.models.forms.cvxpy_form import CvxpyForm
from rankopt.models.forms.form import FormOwner, by_name
from rankopt.models.forms.objective_model import EvaluatedModel
from rankopt.models.forms.pyomo_form import PyomoForm
from rankopt.models.optimization.kemeny import textbook
from rankopt.models.optimization.kemeny.added_rows import AddedRows, FormColumns
from rankopt.solvers.ordering.problem import OrderingProblem


class KemenyOwner(FormOwner, Protocol):
    def extended_by(self, added: AddedRows) -> EvaluatedModel: ...


class KemenyCvxpyForm(CvxpyForm):
    model: KemenyOwner

    def __init__(
        self,
        model: KemenyOwner,
        items: pd.Index,
        problem: OrderingProblem,
        triples: Codes,
        maximised_from: float | None,
    ) -> None:
        import cvxpy as cp

        stated = textbook.in_cvxpy(problem, triples, maximised_from)
        score = len(items) - 1 - cp.sum(stated.before, axis=0)
        super().__init__(model, items, stated.problem, stated.before, score, definitions=stated.rules)
        self._lines = stated.in_top

    def __getitem__(self, item: Hashable) -> Any:
        return len(self.items) - self.rank(item)

    def extended(self, constraints: Mapping[str, Any] | None = None, objective: Any = None) -> EvaluatedModel:
        columns = FormColumns(len(self.items), tuple(self._lines))
        return self.model.extended_by(
            AddedRows(self._addition(by_name(constraints), objective), columns, frozenset(self._asked))
        )

    def _before(self, first: int, second: int) -> Any:
        return self._variable[first, second]

    def _rank(self, item: int) -> Any:
        return 1 + self._variable[:, item].sum()

    def _in_top(self, item: int, k: int) -> Any:
        if k not in self._lines:
            self._lines[k], rows = textbook.line_in_cvxpy(self._variable, k)
            self._add_block(self._lines[k], rows)
        return self._lines[k][item]

    def _known(self) -> list[Any]:
        return [self._variable, *self._lines.values()]

    def _rows_to_read(self) -> list[Any]:
        return []


class KemenyPyomoForm(PyomoForm):
    model: KemenyOwner

    def __init__(self, model: KemenyOwner, items: pd.Index, stated: Any, tops: tuple[int, ...]) -> None:
        super().__init__(model, items, stated, stated.before)
        self._labels = items.tolist()
        self._lines = {top: stated.component(f"in_top_{top}") for top in tops}

    def extended(self, constraints: Mapping[str, Any] | None = None, objective: Any = None) -> EvaluatedModel:
        addition = self._addition(by_name(constraints), objective)
        return self.model.extended_by(AddedRows(addition, self._columns(), frozenset(self._asked)))

    def _columns(self) -> FormColumns:
        return FormColumns(len(self.items), tuple(self._lines))

    def _before(self, first: int, second: int) -> Any:
        return self._variable[self._labels[first], self._labels[second]]

    def _rank(self, item: int) -> Any:
        return len(self.items) - self.problem.score[self._labels[item]]

    def _in_top(self, item: int, k: int) -> Any:
        if k not in self._lines:
            self._lines[k] = self._new_line(k)
        return self._lines[k][self._labels[item]]

    def _new_line(self, k: int) -> Any:
        return textbook.line_in_pyomo(self.problem, k, self._add_block)

    def _known(self) -> list[Any]:
        return [self._variable, *self._lines.values()]

    def _rows_to_read(self) -> list[Any]:
        return []

    def _definitions(self, used: dict[int, Any]) -> list[Any]:
        return [self.problem.rule]


class LazyKemenyPyomoForm(KemenyPyomoForm):
    """Pyomo makes an object of every variable and row, so this form has only those that the user asks for.

    The scores and the cost are variables too, whose meaning is added with the rest when the extended model is solved.
    """

    def __init__(
        self, model: KemenyOwner, items: pd.Index, problem: OrderingProblem, maximised_from: float | None
    ) -> None:
        import pyomo.environ as pyo

        if problem.side is not None and problem.side.cost.any():
            raise InputError("A model with such an objective has no lazy form in Pyomo. Extend the first form anew.")
        stated = pyo.ConcreteModel("Kemeny")
        stated.item = pyo.Set(initialize=items.tolist())
        stated.before = pyo.Var(stated.item, stated.item, domain=pyo.Binary, dense=False)
        stated.score, stated.pairs_cost = pyo.Var(stated.item, bounds=(0, len(items) - 1)), pyo.Var()
        textbook.add_objective_in_pyomo(stated, stated.pairs_cost + problem.constant, maximised_from)
        super().__init__(model, items, stated, ())
        self._pair_cost = problem.pair_cost

    def _columns(self) -> FormColumns:
        code = {label: number for number, label in enumerate(self._labels)}
        pairs = np.array([code[a] * len(code) + code[b] for a, b in self._variable], dtype=np.int64)
        return FormColumns(len(code), tuple(self._lines), pairs, self._pair_cost)

    def _new_line(self, k: int) -> Any:
        import pyomo.environ as pyo

        return self._add_block(f"in_top_{k}", pyo.Var(self.problem.item, domain=pyo.Binary))

    def _known(self) -> list[Any]:
        return [*super()._known(), self.problem.score, self.problem.pairs_cost]
