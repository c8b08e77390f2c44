"""Chandran, Golden and Wasil's two linear programs for a ratio matrix."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple

import numpy as np

from rankopt.arrays import Floats
from rankopt.errors import SolverError, TooLargeError
from rankopt.instances import Instance
from rankopt.models.forms.cvxpy_form import CvxpyForm
from rankopt.models.forms.lowered import Found, Lowered, scores_lowered
from rankopt.models.forms.mathematics import Mathematics, Size
from rankopt.models.forms.objective_model import Evaluation
from rankopt.models.forms.pyomo_form import PyomoForm
from rankopt.models.forms.stated import StatedModel
from rankopt.models.model import Request
from rankopt.models.optimization import ratio_formulas
from rankopt.models.options import number
from rankopt.models.ranking import Claim, Ranking
from rankopt.models.ratios import Ratios
from rankopt.models.rules.rule_set import RuleSet
from rankopt.models.verdict import Evidence, with_verdict
from rankopt.progress import progress
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.runners.catalog import ProblemClass
from rankopt.solvers.runners.report import wrongly_infeasible

MAX_ITEMS = 1_000
MAX_TERMS = 10_000
#: The gap to a dual bound, in log error for each unit of confidence, that counts as none.
PROOF = 1e-8


class Errors(NamedTuple):
    """The objectives of the two stages."""

    total: float
    largest: float


class ChandranGoldenWasil(StatedModel):
    r"""The weights with the least total log error and, among those, the least largest error.

    .. math:: e_{ij} = |\log a_{ij} - (x_i - x_j)|, \qquad \min \sum_{i<j} e_{ij}, \text{ then } \min \max_{i<j} e_{ij}

    The weights are :math:`e^x`, scaled to sum to 1.

    Args:
        data: Ratios.
    """

    method = "chandran-golden-wasil"
    routes: ClassVar[Mapping[str, tuple[str, ...] | ProblemClass]] = {"cvxpy": "LP"}
    has_plain_objective = False

    def __init__(self, data: Instance) -> None:
        self.data = data
        self.ratios, self.items = Ratios.of(data, self.method, MAX_ITEMS), data.items
        if (terms := len(self.ratios.first)) > MAX_TERMS:
            raise TooLargeError(
                f"{self.method} takes at most {MAX_TERMS:,} ratios, not {terms:,}. log-least-squares has no such limit."
            )

    def mathematics(self) -> Mathematics:
        items, terms = len(self.items), len(self.ratios.first)
        return ratio_formulas.chandran_golden_wasil(Size(items, items + terms, 2 * terms))

    def _evaluate(self, scores: Floats) -> Evaluation:
        weights = scores[self.ratios.judged]
        return Evaluation(self._errors(np.log(np.maximum(weights, 1e-300))).total, float(not (weights > 0).all()))

    def to_cvxpy(self, *, total_error: float | None = None) -> CvxpyForm:
        """State the first stage in cvxpy or, given the ``total_error`` to keep to, the second."""
        import cvxpy as cp

        ratios = self.ratios
        log_weight = cp.Variable(len(self.items), name="log_weight")
        error = cp.Variable(len(ratios.first), name="error")
        miss = ratios.log_ratio - ratios.incidence() @ log_weight[ratios.judged]
        constraints = [error >= miss, error >= -miss, log_weight[ratios.judged[0]] == 0]
        if total_error is None:
            problem = cp.Problem(cp.Minimize(ratios.confidence @ error), constraints)
            return CvxpyForm(self, self.items, problem, log_weight, definitions=constraints)
        largest = cp.Variable(name="largest_error")
        constraints += [error <= largest, ratios.confidence @ error <= number(total_error, "The total error")]
        problem = cp.Problem(cp.Minimize(largest), constraints)
        return CvxpyForm(self, self.items, problem, log_weight, definitions=constraints)

    def to_pyomo(self) -> PyomoForm:
        """State the first stage in Pyomo. The scores are the logarithms of the weights."""
        import pyomo.environ as pyo

        ratios, model = self.ratios, pyo.ConcreteModel("Chandran-Golden-Wasil")
        model.item, model.ratio = pyo.Set(initialize=self.items.tolist()), pyo.Set(initialize=range(len(ratios.first)))
        model.score, model.miss = pyo.Var(model.item, initialize=0), pyo.Var(model.ratio, bounds=(0, None))
        x = np.array(list(model.score.values()), dtype=object)[ratios.judged]
        error = ratios.log_ratio - (x[ratios.first] - x[ratios.second])
        model.total_error = pyo.Objective(expr=pyo.quicksum(ratios.confidence[t] * model.miss[t] for t in model.ratio))
        model.over = pyo.Constraint(model.ratio, rule=lambda m, t: m.miss[t] >= error[t])
        model.under = pyo.Constraint(model.ratio, rule=lambda m, t: m.miss[t] >= -error[t])
        model.anchor = pyo.Constraint(expr=x[0] == 0)
        return PyomoForm(self, self.items, model, model.score, has_anchor=False)

    def lowered(self) -> Lowered:
        judged = self.ratios.judged

        def values_at(weights: Floats) -> Floats:
            return np.asarray(np.nan_to_num(np.log(np.maximum(weights, 1e-300) / weights[judged[0]])))

        def ranking_at(found: Found) -> Ranking:
            log_weight, fields = found.values[judged], {"backend": found.backend, "solver": found.solver}
            total = self._errors(log_weight).total
            return self.ratios.ranking(log_weight, method=self.method, objective=total, **fields)

        no_rules = RuleSet.on_scores(self.items, self.method, (), (), None)
        return replace(scores_lowered(no_rules, None, 1.0, ranking_at), values_at=values_at)

    def _solve(self, request: Request) -> Ranking:
        return self._ranking(*self._two_stages(request.solver, request.budget), request.backend, request.solver)

    def _ranking_of(self, scores: Floats, backend: str, budget: TimeBudget) -> Ranking:
        _, bounds, _ = self._two_stages(self.solvers("cvxpy")[0], budget)
        return self._ranking(scores[self.ratios.judged], bounds, None, backend, "user")

    def _two_stages(self, solver: str, budget: TimeBudget) -> tuple[Floats, Errors, Claim]:
        """The log weights, a lower bound on each stage, and the solver's claim.

        Both bounds rest on a circulation y, for which yᵀ log a = yᵀ miss whatever the weights. With confidences c
        and any price μ ≥ 0, that is at most μ × total + Σ max(|y| − μc, 0) × largest.
        """
        log_ratio, confidence = self.ratios.log_ratio, self.ratios.confidence
        x, y, _ = self._stage(None, solver, budget)
        total, total_bound = self._errors(x).total, y @ log_ratio / max(1, (np.abs(y) / confidence).max())
        try:
            x, y, problem = self._stage(total, solver, budget)
        except SolverError:  # the first stage's weights still stand, though without a proof for the second
            return x, Errors(float(total_bound), 0.0), "stopped"
        price = max(float(problem.constraints[-1].dual_value), 0.0)
        excess = np.maximum(np.abs(y) - price * confidence, 0).sum()
        bounds = Errors(float(total_bound), float((y @ log_ratio - price * total) / max(excess, 1)))
        return x, bounds, "optimal" if problem.status == "optimal" else "stopped"

    def _stage(self, total_error: float | None, solver: str, budget: TimeBudget) -> tuple[Floats, Floats, Any]:
        """Solve one stage. Returns the log weights, the duals made into an exact circulation, and the problem."""
        from rankopt.solvers.runners.cvxpy_runner import run_cvxpy

        progress.info("Solving stage %d with %s", 1 if total_error is None else 2, solver)
        form, incidence = self.to_cvxpy(total_error=total_error), self.ratios.incidence()[:, 1:]
        if run_cvxpy(form.problem, solver, budget).claim == "infeasible":
            raise wrongly_infeasible(solver)
        over, under = (row.dual_value for row in form.problem.constraints[:2])
        if over is None or not np.isfinite(x := form.values()[self.ratios.judged]).all():
            raise SolverError(f"The solver {solver} returned no weights or no duals. Try another.")
        y = over - under
        return x, y - incidence @ np.linalg.solve((incidence.T @ incidence).toarray(), incidence.T @ y), form.problem

    def _errors(self, log_weight: Floats) -> Errors:
        error = np.abs(self.ratios.log_ratio - self.ratios.incidence() @ log_weight)
        return Errors(float(self.ratios.confidence @ error), float(error.max()))

    def _ranking(self, log_weight: Floats, bounds: Errors, claim: Claim | None, backend: str, solver: str) -> Ranking:
        total, largest = self._errors(log_weight)
        is_least_total = total - bounds.total <= PROOF * self.ratios.confidence.sum()
        evidence = Evidence(largest - bounds.largest, PROOF) if is_least_total else Evidence()
        unproven = "largest" if is_least_total else "total"
        ranking = self.ratios.ranking(
            log_weight,
            *([] if evidence.is_proof else [f"The {unproven} error of these weights is not proven to be the least."]),
            method=self.method,
            backend=backend,
            solver=solver,
            sense="min",
            objective=total,
            bound=total if is_least_total else max(bounds.total, 0.0),
            details={"largest_error": largest, "largest_error_bound": max(bounds.largest, 0.0)},
        )
        return with_verdict(ranking, evidence, claim)
