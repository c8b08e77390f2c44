import math
from collections import Counter
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from distributions import bears_out, chances
from scipy.stats import chisquare

import rankopt
from rankopt import Ballots
from rankopt.errors import InputError
from rankopt.models.probabilistic import InfiniteMallowsDistribution, marginals, sample_two_sided_mallows

CENTRE = list("dbca")
ENDLESS = [*CENTRE, *(f"unseen {k}" for k in range(1, 200))]
THETAS = [0.9, [1.2, 0.7, 1.6]]


def skips(centre, order):
    return [[item for item in centre if item not in order[:j]].index(order[j]) for j in range(len(order))]


def chance(theta, order):
    thetas = [np.atleast_1d(theta)[min(j, np.size(theta) - 1)] for j in range(len(order))]
    return math.prod((1 - math.exp(-t)) * math.exp(-t * s) for t, s in zip(thetas, skips(ENDLESS, order), strict=True))


def check_counts(seen, expected, size):
    common = [key for key, share in expected.items() if share * size >= 10]
    found, wanted = [seen[key] for key in common], [expected[key] * size for key in common]
    assert chisquare([*found, size - sum(found) + 1], [*wanted, size - sum(wanted) + 1]).pvalue > 1e-4


@pytest.mark.parametrize("theta", THETAS)
def test_top_lists(theta):
    model = InfiniteMallowsDistribution(CENTRE, theta)
    for order in (["c"], ["a", "unseen 2", "d", "b", "c"]):
        assert model.log_probability(order, unlisted="last").value == pytest.approx(math.log(chance(theta, order)))
    following = {item: chance(theta, ["b", item]) / chance(theta, ["b"]) for item in "dca"}
    assert model.next_item(["b"]).value.to_dict() == pytest.approx(following)
    with pytest.raises(InputError, match="next_item"):
        model.given(["b"], unlisted="last")
    tied = sum(chance(theta, ["b", *pair, "c"]) for pair in ("ad", "da"))
    assert model.log_probability(["b", {"a", "d"}, "c"], unlisted="last").value == pytest.approx(math.log(tied))
    seen = Counter(tuple(tier[0] for tier in order) for order in model.sample(5000, length=3).orders())
    check_counts(seen, {order: chance(theta, order) for order in permutations(ENDLESS[:8], 3)}, 5000)


@pytest.mark.parametrize("theta", THETAS)
def test_marginals_and_orders_among_the_named_items(theta):
    model, states = InfiniteMallowsDistribution(CENTRE, theta), {(): 1.0}
    places = np.zeros((4, 4))
    for stage in range(40):  # the process itself, with all unseen items as one outcome
        q, after = math.exp(-np.atleast_1d(theta)[min(stage, np.size(theta) - 1)]), Counter()
        for order, share in states.items():
            left = [item for item in CENTRE if item not in order]
            after[order] += share * q ** len(left)
            for s, item in enumerate(left):
                after[(*order, item)] += share * (1 - q) * q**s
                places[CENTRE.index(item), stage % 4] += share * (1 - q) * q**s * (stage < 4)
        states = after
    table = chances(model)
    assert table == pytest.approx({order: states[order] for order in table}, abs=1e-10)
    assert np.allclose(marginals(model).value, places, rtol=0, atol=1e-12)
    above = [
        [sum(p for full, p in table.items() if i != j and bears_out(full, [i, j])) for j in CENTRE] for i in CENTRE
    ]
    assert np.allclose(model.pairwise_marginals().value, above, rtol=0, atol=1e-12)
    drawn = np.array(CENTRE)[model.draw(10_000, np.random.default_rng(0))]
    check_counts(Counter(map(tuple, drawn.tolist())), table, 10_000)


@pytest.mark.parametrize("by_stage", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_the_fit_is_the_best_of_all_centres(seed, by_stage):
    rng = np.random.default_rng(seed)
    orders = [rng.permutation(list("edbca"))[: 1 + k % 3].tolist() for k in range(15)]

    def best(centre):
        groups = [[] for _ in range(3 if by_stage else 1)]
        for order in orders:
            for stage, s in enumerate(skips(centre, order)):
                groups[stage * by_stage].append(s)
        return sum(math.log(1 / (1 + np.mean(g))) * len(g) - math.log(1 + 1 / np.mean(g)) * sum(g) for g in groups)

    ballots = Ballots.from_orders(orders)
    fit = rankopt.fit(ballots, "infinite-mallows", theta_by="stage" if by_stage else None)
    assert fit.ranking.status == "optimal"
    assert fit.loglik == pytest.approx(max(map(best, permutations("abcde"))))
    assert fit.loglik == pytest.approx(best(fit.ranking.order))
    assert fit.loglik == pytest.approx(fit.log_likelihood(ballots).value)


@pytest.mark.parametrize("centre", [list("zyxwvutsrq"), list(range(10, 0, -1))])
def test_a_sample_gives_its_parameters_back(centre):
    known = InfiniteMallowsDistribution(centre, [1.0, 0.7, 0.4], length=3)
    sample = known.sample(3000)
    fit = rankopt.fit(sample, "infinite-mallows", theta_by="stage")
    assert fit.ranking.order[:5] == [str(item) for item in centre[:5]]  # beside "unseen 1", numbers are text
    assert fit.loglik - 30 < known.log_likelihood(sample).value < fit.loglik
    assert (abs(fit.parameters["theta"] - [1.0, 0.7, 0.4]) < 4 * fit.standard_errors["theta"]).all()
    assert rankopt.fit(sample, "infinite-mallows").loglik < fit.loglik <= fit.ranking.bound + 1e-9
    assert np.isfinite(fit.log_likelihood(fit.sample(2000)).value)


def test_agreement_needs_a_prior_and_a_last_tie_is_the_unlisted():
    ballots = Ballots.from_orders([["b", "a", {"c", "d"}], ["b"]])
    fit = rankopt.fit(ballots, "infinite-mallows")
    assert fit.parameters["theta"] == pytest.approx(math.log(1 + 3.1 / 0.1))
    assert list(fit.items) == ["b", "a"]
    with pytest.raises(InputError, match="infinite"):
        rankopt.fit(ballots, "infinite-mallows", prior=0)
    with pytest.raises(InputError, match="no place for"):
        fit.log_probability(["z"], unlisted="last")
    with pytest.raises(InputError, match="without ties"):
        rankopt.fit(Ballots.from_orders([[{"a", "b"}, "c"]]), "infinite-mallows")


def test_it_is_not_set_against_finite_models():
    sample = InfiniteMallowsDistribution(CENTRE, 1.0).sample(30, length=2)
    assert (
        "cannot be compared" in rankopt.compare_fits(sample, ["infinite-mallows", "plackett-luce"], folds=2).notes[-1]
    )


@pytest.mark.parametrize("theta", [0.15, 1.1])
def test_a_window_is_like_the_middle_of_a_long_permutation(theta):
    n, size, q = 300, 40_000, math.exp(-theta)
    law = np.ones(1)  # of the place of the middle item, as each item is inserted among the earlier ones
    for count in range(n // 2 + 1, n + 1):
        goes = q ** np.arange(count)[::-1] * (1 - q) / (1 - q**count)
        before = np.cumsum(goes)[:-1]
        law = goes if count == n // 2 + 1 else np.r_[law * (1 - before), 0] + np.r_[0, law * before]
    window = sample_two_sided_mallows(theta, 12, size, first=-3)
    for position in (-3, 8):
        check_counts(Counter(window[position] - position), dict(enumerate(law, start=-(n // 2))), size)
    assert (np.diff(np.sort(window), axis=1) > 0).all()
    patterns = {p: q ** sum(a > b for k, a in enumerate(p) for b in p[k:]) for p in permutations(range(3))}
    seen = Counter(map(tuple, np.argsort(window.to_numpy()[:, 4:7]).tolist()))
    check_counts(seen, {p: weight / sum(patterns.values()) for p, weight in patterns.items()}, size)


def test_a_fit_gives_its_own_distribution_again_and_scores_only_the_items_seen():
    frame = pd.DataFrame({"judge": [1, 1, 2, 2, 3], "item": list("babab"), "rank": [1, 2, 2, 1, 1]})
    fit = rankopt.fit(rankopt.Ballots.from_frame(frame, items=list("zab")), "infinite-mallows")
    assert fit.ranking.scores.dropna().to_dict() == {"b": 1, "a": 0}
    again = InfiniteMallowsDistribution(fit.parameters["centre"].sort_index(), fit.parameters["theta"])
    assert again.items.tolist() == ["b", "a"]


def test_the_order_among_thousands_of_named_items():
    found = InfiniteMallowsDistribution(range(2000), 1.0).log_probability([1, 0], samples=200)
    assert abs(found.value + np.log1p(np.e)) < 4 * found.error


@pytest.mark.parametrize("theta", [[[1, 2], [3]], [[1, 2], [3, 4]], {1, 2}, "12"])
def test_theta_is_a_number_or_a_flat_list(theta):
    with pytest.raises(InputError, match="finite number"):
        InfiniteMallowsDistribution(list("ab"), theta)


def test_the_next_item_follows_a_list():
    with pytest.raises(InputError, match="not a list of items"):
        InfiniteMallowsDistribution(list("ab"), 1).next_item(5)
