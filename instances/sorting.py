"""Putting votes in order of judge and item, at the speed of one sort of plain integers."""

from dataclasses import dataclass

import numpy as np

from rankopt.arrays import Codes, Floats
from rankopt.instances.labels import Encoded
from rankopt.progress import progress
from rankopt.threads import on_threads, slices

#: Rows handled at a time: few enough for the temporaries to stay in the processor's cache.
BLOCK = 1 << 16


@dataclass(frozen=True)
class SortedVotes:
    """Judge u's votes are ``starts[u]:starts[u + 1]``. ``row`` is each vote's row in the table, if it was kept."""

    starts: Codes
    item: Codes
    score: Floats
    row: Codes | None
    has_repeats: bool


def sort_votes(judge: Encoded, item: Encoded, score: np.ndarray, *, keep_rows: bool) -> SortedVotes:
    """Sort by judge, then item, then row.

    Sorting keys is several times quicker than an argsort, so each vote is packed into 64 bits: judge, item, and in
    the spare bits either its row or, for scores such as 4 and 3.5 whose low bits are all zero, the score itself.
    Scores of a narrower type come back as float64.
    """
    item_bits = len(item.labels).bit_length()
    label_bits = len(judge.labels).bit_length() + item_bits
    spare_bits = 64 - label_bits
    blocks = slices(len(score), BLOCK)

    def score_bits(rows: slice) -> Codes:
        return score[rows].astype(np.float64, copy=False).view(np.uint64)

    def fits(rows: slice) -> bool:
        return int(np.bitwise_or.reduce(score_bits(rows))) % (1 << label_bits) == 0

    # Scores that do not fit mostly show it in the first block.
    packs_scores = not keep_rows and all(map(fits, blocks[:1])) and all(on_threads(fits, blocks[1:]))
    packs_rows = not packs_scores and len(score).bit_length() <= spare_bits

    key = np.empty(len(score), dtype=np.uint64)
    judge_key = judge.table.astype(np.uint64) << (item_bits + spare_bits)
    item_key = item.table.astype(np.uint64) << spare_bits

    def pack(rows: slice) -> None:
        np.bitwise_or(judge_key.take(judge.raw[rows]), item_key.take(item.raw[rows]), out=key[rows])
        if packs_scores:
            key[rows] |= score_bits(rows) >> label_bits
        elif packs_rows:
            key[rows] |= np.arange(rows.start, rows.stop, dtype=np.uint64)

    progress.info("Sorting %s votes", f"{len(score):,}")
    list(on_threads(pack, blocks))
    row = None if packs_scores or packs_rows else np.argsort(key, kind="stable")
    _sort(key)

    first_keys = np.arange(len(judge.labels) + 1, dtype=np.uint64) << (item_bits + spare_bits)
    starts = np.searchsorted(key, first_keys)
    sorted_item = np.empty(len(score), dtype=np.int32)
    repeats_across = any(key[rows.start] >> spare_bits == key[rows.start - 1] >> spare_bits for rows in blocks[1:])

    def unpack(rows: slice) -> bool:
        pair = key[rows] >> spare_bits
        np.bitwise_and(pair, (1 << item_bits) - 1, out=sorted_item[rows], casting="unsafe")
        if packs_scores:
            key[rows] <<= label_bits
        elif packs_rows:
            key[rows] &= (1 << spare_bits) - 1
        return bool((pair[1:] == pair[:-1]).any())

    has_repeats = sum(on_threads(unpack, blocks)) > 0 or repeats_across
    if packs_scores:
        return SortedVotes(starts, sorted_item, key.view(np.float64), None, has_repeats)
    row = key.view(np.int64) if row is None else row
    return SortedVotes(starts, sorted_item, gathered(score, row), row, has_repeats)


def gathered(values: np.ndarray, row: Codes) -> Floats:
    """``values[row]`` as float64, on all cores."""
    result = np.empty(len(row))
    list(on_threads(lambda rows: np.copyto(result[rows], values[row[rows]]), slices(len(row), BLOCK)))
    return result


def _sort(key: Codes) -> None:
    """In place: part the keys at their median, and sort the halves side by side."""
    if len(key) <= 8 * BLOCK:
        return key.sort()
    key.partition(middle := len(key) // 2)
    list(on_threads(np.ndarray.sort, [key[:middle], key[middle:]]))
