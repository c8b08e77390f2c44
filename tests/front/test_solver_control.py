"""Solver options, the gap, the log and the start: each has its effect, or is refused."""

import json
from dataclasses import replace

import numpy as np
import pytest

import rankopt
from rankopt.cli import main
from rankopt.cli.solver_flags import read_start
from rankopt.errors import InputError, SolverError
from rankopt.instances import Comparisons
from rankopt.instances.examples import contest
from rankopt.models import AliCookKress, CloseRankings, Footrule, Kemeny, PageRank, Parity
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.runners.options import DIALECTS, options_for


def tournament(size=9, seed=1):
    return Comparisons.from_matrix(np.random.default_rng(seed).integers(0, 20, (size, size)) * (1 - np.eye(size)))


def routes(model):
    return [(backend, solver) for backend in ("cvxpy", "pyomo") for solver in model.solvers(backend)]


def fair_footrule():
    return Footrule(contest(), constraints=[Parity({item: item % 3 for item in contest().items}, 0.05)])


def solved(model, *route, **controls):
    try:
        return model.solve(*route, **controls)
    except SolverError as error:
        if "licen" in str(error).lower():
            pytest.skip(str(error))
        raise


@pytest.mark.parametrize(("backend", "solver"), routes(Kemeny))
def test_each_integer_solver_takes_our_limits_and_a_start_and_keeps_off_stdout(backend, solver, capfd):
    model = Kemeny(tournament(6))
    best = model.solve()
    can_start = solver in model._starting_solvers(backend)
    found = solved(model, backend, solver, 100, **({"start": best.order[::-1]} if can_start else {}))
    assert (found.status, found.claim, found.objective) == ("optimal", "optimal", best.objective)
    assert capfd.readouterr() == ("", "")
    if not can_start:
        with pytest.raises(InputError, match=r"takes no warm start through .* These do: branch-and-cut"):
            model.solve(backend, solver, start=best)


@pytest.mark.parametrize(("backend", "solver"), [("highspy", "highs"), *routes(AliCookKress)])
def test_each_solver_refuses_an_unknown_option(backend, solver):
    with pytest.raises(InputError, match='"no_such"'):
        solved(AliCookKress(contest()), backend, solver, solver_options={"no_such": 1})


@pytest.mark.parametrize("solver", Footrule.solvers("cvxpy"))
def test_the_footrule_through_each_solver(solver):
    model = Footrule(contest())
    assert solved(model, "cvxpy", solver, 100).objective == pytest.approx(model.solve().objective)


@pytest.mark.parametrize(
    ("backend", "solver", "options", "message"),
    [
        ("pyomo", "highs", {"presolv": "off"}, 'Did you mean "presolve"'),
        ("pyomo", "highs", {"presolve": "never"}, 'the value "never"'),
        ("pyomo", "cbc", {"cuts": "never"}, 'the value "never"'),
        ("pyomo", "glpk", {"nopresol": 3}, 'the value "3"'),
        ("cvxpy", "scipy", {"maxiter": 3}, "no option"),  # SciPy's LP solver has it, and its integer one does not
    ],
)
def test_what_an_interface_would_ignore_is_refused(backend, solver, options, message):
    if solver not in Kemeny.solvers(backend):
        pytest.skip(f"needs {solver}")
    with pytest.raises(InputError, match=message):
        Kemeny(tournament(4)).solve(backend, solver, solver_options=options)


def extended_lp():
    form = AliCookKress(contest()).to_cvxpy()
    return form.extended({"lead": form[2] >= form[9] + 1})


@pytest.mark.parametrize("backend", ["highspy", "cvxpy", "pyomo"])
@pytest.mark.parametrize("build", [lambda: AliCookKress(contest()), lambda: Footrule(contest()), extended_lp])
def test_an_option_reaches_the_solver_and_no_check_and_its_log_goes_to_stderr(build, backend, capfd):
    model = build()
    found = model.solve(backend, "highs", solver_options={"presolve": "off"}, log=True)
    out, log = capfd.readouterr()
    assert (found.status, found.objective) == ("optimal", pytest.approx(model.solve().objective))
    assert not out
    assert log.count("Coefficient ranges") == 1
    assert "Presolving" not in log


def test_without_that_option_the_log_tells_of_presolve(capfd):
    extended_lp().solve("highspy", log=True)
    assert "Presolving" in capfd.readouterr().err


@pytest.mark.parametrize(
    ("build", "controls", "message"),
    [
        (CloseRankings, {"solver_options": {"a": 1}}, r"native/cg takes no solver options.*clarabel"),
        (Kemeny, {"backend": "highspy", "solver_options": {"presolve": "off"}}, "our own search"),
        (PageRank, {"backend": "networkx", "solver_options": {"tol": 1}}, "No route of pagerank does"),
        (Kemeny, {"backend": "cvxpy", "solver_options": ["presolve"]}, "maps names to values"),
        (Kemeny, {"backend": "cvxpy", "gap": 0.1, "solver_options": {"mip_rel_gap": 0.2}}, "given twice"),
        (Kemeny, {"gap": 5}, "a share of the objective"),
        (AliCookKress, {"gap": 0.1}, "needs none"),
        (Footrule, {"gap": 0.1}, "needs none"),
        (Footrule, {"start": [1, 2]}, "No solver of footrule does"),
        (AliCookKress, {"backend": "pyomo", "start": [1, 2]}, "min-cut"),
        (Kemeny, {"start": [1, 2, 1]}, '"1" more than once'),
        (Kemeny, {"start": ["nobody"]}, "no item in common"),
        (Kemeny, {"start": [[1, 2], [3]]}, "flat list"),
    ],
)
def test_what_would_have_no_effect_is_refused(build, controls, message):
    with pytest.raises(InputError, match=message):
        build(contest()).solve(**controls)


@pytest.mark.parametrize(
    ("build", "backend"),
    [
        (lambda: Kemeny(tournament(24)), "auto"),
        (fair_footrule, "highspy"),
    ],
)
def test_a_gap_ends_a_search_early_and_within_it(build, backend):
    found = build().solve(backend, gap=0.5)
    assert (found.status, found.claim) == ("feasible", "within_gap")
    assert 0 < found.objective - found.bound <= 0.5 * found.objective
    assert any("gap that was asked for" in note for note in found.notes)


@pytest.mark.parametrize(
    ("solver", "sign"), [("cbc", "ratioGap was changed from 0 to 0.25"), ("glpk", "--mipgap 0.25")]
)
def test_a_gap_reaches_a_textbook_solver_whose_claim_then_says_so(solver, sign, capfd):
    if solver not in Kemeny.solvers("pyomo"):
        pytest.skip(f"needs {solver}")
    assert Kemeny(tournament(6)).solve("pyomo", solver, gap=0.25, log=True).claim == "within_gap"
    assert sign in capfd.readouterr().err


@pytest.mark.parametrize(("backend", "solver"), [(each, name) for each in DIALECTS for name in DIALECTS[each]])
def test_a_solver_gets_the_shorter_of_two_time_limits_and_no_zero_that_means_forever(backend, solver):
    if (name := DIALECTS[backend][solver].time) is not None:
        least = options_for(backend, solver, TimeBudget(0), is_integer=True)[name]
        assert least == 0 if solver == "highs" else least > 0  # HiGHS stops at once at 0
        budget = TimeBudget(1000, solver_options={name: 7})
        assert options_for(backend, solver, budget, is_integer=True)[name] == 7
        assert options_for(backend, solver, replace(budget, time_limit=0), is_integer=True)[name] < 7


def test_with_no_time_the_start_comes_back():
    kemeny, deviations, footrule = Kemeny(tournament(30)), AliCookKress(contest()), fair_footrule()
    for model, backend in [(kemeny, "auto"), (deviations, "native"), (deviations, "highspy"), (footrule, "highspy")]:
        good = model.solve(gap=0.2) if model is kemeny else model.solve()
        start = good if model is deviations else good.order
        assert model.solve(backend, time_limit=0, start=start).objective <= good.objective + 1e-9


@pytest.mark.parametrize(
    ("solver", "sign"), [("highs", "Assessing feasibility of MIP solution"), ("cbc", "MIPStart provided")]
)
def test_a_start_reaches_a_textbook_solver(solver, sign, capfd):
    if solver not in Kemeny.solvers("pyomo"):
        pytest.skip(f"needs {solver}")
    model = Kemeny(tournament())
    model.solve("pyomo", solver, start=list(model.items), log=True)
    assert sign in capfd.readouterr().err


@pytest.mark.parametrize("method", ["close-rankings", "ali-cook-kress", "kemeny", "pagerank", "plackett-luce"])
def test_an_order_is_a_start(method):
    plain = rankopt.rank(contest(), method)
    warm = rankopt.rank(contest(), method, start=[*plain.order[:0:-1], "Typo"])
    assert (warm.status, warm.objective) == (plain.status, pytest.approx(plain.objective))
    assert 'The start names "Typo", which the data does not have.' in warm.notes


@pytest.mark.parametrize(
    "text", ["B\nA c\n\n7\n", "B, A c, 7", "B > A c > 7\n", "1. B\n2. A c\n3. 7", '\ufeff- B\r\n- "A c"\r\n- 7']
)
def test_a_start_as_people_type_it(text, tmp_path):
    (path := tmp_path / "start.txt").write_bytes(text.encode())
    assert read_start(path) == ["B", "A c", "7"]


def test_the_flags(tmp_path, capfd):
    contest().to_frame().to_csv(votes := tmp_path / "votes.csv", index=False)
    rank = ["rank", str(votes), "--method", "kemeny"]
    for saved in (tmp_path / "saved.csv", tmp_path / "saved.json"):
        assert main([*rank, "-o", str(saved)]) == 0
        assert read_start(saved).order == rankopt.read_ranking(saved).order
    capfd.readouterr()
    options = ["--solver-option", "random_seed", "3", "--solver-option", "objective_target", "-1e9"]
    flags = ["--backend", "pyomo", "--gap", "0.001", "--log", "--start", str(saved), "--format", "json"]
    assert main([*rank, *options, *flags]) == 0
    out, log = capfd.readouterr()
    assert json.loads(out)["objective"] == rankopt.read_ranking(saved).objective
    assert "Solving report" in log
    assert main(["fit", str(votes), "--log", "--start", str(saved), "--format", "json"]) == 0
    out, log = capfd.readouterr()
    assert json.loads(out)
    assert "iteration 1" in log
    assert main(["rank", str(votes), "--intervals", "--log", "--start", str(saved)]) == 0
    assert main([*rank, "--start", str(tmp_path / "absent.txt")]) == 2
    assert main(["fit", str(votes), "--model", "mallows", "--model", "plackett-luce", "--log"]) == 2
