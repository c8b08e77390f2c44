"""A program written against a release keeps working, and what it stored keeps opening."""

import ast
import re
from pathlib import Path

import pytest
import surface

import rankopt
from rankopt.methods import METHODS

STORED = Path(__file__).parent / "stored"
UPDATE = "Run: python tests/support/surface.py"


@pytest.fixture(scope="module")
def lines():
    return set(surface.RECORD.read_text("utf-8").splitlines()), surface.surface()


def test_nothing_recorded_is_gone_or_changed_and_all_that_is_new_is_recorded(lines):
    recorded, today = lines
    assert sorted(recorded - today) == [], "This breaks users' programs. Keep these as they were."
    assert sorted(today - recorded) == [], f"If these are meant to be public for good, record them. {UPDATE}"


def test_the_reference_page_is_current():
    assert surface.REFERENCE.read_text("utf-8") == surface.reference(), UPDATE


def test_each_model_is_listed_under_its_own_name():
    assert [model.method for model in METHODS.values()] == list(METHODS)


def test_the_manual_and_the_examples_import_only_what_is_public():
    public = set(surface.objects()[1])
    pages = [surface.ROOT / "README.md", *surface.ROOT.glob("docs/*.md"), *surface.ROOT.glob("examples/**/*.py")]
    used = {
        (page.name, f"{module}.{name}")
        for page in pages
        if page.name != "architecture.md"
        for module, names in re.findall(r"from (rankopt[\w.]*) import (\([^)]*\)|.*)", page.read_text("utf-8"))
        for name in re.findall(r"\w+", re.sub(r" as \w+|#.*", "", names))
    }
    assert len(used) > 50
    assert sorted(each for each in used if each[1] not in public) == []


@pytest.mark.parametrize("extension", ["json", "csv", "xlsx"])
def test_a_ranking_stored_in_format_1_opens(extension):
    ranking = rankopt.read_ranking(STORED / "1" / f"ranking.{extension}")
    assert ranking.ranks.to_dict() == {"=b": 1, "007": 1, "c": 3, "unseen": 4}
    assert ranking.scores.tolist()[:3] == pytest.approx([3.5, 3.5, 0.5])
    assert ranking.votes.tolist() == [2, 2, 1, 0]
    if extension == "json":
        assert (ranking.method, ranking.status, ranking.scale) == ("close-rankings", "optimal", (1, 5))
        assert ranking.locks[["above", "below", "binding"]].to_numpy().tolist() == [["=b", "007", True]]


def test_panels_stored_in_format_1_open():
    assert {name: each.order for name, each in rankopt.read_rankings(STORED / "1" / "panels.json").items()} == {
        "north": ["a", "b"],
        "south": ["d", "c"],
    }


@pytest.mark.parametrize("extension", ["csv", "parquet"])
def test_benchmark_results_stored_in_format_1_open(extension):
    results = rankopt.read_runs(STORED / "1" / f"runs.{extension}")
    assert results.runs["solver"].tolist() == ["cg", "newton"]
    assert results.runs["objective"].tolist() == pytest.approx([90.01804848] * 2)
    assert results.summary()["solved"].tolist() == [1, 1]


def test_the_benchmarks_import_only_what_exists():
    """They are too slow to run here, and a moved module would break one unseen."""
    for script in surface.ROOT.glob("benchmarks/*.py"):
        for node in ast.walk(ast.parse(script.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("rankopt"):
                exec(ast.unparse(node), {})
