"""The steps of local searches and Markov chains on orders."""

import numpy as np

from rankopt.arrays import Codes


def insertions(size: int, source: Codes | int, target: Codes) -> Codes:
    """A row for each target: where each place's item comes from when the one at ``source`` moves there."""
    place, source, target = np.arange(size), np.reshape(source, (-1, 1)), target[:, np.newaxis]
    among_others = place - (place > target)
    return np.where(place == target, source, among_others + (among_others >= source))


def swaps(size: int, source: int, target: Codes) -> Codes:
    """A row for each target: where each place's item comes from when those at ``source`` and there change places."""
    place, target = np.arange(size), target[:, np.newaxis]
    return np.where(place == target, source, np.where(place == source, target, place))
