"""Each rule, alone and in mixes, against brute force on every route of the models of an order."""

import os
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from orders import (
    KINDS,
    ballots_of,
    every_ranking,
    footrule_costs,
    keeps,
    kemeny_costs,
    random_orders,
    random_rule,
    slacks,
)

import rankopt
from rankopt import Ballots
from rankopt.errors import InfeasibleError, InputError, SolverError
from rankopt.instances.generators import noisy_ballots
from rankopt.models import Budget, Footrule, Kemeny, Lock, Parity, Position, Proportional, Quota
from rankopt.models.optimization.kemeny import lowering
from rankopt.models.rules.rule import Rule, RuleRows, one_row
from rankopt.models.rules.stacking import stacked

ROUNDS = 5 if os.environ.get("RANKOPT_EVERY") else 1
MODELS = {
    "kemeny": (Kemeny, kemeny_costs, {}),
    "kemeny with ties": (Kemeny, kemeny_costs, {"ties": True}),
    "footrule": (Footrule, footrule_costs, {}),
}


def check(name, seed, kinds):
    (model, costs_of, options), rng = MODELS[name], np.random.default_rng(seed)
    n_items = 4 + seed % (2 if options else 5)
    orders, ranks = random_orders(rng, n_items), every_ranking(n_items, bool(options))
    rules, costs = [random_rule(rng, kind, n_items) for kind in kinds], costs_of(orders, ranks)
    allowed = keeps(rules, ranks)
    for backend in model.routes:
        if not allowed.any():
            with pytest.raises(InfeasibleError):
                model(ballots_of(orders), constraints=rules, **options).solve(backend)
            continue
        stated = model(ballots_of(orders), constraints=rules, **options)
        ranking = stated.solve(backend)
        assert (ranking.status, ranking.objective) == ("optimal", pytest.approx(costs[allowed].min())), backend
        found = ranking.ranks.sort_index().to_numpy()[np.newaxis]
        assert keeps(rules, found)
        assert costs_of(orders, found) == pytest.approx(ranking.objective)
    for row in rng.integers(len(ranks), size=10) if allowed.any() else ():
        assert (stated.evaluate(pd.Series(-ranks[row])).violation == 0) == allowed[row]


@pytest.mark.parametrize("seed", range(3 * ROUNDS))
@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.__name__)
@pytest.mark.parametrize("name", MODELS)
def test_each_rule_alone(name, kind, seed):
    check(name, 7 * seed + KINDS.index(kind), [kind])


@pytest.mark.parametrize("seed", range(12 * ROUNDS))
@pytest.mark.parametrize("name", MODELS)
def test_random_mixes(name, seed):
    check(name, 1000 + seed, np.random.default_rng(seed).choice(KINDS, 2 + seed % 3))


@pytest.mark.parametrize("n_items", range(2, 8))
def test_the_hull_of_the_deadlines_allows_the_same_orders_as_the_definition(n_items):
    ballots, ranks = ballots_of([list(range(n_items))]), every_ranking(n_items)
    ranks = ranks[np.random.default_rng(0).permutation(len(ranks))[:150]]
    for count in range(1, n_items + 1):
        for share in (None, 0.2, 0.34, 0.75):
            rule = Proportional(list(range(count)), share)
            problem = Kemeny(ballots, constraints=[rule]).problem
            assert [problem.admits(each - 1) for each in ranks] == keeps([rule], ranks).tolist()


@pytest.mark.parametrize("model", [Kemeny, Footrule])
def test_the_result_lists_each_rule_with_its_slack(model):
    ballots = ballots_of([list(range(6))] * 2)
    rules = [
        Position(1, 1, 5),
        Quota([0, 1, 5], 3, at_most=3),
        Budget(dict(enumerate([5, 1, 1, 1, 1, 1])), 2, 6.5, name="money"),
        Parity({0: "a", 5: "a", 1: "b", 3: "b"}, 0.5),
        Proportional([1, 2], 0.25),
        Lock(0, 4, 2),
    ]
    table = model(ballots, constraints=rules).solve().constraints
    assert table.columns.tolist() == ["name", "slack", "binding", "shadow_price"]
    assert table["slack"].tolist() == pytest.approx([3, 1, 0.5, slacks(rules[3], np.arange(1, 7)[None])[0], 1, 2])
    assert table["name"].tolist()[1:3] == ['at most 3 of "0", "1", "5" in the top 3', "money"]
    assert not table["binding"].any()
    assert table["shadow_price"].isna().all()
    assert model(ballots, constraints=Position(5, 1, 2)).solve().constraints["binding"].tolist() == [True]
    assert model(ballots).solve().constraints is None


@pytest.mark.parametrize("model", [Kemeny, Footrule])
def test_the_released_keywords_are_the_same_rules(model):
    ballots, quota = noisy_ballots(9, 5, seed=2).data, Quota([6, 7, 8], 3, at_least=2)
    short = model(ballots, positions={0: (4, 5)}, quotas=[quota], locks=[(1, 2, 3)]).solve()
    long = model(ballots, constraints=iter([Position(0, 4, 5), quota, Lock(1, 2, 3)])).solve()
    assert short.order == long.order
    pd.testing.assert_frame_equal(short.constraints, long.constraints)


@pytest.mark.parametrize("model", [Kemeny, Footrule])
def test_a_conflict_names_only_its_own_rules_in_the_users_words(model):
    cost = dict(enumerate([9, 9, 1, 1, 1, 1]))
    rules = [Lock(4, 5), Budget(cost, 2, 9, name="the grant"), Proportional([2, 3, 4], 0.2), Position(0, 1, 2)]
    with pytest.raises(InfeasibleError) as raised:
        model(ballots_of([list(range(6))]), constraints=rules).solve()
    assert str(raised.value) == 'These constraints contradict each other among 6 items: the grant; "0" at rank 1 to 2.'


def test_a_result_is_checked_against_the_rule_and_not_against_what_a_route_made_of_it(monkeypatch):
    monkeypatch.setattr(lowering, "_by_deadlines", lambda rule, scope: stacked([], scope.size))
    with pytest.raises(SolverError, match="breaks a rule: at least 1/2 of every top k"):
        Kemeny(ballots_of([list(range(4))]), constraints=[Proportional([2, 3])]).solve()


@dataclass(frozen=True)
class BeforeOneOf(Rule):
    item: int
    rivals: tuple[int, ...]

    def rows(self, scope):
        before = one_row([self.item * scope.size + rival for rival in self.rivals], 1, scope.size**2)
        return RuleRows(before=before, low=np.ones(1), high=np.full(1, np.inf))

    def sentence(self, scope):
        return f"{self.item} before one of {self.rivals}"


@pytest.mark.parametrize("name", ["kemeny", "footrule"])
def test_a_new_kind_of_rule_needs_only_its_rows(name):
    (model, costs_of, _), orders, ranks = (
        MODELS[name],
        [[0, 1, 2, 3, 4], [1, 0, 2, 4, 3], [0, 2, 1, 3, 4]],
        every_ranking(5),
    )
    least = costs_of(orders, ranks)[ranks[:, 4] < ranks[:, :2].max(axis=1)].min()
    for backend in model.routes:
        ranking = model(ballots_of(orders), constraints=[BeforeOneOf(4, (0, 1))]).solve(backend)
        assert (ranking.status, ranking.objective) == ("optimal", least)
        assert ranking.constraints["name"].tolist() == ["4 before one of (0, 1)"]


@pytest.mark.parametrize("model", [Kemeny, Footrule])
def test_an_item_that_nobody_judged_takes_part_only_if_a_rule_names_it(model):
    ballots = Ballots.from_orders([list("BCDE")], items=["A", "Z"])
    ranking = model(
        ballots, constraints=[Budget({"B": 5, "C": 4, "D": 1, "E": 1, "Z": 9}, 2, 6), Lock("Z", "E")]
    ).solve()
    assert ranking.order[-1] == "A"
    assert np.isnan(ranking.scores["A"])
    assert ranking.ranks["Z"] < ranking.ranks["E"]
    assert any('only the constraints decide their places: "Z"' in note for note in ranking.notes)


def test_with_no_time_at_all_a_large_order_is_still_proportional():
    ballots = noisy_ballots(300, 3, seed=1).data
    last = rankopt.rank(ballots, "borda").order[::-1]
    ranking = Kemeny(ballots, constraints=[Proportional(last[:75]), Proportional(last[75:175])]).solve(time_limit=0)
    for group in (last[:75], last[75:175]):
        assert (np.isin(ranking.order, group).cumsum() >= len(group) * np.arange(1, 301) // 300).all()


def test_a_share_is_taken_as_it_was_typed():
    ballots = ballots_of([list(range(100))])
    with pytest.raises(InfeasibleError):  # 0.29 * 100 is 28.999999999999996
        Kemeny(ballots, constraints=[Proportional(range(28), 0.29)]).solve()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: [(0, 1)], "takes rules such as Lock"),
        (lambda: [Budget({0: 1, 1: 2}, 2, 5)], 'no cost for 2 items: "2", "3"'),
        (lambda: [Budget({0: 1, 1: 2, 2: np.nan, 3: 1}, 2, 5)], 'no cost for 1 item: "2"'),
        (lambda: [Budget({0: 1, 1: 2, 2: "much", 3: 1}, 2, 5)], '"much"'),
        (lambda: [Budget([1, 2, 3, 4], 2, 5)], "in a dict or a Series"),
        (lambda: [Budget(dict.fromkeys(range(4), 1), 5, 5)], "from 1 to 4"),
        (lambda: [Proportional([0], 25)], "from 0 to 1"),
        (lambda: [Proportional("01")], "a list of items"),
        (lambda: [Proportional([9])], 'names the item "9"'),
        (lambda: [Parity({0: "a", 1: "b", 2: "a", 33: "b"}, 0.1)], 'no group for "3". It names "33"'),
        (lambda: [Parity({"a": [0, 1], "b": [2, 3]}, 0.1)], "each item to one group"),
        (lambda: [Parity(dict.fromkeys(range(4), "a"), -1)], "from 0 to 1"),
        (lambda: [Lock(0, 1, -1)], "gap"),
    ],
)
def test_a_rule_that_is_not_well_formed_is_refused(make, message):
    with pytest.raises(InputError, match=message):
        Kemeny(ballots_of([[0, 1, 2, 3]]), constraints=make())
