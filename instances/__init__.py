"""What was judged: the kinds of data, their readers, and bundled examples."""

from typing import TypeAlias

from rankopt.instances.kinds import Ballots, Comparisons, Ratings

#: Any kind of data. Each has ``items``, ``votes_per_item``, ``notes``, and a conversion to each of the others.
Instance: TypeAlias = Ratings | Ballots | Comparisons

__all__ = ["Ballots", "Comparisons", "Instance", "Ratings"]
