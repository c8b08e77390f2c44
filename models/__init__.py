"""The ways to rank, and the Ranking that each returns."""

from rankopt.models.model import Model
from rankopt.models.optimization.close_rankings import CloseRankings
from rankopt.models.ranking import Ranking

__all__ = ["CloseRankings", "Model", "Ranking"]
