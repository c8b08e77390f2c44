"""Distributions over rankings, and what they answer. The models that fit them are in ``rankopt.models``."""

from rankopt.models.probabilistic.babington_smith import BabingtonSmithDistribution
from rankopt.models.probabilistic.bradley_terry import BradleyTerryDistribution
from rankopt.models.probabilistic.distribution import Distribution
from rankopt.models.probabilistic.estimate import Estimate
from rankopt.models.probabilistic.fit import Fit
from rankopt.models.probabilistic.mallows_bradley_terry import MallowsBradleyTerryDistribution
from rankopt.models.probabilistic.mixture_distribution import MixtureDistribution
from rankopt.models.probabilistic.plackett_luce import PlackettLuceDistribution
from rankopt.models.probabilistic.skill_online import GaussianSkills
from rankopt.models.probabilistic.thurstone_distribution import ThurstoneDistribution

__all__ = [
    "BabingtonSmithDistribution",
    "BradleyTerryDistribution",
    "Distribution",
    "Estimate",
    "Fit",
    "GaussianSkills",
    "MallowsBradleyTerryDistribution",
    "MixtureDistribution",
    "PlackettLuceDistribution",
    "ThurstoneDistribution",
]
