"""Certificates for Kemeny against brute force: the true ones hold, and no false one does."""

import os
import signal
from itertools import combinations

import numpy as np
import orders
import pytest
import soak
from certificates import certify, mutated, verified

import rankopt
from rankopt import Ballots, Comparisons
from rankopt.checker.kemeny import KemenyChecker
from rankopt.errors import InfeasibleError, InputError
from rankopt.models import Budget, Kemeny, Lock, Parity, Position, Proportional, Quota
from rankopt.solvers.ordering.proving import ProvingSearch

ROUNDS = 10 if os.environ.get("RANKOPT_EVERY") else 1


@pytest.fixture
def path(tmp_path):
    return tmp_path / "proof.json"


def feasible_case(seed, kind, ties):
    rng = np.random.default_rng([seed, orders.KINDS.index(kind), ties])
    while True:
        n = int(rng.integers(4, 6 if ties else 7))
        ballots, rule = orders.random_orders(rng, n), orders.random_rule(rng, kind, n)
        rules = [Lock(rule.above, rule.below, max(rule.gap, not ties)) if kind is Lock else rule]
        if orders.keeps(rules, orders.every_ranking(n, ties)).any():
            return rng, n, ballots, rules


def claiming(certificate, ranks, objective, bound):
    order = np.argsort(ranks, kind="stable")
    claim = {"order": order.tolist(), "ranks": ranks[order].tolist(), "objective": objective, "bound": bound}
    return certificate | claim | {"status": "optimal" if objective == bound else "feasible"}


@pytest.mark.parametrize("ties", [False, True])
@pytest.mark.parametrize("kind", orders.KINDS)
@pytest.mark.parametrize("seed", range(ROUNDS))
def test_only_true_claims_hold(seed, kind, ties, path):
    rng, n, ballots, rules = feasible_case(seed, kind, ties)
    data, every = orders.ballots_of(ballots), orders.every_ranking(n, ties)
    costs, keeps = orders.kemeny_costs(ballots, every), orders.keeps(rules, every)
    _, certificate, result = certify(path, Kemeny(data, ties=ties, constraints=rules))
    least = costs[keeps].min()
    assert (result.is_optimal, result.objective) == (True, least)

    # Another order holds with the true bound just if it keeps the rule, and as optimal just if it is that too.
    for other in rng.choice(len(every), 8):
        cost = float(costs[other])
        assert bool(verified(path, data, claiming(certificate, every[other], cost, float(least)))) == keeps[other]
        is_optimal = keeps[other] and cost == least
        assert bool(verified(path, data, claiming(certificate, every[other], cost, cost))) == is_optimal

    for _ in range(15):
        if changed := verified(path, data, mutated(rng, certificate | {"status": "feasible", "bound": 0}, "proof")):
            assert changed.bound <= least

    # The same proof beside other votes, or without the rule, is held to the optimum that they have.
    ranks = np.array(certificate.get("ranks", range(1, n + 1)))[np.argsort(certificate["order"])]
    for _ in range(6):
        others, has_rule = [*ballots[1:], rng.permutation(n).tolist()], rng.random() < 0.7
        cost = float(orders.kemeny_costs(others, ranks[np.newaxis])[0])
        claim = claiming(certificate, ranks, cost, 0) | ({} if has_rule else {"rules": []})
        if changed := verified(path, orders.ballots_of(others), claim):
            assert changed.bound <= orders.kemeny_costs(others, every[keeps | (not has_rule)]).min()


@pytest.mark.parametrize("ties", [False, True])
@pytest.mark.parametrize("kind", orders.KINDS)
@pytest.mark.parametrize("seed", range(ROUNDS))
def test_the_rows_allow_just_the_orders_that_keep_the_rule(seed, kind, ties, path):
    _, n, ballots, rules = feasible_case(100 + seed, kind, ties)
    data, every = orders.ballots_of(ballots), orders.every_ranking(n, ties)
    certificate = certify(path, Kemeny(data, ties=ties, constraints=rules))[1] | {"proof": {"trees": []}}
    checker = KemenyChecker(data, certificate)
    for ranks, keeps in zip(every, orders.keeps(rules, every), strict=True):
        if keeps:
            checker.proven(claiming(certificate, ranks, 0, 0))
        else:
            with pytest.raises(InputError, match="breaks rule 1"):
                checker.proven(claiming(certificate, ranks, 0, 0))


@pytest.mark.parametrize("seed", range(20, 20 + 10 * ROUNDS))
def test_spread_weights_leave_at_most_a_tiny_gap(seed, path):
    rng = np.random.default_rng(seed)
    ties, n = bool(seed % 3 == 0), int(rng.integers(3, 6))
    votes, ranks = soak.spread_votes(rng, n, n), orders.every_ranking(n, ties)
    rule = orders.random_rule(rng, orders.KINDS[1 + seed % 5], n)
    ranks = ranks[orders.keeps([rule], ranks)]
    try:
        result = certify(path, Kemeny(soak.ratings_of(votes), ties=ties, constraints=[rule]))[2]
    except InfeasibleError:
        assert not len(ranks)
        return
    leads = [(np.sign(ranks[:, j] - ranks[:, i]), np.sign(d), float(r)) for i, j, d, r in soak.exact_pairs(votes)]
    least = sum(r * (np.abs(lead - wish) / 2 if ties else lead * wish < 0) for lead, wish, r in leads).min()
    assert least * (1 - 1e-9) <= result.bound <= least * (1 + 1e-14)


def moebius_ladder():
    """Five squares in a ring with a twist. Five halves of arcs meet all its cycles, but it takes three whole ones."""
    rungs = [(k, k + 5) if k % 2 else (k + 5, k) for k in range(5)]
    rails = [(k, (k + 1) % 10) if k % 2 == 0 else ((k + 1) % 10, k) for k in range(10)]
    wins = np.zeros((10, 10))
    for number, arc in enumerate(rungs + rails):
        wins[arc] = 10 + number % 2  # unequal, so that rounding up does not close the gap
    return wins


def least_by_subsets(wins):
    best = {(): 0.0}
    for size in range(1, len(wins) + 1):
        for top in combinations(range(len(wins)), size):
            best[top] = min(best[top[:k] + top[k + 1 :]] + wins[last, list(top)].sum() for k, last in enumerate(top))
    return best[tuple(range(len(wins)))]


def test_a_tree_must_cover_every_order(path):
    data = Comparisons.from_matrix(wins := moebius_ladder())
    _, certificate, result = certify(path, Kemeny(data))
    assert (result.is_optimal, result.objective) == (True, least_by_subsets(wins))
    (tree,) = certificate["proof"]["trees"]
    assert "branch" in tree
    halves = [tree["yes"], tree["no"], tree | {"no": {}}, {"branch": tree["branch"], "yes": tree["yes"]}]
    for trees in [*([half] for half in halves), [tree, tree], [tree | {"yes": tree}]]:
        assert not verified(path, data, certificate | {"proof": {"trees": trees}})
    rng, weaker = np.random.default_rng(0), certificate | {"status": "feasible", "bound": 0}
    for _ in range(50 * ROUNDS):
        if changed := verified(path, data, mutated(rng, weaker, "proof")):
            assert changed.bound <= result.objective


def test_a_stopped_run_certifies_its_bound(path, monkeypatch):
    monkeypatch.setattr("rankopt.certifying.kemeny.MAX_DEPTH", 0)  # as when the time is up before any branch closes
    data = Comparisons.from_matrix(moebius_ladder())
    ranking, certificate, result = certify(path, Kemeny(data))
    assert 0 < result.bound < result.objective
    assert (certificate["status"], result.is_optimal) == ("feasible", False)
    assert "Only a bound is proven" in result.message
    assert "Only a bound is proven" in ranking.notes[-1]
    assert not verified(path, data, certificate | {"status": "optimal"})
    assert not verified(path, data, certificate | {"bound": result.bound + 1})


def test_an_order_that_is_not_optimal_gets_the_optimum_for_its_bound(path, monkeypatch):
    ballots = orders.random_orders(np.random.default_rng(1), 6)
    data, least = orders.ballots_of(ballots), orders.kemeny_costs(ballots, orders.every_ranking(6)).min()
    poor = Kemeny(data, lock_to=Kemeny(data).solve().order[::-1]).solve()
    monkeypatch.setattr(Kemeny, "solve", lambda *_, **__: poor)
    result = certify(path, Kemeny(data))[2]
    assert result.bound == least < result.objective


def test_a_lolib_matrix_is_maximised(path, tmp_path):
    wins = np.random.default_rng(0).integers(0, 50, (8, 8)) * (1 - np.eye(8, dtype=int))
    (file := tmp_path / "matrix").write_text("8\n" + "\n".join(" ".join(map(str, row)) for row in wins))
    data = rankopt.read(file, layout="lolib")
    _, certificate, result = certify(path, Kemeny(data))
    assert (result.is_optimal, result.objective) == (True, wins.sum() - least_by_subsets(wins))
    assert not verified(path, data, certificate | {"bound": result.bound - 1})


@pytest.mark.parametrize("ties", [False, True])
@pytest.mark.parametrize(
    "rule",
    [
        Lock("C", "A"),
        Lock("Y", "A", 1.5),
        Position("A", 4),
        Quota(["A", "B"], 4, at_least=2),
        Budget(dict(zip("ABCXYZ", range(6), strict=True)), 2, 2),
        Proportional(["C", "X"]),
        Parity({"A": 1, "B": 1, "C": 2}, 0.3),
    ],
)
def test_items_that_nobody_judged(rule, ties, path):
    data = Ballots.from_orders([list("ABC"), list("BCA"), ["C", {"A", "B"}]], count=[3, 2, 2], items=list("XYZ"))
    ranking, certificate, result = certify(path, Kemeny(data, ties=ties, constraints=[rule]))
    assert (result.is_optimal, result.objective, certificate["order"]) == (True, ranking.objective, ranking.order)
    if ranking.scores.isna().any():
        assert "Held last" in result.message
        assert not verified(path, data, certificate | {"order": np.roll(ranking.order, 1).tolist()})


def test_ctrl_c_during_the_proof_leaves_a_true_certificate(path, monkeypatch):
    steps = ProvingSearch.steps

    def interrupted(search):
        for count, _ in enumerate(steps(search)):
            if count == 3:
                signal.raise_signal(signal.SIGINT)
            yield

    monkeypatch.setattr(ProvingSearch, "steps", interrupted)
    ranking, _, result = certify(path, Kemeny(Comparisons.from_matrix(moebius_ladder())))
    assert result.bound < result.objective == ranking.objective
    assert "The proof was interrupted" in ranking.notes[-1]


def test_a_proof_goes_no_further_than_the_gap_that_was_asked_for(path):
    data = Comparisons.from_matrix(np.random.default_rng(0).integers(0, 100, (45, 45)))
    ranking, _, result = certify(path, Kemeny(data), gap=0.1)
    assert ranking.claim == "within_gap"
    assert ranking.bound <= result.bound < result.objective
