"""Where a sheet's header is, if it has one. A row that looks like votes is never taken for a header or a title."""

import re
from collections import Counter
from collections.abc import Sequence, Set
from itertools import pairwise, zip_longest
from statistics import median_low
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from rankopt.errors import InputError, counted, listed
from rankopt.instances.readers import names
from rankopt.instances.readers.cells import NO_VOTE, NON_FINISHERS, Notation
from rankopt.instances.readers.options import Asked

Rows: TypeAlias = Sequence[Sequence[str]]

#: The header is looked for in this many rows, and told from votes by this many columns.
FIRST_ROWS, FIRST_COLUMNS = 50, 200
_COLUMN_OPTIONS = (
    "judge",
    "item",
    "score",
    "rank",
    "sides",
    "outcome",
    "count",
    "ignore",
    "question",
)
_NUMBER = re.compile(r"[+−-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?(/\d+)?")


class Header(NamedTuple):
    names: list[str] | None  #: None if there is no header
    end: int  #: the number of rows that come before the votes


def header_of(rows: Rows, asked: Asked) -> Header | None:
    """None if these first rows hold no table."""
    rows = [[cell.strip() for cell in row] for row in rows]
    if asked.take("no_header") or _is_plainly_headerless(rows, asked):
        asked.has_header = False
        asked.remark("with no header, so the columns are numbered from 1")
        return Header(None, 0)
    if (found := _two_rows(rows, asked)) is not None:
        asked.remark("with a header of two rows")
        header, start = found, found.end - 2
    elif (start := header_row(rows, _named_columns(asked))) is None:  # type: ignore[assignment]
        return _one_column(rows)
    elif _lacks_its_corner(rows, start, asked):
        header, start = Header(["", *rows[start - 1]], start), start - 1
    else:
        header = Header(rows[start], start + 1)
        codes = {*NO_VOTE, *NON_FINISHERS, *(str(code).casefold() for code in asked.peek_list("missing"))}
        _refuse_lost_votes(
            [["" if k and cell.casefold() in codes else cell for k, cell in enumerate(row)] for row in rows],
            start,
            asked,
        )
    if titles := sum(map(any, rows[:start])):
        asked.remark(f"passing over {counted(titles, 'row')} above the header")
    return header


def header_row(rows: Rows, known: Set[str] = frozenset()) -> int | None:
    """The first row that is as wide as those below it. A title is narrower, or has a row of usual names under it.

    ``known`` are the names that the user gave for columns.
    """
    filled = {k: [place for place, cell in enumerate(row) if cell.strip()] for k, row in enumerate(rows)}
    filled = {k: places for k, places in filled.items() if places}
    for k, places in filled.items():
        below = [other for later, other in filled.items() if later > k and len(other) > 1]
        if len(places) < 2 and not (below and all(other == [places[0] - 1, places[0]] for other in below)):
            continue
        if len(known & set(rows[k])) > 1 or {"winner", "loser"} <= {cell.casefold() for cell in rows[k]}:
            return k
        if not _roles(rows[k]):
            named = next((row for row in filled if k < row <= k + 10 and len(_roles(rows[row])) > 1), None)
            if named is not None and not any(cell.strip().isdecimal() for cell in rows[named]):
                return named
        reach, width = (median_low(map(measure, below or [places])) for measure in (max, len))
        if len(_roles(rows[k])) > 1 or (places[-1] >= reach and len(places) >= width - 1):
            return k
        # Remarks may follow the votes in a column with no name.
        numbers = [
            place for place, cell in enumerate(rows[k + 1] if k + 1 in filled else ()) if _is_number(cell.strip())
        ]
        if len(numbers) > 1 and set(numbers) <= set(places) and not any(_is_number(cell.strip()) for cell in rows[k]):
            return k
    return next((k for k, places in filled.items() if len(places) > 1), None)


def _named_columns(asked: Asked) -> set[str]:
    given = (str(name) for option in _COLUMN_OPTIONS for name in asked.peek_list(option))
    return {name for name in given if not _is_number(name)}


def _roles(row: Sequence[str]) -> set[str | None]:
    return {names.usual_role(cell) for cell in row if cell} - {None}


def _is_number(cell: str) -> bool:
    return len(cell) < 40 and bool(_NUMBER.fullmatch(cell))


def _filled(rows: Rows, place: int) -> list[str]:
    return [row[place] for row in rows if place < len(row) and row[place] and row[place].casefold() not in NO_VOTE]


def _holds_numbers(below: Rows, place: int) -> bool:
    cells = _filled(below, place)
    return 2 * sum(map(_is_number, cells)) > len(cells)


def _is_plainly_headerless(rows: Rows, asked: Asked) -> bool:
    """Whether the first row can only be votes."""
    if not (filled := [row for row in rows if any(row)]):
        return False
    if not _named_columns(asked).isdisjoint(filled[0]):
        return False
    (first, *below), layout = filled, asked.peek("layout")
    cells, others = [cell for cell in first if cell], {cell for row in below for cell in row}
    if len(cells) == 1 and ">" in cells[0] and all(">" in "".join(row) or sum(map(bool, row)) == 1 for row in below):
        return True
    if first[0] and all(map(_is_number, cells)):
        is_square = len(filled) == len(cells) > 1 and layout in (None, "ratios")
        has_ones = is_square and all(
            re.fullmatch(r"1([.,]0*)?", "".join(row[k : k + 1])) for k, row in enumerate(filled)
        )
        is_ballot = layout == "choices" and not _counts_up(cells) and not others.isdisjoint(cells)
        return has_ones or is_ballot or len(set(cells)) < len(cells)
    if _roles(first) or any(names.choice_number(cell) for cell in cells):
        return False
    if layout == "choices":
        return not others.isdisjoint(cell for cell in cells if not _is_number(cell))
    return layout is None and "grades" not in asked and _are_named_lists(filled)


def _are_named_lists(rows: Rows) -> bool:
    """Whether each row, the first too, is a name of its own and then items that the other rows list as well."""
    labels, first = [row[0] for row in rows], [cell for cell in rows[0][1:] if cell]
    others = {cell for row in rows[1:] for cell in row[1:] if cell}
    # Under a header, a column such as "Winner" may repeat other columns' names, but shares no word with their cells.
    columns = [set(cells) - {""} for cells in zip_longest(*(row[1:FIRST_COLUMNS] for row in rows[1:]), fillvalue="")]
    uses = Counter(cell for cells in columns for cell in cells)
    has_verdicts = any(not cells.isdisjoint(first) and all(uses[cell] == 1 for cell in cells) for cells in columns)
    return (
        max(map(len, rows)) > 2
        and len(set(labels) - others - {"", *first}) == len(rows)
        and not any(re.search("[,;\t]", label) for label in labels)
        and not (names.is_corner(labels[0]) and not re.search(r"\d", labels[0]))
        and not any(map(_is_number, [*first, *others]))
        and not (has_verdicts and len(rows) > 2)
        and 2 * len(others.intersection(first)) >= max(len(first), 1)
    )


def _counts_up(cells: Sequence[str]) -> bool:
    return any(list(cells) == [str(first + k) for k in range(len(cells))] for first in (0, 1))


def _refuse_lost_votes(rows: Rows, start: int, asked: Asked) -> None:
    header, below = rows[start], [row for row in rows[start + 1 :] if any(row)]
    is_named = bool(_roles(header)) or any(names.choice_number(cell) for cell in header)
    if not is_named and below and _looks_like_votes(header, below, asked):
        corner = (
            f" If it is the header, name {listed(header[:1])} with --judge or --item."
            if any(map(_is_number, header)) and not _is_number(header[0])
            else " If it is the header, give the columns other names."
        )
        first = next(k for k, row in enumerate(rows) if any(row))
        title = f", once any title in row {first + 1} is deleted" * (first < start)
        raise InputError(
            f"row {start + 1}: {listed(filter(None, header), 4)} looks like votes, not like a header. "
            f"If there is none, give --no-header{title}; the columns are then numbered from 1.{corner}"
        )
    for k, row in enumerate(rows[:start]):
        recurs = any(cell and any(other[at : at + 1] == [cell] for other in below) for at, cell in enumerate(row[:2]))
        is_as_wide = sum(map(bool, row)) >= sum(map(bool, header))
        if recurs and is_as_wide and _has_their_types(row, below):
            raise InputError(f"row {k + 1} looks like votes, but stands above the header in row {start + 1}.")


def _has_their_types(row: Sequence[str], below: Rows) -> bool:
    """Whether numbers stand over numbers and words over words, where there is anything to compare."""
    return all(
        _is_number(cell) == _holds_numbers(below, place)
        for place, cell in enumerate(row[:FIRST_COLUMNS])
        if _filled([row], place) and _filled(below, place)
    )


def _looks_like_votes(row: Sequence[str], below: Rows, asked: Asked) -> bool:
    """Numbers stand over numbers; and either its words come again below, or its numbers are like those below."""
    if not row[0] or not _has_their_types(row, below):
        return False
    words, numbers = ([cell for cell in row if cell and _is_number(cell) == kind] for kind in (False, True))
    others = {cell for other in below for cell in other}
    for place, cell in enumerate(row[:FIRST_COLUMNS]):  # an order in one cell
        orders = [_parts(other[place]) for other in below if place < len(other)]
        if cell in words and any(len(each) > 1 and not _parts(cell).isdisjoint(each) for each in orders):
            return True
    if recurring := others.intersection(words):
        return bool(numbers) or len(recurring) == len(set(words)) or asked.peek("layout") == "choices"
    is_corner_named = row[0] in (str(asked.peek("judge")), str(asked.peek("item"))) and "score" not in asked
    if (
        not numbers
        or words not in ([], [row[0]])
        or is_corner_named
        or (names.is_corner(row[0]) and not re.search(r"\d", row[0]))
    ):
        return False
    if _counts_up(numbers):  # as names do; but so does a ballot, if the other rows order the same numbers
        return all(sorted(filter(None, other[len(words) :])) == sorted(numbers) for other in below)
    own, theirs = (
        Notation(fractions=True).parsed(pd.Series(each, dtype=object))[0]
        for each in (numbers, [cell for cell in others if _is_number(cell)])
    )
    if np.isnan(theirs).all() or np.isnan(own).all():
        return False
    low, high = np.nanmin(theirs), np.nanmax(theirs)
    is_outside = len(own) > 2 and ((own > high).all() or (own < low).all()) and len(set(np.sign(np.diff(own)))) == 1
    if is_outside or ((np.diff(own) == 1).all() and not low <= own.min() <= own.max() <= high):  # ids, years or doses
        return False
    return bool((np.abs(own - (low + high) / 2) <= 4 * (high - low) + 2).any())


def _parts(cell: str) -> set[str]:
    return {part.strip() for part in re.split("[>;|,]", cell)} - {""}


def _lacks_its_corner(rows: Rows, start: int, asked: Asked) -> bool:
    """R writes no name above the rows' labels, so its header is one cell short and looks like a title."""
    above, first, below = rows[max(start - 1, 0)], rows[start], [row for row in rows[start + 1 :] if any(row)]
    is_short = len(first) == len(above) + 1 > 2 and all(above) and not _roles(above[:1])
    return is_short and not _roles(first) and bool(below) and _looks_like_votes(first, below, asked)


def _two_rows(rows: Rows, asked: Asked) -> Header | None:
    """A question or a group that spans several columns, above the names of those columns."""
    width = max(map(len, rows), default=0)
    for k, (upper, lower) in enumerate(pairwise(rows[:10])):
        if all(upper) and len(set(upper)) == width:  # a whole header, so the rows with gaps below it are votes
            return None
        below = [row for row in rows[k + 2 :] if any(row)]
        cells = [(top, "" if own == top else own) for top, own in zip_longest(upper, lower, fillvalue="")]
        while cells and cells[-1] == ("", ""):
            cells.pop()
        first = next((place for place, each in enumerate(cells) if any(each)), None)
        # Alone, neither row names every column: the first has gaps, and the second leaves the rows' labels to it.
        spanned = [place for place, (top, own) in enumerate(cells) if own and not top]
        if first is None or not spanned or cells[first][1] or not cells[spanned[0] - 1][1] or len(_roles(lower)) > 1:
            continue
        corner, alone = cells[first][0], sum(not own for top, own in cells if top)
        # A title may have two cells too, but its first does not name a column.
        is_named = alone > 1 or names.is_corner(corner) or corner in (asked.peek("judge"), asked.peek("item"))
        has_groups = sum(bool(top and own) for top, own in cells) > 0
        if (
            is_named
            and has_groups
            and not _is_number(corner)
            and any(_holds_numbers(below, place) for place in spanned[:FIRST_COLUMNS])
        ):
            return Header(_joined(cells, is_survey=alone > 1 and names.usual_role(corner) != "item"), k + 2)
    return None


def _joined(cells: list[tuple[str, str]], *, is_survey: bool) -> list[str]:
    """A survey's columns become "Question [Item]". Elsewhere the group is added only where it tells two apart."""
    joined, group, uses = [], "", Counter(own for _, own in cells)
    for (top, own), (next_top, next_own) in pairwise([*cells, ("", "")]):
        group = top or group
        if not own or (top and (next_top or not next_own)):
            joined.append(top)
        elif names.is_summary(own) or not (is_survey or uses[own] > 1):
            joined.append(own)
        else:
            joined.append(
                f"{group} [{own}]" if is_survey or names.usual_role(cells[0][0]) == "judge" else f"{group}: {own}"
            )
    return joined


def _one_column(rows: Rows) -> Header | None:
    """A name above orders such as "A > B"."""
    filled = [k for k, row in enumerate(rows) if any(row)]
    if len(filled) > 1 and any(re.search("[>,;|]", cell) for k in filled[1:] for cell in rows[k]):
        return Header(list(rows[filled[0]]), filled[0] + 1)
    return None
