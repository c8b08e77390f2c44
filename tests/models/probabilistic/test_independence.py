"""Independence and the riffle model, against plain enumeration and reference values."""

import json
import math
from collections import Counter
from dataclasses import replace
from itertools import combinations, permutations, product

import numpy as np
import pytest
from distributions import chances, check_distribution, rankings, reference

import rankopt
from rankopt.errors import InputError, TooLargeError
from rankopt.instances import Ballots
from rankopt.models.probabilistic import (
    Distribution,
    PlackettLuceDistribution,
    RiffleDistribution,
    best_riffle_hierarchy,
    best_riffle_split,
    decomposability,
    full_independence,
    independent_blocks,
    riffle_independence,
    riffle_splits,
)
from rankopt.models.probabilistic.structure.hierarchies import as_text, items_of, nested
from rankopt.output.fits import fit_output
from rankopt.solvers.permutations.dependence import labels


class Table(Distribution):
    """In proportion to a function of the order of labels."""

    parameters = None

    def __init__(self, items, weight):
        self.items = PlackettLuceDistribution(dict.fromkeys(items, 1)).items
        weights = {order: weight(order) for order in permutations(items)}
        total = sum(weights.values())
        self.chance = {order: each / total for order, each in weights.items()}

    def log_orders(self, orders):
        items = self.items.tolist()
        with np.errstate(divide="ignore"):
            return np.log([self.chance[tuple(items[code] for code in order)] for order in orders])

    def draw(self, size, rng):
        return np.array(list(permutations(range(len(self.items)))))[rng.choice(len(self.table), size, p=self.table)]


def arbitrary(items, seed=0):
    rng = np.random.default_rng(seed)
    return Table(items, lambda _: rng.exponential() ** 2)


def hierarchies(items):
    if len(items) == 1:
        yield items[0]
    for size in range(1, len(items)):
        for right in combinations(items[1:], size):
            yield from product(hierarchies([item for item in items if item not in right]), hierarchies(right))


def plain_divergence(table, parts):
    """KL to the product of the margins of ``parts(order)``."""
    margins = Counter()
    for order, p in table.items():
        for part in enumerate(parts(order)):
            margins[part] += p
    return sum(p * math.log(p / math.prod(margins[x] for x in enumerate(parts(o)))) for o, p in table.items() if p)


def patterns(order, node):
    if not isinstance(node, tuple):
        return []
    owner = {item: k for k, part in enumerate(node) for item in items_of(part)}
    return [tuple(owner[i] for i in order if i in owner), *(x for part in node for x in patterns(order, part))]


def unordered(node):
    return frozenset(map(unordered, node)) if isinstance(node, tuple) else node


def planted(hierarchy, seed=0):
    """Each node favours a few interleavings."""
    rng, given = np.random.default_rng(seed), {}

    def fill(node):
        if isinstance(node, tuple):
            plain = ["L"] * len(items_of(node[0])) + ["R"] * len(items_of(node[1]))
            some = sorted({"".join(rng.permutation(plain)) for _ in range(12)})
            given[node] = dict(zip(some, rng.dirichlet(np.full(len(some), 3)), strict=True))
            fill(node[0]), fill(node[1])

    fill(hierarchy)
    return RiffleDistribution(hierarchy, given)


def tutorial_models(centre):
    """By name, a weight for each order of the items 1 to 5. ``centre`` gives each item's rank."""
    worth, stages = dict(enumerate([3, 1, 0.4, 2, 0.7], 1)), np.random.default_rng(1).uniform(0.1, 1, (5, 5))

    def seen(order):
        return [centre[item - 1] - 1 for item in order]

    def cayley(p):
        swaps = 0
        for k in range(5):
            while p[k] != k:
                j = p[k]
                p[k], p[j], swaps = p[j], p[k], swaps + 1
        return swaps

    distances = {
        "kendall": lambda p: sum(a > b for a, b in combinations(p, 2)),
        "cayley": cayley,
        "ulam": lambda p: 5 - max(k for k in range(6) for some in combinations(p, k) if list(some) == sorted(some)),
        "hamming": lambda p: sum(a != k for k, a in enumerate(p)),
        "footrule": lambda p: sum(abs(a - k) for k, a in enumerate(p)),
        "spearman_sq": lambda p: sum((a - k) ** 2 for k, a in enumerate(p)),
        "spearman_root": lambda p: math.dist(p, range(5)),
    }
    return {name: lambda o, d=d: math.exp(-0.7 * d(seen(o))) for name, d in distances.items()} | {
        "PL": lambda o: math.prod(worth[i] / sum(worth[j] for j in o[k:]) for k, i in enumerate(o)),
        "MBT": lambda o: math.prod(worth[i] ** (4 - k) for k, i in enumerate(o)),
        "multistage": lambda o: math.prod(stages[k, sum(b < a for b in seen(o)[k:])] for k, a in enumerate(seen(o))),
    }


@pytest.mark.parametrize(("key", "centre"), [("e", [1, 2, 3, 4, 5]), ("24351", [2, 4, 3, 5, 1])])
def test_the_tutorials_decomposability(shared, key, centre):
    expected = reference(shared)["tutorial"][f"decomposability_centre_{key}"]
    tables = {name: Table([1, 2, 3, 4, 5], weight) for name, weight in tutorial_models(centre).items()}
    for name, flags in expected.items():
        found = [decomposability(tables[name], kind).holds for kind in ("L", "bi", "TL")]
        assert found == [flags["L"], flags["bi"], flags["TL_permute_ranks"]], name
    for name in ("kendall", "multistage"):
        assert decomposability(tables[name], "bi", item_order=np.argsort(centre) + 1).holds


def test_l_divergence_is_to_the_chain_of_choices():
    source, flow = arbitrary("qbzak"), Counter()
    for order, p in source.chance.items():
        for k in range(5):
            flow[frozenset(order[:k])] += p
            flow[frozenset(order[:k]), order[k]] += p
    chain = {o: [flow[frozenset(o[:k]), o[k]] / flow[frozenset(o[:k])] for k in range(5)] for o in source.chance}
    expected = sum(p * math.log(p / math.prod(chain[order])) for order, p in source.chance.items())
    assert decomposability(source).divergence == pytest.approx(expected, abs=1e-12)


def test_the_tutorials_blocks(shared):
    ranks = ["12534", "21435", "12345", "12354", "12543", "21534"]
    data = Ballots.from_orders([[row.index(rank) + 1 for rank in "12345"] for row in ranks])
    found = independent_blocks(data)
    assert found.frequencies.to_numpy().tolist() == reference(shared)["tutorial"]["frequency_matrix"]
    assert found.blocks == (((1, 2), (1, 2)), ((3, 4, 5), (3, 4, 5)))
    assert (found.broken, found.broken_at_most) == (0, pytest.approx(1 - 0.05 ** (1 / 6)))
    expected = plain_divergence(dict.fromkeys(ranks, 1 / 6), lambda row: (row[:2], row[2:]))
    assert full_independence(data, [2, 1], shuffles=0).divergence == pytest.approx(expected)
    refuted = full_independence(data, [1, 3])
    assert (refuted.divergence, refuted.p_value) == (math.inf, 0)


def test_blocks_with_a_tolerance():
    data = Ballots.from_orders(map(list, ["zbac", "aczb", "bzac"]), count=[60, 38, 2])
    assert len(independent_blocks(data, tolerance=0.019).blocks) == 1
    found = independent_blocks(data, tolerance=0.02)
    assert found.blocks == ((("a", "z"), (1, 3)), (("b", "c"), (2, 4)))
    assert found.broken == pytest.approx(0.02)
    assert [block.items for block in independent_blocks(data, tolerance=1).blocks] == [(item,) for item in "zbac"]


def test_full_independence_needs_more_than_blocks():
    apart = Table("zbac", lambda o: ({o[0], o[2]} == {"z", "a"}) * (1 + (o[0] == "z")) * (1 + 2 * (o[1] == "b")))
    tied = Table("zbac", lambda o: "".join(o) in ("zbac", "aczb"))
    assert len(independent_blocks(apart).blocks) == len(independent_blocks(tied).blocks) == 2
    assert full_independence(apart, ["a", "z"]).holds
    assert full_independence(tied, ["a", "z"]).divergence == pytest.approx(math.log(2))
    assert full_independence(apart, ["a", "b"]).holds is False


def test_apa(shared):
    data, expected = rankings(shared, "apa1980_full"), reference(shared)["apa_riffle"]
    digits, letters = str.maketrans("ABCDE", "12345"), str.maketrans("12345", "ABCDE")
    found = {f"{''.join(a)}|{''.join(b)}".translate(digits): d for a, b, d in riffle_splits(data).to_numpy()}
    assert found == pytest.approx(expected["splits"], abs=1e-10)
    assert list(found) == list(expected["splits"])
    for text, divergence in expected["best_hierarchies"].items():
        fit = rankopt.fit(data, "riffle", hierarchy=text.translate(letters))
        assert fit.ranking.objective == pytest.approx(divergence, abs=1e-10)
        assert data.count @ np.log(data.count / 5738) - fit.loglik == pytest.approx(5738 * divergence, abs=1e-6)
    assert best_riffle_split(data).hierarchy == ("B", ("A", "C", "D", "E"))
    assert best_riffle_split(data, size=3).hierarchy == (("A", "B"), ("C", "D", "E"))
    fit = rankopt.fit(data, "riffle")
    assert (fit.hierarchy, fit.ranking.status, fit.n_parameters) == (("B", (("A", "C"), ("D", "E"))), "optimal", 11)
    assert riffle_independence(data, ["B"], shuffles=19).p_value == 0.05


def test_the_tutorials_shuffles(shared):
    shuffles = {"RLLRLR": 0.1, "RLLRRL": 0.12, "LLLRRR": 0.78}
    node = ((1, 2, 3), (4, 5, 6))
    made = RiffleDistribution(node, {node: shuffles, node[0]: {"2 1 3": 1}, node[1]: {"1 3 2": 0.5, "3 2 1": 0.5}})
    for order, (pattern, left, right) in reference(shared)["tutorial"]["riffle"].items():
        assert math.exp(made.log_probability(list(map(int, order))).value) == pytest.approx(shuffles[pattern] / 2)
        fit = rankopt.fit(Ballots.from_orders([list(map(int, order))]), "riffle", hierarchy=node, prior=0)
        spelled = [pattern, " ".join(left), " ".join(str(int(item) - 3) for item in right)]
        assert [each.idxmax() for each in fit.parameters.values()] == spelled


def test_the_search_agrees_with_listing_every_hierarchy():
    source = arbitrary("qbzak", 3)
    every = {h: plain_divergence(source.chance, lambda o, h=h: patterns(o, h)) for h in hierarchies("qbzak")}
    found, best = best_riffle_hierarchy(source), min(every, key=every.get)
    assert len(every) == 105
    assert (unordered(found.hierarchy), found.is_proven) == (unordered(best), True)
    assert found.divergence == pytest.approx(every[best], abs=1e-12)
    assert riffle_independence(source, hierarchy=best).divergence == pytest.approx(every[best], abs=1e-12)
    assert len(riffle_splits(arbitrary("qbza"))) == 7


def test_triplets_recover_a_planted_hierarchy():
    hierarchy = (7, (((3, 11), (0, (9, 5))), ((1, (8, 12)), ((2, 10), (6, 4)))))
    data = planted(hierarchy).sample(3000)
    fit = rankopt.fit(data, "riffle")
    assert (unordered(fit.hierarchy), fit.ranking.status) == (unordered(hierarchy), "feasible")
    assert any("not proven" in note for note in fit.notes)
    split = best_riffle_split(planted(hierarchy[1]).sample(3000), size=5)
    assert (split.hierarchy[0], split.is_proven) == ((0, 3, 5, 9, 11), False)
    late = rankopt.fit(data, "riffle", solver="subsets", time_limit=0)
    assert (late.ranking.status, late.hierarchy) == ("feasible", fit.hierarchy)


@pytest.mark.parametrize("prior", [0, 4])
def test_a_fit_is_a_distribution(prior):
    data, hierarchy = arbitrary("qbzak").sample(9), (("z", "a"), "k", ("q", "b"))
    fit = rankopt.fit(data, "riffle", hierarchy=hierarchy, prior=prior)
    check_distribution(fit.distribution, size=5000)
    table = chances(fit.distribution)
    assert table[tuple(fit.ranking.order)] == pytest.approx(max(table.values()))
    assert (min(table.values()) > 0) == bool(prior)
    assert riffle_independence(fit, hierarchy=hierarchy).holds
    assert fit.n_parameters == 29 + 1 + 1


def test_held_out_rankings_keep_a_chance():
    data = arbitrary("qbzak").sample(12)
    table = rankopt.compare_fits(data, ["riffle", ("riffle", {"prior": 0})], folds=2).table
    assert table.loc["riffle,prior=0", "held_out"] == -np.inf < table.loc["riffle", "held_out"]
    output = fit_output(rankopt.fit(data, "riffle"))
    assert "each other" in output.table()
    assert len(json.loads(json.dumps(output.document()["parameters"]))) == 4


def test_the_p_value_is_fishers_on_a_two_by_two_table():
    data = Ballots.from_orders(map(list, ["abcd", "abdc", "bacd", "badc"]), count=[3, 1, 1, 3])
    for test, what in [(full_independence, "ab"), (riffle_independence, "ab"), (decomposability, None)]:
        assert test(data, list(what) if what else "L", shuffles=1500).p_value == pytest.approx(34 / 70, abs=0.04)


@pytest.mark.parametrize("kind", ["riffle", "L", "bi", "TL"])
def test_sparse_tests_keep_their_level_and_find_a_fault(kind):
    def p_value(data, seed):
        if kind == "riffle":
            return riffle_independence(data, [1, 4], shuffles=9, seed=seed).p_value
        return decomposability(data, kind, shuffles=9, seed=seed).p_value

    models = tutorial_models([2, 4, 3, 5, 1])
    null = planted(((1, 4), (2, (5, 3)))) if kind == "riffle" else Table([1, 2, 3, 4, 5], models["hamming"])
    found = np.array([p_value(null.sample(80, seed=seed), seed) for seed in range(50)])
    assert (found <= 0.2).mean() <= 0.35
    assert 0.42 < found.mean() < 0.8
    assert p_value(arbitrary([1, 2, 3, 4, 5]).sample(1000), 0) == 0.1


def test_weights_that_are_not_counts_get_no_p_value():
    data = arbitrary("abcd").sample(30)
    weighted = decomposability(replace(data, judge_weight=np.arange(30.0)))
    assert weighted.p_value is None
    assert "not counts" in weighted.notes[0]
    doubled = replace(data, judge_weight=np.full(30, 2.0))
    assert decomposability(doubled, shuffles=50).p_value == decomposability(data, shuffles=50).p_value


def test_long_rows_are_told_apart():
    rows = np.random.default_rng(0).integers(2, size=(5, 200))[[0, 1, 2, 3, 4, 1, 1]]
    rows[5, 0] ^= 1
    assert labels(rows).tolist() == np.unique(rows, axis=0, return_inverse=True)[1].ravel().tolist()


def test_hierarchies_as_text():
    hierarchy = ("Smith, J.", ('the "B" (2)', "New York"))
    assert nested(as_text(hierarchy)) == hierarchy
    assert nested(" a ,( b,c ) ") == nested([["a"], {"c", "b"}]) == ("a", ("b", "c"))


FEW, MANY = Ballots.from_orders([list("abc")]), Ballots.from_orders([list(range(14))])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: riffle_independence(FEW, ["a", "x"]), "not in the data"),
        (lambda: riffle_independence(FEW, list("abc")), "not all"),
        (lambda: riffle_independence(FEW, []), "not all"),
        (lambda: riffle_independence(FEW), "either"),
        (lambda: full_independence(FEW, ["a", "a"]), "twice"),
        (lambda: decomposability(FEW, "bi", item_order=["a"]), "leaves out"),
        (lambda: decomposability(FEW, item_order=list("abc")), "does not depend"),
        (lambda: decomposability(Ballots.from_orders([list("abc"), list("ab")])), "order all 3"),
        (lambda: decomposability(Ballots.from_orders([["a"]])), "two items"),
        (lambda: rankopt.fit(FEW, "riffle", hierarchy="(a, b)"), "leaves out"),
        (lambda: rankopt.fit(FEW, "riffle", hierarchy="(a, (b, c), a)"), "more than once"),
        (lambda: rankopt.fit(FEW, "riffle", hierarchy="(a, (b, c)"), "not of the form"),
        (lambda: rankopt.fit(FEW, "riffle", hierarchy="a, b, c", solver="triplets"), "one is given"),
        (lambda: RiffleDistribution("a, b", {"a, b": {"LL": 1}}), "not an interleaving"),
        (lambda: RiffleDistribution("a, b", {"a, b": {"LR": 0.9}}), "sum to 0.9"),
        (lambda: RiffleDistribution("a, b", {"b, a": {"LR": 1}}), "no node"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_limits():
    for call in (
        lambda: riffle_splits(MANY),
        lambda: best_riffle_hierarchy(MANY, solver="subsets"),
        lambda: rankopt.fit(Ballots.from_orders([list(range(51))]), "riffle"),
        lambda: decomposability(MANY, "TL"),
        lambda: decomposability(replace(FEW, count=np.array([1e9]))),
        lambda: decomposability(PlackettLuceDistribution(dict.fromkeys(range(9), 1))),
    ):
        with pytest.raises(TooLargeError):
            call()


def test_arguments_that_would_be_misread_are_refused():
    ballots = Ballots.from_orders([list("abc"), list("bca")])
    with pytest.raises(InputError, match="not the label of one item"):
        full_independence(ballots, [["a"]])
    with pytest.raises(InputError, match="A set has no order"):
        decomposability(ballots, "bi", item_order={"a", "b", "c"})
    with pytest.raises(InputError, match="one node twice"):
        RiffleDistribution(("a", "b"), {("a", "b"): {"LR": 1}, "(a, b)": {"RL": 1}})
