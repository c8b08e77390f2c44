"""The models of scores take locks, bounds and any linear rows on scores, and refuse a rule on positions."""

from dataclasses import dataclass
from itertools import combinations

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest

import rankopt
from rankopt.errors import InfeasibleError, InputError
from rankopt.instances.examples import contest
from rankopt.instances.generators import rating_panel
from rankopt.methods import METHODS, options_of
from rankopt.models import AliCookKress, CloseRankings, Lock, Position
from rankopt.models.rules.rule import Rule, RuleRows, one_row

VOTES = rating_panel(7, 9, 4, seed=3).data


@dataclass(frozen=True)
class Outscore(Rule):
    """Two items together score at least twice a third, and some more."""

    is_on_positions = False
    items: tuple[int, int, int]
    more: float

    def rows(self, scope):
        return RuleRows(
            score=one_row(self.items, [1, 1, -2], scope.size), low=np.array([self.more]), high=np.full(1, np.inf)
        )

    def sentence(self, scope):
        return "outscore"


def by_definition(loss, constraints):
    x = cp.Variable(7)
    pairs = [pair for _, own in VOTES.to_frame().groupby("judge") for pair in combinations(own.itertuples(), 2)]
    misses = cp.hstack([a.score - b.score - x[a.item] + x[b.item] for a, b in pairs])
    return cp.Problem(cp.Minimize(cp.sum(loss(misses))), constraints(x)).solve("CLARABEL")


MODELS = {
    "squares": (lambda **options: CloseRankings(VOTES, direction=0, **options), cp.square),
    "huber": (
        lambda **options: CloseRankings(VOTES, direction=0, loss="huber", huber_threshold=1, **options),
        cp.huber,
    ),
    "absolute": (lambda **options: AliCookKress(VOTES, **options), cp.abs),
}


@pytest.mark.parametrize("backend", ["auto", "native", "cvxpy", "pyomo"])
@pytest.mark.parametrize("name", MODELS)
def test_a_linear_rule_with_a_lock_and_bounds(name, backend):
    make, loss = MODELS[name]
    best, *_, second_worst, worst = make().solve().order

    def solved(more=1.3, gap=0.45):
        return make(
            constraints=[Outscore((worst, second_worst, best), more), Lock(worst, second_worst, gap)], bounds=(4, 6.5)
        ).solve(backend)

    def rows(x):
        return [x[worst] + x[second_worst] - 2 * x[best] >= 1.3, x[worst] >= x[second_worst] + 0.45, x >= 4, x <= 6.5]

    ranking = solved()
    assert (ranking.status, ranking.objective) == ("optimal", pytest.approx(by_definition(loss, rows), rel=1e-6))
    assert ranking.scores.between(4, 6.5).all()
    price = ranking.constraints.set_index("name")["shadow_price"]
    assert price["outscore"] == pytest.approx((solved(more=1.3001).objective - ranking.objective) / 1e-4, rel=1e-3)
    assert ranking.locks["shadow_price"][0] == pytest.approx(
        (solved(gap=0.4501).objective - ranking.objective) / 1e-4, rel=1e-3, abs=1e-3
    )


@pytest.mark.parametrize("name", MODELS)
def test_bounds_have_a_price_and_every_route_agrees(name):
    make, loss = MODELS[name]
    ranking = make(bounds=(4.5, 5.75)).solve()
    assert (ranking.status, ranking.objective) == (
        "optimal",
        pytest.approx(by_definition(loss, lambda x: [x >= 4.5, x <= 5.75]), rel=1e-6),
    )
    ((text, slack, binding, price),) = ranking.constraints.itertuples(index=False)
    assert (text, slack, binding) == ("every score from 4.5 to 5.75", 0, True)
    assert price == pytest.approx(
        (make(bounds=(4.5001, 5.7499)).solve().objective - ranking.objective) / 1e-4, rel=1e-3
    )
    for backend in ["cvxpy", "pyomo"] + ([] if name == "huber" else ["highspy"]):
        other = make(bounds=(4.5, 5.75)).solve(backend)
        assert other.status == "optimal"
        assert other.scores[ranking.order].tolist() == pytest.approx(ranking.scores.tolist(), abs=1e-6)


def test_a_conflict_among_rules_on_scores_is_named():
    rules = [Lock(3, 4), Outscore((0, 1, 2), 1), Lock(2, 0), Lock(2, 1, name="two leads")]
    with pytest.raises(InfeasibleError, match=r'other among 7 items: outscore; "2" above "0"; two leads\.'):
        CloseRankings(VOTES, constraints=rules).solve()


@pytest.mark.parametrize("method", [name for name in METHODS if "locks" in options_of(name)])
def test_a_lock_is_the_same_as_a_rule_and_as_a_pair(method):
    ratios = rankopt.Comparisons.from_ratios([[1, 2, 3], [1 / 2, 1, 2], [1 / 3, 1 / 2, 1]])
    games = pd.DataFrame({"winner": [0, 0, 1, 2, 0, 1, 1], "loser": [1, 2, 2, 0, 1, 0, 2], "outcome": [1] * 6 + [0]})
    data = {
        "log-least-squares": ratios,
        "footrule": contest(),
        "calibrated": contest(),
        "mallows-bradley-terry": rankopt.Ballots.from_orders([[0, 1, 2], [0, 2, 1], [1, 0, 2], [2, 1, 0]]),
    }.get(method, rankopt.Comparisons.from_frame(games, outcome="outcome"))
    pair, rule = rankopt.rank(data, method, locks=[(2, 0)]), rankopt.rank(data, method, constraints=[Lock(2, 0)])
    assert pair.scores.to_dict() == rule.scores.to_dict()
    assert rule.ranks[2] <= rule.ranks[0]
    assert rule.constraints["name"].tolist() == ['"2" above "0"']
    assert not (rule.constraints["shadow_price"] < 0).any()
    if "positions" not in options_of(method):
        with pytest.raises(InputError, match=r"not a linear function.*\(Position\)\. kemeny and footrule"):
            rankopt.rank(data, method, constraints=[Position(0, 1, 2)])


def test_a_kept_ranking_is_one_row():
    ranking = CloseRankings(VOTES, lock_to=[0, 1, 2, 3], locks=[(5, 6)]).solve()
    assert ranking.constraints["name"].tolist() == ['"5" above "6"', "the earlier ranking is kept"]
    assert ranking.constraints["shadow_price"].sum() == pytest.approx(ranking.locks["shadow_price"].sum())
