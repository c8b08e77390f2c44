"""Group ranking by stated optimization models, with answers that are checked."""

from rankopt.instances import Ratings
from rankopt.models import Ranking

__all__ = ["Ranking", "Ratings"]
