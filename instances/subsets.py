"""Data without some of its judges."""

from collections.abc import Hashable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from rankopt.errors import InputError, listed
from rankopt.instances import Comparisons, Instance, Ratings
from rankopt.instances.labels import label_list, locate


def without(data: Instance, judges: Iterable[Hashable]) -> Instance:
    """The same data without these judges' votes. The items and the scale stay as they were."""
    if not isinstance(data, Instance):
        raise InputError("without takes votes that are held in memory. Give it what rankopt.read returns.")
    if data.judges is None:
        raise InputError("These comparisons do not say who judged them. Name the judges' column with --judge.")
    stays = np.ones(len(data.judges), dtype=bool)
    stays[locate(data.judges, label_list(judges), noun="judge", named_by="--without")] = False
    is_kept = stays[data.judge]
    if not is_kept.any():
        raise InputError("Without these judges there are no votes.")
    notes = (*data.notes, f"Left out: the votes of {listed(data.judges[~stays])}.")
    if isinstance(data, Ratings) and data.owner is not None:  # an owner is still there, though silent
        stays[data.owner[data.owner >= 0]] = True
    code = np.cumsum(stays) - 1

    def kept(mask: np.ndarray, *fields: str) -> dict[str, Any]:
        return {name: value[mask] for name in fields if (value := getattr(data, name, None)) is not None}

    changes: dict[str, Any] = kept(stays, "judges", "judge_weight") | {"notes": notes}
    if isinstance(data, Comparisons):
        changes |= kept(is_kept, "first", "second", "margin", "count", "home") | {"judge": code[data.judge][is_kept]}
        return replace(data, **changes)
    changes |= kept(stays, "count") | kept(is_kept, "item", "score", "position", "vote_weight", "time")
    changes["starts"] = np.searchsorted(code[data.judge[is_kept]], np.arange(stays.sum() + 1))
    if isinstance(data, Ratings) and data.owner is not None:
        changes["owner"] = np.where(data.owner >= 0, code[data.owner], -1)
    return replace(data, **changes)
