"""Whether the Babington Smith likelihood has a maximum. For full rankings it does unless they share a face."""

from itertools import permutations

import numpy as np
import pandas as pd

from rankopt.arrays import Codes, Floats
from rankopt.errors import listed, quoted
from rankopt.solvers.permutations.pair_faces import common_face

MOST_NAMED = 4


def one_sided_pairs(items: pd.Index, tiers: Codes) -> str | None:
    """The pairs that the ballots do not show both ways round."""
    is_seen = np.array([((own[:, np.newaxis] >= 0) & (own[:, np.newaxis] < tiers)).any(axis=0) for own in tiers.T])
    cases = [
        f"{quoted(items[i])} above {quoted(items[j])}"
        for i, j in np.argwhere(~is_seen & ~np.eye(len(items), dtype=bool))
    ]
    return f"no judge put {_some(cases)}" if cases else None


def shared_face(items: pd.Index, tiers: Codes) -> str | None:
    """For full rankings with no one-sided pair: what else they all share. Faces of three items are named first."""
    cases = []
    for a, b, c in permutations(range(len(items)), 3):
        if a < min(b, c):
            # An order follows one or two of the arrows a → b → c → a, and two just when it is a rotation of a, b, c.
            arrows = (tiers[:, [a, b, c]] < tiers[:, [b, c, a]]).sum(axis=1)
            if (arrows == 2).all():
                cases.append(f"({listed(items[[a, b, c]])})")
    if cases:
        return f"every judge's order of these three items is a rotation of the same one: {_some(cases, '; ')}"
    if (weights := common_face(np.argsort(tiers, axis=1))) is None:
        return None
    return f"the judges' orders of {items_in(items, weights)} lie on one face of the linear ordering polytope"


def items_in(items: pd.Index, by_pair: Floats) -> str:
    """The items of the pairs whose number is not 0."""
    return listed(items[np.unique(np.array(np.triu_indices(len(items), 1))[:, by_pair != 0])])


def _some(cases: list[str], joint: str = ", or ") -> str:
    more = len(cases) - MOST_NAMED
    return joint.join(cases[:MOST_NAMED]) + (f" (and {more:,} more)" if more > 0 else "")
