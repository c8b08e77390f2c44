import shutil
import subprocess

import highspy
import numpy as np
import pandas as pd
import pyscipopt
import pytest

import rankopt
from rankopt import Comparisons
from rankopt.cli import main
from rankopt.errors import InputError
from rankopt.methods import model_of
from rankopt.models import Quota

LABELS = ["New York", "New_York", "e1-é", "=李", r"\input{x} 50% & $a_b^#~"]


def ratings():
    scores = np.random.default_rng(1).integers(1, 8, (4, 5))
    return rankopt.Ratings.from_wide(pd.DataFrame(scores, columns=LABELS))


def ratios():
    upper = np.triu(np.random.default_rng(1).normal(size=(5, 5)), 1)
    return Comparisons.from_ratios(pd.DataFrame(np.exp(upper - upper.T), LABELS, LABELS))


def margins():
    return ratings().to_comparisons()


def lolib():
    from dataclasses import replace

    return replace(Comparisons.from_matrix(np.random.default_rng(1).integers(0, 9, (5, 5))), sense="max")


LOCKS = {"locks": [(LABELS[0], LABELS[2], 1)]}
MODELS = [
    (ratings, "close-rankings", LOCKS | {"bounds": (0, 9)}),
    (ratings, "close-rankings", {}),
    (ratings, "close-rankings", {"deviation": 0.5}),
    (ratings, "ali-cook-kress", LOCKS),
    (ratings, "kemeny", LOCKS | {"quotas": [Quota(LABELS[3:], 2, at_least=2)]}),
    (ratings, "kemeny", {"ties": True}),
    (lolib, "kemeny", {}),
    (ratings, "footrule", {}),
    (margins, "massey", {}),
    (ratios, "log-least-squares", {}),
    (ratios, "chandran-golden-wasil", {}),
]


@pytest.mark.parametrize("extension", ["lp", "mps"])
@pytest.mark.parametrize(("data", "method", "options"), MODELS)
def test_highs_and_scip_reach_our_objective(tmp_path, data, method, options, extension):
    model, path = model_of(data(), method, options), tmp_path / f"model.{extension}"
    table, ranking = rankopt.export(model, path), model.solve()
    highs, scip = highspy.Highs(), pyscipopt.Model()
    highs.silent()
    highs.readModel(str(path))
    highs.run()
    scip.hideOutput()
    scip.readProblem(str(path))
    scip.setParams({"limits/gap": 1e-6, "limits/time": 20})
    scip.optimize()
    sign = -1 if (extension, ranking.sense) == ("mps", "max") else 1  # an MPS file always minimises
    assert [highs.getObjectiveValue(), scip.getObjVal()] == pytest.approx([sign * ranking.objective] * 2, rel=1e-6)
    assert all(any(f"__{name}" in column for column in highs.getLp().col_names_) for name in table["name"])
    assert model.evaluate(ranking)[:2] == pytest.approx((ranking.objective, 0), abs=1e-9)


@pytest.mark.parametrize(("data", "method", "options"), MODELS)
def test_the_pyomo_form_hands_back_a_ranking(data, method, options):
    import pyomo.environ as pyo

    model = model_of(data(), method, options)
    form = model.to_pyomo()
    pyo.SolverFactory("highs").solve(form.problem)
    assert form.ranking().objective == pytest.approx(model.solve().objective)


def test_the_table_leads_back_to_the_labels(tmp_path, capsys):
    ratings().to_frame().to_csv(tmp_path / "v.csv", index=False)
    assert main(["export", str(tmp_path / "v.csv"), "-o", str(tmp_path / "m.lp")]) == 0
    assert "m.lp.names.csv" in capsys.readouterr().err
    names = pd.read_csv(tmp_path / "m.lp.names.csv").set_index("item")["name"].to_dict()
    assert names == {
        "'=李": "item1",
        "New York": "New_York",
        "New_York": "New_York_2",
        "e1-é": "e1_e",
        LABELS[4]: "input_x_50_a_b",
    }


@pytest.mark.parametrize(("data", "method", "options"), [*MODELS, (ratios, "ratio-least-squares", {})])
def test_latex_keeps_labels_as_text_and_a_notebook_shows_the_same_formula(tmp_path, data, method, options):
    model = model_of(data(), method, options)
    rankopt.export(model, tmp_path / "m.tex")
    text = (tmp_path / "m.tex").read_text()
    assert r"\input" not in text
    assert model.mathematics().latex() in text
    assert model.mathematics().latex() in model._repr_markdown_()
    assert "Items: 5." in model._repr_markdown_()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_latex_compiles(tmp_path):
    rankopt.export(model_of(ratings(), "close-rankings", LOCKS | {"deviation": 1}), tmp_path / "m.tex")
    subprocess.run(["pdflatex", "-halt-on-error", "m.tex"], cwd=tmp_path, check=True, capture_output=True)
    assert (tmp_path / "m.pdf").exists()


def test_the_stated_size_is_that_of_the_textbook_model():
    model = model_of(ratings(), "kemeny", {})
    problem = model.to_pyomo().problem
    assert model.mathematics().size == (5, 20, len(problem.one_way) + len(problem.transitive))


@pytest.mark.parametrize(
    ("data", "method", "name", "message"),
    [
        (ratings, "average", "m.lp", "no linear or quadratic model"),
        (ratios, "ratio-least-squares", "m.mps", "only as .tex"),
        (ratings, "kemeny", "m.txt", "End the name"),
    ],
)
def test_what_cannot_be_exported_is_refused(tmp_path, data, method, name, message):
    with pytest.raises(InputError, match=message):
        rankopt.export(model_of(data(), method, {}), tmp_path / name)
