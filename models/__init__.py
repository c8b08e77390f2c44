"""The ways to rank, and the Ranking that each returns."""

from rankopt.models.model import Model
from rankopt.models.optimization.ali_cook_kress import AliCookKress
from rankopt.models.optimization.close_rankings import CloseRankings
from rankopt.models.ranking import Ranking
from rankopt.models.scoring.average import Average
from rankopt.models.scoring.pagerank import PageRank

__all__ = ["AliCookKress", "Average", "CloseRankings", "Model", "PageRank", "Ranking"]
