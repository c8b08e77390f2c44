"""From cvxpy and Pyomo to a program and back, and from a program to a file."""

from dataclasses import replace

import cloudpickle
import cvxpy as cp
import highspy
import numpy as np
import pyomo.environ as pyo
import pyscipopt
import pytest
from scipy.sparse import csr_array

from rankopt.errors import InputError
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.linear import Rows, Variables
from rankopt.solvers.programs import solve
from rankopt.solvers.programs.completing import completed
from rankopt.solvers.programs.from_cvxpy import read_cvxpy
from rankopt.solvers.programs.from_pyomo import read_pyomo
from rankopt.solvers.programs.program import AbsoluteTerms, Program
from rankopt.solvers.programs.writing import program_file

TARGET = np.array([[1.0, -2, 3], [0.5, 4, -1]])


def solved(program):
    return solve.solve_program(program, *solve.auto_route(program), TimeBudget())


@pytest.mark.parametrize(
    ("loss", "kind"),
    [
        (lambda x: cp.norm1(x - TARGET) + cp.max(x[:, 1:]), "LP"),
        (lambda x: cp.sum_squares(x - TARGET) + x[[0, 1], [2, 0]] @ [1, 2] + 7, "QP"),
        (lambda x: cp.sum(cp.huber(x.T - TARGET.T, 0.5)) + cp.quad_form(x[0], np.eye(3) + 1), "QP"),
        (lambda x: cp.sum(cp.norm(x - TARGET, axis=1)) + cp.sum(cp.norm(x, axis=0)) / 3, "SOCP"),
        (lambda x: cp.sum(cp.power(cp.abs(x - TARGET), 1.5, approx=False)), "SOCP"),
        (lambda x: cp.pnorm(x[0] - TARGET[0], 3, approx=False) - cp.geo_mean(x[1], approx=False), "SOCP"),
        (lambda x: cp.log_sum_exp(x - TARGET) - cp.sum(cp.entr(x + 1)), "EXP"),
    ],
)
def test_cvxpy_agrees_with_its_own_solve(loss, kind):
    x, limit = cp.Variable((2, 3), nonneg=True), cp.Parameter(value=2.0)
    total, cap = cp.sum(x) == 5, x[1] <= limit
    expected = cp.Problem(cp.Minimize(loss(x)), [total, cap]).solve(cp.CLARABEL)
    reading = read_cvxpy(cp.Maximize(-loss(x)), {"total": [total], "cap": [cap]}, [x])
    answer = solved(reading.program)
    assert (reading.program.problem_class, reading.is_maximised, answer.is_proven) == (kind, True, True)
    assert answer.objective == pytest.approx(expected, rel=1e-6)
    if kind != "LP":
        assert reading.prices(answer) == pytest.approx([-total.dual_value, cap.dual_value.sum()], abs=1e-3)
    reading.write_back(answer.values)
    assert x.value.ravel().tolist() == answer.values[:6].tolist()
    assert loss(x).value == pytest.approx(expected, rel=1e-6)


def test_known_variables_come_first_with_their_domains():
    unused, grid = cp.Variable(2, name="u", bounds=[-1, np.array([2, 3])]), cp.Variable((2, 2), name="g", boolean=True)
    further = cp.Variable(name="f", integer=True, nonpos=True)
    reading = read_cvxpy(None, {"row": [2 * grid[0, 1] + further >= 1]}, [unused, grid])
    variables = reading.program.variables
    assert list(reading.column_names) == ["u[0]", "u[1]", "g[0,0]", "g[0,1]", "g[1,0]", "g[1,1]", "f"]
    assert reading.column_names[3:] == list(reading.column_names)[3:]
    assert variables.lower.tolist() == [-1, -1, 0, 0, 0, 0, -np.inf]
    assert variables.upper.tolist() == [2, 3, 1, 1, 1, 1, 0]
    assert variables.is_integer.tolist() == [False] * 2 + [True] * 5
    assert reading.slacks(np.array([0, 0, 0, 1, 0, 0, -3.0])).tolist() == [-2]
    assert len(read_cvxpy(None, {}, [grid]).program.rows) == 0


def test_slacks_are_the_users_own_and_survive_pickling():
    x = cp.Variable(2)
    constraints = {"ball": [cp.sum_squares(x) <= 30], "tie": [x[0] == x[1]], "cone": [cp.SOC(x[0] + 4, x)]}
    reading = cloudpickle.loads(cloudpickle.dumps(read_cvxpy(None, constraints, [x])))
    values = np.r_[3, 4, np.zeros(len(reading.program.variables) - 2)]
    assert reading.slacks(values) == pytest.approx([5, -1, 2])
    reading.write_back(values)
    assert x.value is None


def test_leaving_out_a_constraint_leaves_out_its_domain():
    x = cp.Variable()
    reading = read_cvxpy(None, {"log": [cp.log(x) >= 0], "negative": [x <= -1], "small": [cp.abs(x) <= 5]}, [x])
    assert solved(reading.without(["small"])).values is None
    assert -5 <= solved(reading.without(["log"])).values[0] <= -1


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda x: cp.square(x[0]) >= 1, "not convex"),
        (lambda x: True, "just True"),
        (lambda x: x[0], "not a cvxpy constraint"),
        (lambda x: x[0] <= np.inf, "infinite"),
        (lambda x: x[0] <= cp.Parameter(name="cap"), '"cap"'),
        (lambda x: cp.lambda_max(cp.diag(x)) <= 1, "semidefinite"),
        (lambda x: cp.diag(x) >> 0, "not supported"),
    ],
)
def test_cvxpy_errors_name_the_constraint(make, words):
    x = cp.Variable(2)
    with pytest.raises(InputError, match=f'"mine".*{words}'):
        read_cvxpy(None, {"fine": [x >= 0], "mine": [make(x)]}, [x])


def read(model):
    constraints = {each.name: list(each.values()) for each in model.component_objects(pyo.Constraint)}
    return read_pyomo(model.goal, constraints, list(model.x.values()))


@pytest.fixture
def model():
    model = pyo.ConcreteModel()
    model.x = pyo.Var([0, 1], bounds=(-10, 10))
    return model


def test_pyomo_rows_domains_and_prices(model):
    model.cap, model.two = pyo.Param(mutable=True, initialize=3), pyo.Var(initialize=2)
    model.two.fix()
    model.ranged = pyo.Constraint(expr=(1, model.two * model.x[0] + 1, model.cap))
    model.equal = pyo.Constraint(expr=model.x[1] + model.two == 6)
    model.goal = pyo.Objective(expr=4 * model.x[0] - model.x[1] ** 2 + 1, sense=pyo.maximize)
    reading = read(model)
    answer = solved(reading.program)
    assert (reading.program.problem_class, answer.is_proven, answer.objective) == ("QP", True, pytest.approx(11))
    assert reading.prices(answer) == pytest.approx([2, 8])
    assert list(reading.column_names) == ["x[0]", "x[1]", "two"]
    reading.write_back(answer.values)
    assert [model.x[0].value, model.x[1].value, model.two.fixed] == [pytest.approx(1), pytest.approx(4), True]


def test_a_pyomo_least_worst_of_squares_needs_only_clarabel(model):
    model.t, x = pyo.Var(), model.x
    model.first = pyo.Constraint(expr=(x[0] - x[1] - 4) ** 2 <= model.t)
    model.second = pyo.Constraint(expr=model.t - (x[0] - x[1]) ** 2 >= 0)
    model.loose = pyo.Constraint(expr=(x[0] - x[1]) ** 2 <= 9)
    model.goal = pyo.Objective(expr=model.t)
    pickled = cloudpickle.dumps(read(model))
    assert b"pyomo.core" not in pickled
    reading = cloudpickle.loads(pickled)
    answer = solved(reading.program)
    assert (reading.program.problem_class, answer.is_proven) == ("SOCP", True)
    assert answer.objective == pytest.approx(4, rel=2e-7)
    assert reading.slacks(answer.values) == pytest.approx([0, 0, 5], abs=1e-5)
    assert reading.prices(answer) == pytest.approx([0.5, 0.5, 0], abs=1e-4)


def test_what_is_not_convex_is_solved_but_not_proven(model, monkeypatch):
    model.outside = pyo.Constraint(expr=model.x[0] * model.x[1] >= 4)
    model.goal = pyo.Objective(expr=model.x[0] ** 4 + model.x[1] ** 4)
    reading = cloudpickle.loads(cloudpickle.dumps(read(model)))
    answer = solved(reading.program)
    assert (answer.objective, answer.is_proven) == (pytest.approx(32, rel=1e-4), False)
    assert answer.claim == "optimal"
    values, violation = completed(reading.program, np.array([1.0, 2]), TimeBudget())
    assert [values[2], violation, *reading.slacks(values)] == pytest.approx([17, 0.5, -2])
    monkeypatch.setattr(solve, "installed_solvers", lambda *_: ("highs",))
    with pytest.raises(InputError, match='extra "scip"'):
        solved(reading.program)


def test_pyomo_errors_name_the_constraint(model):
    model.goal, model.cap = pyo.Objective(expr=0), pyo.Param(mutable=True)
    model.mine = pyo.Constraint(expr=model.x[0] <= model.cap)
    with pytest.raises(InputError, match=r'"mine".*"cap"'):
        read(model)
    model.mine.set_value(float("nan") * model.x[0] <= 1)
    with pytest.raises(InputError, match=r'"mine".*NaN'):
        read(model)


@pytest.mark.parametrize("extension", [".lp", ".mps"])
@pytest.mark.parametrize("maximise", [False, True])
@pytest.mark.parametrize("is_quadratic", [False, True])
def test_highs_and_scip_find_the_optimum_in_a_file(extension, maximise, is_quadratic, tmp_path):
    terms = AbsoluteTerms(np.array([0, 1]), np.array([1, 2]), np.array([2.5, -1]), np.array([2.0, 3]))
    variables = Variables.of(
        4, [-np.inf, 0, -3, 0], [np.inf, 1, 9, 1], is_integer=np.arange(4) * (not is_quadratic) > 0
    )
    rows = Rows.of(csr_array([[1.0, 1, 1, 0], [0, 2, -1, 0]]), [0.5, -np.inf], [1.5, 0.5])
    quadratic = csr_array(np.pad(np.eye(3) + 0.5, (0, 1))) if is_quadratic else None
    program = Program(variables, rows, np.array([0.1, 0, -0.2, 0]), 7.0, quadratic, terms)
    path = tmp_path / f"model{extension}"
    path.write_bytes(program_file(program, ["a", "b", "c", "unused"], ["total", "cap"], extension, maximise))
    expected = solved(program).objective * (-1 if maximise and extension == ".lp" else 1)  # MPS always minimises
    highs, scip = highspy.Highs(), pyscipopt.Model()
    highs.silent()
    highs.readModel(str(path))
    highs.run()
    scip.hideOutput()
    scip.readProblem(str(path))
    scip.optimize()
    assert [highs.getObjectiveValue(), scip.getObjVal()] == pytest.approx([expected] * 2, rel=1e-5)
    assert all(name in path.read_text() for name in ("over__1", "under__0", "deviation__1", "total"))
    with pytest.raises(InputError, match="as it needs them"):
        program_file(replace(program, lazy_rows=lambda _: rows), [], [], extension, maximise)
