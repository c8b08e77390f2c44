"""A site's judges, items and votes by label. Changes wait here until someone asks for a ranking."""

import re
from collections.abc import Hashable
from time import time as now

import numpy as np
import pandas as pd

from rankopt.arrays import Codes, Floats
from rankopt.errors import InputError, quoted
from rankopt.instances import Ratings
from rankopt.instances.labels import encode
from rankopt.live.batches import Vote, key_of
from rankopt.live.rows import Rows, Snapshot
from rankopt.models.votes.ages import age_notes


class Ledger:
    """Judges are numbered as they arrive, and items by sorted label, as in any Ratings. One thread at a time."""

    def __init__(self, votes: Ratings) -> None:
        self.scale, self.items = votes.scale, votes.items
        self.judges: list[Hashable] = votes.judges.tolist()
        self._judge_code = {key_of(label): code for code, label in enumerate(self.judges)}
        self._item_labels = {key_of(label): label for label in votes.items.tolist()}
        if len(self._judge_code) < len(votes.judges) or len(self._item_labels) < len(votes.items):
            raise InputError("Some labels differ only in the spaces around them. rankopt.read takes them as one.")
        self._item_code = {key: code for code, key in enumerate(self._item_labels)}
        self._weights = np.full(len(self.judges), np.nan) if votes.judge_weight is None else votes.judge_weight.copy()
        owners = () if votes.owner is None else zip(self._item_code, votes.owner.tolist(), strict=True)
        self._owners = {item: owner for item, owner in owners if owner >= 0}
        self._owner: Codes | None = votes.owner
        #: The items that stay without a vote. Any other is there only as long as it has one, as after a restart.
        self._declared = {key_of(label) for label in votes.items[votes.votes_per_item == 0].tolist()} | {*self._owners}
        self._retired: dict[str, Hashable] = {}
        columns = {"item": votes.item, "score": votes.score}
        columns["time"] = np.full(len(votes), now()) if votes.time is None else votes.time
        if votes.vote_weight is not None:
            columns["weight"] = votes.vote_weight
        self.rows = Rows(votes.starts, len(votes.items), columns)
        self._waiting: dict[tuple[int, str], Vote] = {}
        self._touched: dict[int, float | None] = {}  # by judge: their new weight, if they have one
        self._owners_changed = False
        self._snapshot: Snapshot | None = None

    def update(self, votes: list[Vote], withdrawn: list[Vote]) -> None:
        """Take all of these, or raise and take none."""
        cast = {(key_of(vote.judge), key_of(vote.item)) for vote in votes} if withdrawn else set()
        for number, (judge, item, *_) in enumerate(withdrawn, start=1):
            where = f"withdrawal {number}: judge {quoted(judge)}"
            if (key_of(judge), key_of(item)) in cast:
                raise InputError(f"{where} both casts and withdraws a vote on item {quoted(item)} in one batch.")
            if not self._holds(key_of(judge), key_of(item)):
                raise InputError(f"{where} has no vote on item {quoted(item)}.")
        for vote in (*withdrawn, *votes):
            self._waiting[self.add_judge(vote.judge), self._item_key(vote.item)] = vote

    def add_judge(self, judge: Hashable, weight: float | None = None) -> int:
        """The judge's code."""
        code = self._judge_code.setdefault(key_of(judge), len(self.judges))
        if code == len(self.judges):
            self.judges.append(judge)
        self._touched[code], self._snapshot = self._touched.get(code) if weight is None else weight, None
        return code

    def add_item(self, item: Hashable, owner: Hashable | None = None) -> None:
        self._declared.add(key := self._item_key(item))
        if owner is not None:
            self._owners[key], self._owners_changed = self.add_judge(owner), True

    def _item_key(self, item: Hashable) -> str:
        if (key := key_of(item)) in self._retired:
            self._item_labels[key] = self._retired.pop(key)
        if key not in self._item_labels:
            # A form posts ids as text, and one text among numbers would turn them all into text.
            is_id = isinstance(next(iter(self._item_labels.values()), None), int) and re.fullmatch(
                "0|[1-9][0-9]{0,17}", key
            )
            self._item_labels[key] = int(key) if is_id else item
        self._snapshot = None
        return key

    def age(self, as_of: float) -> None:
        self.rows.age(as_of)
        self._snapshot = None

    def snapshot(self) -> Snapshot:
        """All the votes so far. It is the same object until something changes."""
        if self._snapshot is None:
            self._take_in_items()
            emptied = {item for (_, item), vote in self._waiting.items() if np.isnan(vote.score)} - self._declared
            self._take_in_votes()
            self._retire([item for item in emptied if not self.rows.item_votes[self._item_code[item]]])
            weights = None if np.isnan(self._weights).all() else self._weights
            notes = tuple(age_notes(self.rows.as_of, None, self.rows.as_of, later=0))
            fields = {"items": self.items, "scale": self.scale, "notes": notes, "retired": [*self._retired.values()]}
            self._snapshot = self.rows.snapshot(weights, self._owner, **fields)
        return self._snapshot

    def to_ratings(self) -> Ratings:
        snapshot, votes, judges = self.snapshot(), self.rows.current(), self.judge_labels()
        labels = {"judge": judges[votes["judge"]], "item": self.items[votes["item"]]}
        frame = pd.DataFrame(votes | labels)
        weights = None
        if snapshot.judge_weight is not None and snapshot.count is not None:
            weights = pd.Series(snapshot.judge_weight, judges[snapshot.judge_of_row])[snapshot.count > 0]
        return Ratings.from_frame(
            frame,
            vote_weight="weight" if "weight" in votes else None,
            time=None if self.rows.as_of is None else "time",
            judge_weight=weights,
            owner={self.items[self._item_code[item]]: judges[code] for item, code in self._owners.items()} or None,
            items=self.items,
            scale=self.scale,
        )

    def judge_labels(self) -> pd.Index:
        """By code. The list only grows, so any thread may call this."""
        return pd.Index(self.judges[:], tupleize_cols=False)

    def _holds(self, judge: str, item: str) -> bool:
        code = self._judge_code.get(judge, -1)
        if (code, item) in self._waiting:
            return not np.isnan(self._waiting[code, item].score)
        return code >= 0 and item in self._item_code and self.rows.holds(code, self._item_code[item])

    def _take_in_items(self) -> None:
        n_known = len(self._item_code)
        if len(self._item_labels) > n_known:
            keys = list(self._item_labels)
            encoded = encode(pd.Series(list(self._item_labels.values())))
            self.items, code = encoded.labels, encoded.codes()
            new_code = np.empty(n_known, dtype=np.int32)
            new_code[[self._item_code[key] for key in keys[:n_known]]] = code[:n_known]
            self.rows.renumber_items(new_code, len(keys))
            self._item_code = dict(zip(keys, code.tolist(), strict=True))
        if self._owners and (self._owners_changed or len(self._item_code) > n_known):
            self._owner = np.full(len(self.items), -1)
            self._owner[[self._item_code[item] for item in self._owners]] = list(self._owners.values())
        self._owners_changed = False

    def _retire(self, keys: list[str]) -> None:
        """Take out items that lost their last vote. Control judges would go on scoring them, and so move the rest."""
        if not keys:
            return
        stays = np.ones(len(self.items), dtype=bool)
        for key in keys:
            stays[self._item_code.pop(key)], self._retired[key] = False, self._item_labels.pop(key)
        new_code = np.cumsum(stays, dtype=np.int32) - 1
        self.rows.drop_items(stays, new_code)
        self.items, self._owner = self.items[stays], None if self._owner is None else self._owner[stays]
        self._item_code = {key: int(new_code[code]) for key, code in self._item_code.items()}

    def _take_in_votes(self) -> None:
        if not self._touched:
            return
        weights: Floats = np.pad(self._weights, (0, len(self.judges) - len(self._weights)), constant_values=np.nan)
        for code, weight in self._touched.items():
            if weight is not None:
                weights[code] = weight
        judge = np.array([code for code, _ in self._waiting], dtype=np.int64)
        changes = {"item": np.array([self._item_code[item] for _, item in self._waiting], dtype=np.int32)}
        figures = np.array([vote[2:] for vote in self._waiting.values()], dtype=float).reshape(-1, 3)
        changes |= dict(zip(Vote._fields[2:], figures.T, strict=True))
        self.rows.rewrite(np.array(sorted(self._touched)), judge, changes)
        self._weights, self._waiting, self._touched = weights, {}, {}
