"""Judges whose scores run the other way, as an error rate does beside an accuracy."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from rankopt.errors import listed
from rankopt.instances.labels import locate, positions
from rankopt.instances.readers import names
from rankopt.instances.readers.options import Asked

#: Among more judges than this, the labels are people's and say nothing of direction.
MOST_LABELS = 10_000


def is_downward(score: Hashable, asked: Asked) -> bool:
    """Whether lower is better throughout, by the option or by the name of the column of scores."""
    if asked.take("lower_is_better", False):
        return True
    if is_said := names.direction(score) < 0:
        asked.remark(f"lower is better, as {listed([score])} says")
    return is_said


def turned(scores: pd.Series, source: pd.Series, lower_is_better: bool, asked: Asked) -> pd.Series:
    """The scores, all in the one direction. ``source`` has each one's judge, or criterion.

    Those of a source that runs against the rest swap the ends of the scale or, without one, of their own range.
    """
    told = asked.take_list("lower_is_better_in")
    if isinstance(source.dtype, pd.CategoricalDtype):
        labels = source.cat.categories
    else:
        labels = pd.Index(source.unique() if told or source.dtype.kind == "O" else [], tupleize_cols=False)
    direction = np.array(
        [names.direction(each) for each in labels] if len(labels) <= MOST_LABELS else [0] * len(labels)
    )
    if asked.for_panels:
        told = [each for each in told if positions(labels, [each])[0] >= 0]
    if told:
        direction[locate(labels, told, noun="judge or column", named_by="--lower-is-better-in")] = -1
    if (against := labels[direction == (1 if lower_is_better else -1)]).empty:
        return scores
    is_against = source.isin(against).to_numpy()
    own = scores.groupby(source.to_numpy())
    scale = asked.peek("scale")
    is_scale = (
        isinstance(scale, tuple | list) and len(scale) == 2 and all(isinstance(end, int | float) for end in scale)
    )
    ends = sum(scale) if is_scale else own.transform("min") + own.transform("max")
    way, within = "higher" if lower_is_better else "lower", "the scale" if is_scale else "their own range"
    asked.remark(f"{way} is better in {listed(against)}, whose scores are turned round within {within}")
    return scores.mask(is_against, (ends - scores).round(12) if scores.abs().max() > 1e-3 else ends - scores)
