"""What a model does where the votes have no maximum-likelihood fit."""

from rankopt.errors import InputError
from rankopt.models.probabilistic.score_model import WEAK_PRIOR


def fallback_prior(given: float | None, claim: str, meaning: str) -> tuple[float, str]:
    """The prior to use, and the note that says so. A prior that is given as 0 refuses such votes.

    ``claim`` is the sentence on why there is no fit. ``meaning`` follows "by which", and has ``{}`` for the prior.
    """
    if given == 0:
        raise InputError(f"{claim} Leave out --prior 0 to fit with a weak prior.")
    prior = given or WEAK_PRIOR
    used = f"So a prior is used, by which {meaning.format(f'{prior:g}')}."
    return prior, f"{claim} {used} --prior sets it, and --prior 0 refuses such data."
