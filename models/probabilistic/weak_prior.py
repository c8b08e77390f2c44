"""What a model does where the votes have no maximum-likelihood fit."""

import numpy as np

from rankopt.errors import InputError
from rankopt.instances import Comparisons, Instance
from rankopt.models.options import number

#: The prior where the data alone has no best fit: this many made-up observations, by a judge of average weight.
WEAK_PRIOR = 0.1


def checked_prior(prior: float | None) -> float | None:
    """The option as a user gives it."""
    return None if prior is None else number(prior, "The prior", most=1e9)


def weak_prior_for(data: Instance) -> float:
    """Counts are observations, and should outweigh the prior. Judges' weights only compare them with each other."""
    return WEAK_PRIOR * mean_judge_weight(data)


def mean_judge_weight(data: Instance) -> float:
    """Among the judges who have any."""
    if data.judge_weight is None:
        return 1.0
    weight = data.judge_weight[data.judge] if isinstance(data, Comparisons) else data.judge_weight
    count = (weight > 0) * (1.0 if data.count is None else data.count)
    return float(np.average(weight, weights=count)) if count.any() else 1.0


def no_fit_error(claim: str) -> InputError:
    """The refusal of such votes where the prior is given as 0. ``claim`` is the sentence on why there is no fit."""
    return InputError(f"{claim} Leave out --prior 0 to fit with a weak prior.")


def fallback_prior(data: Instance, given: float | None, claim: str, meaning: str) -> tuple[float, str]:
    """The prior to use, and the note that says so. A prior that is given as 0 refuses such votes.

    ``claim`` is the sentence on why there is no fit. ``meaning`` follows "by which", and has ``{}`` for the prior.
    """
    if given == 0:
        raise no_fit_error(claim)
    prior = given or weak_prior_for(data)
    used = f"So a prior is used, by which {meaning.format(f'{prior:g}')}."
    return prior, f"{claim} {used} --prior sets it, and --prior 0 refuses such data."
