import json
import logging
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import rankopt
from rankopt.cli import main
from rankopt.cli.terminal import showing_progress

VOTES = """judge,item,score,day,tags,owner
a,A,9,2024-01-01,p,d
a,B,6,2020-01-01,p|q,
a,C,5,2023-01-01,q,a
b,A,5,2024-01-01,p,d
b,D,1,2021-01-01,p,b
c,B,8,2024-01-01,p|q,
c,D,7,2022-01-01,p,b
d,C,3,2022-01-01,q,a
d,D,4,2023-01-01,p,b
"""


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("v.csv").write_text(VOTES)

    def run(line, code=0):
        assert main(shlex.split(line)) == code
        return capsys.readouterr()

    return run


@pytest.mark.parametrize(
    ("flags", "reading", "options"),
    [
        ("--lock D A --lock-gap C B 0.5", {}, {"locks": [("D", "A"), ("C", "B", 0.5)]}),
        ("--bounds -1 1 --direction 0 --deviation 2", {}, {"bounds": (-1, 1), "direction": 0, "deviation": 2}),
        (
            "--categories tags --confidence intensity --confidence categories",
            {"categories": "tags"},
            {"confidence": ["intensity", "categories"]},
        ),
        ("--equal-say judge --normalize", {}, {"equal_say": "judge", "normalize": True}),
        ("--default-votes sqrt --seed 3", {}, {"default_votes": "sqrt", "seed": 3}),
        ("--control-judges 2", {}, {"control_judges": 2}),
        ("--time day --as-of 2025-01-01", {"time": "day"}, {"as_of": "2025-01-01"}),
        ("--time day --no-age-discount", {}, {}),
        ("--lower-is-better --scale 0 10", {"lower_is_better": True, "scale": (0, 10)}, {}),
        ("--solver steepest --max-iterations 1", {}, {"solver": "steepest", "max_iterations": 1}),
        (
            "--method pagerank --damping 0.5 --big-brother 0.2",
            {},
            {"method": "pagerank", "damping": 0.5, "big_brother": 0.2},
        ),
    ],
)
def test_flags_reach_the_library(run, flags, reading, options):
    rows = json.loads(run(f"rank v.csv --format json {flags}").out)["ranking"]
    expected = rankopt.rank(rankopt.read("v.csv", **reading), **options).scores.to_dict()
    assert {row["item"]: row["score"] for row in rows} == pytest.approx(expected)


@pytest.mark.parametrize("name", ["old.csv", "old.json"])
def test_lock_to_keeps_a_saved_ranking(run, name):
    assert run(f"rank v.csv --lower-is-better -o {name}").out == ""
    rows = json.loads(run(f"rank v.csv --lock-to {name} --format json").out)["ranking"]
    assert [row["item"] for row in rows] == rankopt.read_ranking(name).order != rankopt.rank("v.csv").order


def test_top_shows_the_line_the_tie_and_the_first_item_out(run):
    Path("t.csv").write_text("judge,A,B,C,D,E\na,9,5,5,5,1\n")
    out, err = run("rank t.csv --top 2")
    assert [line.split()[1] for line in out.splitlines()[3:]] == ["A", "B", "top", "C", "D", "and"]
    assert '3 items are tied for 1 place in the top 2: "B", "C", "D".' in err
    assert run("rank t.csv --top 1").out.splitlines()[-2].split()[1] == "B"
    assert len(run("rank t.csv --top 1 --format csv").out.splitlines()) == 6


def test_binding_locks_show_their_price(run):
    Path("t.csv").write_text("judge,A,B\na,3,1\n")
    # (2 + gap)² rises by 4 for each unit of gap, at gap 0.
    assert run("rank t.csv --lock B A --direction 0").out.splitlines()[-1].split() == ["B", "A", "0", "4"]


def test_labels_stay_text(run):
    Path("t.csv").write_text("judge,item,score\na,[bold]x[/],1\na,\x1b[2Jy,2\na,-z,3\n")
    out, err = run("rank t.csv --lock '[bold]x[/]' -z --top 1")
    out += run("compare t.csv").out
    assert "[bold]x[/]" in out
    assert r"\x1b[2Jy" in out
    assert "\x1b" not in out + err


def test_compare(run):
    assert "Kendall tau-b" in run("compare v.csv --top 1").out
    assert run("compare v.csv --method average --format csv").out.startswith("item,average\n")
    document = json.loads(run("compare v.csv --format json").out)
    assert {row["item"]: row["pagerank"] for row in document["ranks"]} == dict(rankopt.rank("v.csv", "pagerank").ranks)


@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        ("rank missing.csv", 2, "missing.csv: No such file"),
        ("rank", 2, "SOURCE"),
        ("rnak v.csv", 2, "rnak"),
        ("rank v.csv --tpo 3", 2, "--tpo"),
        ("rank v.csv --top 0", 2, "--top"),
        ("rank v.csv --lock A", 2, "--lock"),
        ("rank v.csv --lock A Z", 2, '"Z"'),
        ("rank v.csv --damping 0.5", 2, "pagerank"),
        ("rank v.csv -o v.csv", 2, "holds the votes"),
        ("rank v.csv -o r.doc", 2, "--format"),
        ("rank v.csv -o nowhere/r.csv", 2, "no folder"),
        ("rank v.csv --lock-gap A B 1 --lock B A", 3, "contradict"),
    ],
)
def test_errors_are_one_line(run, line, code, message):
    out, err = run(line, code)
    assert (out, err.count("\n")) == ("", 1)
    assert message in err


def test_version_and_help(run):
    assert run("--version").out.startswith("rankopt ")
    assert "--lock-to" in run("rank --help").out


def test_ctrl_c_is_quiet(run, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr("rankopt.methods.rank", interrupt)
    assert run("rank v.csv", 130) == ("", "")


@pytest.mark.parametrize(("is_terminal", "shown"), [(True, "\r\x1b[Kstep 0\r\x1b[K"), (False, "")])
def test_progress_is_throttled_and_for_terminals_only(capsys, monkeypatch, is_terminal, shown):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    monkeypatch.setattr("rankopt.cli.terminal.PROGRESS_INTERVAL", 60)
    with showing_progress():
        for step in range(3):
            logging.getLogger("rankopt.progress").info("step %d", step)
    assert capsys.readouterr().err == shown


def test_a_closed_pipe_is_quiet_and_no_slow_library_loads(run):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-X", "importtime", "-m", "rankopt", "rank", "v.csv"]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert done.returncode == 141
    assert all(line.startswith(("import time:", "Note:")) for line in done.stderr.splitlines())
    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "pandas" in loaded
    assert not loaded & {"cvxpy", "pyomo", "networkx", "highspy", "scipy.stats", "scipy.optimize", "rich.console"}
