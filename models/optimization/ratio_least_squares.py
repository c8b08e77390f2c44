"""Least squares on a ratio matrix itself."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from rankopt.errors import InputError
from rankopt.instances import Instance
from rankopt.models.forms.mathematics import Mathematics, Size
from rankopt.models.forms.objective_model import OptimizationModel
from rankopt.models.model import Request
from rankopt.models.optimization import ratio_formulas
from rankopt.models.options import whole_number
from rankopt.models.ranking import Ranking
from rankopt.models.ratios import Ratios
from rankopt.models.verdict import Evidence, own_claim, with_verdict
from rankopt.solvers.ratio_fit import RatioFit

MAX_ITEMS = 100
MAX_RATIO = 1e6
STARTS = 30
#: The gap to the lower bound, as a share of the objective, that counts as none.
PROOF = 1e-9


class RatioLeastSquares(OptimizationModel):
    r"""The weights whose ratios are closest to the given ones.

    .. math:: \min_{w > 0} \sum_{i \ne j} (a_{ij} - w_i / w_j)^2 \quad \text{s.t. } \sum_i w_i = 1

    The problem is not convex. The result is ``optimal`` only where a lower bound meets it.

    Args:
        data: Ratios.
        seed: For the further starts that are tried while the best point is unproven.
    """

    method = "ratio-least-squares"
    routes: ClassVar[Mapping[str, tuple[str, ...]]] = {"native": ("trust-region",)}

    def __init__(self, data: Instance, *, seed: int = 0) -> None:
        self.ratios, self.seed = Ratios.of(data, self.method, MAX_ITEMS), whole_number(seed, "The seed")
        self.items = data.items
        if np.abs(self.ratios.log_ratio).max() > np.log(MAX_RATIO + 1):
            raise InputError(
                f"{self.method} takes ratios up to {MAX_RATIO:,.0f}: the squares of larger ones drown the rest. "
                "Use log-least-squares."
            )

    def mathematics(self) -> Mathematics:
        return ratio_formulas.ratio_least_squares(Size(len(self.items), len(self.items), 1), logarithmic=False)

    def _solve(self, request: Request) -> Ranking:
        ratios, rng = self.ratios, np.random.default_rng(self.seed)
        given = np.exp(ratios.log_ratio)
        first, second, confidence, (forward, backward) = ratios.by_pair(given, 1 / given)
        fit = RatioFit(ratios.size, first, second, confidence, forward, backward)
        centre = best = fit.logarithmic_fit()
        rounding, bound, starts = 1e-24 * confidence @ (forward**2 + backward**2), 0.0, 0
        while starts < STARTS:
            x = fit.descend(centre + rng.normal(0, 1 if starts else 0, ratios.size), request.budget)
            starts += 1
            if fit.value(x) <= fit.value(best) * (1 + PROOF if starts == 1 else 1 - PROOF):
                best, bound = x, max(bound, fit.lower_bound(x))
            evidence = Evidence(fit.value(best) - bound, PROOF * fit.value(best) + float(rounding))
            if evidence.is_proof or request.budget.spent:
                break

        # The fit holds each pair's mean ratio. The spread about those means adds a constant.
        fitted = np.exp(best[ratios.first] - best[ratios.second])
        objective = float(ratios.confidence @ ((given - fitted) ** 2 + (1 / given - 1 / fitted) ** 2))
        note = "This problem is not convex: these weights are the best found, but are not proven optimal."
        ranking = ratios.ranking(
            best,
            *([] if evidence.is_proof else [note]),
            method=self.method,
            backend=request.backend,
            solver=request.solver,
            sense="min",
            objective=objective,
            bound=max(objective - fit.value(best) + bound, 0.0),
            iterations=request.budget.iterations,
            details={"starts": starts},
        )
        return with_verdict(ranking, evidence, own_claim(request.solver, evidence))
