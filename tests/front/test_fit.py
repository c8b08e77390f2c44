import json

import numpy as np
import pytest

import rankopt
from rankopt import Ballots, fitting
from rankopt.cli import main
from rankopt.cli.typed_order import typed_order
from rankopt.errors import InputError
from rankopt.instances.generators import noisy_ballots, tournament


@pytest.fixture
def league(tmp_path):
    frame = tournament(5, 150, results="draws", seed=1).data.to_frame()
    frame.set_axis(["home", "away", "result", "count"], axis=1).iloc[:, :3].to_csv(tmp_path / "league.csv", index=False)
    return str(tmp_path / "league.csv")


def run(capsys, *arguments):
    status = main(list(arguments))
    return status, *capsys.readouterr()


def test_the_command_prints_a_fit_that_reads_back_as_a_ranking(capsys, league, tmp_path):
    arguments = "fit", league, "--model", "davidson", "--home-advantage"
    fit = rankopt.fit(league, "davidson", home_advantage=True)
    document = json.loads(run(capsys, *arguments, "--format", "json")[1])
    assert document["loglik"] == pytest.approx(fit.loglik)
    assert document["parameters"]["tie"] == pytest.approx(fit.parameters["tie"])
    assert document["standard_errors"]["log_worth"] == pytest.approx(fit.standard_errors["log_worth"].to_dict())
    assert [row["item"] for row in document["ranking"]] == fit.ranking.order
    assert f"log_home   {fit.parameters['log_home']: .6f}".replace(" ", "") in run(capsys, *arguments)[1].replace(
        " ", ""
    )
    for name in ("fit.json", "fit.csv"):
        assert run(capsys, *arguments, "-o", str(tmp_path / name))[0] == 0
        assert rankopt.read_ranking(tmp_path / name).order == fit.ranking.order


def test_several_models_are_compared_only_on_like_terms(capsys, league):
    models = "--model", "davidson,home-advantage", "--model", "rao-kupper", "--model", "bradley-terry"
    status, out, err = run(capsys, "fit", league, *models, "--format", "json")
    rows = {row["model"]: row for row in json.loads(out)["models"]}
    assert (status, list(rows)) == (0, ["rao-kupper", "davidson,home_advantage", "bradley-terry"])
    assert all(
        row["held_out"] < row["loglik"] and row["aic"] == 2 * (row["n_parameters"] - row["loglik"])
        for row in rows.values()
    )
    assert "cannot be compared" in err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--model", "kemeny"], "gives no probabilities"),
        (["--model", "davidson,colour=red"], "is not an option of davidson"),
        (["--folds", "3"], "goes with several models"),
        (["--model", "davidson", "--model", "rao-kupper", "--folds", "1"], "from 2 to 100"),
        (["--reference", "nobody"], "not in the data"),
        (["--prior", "-1"], "The prior must be"),
    ],
)
def test_slips_get_one_line(capsys, league, arguments, message):
    status, _, err = run(capsys, "fit", league, *arguments)
    assert (status, err.count("\n")) == (2, 1)
    assert message in err


def test_leaving_one_out_is_what_a_plain_loop_gives():
    orders = [[item for (item,) in order] for order in noisy_ballots(4, 8, seed=3).data.orders()]
    fits = (rankopt.fit(Ballots.from_orders(orders[:k] + orders[k + 1 :])) for k in range(8))
    expected = sum(float(fit.log_probability(order)) for fit, order in zip(fits, orders, strict=True))
    found = rankopt.compare_fits(Ballots.from_orders(orders), ["plackett-luce"], folds=8)
    assert found.table["held_out"].item() == pytest.approx(expected)


def test_each_vote_is_held_out_once_and_unseen_items_are_told():
    data = Ballots.from_orders([["a", "b"], ["b", "a"], ["c", "a"], ["a", "b"]], count=[100, 40, 1, 0.5])
    splits = list(fitting._splits(data, 4, np.random.default_rng(0)))
    assert sum(asked.count for _, asked, _ in splits).tolist() == [100, 40, 0, 0.5]
    assert all(0 < asked.count[0] == 100 - known.count[0] < 50 for known, asked, _ in splits)
    assert "leave out 1 vote" in rankopt.compare_fits(data, ["plackett-luce", "bradley-terry"]).notes[-2]


def test_a_fit_answers_for_its_distribution_and_knows_its_items():
    fit = rankopt.fit(noisy_ballots(4, 20).data)
    assert len(fit.sample(3)) == 3
    with pytest.raises(InputError, match='names the item "nobody"'):
        fit.log_probability(["nobody", fit.ranking.order[0]])


@pytest.mark.parametrize(
    ("text", "tiers", "unlisted"),
    [
        ("A > B = C>D", [["A"], ["B", "C"], ["D"]], "ignored"),
        ("New York, Boston", [["New York"], ["Boston"]], "ignored"),
        ('"a > b" > Smith, J > ...', [["a > b"], ["Smith, J"]], "last"),
        ('"x=1",...', [["x=1"]], "last"),
    ],
)
def test_an_order_as_it_is_typed(text, tiers, unlisted):
    assert typed_order(text)[1:] == (tiers, unlisted)


@pytest.mark.parametrize("text", ["", "A >", "A >> B", "..."])
def test_what_is_no_order(text):
    with pytest.raises(InputError, match="is not an order"):
        typed_order(text)


def test_the_command_answers_questions(capsys, league):
    fit = rankopt.fit(league)
    a, b, c, d, e = fit.ranking.order
    arguments = "fit", league, "--given", f"{d} > ...", "--event", f"{c} > {b}"
    document, given = json.loads(run(capsys, *arguments, "--format", "json")[1]), fit.given([d], unlisted="last")
    assert document["given"]["probability"] == pytest.approx(fit.parameters["worth"][d])
    assert (document["top"][0]["item"], document["next"][0]["item"]) == (d, a)
    assert document["completion"]["order"] == [d, a, b, c, e]
    assert document["events"][0]["probability"] == pytest.approx(given.probability([c, b]).value)
    assert f"{d} > {a} > {b} > {c} > {e}" in run(capsys, *arguments)[1]
