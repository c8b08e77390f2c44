"""An item that stands only on ballots of one item was never compared, so a fit has no evidence on it."""

from dataclasses import replace

import numpy as np

from rankopt.instances import Ballots, Instance
from rankopt.models.options import checked_instance


def without_lone_votes(data: Instance) -> Ballots:
    """The ballots, with the votes for such items left blank; unless nothing at all was compared."""
    ballots = checked_instance(data).to_ballots()
    lengths = np.diff(ballots.starts)
    if ballots.unlisted == "last" or not (lengths == 1).any():
        return ballots
    weight = ballots.count if ballots.judge_weight is None else ballots.count * ballots.judge_weight
    was_compared = np.zeros(len(ballots.items), dtype=bool)
    was_compared[ballots.item[((lengths > 1) & (weight > 0))[ballots.judge]]] = True
    if not was_compared.any():
        return ballots
    is_kept = was_compared[ballots.item]
    starts = np.append(0, np.cumsum(is_kept))[ballots.starts]
    return replace(ballots, starts=starts, item=ballots.item[is_kept], position=ballots.position[is_kept])
