"""BLT ballot files (Hill, Wichmann and Woodall 1987), and the same content as CSV.

    3 1            the numbers of candidates and of seats
    -2             any who withdrew
    4 1=3 2 0      4 ballots tie candidates 1 and 3, and put 2 next; "-" is a skipped rank
    0              the end of the ballots
    "Ann" "Bo" "Cy" "The title"

Each ballot has a line, or else all stand on one. "#" begins a comment, and a ballot may begin with an id in brackets.
"""

import csv
import io
import re
from collections.abc import Iterator

from rankopt.errors import InputError, TooLargeError, listed, quoted
from rankopt.instances import Ballots
from rankopt.instances.readers.formats.counted_orders import MAX_CANDIDATES, Line, ballots_of, distinct
from rankopt.instances.readers.options import Asked

_TOKEN = re.compile(r'"(?:[^"]|"")*"|\([^)]*\)|#.*|\S+')
_CSV_START = re.compile(r"\s*\d+,\d+,*[ \t]*[\r\n]+\d+,")
_CSV_CANDIDATE = re.compile(r'^"*Candidate 1"*,', re.MULTILINE)

#: A line's number, and a word on it.
_Word = tuple[int, str]


def is_in_csv(text: str) -> bool:
    """Whether rows of a count and candidates' numbers are followed by rows such as "Candidate 1","Ann"."""
    return bool(_CSV_START.match(text) and _CSV_CANDIDATE.search(text[-1_000_000:]))


def ballots_in(text: str, asked: Asked) -> Ballots:
    words = _csv_words(text) if is_in_csv(text) else _words(text)

    def next_word(wanted: str) -> _Word:
        if (found := next(words, None)) is None:
            raise InputError(f"The file ends before {wanted}.")
        return found

    (heading, size), (_, seats) = (next_word("its numbers of candidates and seats") for _ in range(2))
    if not re.fullmatch("[0-9]{1,18} [0-9]+", f"{size} {seats}"):
        raise InputError('A BLT file begins with its numbers of candidates and of seats, as in "4 2".')
    if int(size) > MAX_CANDIDATES:
        raise TooLargeError(f"The file claims {int(size):,} candidates, past the limit of {MAX_CANDIDATES:,}.")

    def candidate(line: int, word: str) -> int:
        if not re.fullmatch("[0-9]{1,9}", word) or not 1 <= int(word) <= int(size):
            raise InputError(f"line {line}: {quoted(word)} is not a candidate's number, from 1 to {size}.")
        return int(word) - 1

    ballots, withdrawn = list[tuple[float, list[list[int]]]](), list[int]()
    while (first := next_word('the "0" that ends the ballots'))[1] != "0":
        line, word = first
        if word.startswith("-") and not ballots:
            withdrawn.append(candidate(line, word[1:]))
            continue
        if not re.fullmatch(r"[0-9]{1,15}(\.[0-9]*)?", word):
            raise InputError(f'line {line}: {quoted(word)} is not a count of ballots. A line with only "0" ends them.')
        ballots.append((float(word), tiers := []))
        while (choice := next_word('the "0" that ends its last ballot'))[1] != "0":
            if choice[0] != line and line != heading:  # it would swallow the next ballot
                raise InputError(f'line {line}: this ballot does not end with "0".')
            tiers += [] if choice[1] == "-" else [[candidate(choice[0], each) for each in choice[1].split("=")]]
    given = list(words)
    if len(firsts := dict(reversed(given))) >= int(size) and first[0] not in firsts:  # a party may follow each name
        given = sorted(firsts.items())
    if len(given) < int(size):
        raise InputError(f"The file ends before the name of candidate {len(given) + 1}.")
    if len(given) > int(size) + 1:
        asked.remark(
            f"passing over {listed((_unquoted(word) for _, word in given[int(size) + 1 :]), 3)} after the title"
        )
    given = given[: int(size)]
    if stray := [line for line, word in given if re.fullmatch("[0-9]+", word) and line == first[0]]:
        raise InputError(f'line {stray[0]}: the count "0" ends the ballots, and the candidates\' names must follow it.')
    names = distinct([_unquoted(word) for _, word in given], range(1, int(size) + 1))
    lines = (Line(times, [[names[k] for k in tier] for tier in tiers]) for times, tiers in ballots)
    return ballots_of(lines, names, [names[k] for k in withdrawn], asked)


def _words(text: str) -> Iterator[_Word]:
    are_names = False
    for number, line in enumerate(text.splitlines(), start=1):
        words = [word for word in _TOKEN.findall(line) if word[0] != "#" and (are_names or word[0] != "(")]
        if are_names and words and not line.lstrip().startswith('"'):  # a bare name, perhaps of several words
            words = [" ".join(words)]
        are_names = are_names or words == ["0"]
        yield from ((number, word) for word in words)


def _csv_words(text: str) -> Iterator[_Word]:
    are_names = False
    try:
        rows = list(csv.reader(io.StringIO(text, newline="")))
    except csv.Error as error:
        raise InputError(f"This is not a CSV table: {quoted(error)}.") from None
    filled = [
        (number, cells)
        for number, row in enumerate(rows, 1)
        if (cells := [each.strip() for each in row if each.strip()])
    ]
    for number, cells in filled:
        if re.fullmatch(r'"*Candidate \d+"*', cells[0]) and len(cells) > 1:
            yield from [(number, "0")] * (not are_names)
            are_names = True
            yield number, f'"{cells[1].strip(chr(34))}"'
        elif not are_names:
            yield from ((number, cell) for cell in cells + ["0"] * (number != filled[0][0]))


def _unquoted(word: str) -> str:
    return (word[1:-1].replace('""', '"') if len(word) > 1 and word[0] == word[-1] == '"' else word).strip()
