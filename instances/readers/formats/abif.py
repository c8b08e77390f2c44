"""The Aggregated Ballot Information Format.

    =A:[Ann Lee]       a candidate's token and name
    27: A > B = C      27 ballots put A first, and tie B and C
    5: A/5, B/2        5 ballots with scores

"#" begins a comment. A line in braces holds facts about the election, and a ballot may end with some of its own.
"""

import re
from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from rankopt.errors import InputError, quoted
from rankopt.instances import Ballots, Ratings
from rankopt.instances.readers.formats.counted_orders import Line, ballots_of, distinct
from rankopt.instances.readers.options import Asked

_TOKEN = r'\[[^\]]*+\]|"(?:[^"\\]|\\.)*+"|[^\s\[\]">=,/*:#{}]++'
_END = r"\s*+(?::\s*+\{.*\}\s*+)?(?:#.*)?"
_CANDIDATE = re.compile(rf"(?:=\s*+({_TOKEN})|([^\W\d]\w*+))\s*+:\s*+({_TOKEN}){_END}")
_COUNT = re.compile(r"([0-9]{1,15})\s*+:")
_CHOICE = re.compile(rf"\s*+({_TOKEN})\s*+(?:[/*]\s*+(-?[0-9]{{1,15}}(?:\.[0-9]+)?))?\s*+([>=,]?)")


class _Choice(NamedTuple):
    token: str
    score: float | None
    then: str  #: what parts it from the next


def votes_in(text: str, asked: Asked) -> Ballots | Ratings:
    """Ratings if every choice has a score, unless ranks are asked for."""
    declared, lines = dict[str, str](), list[tuple[int, int, list[_Choice]]]()
    for number, line in enumerate(map(str.strip, re.split(r"\r\n?|\n", text)), start=1):
        if count := _COUNT.match(line):
            lines.append((number, int(count[1]), _choices(line, count.end(), number)))
        elif found := _CANDIDATE.fullmatch(line):
            token, name = _bare(found[1] or found[2]), _bare(found[3])
            if declared.setdefault(token, name) != name:
                raise InputError(f"line {number}: the token {quoted(token)} has another name already.")
        elif line and line[0] not in "#{":
            raise InputError(
                f'line {number}: {quoted(line)} is neither a ballot such as "3:A>B" nor a candidate such as "=A:[Ann]".'
            )
    token_of = {name: token for token, name in declared.items()} | {token: token for token in declared}
    every = [choice for *_, choices in lines for choice in choices]
    declared |= {choice.token: choice.token for choice in every if choice.token not in token_of}
    name_of = dict(zip(declared, distinct(list(declared.values()), list(declared)), strict=True))
    name_of |= {written: name_of[token] for written, token in token_of.items()}
    candidates = list(dict.fromkeys(name_of.values()))
    are_scored = bool(every) and all(choice.score is not None for choice in every)
    if asked.take("cells", "scores" if are_scored else "ranks") == "ranks":
        orders = (
            Line(times, [[name_of[each] for each in tier] for tier in _tiers(choices)]) for _, times, choices in lines
        )
        return ballots_of(orders, candidates, [], asked)
    if not are_scored:
        raise InputError("Not every choice has a score, so these ballots cannot be read as scores.")
    rows = [(number, name_of[each.token], each.score, times) for number, times, choices in lines for each in choices]
    frame = pd.DataFrame(rows, pd.Index([row[0] for row in rows], name="line"), ["judge", "item", "score", "count"])
    if blank := sum(times for _, times, choices in lines if not choices):
        asked.remark(f"{blank:,} blank passed over")
    ratings = Ratings.from_frame(frame, items=candidates, scale=asked.take("scale"))
    return replace(ratings, count=frame.groupby("judge")["count"].first().to_numpy(dtype=float))


def _choices(line: str, at: int, number: int) -> list[_Choice]:
    choices = list[_Choice]()
    while (not choices or choices[-1].then) and (found := _CHOICE.match(line, at)):
        choices.append(_Choice(_bare(found[1]), float(found[2]) if found[2] else None, found[3]))
        at = found.end()
    if not re.fullmatch(_END, line[at:]) or (choices and choices[-1].then):
        raise InputError(
            f'line {number}: {quoted(line)} is not a ballot such as "3:A>B=C". A name with spaces stands in brackets.'
        )
    return choices


def _tiers(choices: list[_Choice]) -> list[list[str]]:
    """A comma gives no order of its own, so there the scores do."""
    if all(choice.score is not None for choice in choices) and any(choice.then == "," for choice in choices):
        scores = sorted({choice.score or 0.0 for choice in choices}, reverse=True)
        return [[choice.token for choice in choices if choice.score == score] for score in scores]
    tiers: list[list[str]] = [[]]
    for choice in choices:
        tiers[-1].append(choice.token)
        tiers += [[]] * (choice.then == ">")
    return tiers


def _bare(token: str) -> str:
    if token.startswith('"'):
        return re.sub(r"\\(.)", r"\1", token[1:-1]).strip()
    return token[1:-1].strip() if token.startswith("[") else token
