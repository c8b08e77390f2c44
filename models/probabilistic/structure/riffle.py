"""The riffle model: a hierarchy of parts that judges rank apart and then interleave."""

from collections.abc import Mapping
from typing import ClassVar

from rankopt.errors import InputError, quoted
from rankopt.instances import Instance
from rankopt.models.model import Request
from rankopt.models.probabilistic.fit import Fit, ProbabilisticModel, Uncertainty
from rankopt.models.probabilistic.observations import observed_as
from rankopt.models.probabilistic.structure.full_rankings import FullRankings
from rankopt.models.probabilistic.structure.hierarchies import MAX_RIFFLE_ITEMS, Hierarchy, as_text, tree_of
from rankopt.models.probabilistic.structure.riffle_distribution import RiffleDistribution
from rankopt.models.probabilistic.structure.riffle_search import SEARCHES, divergence_of, search_for, searched_hierarchy
from rankopt.models.probabilistic.weak_prior import checked_prior, mean_judge_weight
from rankopt.models.verdict import Evidence
from rankopt.solvers.permutations.listing import inverse, refuse_past
from rankopt.solvers.permutations.riffles import Tree
from rankopt.solvers.runners.catalog import ProblemClass

#: In judges of average weight who interleave at random.
SMOOTHING = 1.0


class Riffle(ProbabilisticModel):
    r"""Huang and Guestrin's (2012) hierarchical riffle-independent model, for full rankings.

    .. math:: P(\text{ranking}) = \prod_{\text{nodes } v} m_v(\text{how the parts of } v \text{ are interleaved})

    Each m is fitted by counting. The objective is the hierarchy's divergence from the data, before any smoothing. The
    ranking is the most likely one, and an item's score is the number of items below it.

    Args:
        data: Ballots or ratings, each of which orders all the items.
        hierarchy: Nested tuples of items, or the same as text: ``"(B, ((A, C), (D, E)))"``. By default, the hierarchy
            of two-way splits with the highest likelihood.
        prior: This many further judges rank at random. By default 0, or 1 with a note where some interleaving was
            never seen, and so would have no chance.
    """

    method = "riffle"
    routes: ClassVar[Mapping[str, tuple[str, ...] | ProblemClass]] = {"native": (*SEARCHES, "counting")}

    def __init__(self, data: Instance, *, hierarchy: Hierarchy | None = None, prior: float | None = None) -> None:
        super().__init__(data)
        self.prior = checked_prior(prior)
        self.rankings = FullRankings.of(data, self.method)
        self.items = self.rankings.items
        refuse_past(MAX_RIFFLE_ITEMS, len(self.items), self.method, "plackett-luce has no such limit.")
        self._tree = None if hierarchy is None else tree_of(hierarchy, self.items)

    def _auto_route(self, needs_iterative: bool) -> tuple[str, str]:
        return "native", search_for(len(self.items), None) if self._tree is None else "counting"

    def _named_route(self, backend: str, solver: str | None) -> tuple[str, str]:
        backend, named = super()._named_route(backend, solver)
        if solver is None:
            return self._auto_route(needs_iterative=False)
        if self._tree is None and named == "counting":
            raise InputError('The solver "counting" needs a hierarchy.')
        if self._tree is not None and named != "counting":
            raise InputError(f"The solver {quoted(named)} searches for a hierarchy, but one is given.")
        return backend, named if named == "counting" else search_for(len(self.items), named)

    def _fit(self, request: Request) -> Fit:
        rankings = self.rankings
        tree, is_proven, notes = self._hierarchy(request)
        prior = self.prior or 0.0
        fitted = RiffleDistribution.counted(self.items, tree, rankings.places, rankings.weight, prior)
        if self.prior is None and any(len(each.patterns) < each.size for each in fitted.shuffles.values()):
            prior = SMOOTHING * mean_judge_weight(self.data)
            fitted = RiffleDistribution.counted(self.items, tree, rankings.places, rankings.weight, prior)
            notes.append(
                "Some interleavings were never seen. So that they keep a chance, one judge who ranks at random is "
                "added. --prior sets how many, and --prior 0 gives the maximum-likelihood fit."
            )
        mode = fitted.mode()
        notes += mode.notes
        loglik, divergence = float(rankings.weight @ fitted.log_orders(rankings.orders)), divergence_of(rankings, tree)
        ranking = self._ranking(
            request,
            self.items,
            len(self.items) - 1.0 - inverse(mode.order),
            Evidence.by_search(is_proven),
            sense="min",
            objective=divergence,
            bound=0.0,
            notes=notes,
            details={"loglik": loglik, "prior": prior, "hierarchy": as_text(fitted.hierarchy)},
        )
        judges, n_parameters = float(rankings.weight.sum()), sum(each.size - 1 for each in fitted.shuffles.values())

        def uncertainty() -> Uncertainty:
            """Each chance is a share of the judges."""
            errors = {name: (p * (1 - p) / (judges + prior)) ** 0.5 for name, p in fitted.parameters.items()}
            said = ("The standard errors take the hierarchy as known.",) if self._tree is None else ()
            return Uncertainty(errors, said)

        return Fit(fitted, ranking, loglik, n_parameters, judges, observed_as(self.data), find_uncertainty=uncertainty)

    def _hierarchy(self, request: Request) -> tuple[Tree, bool, list[str]]:
        """The tree, whether it is given or proven the best, and notes."""
        if self._tree is not None:
            return self._tree, True, list(self.rankings.notes)
        found = searched_hierarchy(self.rankings, request.solver, request.budget)
        notes = [f"The hierarchy found is {as_text(found.hierarchy)}.", *found.notes]
        if request.solver == "subsets" and not found.is_proven:
            notes.append("The time ran out before the exact search ended.")
        return tree_of(found.hierarchy, self.items), found.is_proven, notes
