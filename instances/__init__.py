"""What was judged: the kinds of data, their readers, and bundled examples."""

from typing import TypeAlias

from rankopt.instances.ballots import Ballots
from rankopt.instances.comparisons import Comparisons
from rankopt.instances.ratings import Ratings

#: Any kind of data. Each has ``items``, ``votes_per_item``, ``notes``, and a conversion to each of the others.
Instance: TypeAlias = Ratings | Ballots | Comparisons

__all__ = ["Ballots", "Comparisons", "Instance", "Ratings"]
