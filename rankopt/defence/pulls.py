"""Close Rankings' optimality condition for one item, judge by judge.

At the optimum the judges' pulls on an item cancel. Judge u pulls with some weight toward some value, so the item's
score is the weighted mean of those values.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from rankopt.arrays import Codes, Floats
from rankopt.models import CloseRankings
from rankopt.models.votes.confidence import pair_factor


class Pulls(NamedTuple):
    """For each of the item's real votes."""

    weight: Floats
    value: Floats


def pulls_on(model: CloseRankings, own: Codes, scores: Floats) -> Pulls:
    """``own`` are the item's votes, and ``scores`` are by item code."""
    tally, votes, (direction, width, deviation, threshold) = model.tally, model.tally.ratings, model.parameters
    judge, x = votes.judge[own], scores[votes.item[own[0]]]
    relevance = tally.weighted(np.ones(len(votes)))
    places = csr_array(votes.matrix(np.arange(1.0, len(votes) + 1))[judge]).tocoo()
    row, other = places.row, places.data.astype(np.int64) - 1
    is_pair = (other != own[row]) & (relevance[other] > 0)
    row, other = row[is_pair], other[is_pair]
    one = own[row]
    confidence = model.say[judge][row] * relevance[one] * relevance[other]
    for rule in model.pair_rules:
        confidence *= pair_factor(rule, votes, np.minimum(one, other), np.maximum(one, other))

    lead, weight, force = votes.score[one] - votes.score[other], np.zeros(len(own)), np.zeros(len(own))
    for part, target in (1 - direction, lead), (direction, lead + width * np.sign(lead)):
        miss = np.nan_to_num(scores[votes.item[other]] + target - x)
        trust = part * confidence * (1 if threshold is None else threshold / np.maximum(np.abs(miss), threshold))
        weight += np.bincount(row, trust, len(own))
        force += np.bincount(row, trust * miss, len(own))
    # A judge's leniency is measured on all their votes, this one too, so the weight must count this one as well.
    others = np.bincount(row, relevance[other], len(own))
    weight *= 1 + relevance[own] / np.where(others > 0, others, 1)
    direct = deviation * tally.judge_weight[judge] * relevance[own]
    weight, force = weight + direct, force + direct * (votes.score[own] - x)
    return Pulls(weight, np.where(weight > 0, x + force / np.where(weight > 0, weight, 1), np.nan))
