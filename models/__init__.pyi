from .model import Model
from .optimization.ali_cook_kress.model import AliCookKress
from .optimization.calibrated.model import Calibrated
from .optimization.chandran_golden_wasil import ChandranGoldenWasil
from .optimization.close_rankings.model import CloseRankings
from .optimization.footrule.model import Footrule
from .optimization.kemeny.model import Kemeny
from .optimization.log_least_squares import LogLeastSquares
from .optimization.massey import Massey
from .optimization.ratio_least_squares import RatioLeastSquares
from .probabilistic.centred.generalized_mallows import GeneralizedMallows
from .probabilistic.centred.infinite_mallows import InfiniteMallows
from .probabilistic.centred.mallows import Mallows
from .probabilistic.centred.mallows_mixture import MallowsMixture
from .probabilistic.centred.multistage import Multistage
from .probabilistic.from_pairs.babington_smith import BabingtonSmith
from .probabilistic.from_pairs.mallows_bradley_terry import MallowsBradleyTerry
from .probabilistic.kernels.models import DiffusionKernel, MallowsKernel, TriangularKernel
from .probabilistic.luce.bayesian import BayesianPlackettLuce
from .probabilistic.luce.mixture import PlackettLuceMixture
from .probabilistic.luce.plackett_luce import PlackettLuce
from .probabilistic.paired.bradley_terry import BradleyTerry, Davidson, RaoKupper
from .probabilistic.skill.model import GaussianSkill
from .probabilistic.structure.max_entropy_model import MaxEntropy
from .probabilistic.structure.riffle import Riffle
from .probabilistic.thurstone.model import Thurstone
from .ranking import Ranking
from .rules.budget import Budget
from .rules.lock import Lock
from .rules.parity import Parity
from .rules.position import Position
from .rules.proportional import Proportional
from .rules.quota import Quota
from .scoring.average import Average
from .scoring.borda import Borda
from .scoring.copeland import Copeland
from .scoring.eigenvector import Eigenvector
from .scoring.keener import Keener
from .scoring.pagerank import PageRank

__all__ = [
    "AliCookKress",
    "Average",
    "BabingtonSmith",
    "BayesianPlackettLuce",
    "Borda",
    "BradleyTerry",
    "Budget",
    "Calibrated",
    "ChandranGoldenWasil",
    "CloseRankings",
    "Copeland",
    "Davidson",
    "DiffusionKernel",
    "Eigenvector",
    "Footrule",
    "GaussianSkill",
    "GeneralizedMallows",
    "InfiniteMallows",
    "Keener",
    "Kemeny",
    "Lock",
    "LogLeastSquares",
    "Mallows",
    "MallowsBradleyTerry",
    "MallowsKernel",
    "MallowsMixture",
    "Massey",
    "MaxEntropy",
    "Model",
    "Multistage",
    "PageRank",
    "Parity",
    "PlackettLuce",
    "PlackettLuceMixture",
    "Position",
    "Proportional",
    "Quota",
    "Ranking",
    "RaoKupper",
    "RatioLeastSquares",
    "Riffle",
    "Thurstone",
    "TriangularKernel",
]
