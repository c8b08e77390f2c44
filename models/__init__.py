"""The ways to rank, and the Ranking that each returns."""

from rankopt.models.model import Model
from rankopt.models.optimization.ali_cook_kress import AliCookKress
from rankopt.models.optimization.chandran_golden_wasil import ChandranGoldenWasil
from rankopt.models.optimization.close_rankings import CloseRankings
from rankopt.models.optimization.footrule import Footrule
from rankopt.models.optimization.kemeny import Kemeny
from rankopt.models.optimization.log_least_squares import LogLeastSquares
from rankopt.models.optimization.massey import Massey
from rankopt.models.optimization.order_constraints import Quota
from rankopt.models.optimization.ratio_least_squares import RatioLeastSquares
from rankopt.models.probabilistic.babington_smith import BabingtonSmith
from rankopt.models.probabilistic.bayesian_plackett_luce import BayesianPlackettLuce
from rankopt.models.probabilistic.bradley_terry import BradleyTerry, Davidson, RaoKupper
from rankopt.models.probabilistic.generalized_mallows import GeneralizedMallows
from rankopt.models.probabilistic.infinite_mallows import InfiniteMallows
from rankopt.models.probabilistic.kernel import DiffusionKernel, MallowsKernel, TriangularKernel
from rankopt.models.probabilistic.mallows import Mallows, MallowsMixture
from rankopt.models.probabilistic.mallows_bradley_terry import MallowsBradleyTerry
from rankopt.models.probabilistic.max_entropy_model import MaxEntropy
from rankopt.models.probabilistic.multistage import Multistage
from rankopt.models.probabilistic.plackett_luce import PlackettLuce
from rankopt.models.probabilistic.plackett_luce_mixture import PlackettLuceMixture
from rankopt.models.probabilistic.riffle import Riffle
from rankopt.models.probabilistic.skill import GaussianSkill
from rankopt.models.probabilistic.skill_online import GaussianSkills
from rankopt.models.probabilistic.thurstone import Thurstone
from rankopt.models.ranking import Ranking
from rankopt.models.scoring.average import Average
from rankopt.models.scoring.borda import Borda
from rankopt.models.scoring.copeland import Copeland
from rankopt.models.scoring.eigenvector import Eigenvector
from rankopt.models.scoring.keener import Keener
from rankopt.models.scoring.pagerank import PageRank

__all__ = [
    "AliCookKress",
    "Average",
    "BabingtonSmith",
    "BayesianPlackettLuce",
    "Borda",
    "BradleyTerry",
    "ChandranGoldenWasil",
    "CloseRankings",
    "Copeland",
    "Davidson",
    "DiffusionKernel",
    "Eigenvector",
    "Footrule",
    "GaussianSkill",
    "GaussianSkills",
    "GeneralizedMallows",
    "InfiniteMallows",
    "Keener",
    "Kemeny",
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
    "PlackettLuce",
    "PlackettLuceMixture",
    "Quota",
    "Ranking",
    "RaoKupper",
    "RatioLeastSquares",
    "Riffle",
    "Thurstone",
    "TriangularKernel",
]
