"""The warning on short ballots, and what else keeps a result from misleading or a file from being lost."""

import numpy as np
import pytest
from preflibtools.instances import OrdinalInstance

import rankopt
from rankopt import Ballots, short_ballots
from rankopt.cli import main
from rankopt.errors import TooLargeError
from rankopt.instances.generators import noisy_ballots
from rankopt.models import Copeland
from rankopt.solvers.budget import TimeBudget

ORDERS = [["a"]] * 5 + [["a", "c"], ["b", "a"], ["b", "a", "c"]]


def warnings(result):
    return [note for note in result.notes if "Warning" in note]


def test_the_warning_names_the_other_winner_unless_the_user_has_chosen():
    ballots = rankopt.read(ORDERS)
    for result in (
        rankopt.rank(ballots),
        rankopt.intervals(ballots),
        rankopt.compare(ballots),
        rankopt.fit(ballots),
        rankopt.explain(ballots, "a").ranking,
    ):
        (warning,) = warnings(result)
        assert '--unlisted last: then "a" would win, not "b"' in warning
    for unlisted in ("last", "ignored"):
        assert not warnings(rankopt.rank(rankopt.read(ORDERS, unlisted=unlisted)))
    assert not warnings(rankopt.rank([["a", "b"], ["a", "c"]]))


def test_a_change_of_the_top_alone_is_told(tmp_path, capsys):
    (path := tmp_path / "v.csv").write_text("Choice 1,Choice 2,Choice 3\n" + "w,a,\n" * 4 + "w,b,a\n")
    assert main(["rank", str(path)]) == 0
    assert "Warning" not in capsys.readouterr().err
    assert main(["rank", str(path), "--top", "2"]) == 0
    last = capsys.readouterr().err.splitlines()[-1]
    assert last.startswith("Warning: ")
    assert '"a" would enter the top 2; "b" would leave' in last


def test_the_quick_count_for_large_data_is_borda_s():
    ballots = noisy_ballots(12, 30, length=4, ties=0.3).data
    filled = rankopt.rank(Ballots.from_orders(ballots.orders(), unlisted="last").completed(), "borda", net=True).ranks
    quick, _ = short_ballots._with_unlisted_last(ballots, rankopt.rank(ballots, "borda"), None, TimeBudget(0))
    assert np.array_equal(quick.sort_index(), filled.sort_index())


@pytest.mark.parametrize(
    ("file", "options"), [("portland_mayor_cvr.xlsx", {}), ("qualtrics_fruit_veg.csv", {"question": "Vegetable"})]
)
def test_public_elections(shared, file, options):
    path = shared / "data/as-saved" / file
    (warning,) = warnings(rankopt.rank(rankopt.read(path, **options)))
    assert f'"{rankopt.rank(rankopt.read(path, unlisted="last", **options)).order[0]}" would win' in warning


def test_compare_goes_on_without_a_method_that_cannot_take_the_size(monkeypatch):
    def refuse(*_):
        raise TooLargeError("Too many items.")

    monkeypatch.setattr(Copeland, "_solve", refuse)
    found = rankopt.compare(noisy_ballots(5, 10).data, ["copeland", "borda", "kemeny"], held_out=True)
    assert list(found.ranks) == sorted(found.held_out.index) == ["borda", "kemeny"]
    assert "copeland is left out: Too many items." in found.notes
    with pytest.raises(TooLargeError):
        rankopt.compare(noisy_ballots(5, 10).data, ["copeland"])


@pytest.mark.parametrize(
    "words",
    [
        "rank v.csv --judge-table side.csv -o side.csv",
        "compare v.csv --item-table side.csv -o side.csv",
        "predict v.csv --for a --judge-table side.csv -o side.csv",
        "bench side.csv --method kemeny -o side.csv",
        "rank duckdb:///side.csv --table votes -o side.csv",
        "rank . -o side.csv",
    ],
)
def test_no_output_replaces_an_input(words, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "v.csv").write_text("judge,item,score\na,x,1\na,y,2\n")
    (tmp_path / "side.csv").write_text(side := "judge,weight\na,2\n")
    assert main(words.split()) == 2
    assert "Write the result to another file" in capsys.readouterr().err
    assert (tmp_path / "side.csv").read_text() == side


def test_a_mistyped_duckdb_path_makes_no_file(tmp_path):
    with pytest.raises(rankopt.errors.InputError, match="There is no file"):
        rankopt.read(f"duckdb:///{tmp_path}/vots.duckdb", table="votes")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("orders", [["abc", "cab"], ["ab", "c"], [[{"a", "b"}, "c"]], [[{"a", "b"}], "c"]])
def test_preflib_files_state_their_strictest_type(tmp_path, orders):
    rankopt.write_preflib(Ballots.from_orders(map(list, orders)), path := tmp_path / "v.toi")
    peer = OrdinalInstance(str(path))
    assert f"# DATA TYPE: {peer.infer_type()}\n" in path.read_text()
