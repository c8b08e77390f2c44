"""Intervals where the evidence is thin, for scores, and in a picture."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import log_expit

import rankopt
from rankopt import Ballots, Comparisons
from rankopt.cli import main
from rankopt.defence import strengths
from rankopt.errors import InputError
from rankopt.instances.generators import noisy_ballots, rating_panel, tournament


def games_of(*rows):
    return Comparisons.from_frame(pd.DataFrame(rows, columns=["winner", "loser", "n"]), count="n")


@pytest.mark.parametrize("method", ["kemeny", "plackett-luce"])
def test_one_win_makes_nobody_sure(method):
    orders = [[each for (each,) in order] for order in noisy_ballots(8, 40, seed=3).data.orders()]
    orders[0].insert(0, 99)
    ranking = rankopt.intervals(Ballots.from_orders(orders), method, top=2, samples=60)
    assert ranking.ranks[99] == 1
    assert ranking.extra.loc[99, "rank_high"] > 2
    assert ranking.extra.loc[99, "p_top"] < 0.95
    assert '("99"' in ranking.notes[-1]
    assert ranking.extra["p_top"].sum() == pytest.approx(2)


def test_well_known_items_keep_the_methods_own_order_beside_a_thin_one():
    """A majority puts a first, and Plackett-Luce would put b there."""
    ballots = Ballots.from_orders([list("abcd"), list("bcda"), list("dz")], count=[5500, 4500, 1])
    assert rankopt.rank(ballots, "plackett-luce").order[0] == "b"
    chance = rankopt.intervals(ballots, "kemeny", top=1, samples=40).extra["p_top"]
    assert chance["b"] == 0
    assert chance["a"] > 0.6


@pytest.mark.long
def test_one_game_between_two_leagues_does_not_settle_their_order():
    games = games_of(("a", "b", 300), ("b", "a", 200), ("x", "y", 300), ("y", "x", 200), ("b", "x", 1))
    assert rankopt.intervals(games, top=2).extra["p_top"].between(0.02, 0.98).all()


def test_a_clear_majority_of_few_is_not_overruled_by_the_model():
    ballots = Ballots.from_orders([list("abcdefgh"), list("bcdefgha")], count=[15, 5])
    assert rankopt.intervals(ballots, top=1, samples=40).extra["p_top"]["a"] > 0.75


def test_what_resampling_cannot_vary_is_not_sure():
    ties = Ballots.from_orders([[{"a", "b"}], ["a", "b"]], count=[50, 1])
    assert rankopt.intervals(ties, "borda", top=1).extra["p_top"]["a"] < 0.9
    unbeaten = rankopt.intervals(games_of(("a", "b", 20)), reference="b").extra
    assert unbeaten.loc["a", "score_low"] < np.log(0.9 / 0.1)
    rows = [("a", "b", k) for k in range(20)] + [("b", "a", k) for k in range(20, 35)]
    rows += [("c", "a", 99)] * 14 + [("a", "c", 99)] * 11
    one_judge = Comparisons.from_frame(pd.DataFrame(rows, columns=["winner", "loser", "who"]), judge="who")
    assert 0.1 < rankopt.intervals(one_judge, top=1, samples=60).extra["p_top"]["a"] < 0.5


def test_an_unbeaten_newcomer_gets_a_note_whose_advice_works():
    games = games_of(("a", "b", 60), ("b", "a", 40), ("b", "c", 80), ("c", "b", 20), ("new", "c", 2))
    plain, notes = rankopt.rank(games), " ".join(rankopt.rank(games).notes)
    assert (plain.order[0], rankopt.rank(games, prior=2).order[0]) == ("new", "a")
    assert 'at most 2 votes: "new". --prior 2' in notes
    assert "never beat" not in notes


def test_the_draws_are_near_the_exact_posterior(monkeypatch):
    """With the variance held at 1, the lead of one item over another has the prior N(0, 2)."""
    monkeypatch.setattr(strengths, "PRIOR_COUNT", 1e9)
    drawn = strengths.strengths_of(games_of(("a", "b", 4), ("b", "a", 1)), "bradley-terry", {}).draws(
        20_000, np.random.default_rng(0)
    )
    grid = np.linspace(-10, 10, 2001)
    density = np.exp(4 * log_expit(grid) + log_expit(-grid) - grid**2 / 4)
    mean = np.average(grid, weights=density)
    lead = drawn[:, 0] - drawn[:, 1]
    assert lead.mean() == pytest.approx(mean, abs=0.1)
    assert lead.std() == pytest.approx(np.sqrt(np.average((grid - mean) ** 2, weights=density)), rel=0.05)


@pytest.mark.parametrize("results", ["wins", "margins"])
@pytest.mark.long
def test_sparse_games_are_covered(results):
    held = []
    for seed in range(4):
        games, quality = tournament(50, 90, results=results, seed=seed)
        extra = rankopt.intervals(games, samples=50).extra
        held += quality.rank(ascending=False)[extra.index].between(extra["rank_low"], extra["rank_high"]).tolist()
    assert 0.92 < np.mean(held) < 1


def test_the_size_of_the_judges_weights_and_the_unit_of_margins_change_nothing():
    ballots, games = noisy_ballots(8, 5).data, tournament(8, 20, results="margins").data
    heavy = replace(ballots, judge_weight=np.full(5, 2.0**700))
    pd.testing.assert_frame_equal(*(rankopt.intervals(each, "borda", samples=40).extra for each in (ballots, heavy)))
    plain, large = (
        rankopt.intervals(replace(games, margin=unit * games.margin), samples=40).extra for unit in (1, 1e6)
    )
    assert large["score_high"].tolist() == pytest.approx((1e6 * plain["score_high"]).tolist(), rel=1e-6)


def test_score_intervals_agree_with_the_standard_errors():
    games = games_of(("a", "b", 600), ("b", "a", 400), ("b", "c", 700), ("c", "b", 300))
    extra = rankopt.intervals(games, reference="b", elo=True).extra
    error = np.sqrt([1 / 600 + 1 / 400, 0, 1 / 700 + 1 / 300])
    assert (extra["score_high"] - extra["score_low"]).tolist() == pytest.approx(2 * 1.96 * error, rel=0.2)
    assert extra.loc["a", "elo"] == pytest.approx(1000 + 400 * np.log10(600 / 400))
    assert (extra["elo_high"] - 1000).tolist() == pytest.approx((extra["score_high"] * 400 / np.log(10)).tolist())


def test_intervals_over_tasks_are_those_of_a_mean():
    table = pd.DataFrame(np.random.default_rng(0).normal([50, 52, 60], 5, (12, 3)), columns=list("abc"))
    extra = rankopt.intervals(rankopt.Ratings.from_wide(table), "average", resample=True, samples=300).extra
    width = (extra["score_high"] - extra["score_low"]).sort_index()
    assert width.tolist() == pytest.approx((2 * 1.96 * table.sem()).tolist(), rel=0.2)


def test_columns_in_other_units_are_named():
    table = pd.DataFrame({"a": [0.9, 0.8, 60], "b": [0.5, 0.4, 75], "c": [0.6, 0.7, 70]}, ["acc", "f1", "exam"])

    def warnings(frame, method=None, **options):
        notes = rankopt.rank(rankopt.Ratings.from_wide(frame), method, **options).notes
        return [note for note in notes if "scales differ" in note]

    assert '"exam" runs from 60 to 75, and "acc" runs from 0.5 to 0.9' in warnings(table, "average")[0]
    assert warnings(table)
    assert warnings(table, "calibrated")
    assert not warnings(table, normalize=True) + warnings(table, "borda")
    assert not warnings(pd.DataFrame([[0, 1, 0], [1, 10, 5]]))


@pytest.mark.parametrize("seed", range(8))
def test_a_note_says_just_when_the_chances_disagree_with_the_line(seed):
    ranking = rankopt.intervals(rating_panel(60, 15, 12, seed=seed).data, top=12, samples=100)
    chance = ranking.extra["p_top"]
    assert any("disagree at the line" in note for note in ranking.notes) == (chance[12:].max() > chance[:12].min())


def test_the_picture(tmp_path, capsys):
    games = tournament(60, 150, seed=1).data
    games.to_frame().to_csv(path := tmp_path / "games.csv", index=False)
    command = [
        "rank",
        str(path),
        "--method",
        "bradley-terry",
        "--elo",
        "--intervals",
        "--samples",
        "40",
        "--format",
        "json",
    ]
    assert main([*command, "--plot", str(tmp_path / "p.svg"), "--plot-of", "scores", "--plot-items", "55"]) == 0
    rows, picture = json.loads(capsys.readouterr().out)["ranking"], (tmp_path / "p.svg").read_text()
    assert "Elo, with its 95% interval" in picture
    assert [f"<!-- {row['rank']}. {row['item']} -->" in picture for row in rows] == [True] * 55 + [False] * 5
    for flags in (["--plot", "p.doc"], ["--plot-items", "3"]):
        assert main([*command, *flags]) == 2
    with pytest.raises(InputError, match="not in the units of borda's scores"):
        rankopt.plot_intervals(rankopt.intervals(games, "borda", samples=40), of="scores")
