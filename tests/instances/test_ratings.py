"""Ratings from tables, and the pairs of their votes."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from plain import random_votes, ratings_of

from rankopt import Ratings
from rankopt.errors import InputError
from rankopt.instances.labels import Encoded
from rankopt.instances.pairs import count_pairs, vote_pairs
from rankopt.instances.sorting import sort_votes


def table(**columns):
    return pd.DataFrame({"judge": ["a", "a", "b"], "item": ["x", "y", "x"], "score": [1, 5, 3]} | columns)


@pytest.mark.parametrize(
    ("given", "labels"),
    [
        ([10, 2, 7], [2, 7, 10]),
        ([10**15, -2, 7], [-2, 7, 10**15]),
        (np.array([127, -128, 0], dtype=np.int8), [-128, 0, 127]),
        (["10", "2", "7"], ["2", "7", "10"]),
        (["b", 7, "7"], ["7", "b"]),
        (pd.Categorical(["z", "y", "z"], categories=["z", "unused", "y"]), ["y", "z"]),
    ],
)
def test_labels_are_sorted(given, labels):
    votes = Ratings.from_frame(table(item=given))
    assert votes.items.tolist() == labels
    assert set(zip(votes.items[votes.item].map(str), votes.score, strict=True)) == set(
        zip(map(str, given), [1, 5, 3], strict=True)
    )


@pytest.mark.parametrize("seed", range(6))
def test_row_order_changes_nothing(seed):
    frame = random_votes(seed)
    votes = ratings_of(frame.sample(frac=1, random_state=seed)).to_frame()
    expected = frame.sort_values(["judge", "item"], ignore_index=True)[votes.columns]
    pd.testing.assert_frame_equal(votes, expected, check_dtype=False)


@pytest.mark.parametrize("path", ["scores packed", "rows packed", "argsort"])
def test_each_sort_path(path):
    rng, size = np.random.default_rng(0), 70_000
    judge, item = np.divmod(rng.choice(400 * 400, size, replace=False), 400)
    score = rng.integers(-4, 10, size) / 2 if path == "scores packed" else rng.normal(size=size)
    n_judges, n_items = (2**17, 2**30) if path == "argsort" else (400, 400)
    judges, items = (Encoded(pd.RangeIndex(n), np.arange(400), raw) for n, raw in [(n_judges, judge), (n_items, item)])
    votes, order = sort_votes(judges, items, score, keep_rows=False), np.lexsort((item, judge))
    assert (votes.row is None, votes.has_repeats) == (path == "scores packed", False)
    assert np.array_equal(np.repeat(np.arange(n_judges), np.diff(votes.starts)), judge[order])
    assert np.array_equal(votes.item, item[order])
    assert np.array_equal(votes.score, score[order])


@pytest.mark.parametrize("dtype", ["float64", "float32", "float16", "int8", "uint64"])
@pytest.mark.parametrize("last", [2, 2.1])
def test_narrow_scores_are_read_as_their_wide_values(monkeypatch, dtype, last):
    monkeypatch.setattr("rankopt.instances.sorting.BLOCK", 2)
    frame = pd.DataFrame({"judge": [1, 0, 1, 0, 0], "item": [1, 2, 0, 1, 0], "score": [5, 1, 3, 4, last]})
    frame = frame.astype({"score": dtype})
    votes = Ratings.from_frame(frame)
    assert (votes.score.dtype, votes.scale) == (np.float64, (1, 5))
    assert votes.score.tolist() == [float(frame["score"][4]), 4, 1, 3, 5]


def test_a_narrow_score_is_held_to_the_scale_at_its_wide_value():
    frame = pd.DataFrame({"judge": 0, "item": [0, 1], "score": np.float32([0, 0.1])})
    with pytest.raises(InputError, match="outside the scale"):
        Ratings.from_frame(frame, scale=(0, 0.1))


def test_a_repeat_across_two_blocks_is_seen(monkeypatch):
    monkeypatch.setattr("rankopt.instances.sorting.BLOCK", 1)
    with pytest.raises(InputError, match='rows 0 and 2: judge "a" votes twice on item "x"'):
        Ratings.from_frame(table(judge="a"))


@pytest.mark.parametrize(
    ("options", "score"),
    [
        ({"repeats": "last"}, 3),
        ({"repeats": "last", "time": "t"}, 1),
        ({"repeats": "average"}, 2),
        ({"repeats": "average", "vote_weight": "w"}, 1.5),
    ],
)
def test_repeats(options, score):
    votes = Ratings.from_frame(table(judge="a", t=[9, 5, 1], w=[3, 1, 1]), **options)
    assert votes.score.tolist() == [score, 5]
    assert votes.notes[0].startswith("1 repeated vote")


@pytest.mark.parametrize(
    "times",
    [
        [0, 86_400, 60],
        ["1970-01-01", "1970-01-02", "1970-01-01T01:01+01:00"],
        pd.to_datetime([0, 86_400, 60], unit="s"),
    ],
)
def test_times(times):
    assert Ratings.from_frame(table(t=times), time="t").time.tolist() == [0, 86_400, 60]


def test_facts_come_from_columns_or_mappings():
    frame = table(w=[2, 2, 0.5], o=["c", None, "c"], k=["p", "p", "q"])
    for facts in [("w", "o", "k"), ({"a": 2, "b": 0.5}, {"x": "c"}, {"x": ["p", "q"], "y": "p"})]:
        votes = Ratings.from_frame(frame, **dict(zip(["judge_weight", "owner", "categories"], facts, strict=True)))
        assert votes.judges.tolist() == ["a", "b", "c"]
        assert votes.judge_weight.tolist() == [2, 0.5, 0]
        assert votes.owner.tolist() == [2, -1]
        assert votes.categories.toarray().tolist() == [[1, 1], [1, 0]]


def test_scale_and_normalization():
    assert Ratings.from_frame(table()).scale == (1, 5)
    assert Ratings.from_frame(table(score=[0.2, 0.4, 0.3])).scale == (0, 1)
    assert Ratings.from_frame(table(), scale=(0, 10), lower_is_better=True).score.tolist() == [9, 5, 7]
    assert Ratings.from_frame(table(), scale=(0, 10)).normalized().score.tolist() == [0, 10, 3]


def test_a_wide_table_equals_the_long_one():
    votes = Ratings.from_wide(pd.DataFrame({"y": [5, None], "x": [1, 3], "z": None}, ["a", "b"]))
    assert votes.to_frame().equals(Ratings.from_frame(table()).to_frame())
    assert votes.votes_per_item.tolist() == [2, 1, 0]


def test_ratings_do_not_change():
    frame = table(score=[0.1, 0.2, 0.3])
    votes = Ratings.from_frame(frame)
    frame.loc[0, "score"] = 1
    assert votes.score[0] == 0.1
    with pytest.raises(ValueError, match="read-only"):
        votes.score[0] = 1


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (table()[:0], {}, "There are no votes"),
        (table(), {"score": "mark"}, 'no column "mark". The columns are "judge"'),
        (table(score=[1, "7..5", 3]), {}, 'row 1: "7..5" in column "score" is not a number'),
        (table(score=[1, 2, np.inf]), {}, "row 2: .* not a finite number"),
        (table(score=[1, 2, 1e200]), {}, "row 2: .* past the limit"),
        (table(item=["x", None, "x"]), {}, 'row 1: column "item" is empty'),
        (table(w=[1, -1, 1]), {"vote_weight": "w"}, "row 1: .* is negative"),
        (table(w=[1, 2, 1]), {"judge_weight": "w"}, "row 1: .* differs from an earlier row of the same judge"),
        (table(), {"judge_weight": {"a": 1, "b": -1}}, 'judge "b": .* is negative'),
        (table(), {"judge_weight": {"a": 1}}, 'no judge weight for "b"'),
        (table(), {"owner": {"xx": "a"}}, 'item "xx", which is not in the data. Did you mean "x"'),
        (table(t="3/4/2024"), {"time": "t"}, "row 0: .* not a date"),
        (table(), {"scale": (1, 4)}, "row 1: .* outside the scale 1 to 4"),
        (table(), {"scale": (5, 1)}, "the lower first"),
        (table(), {"repeats": "first"}, "must be one of"),
    ],
)
def test_bad_long_tables(frame, options, message):
    with pytest.raises(InputError, match=message):
        Ratings.from_frame(frame, **options)


@pytest.mark.parametrize(
    ("judges", "scores", "message"),
    [
        (["Ann", "Bo"], [1, "good"], '^judge "Bo", item "x": "good" is not a number.$'),
        (["Ann", "Ann"], [1, 2], '^The judge "Ann" votes twice on item "x"'),
        (["Ann", None], [1, 2], "^Row 2 of the scores names no judge.$"),
        (["Ann", "Bo"], [None, None], "no votes"),
    ],
)
def test_bad_wide_tables(judges, scores, message):
    with pytest.raises(InputError, match=message):
        Ratings.from_wide(pd.DataFrame({"x": scores}, judges))


@pytest.mark.parametrize("batch", [1, 4, 1000])
@pytest.mark.parametrize("seed", range(5))
def test_vote_pairs(seed, batch, monkeypatch):
    monkeypatch.setattr("rankopt.instances.pairs.PAIRS_AT_A_TIME", batch)
    votes = ratings_of(random_votes(seed))
    expected = [(a, b) for a, b in combinations(range(len(votes)), 2) if votes.judge[a] == votes.judge[b]]
    assert [pair for first, second in vote_pairs(votes) for pair in zip(first, second, strict=True)] == expected
    assert count_pairs(np.diff(votes.starts)) == len(expected)
