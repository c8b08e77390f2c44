import numpy as np
import pytest
from distributions import bears_out, chances

from rankopt.errors import InputError
from rankopt.models.probabilistic import MallowsDistribution, PlackettLuceDistribution, queries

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
    table, given = plainly(distribution, order, unlisted), distribution.given(order, unlisted=unlisted, draws=2000)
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
