"""Who may be asked for a review, and what an applicant is told."""

import io
import json
import re
from itertools import permutations

import pandas as pd
import pytest

import rankopt
from rankopt import Ballots
from rankopt.cli import main
from rankopt.instances.examples import contest

#: Nobody judged "new", so it is the first to need a review, and Ann has the most votes.
SCORES = {"Ann": [9, 7, 4, 2], "Bob": [8, 8, 3, ""], "Cyd": [7, 5, "", ""]}
VOTES = [(judge, item, score) for judge, own in SCORES.items() for item, score in zip("wxyz", own, strict=True)]


def long_table(cell):
    return pd.DataFrame([*VOTES, ("Ann", "new", cell)], columns=["judge", "item", "score"])


def grid(cell, down, across):
    return long_table(cell).pivot(index=down, columns=across, values="score").reset_index()


def read(table, **options):
    return rankopt.read(io.StringIO(table.to_csv(index=False)), **options)


def asked(data):
    return rankopt.diagnose(data, top=2).reviews.set_index("item")["judge"]["new"]


@pytest.mark.parametrize(
    "reader",
    [
        lambda cell: read(long_table(cell)),
        lambda cell: read(grid(cell, "judge", "item")),
        lambda cell: read(grid(cell, "item", "judge")),
        lambda cell: read(long_table(cell).assign(criterion="idea")),
        lambda cell: read(long_table(cell).eval("plan = score"), criteria={"score": 1, "plan": 2}),
        lambda cell: rankopt.without(read(long_table(cell)), ["Cyd"]),
        lambda cell: rankopt.read_by(long_table(cell).assign(panel="p"), "panel")["p"],
    ],
)
def test_a_judge_with_a_conflict_is_not_asked(reader):
    free, barred = reader("n/a"), reader("COI")
    assert (asked(free), asked(barred)) == ("Ann", "Bob")
    assert rankopt.rank(barred, default_votes="all").scores.equals(rankopt.rank(free, default_votes="all").scores)


@pytest.mark.parametrize("cell", ["Conflict", " recused ", "abstain", "COI (co-author)"])
def test_the_words_for_a_conflict(cell):
    assert asked(read(long_table(cell), missing=["COI (co-author)"])) == "Bob"


@pytest.mark.parametrize("table", [long_table(""), grid("", "item", "judge")])
def test_the_owner_of_an_item_with_no_vote_is_not_asked(table):
    assert asked(read(table.assign(owner=table["item"].map({"new": "Ann"})))) == "Bob"
    assert asked(read(table, owner={"new": "Ann"})) == "Bob"


def test_explain_shows_the_criteria():
    table = long_table("").assign(share=lambda rows: rows["score"].map(lambda score: score and score - 1))
    votes = rankopt.explain(read(table, criteria={"score": 1, "share": 1}), "x").votes.set_index("judge")
    assert votes["score (criterion)"].to_dict() == {"Ann": 7, "Bob": 8, "Cyd": 5}
    assert votes["share (criterion)"].to_dict() == {"Ann": 6, "Bob": 7, "Cyd": 4}
    assert votes["score"]["Ann"] == 6.5


@pytest.mark.parametrize("method", ["close-rankings", "average", "calibrated", "pagerank"])
def test_hidden_judges_may_swap_names_unnoticed(method):
    table = long_table("").assign(judge_weight=lambda rows: rows["judge"].map({"Ann": 2, "Bob": 2, "Cyd": 1}))
    told = set()
    for names in permutations(SCORES):
        data = read(table.assign(judge=table["judge"].map(dict(zip(SCORES, names, strict=True)))))
        found = rankopt.explain(data, "x", method, hide_judges=True)
        assert found.ranking.judge_scores is None
        told.add((found.sentences, found.votes.round(4).to_csv()))
    assert len(told) == 1


@pytest.mark.parametrize("format", ["table", "csv", "json"])
def test_no_judge_is_named_in_any_output(tmp_path, capsys, format):
    table = grid("COI", "item", "judge").assign(Dee=[None, 1, 2, 3, 4], Eve="text")
    table.to_csv(tmp_path / "v.csv", index=False)
    command = ["explain", str(tmp_path / "v.csv"), "x", "--top", "1", "--without", "Dee", "--ignore", "Eve"]

    def names(*flags):
        assert main([*command, "--format", format, *flags]) == 0
        said = capsys.readouterr()
        assert format != "json" or json.loads(said.out)["change"] is not None
        return set(re.findall("Ann|Bob|Cyd|Dee", said.out + said.err))

    assert names() == {"Ann", "Bob", "Cyd", "Dee"}
    assert not names("--hide-judges")


@pytest.mark.parametrize("method", ["close-rankings", "kemeny", "average"])
def test_explain_has_no_words_of_solvers(method):
    said = " ".join(rankopt.explain(contest(), 2, method, top=3).sentences)
    assert not re.search("objective|constraint|solve|optimal|feasible", said)


def test_large_figures_are_written_out():
    said = " ".join(rankopt.explain(Ballots.from_orders([["a", "b"]], count=[29_294]), "a", "borda").sentences)
    assert "the score 29,294 " in said


def test_a_forced_place_that_costs_nothing_says_so():
    ballots = Ballots.from_orders([list("ab"), list("ba")])
    last = rankopt.rank(ballots).order[-1]
    assert "would fit the votes just as well" in " ".join(rankopt.explain(ballots, last, top=1).sentences)


def test_the_report_has_the_panels_in_the_order_of_the_file(tmp_path):
    table = pd.concat([long_table("").assign(panel=name) for name in ("one", "two", "three")])
    table.to_csv(tmp_path / "v.csv", index=False)
    assert main(["report", str(tmp_path / "v.csv"), "--by", "panel", "-o", str(tmp_path / "r.html")]) == 0
    shown = re.findall("panel: (one|two|three)", (tmp_path / "r.html").read_text("utf-8"))
    assert list(dict.fromkeys(shown)) == ["one", "two", "three"]
    assert list(rankopt.read_by(tmp_path / "v.csv", "panel")) == ["one", "three", "two"]
