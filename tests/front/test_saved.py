import csv
import json
import os

import pandas as pd
import pytest

import rankopt
from rankopt.errors import InputError
from rankopt.instances.examples import contest

LABELS = ["=1+1", "+a", "-b", "@c", "'=d", "'e", " f ", "007", "NA", 'g,"h"', "i\nj", "k\rl", "m;=n", "Zoë", "\t=o"]


@pytest.fixture
def ranking():
    frame = pd.DataFrame({"judge": "a", "item": LABELS, "score": range(len(LABELS))})
    return rankopt.rank(rankopt.Ratings.from_frame(frame, items=["unjudged"]), locks=[("+a", "NA")])


@pytest.mark.parametrize("name", ["r.csv", "r.json"])
def test_a_ranking_reads_back_whole(tmp_path, ranking, name):
    rankopt.write_ranking(ranking, tmp_path / name)
    pd.testing.assert_frame_equal(rankopt.read_ranking(tmp_path / name).to_frame(), ranking.to_frame(), rtol=1e-14)


def test_json_is_strict_and_keeps_the_rest(tmp_path, ranking):
    path = tmp_path / "r.json"
    rankopt.write_ranking(ranking, path)
    assert json.loads(path.read_text(), parse_constant=pytest.fail)["ranking"][-1]["score"] is None
    back = rankopt.read_ranking(path)
    assert (back.objective, back.scale, back.notes) == (ranking.objective, ranking.scale, ranking.notes)
    pd.testing.assert_frame_equal(back.locks, ranking.locks)

    pagerank = rankopt.rank(contest(), "pagerank")
    rankopt.write_ranking(pagerank, path)
    assert rankopt.read_ranking(path).judge_scores.to_dict() == pagerank.judge_scores.rename(str).to_dict()


def test_csv_holds_no_formula(tmp_path, ranking):
    rankopt.write_ranking(ranking, tmp_path / "r.csv")
    with (tmp_path / "r.csv").open(newline="", encoding="utf-8") as file:
        assert not [row for row in csv.DictReader(file) if row["item"].strip()[0] in "=+-@"]


def test_a_failed_write_leaves_the_old_file(tmp_path, ranking, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    (tmp_path / "r.csv").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="No space"):
        rankopt.write_ranking(ranking, tmp_path / "r.csv")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("{", "not valid JSON"),
        ("{}", "not a ranking"),
        ('{"format": 2}', "reads format 1"),
        ("judge,item,score\na,x,1\n", "not a ranking"),
        ("rank,item,score,votes\n1,x,2,1\n2,x,1,1\n", "row 3: .*twice"),
    ],
)
def test_other_files_are_refused(tmp_path, content, message):
    (tmp_path / "r").write_text(content)
    with pytest.raises(InputError, match=message):
        rankopt.read_ranking(tmp_path / "r")


def test_a_table_keeps_further_figures_but_not_remarks(tmp_path):
    (tmp_path / "r.csv").write_text("rank,item,score,votes,se,remark\n1,a,2,3,0.25,fund\n2,b,1,3,0.5,\n")
    assert rankopt.read_ranking(tmp_path / "r.csv").extra.to_dict() == {"se": {"a": 0.25, "b": 0.5}}
