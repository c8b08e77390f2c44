"""The ways to rank, and the Ranking that each returns."""

from rankopt.models.model import Model
from rankopt.models.ranking import Ranking

__all__ = ["Model", "Ranking"]
