"""PrefLib's ballot files (soc, soi, toc, toi, cat), in the present format and the one without a ``#`` header.

A line ``12: 1,{4,3},2`` says that 12 voters put item 1 first, tied 4 and 3, and put 2 last.
"""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from rankopt.errors import InputError, TooLargeError, counted, quoted
from rankopt.instances.kinds import Ballots, Unlisted
from rankopt.instances.readers.formats.counted_orders import distinct

TYPES = ("soc", "soi", "toc", "toi", "cat")
MAX_ITEMS = 1_000_000

_TIER = r"\s*+(?:\d{1,9}+|\{\s*+(?:\d{1,9}+(?:\s*+,\s*+\d{1,9}+)*+)?\s*+\})\s*+"
_BALLOT = re.compile(rf"\s*+(\d{{1,15}})\s*+[:,]((?:{_TIER}(?:,{_TIER})*+)?)[\s,]*+", re.ASCII)


@dataclass(frozen=True)
class _Header:
    type: str
    names: dict[int, str]  #: by id, for every item
    voters: int | None
    length: int  #: in lines


def ballots_of(text: str, extension: str = "", unlisted: Unlisted = "ignored") -> Ballots:
    """Read a file's text. Items take their names, with the id added where a name repeats."""
    lines = re.split(r"\r\n?|\n", text)
    header = _present_header(lines, extension) if text.lstrip().startswith("#") else _old_header(lines, extension)
    numbers, counts, items, positions = [], [], [], []
    for number, line in enumerate(lines[header.length :], start=header.length + 1):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        if not (ballot := _BALLOT.fullmatch(line)):
            raise InputError(f'line {number}: {quoted(line)} is not a ballot such as "12: 1,{{4,3}},2".')
        ids, places = _listed(ballot[2], by_category=header.type == "cat")
        if not header.names.keys() >= set(ids):
            unknown = next(each for each in ids if each not in header.names)
            raise InputError(f"line {number}: there is no item {unknown}; the header has {len(header.names):,} items.")
        if len(set(ids)) < len(ids):
            raise InputError(f"line {number}: item {Counter(ids).most_common(1)[0][0]} stands twice on this ballot.")
        numbers.append(number)
        counts.append(int(ballot[1]))
        items.append(ids)
        positions.append(places)
    if not any(items):
        raise InputError("There are no ballots.")

    labels, lengths = _labels(header.names), [len(ids) for ids in items]
    code = labels.index.get_indexer(pd.Index(np.concatenate(items).astype(np.int64)))
    frame = pd.DataFrame(
        {
            "judge": np.repeat(np.arange(1, len(items) + 1), lengths),
            "item": pd.Categorical.from_codes(code, pd.Index(labels)),
            "rank": np.concatenate(positions),
            "count": np.repeat(counts, lengths),
        },
        pd.Index(np.repeat(numbers, lengths), name="line"),
    )
    ballots = Ballots.from_frame(frame, count="count", items=labels, unlisted=unlisted)
    sizes = f"{counted(sum(counts), 'ballot')} on {counted(len(labels), 'item')}"
    notes = [f"Read as a PrefLib {header.type + ' ' if header.type else ''}file: {sizes}."]
    if header.voters not in (None, sum(counts)):
        notes.append(f"The header promises {header.voters:,} ballots, so the file may be cut short or edited.")
    return replace(ballots, notes=tuple(notes))


def text_of(ballots: Ballots, type: str, file_name: str = "") -> str:
    """Write ballots as a file of this type. Refuses what the type cannot hold, since that would be lost."""
    if type not in TYPES:
        raise InputError(f"A PrefLib file's name ends in .{', .'.join(TYPES)}.")
    if ballots.judge_weight is not None or (ballots.count % 1).any():
        raise InputError("A PrefLib file holds whole counts of ballots, and no weights.")
    if broken := [label for label in map(str, ballots.items) if label != label.strip() or len(label.splitlines()) != 1]:
        raise InputError(f"A PrefLib file cannot hold the name {quoted(broken[0])}: it is blank or has stray breaks.")
    ballots = ballots.completed() if ballots.unlisted == "last" else ballots
    n_items, is_cat = len(ballots.items), type == "cat"
    if type in ("soc", "toc") and (np.diff(ballots.starts) < n_items).any():
        raise InputError(f"A .{type} file needs every item on every ballot. Use .{type[:2]}i.")
    is_numbered = (ballots.position % 1 == 0).all() and 1 <= ballots.position.min() <= ballots.position.max() <= 10_000
    categories = np.arange(1, ballots.position.max() + 1) if is_numbered else np.unique(ballots.position)

    tally: Counter[str] = Counter()
    for ballot, count in enumerate(ballots.count.astype(np.int64).tolist()):
        listed = slice(ballots.starts[ballot], ballots.starts[ballot + 1])
        tiers: dict[float, list[str]] = {
            place: [] for place in (categories if is_cat else np.unique(ballots.position[listed]))
        }
        for item, place in zip(ballots.item[listed].tolist(), ballots.position[listed].tolist(), strict=True):
            tiers[place].append(str(item + 1))
        if type in ("soc", "soi") and any(len(tier) > 1 for tier in tiers.values()):
            raise InputError(f"A .{type} file cannot hold ties. Use .t{type[1:]}.")
        if count and tiers:
            tally[",".join(tier[0] if len(tier) == 1 else "{" + ",".join(tier) + "}" for tier in tiers.values())] += (
                count
            )

    header: dict[str, object] = {
        "FILE NAME": " ".join(file_name.split()),
        "TITLE": "",
        "DESCRIPTION": "",
        "DATA TYPE": type if is_cat else _strictest_type(tally, n_items),
    }
    header |= dict.fromkeys(
        ("MODIFICATION TYPE", "RELATES TO", "RELATED FILES", "PUBLICATION DATE", "MODIFICATION DATE"), ""
    )
    header |= {"NUMBER ALTERNATIVES": n_items, "NUMBER VOTERS": tally.total()}
    header[f"NUMBER UNIQUE {'PREFERENCES' if is_cat else 'ORDERS'}"] = len(tally)
    if is_cat:
        header["NUMBER CATEGORIES"] = len(categories)
        header |= {f"CATEGORY NAME {k}": f"{place:g}" for k, place in enumerate(categories, start=1)}
    header |= {f"ALTERNATIVE NAME {k}": label for k, label in enumerate(ballots.items, start=1)}
    lines = [f"# {key}: {value}" for key, value in header.items()]
    return "\n".join([*lines, *(f"{count}: {order}" for order, count in tally.most_common())]) + "\n"


def _strictest_type(orders: Iterable[str], n_items: int) -> str:
    """PrefLib calls ballots tied, or incomplete, only if some are."""
    has_ties = any("{" in order for order in orders)
    return ("to" if has_ties else "so") + ("c" if all(order.count(",") + 1 == n_items for order in orders) else "i")


def _listed(order: str, *, by_category: bool) -> tuple[list[int], list[int]]:
    """A ballot's ids and their positions. Tied items share a rank; in a cat file the position is the category."""
    if "{" not in order:
        ids = [int(each) for each in order.split(",") if each]
        return ids, list(range(1, len(ids) + 1))
    ids, places = [], list[int]()
    for category, tier in enumerate(re.findall(r"\{[^}]*\}|\d+", order), start=1):
        members = [int(each) for each in re.findall(r"\d+", tier)]
        places += [category if by_category else len(ids) + 1] * len(members)
        ids += members
    return ids, places


def _present_header(lines: list[str], extension: str) -> _Header:
    length = next((k for k, line in enumerate(lines) if line.strip() and not line.lstrip().startswith("#")), len(lines))
    parts = (line.strip().lstrip("#").partition(":") for line in lines[:length])
    fields = {" ".join(key.upper().split()): value.strip() for key, _, value in parts}
    type = fields.get("DATA TYPE", "").lower() or extension
    if type and type not in TYPES:
        raise InputError(f"PrefLib's {quoted(type)} data holds no ballots. The types that do are {', '.join(TYPES)}.")
    size = _size(fields.get("NUMBER ALTERNATIVES", ""), 'The header needs a line such as "# NUMBER ALTERNATIVES: 4".')
    named = ((re.fullmatch(r"ALTERNATIVE NAME ([0-9]{1,9})", key), name) for key, name in fields.items())
    names = {int(key[1]): name for key, name in named if key}
    first = 0 if 0 in names else 1
    if names and max(names) >= first + size and len(names) != size:
        raise InputError(f"The header counts {size:,} items, but names an item {max(names)}.")
    if len(names) < size:
        names = {each: names.get(each, "") for each in range(first, first + size)}
    voters = fields.get("NUMBER VOTERS", "")
    return _Header(type, names, int(voters) if re.fullmatch("[0-9]{1,18}", voters) else None, length)


def _old_header(lines: list[str], extension: str) -> _Header:
    filled = ((number, line) for number, line in enumerate(lines, start=1) if line.strip())
    size = _size(next(filled, (0, ""))[1], 'A PrefLib file begins with "#" lines, or with its number of items.')
    names: dict[int, str] = {}
    for number, line in filled:
        if len(names) == size:
            if not (totals := re.fullmatch(r"\s*\d+\s*,\s*(\d{1,18})\s*,\s*\d+\s*", line, re.ASCII)):
                raise InputError(
                    f"line {number}: {quoted(line)} is not the three totals that follow the {size:,} names."
                )
            return _Header(extension if extension in TYPES else "", names, int(totals[1]), number)
        if not (named := re.fullmatch(r"\s*([0-9]{1,9})\s*,(.*)", line)) or int(named[1]) in names:
            raise InputError(f'line {number}: {quoted(line)} is not a new item\'s id and name, such as "1,Apple".')
        names[int(named[1])] = named[2].strip()
    raise InputError("The file ends within its header.")


def _size(text: str, otherwise: str) -> int:
    if not re.fullmatch(r"\s*[0-9]+\s*", text):
        raise InputError(otherwise)
    if len(text.strip()) > 20 or int(text) > MAX_ITEMS:
        raise TooLargeError(f"The header claims {quoted(text.strip())} items, past the limit of {MAX_ITEMS:,}.")
    return int(text)


def _labels(names: dict[int, str]) -> pd.Series:
    return pd.Series(distinct(list(names.values()), list(names)), list(names))
