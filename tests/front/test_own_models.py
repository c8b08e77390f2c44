"""Rules and extended models at the front: the flags, rank, compare, bench, export and saved rankings."""

import json

import cvxpy as cp
import highspy
import pandas as pd
import pyomo.environ as pyo
import pytest
import xlsxwriter

import rankopt
from rankopt.cli import main
from rankopt.errors import InputError
from rankopt.instances.examples import contest
from rankopt.instances.generators import noisy_ballots
from rankopt.models import AliCookKress, Budget, CloseRankings, Footrule, Kemeny, Lock, Parity, Proportional

ITEMS = "item,Cost,region,owner\nA,70,north,u\nB,40,north,\nC,50,north,\nD,10,south,\nE,20,south,\nF,30,,\nG,1,south,\n"
COST, REGION = dict(zip("ABCDEF", [70, 40, 50, 10, 20, 30], strict=True)), dict(zip("ABCDE", "nnnss", strict=True))
ORDERS = ["ABCDEF", "BACDFE", "ACBEDF"]


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "items.csv").write_text(ITEMS)
    votes = [
        f"{judge},{item},{6 - place}"
        for judge, order in zip("uvw", ORDERS, strict=True)
        for place, item in enumerate(order)
    ]
    (tmp_path / "scores.csv").write_text("\n".join(["judge,item,score", *votes]))
    (tmp_path / "ballots.csv").write_text(
        "\n".join([",".join(f"Choice {k}" for k in range(1, 7)), *map(",".join, ORDERS)])
    )
    (tmp_path / "panels.csv").write_text(
        "\n".join(["judge,item,score,panel", *(f"{v},{'AD'.count(v[2])}" for v in votes)])
    )

    def run(line):
        status = main(line.split())
        return status, *capsys.readouterr()

    return run


@pytest.mark.parametrize("source", ["ballots.csv", "scores.csv --method kemeny", "ballots.csv --method footrule"])
@pytest.mark.parametrize(
    ("flags", "rules"),
    [
        ("--budget Cost 90 --top 2", [Budget(COST, 2, 90)]),
        ("--proportional region", [Proportional(list("ABC")), Proportional(list("DE"))]),
        ("--parity region 0.2", [Parity(REGION, 0.2)]),
    ],
)
def test_the_flags_give_the_same_rules(run, source, flags, rules):
    status, out, err = run(f"rank {source} --item-table items.csv {flags} --format json")
    assert status == 0, err
    found, ballots = json.loads(out), rankopt.Ballots.from_orders(map(list, ORDERS))
    expected = rankopt.rank(ballots, found["method"], constraints=rules)
    assert (found["status"], found["objective"]) == ("optimal", expected.objective)
    assert expected.objective > rankopt.rank(ballots, found["method"]).objective
    assert [row["slack"] for row in found["constraints"]] == pytest.approx(expected.constraints["slack"].tolist())


def test_the_rules_are_shown_saved_and_applied_to_each_panel(run):
    rules = "--item-table items.csv --budget Cost 95 --top 2 --lock A D"
    assert '"Cost" of the top 2 at most 95' in run(f"rank ballots.csv {rules}")[1]
    run(f"rank ballots.csv {rules} -o saved.json")
    assert rankopt.read_ranking("saved.json").constraints["slack"].tolist()[0] == 5
    status, out, err = run(
        "rank panels.csv --by panel --method kemeny --item-table items.csv --proportional region --format json"
    )
    assert status == 0, err
    assert [len(panel["constraints"]) for panel in json.loads(out)["panels"]] == [2, 2]
    assert 'table of items: "owner"' in run(f"rank scores.csv --method kemeny {rules} --owner owner")[2]
    assert run(f"export ballots.csv {rules} -o model.lp")[0] == 0
    assert optimum_of("model.lp") == rankopt.read_ranking("saved.json").objective


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        ("--parity region 0.1", 2, "--item-table"),
        ("--item-table items.csv --budget Cost 90", 2, "--top"),
        ("--item-table items.csv --budget region 90 --top 2", 2, 'row 2: "north" in column "region"'),
        ("--item-table items.csv --proportional area", 2, '"area"'),
        ("--item-table few.csv --proportional region", 2, 'no row for 1 item: "F"'),
        ("--item-table few.csv --parity region 0.3", 2, 'no row for 1 item: "F"'),
        ("--item-table cased.csv --parity region 0.3", 2, "North"),
        ("--item-table items.csv --proportional region --method close-rankings", 2, "cannot keep a rule on positions"),
        (
            "--item-table items.csv --budget Cost 75 --top 2 --position A 1 2",
            3,
            '"A" at rank 1 to 2; "Cost" of the top 2',
        ),
    ],
)
def test_what_is_wrong_is_named(run, tmp_path, flags, status, message):
    (tmp_path / "few.csv").write_text(ITEMS.partition("F,")[0])
    (tmp_path / "cased.csv").write_text(ITEMS.replace("40,north", "40,North"))
    found, _, err = run(f"rank ballots.csv {flags}")
    assert (found, message in err) == (status, True), err


def either(votes):
    form = Kemeny(votes).to_cvxpy(lazy=True)
    first, second, *_, last = rankopt.rank(votes, "borda").order
    return form.extended({"either": form.before(last, first) + form.before(last, second) >= 1})


def test_rank_and_compare_take_a_model_or_a_function():
    model, votes = either(contest()), contest()
    expected = model.solve()
    assert (
        rankopt.rank(model).order
        == rankopt.rank(votes, model).order
        == rankopt.rank(votes, either).order
        == expected.order
    )
    found = rankopt.compare(
        votes, ["kemeny", model, either, model, "close-rankings"], constraints=[Proportional([2, 4]), Lock(2, 4)]
    )
    assert found.ranks.columns.tolist() == [
        "kemeny",
        "extended-kemeny",
        "either",
        "extended-kemeny 2",
        "close-rankings",
    ]
    assert found.reversals.loc["either", "reversals"] == expected.objective
    assert "The rules on positions do not apply to close-rankings." in found.notes
    assert len(found.rankings["close-rankings"].constraints) == 1
    assert list(rankopt.compare(votes, {"mine": model, "plain": "kemeny"}).rankings) == ["mine", "plain"]
    for defence in (
        rankopt.intervals,
        rankopt.judges,
        rankopt.diagnose,
        lambda *given, top: rankopt.explain(votes, 1, either),
    ):
        with pytest.raises(InputError, match="by its name"):
            defence(votes, either, top=3)
    with pytest.raises(InputError, match="other votes"):
        rankopt.rank(noisy_ballots(12, 3).data, model)
    with pytest.raises(InputError, match="where you make it"):
        rankopt.rank(model, locks=[(1, 2)])
    with pytest.raises(InputError, match="rule on positions"):
        rankopt.compare(votes, ["close-rankings", "average"], constraints=[Proportional([2, 4])])


@pytest.mark.long
def test_bench_judges_every_route_of_an_extended_model_by_the_users_rows(tmp_path):
    def capped(votes, cap=0.1):
        form = CloseRankings(votes).to_pyomo()
        form.problem.cap = pyo.Constraint(expr=form[9] + form[1] - 2 * form[2] <= cap)
        return form.extended()

    settings = {
        "routes": ["cvxpy/clarabel"],
        "own": {"careless": lambda model: rankopt.rank(contest())},
        "path": tmp_path / "runs.csv",
    }
    runs = rankopt.bench({"contest": contest()}, capped, jobs=2, **settings).runs.set_index("solver")
    assert runs.loc["clarabel", ["method", "status", "correct"]].tolist() == ["capped", "optimal", True]
    assert runs.loc["clarabel", "objective"] == pytest.approx(capped(contest()).solve().objective)
    assert not runs.loc["careless", "correct"]
    capped.__defaults__ = (0.2,)
    with pytest.raises(InputError, match="another model"):
        rankopt.bench({"contest": contest()}, capped, **settings)
    model = either(contest())
    assert rankopt.bench([contest()], model, routes="highspy").runs["objective"].tolist() == [model.solve().objective]


def optimum_of(path):
    highs = highspy.Highs()
    highs.silent()
    highs.setOptionValue("mip_rel_gap", 0)
    highs.readModel(str(path))
    highs.run()
    assert highs.getModelStatus() == highspy.HighsModelStatus.kOptimal
    return highs.getObjectiveValue()


@pytest.mark.parametrize("extension", ["lp", "mps"])
@pytest.mark.parametrize("model", [Kemeny, Footrule, CloseRankings, AliCookKress])
def test_an_extended_models_file_has_its_optimum(model, extension, tmp_path):
    frame = contest().to_frame().query("item < 6")
    form = model(
        rankopt.Ratings.from_frame(frame.assign(item="é " + frame["item"].astype(str))), locks=[("é 5", "é 1")]
    ).to_cvxpy()
    lead, twin = cp.Variable(name="e 1", bounds=[0, 2]), cp.Variable(name="e 1", bounds=[0, 1])
    rows = {"2 leads, é": form["é 2"] >= form["é 0"] + lead + twin}
    extended = form.extended(rows, cp.Maximize(5 * lead + twin - form.problem.objective.expr + 7))
    names = rankopt.export(extended, tmp_path / f"model.{extension}")
    ours = extended.solve()
    sign = -1 if (extension, ours.sense) == ("mps", "max") else 1  # an MPS file always minimises
    assert optimum_of(tmp_path / f"model.{extension}") == pytest.approx(sign * ours.objective, rel=1e-6)
    pd.testing.assert_frame_equal(names, pd.read_csv(tmp_path / f"model.{extension}.names.csv"))
    rankopt.export(extended, tmp_path / "model.tex")
    assert r"\max \quad & f(v)" in (tmp_path / "model.tex").read_text()


def top_two(run, table, flags="--budget cost 90000 --top 2"):
    status, out, err = run(f"rank ballots.csv --item-table {table} {flags} --format json")
    return [row["item"] for row in json.loads(out)["ranking"]][:2] if status == 0 else err


@pytest.mark.parametrize("style", ["{}000", "${},000", "{}.000 €", "{}.000,00 €", "£{},000.00", "{} 000"])
def test_costs_as_a_spreadsheet_saves_them(run, tmp_path, style):
    rows = [f"{item};{style.format(cost)}" for item, cost in COST.items()]
    (tmp_path / "money.csv").write_text("\n".join(["item;cost", *rows, "withdrawn;TBD"]), "utf-8")
    assert top_two(run, "money.csv") == top_two(run, "items.csv", "--budget cost 90 --top 2") == ["B", "C"]


@pytest.mark.parametrize(("style", "words"), [("{}.000", "--decimal"), ("{} or so", "is not a number")])
def test_costs_that_are_not_plain_are_refused(run, tmp_path, style, words):
    (tmp_path / "money.csv").write_text("\n".join(["item;cost", *(f"{i};{style.format(c)}" for i, c in COST.items())]))
    assert words in top_two(run, "money.csv")


def test_a_table_of_items_on_a_second_sheet_with_merged_cells(run, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        book.add_worksheet("Votes").write_column(0, 0, ["judge", "u", "v"])
        sheet = book.add_worksheet("Proposals")
        sheet.write_column(0, 0, ["item", *"ABCDEF"])
        sheet.write_column(0, 1, ["region", *[""] * 5, "n/a"])
        sheet.merge_range(1, 1, 3, 1, "north")
        sheet.merge_range(4, 1, 5, 1, "south")
    merged, plain = (
        json.loads(run(f"rank ballots.csv --item-table {table} --proportional region --format json")[1])
        for table in ("book.xlsx", "items.csv")
    )
    assert (merged["objective"], merged["constraints"]) == (plain["objective"], plain["constraints"])


def test_the_rules_are_told_wherever_the_ranking_is(run, tmp_path):
    flags = "--item-table items.csv --budget Cost 90 --top 2"
    assert "without them it has rank 1" in run(f"explain ballots.csv A {flags}")[1]
    assert run(f"rank ballots.csv {flags} -o out.xlsx")[0] == 0
    assert "of the top 2 at most 90: met exactly" in " ".join(
        pd.read_excel("out.xlsx", "Notes", engine="calamine")["notes"]
    )


def test_a_function_that_does_not_take_an_option_is_told_so():
    with pytest.raises(InputError, match="locks"):
        rankopt.rank(contest(), lambda votes: Kemeny(votes), locks=[(1, 2)])


def test_rules_from_a_table_are_certified_and_verified_with_the_same_flags(run, tmp_path):
    (tmp_path / "costs.csv").write_text("\n".join(["item,cost", *(f"{item},{cost}" for item, cost in COST.items())]))
    assert run("rank ballots.csv --item-table costs.csv --budget cost 90 --top 2 --certificate proof.json")[0] == 0
    status, out, _ = run("verify ballots.csv proof.json --item-table costs.csv")
    assert (status, 'at the costs "A" 70, "B" 40' in out) == (0, True)


def test_a_certificate_charges_the_unjudged_items_in_a_budget_s_top_and_shows_ties(tmp_path):
    path, votes = tmp_path / "proof.json", rankopt.Ballots.from_orders([list("AB")], items=list("CD"))
    rankopt.rank(votes, constraints=[Budget(dict.fromkeys("ABCD", 1), 3, 3)], certificate=path)
    assert rankopt.verify(votes, path)
    certificate = json.loads(path.read_text())
    certificate["rules"][0] |= {"cost": [1, 1], "at_most": 2}
    path.write_text(json.dumps(certificate))
    assert not rankopt.verify(votes, path)
    votes = rankopt.Ballots.from_orders([[{"A", "B"}, "C"]])
    rankopt.rank(votes, ties=True, certificate=path)
    assert '"A" = "B" > "C"' in rankopt.verify(votes, path).message
