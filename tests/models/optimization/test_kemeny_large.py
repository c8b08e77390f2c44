"""Kemeny past the size of a table, against the route that holds one."""

import numpy as np
import pandas as pd
import pytest

import rankopt
from rankopt import Ballots, Comparisons, Ratings
from rankopt.errors import TooLargeError
from rankopt.models import Borda, Kemeny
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


def test_a_player_with_one_draw_stands_in_the_middle(league):
    frame = league.to_frame()[["first", "second"]].assign(outcome=1)
    frame.loc[len(frame)] = [6_000, 6_001, 0]
    data = Comparisons.from_frame(frame, first="first", second="second", outcome="outcome")
    assert Kemeny(data).solve(gap=0.9).ranks[[6_000, 6_001]].between(2_000, 4_000).all()


def test_with_no_time_long_lists_get_the_order_of_bordas_count(monkeypatch):
    monkeypatch.setattr(model, "MAX_ITEMS", 2)
    data = random_votes("lists", 1)
    scores = Borda(data).solve().scores
    assert scores[Kemeny(data).solve(time_limit=0).order].is_monotonic_decreasing


def test_explain_goes_on_without_forcing_the_item(monkeypatch):
    monkeypatch.setattr(model, "MAX_ITEMS", 2)
    found = rankopt.explain(Ballots.from_orders([list("ABCD")]), "D", "kemeny", top=1)
    assert "too many items" in found.sentences[-1]


def test_default_votes_on_items_that_nobody_judged_cost_nothing():
    ranking = Kemeny(Ballots.from_orders([[0, 1, 2]], items=range(5001)), default_votes="all").solve()
    assert (ranking.status, ranking.objective) == ("optimal", 0)


@pytest.mark.parametrize(("heavy", "fraction"), [([(0, 1)], 1), ([(0, 34), (34, 35), (35, 0)], 0)])
def test_heavy_results_do_not_hide_light_ones(heavy, fraction, monkeypatch):
    rng = np.random.default_rng(2)
    ends, count = np.r_[rng.integers(34, size=(260, 2)), heavy], rng.integers(1, 4, 260) + fraction * rng.random(260)
    data = games(*ends.T, count=np.r_[count, np.full(len(heavy), 1e12)])
    if len(heavy) == 1:
        least = Kemeny(games(*ends[:260].T, count=count), locks=heavy, top=0).solve().objective
    else:
        least = Kemeny(games(*ends[:260].T, count=count), top=0).solve().objective + 1e12
    monkeypatch.setattr(model, "MAX_ITEMS", 2)
    assert Kemeny(data).solve().objective == pytest.approx(least, rel=0, abs=1e-9)


def test_light_lists_count_beside_a_heavy_one_or_are_refused():
    def solved(*count):
        orders = [[0, 1, 2], [3, 4, 5], [4, 5, 3], [5, 3, 4]]
        return Kemeny(Ballots.from_orders(orders, count=count, items=range(5001), unlisted="last")).solve().objective

    assert solved(1e9, 1, 1, 1) == 31
    assert solved(1e6 + 0.1, 0.1, 0.1, 0.1) == 3.1
    with pytest.raises(TooLargeError, match="lost in rounding"):
        solved(1e12, 1, 1, 1)


def test_short_lists_of_very_many_items():
    # Two items on different lists are each preferred once, so any order loses one of the two.
    ranking = Kemeny(Ballots.from_orders(np.arange(6000).reshape(-1, 2).tolist(), unlisted="last")).solve()
    assert (ranking.status, ranking.objective) == ("optimal", 6000 * 5999 / 2 - 3000)
