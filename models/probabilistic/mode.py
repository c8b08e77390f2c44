"""The most likely order of a distribution."""

from abc import abstractmethod
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from rankopt.arrays import Codes, Floats
from rankopt.models.probabilistic.distribution import Distribution


class Mode(NamedTuple):
    """The most likely order of item codes that was found."""

    order: Codes
    is_exact: bool = True  #: it is proven that none is more likely
    is_shared: bool = False  #: another order is known to be as likely

    @classmethod
    def by_merit(cls, merit: Floats) -> "Mode":
        """Where putting any two items in the order of their merits never lowers a ranking's chance."""
        return cls(np.argsort(-merit, kind="stable"), is_shared=len(np.unique(merit)) < len(merit))

    @property
    def notes(self) -> tuple[str, ...]:
        """What to tell whoever takes it for the ranking."""
        if not self.is_exact:
            return ("This ranking is the most likely that the search found, without proof.",)
        return ("Several rankings are the most likely. This is one of them.",) if self.is_shared else ()


class DistributionWithMode(Distribution):
    """A subclass gives :meth:`mode`."""

    @abstractmethod
    def mode(self) -> Mode:
        """The most likely order of item codes."""

    def most_likely_order(self) -> list[Hashable]:
        """The items, best first. Of equally likely orders it is one."""
        return list(self.items[self.mode().order].tolist())
