"""A fitted model, and what every probabilistic model has."""

import math
import pickle
from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rankopt.arrays import Floats
from rankopt.errors import InputError
from rankopt.instances import Instance
from rankopt.models.model import Model, Request, whole_limit
from rankopt.models.options import checked_instance
from rankopt.models.probabilistic.distribution import Distribution, Parameters
from rankopt.models.ranking import Ranking
from rankopt.models.starts import Start
from rankopt.models.verdict import Evidence, own_claim, with_verdict
from rankopt.solvers.deadline import OutOfTimeError, holding


class Uncertainty(NamedTuple):
    """Standard errors, shaped as the parameters that have them, and notes on how they were found."""

    standard_errors: Parameters
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """A distribution fitted to data. It answers all that its ``distribution`` does, such as ``fit.sample(100)``."""

    distribution: Distribution
    ranking: Ranking  #: the most likely one, with the route, the status and the notes
    loglik: float  #: without any prior, and without the binomial or multinomial constant
    n_parameters: int  #: the free ones; a central ranking is not counted
    n_observations: float
    #: What the likelihood is of. Only fits that agree on this can be compared.
    observed: str = "rankings"
    loglik_error: float = 0.0  #: its standard error, where it is sampled
    #: These two are called only when asked for, since they can cost more than the fit.
    find_uncertainty: Callable[[], Uncertainty] | None = field(default=None)
    find_covariance: Callable[[], pd.DataFrame] | None = field(default=None)

    @property
    def method(self) -> str:
        return self.ranking.method

    @property
    def parameters(self) -> Parameters:
        """By name: a number, or numbers by label."""
        return self.distribution.parameters

    @cached_property
    def uncertainty(self) -> Uncertainty:
        """The standard errors, with their notes."""
        try:
            return Uncertainty({}) if self.find_uncertainty is None else self.find_uncertainty()
        except OutOfTimeError:
            return Uncertainty({}, ("There are no standard errors, since the time ran out.",))

    @property
    def standard_errors(self) -> Parameters:
        """Shaped as ``parameters``, for those that have one."""
        return self.uncertainty.standard_errors

    @property
    def notes(self) -> tuple[str, ...]:
        return self.ranking.notes

    @property
    def aic(self) -> float:
        return 2 * self.n_parameters - 2 * self.loglik

    @property
    def bic(self) -> float:
        return self.n_parameters * math.log(self.n_observations) - 2 * self.loglik

    def covariance(self) -> pd.DataFrame:
        """The full covariance of the free parameters. It takes memory in the square of the items."""
        if self.find_covariance is None:
            raise InputError(f"A fit of {self.method} has no covariance.")
        return self.find_covariance()

    def with_notes(self, *notes: str) -> "Fit":
        """The same fit with further notes."""
        return replace(self, ranking=self.ranking.with_notes(*notes))

    def __getstate__(self) -> bytes:
        """What is found on request is held in closures, which plain pickling refuses."""
        import cloudpickle

        return bytes(cloudpickle.dumps(vars(self)))

    def __setstate__(self, state: bytes) -> None:
        vars(self).update(pickle.loads(state))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "distribution":
            raise AttributeError(name)
        return getattr(self.distribution, name)

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *(name for name in dir(self.distribution) if not name.startswith("_"))})

    def __repr__(self) -> str:
        return f"log-likelihood {self.loglik:.10g}, {self.n_parameters:,} parameters\n{self.ranking!r}"


def without_errors(found: Fit, cause: str) -> Fit:
    """The same fit with no standard errors and no covariance, and a note that gives the cause."""
    why = Uncertainty({}, (f"There are no standard errors, since {cause}.",))
    return replace(found, find_uncertainty=lambda: why, find_covariance=None)


class ProbabilisticModel(Model):
    """A model that gives every ranking a probability. A subclass writes ``_fit``; ``solve`` gives the fit's ranking."""

    def __init__(self, data: Instance) -> None:
        self.data = checked_instance(data)

    def fit(
        self,
        backend: str = "auto",
        solver: str | None = None,
        time_limit: float | None = None,
        *,
        start: "Start | None" = None,
        max_iterations: int | None = None,
        trace: bool = False,
        solver_options: Mapping[str, Any] | None = None,
        gap: float | None = None,
        log: bool = False,
    ) -> Fit:
        """Fit the model. The arguments are those of :meth:`solve`."""
        with whole_limit(time_limit):
            request = self._request(backend, solver, time_limit, start, max_iterations, trace, solver_options, gap, log)
            with request.logged(), holding(request.budget):
                found = self._fit(request)
                return replace(found, ranking=request.timed(found.ranking))

    @abstractmethod
    def _fit(self, request: Request) -> Fit:
        """Fit by the route requested."""

    def _solve(self, request: Request) -> Ranking:
        return self._fit(request).ranking

    def _ranking(
        self, request: Request, items: pd.Index, scores: Floats, evidence: Evidence | None, **fields: Any
    ) -> Ranking:
        """The ranking by scores of the model's items; the others, which nobody judged, come last.

        There is no ``evidence`` where nothing is optimised.
        """
        every = np.full(len(self.data.items), np.nan)
        every[self.data.items.get_indexer(items)] = scores
        fields["notes"] = (*self.data.notes, *fields.get("notes", ()))
        route: dict[str, Any] = {"method": self.method, "backend": request.backend, "solver": request.solver}
        ranking = Ranking.from_scores(self.data.items, every, self.data.votes_per_item, **route | fields)
        if evidence is None:
            return replace(ranking, status="computed")
        return with_verdict(ranking, evidence, fields.get("claim") or own_claim(ranking.solver, evidence))
