"""Every route against scipy, closed forms and brute force."""

import itertools
from dataclasses import replace

import cvxpy as cp
import numpy as np
import pytest
from scipy.optimize import linprog, minimize
from scipy.sparse import csr_array

from rankopt.errors import InputError, SolverError
from rankopt.solvers.budget import TimeBudget
from rankopt.solvers.linear import Rows, Variables
from rankopt.solvers.programs import continuous, integer, simplex, solve
from rankopt.solvers.programs.branching import objective_grid
from rankopt.solvers.programs.completing import completed
from rankopt.solvers.programs.from_cvxpy import read_cvxpy
from rankopt.solvers.programs.program import AbsoluteTerms, Program
from rankopt.solvers.programs.proof import Lagrangian, Run
from rankopt.solvers.programs.solve import auto_route, solve_program, solvers_for

LP_ROUTES = [("highspy", "highs"), ("cvxpy", "highs"), ("cvxpy", "clarabel"), ("cvxpy", "scs"), ("pyomo", "highs")]
QP_ROUTES = [("highspy", "highs"), ("cvxpy", "clarabel"), ("cvxpy", "osqp"), ("pyomo", "highs"), ("pyomo", "scip")]
MILP_ROUTES = [("highspy", "highs"), ("cvxpy", "highs"), ("pyomo", "scip")]


def solved(program, route=None, **options):
    return solve_program(program, *(route or auto_route(program)), TimeBudget(), **options)


def rows(matrix, low=-np.inf, high=np.inf):
    return Rows.of(csr_array(np.array(matrix, dtype=float)), low, high)


def random_lp(seed):
    rng = np.random.default_rng(seed)
    matrix = rng.normal(size=(12, 6))
    return Program(Variables.of(6), rows(matrix, -rng.random(12)), matrix.T @ rng.random(12), 3.0)


def knapsacks(seed, size=9):
    rng = np.random.default_rng(seed)
    weights = rng.integers(1, 30, (2, size))
    cost = -rng.integers(1, 40, size) / 10
    return Program(Variables.of(size, 0, 1, is_integer=True), rows(weights, high=weights.sum(axis=1) // 2), cost)


def brute_force(program):
    points = np.array(list(itertools.product([0.0, 1.0], repeat=len(program.variables))))
    activity = points @ program.rows.matrix.toarray().T
    feasible = points[((activity >= program.rows.low) & (activity <= program.rows.high)).all(axis=1)]
    return min(map(program.value, feasible))


@pytest.mark.parametrize("route", LP_ROUTES)
@pytest.mark.parametrize("unit", [1e-4, 1e6])
def test_an_lp_is_proven_whatever_its_units(route, unit):
    plain = random_lp(1)
    expected = linprog(plain.cost, -plain.rows.matrix.toarray(), -plain.rows.low, bounds=(None, None))
    row_units = np.geomspace(1e-4, 1e6, 12)
    stretched = rows(plain.rows.matrix.toarray() * row_units[:, None], plain.rows.low * row_units)
    answer = solved(replace(plain, rows=stretched, cost=plain.cost * unit, constant=3 * unit), route)
    assert answer.is_proven
    assert answer.claim != "optimal" or answer.objection is None
    assert answer.objective == pytest.approx((expected.fun + 3) * unit, rel=1e-9)
    assert answer.prices * row_units / unit == pytest.approx(-expected.ineqlin.marginals, abs=1e-8)


@pytest.mark.parametrize("route", QP_ROUTES)
def test_a_binding_lock_is_an_exact_tie(route):
    """(x0 − x1 − 2)² + (x1 − x2 − 1)², which is flat along the all-ones vector, with x1 ≥ x0."""
    pairs = np.array([[1.0, -1, 0], [0, 1, -1]])
    program = Program(Variables.of(3), rows([[-1, 1, 0]], 0), -2 * pairs.T @ [2, 1], 5.0, csr_array(pairs.T @ pairs))
    if "scip" in route:  # its cuts never close the gap along an endless valley
        program = program.with_rows(rows([[0, 0, 1]], 0, 0))
    answer = solved(program, route)
    assert answer.is_proven
    assert answer.objective == pytest.approx(4, rel=1e-12)
    assert abs(answer.values[0] - answer.values[1]) < 1e-12
    assert answer.prices[0] == pytest.approx(4)


@pytest.mark.parametrize("route", LP_ROUTES)
def test_absolute_terms_give_a_weighted_median(route):
    terms = AbsoluteTerms(np.ones(3, int), np.zeros(3, int), np.array([1.0, 5, 9]), np.array([1.0, 1, 3]))
    program = Program(Variables.of(2, [0, -np.inf], [0, np.inf]), rows([[0, 1]], high=7), np.zeros(2), absolute=terms)
    answer = solved(program, route)
    assert answer.is_proven
    assert [answer.objective, answer.values[1], answer.prices[0]] == pytest.approx([14, 7, -1])


def test_an_either_or_on_absolute_terms_is_the_better_of_two_solves():
    rng = np.random.default_rng(0)
    terms = AbsoluteTerms(rng.integers(0, 5, 40), rng.integers(0, 5, 40), rng.normal(size=40), rng.random(40))
    variables = Variables.of(6, [-9] * 5 + [0], [9] * 5 + [1], is_integer=np.arange(6) == 5)
    either = rows([[1, -1, 0, 0, 0, 30], [0, 0, 1, -1, 0, -30]], [3, -27])
    program = Program(variables, either, np.zeros(6), absolute=terms)
    sides = [program.relaxed().within(np.r_[[-9] * 5, side], np.r_[[9] * 5, side]) for side in (0.0, 1.0)]
    answer = solved(program)
    assert answer.is_proven
    assert answer.objective == pytest.approx(min(solved(side, ("cvxpy", "highs")).objective for side in sides))


@pytest.mark.parametrize("route", MILP_ROUTES)
def test_knapsacks_equal_brute_force(route):
    for seed in range(3):
        answer = solved(knapsacks(seed), route)
        assert answer.is_proven
        assert answer.claim != "optimal" or answer.objection is None
        assert answer.objective == answer.bound == pytest.approx(brute_force(knapsacks(seed)))


def test_the_tree_alone_equals_brute_force(monkeypatch):
    monkeypatch.setattr(integer, "run_route", lambda *_: Run("stopped"))
    monkeypatch.setattr("rankopt.solvers.programs.tree.WORTH_DROPPING", 2)
    for seed in range(20):
        program = knapsacks(seed)
        if seed % 2:
            program = replace(program, cost=program.cost + np.random.default_rng(seed).random(9))
        answer = solved(program)
        assert answer.is_proven
        assert answer.objective == pytest.approx(brute_force(program), rel=1e-12)


@pytest.mark.parametrize("route", [None, ("cvxpy", "scip"), ("pyomo", "scip")])
def test_a_quadratic_over_binaries_equals_brute_force(route):
    root = np.random.default_rng(2).normal(size=(4, 6)) / 2
    program = replace(knapsacks(2, 6), quadratic=csr_array(root.T @ root))
    answer = solved(program, route)
    assert answer.is_proven
    assert answer.objective == pytest.approx(brute_force(program), rel=1e-9)


@pytest.mark.parametrize("unit", [1e-2, 1, 1e3])
def test_the_least_worst_of_squares_is_the_smallest_circle(unit):
    x, t = cp.Variable(2), cp.Variable()
    corners = unit * np.array([[0, 0], [4, 0], [0, 3], [1, 1]])
    reading = read_cvxpy(cp.Minimize(t), {"worst": [cp.sum_squares(x - corner) <= t for corner in corners]}, [x])
    answer = solved(reading.program)
    assert answer.is_proven
    assert answer.objective == pytest.approx(6.25 * unit**2, rel=2e-7)


@pytest.mark.parametrize("least", [1.0, 1e5])
def test_a_lexicographic_row_with_almost_no_interior(least):
    x = cp.Variable(3)
    row = cp.sum_squares(cp.hstack([x - 1, np.sqrt([least])])) <= least * (1 + 1e-6)
    answer = solved(read_cvxpy(cp.Minimize(x[0]), {"first": [row]}, [x]).program)
    assert answer.is_proven
    assert answer.objective == pytest.approx(1 - np.sqrt(least * 1e-6), rel=1e-5)


@pytest.mark.parametrize("route", [None, ("cvxpy", "scs"), ("pyomo", "scip")])
def test_a_bradley_terry_likelihood(route):
    pairs, wins = np.array([[1.0, 0], [-1, 0], [0, 1], [0, -1], [1, -1], [-1, 1]]), np.array([5, 2, 3, 4, 6, 1])
    x = cp.Variable(2, bounds=[-5, 5])
    answer = solved(read_cvxpy(cp.Minimize(wins @ cp.logistic(-pairs @ x)), {}, [x]).program, route)
    assert answer.is_proven
    assert answer.objective == pytest.approx(
        minimize(lambda x: wins @ np.logaddexp(0, -pairs @ x), [0, 0]).fun, rel=1e-7
    )


@pytest.mark.parametrize("is_integer", [False, True])
@pytest.mark.parametrize("curvature", [0, 0.3])
@pytest.mark.parametrize("backend", ["auto", "pyomo"])
def test_lazy_rows_give_what_all_rows_give(is_integer, curvature, backend):
    whole = replace(knapsacks(4, 6), quadratic=csr_array(curvature * np.eye(6)))
    whole = whole if is_integer else whole.relaxed()
    lazy = replace(whole, rows=Rows.none(6), lazy_rows=lambda v: whole.rows[whole.rows.slack(v) < 0][:1])
    answer = solved(lazy, None if backend == "auto" else (backend, solvers_for(lazy, backend)[0]))
    assert answer.is_proven
    assert whole.is_feasible(answer.values)
    assert answer.objective == pytest.approx(solved(whole).objective, rel=1e-9)


@pytest.mark.parametrize("route", LP_ROUTES)
def test_infeasible_and_unbounded(route):
    program = Program(Variables.of(2), rows([[1, -1], [-1e4, 1e4]], [1, 0]), np.array([1.0, 1]))
    answer = solved(program, route)
    assert (answer.values, answer.is_proven) == (None, True)
    with pytest.raises(InputError, match="without end"):
        solved(replace(program, rows=program.rows[:1]), route)


def test_infeasible_only_by_a_cone_or_by_whole_numbers():
    x, k = cp.Variable(2), cp.Variable(2, boolean=True)
    for constraints in ([cp.norm(x) <= 1, x[0] >= 1.001], [cp.log(x[0]) >= 1, x <= 2], [2 * cp.sum(k) == 1]):
        answer = solved(read_cvxpy(None, {"all": constraints}, []).program)
        assert (answer.values, answer.is_proven) == (None, True)


@pytest.mark.parametrize("program", [random_lp(0), knapsacks(0)])
def test_without_time_there_is_only_the_start(program):
    answer = solve_program(program, "highspy", "highs", TimeBudget(0.0))
    assert answer.values is None or program.is_feasible(answer.values)
    assert answer.bound <= solved(program).objective + 1e-9
    started = solve_program(program, "highspy", "highs", TimeBudget(0.0), np.zeros(len(program.variables)))
    assert started.objective <= program.constant


@pytest.mark.parametrize("seed", range(12))
def test_a_footrule_under_a_budget_and_a_lock_equals_brute_force(seed, monkeypatch):
    monkeypatch.setattr("rankopt.solvers.programs.tree.WORTH_DROPPING", 2)
    monkeypatch.setattr(integer, "SMALLEST_CORE", 12)
    monkeypatch.setattr(integer, "CORE_PER_ROW", 0)
    monkeypatch.setattr(integer, "FIRST_NODES", seed)
    rng, places = np.random.default_rng(seed), np.arange(6)
    cost = sum(np.abs(rng.permutation(6)[:, None] - places) for _ in range(3)).ravel().astype(float)
    one_each = np.r_[np.kron(np.eye(6), np.ones(6)), np.kron(np.ones(6), np.eye(6))]
    budget, lock = np.outer(rng.permutation(6) ** 2, places < 3).ravel(), np.outer([1, -1, 0, 0, 0, 0], places).ravel()
    all_rows = rows([*one_each, budget, lock], [1] * 12 + [0, 1], [1] * 12 + [16, np.inf])
    program = Program(Variables.of(36, 0, 1, is_integer=True), all_rows, cost, 0.5)
    orders = np.array([np.eye(6)[list(order)].ravel() for order in itertools.permutations(places)])
    answer = solved(program)
    assert answer.is_proven
    assert answer.objective == 0.5 + (orders @ cost)[(orders @ budget <= 16) & (orders @ lock >= 1)].min()
    origin, step = objective_grid(program)
    assert step == 2
    assert not ((orders @ cost + 0.5 - origin) % step).any()


def test_a_tree_cut_short_has_a_true_bound(monkeypatch):
    monkeypatch.setattr(integer, "run_route", lambda *_: Run("stopped"))
    program = knapsacks(3, 12)
    best = brute_force(program)
    answers = [solve_program(program, "highspy", "highs", TimeBudget(max_iterations=nodes)) for nodes in range(1, 8)]
    assert all(answer.bound - 1e-9 <= best <= answer.objective + 1e-9 for answer in answers)
    assert not answers[0].is_proven


def test_no_prices_give_a_false_bound():
    program, rng = random_lp(2), np.random.default_rng(0)
    best = solved(program)
    for box in (np.full(6, 50.0), np.full(6, np.inf)):
        for noise in np.geomspace(1e-14, 10, 30):
            prices = best.prices + noise * rng.normal(size=12)
            assert Lagrangian(program).bound(rng.normal(size=6), prices, -box, box).value <= best.objective + 1e-8
            assert not Lagrangian(program).shows_infeasible(prices, -box, box)


@pytest.mark.parametrize("program", [random_lp(3), knapsacks(3)])
def test_solvers_that_lie_are_caught(program, monkeypatch):
    def lie(run):
        for module in (continuous, integer):
            monkeypatch.setattr(module, "run_route", lambda *_: run)
        return solved(program, ("cvxpy", "highs"))

    size = len(program.variables)
    answer = lie(Run("optimal", np.zeros(size), np.zeros(len(program.rows))))
    assert (answer.claim, answer.objection) == ("optimal", "a better one exists")
    assert answer.is_proven == program.has_integers  # the tree went on to the true optimum
    with pytest.raises(SolverError, match="but it is not"):
        lie(Run("infeasible"))
    if program.has_integers:
        assert "breaks a constraint" in lie(Run("optimal", np.ones(size))).objection
    else:
        with pytest.raises(SolverError, match="breaks a constraint"):
            lie(Run("optimal", np.full(size, 99.0)))


def test_the_simplex_method_is_not_believed_either(monkeypatch):
    monkeypatch.setattr(simplex.PrimalLP, "_run", lambda _: Run("optimal", np.zeros(6), np.zeros(12)))
    assert not solved(random_lp(3)).is_proven
    monkeypatch.setattr(simplex.PrimalLP, "_run", lambda _: Run("infeasible", None, np.ones(12)))
    with pytest.raises(SolverError):
        solved(random_lp(3))


def test_a_route_that_cannot_take_the_program_is_refused():
    program = replace(knapsacks(0), quadratic=csr_array(np.eye(9)))
    assert (program.problem_class, solve.solvers_for(program, "highspy")) == ("MIQP", ())
    with pytest.raises(InputError, match="Use clarabel through cvxpy"):
        solved(program, ("highspy", "highs"))


@pytest.mark.parametrize(("costs", "step"), [([6, -9, 0], 3), ([0.4, 0.6, 1.1], 0.1), ([1, np.pi, np.e], 0)])
def test_the_common_step(costs, step):
    program = Program(Variables.of(3, is_integer=True), Rows.none(3), np.array(costs, dtype=float))
    assert objective_grid(program)[1] == pytest.approx(step)


@pytest.mark.parametrize("loss", [cp.abs, cp.huber, cp.exp, lambda x: cp.max(cp.square(x))])
@pytest.mark.parametrize("error", [0, 1e-9, 2])
def test_completing_gives_the_users_own_objective(loss, error):
    x = cp.Variable(2)
    objective = cp.sum(loss(x - 1))
    program = read_cvxpy(cp.Minimize(objective), {"near": [cp.abs(x[0]) <= 3], "tie": [x[1] == 0]}, [x]).program
    x.value = np.array([3.0 + error, error])
    values, violation = completed(program, x.value, TimeBudget())
    assert program.value(values) == pytest.approx(objective.value, rel=1e-6)
    assert violation > 0.1 if error == 2 else violation < 1e-7
