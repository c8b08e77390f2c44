"""The compiled loops that take over on millions of votes, run here on a few, beside the plain route."""

import numpy as np
import pandas as pd
import pytest

import rankopt
from rankopt.solvers import long_rows


def votes(seed, levels=5, islands=1):
    rng = np.random.default_rng(seed)
    judge, item = rng.integers(30, size=300), rng.integers(12, size=300)
    frame = pd.DataFrame({"judge": judge, "item": item + 100 * (judge % islands)}).drop_duplicates()
    size = len(frame)
    return frame.assign(score=rng.integers(levels, size=size) / 7, weight=rng.choice([0, 0.5, 1, 3], size))


def both_ways(monkeypatch, work):
    plain = work()
    monkeypatch.setattr("rankopt.models.votes.tally.MANY_VOTES", 0)
    monkeypatch.setattr(long_rows, "SHARE", 1)
    return plain, work()


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("method", "options", "shape"),
    [
        ("close-rankings", {}, {}),
        ("close-rankings", {"equal_say": "judge", "deviation": 0.1}, {}),
        ("close-rankings", {"control_judges": 2}, {"islands": 2}),
        ("close-rankings", {"default_votes": "sqrt"}, {}),
        ("close-rankings", {}, {"levels": 1000}),
        ("close-rankings", {}, {"islands": 9}),
        ("average", {"control_judges": 1}, {}),
        ("pagerank", {"default_votes": "all"}, {}),
    ],
)
def test_compiled_loops_agree_with_the_plain_route(monkeypatch, method, options, shape, weighted):
    weights = {"vote_weight": "weight", "judge_weight": {u: u % 4 for u in range(30)}} if weighted else {}
    data = rankopt.Ratings.from_frame(votes(1, **shape), items=[-1], **weights)
    plain, compiled = both_ways(monkeypatch, lambda: rankopt.rank(data, method, **options))
    pd.testing.assert_frame_equal(compiled.to_frame(), plain.to_frame(), rtol=0, atol=1e-10)
    assert (compiled.status, compiled.notes) == (plain.status, plain.notes)
    assert (compiled.objective or 0) == pytest.approx(plain.objective or 0, rel=1e-12)


def test_a_rare_score_that_the_sample_of_levels_misses_is_counted(monkeypatch):
    judge, item = np.divmod(np.arange(20_000), 2000)
    score = np.where(np.arange(20_000) == 10_001, 2.5, (judge * item) % 5)
    data = rankopt.Ratings.from_frame(pd.DataFrame({"judge": judge, "item": item, "score": score}))
    plain, compiled = both_ways(monkeypatch, lambda: rankopt.rank(data))
    assert (compiled.objective or 0) == pytest.approx(plain.objective or 0, rel=1e-12)


@pytest.mark.parametrize("seed", range(20))
def test_groups_of_columns_are_the_connected_components(seed):
    from scipy.sparse import random_array
    from scipy.sparse.csgraph import connected_components

    matrix = random_array((25, 30), density=0.06, format="csr", rng=seed)
    expected = connected_components(matrix.T @ matrix, directed=False)[1]
    assert long_rows.LongRows(matrix).column_groups(np.ones(25)).tolist() == expected.tolist()
