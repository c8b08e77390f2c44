"""Saaty's eigenvector: the weights of the analytic hierarchy process."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from rankopt.errors import InputError
from rankopt.instances import Instance
from rankopt.models.model import Model, Request
from rankopt.models.ranking import Ranking
from rankopt.models.ratios import Ratios
from rankopt.solvers.perron import perron

MAX_ITEMS = 5_000
MAX_RATIO = 1e20
#: Saaty's mean consistency index of random matrices on the scale 1/9 to 9, by number of items.
RANDOM_INDEX = {3: 0.58, 4: 0.90, 5: 1.12, 6: 1.24, 7: 1.32, 8: 1.41, 9: 1.45, 10: 1.49, 11: 1.51}
ACCEPTED_RATIO = 0.1


class Eigenvector(Model):
    r"""The principal eigenvector of a ratio matrix, with its consistency.

    .. math:: A w = \lambda_{\max} w, \qquad CI = (\lambda_{\max} - n) / (n - 1), \qquad CR = CI / RI_n

    Several ratios for one pair count as their weighted geometric mean. A missing one counts as :math:`w_i / w_j`,
    which is the same as a 0 in its cell and 1 more on the diagonal.

    Args:
        data: Ratios.
    """

    method = "eigenvector"
    routes: ClassVar[Mapping[str, tuple[str, ...]]] = {"native": ("power",)}

    def __init__(self, data: Instance) -> None:
        self.ratios = Ratios.of(data, self.method, MAX_ITEMS)
        if np.abs(self.ratios.log_ratio).max() > np.log(MAX_RATIO) + 1e-9:
            raise InputError(f"{self.method} takes ratios up to {MAX_RATIO:g}. Use log-least-squares.")

    def _solve(self, request: Request) -> Ranking:
        n = self.ratios.size
        first, second, _, (log_ratio,) = self.ratios.by_pair(self.ratios.log_ratio)
        matrix = np.zeros((n, n))
        matrix[first, second], matrix[second, first] = np.exp(log_ratio), np.exp(-log_ratio)
        np.fill_diagonal(matrix, n - np.count_nonzero(matrix, axis=1))
        lambda_max, weight = perron(matrix, request.budget)

        index, missing = max(lambda_max - n, 0.0) / (n - 1), n * (n - 1) // 2 - len(first)
        ratio = 0.0 if n == 2 else index / RANDOM_INDEX[n] if n in RANDOM_INDEX else None
        if ratio is None:
            notes = [f"The consistency index is {index:.3f}. There is no ratio past {max(RANDOM_INDEX)} items."]
        else:
            verdict = "within" if ratio <= ACCEPTED_RATIO else "above"
            notes = [f"The consistency ratio is {ratio:.3f}, {verdict} the customary limit of {ACCEPTED_RATIO}."]
        if missing:
            notes.append(
                f"Pairs without a ratio ({missing:,} of {missing + len(first):,}) count as agreeing with the weights, "
                "which flatters the consistency."
            )
        return self.ratios.ranking(
            np.log(weight),
            *notes,
            method=self.method,
            backend=request.backend,
            solver=request.solver,
            status="computed",
            iterations=request.budget.iterations,
            details={"lambda_max": lambda_max, "consistency_index": index, "consistency_ratio": ratio},
        )
