import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from threading import Event

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule

import rankopt
from rankopt import LiveRanking, Ratings
from rankopt.errors import InfeasibleError, InputError
from rankopt.instances.generators import rating_panel
from rankopt.live import sums
from rankopt.methods import options_of

DAY = 86_400
METHODS = ("close-rankings", "average", "pagerank")
judges, items = st.integers(0, 5), st.sampled_from([2, 10, 11, 3, 7, 1, "b"])
weights = st.sampled_from([1, 1, 1, 0, 0.5, 3])
votes = st.tuples(judges, items, st.integers(1, 5), weights, st.sampled_from([0, 30 * DAY, 400 * DAY]))


def assert_same(live, fresh):
    pd.testing.assert_frame_equal(*(each.to_frame().astype({"item": str}) for each in (live, fresh)), rtol=0, atol=1e-9)
    assert live.status == fresh.status
    assert (live.objective or 0) == pytest.approx(fresh.objective or 0, abs=1e-9, rel=1e-11)
    assert (live.groups is None) == (fresh.groups is None)
    if fresh.judge_scores is not None:
        assert live.judge_scores.to_dict() == pytest.approx(fresh.judge_scores.to_dict(), abs=1e-9)


class Site(RuleBasedStateMachine):
    """A LiveRanking beside plain dicts, from which the fresh ranking is made."""

    @initialize(
        options=st.sampled_from(
            [{}, {"control_judges": 2}, {"equal_say": "judge", "deviation": 0.1}, {"normalize": True}, {"direction": 0}]
        )
    )
    def open(self, options):
        self.live, self.options = LiveRanking(scale=(1, 5), **options), options
        self.votes, self.items, self.weights, self.owners, self.as_of = {}, [], {}, {}, None

    @rule(batch=st.lists(votes, min_size=1, max_size=12))
    def cast(self, batch):
        self.live.update(batch)
        self.votes |= {vote[:2]: vote for vote in batch}

    @precondition(lambda self: self.votes)
    @rule(data=st.data())
    def withdraw(self, data):
        pairs = data.draw(st.lists(st.sampled_from(list(self.votes)), unique=True, min_size=1))
        self.live.update(withdrawn=pairs)
        for pair in pairs:
            del self.votes[pair]

    @rule(batch=st.lists(votes, max_size=3), bad=st.sampled_from([([(9, 9, 6)], []), ([], [(9, 9)])]))
    def send_a_bad_batch(self, batch, bad):
        with pytest.raises(InputError):
            self.live.update(batch + bad[0], bad[1])

    @rule(judge=judges, weight=st.none() | weights)
    def add_judge(self, judge, weight):
        self.live.add_judge(judge, weight)
        self.weights |= {} if weight is None else {judge: weight}

    @rule(item=items, owner=st.none() | judges)
    def add_item(self, item, owner):
        self.live.add_item(item, owner)
        self.items.append(item)
        self.owners |= {} if owner is None else {item: owner}

    @rule(days=st.sampled_from([20, 500]))
    def age(self, days):
        self.as_of = days * DAY
        self.live.age(self.as_of)

    @rule(method=st.sampled_from(METHODS))
    def look(self, method):
        live = self.live.ranking(method)
        assert len(self.live) == len(self.votes)
        if not any(weight * self.weights.get(judge, 1) for judge, _, _, weight, _ in self.votes.values()):
            assert live.scores.isna().all()
            return
        voters = {judge: self.weights.get(judge, 1) for judge, _ in self.votes}
        owners = {judge: self.weights.get(judge, 0) for judge in self.owners.values()}
        fresh = Ratings.from_frame(
            pd.DataFrame(self.votes.values(), columns=["judge", "item", "score", "weight", "time"]),
            vote_weight="weight",
            time=None if self.as_of is None else "time",
            judge_weight=owners | voters if self.weights else None,
            owner=self.owners or None,
            items=self.items,
            scale=(1, 5),
        )
        options = {key: value for key, value in self.options.items() if key in options_of(method)}
        # An item that lost its last vote is still listed, last.
        live = replace(
            live, **{name: getattr(live, name).iloc[: len(fresh.items)] for name in ("scores", "ranks", "votes")}
        )
        for data in (fresh, self.live.to_ratings()):
            assert_same(live, rankopt.rank(data, method, as_of=self.as_of, **options))

    def teardown(self):
        if hasattr(self, "live"):
            self.look("close-rankings")


TestSite = Site.TestCase
TestSite.settings = settings(max_examples=25, stateful_step_count=25, deadline=None, derandomize=True, database=None)


@pytest.fixture
def panel():
    return rating_panel(40, 25, 6, seed=1).data


@pytest.mark.parametrize("compiled", [False, True])
def test_a_long_run_of_changes_sums_only_the_judges_who_changed(panel, monkeypatch, compiled):
    monkeypatch.setattr("rankopt.models.votes.tally.MANY_VOTES", 0 if compiled else 10**9)
    sizes, make_tally = [], sums.Tally
    monkeypatch.setattr(sums, "Tally", lambda data, **more: sizes.append(len(data)) or make_tally(data, **more))
    live, frame, rng = LiveRanking(panel), panel.to_frame(), np.random.default_rng(0)
    for _ in range(30):
        row = rng.integers(len(frame))
        frame.loc[row, "score"] = rng.choice(panel.score)
        live.update(frame.loc[[row]])
        ranking = live.ranking()
    assert_same(ranking, rankopt.rank(Ratings.from_frame(frame, scale=panel.scale)))
    assert np.median(sizes) <= np.diff(panel.starts).max()


def test_a_huge_weight_that_comes_and_goes_leaves_no_rounding_behind(panel):
    live, (a, b) = LiveRanking(panel), panel.items[:2]
    before = live.ranking()
    live.update([("giant", a, panel.scale[0], 1e7), ("giant", b, panel.scale[1], 1e7)])
    assert live.ranking().order.index(b) < live.ranking().order.index(a)
    live.update(withdrawn=[("giant", a), ("giant", b)])
    assert_same(live.ranking(), before)


def test_it_starts_from_the_last_solution(panel):
    live = LiveRanking(panel)
    for method in ("close-rankings", "pagerank"):
        cold = live.ranking(method)
        assert live.ranking(method) is cold
        live.update(panel.to_frame().head(1))
        assert live.ranking(method).iterations <= 2 < cold.iterations


def test_votes_with_times_age_as_they_do_in_a_fresh_ranking(panel):
    frame = panel.to_frame().assign(time=pd.date_range("2020-01-01", periods=len(panel), freq="3D"))
    timed = Ratings.from_frame(frame, time="time")
    live = LiveRanking(timed)
    assert_same(live.ranking(), rankopt.rank(timed))
    live.age("2030-01-01")
    assert_same(live.ranking(), rankopt.rank(timed, as_of="2030-01-01"))
    assert live.as_of == pd.Timestamp("2030-01-01", tz="UTC")
    assert_same(LiveRanking(timed, age_discount=False).ranking(), rankopt.rank(timed, age_discount=False))


def test_locks_and_default_votes_hold_as_the_votes_change(panel):
    order = rankopt.rank(panel).order
    options = {"locks": [(order[-1], order[0])], "default_votes": "all"}
    live = LiveRanking(panel, **options)
    live.ranking()
    live.vote(panel.judges[0], order[3], panel.scale[0])
    assert_same(live.ranking(), rankopt.rank(live.to_ratings(), **options))


def test_readers_see_each_batch_whole_or_not_at_all():
    """Every batch gives all items one score, so a ranking of part of a batch would have two."""
    live, done = LiveRanking(method="average", scale=(0, 100)), Event()
    live.update([(judge, item, 0) for judge in range(3) for item in range(30)])

    def read(wait):
        seen = []
        while not done.is_set():
            seen.append(set(live.ranking(wait=wait).scores.round(9)))
            time.sleep(0.001)
        return seen

    with ThreadPoolExecutor(3) as threads:
        readers = [threads.submit(read, wait) for wait in (True, True, False)]
        try:
            for score in range(1, 40):
                live.update([(judge, item, score) for judge in range(3) for item in range(30)])
                assert set(live.ranking().scores.round(9)) == {score}
        finally:
            done.set()
    for seen in (reader.result() for reader in readers):
        assert {len(scores) for scores in seen} == {1}
        assert [min(scores) for scores in seen] == sorted(min(scores) for scores in seen)


def test_pages_make_up_the_ranking(panel):
    live = LiveRanking(panel)
    pages = [live.page(number, 7) for number in range(1, len(panel.items) // 7 + 2)]
    pd.testing.assert_frame_equal(pd.concat(pages), live.ranking().to_frame())
    assert live.page(10**30).empty


def test_a_number_and_its_text_name_one_thing():
    live = LiveRanking(scale=(1, 5))
    live.update([(1, 7, 2), {"judge": "1", "item": "7", "score": "4"}, (np.int64(1), 8.0, 3)])
    assert live.ranking("average").scores.to_dict() == {7: 4, 8: 3}
    live.withdraw(1.0, "8")
    assert len(live) == 1


@pytest.mark.parametrize(
    ("batch", "message"),
    [
        ({"votes": [("a", "x", 3), ("a", "y", 9)]}, 'vote 2: "9" in column "score" is outside the scale 1 to 5'),
        ({"votes": [("a", "x", None)]}, "is not a number"),
        ({"votes": [(None, "x", 3)]}, "cannot name the judge"),
        ({"votes": [("a", ["x"], 3)]}, "cannot name the item"),
        ({"votes": [("a", "x", 3, -1)]}, "is negative"),
        ({"votes": [("a", "x", 3, 1, "soon")]}, "is not a date"),
        ({"votes": ("a", "x", 3)}, r"is not \(judge, item, score\)"),
        ({"votes": [{"judge": "a", "item": "x", "score": 3, "wieght": 2}]}, '"wieght" is none of'),
        ({"votes": pd.DataFrame({"judge": [1], "item": [2]})}, '"score" is missing'),
        ({"withdrawn": [("a", "z")]}, 'judge "a" has no vote on item "z"'),
        ({"votes": [("a", "x", 2)], "withdrawn": [("a", "x")]}, "both casts and withdraws"),
    ],
)
def test_a_bad_batch_changes_nothing(batch, message):
    live = LiveRanking(scale=(1, 5))
    live.vote("a", "x", 1)
    before = live.ranking()
    with pytest.raises(InputError, match=message):
        live.update(**batch)
    assert live.ranking() is before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scale": None}, "needs its scale"),
        ({"scale": (5, 1)}, "the lower first"),
        ({"method": "kemeny"}, "must be one of"),
        ({"damping": 2}, "damping"),
        ({"tie_cost": 1}, "belongs to kemeny"),
        ({"confidence": "intensity"}, "does not take"),
        ({"default_votes": "sqrt"}, "draw of judges"),
        ({"as_of": -1e11}, "is not a date"),
        ({"lock_to": 5}, "lock_to takes"),
        ({"as_of": "never"}, "is not a date"),
        ({"data": rankopt.Ballots.from_orders([["a", "b"]])}, "takes ratings"),
    ],
)
def test_bad_options_are_refused_at_once(options, message):
    with pytest.raises(InputError, match=message):
        LiveRanking(**{"scale": (1, 5)} | options)


def test_labels_are_spelled_as_a_reader_spells_them_and_keep_their_type():
    live = LiveRanking(rankopt.read(pd.DataFrame({"judge": ["01ab", "v "], "item": [1, 2], "score": [5, 3]})))
    live.update([(b"\x01\xab", "3", 4)], withdrawn=[("v ", " 2")])
    assert (live.ranking().order, live.to_ratings().judges.tolist()) == ([1, 3, 2], ["01ab"])


def test_later_votes_are_turned_round_as_the_first_were():
    frame = pd.DataFrame({"judge": 1, "item": ["a", "b"], "score": [1, 5]})
    live = LiveRanking(rankopt.read(frame, lower_is_better=True), "average")
    live.update(frame)
    assert live.ranking().scores.to_dict() == {"a": 5, "b": 1}


def test_locks_are_checked_at_once_and_may_name_items_still_to_come():
    with pytest.raises(InfeasibleError):
        LiveRanking(scale=(1, 5), locks=[("a", "b", 1), ("b", "a", 1)])
    live = LiveRanking(pd.DataFrame(), scale=(1, 5), locks=[("new", "a")])
    live.update([("u", "a", 5), ("u", "b", 1)])
    assert live.ranking().order == ["new", "a", "b"]
    assert 'The option "locks" does not apply to average.' in live.ranking("average").notes


def test_it_works_after_the_main_thread_has_returned():
    script = """if True:
        import threading, rankopt
        live = rankopt.LiveRanking(scale=(1, 5))
        live.update([("u", "a", 5), ("u", "b", 3)])
        live.ranking()
        def serve():
            threading.main_thread().join()
            live.vote("u", "a", 1)
            print(*live.ranking().order)
        threading.Thread(target=serve).start()
    """
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "b a\n"


@pytest.mark.parametrize("method", ["close-rankings", "average", "pagerank"])
def test_an_item_whose_votes_were_all_withdrawn_moves_no_other(method):
    votes = [("u", "a", 5), ("u", "c", 3), ("v", "c", 4), ("v", "d", 1), ("w", "a", 2), ("w", "d", 2)]
    live, restarted = (rankopt.LiveRanking(method=method, scale=(1, 5), control_judges=2) for _ in range(2))
    live.update([*votes, ("u", "b", 1)])
    first = live.ranking().scores
    live.withdraw("u", "b")
    restarted.update(votes)
    assert live.ranking().scores.dropna().to_dict() == pytest.approx(restarted.ranking().scores.to_dict())
    assert live.page().iloc[-1][["rank", "item", "votes"]].tolist() == [4, "b", 0]
    live.vote("u", "b", 1)
    assert live.ranking().scores.to_dict() == pytest.approx(first.to_dict())


def test_a_visitor_s_only_vote_counts_or_is_said_not_to():
    votes = [("u", "a", 3), ("u", "b", 3), ("visitor", "b", 5)]
    plain, drawn = (rankopt.LiveRanking(scale=(1, 5), control_judges=2, deviation=weight) for weight in (0, 1))
    for live in (plain, drawn):
        live.update(votes)
    assert plain.ranking().ranks.tolist() == [1, 1]
    assert "1 judge cast only one vote" in " ".join(plain.ranking().notes)
    assert drawn.ranking().ranks.to_dict() == {"b": 1, "a": 2}
