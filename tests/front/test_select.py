"""The choice against brute force, and the lotteries against enumeration and published figures."""

from collections import Counter
from hashlib import sha256
from itertools import combinations, permutations, product

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog

import rankopt
from rankopt import Ranking
from rankopt.errors import InfeasibleError, InputError
from rankopt.models import Budget, Parity, Position, Proportional, Quota
from rankopt.models.selection import lotteries


def ranking_of(scores):
    scores = np.array(scores, dtype=float)
    return Ranking.from_scores(
        pd.RangeIndex(len(scores)),
        scores,
        np.ones(len(scores), int),
        method="m",
        backend="b",
        solver="s",
        scale=(0, 20),
    )


def random_case(seed):
    """Scores, a number of places or None, the rules, and for each rule a plain test of a set."""
    rng = np.random.default_rng(seed)
    size = int(rng.integers(5, 11))
    top, rules, tests = None if seed % 3 == 0 else int(rng.integers(1, size)), [], {}
    for number in range(rng.integers(top is None, 3)):
        cents = rng.integers(-10 if seed % 5 == 0 else 1, 100, size)
        most = int(rng.integers(30, 70) * (top or size / 2))
        rules.append(Budget(dict(enumerate(cents / 100)), top, most / 100, name=f"[budget {number}]"))
        tests[rules[-1].name] = lambda chosen, cents=cents, most=most: cents[list(chosen)].sum() <= most
    for number in range(rng.integers(5)):
        group, name = set(rng.choice(size, rng.integers(2, size - 1), replace=False).tolist()), f"[group {number}]"
        if rng.random() < 0.2:
            rules.append(Proportional(group, name=name))
            tests[name] = lambda chosen, group=group: len(group & chosen) >= len(group) * len(chosen) // size
            continue
        least = int(rng.integers(2))
        most = least + int(rng.integers(3))
        rules.append(Quota(group, None, least, most, name=name))
        tests[name] = lambda chosen, group=group, least=least, most=most: least <= len(group & chosen) <= most
    if top is not None and seed % 4 == 1:
        rules.append(Position(0, 1, top, name="[in]"))
        tests["[in]"] = lambda chosen: 0 in chosen
    return rng.permutation(size) + rng.random(size), top, rules, tests


def sets_that_keep(tests, size, top):
    every = (
        set(chosen)
        for count in (range(size + 1) if top is None else [top])
        for chosen in combinations(range(size), count)
    )
    return [chosen for chosen in every if all(test(chosen) for test in tests)]


@pytest.mark.parametrize("seed", range(60))
def test_going_down_and_the_greatest_total_equal_brute_force(seed):
    for case in range(5 * seed, 5 * seed + 5):
        scores, top, rules, tests = random_case(case)
        ranking, allowed = ranking_of(scores), sets_that_keep(tests.values(), len(scores), top)
        if not allowed:
            with pytest.raises(InfeasibleError):
                rankopt.select(ranking, top=top, constraints=rules)
            continue
        found = rankopt.select(ranking, top=top, constraints=rules, reserves=99)
        best = max(allowed, key=lambda chosen: [item in chosen for item in ranking.order])
        assert set(found.selected) == best
        able = [i for i in ranking.order if i not in best and any(best - {j} | {i} in allowed for j in best)]
        assert found.reserves == able
        total = rankopt.select(ranking, top=top, constraints=rules, maximize="total").selected
        assert set(total) in allowed
        assert scores[total].sum() == pytest.approx(max(scores[list(chosen)].sum() for chosen in allowed))

        # The rules that a reason names forbid the item without help from any other.
        for place, (item, reason) in enumerate(found.table[["item", "reason"]].to_numpy()):
            named, must = [tests[name] for name in tests if name in reason], best & set(ranking.order[:place]) | {item}
            kept = sets_that_keep(named, len(scores), top if "place" in reason else None)
            assert any(must <= chosen for chosen in kept) == (item in best)


@pytest.mark.parametrize("seed", range(20))
def test_the_score_that_an_applicant_is_told_is_the_least_that_is_enough(seed):
    scores, top, rules, tests = random_case(seed)
    if not sets_that_keep(tests.values(), len(scores), top):
        top, rules = 2, []
    found = rankopt.select(ranking_of(scores), top=top, constraints=rules)
    for item in set(range(len(scores))) - set(found.selected):
        said, other = found._for_applicants(item)[-1], scores.copy()
        enough = 99.0 if "whatever its score" in said else float(said.split("a score of ")[1].split()[0])
        for score, is_selected in ((enough, enough < 99), (enough - 0.1 - 1e-6, False)):
            other[item] = score
            assert (item in rankopt.select(ranking_of(other), top=top, constraints=rules).selected) == is_selected


def test_rules_that_only_whole_numbers_break_are_named():
    # Half of each of 1, 2 and 3 would keep all three quotas without item 4, which the last quota sets against item 0.
    rules = [Quota([a, b, 4], None, 1, 1, name=f"pair {a}{b}") for a, b in combinations([1, 2, 3], 2)]
    rules += [
        Quota([0, 4], None, at_most=1, name="one of two"),
        Budget(dict.fromkeys(range(5), 1), None, 9, name="cash"),
    ]
    found = rankopt.select(ranking_of([5, 4, 3, 2, 1]), constraints=rules)
    assert found.selected == [4]
    assert [name in found.table["reason"][0] for name in ("pair 12", "pair 13", "pair 23", "one of", "cash")] == [
        1,
        1,
        1,
        1,
        0,
    ]


def test_a_large_budget_is_not_passed_by_a_cent():
    cost = {0: 600_000_000.01, 1: 400_000_000, 2: 399_999_999.99, 3: 900_000_000}
    for maximize in (None, "total"):
        found = rankopt.select(ranking_of([9, 8, 2, 1]), top=2, constraints=[Budget(cost, 2, 1e9)], maximize=maximize)
        assert found.selected == [0, 2]


def test_a_tie_across_the_line_is_drawn_and_told():
    ranking, wins = ranking_of([9, 5, 5, 5, 1]), Counter()
    for seed in range(30):
        found = rankopt.select(ranking, top=2, seed=seed)
        assert found.selected == [0, min([1, 2, 3], key=lambda item: sha256(f"{seed}:{item}".encode()).digest())]
        wins.update(found.selected)
    assert set(wins) == {0, 1, 2, 3}
    assert found.notes[0].startswith("Warning: A tie decided")
    assert found.table["chance"].tolist() == pytest.approx([1, 1 / 3, 1 / 3, 1 / 3, 0])
    assert found.table["reason"].str.contains("lot").tolist() == [False, True, True, True, False]
    assert "A tie decided" in rankopt.select(ranking, top=2, maximize="total").notes[0]
    # Where a rule settles it, there is no tie left to tell of.
    ruled = rankopt.select(ranking, top=2, constraints=[Quota([1, 2], 2, at_most=0)])
    assert (ruled.selected, ruled.notes) == ([0, 3], ())


def test_an_item_that_nobody_judged_is_never_selected():
    ranking = ranking_of([3, np.nan, 1])
    found = rankopt.select(ranking, constraints=[Budget({0: 1, 1: 1, 2: 1}, None, 9)])
    assert (found.selected, found.reserves, found.table["reason"].iloc[-1]) == ([0, 2], [], "Nobody judged it.")
    with pytest.raises(InputError, match="only 2 items with a score"):
        rankopt.select(ranking, top=3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Say how much"),
        ({"top": 2, "constraints": [Quota([0], 3, 1)]}, "on the top 3, but the selection has 2 places"),
        ({"top": 2, "constraints": [Position(0, 2)]}, "A selection is a set"),
        ({"top": 2, "constraints": [Parity({0: "a", 1: "b"}, 0.1)]}, "Rank under that rule first"),
        ({"top": 2, "lottery": "swiss"}, "needs each item's interval"),
        ({"top": 2, "lottery": "swiss", "maximize": "total"}, "not both"),
        ({"top": 2, "normalize": True}, "ranked already"),
        ({"top": 0}, "number of places"),
    ],
)
def test_what_cannot_be_done_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        rankopt.select(ranking_of([4, 3, 2, 1]), **options)


def intervals(low, high):
    low, high = np.array(low), np.array(high)
    return pd.DataFrame(
        {"item": range(len(low)), "expected_rank": (low + high) / 2, "rank_low": low, "rank_high": high}
    )


def test_a_lottery_keeps_a_rule_that_no_draw_can_break_and_refuses_any_other():
    table, cost = intervals([1, 2, 2, 5], [1, 4, 4, 5]), {0: 5, 1: 3, 2: 4, 3: 99}
    assert len(rankopt.select(table, top=2, lottery="swiss", constraints=[Budget(cost, 2, 9)]).selected) == 2
    with pytest.raises(InputError, match=r"cannot honour this rule.*a budget of 8"):
        rankopt.select(table, top=2, lottery="swiss", constraints=[Budget(cost, 2, 8)])


@pytest.mark.parametrize("seed", range(40))
def test_maximin_equals_the_lp_over_every_order_that_the_intervals_allow(seed):
    rng, size = np.random.default_rng(seed), 7
    low, top = rng.integers(1, 9, size), int(rng.integers(1, size + 1))
    high = low + rng.integers(0, 5, size)
    orders = (each for each in permutations(range(size)) if not any(high[b] < low[a] for a, b in combinations(each, 2)))
    tops = np.unique([np.isin(range(size), order[:top]) for order in orders], axis=0)
    rows, sizes = np.c_[-1 * tops, np.ones(len(tops))], [(0, 1)] * size + [(0, None)]
    best = -linprog([0] * size + [-1], rows, np.zeros(len(tops)), [[1] * size + [0]], [top], sizes).fun
    chance, worst = lotteries.maximin_chances(low, high, top)
    assert (worst, (tops @ chance).min(), chance.sum()) == pytest.approx((best, best, top))
    for a, b in product(range(size), repeat=2):
        assert high[a] >= low[b] or chance[a] == 1 or chance[b] == 0
        assert low[a] > low[b] or high[a] > high[b] or chance[a] >= chance[b] - 1e-6


def assert_frequencies_match(chance, draws=3_000):
    top = round(chance.sum())
    drawn = np.array(
        [lotteries.drawn(chance, lotteries.by_ticket(range(len(chance)), s), top, s) for s in range(draws)]
    )
    assert (drawn.sum(axis=1) == top).all()
    assert (np.abs(drawn.mean(axis=0) - chance) <= 4 * np.sqrt(chance * (1 - chance) / draws)).all()


@pytest.mark.parametrize("chance", [[1, 0.4, 0.4, 0.4, 0.4, 0.4, 0], [1, 0.9, 0.7, 0.25, 0.1, 0.05, 0]])
def test_each_item_wins_as_often_as_its_chance_says(chance):
    assert_frequencies_match(np.array(chance))


@pytest.mark.parametrize("lottery", ["swiss", "maximin"])
def test_the_published_swiss_intervals(shared, lottery):
    found = rankopt.select(shared / "data/ratings/snsf_rank_intervals.csv", top=106, lottery=lottery, seed=1)
    chance = found.table["chance"].to_numpy()
    said = "99 sure, and 13 in the draw for 7 places" if lottery == "swiss" else "100 of the true top 106 (0.9434)"
    assert said in found.sentences[0]
    assert len(found.selected) == 106
    assert_frequencies_match(chance, 1_500)


@pytest.mark.parametrize("lottery", ["swiss", "maximin"])
def test_items_with_the_same_votes_have_the_same_chance(lottery):
    scores = np.repeat([[9, 7, 6, 5, 2], [8, 7, 5, 6, 3], [9, 6, 6, 4, 1]], 4, axis=1)
    for top in (3, 6, 9):
        table = rankopt.select(rankopt.Ratings.from_wide(pd.DataFrame(scores)), top=top, lottery=lottery).table
        assert table["chance"].sum() == pytest.approx(top)
        assert table.groupby(table["item"] // 4)["chance"].agg(np.ptp).max() < 1e-9


AGREED = pd.DataFrame(
    {"judge": np.repeat(range(3), 4), "item": list("abcd") * 3, "score": [9, 7, 4, 2, 8, 7, 3, 2, 9, 6, 4, 1]}
)


@pytest.mark.parametrize("seed", range(8))
def test_no_lot_goes_against_a_lock(seed):
    found = rankopt.select(AGREED, top=2, locks=[("d", "a")], seed=seed, samples=40)
    assert (sorted(found.selected), found.reserves, set(found.table["chance"])) == (["b", "d"], ["a"], {0, 1})
    assert "a lock puts below" in found.notes[0]


def test_a_choice_among_best_orders_is_told():
    found = rankopt.select(rankopt.Ballots.from_orders(map(list, ["abc", "bca", "cab"])), top=1, samples=40)
    assert found.notes[0].startswith("Warning: A tie decided")
    assert found.table["chance"].isna().all()
    clear = rankopt.select(rankopt.Ballots.from_orders(map(list, ["abc", "acb"])), top=1, samples=40)
    assert not any(note.startswith("Warning") for note in clear.notes)


def test_a_lot_among_reserves_is_told():
    assert "reserves tie" in rankopt.select(ranking_of([9, 5, 5]), top=1).notes[0]


def test_votes_whose_header_has_a_saved_rankings_words_are_votes(tmp_path):
    AGREED.assign(format="x", method="y").to_csv(tmp_path / "v.csv", index=False)
    assert rankopt.select(tmp_path / "v.csv", top=2, samples=40).selected == ["a", "b"]


def test_each_rule_that_is_broken_outright_is_named():
    rules = [Budget({0: 5, 1: 5}, None, 9, name="cash"), Quota([0, 1], None, at_most=1, name="institute")]
    assert rankopt.select(ranking_of([2, 1]), constraints=rules).table["reason"][1].endswith("cash; institute.")


def test_a_budget_that_reaches_far_down_says_so():
    rule = Budget(dict(enumerate([5, 6, 6, 6, 1])), None, 6)
    assert "reached down to rank 5" in rankopt.select(ranking_of([9, 8, 7, 6, 1]), constraints=[rule]).notes[0]
