import json
import os
import time

import numpy as np
import pandas as pd
import pytest

import rankopt
from rankopt.benchmarking import Benchmark, running
from rankopt.benchmarking.child import Job, run
from rankopt.benchmarking.routes import routes_of
from rankopt.cli import main
from rankopt.errors import InputError
from rankopt.instances.examples import contest
from rankopt.methods import METHODS
from rankopt.output.figures import picture


@pytest.mark.long
def test_a_wrong_a_crashing_a_hanging_and_a_greedy_solver_each_become_a_row():
    planted = {
        "right": lambda model: model.solve().scores,
        "reversed": lambda model: -model.solve().scores + 100 * (model.solve().scores.index == 2),
        "cheating": lambda model: rankopt.rank(contest()).scores,
        "crashing": lambda model: os.abort(),
        "raising": lambda model: 1 / 0,
        "hanging": lambda model: time.sleep(600),
        "greedy": lambda model: (np.ones(80_000_000), time.sleep(600)),
    }
    options = {"time_limit": 1, "memory_limit": 500, "jobs": 2, "locks": [(2, 9)]}
    runs = rankopt.bench({"contest": contest()}, "close-rankings", routes="cg", own=planted, **options).runs.set_index(
        "solver"
    )
    assert runs["status"].to_dict() == {
        **{"cg": "optimal", "right": "optimal", "reversed": "wrong", "cheating": "wrong"},
        **{"crashing": "crashed", "raising": "crashed", "hanging": "timeout", "greedy": "memory"},
    }
    assert runs.index[runs["correct"]].tolist() == ["cg", "right"]
    assert runs.loc["cheating", "violation"] > 0.5
    assert runs.loc["cheating", "objective"] < runs.loc["cg", "objective"]
    assert "ZeroDivisionError" in runs.loc["raising", "message"]


@pytest.mark.parametrize(
    ("method", "least"), [("close-rankings", 5), ("ali-cook-kress", 4), ("kemeny", 3), ("pagerank", 2)]
)
def test_every_installed_route_agrees(method, least):
    """In this process, to spare a start-up for each."""
    routes = routes_of(METHODS[method], None, {})
    labels = {"instance": "contest", "method": method, "time_limit": 20}
    rows = [
        labels | {"backend": each.backend, "solver": each.solver} | run(Job(contest(), method, {}, each, 20))
        for each in routes
    ]
    runs = Benchmark.of(rows).runs
    assert len(runs) >= least
    assert runs["correct"].all(), runs[~runs["correct"]].to_dict("records")
    assert method == "pagerank" or (runs["solver"] == "scip").sum() == 2


def test_a_built_in_solver_that_lies_is_wrong(monkeypatch):
    def row(backend):
        (route,) = routes_of(METHODS["close-rankings"], [backend], {})
        return {"instance": "x", "method": "m", "backend": backend} | run(
            Job(contest(), "close-rankings", {}, route, 9)
        )

    monkeypatch.setattr("rankopt.solvers.runners.highs_runner.HIGHS_OPTIONS", {"qp_regularization_value": 5.0})
    assert Benchmark.of([row("cg"), row("highspy")]).runs["status"].tolist() == ["optimal", "wrong"]


@pytest.fixture
def in_process(monkeypatch):
    """Runs without child processes, and a list of those that were made."""
    import pickle
    from io import BytesIO

    made = []

    def watched_run(job, **_):
        file = BytesIO(job)
        made.append([pickle.load(file), pickle.load(file)][1])
        return run(made[-1])

    monkeypatch.setattr(running, "watched_run", watched_run)
    return made


@pytest.mark.parametrize("extension", ["csv", "parquet"])
def test_an_interrupted_comparison_resumes_and_its_file_reads_back(tmp_path, in_process, extension):
    def interrupt():
        raise KeyboardInterrupt

    path, routes = tmp_path / f"runs.{extension}", ["cg", "newton"]
    with pytest.raises(KeyboardInterrupt):
        rankopt.bench({"=a": contest(), "007": interrupt}, "close-rankings", routes=routes, path=path)
    assert len(rankopt.read_runs(path).runs) == 2
    result = rankopt.bench({"=a": contest(), "007": contest()}, "close-rankings", routes=routes, path=path)
    assert (len(in_process), len(result.runs)) == (4, 4)
    pd.testing.assert_frame_equal(rankopt.read_runs(path).runs, result.runs)
    with pytest.raises(InputError, match="other data, options or limits"):
        rankopt.bench({"=a": contest()}, "close-rankings", routes=routes, path=path, direction=0)


def test_another_file_is_never_overwritten(tmp_path):
    (tmp_path / "votes.csv").write_text("judge,item,score\na,x,1\n")
    with pytest.raises(InputError, match="not a table that rankopt bench saved"):
        rankopt.bench([contest()], "average", path=tmp_path / "votes.csv")


def test_the_command_takes_folders_and_generators(tmp_path, in_process, capsys):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/good.csv").write_text("judge,item,score\na,x,1\na,y,5\n")
    (tmp_path / "in/bad.csv").write_text("judge,item,score\na,x,?\n")
    command = ["bench", str(tmp_path / "in"), "--generate", "panel", "--sizes", "5", "8", "--route", "highspy"]
    command += ["--method", "kemeny", "--method", "close-rankings"]
    assert main([*command, "--format", "json", "--plots", str(tmp_path / "plots")]) == 0
    runs = pd.DataFrame(json.loads(capsys.readouterr().out)["runs"])
    assert runs["status"].value_counts().to_dict() == {"optimal": 6, "unreadable": 2}
    assert (tmp_path / "plots/profile.png").read_bytes().startswith(b"\x89PNG")
    assert main(command) == 0
    assert "kemeny: highspy/highs" in capsys.readouterr().out


def test_the_summary_and_the_profile_follow_their_definitions():
    times = {("a", "x"): 0.9, ("a", "$y"): 1.8, ("b", "x"): 3.9, ("b", "$y"): None}
    rows = [
        {"instance": name, "items": ord(name), "method": "m", "backend": "p", "solver": solver, "time_limit": 7.5}
        | (
            {"status": "optimal", "objective": 1, "build_seconds": 0.5, "solve_seconds": seconds - 0.5}
            if seconds
            else {"status": "timeout"}
        )
        for (name, solver), seconds in times.items()
    ]
    result = Benchmark.of(rows)
    assert result.summary()["seconds"].tolist() == pytest.approx([np.sqrt(1 * 4) - 0.1, np.sqrt(1.9 * 7.6) - 0.1])
    assert result.summary()["solved"].tolist() == [2, 1]
    slower = result.plot_profile().axes[0].lines[1]
    assert (slower.get_xdata()[1], slower.get_ydata()[-1]) == (pytest.approx(2), 0.5)
    assert picture(result.plot_scaling(), "png").startswith(b"\x89PNG")

    other = rows[0] | {"method": "n", "instance": "c", "solve_seconds": 50}
    first, second = Benchmark.of([*rows, other]).plot_profile().axes
    assert [line.get_ydata()[-1] for line in first.lines] == [1, 0.5]
    assert [(line.get_label(), line.get_xdata()[1], line.get_ydata()[-1]) for line in second.lines] == [("p/x", 1, 1)]


@pytest.mark.long
def test_a_dask_cluster():
    from distributed import LocalCluster

    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        result = rankopt.bench(
            [contest()], "close-rankings", routes=["cg", "newton"], scheduler=cluster.scheduler_address
        )
    assert result.runs["correct"].tolist() == [True, True]
    assert (result.runs["peak_mb"] > 20).all()


def test_solvers_are_listed_with_their_versions(capsys):
    assert main(["solvers", "--format", "json"]) == 0
    table = pd.DataFrame(json.loads(capsys.readouterr().out)["solvers"]).set_index(["backend", "solver"])
    assert "kemeny" in table.loc[("pyomo", "scip"), "methods"]
    assert "kemeny" not in table.loc[("cvxpy", "clarabel"), "methods"]
    assert table.loc[("highspy", "highs"), "version"][0].isdigit()
