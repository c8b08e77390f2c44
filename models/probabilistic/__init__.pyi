from .centred.infinite_mallows_distribution import InfiniteMallowsDistribution
from .centred.mallows_distribution import MallowsDistribution
from .centred.stage_distributions import GeneralizedMallowsDistribution, MultistageDistribution
from .centred.two_sided_mallows import sample_two_sided_mallows
from .distribution import Distribution
from .estimate import Estimate
from .fit import Fit
from .from_pairs.babington_smith import BabingtonSmithDistribution
from .from_pairs.mallows_bradley_terry import MallowsBradleyTerryDistribution
from .luce.plackett_luce import PlackettLuceDistribution
from .mixture_distribution import MixtureDistribution
from .paired.bradley_terry import BradleyTerryDistribution
from .queries import Completion, Conditional
from .skill.online import GaussianSkills
from .structure.band_limited import BandLimitedDistribution
from .structure.blocks import independent_blocks
from .structure.identity_tracking import IdentityTracker
from .structure.independence import decomposability, full_independence, riffle_independence
from .structure.marginal_tables import marginals
from .structure.max_entropy_distribution import MaxEntropyDistribution, max_entropy, max_entropy_program
from .structure.riffle_distribution import RiffleDistribution
from .structure.riffle_search import best_riffle_hierarchy, best_riffle_split, riffle_splits
from .structure.spectral_analysis import SpectralDecomposition, spectral_decomposition
from .structure.spectrum import Spectrum, fourier_transform
from .thurstone.distribution import ThurstoneDistribution

__all__ = [
    "BabingtonSmithDistribution",
    "BandLimitedDistribution",
    "BradleyTerryDistribution",
    "Completion",
    "Conditional",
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
