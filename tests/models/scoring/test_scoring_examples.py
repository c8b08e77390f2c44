"""Average-Point and PageRank on the thesis's examples, and the remedies that they share."""

import numpy as np
import pandas as pd
import pytest
from plain import random_votes, ratings_of
from thesis import EXAMPLES, JUDGE_WEIGHTS, example

import rankopt
from rankopt.instances.examples import contest
from rankopt.models import Average, PageRank

MODELS = {"average": Average, "pagerank": PageRank}


@pytest.mark.parametrize(("method", "name", "options", "millionths"), EXAMPLES)
def test_thesis_scores(method, name, options, millionths):
    model = MODELS[method](example(name), **options)
    for backend in model.routes:
        ranking = model.solve(backend)
        assert ranking.status == "computed"
        assert ranking.scores.sort_index().to_numpy() == pytest.approx(np.array(millionths) / 1e6, abs=1e-6)


@pytest.mark.parametrize(
    ("model", "ranks", "reversals", "weighted"),
    [
        (Average, [7, 5, 12, 4, 11, 6, 2, 10, 3, 1, 8, 9], 56, 37.4),
        (PageRank, [7, 5, 12, 4, 11, 6, 3, 10, 2, 1, 8, 9], 57, 38.1),
    ],
)
def test_thesis_contest(model, ranks, reversals, weighted):
    ranking = model(contest(), normalize=True).solve()
    assert ranking.ranks.sort_index().tolist() == ranks
    assert ranking.reversals(contest()) == (reversals, 20, 0)
    assert sum(ranking.reversals(example("6.1-14", judge_weight=JUDGE_WEIGHTS), weighted=True)) == pytest.approx(
        weighted
    )
    assert not ranking.notes


def test_the_bundled_contest_is_the_thesis_table():
    assert contest().to_frame().equals(example("6.1-14").to_frame())
    assert contest().owner.tolist() == [item % 5 for item in range(12)]


def test_the_thesis_newcomer_is_noted_and_held_back():
    rushed = Average(example("3.2-4")).solve()
    assert rushed.order[0] == 4
    assert "--control-judges" in rushed.notes[0]
    held_back = Average(example("3.2-5"), default_votes="all").solve()
    assert (held_back.order[0], held_back.notes) == (1, ())


@pytest.mark.parametrize("reviews", [(1,), (3,), (2, 3), (3, 4, 5)])
def test_an_evenly_reviewed_panel_gets_no_newcomer_note(reviews):
    rng = np.random.default_rng(0)
    rows = [(u, i, rng.integers(1, 6)) for i in range(100) for u in rng.choice(20, rng.choice(reviews), replace=False)]
    assert not Average(ratings_of(pd.DataFrame(rows, columns=["judge", "item", "score"]))).solve().notes


def test_five_control_judges_clear_one_vote_films_from_the_top(shared):
    frame = pd.read_csv(shared / "data/ratings/movielens_small_ratings.csv")
    votes = rankopt.Ratings.from_frame(frame, judge="user", score="rating")
    plain, held_back = Average(votes).solve(), Average(votes, control_judges=5).solve()
    assert (plain.votes.iloc[:20] == 1).sum() >= 15
    assert "20 of the top 20" in plain.notes[0]
    assert held_back.votes.iloc[:20].min() > 5
    assert not held_back.notes


@pytest.mark.parametrize("model", [Average, PageRank])
@pytest.mark.parametrize("control_judges", [0, 2])
@pytest.mark.parametrize("seed", range(6))
def test_default_votes_equal_a_filled_table(model, control_judges, seed):
    frame = random_votes(seed)
    items, owner, added = sorted(set(frame["item"])), {frame["item"].iloc[-1]: 0}, []
    for judge, own in frame.groupby("judge"):
        mean = np.average(own["score"], weights=own["vote_weight"]).clip(1, 5)
        unseen = [item for item in items if item not in set(own["item"]) and owner.get(item) != judge]
        added += [(judge, item, mean, own["judge_weight"].iloc[0], 1.0) for item in unseen]
    overall = np.average(frame["score"], weights=frame["judge_weight"] * frame["vote_weight"])
    usual_weight = frame.groupby("judge")["judge_weight"].first().mean()
    added += [(99 + k, item, overall, usual_weight, 1.0) for item in items for k in range(control_judges)]
    filled = pd.concat([frame, pd.DataFrame(added, columns=frame.columns)], ignore_index=True)

    ranking = model(ratings_of(frame, owner=owner), default_votes="all", control_judges=control_judges).solve()
    expected = model(ratings_of(filled, owner=owner)).solve()
    pd.testing.assert_series_equal(ranking.scores, expected.scores, atol=1e-11, rtol=0)


@pytest.mark.parametrize("model", [Average, PageRank])
def test_default_votes_never_fill_the_matrix(model):
    ids = np.arange(100_000)  # filled, the matrix would take 80 GB
    votes = ratings_of(pd.DataFrame({"judge": ids, "item": ids, "score": ids % 5 + 1}))
    assert model(votes, default_votes="all").solve().scores.notna().all()


@pytest.mark.parametrize("seed", range(6))
def test_average_is_the_weighted_mean(seed):
    frame = random_votes(seed)
    weight = frame["judge_weight"] * frame["vote_weight"]
    expected = (weight * frame["score"]).groupby(frame["item"]).sum() / weight.groupby(frame["item"]).sum()
    assert Average(ratings_of(frame)).solve().scores.to_dict() == pytest.approx(expected.to_dict())


def test_means_that_cancel_are_tied():
    votes = rankopt.Ratings.from_wide(pd.DataFrame([[0.1, 0], [0.2, 0], [-0.3, 0]]))
    assert Average(votes).solve().ranks.tolist() == [1, 1]


@pytest.mark.parametrize(("model", "backend"), [(Average, "native"), (PageRank, "native"), (PageRank, "networkx")])
@pytest.mark.parametrize(
    ("table", "ranks"),
    [
        ([[3], [4]], [1]),
        ([[1, 3, 2]], [3, 1, 2]),
        ([[4, 4], [4, 4]], [1, 1]),
        ([[0, 0], [0, 0]], [1, 1]),
        ([[-2, -2]], [1, 1]),
        ([[0, 0], [1, 2]], [2, 1]),
        ([[None, 0, 1]], [3, 2, 1]),
        ([[0.1, 0.2, 0.7], [0.7, 0.1, 0.2], [0.2, 0.7, 0.1]], [1, 1, 1]),
    ],
)
def test_degenerate_data_gives_a_result(model, backend, table, ranks):
    ranking = model(rankopt.Ratings.from_wide(pd.DataFrame(table))).solve(backend)
    assert (ranking.status, ranking.ranks.sort_index().tolist()) == ("computed", ranks)
