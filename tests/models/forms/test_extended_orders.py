"""A user's additions to Kemeny and the footrule, in both languages, against brute force."""

import cvxpy as cp
import numpy as np
import pandas as pd
import pyomo.environ as pyo
import pytest
from orders import ballots_of, every_ranking, footrule_costs, keeps, kemeny_costs, random_orders

import rankopt
from rankopt import Ballots, Comparisons
from rankopt.errors import InfeasibleError, InputError, SolverError, TooLargeError
from rankopt.instances.examples import contest
from rankopt.instances.generators import noisy_ballots
from rankopt.models import Footrule, Kemeny, Parity, Position, Quota

FORMS = {
    "kemeny cvxpy": lambda data, **options: Kemeny(data, **options).to_cvxpy(),
    "kemeny lazy cvxpy": lambda data, **options: Kemeny(data, **options).to_cvxpy(lazy=True),
    "kemeny pyomo": lambda data, **options: Kemeny(data, **options).to_pyomo(),
    "kemeny lazy pyomo": lambda data, **options: Kemeny(data, **options).to_pyomo(lazy=True),
    "footrule cvxpy": lambda data, **options: Footrule(data, **options).to_cvxpy(),
    "footrule pyomo": lambda data, **options: Footrule(data, **options).to_pyomo(),
}
KEMENY = [name for name in FORMS if name.startswith("kemeny")]


def is_cvxpy(form):
    return isinstance(form.problem, cp.Problem)


def extended(form, constraints=None, minimise=None, maximise=None):
    """In each language's own way."""
    if is_cvxpy(form):
        objective = (
            cp.Minimize(minimise) if minimise is not None else None if maximise is None else cp.Maximize(maximise)
        )
        return form.extended(constraints, objective)
    for name, rows in (constraints or {}).items():
        form.problem.add_component(name, own := pyo.ConstraintList())
        for row in rows if isinstance(rows, list) else [rows]:
            own.add(row)
    if minimise is not None or maximise is not None:
        own_objective(form).deactivate()
        form.problem.mine = (
            pyo.Objective(expr=minimise) if maximise is None else pyo.Objective(expr=maximise, sense=pyo.maximize)
        )
    return form.extended()


def own_objective(form):
    return (
        form.problem.objective if is_cvxpy(form) else next(form.problem.component_objects(pyo.Objective, active=True))
    )


def variable(form, name, *, integer=False):
    if is_cvxpy(form):
        return cp.Variable(name=name, integer=integer)
    form.problem.add_component(name, pyo.Var(domain=pyo.Integers if integer else pyo.Reals))
    return form.problem.component(name)


def case(name, seed, n_items=6):
    orders, ranks = random_orders(np.random.default_rng(seed), n_items), every_ranking(n_items)
    return ballots_of(orders), ranks, (kemeny_costs if "kemeny" in name else footrule_costs)(orders, ranks)


@pytest.mark.parametrize("name", FORMS)
def test_the_building_blocks_with_rules_on_every_route(name):
    (ballots, ranks, costs), rules = case(name, 1), [Quota([0, 1], 2, at_most=1), Parity({0: 0, 1: 0, 2: 1, 3: 1}, 0.4)]
    form = FORMS[name](ballots, constraints=rules)
    model = extended(
        form,
        {
            "either": form.before(5, 0) + form.before(4, 3) >= 1,
            "apart": form.rank(1) - form.rank(2) >= 2,
            "tops": [form.in_top(3, 2) + form.in_top(4, 3) == 1, form.in_top(0, 6) >= 1],
            "loose": form[0] >= -2,
        },
    )
    allowed = keeps(rules, ranks) & ((ranks[:, 5] < ranks[:, 0]) | (ranks[:, 4] < ranks[:, 3]))
    allowed &= (ranks[:, 1] - ranks[:, 2] >= 2) & ((ranks[:, 3] <= 2) != (ranks[:, 4] <= 3))
    assert costs[allowed].min() > costs[keeps(rules, ranks)].min()
    for backend in model.routes:
        ranking = model.solve(backend)
        assert (ranking.status, ranking.objective, ranking.bound) == ("optimal", *[costs[allowed].min()] * 2)
        slack = ranking.constraints.set_index("name")["slack"]
        assert slack.index.tolist()[2:] == ["either", "apart", "tops", "loose"]
        assert (slack["apart"], slack["loose"]) == (ranking.ranks[1] - ranking.ranks[2] - 2, ranking.scores[0] + 2)
        assert form.ranking(time_limit=0).order == ranking.order
    for row in [*np.flatnonzero(allowed)[:3], *np.flatnonzero(~allowed)[::200]]:
        judged = model.evaluate(pd.Series(-ranks[row]))
        assert (judged.objective, judged.violation <= 1e-9) == (pytest.approx(costs[row]), allowed[row])


@pytest.mark.parametrize("name", FORMS)
def test_a_knapsack_objective_near_the_optimum(name):
    ballots, ranks, costs = case(name, 2)
    form, value = FORMS[name](ballots), np.array([1, 7, 2, 9, 4, 8])
    near = own_objective(form).expr <= costs.min() + 4
    ranking = extended(form, {"near": near}, maximise=sum(value[i] * form.in_top(i, 3) for i in range(6)) + 0.5).solve()
    best = ((ranks <= 3) @ value)[costs <= costs.min() + 4].max() + 0.5
    assert (ranking.status, ranking.sense, ranking.objective, ranking.bound) == ("optimal", "max", best, best)
    assert ranking.details["model_objective"] == costs[(ranks == ranking.ranks.sort_index().to_numpy()).all(axis=1)]


@pytest.mark.parametrize("integer", [False, True])
@pytest.mark.parametrize("name", FORMS)
def test_a_further_variable_gets_its_value(name, integer):
    orders = random_orders(np.random.default_rng(5), 5)
    form, ranks = FORMS[name](ballots_of(orders)), every_ranking(5)
    worst = variable(form, "worst", integer=integer)
    against = [sum(form.before(b, a) for k, a in enumerate(order) for b in order[k + 1 :]) for order in orders]
    ranking = extended(form, {"judges": [each <= 2 * worst for each in against]}, minimise=worst).solve()
    least = np.max([kemeny_costs([order], ranks) for order in orders], axis=0).min() / 2
    least = np.ceil(least) if integer else least
    assert (ranking.status, ranking.objective, worst.value) == ("optimal", *[pytest.approx(least)] * 2)


@pytest.mark.parametrize("name", FORMS)
def test_an_objective_that_is_not_linear(name):
    (ballots, ranks, costs), wish = case(name, 3, 5), [5, 1, 4, 2, 3]
    form = FORMS[name](ballots, constraints=[Position(1, 2, 5)])
    model = extended(
        form, minimise=own_objective(form).expr + 0.3 * sum((form.rank(i) - wish[i]) ** 2 for i in range(5))
    )
    ranking, totals = model.solve(), costs + 0.3 * ((ranks - wish) ** 2).sum(axis=1)
    assert (ranking.status, ranking.objective) == ("optimal", pytest.approx(totals[ranks[:, 1] > 1].min()))
    assert model.evaluate(ranking).objective == pytest.approx(ranking.objective)


@pytest.mark.parametrize("name", KEMENY)
def test_with_ties(name):
    orders, ranks = [[0, 1, 2, 3], [1, 0, 3, 2], [0, 2, 1, 3]], every_ranking(4, True)
    form = FORMS[name](ballots_of(orders), ties=True, tie_cost=0.4)
    model = extended(form, {"level": form.before(0, 3) + form.before(3, 0) == 0, "first": form.in_top(1, 1) == 1})
    allowed = (ranks[:, 0] == ranks[:, 3]) & (ranks[:, 1] == 1) & ((ranks == 1).sum(axis=1) == 1)
    for backend in model.routes:
        assert model.solve(backend).objective == pytest.approx(kemeny_costs(orders, ranks, 0.4)[allowed].min())


@pytest.mark.parametrize("name", FORMS)
def test_a_conflict_names_the_users_constraints(name):
    form = FORMS[name](case(name, 1)[0], constraints=[Position(0, 1, 2)])
    rows = {"harmless": form.before(4, 5) == 1, "behind": form.before(1, 0) + form.before(2, 0) == 2}
    with pytest.raises(InfeasibleError) as raised:
        extended(form, rows).solve()
    assert sorted(str(raised.value).split(": ")[1].removesuffix(".").split("; ")) == ['"0" at rank 1 to 2', "behind"]


@pytest.mark.parametrize("name", ["kemeny lazy cvxpy", "kemeny lazy pyomo"])
def test_past_the_textbook_limit_an_either_or_equals_the_better_of_two_locks(name):
    ballots = noisy_ballots(150, 7, noise=0.2, seed=1).data
    order = Kemeny(ballots).solve().order
    form = FORMS[name](ballots)
    ranking = extended(
        form, {"either": form.before(order[60], order[40]) + form.before(order[60], order[45]) >= 1}
    ).solve()
    locked = [Kemeny(ballots, locks=[(order[60], order[rival])]).solve().objective for rival in (40, 45)]
    assert (ranking.status, ranking.solver, ranking.objective) == ("optimal", "branch-and-cut", min(locked))
    with pytest.raises(TooLargeError, match="lazy=True"):
        Kemeny(ballots).to_cvxpy()


def test_the_precedences_are_in_the_order_of_the_datas_items():
    ballots = Ballots.from_orders([list("BCDE")], items=["A"])
    form, code = Kemeny(ballots).to_cvxpy(), ballots.items.get_loc
    assert form.items.tolist() == list("ABCDE")
    own = form.problem.var_dict["before"][code("D"), code("C")] == 1
    cp.Problem(form.problem.objective, [*form.problem.constraints, own]).solve("HIGHS")
    assert form.ranking().order == form.extended([own]).solve().order == list("BDCEA")
    assert np.isnan(form.ranking().scores["A"])


@pytest.mark.parametrize("name", KEMENY)
def test_an_item_that_nobody_judged_moves_only_if_the_user_names_it(name):
    def solved(row):
        form = FORMS[name](
            Ballots.from_orders([list("BCDE")], items=["A", "Z"]), constraints=[Quota(["B"], 2, at_least=1)]
        )
        return extended(form, {"own": row(form)}).solve()

    ranking = solved(lambda form: form.rank("C") >= 3)
    assert (ranking.order, ranking.objective, ranking.scores.count()) == (list("BDCEAZ"), 1, 4)
    ranking = solved(lambda form: form.before("Z", "C") == 1)
    assert (ranking.ranks["Z"] < ranking.ranks["C"], ranking.objective, ranking.order[-1]) == (True, 0, "A")
    assert solved(lambda form: form.rank("A") == 1).order == list("ABCDEZ")


@pytest.mark.parametrize("name", KEMENY)
def test_a_lolib_form_maximises_as_the_result_does(name, tmp_path):
    (tmp_path / "matrix").write_text("3\n0 5 1\n2 0 4\n3 0 0\n")
    model = Kemeny(data := rankopt.read(tmp_path / "matrix", layout="lolib"))
    form = FORMS[name](data)
    ranking = form.extended().solve()
    value = form.problem.objective.value if is_cvxpy(form) else pyo.value(own_objective(form))
    assert (ranking.sense, ranking.objective, value, model.solve().objective) == ("max", 10, 10, 10)
    assert extended(form, {"own": form.before(*data.items[[1, 0]]) == 1}).solve().objective == 9
    assert model.mathematics().latex().startswith("\\begin{aligned}\n\\max")


def test_the_ranking_of_an_own_solve_takes_a_limit_and_reports_its_time():
    difference = np.subtract.outer(range(23), range(23)) % 23
    form = Kemeny(Comparisons.from_matrix(np.isin(difference, np.arange(1, 23) ** 2 % 23) * 1)).to_cvxpy(lazy=True)
    form.problem.var_dict["before"].value = np.triu(np.ones((23, 23)), 1)
    ranking = form.ranking(time_limit=0.05)
    assert ranking.status == "feasible"
    assert ranking.seconds >= 0.05


def test_values_left_from_an_earlier_solve_are_refused():
    form, solver = Kemeny(contest()).to_pyomo(), pyo.SolverFactory("highs")
    solver.solve(form.problem)
    assert form.ranking().status == "optimal"
    form.problem.both = pyo.Constraint(expr=form.before(1, 2) + form.before(2, 1) == 2)
    solver.solve(form.problem, load_solutions=False)
    with pytest.raises(InputError, match='break "both", so they are left from an earlier solve'):
        form.ranking()


def test_an_own_solve_that_lacks_rows_is_refused():
    lazy = Kemeny(ballots_of([[0, 1, 2], [1, 2, 0], [2, 0, 1]])).to_cvxpy(lazy=True)
    lazy.problem.solve("HIGHS")
    with pytest.raises(SolverError, match="lazy"):
        lazy.ranking()
    form = Kemeny(ballots_of([[0, 1, 2]])).to_cvxpy()
    cp.Problem(form.problem.objective, [*form.problem.constraints, form.in_top(2, 1) == 1]).solve("HIGHS")
    with pytest.raises(InputError, match="brought along"):
        form.ranking()
    cp.Problem(form.problem.objective, [form.in_top(2, 1) == 1, *form.problem.constraints]).solve("HIGHS")
    assert form.ranking().order == [2, 0, 1]


@pytest.mark.parametrize("name", FORMS)
def test_another_forms_variables_are_refused(name):
    form, other = FORMS[name](ballots := case(name, 1)[0]), FORMS[name](ballots)
    with pytest.raises(InputError, match="variables of another"):
        extended(form, {"own": other.before(0, 1) == 1})


@pytest.mark.parametrize("name", ["kemeny pyomo", "kemeny lazy pyomo"])
def test_a_fixed_variable_is_a_constraint_and_a_dropped_row_is_refused(name):
    form = FORMS[name](ballots_of([[0, 1, 2]]))
    form.before(2, 0).fix(1)
    assert form.extended().solve().objective == 2
    if "lazy" not in name:
        form.problem.transitive.deactivate()
        with pytest.raises(InputError, match='"transitive" was changed or switched off'):
            form.extended()


def test_an_extended_model_can_be_extended():
    ballots, ranks, costs = case("kemeny", 4)
    form = Kemeny(ballots).to_cvxpy()
    first = form.extended(
        {"best": form.problem.objective.expr <= costs.min() + 2}, cp.Minimize(cp.abs(form.rank(0) - 4))
    )
    again = first.to_pyomo()
    ranking = extended(again, {"own": again.before(1, 2) == 1}).solve()
    assert ranking.objective == np.abs(ranks[:, 0] - 4)[(costs <= costs.min() + 2) & (ranks[:, 1] < ranks[:, 2])].min()
    assert set(ranking.constraints["name"]) == {"best", "own"}
