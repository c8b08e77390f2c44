"""Distributions over rankings, and what they answer. The models that fit them are in ``rankopt.models``."""

from rankopt.models.probabilistic.babington_smith import BabingtonSmithDistribution
from rankopt.models.probabilistic.bradley_terry import BradleyTerryDistribution
from rankopt.models.probabilistic.distribution import Distribution
from rankopt.models.probabilistic.estimate import Estimate
from rankopt.models.probabilistic.fit import Fit
from rankopt.models.probabilistic.identity_tracking import IdentityTracker
from rankopt.models.probabilistic.independence import (
    decomposability,
    full_independence,
    independent_blocks,
    riffle_independence,
)
from rankopt.models.probabilistic.infinite_mallows_distribution import (
    InfiniteMallowsDistribution,
    sample_two_sided_mallows,
)
from rankopt.models.probabilistic.mallows_bradley_terry import MallowsBradleyTerryDistribution
from rankopt.models.probabilistic.mallows_distribution import MallowsDistribution
from rankopt.models.probabilistic.marginal_tables import marginals
from rankopt.models.probabilistic.max_entropy_distribution import (
    MaxEntropyDistribution,
    max_entropy,
    max_entropy_program,
)
from rankopt.models.probabilistic.mixture_distribution import MixtureDistribution
from rankopt.models.probabilistic.plackett_luce import PlackettLuceDistribution
from rankopt.models.probabilistic.riffle_distribution import RiffleDistribution
from rankopt.models.probabilistic.riffle_search import best_riffle_hierarchy, best_riffle_split, riffle_splits
from rankopt.models.probabilistic.skill_online import GaussianSkills
from rankopt.models.probabilistic.spectral_analysis import SpectralDecomposition, spectral_decomposition
from rankopt.models.probabilistic.spectrum import BandLimitedDistribution, Spectrum, band_limited, fourier_transform
from rankopt.models.probabilistic.stage_distributions import GeneralizedMallowsDistribution, MultistageDistribution
from rankopt.models.probabilistic.thurstone_distribution import ThurstoneDistribution

__all__ = [
    "BabingtonSmithDistribution",
    "BandLimitedDistribution",
    "BradleyTerryDistribution",
    "Distribution",
    "Estimate",
    "Fit",
    "GaussianSkills",
    "GeneralizedMallowsDistribution",
    "IdentityTracker",
    "InfiniteMallowsDistribution",
    "MallowsBradleyTerryDistribution",
    "MallowsDistribution",
    "MaxEntropyDistribution",
    "MixtureDistribution",
    "MultistageDistribution",
    "PlackettLuceDistribution",
    "RiffleDistribution",
    "SpectralDecomposition",
    "Spectrum",
    "ThurstoneDistribution",
    "band_limited",
    "best_riffle_hierarchy",
    "best_riffle_split",
    "decomposability",
    "fourier_transform",
    "full_independence",
    "independent_blocks",
    "marginals",
    "max_entropy",
    "max_entropy_program",
    "riffle_independence",
    "riffle_splits",
    "sample_two_sided_mallows",
    "spectral_decomposition",
]
