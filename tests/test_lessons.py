"""Each lesson opens as a notebook, runs from top to bottom with its assertions, draws, and ends with exercises."""

import re
from pathlib import Path

import jupytext
import matplotlib.pyplot as plt
import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"
LESSONS = sorted(EXAMPLES.glob("*.py"))
each_lesson = pytest.mark.parametrize("lesson", LESSONS, ids=lambda lesson: lesson.stem)


def test_the_table_links_every_lesson():
    assert LESSONS
    assert re.findall(r"\]\((\w+\.py)\)", (EXAMPLES / "README.md").read_text("utf-8")) == [p.name for p in LESSONS]


@each_lesson
def test_is_a_notebook_that_ends_with_exercises(lesson):
    notebook = jupytext.read(lesson)
    first, *_, last = notebook.cells
    assert notebook.metadata.kernelspec.name == "python3"
    assert first.cell_type == last.cell_type == "markdown"
    assert first.source.startswith(f"# {int(lesson.name[:2])}. ")
    assert last.source.startswith("## Exercises")
    assert len(re.findall(r"^\d\. ", last.source, re.MULTILINE)) in (2, 3)


@each_lesson
@pytest.mark.long
def test_runs_and_draws(lesson, tmp_path, monkeypatch):
    shown = []

    def show():
        for number in plt.get_fignums():
            shown.append(plt.figure(number))
            shown[-1].draw_without_rendering()  # a bad formula in a label fails only when it is drawn
        plt.close("all")

    plt.switch_backend("Agg")
    monkeypatch.setattr(plt, "show", show)
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    for number, cell in enumerate(jupytext.read(lesson).cells, 1):
        if cell.cell_type == "code":
            exec(compile(cell.source, f"<{lesson.name}, cell {number}>", "exec"), names)
    assert shown
    assert not list(tmp_path.iterdir()), "A lesson leaves no files behind."
