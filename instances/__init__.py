"""What was judged: the kinds of data, their readers, and bundled examples."""

from rankopt.instances.ratings import Ratings

__all__ = ["Ratings"]
