"""The cross-check agrees where the routes are right, and catches one that is wrong."""

import json
from dataclasses import replace

import numpy as np
import pytest

import rankopt
from rankopt.cli import main
from rankopt.errors import InfeasibleError, InputError, SolverError
from rankopt.instances.examples import contest
from rankopt.instances.generators import noisy_ballots
from rankopt.models import CloseRankings, Kemeny, PageRank, Position
from rankopt.models.optimization.close_rankings import model as close_rankings
from rankopt.models.scoring import pagerank

BALLOTS = noisy_ballots(5, 7, seed=1).data


@pytest.fixture
def few_routes(monkeypatch):
    monkeypatch.setattr(CloseRankings, "routes", {"native": ("cg", "cg-golden"), "highspy": ("highs",)})
    monkeypatch.setattr(Kemeny, "routes", {"native": ("branch-and-cut",), "highspy": ("highs",)})


def spoil(monkeypatch, model, backend, change):
    solve = model._solve

    def spoilt(self, request):
        return change(solve(self, request)) if request.backend == backend else solve(self, request)

    monkeypatch.setattr(model, "_solve", spoilt)


def dissenters(found):
    return found.table.loc[~found.table["agrees"], "backend"].tolist()


def test_the_command_sets_the_routes_side_by_side(tmp_path, monkeypatch, capsys):
    solvers = CloseRankings.solvers
    monkeypatch.setattr(CloseRankings, "solvers", staticmethod(lambda backend: solvers(backend)[:2]))
    contest().to_frame().to_csv(votes := tmp_path / "votes.csv", index=False)
    assert main(["check", str(votes), "--lock", "1", "9", "--format", "json"]) == 0
    checks = json.loads(capsys.readouterr().out)["checks"]
    assert {"method", "backend", "solver", "status", "objective", "difference", "agrees"} <= set(checks[0])
    assert {row["backend"] for row in checks} == {"native", "highspy", "cvxpy", "pyomo", "networkx"}
    assert {"cg-golden", "power"} <= {row["solver"] for row in checks}
    assert all(row["agrees"] is True and row["difference"] < 1e-6 for row in checks)
    assert checks[0]["objective"] == pytest.approx(rankopt.rank(contest(), locks=[(1, 9)]).objective)

    spoil(monkeypatch, PageRank, "networkx", lambda ranking: replace(ranking, scores=ranking.scores * 1.0001))
    assert main(["check", str(votes), "--method", "pagerank"]) == 1
    assert "Disagreement in 2 of 2 routes." in capsys.readouterr().out


@pytest.mark.parametrize("backend", ["native", "highspy"])
def test_wrong_scores_are_caught(few_routes, monkeypatch, backend):
    spoil(monkeypatch, CloseRankings, backend, lambda ranking: replace(ranking, scores=ranking.scores + 1e-4))
    found = rankopt.check(contest(), "close-rankings")
    assert dissenters(found) == ["highspy"]
    assert found.table["difference"].max() == pytest.approx(1e-4, rel=0.01)


@pytest.mark.parametrize(("error", "agrees"), [(1e-4, True), (0.05, False)])
def test_polishing_hides_no_error_of_the_solver(few_routes, monkeypatch, error, agrees):
    run = close_rankings.run_highs_qp

    def rough(*arguments):
        x, report = run(*arguments)
        return x + error * (np.arange(len(x)) == 0), report

    monkeypatch.setattr(close_rankings, "run_highs_qp", rough)
    row = rankopt.check(contest(), "close-rankings").table.iloc[-1]
    assert (row["solver"], row["agrees"]) == ("highs", agrees)
    assert error / 2 < row["solver_error"] <= row["difference"]


def test_a_wrong_order_is_caught_though_it_reports_the_right_objective(few_routes, monkeypatch):
    assert rankopt.check(Kemeny(BALLOTS)).table["agrees"].tolist() == [True, True]
    spoil(monkeypatch, Kemeny, "highspy", lambda ranking: replace(ranking, scores=-ranking.scores))
    assert "highspy" in dissenters(rankopt.check(BALLOTS, "kemeny"))


def test_a_stopped_route_is_skipped_unless_it_beats_the_optimum(few_routes, monkeypatch):
    spoil(monkeypatch, CloseRankings, "highspy", lambda ranking: replace(ranking, status="feasible", claim="stopped"))
    found = rankopt.check(contest(), "close-rankings")
    assert (found.agrees, found.skipped["solver"].tolist()) == (True, ["highs"])

    spoil(monkeypatch, Kemeny, "highspy", lambda found: replace(found, status="feasible", claim="stopped", objective=1))
    assert dissenters(rankopt.check(BALLOTS, "kemeny")) == ["highspy"]


@pytest.mark.parametrize(("error", "status"), [(SolverError, "failed"), (InfeasibleError, "infeasible")])
def test_a_route_that_fails_disagrees(few_routes, monkeypatch, error, status):
    def fail(_):
        raise error("It went wrong.")

    spoil(monkeypatch, CloseRankings, "highspy", fail)
    found = rankopt.check(contest(), "close-rankings")
    assert (dissenters(found), found.table["status"].iloc[-1]) == (["highspy"], status)
    assert "highspy/highs gave no answer: It went wrong." in " ".join(found.notes)


def test_what_is_too_large_or_late_is_skipped_with_its_reason(few_routes, monkeypatch):
    monkeypatch.setattr(pagerank, "MAX_GRAPH_VOTES", 10)
    found = rankopt.check(contest())
    assert found.table["method"].unique().tolist() == ["close-rankings"]
    assert "Skipped pagerank by networkx/pagerank. networkx takes an edge" in " ".join(found.notes)

    found = rankopt.check(contest(), time_limit=0)
    assert found.table.empty
    assert set(found.skipped["reason"]) == {"The time ran out."}


def test_bad_input_is_refused_and_not_skipped(few_routes):
    with pytest.raises(InputError, match="not an option"):
        rankopt.check(contest(), "pagerank", ties=True)
    with pytest.raises(InputError, match="nobody"):
        rankopt.check(contest(), locks=[(1, "nobody")])
    with pytest.raises(InfeasibleError):
        rankopt.check(BALLOTS, "kemeny", constraints=[Position(1, 1, 1), Position(2, 1, 1)])
