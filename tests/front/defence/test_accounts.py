"""The figures of an explanation add up, and the judges' agreement is measured rightly."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import friedmanchisquare

import rankopt
from rankopt import Ballots, Ratings
from rankopt.instances.generators import noisy_ballots, rating_panel

PANEL = rating_panel(14, 9, 6, seed=2).data
WEIGHTED = replace(
    PANEL, vote_weight=np.random.default_rng(0).integers(0, 4, len(PANEL)) * 1.0, judge_weight=np.arange(1.0, 10)
)


@pytest.mark.parametrize("votes", [PANEL, WEIGHTED], ids=["plain", "weighted"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"direction": 0},
        {"normalize": True},
        {"deviation": 2},
        {"equal_say": "judge"},
        {"confidence": "intensity"},
        {"loss": "huber"},
    ],
    ids=str,
)
def test_the_adjusted_votes_average_to_the_score(votes, options):
    for item in (0, 5, 9):
        found = rankopt.explain(votes, item, **options)
        table = found.votes
        assert table["adjusted"] @ table["share"] == pytest.approx(found.ranking.scores[item], abs=1e-6)
        parts = table["score"] - table["leniency"].fillna(0) + table["shift"]
        assert table["adjusted"].tolist() == pytest.approx(parts.tolist())
        assert "moved" not in found.sentences[1]


def test_at_direction_0_a_vote_is_only_adjusted_for_leniency():
    assert not rankopt.explain(WEIGHTED, 3, direction=0).votes["shift"].any()


@pytest.mark.parametrize("unit", [1, 1e7, 1e-4])
@pytest.mark.parametrize("method", ["close-rankings", "calibrated"])
def test_the_sentences_add_up_as_printed(method, unit):
    votes = replace(PANEL, score=unit * PANEL.score, scale=(unit, 10 * unit))
    first, second, *_, last = (*rankopt.explain(votes, 4, method).sentences, "")[:-1]
    score = float(re.search(r"the score (\S+)", first)[1])
    mean, *steps, total = map(float, re.findall(r"-?\d+\.?\d*\d|\d", second))
    signs = [-1 if word in ("generous", "takes") else 1 for word in re.findall("generous|harsh|adds|takes", second)]
    assert mean + np.dot(signs, steps) == pytest.approx(total, abs=2.1e-3 * unit)
    assert float(re.findall(r"That gives (\S+)\.", f"{second} {last}")[-1]) == score


@pytest.mark.parametrize(
    ("options", "cause"), [({"control_judges": 3}, "the added votes"), ({"locks": [(4, 0, 9)]}, "the rules")]
)
def test_what_else_moves_a_score_is_named(options, cause):
    found = rankopt.explain(PANEL, 4, **options)
    assert f"to {found.ranking.scores[4]:.3f}, by {cause}." in " ".join(found.sentences)


def test_calibrated_leniencies_are_the_same_in_both_places():
    shown = rankopt.explain(PANEL, 4, "calibrated").votes.set_index("judge")["leniency"]
    assert rankopt.judges(PANEL, "calibrated").table["leniency"][shown.index].tolist() == pytest.approx(shown.tolist())


def test_friedman_s_test_agrees_with_scipy():
    table = np.random.default_rng(1).integers(1, 6, (9, 6)) + np.arange(6) // 2
    found, expected = rankopt.diagnose(Ratings.from_wide(pd.DataFrame(table))).concordance, friedmanchisquare(*table.T)
    assert (found["chi_square"], found["p_value"]) == pytest.approx((expected.statistic, expected.pvalue))
    assert (found["w"], found["w_by_chance"]) == pytest.approx((expected.statistic / (9 * 5), 1 / 9))


def test_on_a_balanced_incomplete_design_it_is_durbin_s_test():
    orders = [[k % 7, (k + 1) % 7, (k + 3) % 7] for k in range(7)]
    orders = [sorted(order, reverse=k == 2) for k, order in enumerate(orders)]
    sums = np.bincount(np.ravel(orders), np.tile([1, 2, 3], 7))
    durbin = 12 * (7 - 1) / (3 * 7 * (3 * 3 - 1)) * ((sums - 6) ** 2).sum()
    assert rankopt.diagnose(Ballots.from_orders(orders)).concordance["chi_square"] == pytest.approx(durbin)
    twice = rankopt.diagnose(Ballots.from_orders(orders, count=[2] * 7)).concordance
    assert twice == pytest.approx(rankopt.diagnose(Ballots.from_orders(orders * 2)).concordance)


def test_the_direction_term_is_not_blamed_for_what_the_rules_do():
    assert "The effect of the rules," in rankopt.explain(PANEL, 4, direction=0, locks=[(4, 0, 9)]).sentences[2]


def test_agreement_in_words():
    assert "camps" not in str(rankopt.diagnose(Ballots.from_orders([list("abcdef"), list("fedcba")], count=[19, 1])))
    assert "agree beyond chance: Kendall" in str(rankopt.diagnose(noisy_ballots(8, 12).data))
    assert "not shown to agree" in str(rankopt.diagnose(noisy_ballots(8, 12, noise=1e4).data))
    assert rankopt.diagnose(Ballots.from_orders([list("abc")])).concordance is None


@pytest.mark.parametrize("seed", range(6))
def test_camps_are_found_where_there_are_some(seed):
    rng = np.random.default_rng(seed)
    shared, disputed = np.linspace(0, 2, 8), np.tile([0.7, -0.7], 4)

    def diagnosis(side):
        return str(rankopt.diagnose(Ratings.from_wide(pd.DataFrame(rng.normal(shared + np.outer(side, disputed))))))

    assert "plackett-luce-mixture" in diagnosis(np.repeat([1, -1], [35, 25]))
    assert "camps" not in diagnosis(np.ones(60))
