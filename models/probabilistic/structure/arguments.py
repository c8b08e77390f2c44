"""The arguments that the analyses share: what is analysed, and lists of labels."""

from collections.abc import Hashable, Iterable
from typing import TypeAlias

import numpy as np
import pandas as pd

from rankopt.arrays import Codes
from rankopt.errors import InputError, quoted
from rankopt.instances import Instance
from rankopt.instances.labels import locate
from rankopt.models.probabilistic.distribution import Distribution
from rankopt.models.probabilistic.fit import Fit

Analysed: TypeAlias = Instance | Distribution | Fit


def analysed(data: Analysed, asker: str) -> Instance | Distribution:
    """The votes or the distribution. ``asker`` begins the sentence of an error."""
    if not isinstance(data, Analysed):
        raise InputError(
            f"{asker} takes ballots, ratings, a distribution or a fit, not {type(data).__name__}. See rankopt.read."
        )
    return data.distribution if isinstance(data, Fit) else data


def checked_labels(named: Iterable[Hashable], named_by: str, noun: str = "item") -> list[Hashable]:
    """A set is sorted as text, so that no result depends on hashing. ``named_by`` begins the sentence of an error."""
    if isinstance(named, str) or not isinstance(named, Iterable):
        raise InputError(f"{named_by} must be a list, with a label for each {noun}, not {quoted(named)}.")
    labels: list[Hashable] = sorted(named, key=str) if isinstance(named, set | frozenset) else list(named)
    if odd := [label for label in labels if not isinstance(label, Hashable)]:
        raise InputError(f"{named_by} has {quoted(odd[0])}, which is not the label of one {noun}.")
    return labels


def distinct_codes(labels: pd.Index, named: Iterable[Hashable], named_by: str, noun: str = "item") -> Codes:
    """Where each of the named stands in ``labels``. None may be named twice."""
    codes = locate(labels, checked_labels(named, named_by, noun), noun=noun, named_by=named_by)
    if len(twice := np.flatnonzero(np.bincount(codes, minlength=1) > 1)):
        raise InputError(f"{named_by} names the {noun} {quoted(labels[twice[0]])} twice.")
    return codes
