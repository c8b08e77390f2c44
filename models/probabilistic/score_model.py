"""Models with one score for each item and a concave log-likelihood: the check, the prior, the locks and the fit."""

from abc import abstractmethod
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar, TypedDict

import numpy as np
import pandas as pd

from rankopt.arrays import Codes, Floats
from rankopt.errors import InputError, counted
from rankopt.instances import Instance
from rankopt.instances.labels import locate
from rankopt.models.model import Request
from rankopt.models.probabilistic.distribution import Distribution, Parameters
from rankopt.models.probabilistic.existence import groups_that_met, obstacle
from rankopt.models.probabilistic.fit import Fit, ProbabilisticModel, Uncertainty, without_errors
from rankopt.models.probabilistic.weak_prior import checked_prior, fallback_prior
from rankopt.models.ranking import Trace
from rankopt.models.results import thin_leader_notes
from rankopt.models.rules.locks import EarlierRanking, LockLike
from rankopt.models.rules.rule import Rule
from rankopt.models.rules.rule_set import RuleSet
from rankopt.models.verdict import Evidence
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.likelihoods import covariance, pseudo_games
from rankopt.solvers.likelihoods.maximum import ACCURACY, Nearness, exact_step, nearness
from rankopt.solvers.likelihoods.newton import Expansion, newton, shortfall
from rankopt.solvers.quadratic.active_set import PROOF
from rankopt.solvers.runners.catalog import ProblemClass

NOT_CONVERGED = "the fit did not converge"
#: Standard errors need only the curvature, which scores with this error give as well as exact ones.
NEAR_ENOUGH = 1e-3


class ScoreOptions(TypedDict, total=False):
    """The options of :class:`ScoreModel`."""

    prior: float | None
    reference: Hashable | None
    constraints: Iterable[Rule]
    locks: Iterable[LockLike]
    lock_to: "EarlierRanking | None"


def origin_of(items: pd.Index, reference: Hashable | None) -> Floats:
    """Each item's share in the point from which scores are measured: their mean, or the reference's score."""
    if reference is None:
        return np.full(len(items), 1 / len(items))
    return np.asarray(np.eye(1, len(items), locate(items, [reference], noun="item", named_by="The reference")[0])[0])


class ScoreModel(ProbabilisticModel):
    """The parameters x are the scores of ``items``, followed by those that ``further`` names.

    Args:
        data: The votes.
        items: Those that the likelihood speaks of.
        prior: Every item wins, and loses, this many games against an item of score 0. By default 0; or, with a note
            where no maximum-likelihood fit exists, 0.1 times the judges' mean weight. Given as 0, such data is refused.
        reference: The item whose score is 0, and from which standard errors are measured. By default the mean is.
        constraints: :class:`Lock` rules.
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

    def __init__(
        self,
        data: Instance,
        items: pd.Index,
        *,
        prior: float | None = None,
        reference: Hashable | None = None,
        constraints: Iterable[Rule] = (),
        locks: Iterable[LockLike] = (),
        lock_to: "EarlierRanking | None" = None,
    ) -> None:
        super().__init__(data)
        self.items, self.size = items, len(items) + len(self.further)
        if not len(items):
            raise InputError("There are no votes with a weight above 0.")
        self.rules = RuleSet.on_scores(items, self.method, constraints, locks, lock_to)
        if self.rules.rules:
            raise InputError(f"Of the rules, {self.method} takes only Lock. Extend its form with any other.")
        self.locks = self.rules.locks
        self.lock_rows = replace(self.locks.rows, size=self.size)
        self.notes = [*self.locks.notes, *self.locks.check()]
        self.is_score = 1.0 * (np.arange(self.size) < len(items))
        self.origin = np.r_[origin_of(items, reference), np.zeros(len(self.further))]
        self.prior = self._chosen_prior(checked_prior(prior))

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
        return pseudo_games.added_to(here, x, self.prior * self.is_score)

    def _maximise(self, solver: str, start: Floats, budget: TimeBudget) -> tuple[Floats, Expansion]:
        return newton(self.posterior, start, self.flat_group, self.lock_rows, budget)

    def _fit(self, request: Request) -> Fit:
        return self.maximised(request)

    def maximised(self, request: Request) -> Fit:
        """The fit at the top of the posterior, found by the native solver that is requested."""
        start = self.start()
        if (given := request.start_scores(self.items)) is not None:
            if np.ptp(given[~np.isnan(given)]) > 100:
                raise InputError(f"A warm start for {self.method} holds logarithms of odds; these lie too far apart.")
            start[: len(given)] = np.nan_to_num(given - np.nanmean(given))
        path = [start]
        request.budget.on_step = path.append if request.trace else None
        with request.budget.ended_by_ctrl_c():
            x, expansion = self._maximise(request.solver, start, request.budget)
        fields = {"iterations": request.budget.iterations, "trace": self._trace(path, request)}
        x, expansion, near = self._finished(x, expansion, request.budget)
        return self._checked(request, x, expansion, near, **fields)

    def _finished(self, x: Floats, expansion: Expansion, budget: TimeBudget) -> tuple[Floats, Expansion, Nearness]:
        """With the error bounded. If it is too large and the solver was not stopped, go on more exactly."""
        is_stopped, budget = budget.spent, budget.for_check()
        near = self._nearness(x, expansion, budget)
        if near.error <= ACCURACY or is_stopped:
            return x, expansion, near
        for _ in range(3):
            if not ACCURACY < near.error < np.inf:
                break
            x = x + exact_step(expansion, x, self.flat_group, self.lock_rows, budget).clip(-1, 1)
            near = self._nearness(x, expansion := self.posterior(x), budget)
        if near.error > ACCURACY and (found := self._by_elimination(x, budget)) is not None:
            return found[0], self.posterior(found[0]), found[1]
        return x, expansion, near

    def _nearness(self, x: Floats, expansion: Expansion, budget: TimeBudget) -> Nearness:
        return nearness(expansion, x, self.flat_group, self.lock_rows, len(self.items), budget)

    def _by_elimination(self, x: Floats, budget: TimeBudget) -> tuple[Floats, Nearness] | None:
        """The maximum, for a model whose likelihood is a sum over pairs."""
        return None

    def _kept(self, scores: Floats, prices: Floats | None) -> dict[str, Any]:
        """The fields of a ranking that tell how it stands to the locks."""
        kept = self.rules.score_fields(scores, PROOF * max(1.0, np.abs(scores).max()), prices)
        if kept["listing"] is not None:
            kept["listing"] = pd.Series(kept["listing"], self.items).reindex(self.data.items, fill_value=0).to_numpy()
        return kept

    def _checked(self, request: Request, x: Floats, expansion: Expansion, near: Nearness, **fields: Any) -> Fit:
        evidence = Evidence(near.error, ACCURACY, fields.pop("objection", None))
        is_optimal = evidence.is_proof
        kept = self._kept(x[: len(self.items)], -near.prices if is_optimal else None)
        is_binding = kept["locks"] is not None and bool(kept["locks"]["binding"].any())
        loglik, x = self._data_loglik(x, expansion), self._measured(x)
        scores = np.where(np.abs(x) < 1e-10, 0.0, x)[: len(self.items)]  # near 0, rounding would pass for an order
        notes = list(self.notes)
        if not is_optimal and fields.get("claim") != "optimal":
            notes.append(f"{request.solver} did not converge: the fit is not proven the best.")
        fields["details"] = {"loglik": loglik, "prior": self.prior, **fields.get("details", {})}
        ranking = self._ranking(
            request,
            self.items,
            scores,
            evidence,
            sense="max",
            objective=expansion.value,
            bound=0.0,
            notes=notes,
            **kept | self.group_fields | fields,
        )
        if self.prior < 1:
            ranking = ranking.with_notes(*thin_leader_notes(ranking, "--prior 2 draws such items toward the mean."))
        found = Fit(self.distribution(x), ranking, loglik, self.size - 1, self.n_observations, self.observed)
        if is_binding or near.error > NEAR_ENOUGH:
            return without_errors(found, "a lock binds" if is_binding else NOT_CONVERGED)
        return replace(
            found,
            find_uncertainty=lambda: self._uncertainty(x, expansion),
            find_covariance=lambda: self._covariance(expansion),
        )

    def _data_loglik(self, x: Floats, expansion: Expansion) -> float:
        return self.expand(x).value if self.prior else expansion.value

    def _uncertainty(self, x: Floats, expansion: Expansion) -> Uncertainty:
        variances = covariance.variances(expansion, self.flat_group, self.origin, self.is_score)
        notes = ["The standard errors rest on the prior as well as the data."] if self.prior else []
        if variances.error:
            notes.append(
                f"With {counted(len(self.items), 'item')} the standard errors are estimated from random probes, each "
                f"to about {variances.error:.1%} or better. Fit.covariance() is exact."
            )
        return Uncertainty(self.named_errors(x, np.sqrt(variances.value)), tuple(notes))

    def inverse_information(self, expansion: Expansion) -> Floats:
        """The covariance of the parameters, with the scores measured from the origin."""
        return covariance.covariance(expansion, self.flat_group, self.origin, self.is_score)

    def _covariance(self, expansion: Expansion) -> pd.DataFrame:
        names = pd.Index([*self.items, *self.further], tupleize_cols=False)
        return pd.DataFrame(self.inverse_information(expansion), names, names)

    def _trace(self, path: list[Floats], request: Request) -> Trace | None:
        if not request.trace:
            return None
        steps, expansions = pd.RangeIndex(len(path), name="iteration"), [self.posterior(x) for x in path]
        scores = pd.DataFrame([self._measured(x)[: len(self.items)] for x in path], steps, self.items.rename("item"))
        errors = [
            shortfall(expansion, x, self.flat_group, self.lock_rows)[0]
            for expansion, x in zip(expansions, path, strict=True)
        ]
        objective = pd.Series([expansion.value for expansion in expansions], steps, name="objective")
        return Trace(scores, pd.Series(errors, steps, name="residual"), objective)

    def _chosen_prior(self, prior: float | None) -> float:
        edges, self.group_fields = self.wins(), dict[str, Any]()
        if (reason := obstacle(self.items, *edges)) is not None:
            self.group_fields = groups_that_met(self.items, *edges)
        reasons = "; ".join(filter(None, [reason, self.further_obstacle()]))
        if not reasons:
            return prior or 0.0
        meaning = "each item also won and lost {} games against an average one"
        prior, note = fallback_prior(self.data, prior, f"{self.verdict}: {reasons}.", meaning)
        self.notes.append(note)
        return prior

    def _measured(self, x: Floats) -> Floats:
        return x - self.is_score * float((self.origin * x).sum())

    @cached_property
    def flat_group(self) -> Codes:
        """Without a prior the scores can all shift together."""
        return np.where((self.is_score > 0) & (self.prior == 0), 0, -1)
