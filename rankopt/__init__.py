"""Group ranking by stated optimization models, with answers that are checked."""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = [
    "Ballots",
    "Benchmark",
    "Comparisons",
    "Fit",
    "FitComparison",
    "LiveRanking",
    "PartitionedRatings",
    "Predictor",
    "Ranking",
    "Ratings",
    "SideBySide",
    "bench",
    "compare",
    "compare_fits",
    "diagnose",
    "explain",
    "export",
    "fit",
    "intervals",
    "judges",
    "plot_intervals",
    "plot_judges",
    "predict",
    "rank",
    "read",
    "read_by",
    "read_ranking",
    "read_rankings",
    "read_runs",
    "report",
    "without",
    "write_preflib",
    "write_ranking",
]

# Names load on first use, so that the command line is running, and can answer Ctrl-C, before pandas is imported.
_HOMES = {
    "SideBySide": "comparison",
    "Fit": "models.probabilistic.fit",
    "FitComparison": "fitting",
    "compare_fits": "fitting",
    "fit": "fitting",
    "LiveRanking": "live",
    "Ranking": "models",
    "Ballots": "instances",
    "Comparisons": "instances",
    "Ratings": "instances",
    "PartitionedRatings": "instances.partitioned",
    "Benchmark": "benchmarking",
    "bench": "benchmarking",
    "compare": "comparison",
    "diagnose": "defence.diagnosis",
    "explain": "defence.explaining",
    "intervals": "defence.uncertainty",
    "judges": "defence.judging",
    "plot_intervals": "defence.plots",
    "plot_judges": "defence.plots",
    "report": "defence.reporting",
    "without": "instances.subsets",
    "export": "exporting",
    "read_runs": "benchmarking",
    "Predictor": "prediction",
    "predict": "prediction",
    "rank": "methods",
    "read": "instances.readers",
    "read_by": "instances.readers",
    "read_ranking": "saved",
    "read_rankings": "saved",
    "write_preflib": "saved",
    "write_ranking": "saved",
}

if TYPE_CHECKING:
    from rankopt.benchmarking import Benchmark, bench, read_runs
    from rankopt.comparison import SideBySide, compare
    from rankopt.defence.diagnosis import diagnose
    from rankopt.defence.explaining import explain
    from rankopt.defence.judging import judges
    from rankopt.defence.plots import plot_intervals, plot_judges
    from rankopt.defence.reporting import report
    from rankopt.defence.uncertainty import intervals
    from rankopt.exporting import export
    from rankopt.fitting import FitComparison, compare_fits, fit
    from rankopt.instances import Ballots, Comparisons, Ratings
    from rankopt.instances.partitioned import PartitionedRatings
    from rankopt.instances.readers import read, read_by
    from rankopt.instances.subsets import without
    from rankopt.live import LiveRanking
    from rankopt.methods import rank
    from rankopt.models import Ranking
    from rankopt.models.probabilistic.fit import Fit
    from rankopt.prediction import Predictor, predict
    from rankopt.saved import read_ranking, read_rankings, write_preflib, write_ranking
else:

    def __getattr__(name: str) -> object:
        if name in _HOMES:
            return getattr(import_module(f"rankopt.{_HOMES[name]}"), name)
        if name in ("errors", "instances", "models", "permutations", "solvers"):
            return import_module(f"rankopt.{name}")
        raise AttributeError(f"module 'rankopt' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
