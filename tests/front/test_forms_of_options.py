"""An option means the same in each form that Python gives it, or is refused."""

import numpy as np
import pandas as pd
import pytest

import rankopt
from rankopt.errors import InputError
from rankopt.instances.examples import contest
from rankopt.models import Average, CloseRankings, Quota
from rankopt.solvers import budget


@pytest.mark.parametrize(
    "earlier", [[7, 9], (7, 9), np.array([7, 9]), pd.Index([7, 9]), {9: 2, 7: 1}, pd.Series({9: 2, 7: 1})]
)
def test_a_ranking_to_keep_is_an_order_or_ranks_by_item(earlier):
    expected = rankopt.rank(contest(), locks=[(7, 9)])
    assert rankopt.rank(contest(), lock_to=earlier).objective == pytest.approx(expected.objective)
    assert expected.objective > rankopt.rank(contest()).objective + 1


@pytest.mark.parametrize(
    "call",
    [
        lambda locks: rankopt.compare(contest(), ["close-rankings", "kemeny"], locks=locks).ranks,
        lambda locks: rankopt.compare_fits(contest(), ["bradley-terry", "davidson"], folds=0, locks=locks).table,
        lambda locks: rankopt.intervals(contest().to_ballots(), "kemeny", samples=40, locks=locks).extra,
        lambda locks: rankopt.explain(contest(), 2, top=1, locks=locks).forced.to_frame(),
        lambda locks: rankopt.judges(contest(), top=2, locks=locks).table,
        lambda locks: rankopt.rank(contest(), "ali-cook-kress", refine=True, locks=locks).to_frame(),
        lambda locks: rankopt.LiveRanking(contest(), locks=locks).ranking().to_frame(),
        lambda locks: rankopt.rank(contest(), "thurstone", locks=locks).to_frame(),
    ],
)
def test_locks_from_an_iterator_hold_in_every_solve(call):
    found = call(zip([7], [9], strict=True))
    assert found.equals(call([(7, 9)]))
    assert not found.equals(call(None))


def test_a_quota_on_an_iterator_serves_twice():
    quotas = [Quota(iter([7, 2]), top=2, at_least=2)]
    for _ in range(2):
        assert set(rankopt.rank(contest(), "kemeny", quotas=quotas).order[:2]) == {7, 2}


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        (None, {"lock_to": {7, 9}}, "lock_to takes"),
        (None, {"lock_to": pd.DataFrame({"item": [7, 9]})}, "lock_to takes"),
        (None, {"lock_to": [[7, 1], 9]}, "lock_to takes"),
        (None, {"locks": {7: 9}}, "locks takes a list"),
        (None, {"start": 3}, "by item"),
        (None, {"confidence": np.ones(3)}, "not a function"),
        (None, {"solver": 3}, "These can"),
        ("kemeny", {"quotas": 3}, "quotas takes a list"),
        ("kemeny", {"quotas": [Quota(3, 2)]}, "A quota is written"),
        (["average"], {}, "no method"),
    ],
)
def test_other_forms_are_refused(method, options, message):
    with pytest.raises(InputError, match=message):
        rankopt.rank(contest(), method, **options)


def test_the_wrong_kind_of_object_is_named(tmp_path):
    with pytest.raises(InputError, match="not Ratings"):
        rankopt.export(contest(), tmp_path / "model.lp")
    with pytest.raises(InputError, match="not CloseRankings"):
        rankopt.write_ranking(CloseRankings(contest()), tmp_path / "ranking.csv")
    with pytest.raises(InputError, match="not DataFrame"):
        rankopt.rank(contest()).reversals(contest().to_frame())


def test_an_explanation_takes_a_route():
    assert rankopt.explain(contest(), 8, top=3, solver="newton").change == rankopt.explain(contest(), 8, top=3).change


def test_an_explanation_keeps_the_items_own_position():
    assert "a position keeps it" in rankopt.explain(contest(), 8, "kemeny", top=3, positions={8: (5, 9)}).sentences[-1]
    assert rankopt.explain(contest(), 7, "kemeny", top=5, positions={7: (5, 12)}).forced.ranks[7] == 5


@pytest.mark.parametrize(("seconds", "is_noted"), [(11, False), (30, True)])
def test_a_note_says_when_the_time_limit_could_not_be_kept(monkeypatch, seconds, is_noted):
    monkeypatch.setattr(budget.TimeBudget, "seconds_used", seconds)
    assert any("past the time limit" in note for note in Average(contest()).solve(time_limit=10).notes) == is_noted
