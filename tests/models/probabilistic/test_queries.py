import math

import numpy as np
import pytest
from distributions import bears_out, chances

import rankopt
from rankopt.errors import InputError
from rankopt.models.probabilistic import (
    GeneralizedMallowsDistribution,
    MallowsDistribution,
    MultistageDistribution,
    PlackettLuceDistribution,
    RiffleDistribution,
    queries,
)
from rankopt.models.probabilistic.kernels import models as kernels
from rankopt.models.probabilistic.observations import Observations
from rankopt.solvers.permutations.listing import index_of

WORTHS = PlackettLuceDistribution({"e": 0.9, "b": -0.2, "a": 0.4, "d": -1.3, "c": 0.2, "f": 0.1})
GIVEN = [
    (["d", {"a", "c"}], "ignored"),
    (["b", "e"], "last"),
    (["d", "f", "e"], "ignored"),
    ([{"d", "f"}, "a"], "last"),
]


def plainly(distribution, order, unlisted):
    table = {full: chance for full, chance in chances(distribution).items() if bears_out(full, order, unlisted)}
    return {full: chance / sum(table.values()) for full, chance in table.items()}


def check(distribution, order, unlisted):
    """Each answer lies within four of its stated errors of the plain sum."""
    table, given = plainly(distribution, order, unlisted), distribution.given(order, unlisted=unlisted, samples=2000)
    rest = set(distribution.items).difference(*({*tier} for tier in order))
    for found, rivals in ((given.top_item(), set(distribution.items)), (given.next_item(), rest)):
        assert found.value.is_monotonic_decreasing
        for item in rivals:
            expected = sum(chance for full, chance in table.items() if min(rivals, key=full.index) == item)
            assert abs(found.value[item] - expected) <= 4 * found.error[item] + 1e-12
    event = given.probability(["c", "b"])
    assert (
        abs(event.value - sum(p for full, p in table.items() if bears_out(full, ["c", "b"]))) <= 4 * event.error + 1e-12
    )
    places = given.position_marginals()
    expected = [sum(p for full, p in table.items() if full[k] == "a") for k in range(6)]
    assert (np.abs(places.value.loc["a"] - expected) <= 4 * places.error.loc["a"] + 1e-12).all()
    completion = given.completion()
    assert [table[tuple(completion.order)], completion.probability.value] == pytest.approx([max(table.values())] * 2)
    return event.how, completion.is_exact


@pytest.mark.parametrize(("order", "unlisted"), GIVEN)
@pytest.mark.parametrize("distribution", [WORTHS, MallowsDistribution(list("cfaebd"), 0.6, "ulam")])
def test_a_few_items_are_exact(distribution, order, unlisted):
    assert check(distribution, order, unlisted) == ("exact", True)


@pytest.mark.parametrize(("order", "unlisted"), GIVEN)
@pytest.mark.parametrize("distribution", [WORTHS, MallowsDistribution(list("cfaebd"), 0.4)])
def test_the_routes_for_many_items(monkeypatch, distribution, order, unlisted):
    monkeypatch.setattr(queries, "MAX_LISTED", 0)
    how, is_exact = check(distribution, order, unlisted)
    assert (how.startswith("from"), is_exact) == (True, unlisted == "last")


def test_a_rare_condition_goes_to_markov_chains(monkeypatch):
    monkeypatch.setattr(queries, "MAX_LISTED", 0)
    assert check(MallowsDistribution(list("cfaebd"), 1.5), ["d", "b", "f"], "ignored")[0] == "from 500 Markov chains"


def test_the_next_of_many_items_is_exact_after_a_top_k_list():
    worths = PlackettLuceDistribution(dict(enumerate(np.log(np.arange(1, 51)))))
    found = worths.given([49, 3], unlisted="last").next_item()
    assert (found.is_exact, found.value.index[0], found.value[48]) == (True, 48, pytest.approx(49 / (1275 - 54)))


def test_a_full_ranking_has_no_next_item():
    with pytest.raises(InputError, match="no next one"):
        WORTHS.given(list("abcdef")).next_item()


def with_direct_draws(name):
    if name in ("item", "stage"):
        return GeneralizedMallowsDistribution(list("cfaebd"), [0.9, -0.3, 0.5, 1.2, 0.1], theta_by=name)
    if name == "riffle":
        ballots = MallowsDistribution(list("cfaebd"), 0.3).sample(40)
        return rankopt.fit(ballots, name, hierarchy="((a, (b, e)), c, (d, f))", prior=10).distribution
    ballots = rankopt.Ballots.from_orders(
        [list("cfaebd"), ["e", {"a", "d"}], [{"f", "c", "b"}, "a"]], count=[3, 2, 1], unlisted="last"
    )
    return rankopt.fit(ballots, name, bandwidth=1.5 if name == "mallows-kernel" else 15).distribution


@pytest.mark.parametrize(
    ("name", "order"),
    [("stage", ["b", "e"]), ("triangular-kernel", ["b", "e"])]
    + [(name, [{"d", "f"}, "a"]) for name in ("item", "mallows-kernel", "riffle")],
)
def test_direct_draws_follow_the_conditional_chances(monkeypatch, name, order):
    monkeypatch.setattr(kernels, "MAX_LISTED", 0)
    known = with_direct_draws(name)
    tiers = Observations.of_order(known.items, order, "last").tiers()[0]
    drawn = np.bincount(index_of(known.draw_given(tiers, 100_000, np.random.default_rng(0))), minlength=720)
    expected = np.zeros(720)
    for full, chance in plainly(known, order, "last").items():
        expected[index_of(known.items.get_indexer(list(full)))] = 100_000 * chance
    assert (np.abs(drawn - expected) <= 4.5 * np.sqrt(expected)).all()


def test_a_top_k_list_of_many_items_has_an_exact_chance_under_generalized_mallows():
    found = GeneralizedMallowsDistribution(range(20), [0.5] * 19).log_probability([18, 3], unlisted="last")
    expected = MallowsDistribution(range(20), 0.5).log_probability([18, 3], unlisted="last")
    assert (found.is_exact, found.value) == (True, pytest.approx(expected.value))


def test_chains_leave_the_orders_that_have_no_chance(monkeypatch):
    monkeypatch.setattr(queries, "MAX_LISTED", 0)
    known = MultistageDistribution(list("abcd"), [[0.999, 0, 0, 0.001], [0.5, 0.5, 0], [1, 0]])
    places = known.given(["d", "b"], samples=200).position_marginals()
    assert (places.how, places.value.loc["d", 1]) == ("from 500 Markov chains", pytest.approx(1))


def test_a_completion_admits_that_what_is_given_was_never_drawn(monkeypatch):
    monkeypatch.setattr(queries, "MOST_SECONDS", 0.05)
    known = GeneralizedMallowsDistribution(range(9), [3.0] * 8, "cayley")
    found = known.given(list(range(8, -1, -1))[:8], unlisted="ignored", samples=100).completion().probability
    assert (found.error >= 0.5, "too rare" in found.how) == (True, True)


def test_a_rare_top_k_list_of_many_items_is_exact_under_riffle():
    """The left part is first with the chance 1e-9, and within each part all orders are as likely."""
    left, right = tuple(range(10)), tuple(range(10, 20))
    known = RiffleDistribution((left, right), {(left, right): {"L" * 10 + "R" * 10: 1e-9, "RL" * 10: 1 - 1e-9}})
    given = known.given([3, 7], unlisted="last", samples=100)
    assert (given.log_probability.how, given.log_probability.value) == ("exact", pytest.approx(math.log(1e-9 / 90)))
    assert given.next_item().value[[0, 10]].tolist() == pytest.approx([1 / 8, 0])
    assert given.probability([9, 10]).value == pytest.approx(1)


def test_chances_too_small_for_a_float_keep_their_logs():
    """Three orders put d above a with three inversions, the fewest, and one of them has d first."""
    sharp = MallowsDistribution(list("abcd"), 400)
    assert sharp.log_probability(["d", "a"]).value == pytest.approx(-3 * 400 + math.log(3))
    assert sharp.given(["d", "a"]).top_item().value.to_dict() == pytest.approx({"b": 2 / 3, "d": 1 / 3, "a": 0, "c": 0})


def test_a_ballot_that_must_be_sampled_leaves_the_others_exact():
    known, rare = MallowsDistribution(range(20), 1.0), [19, set(range(19))]
    both = known.log_likelihood(rankopt.Ballots.from_orders([[0, 1], rare]), samples=1000)
    pair = known.log_probability([0, 1], samples=1000)
    assert [both.value, both.error] == pytest.approx([pair.value - 19 + math.log(1 - math.exp(-1)), pair.error])


def test_a_likelihood_is_of_an_instance():
    with pytest.raises(InputError, match="not list"):
        WORTHS.log_likelihood([["a", "b"]])
