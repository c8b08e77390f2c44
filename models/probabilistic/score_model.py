"""Models with one score for each item and a concave log-likelihood: the check, the prior, the locks and the fit."""

from abc import abstractmethod
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar, TypedDict, Unpack

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, diags_array
from scipy.special import expit, log_expit

from rankopt.arrays import Codes, Floats
from rankopt.errors import InputError, SolverError, TooLargeError, counted
from rankopt.instances import Instance
from rankopt.instances.labels import locate
from rankopt.models.groups import group_report
from rankopt.models.locks import EarlierRanking, Lock, Locks
from rankopt.models.model import Request
from rankopt.models.optimization.forms import CvxpyForm
from rankopt.models.options import number
from rankopt.models.probabilistic.distribution import Distribution, Parameters
from rankopt.models.probabilistic.existence import obstacle
from rankopt.models.probabilistic.fit import Fit, ProbabilisticModel, Uncertainty
from rankopt.models.ranking import Ranking, Trace
from rankopt.solvers.active_set import PROOF, snapped
from rankopt.solvers.budget import Budget
from rankopt.solvers.catalog import ProblemClass
from rankopt.solvers.graphs import components
from rankopt.solvers.likelihoods import covariance
from rankopt.solvers.likelihoods.climbing import Expansion, newton, shortfall

#: The prior where the data alone has no best fit: this many wins, and as many losses, against an average item.
WEAK_PRIOR = 0.1
#: An answer from cvxpy is polished by Newton's method only if no parameter has further than this to go.
POLISH_REACH = 1e-2
MAX_STATED_TERMS = 200_000


class ScoreOptions(TypedDict, total=False):
    """The options of :class:`ScoreModel`."""

    prior: float | None
    reference: Hashable | None
    locks: Iterable[Lock]
    lock_to: "EarlierRanking | None"


class ScoreModel(ProbabilisticModel):
    """The parameters x are the scores of ``items``, followed by those that ``further`` names.

    Args:
        data: The votes.
        items: Those that the likelihood speaks of.
        prior: Every item wins, and loses, this many games against an item of score 0. By default 0, or 0.1 with a
            note where no maximum-likelihood fit exists. Given as 0, such data is refused.
        reference: The item whose score is 0, and from which standard errors are measured. By default the mean is.
        locks: Pairs (above, below), or triples with the least gap between their scores.
        lock_to: An earlier ranking to keep, while other items find their places.
    """

    routes: ClassVar[Mapping[str, tuple[str, ...] | ProblemClass]] = {"native": ("newton",)}
    iterative: ClassVar[tuple[str, ...]] = ("newton",)
    further: tuple[str, ...] = ()
    #: What it means that the check found an obstacle.
    verdict = "No maximum-likelihood fit exists"
    #: See :class:`Fit`.
    observed: str
    n_observations: float

    def __init__(self, data: Instance, items: pd.Index, **options: Unpack[ScoreOptions]) -> None:
        super().__init__(data)
        self.items, self.size = items, len(items) + len(self.further)
        if not len(items):
            raise InputError("There are no votes with a weight above 0.")
        self.locks = Locks.of(items, options.get("locks", ()), options.get("lock_to"))
        self._rows = replace(self.locks.rows, size=self.size)
        self.notes = [*self.locks.notes, *self.locks.check()]
        self._is_score = 1.0 * (np.arange(self.size) < len(items))
        self._origin = self._is_score / len(items)
        if (reference := options.get("reference")) is not None:
            self._origin = np.eye(1, self.size, locate(items, [reference], noun="item", named_by="The reference")[0])[0]
        self.prior = self._chosen_prior(options.get("prior"))

    @abstractmethod
    def expand(self, x: Floats) -> Expansion:
        """The log-likelihood near x."""

    @abstractmethod
    def wins(self) -> tuple[Codes, Codes]:
        """Edges from winner to loser, as :func:`~rankopt.models.probabilistic.existence.obstacle` takes them."""

    @abstractmethod
    def distribution(self, x: Floats) -> Distribution:
        """The distribution with these parameters."""

    @abstractmethod
    def named_errors(self, x: Floats, errors: Floats) -> Parameters:
        """The standard errors of x, under the names of the distribution's parameters."""

    def start(self) -> Floats:
        """Where to begin."""
        return np.zeros(self.size)

    def further_obstacle(self) -> str | None:
        """Why a parameter other than the scores has no best value."""
        return None

    def posterior(self, x: Floats) -> Expansion:
        """The log-likelihood with the prior's games."""
        here = self.expand(x)
        if not self.prior or not np.isfinite(here.value):
            return here
        weight, wins = self.prior * self._is_score, expit(x)
        bend, matrix = 2 * weight * wins * expit(-x), here.matrix
        return Expansion(
            here.value + float((weight * (log_expit(x) + log_expit(-x))).sum()),
            here.gradient + weight * (1 - 2 * wins),
            lambda v: here.information(v) + bend * v,
            here.diagonal + bend,
            None if matrix is None else lambda: csr_array(matrix() + diags_array(bend)),
        )

    def _stated(self, x: Any) -> Any:
        """The log-likelihood as a cvxpy expression, for the models that list that route."""
        raise InputError(f"{self.method} cannot be stated in cvxpy.")

    def _problem(self) -> tuple[Any, Any]:
        import cvxpy as cp

        x, locks = cp.Variable(self.size, name="score"), self._rows
        score, loglik = x[: len(self.items)], self._stated(x)
        prior = -self.prior * cp.sum(cp.logistic(score) + cp.logistic(-score)) if self.prior else 0
        anchored = [] if self.prior else [cp.sum(score) == 0]
        locked = [x[locks.above] >= x[locks.below] + locks.gap] if len(locks) else []
        return cp.Problem(cp.Maximize(loglik + prior), locked + anchored), x

    def _refuse_to_state(self, terms: int) -> None:
        if terms > MAX_STATED_TERMS:
            raise TooLargeError(
                f"cvxpy takes a cone for each of {terms:,} terms, past the limit of {MAX_STATED_TERMS:,}. "
                "The default route (--backend auto) has no such limit, and takes locks too."
            )

    def _climb(self, solver: str, start: Floats, budget: Budget) -> tuple[Floats, Expansion]:
        return newton(self.posterior, start, self._flat_group, self._rows, budget)

    def _fit(self, request: Request) -> Fit:
        if request.backend == "cvxpy":
            return self._by_cvxpy(request)
        start = self.start()
        if (given := request.start_scores(self.items)) is not None:
            if np.ptp(given[~np.isnan(given)]) > 100:
                raise InputError(f"A warm start for {self.method} holds logarithms of odds; these lie too far apart.")
            start[: len(given)] = np.nan_to_num(given - np.nanmean(given))
        path = [start]
        request.budget.on_step = path.append if request.trace else None
        x, top = self._climb(request.solver, start, request.budget)
        return self._checked(request, x, top, iterations=request.budget.iterations, trace=self._trace(path, request))

    def _by_cvxpy(self, request: Request) -> Fit:
        from rankopt.solvers.cvxpy_runner import run_cvxpy

        problem, variable = self._problem()
        problem = type(problem)(problem.objective / self.n_observations, problem.constraints)  # solvers like it near 1
        report = run_cvxpy(problem, request.solver, request.budget)
        if report.claim == "infeasible" or not np.isfinite(given := np.asarray(variable.value, dtype=float)).all():
            raise SolverError(f"The solver {request.solver} gave no usable answer. Try another.")
        x, top = self._polished(given)
        distance = float(np.abs(self._measured(x) - self._measured(given)).max())
        fields = {"iterations": report.iterations, "details": {"solver_error": distance}}
        if distance <= POLISH_REACH:
            return self._checked(request, x, top, **fields)
        x = self._rows.repaired(given)
        return self._checked(request, x, self.posterior(x), **fields).with_notes(
            f"A score of {request.solver}'s is off by {distance:.2g}."
        )

    def _polished(self, x: Floats) -> tuple[Floats, Expansion]:
        start = snapped(self._rows, x, 1e-7) if len(self._rows) else x
        return newton(self.posterior, start, self._flat_group, self._rows, Budget())

    def _checked(self, request: Request, x: Floats, top: Expansion, **fields: Any) -> Fit:
        """Call the result optimal only if the gradient vanishes, but for the prices of locks."""
        error, prices = shortfall(top, x, self._flat_group, self._rows)
        is_optimal, binding = error <= PROOF, self._rows.slack(x) <= PROOF * max(1.0, np.abs(x).max())
        loglik, x = self._data_loglik(x, top), self._measured(x)
        scores = np.where(np.abs(x) < 1e-10, 0.0, x)[: len(self.items)]  # near 0, rounding would pass for an order
        notes = [
            *self.notes,
            *[f"{request.solver} did not converge: the fit is not proven the best."] * (not is_optimal),
        ]
        if (listing := self.locks.listing(binding)) is not None:
            fields["listing"] = pd.Series(listing, self.items).reindex(self.data.items, fill_value=0).to_numpy()
        fields["details"] = {"loglik": loglik, "prior": self.prior, **fields.get("details", {})}
        ranking = self._ranking(
            request,
            self.items,
            scores,
            "optimal" if is_optimal else "feasible",
            sense="max",
            objective=top.value,
            bound=top.value if is_optimal else 0.0,
            notes=notes,
            locks=self.locks.table(binding, -prices if is_optimal else None),
            **self._groups | fields,
        )
        found = Fit(self.distribution(x), ranking, loglik, self.size - 1, self.n_observations, self.observed)
        if binding.any():
            why = ("There are no standard errors, since a lock binds.",)
            return replace(found, find_uncertainty=lambda: Uncertainty({}, why))
        return replace(
            found, find_uncertainty=lambda: self._uncertainty(x, top), find_covariance=lambda: self._covariance(top)
        )

    def _data_loglik(self, x: Floats, top: Expansion) -> float:
        return self.expand(x).value if self.prior else top.value

    def _uncertainty(self, x: Floats, top: Expansion) -> Uncertainty:
        variances = covariance.variances(top, self._flat_group, self._origin, self._is_score)
        notes = ["The standard errors rest on the prior as well as the data."] * bool(self.prior)
        if variances.error:
            notes.append(
                f"With {counted(len(self.items), 'item')} the standard errors are estimated from random probes, each "
                f"to about {variances.error:.1%} or better. Fit.covariance() is exact."
            )
        return Uncertainty(self.named_errors(x, np.sqrt(variances.value)), tuple(notes))

    def _covariance(self, top: Expansion) -> pd.DataFrame:
        names = pd.Index([*self.items, *self.further], tupleize_cols=False)
        return pd.DataFrame(covariance.covariance(top, self._flat_group, self._origin, self._is_score), names, names)

    def _trace(self, path: list[Floats], request: Request) -> Trace | None:
        if not request.trace:
            return None
        steps, tops = pd.RangeIndex(len(path), name="iteration"), [self.posterior(x) for x in path]
        scores = pd.DataFrame([self._measured(x)[: len(self.items)] for x in path], steps, self.items.rename("item"))
        errors = [shortfall(top, x, self._flat_group, self._rows)[0] for top, x in zip(tops, path, strict=True)]
        objective = pd.Series([top.value for top in tops], steps, name="objective")
        return Trace(scores, pd.Series(errors, steps, name="residual"), objective)

    def _chosen_prior(self, prior: float | None) -> float:
        edges, self._groups = self.wins(), dict[str, Any]()
        if (reason := obstacle(self.items, *edges)) is not None:
            size = max(len(self.items), *(int(side.max(initial=0)) + 1 for side in edges))
            met = components(size, *edges)[: len(self.items)]
            self._groups = group_report(self.items, met, np.ones(len(met), dtype=bool))[0]
        reasons = "; ".join(filter(None, [reason, self.further_obstacle()]))
        if prior is not None:
            prior = number(prior, "The prior", most=1e9)
        if not reasons:
            return prior or 0.0
        if prior == 0:
            raise InputError(f"{self.verdict}: {reasons}. Leave out --prior 0 to fit with a weak prior.")
        prior = WEAK_PRIOR if prior is None else prior
        self.notes.append(
            f"{self.verdict}: {reasons}. So a prior is used, by which each item also won and lost "
            f"{prior:g} games against an average one. --prior sets it, and --prior 0 refuses such data."
        )
        return prior

    def _measured(self, x: Floats) -> Floats:
        return x - self._is_score * float((self._origin * x).sum())

    @cached_property
    def _flat_group(self) -> Codes:
        """Without a prior the scores can all shift together."""
        return np.where((self._is_score > 0) & (self.prior == 0), 0, -1)


class StatedScoreModel(ScoreModel):
    """One whose likelihood is also stated in cvxpy, with exponential cones."""

    routes: ClassVar[Mapping[str, tuple[str, ...] | ProblemClass]] = {"native": ("newton",), "cvxpy": "EXP"}

    def to_cvxpy(self) -> CvxpyForm:
        """The convex program: maximise the log-likelihood, with any prior, subject to the locks."""
        problem, x = self._problem()
        return CvxpyForm(self, problem, x[: len(self.items)])

    def _ranking_of(self, scores: Floats, backend: str) -> Ranking:
        """Check and rank the scores of a user's own solve, to which they may have added anything."""
        request, start = self._request("auto", None, None, None, None, False), self.start()
        start[: len(scores)] = scores
        if (violation := self._rows.violation(start)) > POLISH_REACH:
            raise SolverError(f"These scores break a lock by {violation:.3g}.")
        request, (x, top) = replace(request, backend=backend, solver="user"), self._polished(start)
        if np.ptp(x[: len(scores)] - scores) <= 1e-4:
            return self._checked(request, x, top).ranking
        note = "The scores keep this model's locks. The bound is its optimum without your changes."
        x[: len(scores)] = scores
        fields = {
            "sense": "max",
            "objective": self.posterior(x).value,
            "bound": top.value,
            "notes": (*self.notes, note),
        }
        return self._ranking(request, self.items, scores, "feasible", **fields)
