"""Messages that tell a user what to do next, and tables of long titles."""

import pandas as pd
import pytest

import rankopt
from rankopt import Comparisons, Ratings
from rankopt.errors import InputError
from rankopt.instances.examples import contest
from rankopt.output.rankings import ranking_output, tie_notes
from rankopt.solvers.runners import catalog

LONG = "Soil moisture and the timing of leaf fall in upland beech forests: a ten-year study with citizen observers"
TITLES = [LONG, "Soil crusts 12", "Tides"]
VOTES = Ratings.from_frame(pd.DataFrame({"judge": list("xxxyyy"), "item": TITLES * 2, "score": [5, 4, 1, 5, 3, 2]}))


def test_a_long_title_is_explained_by_words_that_only_it_has():
    found = rankopt.explain(VOTES, "crusts", above="LEAF FALL")
    assert found.item == "Soil crusts 12"
    assert f"has the score {found.ranking.scores[LONG]:.4g}." in " ".join(found.sentences)
    with pytest.raises(InputError, match=r"It is part of .Soil crusts 12., .Soil moisture"):
        rankopt.explain(VOTES, "soil")
    with pytest.raises(InputError, match="not in the data"):
        rankopt.explain(VOTES, "crusts 1")


def test_a_lock_needs_the_whole_name_and_the_hint_can_be_pasted():
    with pytest.raises(InputError, match="It is part of"):
        rankopt.rank(VOTES, locks=[("crusts", "Tides")])
    with pytest.raises(InputError, match=f'Did you mean "{LONG}"'):
        rankopt.rank(VOTES, locks=[(LONG.replace("beech", "beach"), "Tides")])
    with pytest.raises(InputError, match='Did you mean "kemeny"'):
        rankopt.rank(VOTES, "kemmeny")


def test_long_titles_stay_aligned():
    assert len(set(map(len, ranking_output(rankopt.rank(VOTES)).table().splitlines()[2:]))) == 1


def test_a_tie_across_the_line_is_put_down_to_a_lock_only_if_one_made_it():
    assert "A lock holds them level" in tie_notes(rankopt.rank(VOTES, locks=[("Soil crusts 12", LONG)]), 1)[0]
    level = pd.DataFrame({"judge": "x", "item": list("abc"), "score": [2, 2, 1]})
    assert tie_notes(rankopt.rank(level, locks=[("a", "c")]), 1) == [
        '2 items are tied for 1 place in the top 1: "a", "b".'
    ]


def test_an_extra_is_advised_only_if_its_solver_could_take_the_model(monkeypatch):
    monkeypatch.setattr(catalog, "missing_solvers", lambda: catalog.EXTRAS)
    monkeypatch.setattr("rankopt.models.model.installed_solvers", lambda *_: ("highs",))
    with pytest.raises(InputError, match='needs the extra "ortools"'):
        rankopt.rank(contest(), "ali-cook-kress", solver="glop")
    with pytest.raises(InputError, match="cannot take kemeny"):
        rankopt.rank(contest(), "kemeny", solver="glop")
    with pytest.raises(InputError, match="glop and pdlp"):
        rankopt.rank(contest(), solver="ortools")


@pytest.mark.parametrize(
    "call",
    [
        lambda: rankopt.without(VOTES.to_frame(), "x"),
        lambda: rankopt.plot_judges(rankopt.judges(VOTES).table),
        lambda: rankopt.plot_intervals(VOTES.to_frame()),
        lambda: rankopt.explain(VOTES, ["Tides"]),
    ],
)
def test_the_wrong_kind_of_argument_is_refused(call):
    with pytest.raises(InputError):
        call()


def test_a_score_outside_the_scale_is_named_by_its_own_column(tmp_path):
    (tmp_path / "grid.csv").write_text("Proposal,Ann,Bob,Amount requested\nA,1,2,900\nB,3,,500\n")
    with pytest.raises(InputError, match='"900" in column "Amount requested" is outside the scale 1 to 5'):
        rankopt.read(tmp_path / "grid.csv", scale=(1, 5))


def test_the_home_column_of_saved_comparisons_is_read_back(tmp_path):
    games = pd.DataFrame({"winner": list("abc"), "loser": list("bca"), "home": [1, 0, 1]})
    saved = Comparisons.from_frame(games, home="home").to_frame()
    saved.to_csv(tmp_path / "games.csv", index=False)
    assert rankopt.read(tmp_path / "games.csv").to_frame().equals(saved)
