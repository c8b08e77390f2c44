"""What the models that compute scores from a tally share."""

from typing import Any

import numpy as np

from rankopt.arrays import Floats
from rankopt.instances import Instance
from rankopt.models.model import Model, Request
from rankopt.models.ranking import Ranking, Status
from rankopt.models.results import tally_ranking
from rankopt.models.votes.tally import Tally


class Scorer(Model):
    """A model with no objective."""

    tally: Tally

    @property
    def data(self) -> Instance:
        return self.tally.data

    def _ranking(
        self, request: Request, scores: Floats, *notes: str, status: Status = "computed", **fields: Any
    ) -> Ranking:
        """The result for scores by item code. An item that nobody judged loses its score."""
        route: dict[str, Any] = {"method": self.method, "backend": request.backend, "solver": request.solver}
        scores = np.where(self.tally.is_judged, scores, np.nan)
        return tally_ranking(self.tally, scores, *notes, status=status, **route | fields)
