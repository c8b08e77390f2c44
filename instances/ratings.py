"""Ratings, which ``kinds`` defines, and the names that go with it. Pickles from release 0.1 look for it here."""

from rankopt.instances.kinds import Ratings
from rankopt.instances.long_table import Repeats

__all__ = ["Ratings", "Repeats"]
