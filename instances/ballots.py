"""Ballots, which ``kinds`` defines, and the names that go with it. Pickles from release 0.1 look for it here."""

from rankopt.instances.kinds import MAX_FILLED_CELLS, Ballots, Unlisted

__all__ = ["MAX_FILLED_CELLS", "Ballots", "Unlisted"]
