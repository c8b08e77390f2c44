"""A decision from the command line: its files, its record, and its pages."""

import hashlib
import json
import re
import shlex
from functools import partial
from pathlib import Path

import pandas as pd
import pytest

import rankopt
from rankopt.cli import main
from rankopt.instances.generators import noisy_ballots, rating_panel, tournament

ROOT = Path(__file__).parents[2]
RULES = "--item-table items.csv --budget amount 150000 --quota-max region 2 --quota-min region=east 1"
read_workbook = partial(pd.read_excel, engine="calamine")


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    votes = rating_panel(12, 6, 8, seed=1).data.to_frame()
    votes = votes.assign(item="P" + votes["item"].map("{:02}".format), judge="Secret " + votes["judge"].astype(str))
    votes.to_csv("votes.csv", index=False)
    votes.assign(panel=votes["item"].map(lambda item: "west" if item < "P06" else "east")).to_csv(
        "panels.csv", index=False
    )
    votes.rename(columns={"score": "merit"}).assign(plan=votes["score"].round() % 3).to_csv("criteria.csv", index=False)
    items = pd.DataFrame({"item": [f"P{k:02}" for k in range(12)], "title": ["=SUM(A1)", None, *"abcdefghij"]})
    items["amount"], items["code"] = [f"€{20 + 5 * k},000" for k in range(12)], "007"
    items.assign(region=["north", "south", "east"] * 4, rank="professor").to_csv("items.csv", index=False)

    def run(line, code=0):
        assert main(shlex.split(line)) == code, capsys.readouterr()
        return capsys.readouterr()

    return run


@pytest.mark.parametrize("name", ["d.csv", "d.xlsx"])
def test_the_item_tables_columns_are_carried(run, name):
    run(f"select votes.csv --top 4 {RULES} -o {name}")
    table = (pd.read_csv if name == "d.csv" else read_workbook)(name, dtype={"code": str}).set_index("item")
    chosen = table[table["decision"] == "selected"]
    assert (len(chosen), chosen["region"].value_counts().max(), "east" in set(chosen["region"])) == (4, 2, True)
    assert 100_000 < chosen["amount"].sum() <= 150_000
    assert table.loc["P00", ["title", "code", "rank (item table)"]].tolist() == [
        "'" * (name == "d.csv") + "=SUM(A1)",
        "007",
        "professor",
    ]
    assert pd.isna(table.loc["P01", "title"])
    assert set(table["standing"]) <= {"in", "contested", "out"}
    assert list(table.index) == rankopt.rank("votes.csv", "calibrated").order


@pytest.mark.parametrize(
    "flags",
    [
        f"votes.csv {RULES}",
        f"votes.csv --top 4 {RULES} --maximize total",
        "votes.csv --top 4 --lottery maximin --seed 5 --without 'Secret 1'",
        "votes.csv --top 3 --method close-rankings --lock-gap P01 P02 1 --bounds 0 20 --at-least 1 3 P03,P04",
        "votes.csv --top 4 --item-table items.csv --proportional region --method borda",
        "criteria.csv --top 3 --criterion merit 2 --criterion plan 1",
        "panels.csv --by panel --places west 1 --top 2",
    ],
)
def test_the_record_repeats_the_decision_and_notices_a_changed_vote(run, flags):
    source = flags.split()[0]
    run(f"select {flags} --record d.json")
    assert hashlib.sha256(Path(source).read_bytes()).hexdigest() in Path("d.json").read_text()
    assert run(f"verify {source} d.json").out.startswith("The decision holds")
    assert rankopt.verify(source, "d.json")
    votes = pd.read_csv(source, dtype=str)
    votes[::-1].to_csv(source, index=False, lineterminator="\r\n")
    assert "not the same byte for byte" in run(f"verify {source} d.json").out
    votes.iloc[0, 2] = str(votes.iloc[:, 2].astype(float).mean())
    votes.to_csv(source, index=False)
    assert "votes have changed" in run(f"verify {source} d.json", 1).out


@pytest.mark.parametrize(
    ("tamper", "message"),
    [
        (lambda d: d["selection"][-1].update(decision="selected"), "gives the decision of"),
        (lambda d: d["selection"].pop(), "lists 11 items"),
        (lambda d: d["record"]["options"]["rules"][0].update(at_most=1), "give no decision"),
        (lambda d: d["record"]["options"]["rules"][0]["weights"].update(P06=50_001), "does not bear out"),
        (lambda d: d["selection"][0].update(amount=1), "gives the amount of"),
        (lambda d: d["record"].pop("seed"), "damaged"),
        (lambda d: Path("items.csv").write_text("item,amount\nP00,1\n"), "items.csv has changed"),
    ],
)
def test_a_changed_record_or_table_does_not_hold(run, tamper, message):
    document = json.loads(run(f"select votes.csv --top 4 {RULES} --format json").out)
    tamper(document)
    Path("d.json").write_text(json.dumps(document))
    assert message in run("verify votes.csv d.json", 1).out


def test_a_saved_ranking_gives_the_same_decision_as_its_votes(run):
    expected = rankopt.select("votes.csv", top=5).selected
    for name in ("r.csv", "r.json", "r.xlsx"):
        run(f"rank votes.csv --method calibrated -o {name}")
        assert rankopt.select(name, top=5, record="d.json").selected == expected
        run(f"verify {name} d.json")


def test_each_panel_has_its_own_places(run):
    run("select panels.csv --by panel --places west 1 --places east 3 -o d.csv")
    assert pd.read_csv("d.csv").query("decision == 'selected'")["panel"].value_counts().to_dict() == {
        "east": 3,
        "west": 1,
    }
    assert 'No number of places is given for "east"' in run("select panels.csv --by panel --places west 1", 2).err
    assert (
        "each budget and quota to itself"
        in run("select panels.csv --by panel --item-table items.csv --budget amount 9e4").err
    )


def test_feedback_has_the_criteria_and_no_other_name(run):
    flags = "--criterion merit 2 --criterion plan 1 --top 3 --at-most 0 3 P01,P02,P03,P04,P05 --feedback pages"
    run(f"select criteria.csv {flags}")
    votes = pd.read_csv("criteria.csv")
    for item, own in votes.groupby("item"):
        page = Path(f"pages/feedback-{item}.html").read_text()
        assert set(re.findall(r"P\d\d|Secret|objective", page)) == {item}
        shown = [tuple(map(float, row)) for row in re.findall(r"<tr><td>\d+</td><td>(.*?)</td><td>(.*?)</td>", page)]
        assert sorted(shown) == sorted(zip(own["merit"].round(3), own["plan"], strict=True))
        assert ("What it would have taken" in page) == ("Not selected" in page)
    assert "new or empty" in run(f"select criteria.csv {flags}", 2).err


@pytest.mark.parametrize("data", [noisy_ballots(5, 9).data, tournament(5, 60).data], ids=["ballots", "games"])
def test_other_kinds_of_votes_get_pages_and_a_report(data, tmp_path):
    found = rankopt.select(data, top=2, samples=40, feedback=tmp_path / "pages", report=tmp_path / "r.html")
    assert found.selected == rankopt.rank(data).order[:2]
    assert sum("<strong>Selected." in page.read_text() for page in (tmp_path / "pages").iterdir()) == 2
    assert "reserve" in (tmp_path / "r.html").read_text()


def test_any_label_is_text_on_its_page_and_stays_within_the_folder(tmp_path):
    labels = ["../up", "up", "UP", "<script>x</script>", "李" * 200]
    votes = pd.DataFrame({"judge": [1] * 5 + [2] * 5, "item": labels * 2, "score": [5, 4, 3, 2, 1, 4, 5, 3, 1, 2]})
    rankopt.select(votes, top=2, feedback=tmp_path / "pages")
    pages = list(tmp_path.rglob("*.html"))
    assert {page.parent.name for page in pages} == {"pages"}
    assert len({page.name.casefold() for page in pages}) == 5
    assert not any("<script>" in page.read_text() for page in pages)


@pytest.mark.parametrize("name", ["rules.json", "lottery.json"])
def test_a_stored_decision_still_holds(name):
    folder = ROOT / "tests/stored/decisions-1"
    assert rankopt.verify(folder / "votes.csv", folder / name)


@pytest.mark.long
def test_the_swiss_round_by_the_commands_in_the_manual(shared, run):
    Path("snsf_mint_sections.csv").write_bytes((shared / "data/as-saved/snsf_mint_sections.csv").read_bytes())
    manual = (ROOT / "docs/selecting.md").read_text("utf-8").replace("\\\n", " ")
    for command in re.findall(r"^rankopt (\w+ snsf.*)", manual, re.MULTILINE):
        run(command)
    table = read_workbook("decision.xlsx")
    counts = table.query("decision == 'selected'")["panel"].value_counts(sort=False)
    assert list(counts.items()) == [("one", 30), ("two", 31), ("three", 28), ("four", 25)]
    assert len(list(Path("pages").iterdir())) == len(table) == 353
    assert not any("voter" in page.read_text() for page in Path("pages").iterdir())
    assert "swiss lottery" in Path("report.html").read_text()


@pytest.mark.parametrize("flags", ["votes.csv", "panels.csv --by panel"])
def test_a_record_is_not_taken_for_votes(run, flags):
    run(f"select {flags} --top 2 --record d.json")
    assert "a result that rankopt wrote" in run("explain d.json P01", 2).err
    Path("nested.json").write_text('[{"name": "a", "rows": [{"x": 1}, {"x": 2}]}, {"name": "b", "rows": [{"x": 1}]}]')
    run("rank nested.json", 2)


def test_after_a_changed_vote_verify_says_what_would_change(run):
    last = json.loads(run("select votes.csv --top 2 --format json --record d.json").out)["selection"][-1]["item"]
    votes = pd.read_csv("votes.csv")
    votes.assign(score=votes["score"].mask(votes["item"] == last, 10)).to_csv("votes.csv", index=False)
    assert f'They would now add "{last}".' in run("verify votes.csv d.json", 1).out
