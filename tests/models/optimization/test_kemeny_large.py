"""Kemeny past the size of a table, against the route that holds one."""

import numpy as np
import pandas as pd
import pytest

from rankopt import Ballots, Comparisons, Ratings
from rankopt.errors import TooLargeError
from rankopt.models import Kemeny
from rankopt.models.optimization.kemeny import model
from rankopt.models.votes.preferences import preferences
from rankopt.models.votes.tally import Tally
from rankopt.solvers.ordering.sparse import pieces, solve


def games(winner, loser, **columns):
    frame = pd.DataFrame({"winner": winner, "loser": loser, **columns})
    return Comparisons.from_frame(frame[frame["winner"] != frame["loser"]], **{name: name for name in columns})


def random_votes(kind, seed):
    rng = np.random.default_rng(seed)
    size = int(rng.integers(8, 34))
    weights = rng.choice([1, 2, 5] if seed % 2 else [0.1, 0.2, 0.3, np.pi], 200)
    if kind == "games":
        count = int(size * rng.choice([1.2, 2, 4]))
        return games(*rng.integers(size, size=(2, count)), count=np.ceil(weights[:count]))
    judges = int(rng.integers(2, 12))
    lists = [rng.choice(size, rng.integers(2, 7), replace=False) for _ in range(judges)]
    frame = pd.DataFrame({"judge": np.repeat(range(judges), list(map(len, lists))), "item": np.concatenate(lists)})
    frame["rank"], weight = rng.integers(1, 6, len(frame)), dict(enumerate(weights[:judges]))
    if kind == "ratings":
        return Ratings.from_frame(frame, score="rank", judge_weight=weight, items=range(size))
    return Ballots.from_frame(frame, judge_weight=weight, items=range(size), unlisted="last")


def recounted(data, ranking, **options):
    ranks = ranking.ranks.reindex(data.items).to_numpy()
    return preferences(Tally(data), **options).wins[ranks[:, np.newaxis] > ranks].sum()


@pytest.mark.parametrize("seed", range(30))
@pytest.mark.parametrize("kind", ["games", "ratings", "lists"])
def test_it_proves_the_optimum_that_a_table_gives(kind, seed, monkeypatch):
    data = random_votes(kind, seed)
    options = {"equal_say": "judge"} if kind != "games" and seed % 3 == 0 else {}
    expected = Kemeny(data, top=0, **options).solve()
    monkeypatch.setattr(model, "MAX_ITEMS", 2)
    large = Kemeny(data, **options)
    ranking = large.solve()
    assert ranking.status == "optimal"
    assert ranking.objective == pytest.approx(expected.objective, rel=1e-12, abs=1e-12)
    assert recounted(data, ranking, **options) == pytest.approx(expected.objective, rel=1e-12, abs=1e-12)
    assert large.evaluate(expected).objective == pytest.approx(expected.objective, rel=1e-12, abs=1e-12)
    assert ranking.scores.isna().sum() == expected.scores.isna().sum()


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("kind", ["games", "lists"])
def test_without_room_for_tables_the_bound_is_true_and_the_order_near(kind, seed, monkeypatch):
    data = random_votes(kind, seed)
    least = Kemeny(data, top=0).solve().objective
    monkeypatch.setattr(model, "MAX_ITEMS", 2)
    Kemeny(data).solve()  # so that no compiling falls within the short limit
    for module, name, value in ((pieces, "MOST_CELLS", 40), (pieces, "TINY", 3), (solve, "TINY", 3)):
        monkeypatch.setattr(module, name, value)
    ranking = Kemeny(data).solve(time_limit=0.3)
    assert ranking.bound <= least + 1e-9
    assert ranking.objective == pytest.approx(recounted(data, ranking))
    assert (ranking.status == "optimal") == (ranking.objective == pytest.approx(ranking.bound))


def test_long_paths_shrink_to_their_ends():
    # Paley's tournament on 7 needs 7 arcs reversed. A path in place of each arc changes nothing.
    arcs, winner, loser = [(a, (a + step) % 7) for a in range(7) for step in (1, 2, 4)], [], []
    for number, (tail, head) in enumerate(arcs):
        path = [tail, *range(7 + 1000 * number, 1007 + 1000 * number), head]
        winner, loser = winner + path[:-1], loser + path[1:]
    first, again = (Kemeny(games(winner, loser)).solve() for _ in range(2))
    assert (first.status, first.objective, len(first.ranks)) == ("optimal", 7, 21_007)
    assert (first.ranks[winner].to_numpy() > first.ranks[loser].to_numpy()).sum() == 7
    assert first.order == again.order


@pytest.fixture(scope="module")
def league():
    return games(*np.random.default_rng(0).integers(6_000, size=(2, 30_000)))


def test_a_start_stands_if_there_is_no_time_and_a_gap_ends_the_search(league):
    near = Kemeny(league).solve(gap=0.9)
    assert (near.status, near.claim) == ("feasible", "within_gap")
    assert 0.1 * near.objective <= near.bound < near.objective
    assert Kemeny(league).solve(time_limit=0, start=near).objective == near.objective


@pytest.mark.parametrize("options", [{"locks": [(1, 2)]}, {"positions": {1: 1}}, {"optima": 2}])
def test_what_needs_a_table_is_refused(league, options):
    with pytest.raises(TooLargeError, match="among at most 5,000 items"):
        Kemeny(league, **options)
