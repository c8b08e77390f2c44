"""Which of a ranking's options reach each step of its defence."""

from collections.abc import Mapping
from typing import Any

from rankopt.errors import InputError
from rankopt.instances import Instance
from rankopt.methods import is_own, options_for
from rankopt.models.optimization.calibrated.fit import Fit
from rankopt.models.optimization.calibrated.model import Calibrated, fit_of
from rankopt.models.votes.tally import Tally, draws_judges

#: The default seconds for all the rankings of resampled judges together, and for all those without one judge.
REPEATS_TIME_LIMIT = 60.0
RULE_OPTIONS = ("constraints", "locks", "lock_to", "positions", "quotas", "bounds")


def plain_tally(data: Instance, options: Mapping[str, Any]) -> Tally:
    """The votes with their weights and ages, but without the remedies that would change or add to them."""
    return Tally(data, filled=True, **age_options(options))


def calibrated_fit(data: Instance, method: str, options: Mapping[str, Any]) -> Fit | None:
    """The fit behind a calibrated ranking, from which its intervals and explanations come too."""
    return fit_of(Calibrated(data, **options_for(method, options))) if method == Calibrated.method else None


def with_seed(options: Mapping[str, Any], seed: int) -> dict[str, Any]:
    """The model's options, and the seed too where judges are drawn for default votes."""
    return {**options, "seed": seed} if draws_judges(options.get("default_votes")) else dict(options)


def by_name_only(method: object) -> None:
    """A defence ranks changed votes, or adds constraints, and needs a method's name and options for that."""
    if is_own(method):
        raise InputError("This takes a method by its name. Models of your own go into rank, compare, bench and export.")


def sets_method(method: str | None, options: Mapping[str, Any]) -> bool:
    """Whether anything is given that only a ranking would use."""
    return method is not None or len(options) > len(age_options(options))


def age_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that say what the votes are worth, whatever the method."""
    return {name: options[name] for name in ("age_discount", "as_of") if name in options}
