"""What the election formats share: lines that each hold a count and an order of candidates."""

import unicodedata
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from rankopt.errors import InputError, counted, listed
from rankopt.instances import Ballots
from rankopt.instances.readers.options import Asked

MAX_CANDIDATES = 1_000_000


class Line(NamedTuple):
    times: float
    tiers: list[list[str]]  #: best first


def distinct(names: Sequence[str], ids: Sequence[Hashable]) -> list[str]:
    """Each candidate's name, with the id added where a name repeats."""
    twins = Counter(unicodedata.normalize("NFC", name) for name in names)  # they would be taken for one
    names = [whole if twins[whole := unicodedata.normalize("NFC", name)] > 1 else name for name in names]
    labels = [name or str(each) for name, each in zip(names, ids, strict=True)]
    while repeated := {label for label, times in Counter(labels).items() if times > 1}:
        labels = [f"{label} ({each})" if label in repeated else label for label, each in zip(labels, ids, strict=True)]
    return labels


def ballots_of(lines: Iterable[Line], candidates: Sequence[str], withdrawn: Sequence[str], asked: Asked) -> Ballots:
    """A candidate who is withdrawn, or whom the ballot has named before, is passed over, and later ones move up."""
    orders, counts, blank, repeats = [], [], 0.0, 0.0
    for times, tiers in lines:
        seen, order = set(withdrawn), []
        for tier in tiers:
            fresh = [name for name in dict.fromkeys(tier) if name not in seen]
            repeats += times * (len([name for name in tier if name not in withdrawn]) - len(fresh))
            seen.update(fresh)
            order += [fresh] if fresh else []
        if order:
            orders.append(order)
            counts.append(times)
        else:
            blank += times
    if not orders:
        raise InputError("There are no ballots.")
    if withdrawn:
        asked.remark(f"leaving out {listed(withdrawn)}, who withdrew")
    if blank:
        asked.remark(f"{counted(round(blank), 'blank ballot')} passed over")
    if repeats:
        asked.remark(f"{counted(round(repeats), 'repeated choice')} counted at the first place only")
    standing = [name for name in candidates if name not in withdrawn]
    return Ballots.from_orders(orders, count=counts, items=standing, unlisted=asked.take("unlisted", "last"))
