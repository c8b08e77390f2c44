"""Comparisons, which ``kinds`` defines, and the names that go with it. Pickles from release 0.1 look for it here."""

from rankopt.instances.kinds import Comparisons
from rankopt.instances.pair_table import Kind

__all__ = ["Comparisons", "Kind"]
