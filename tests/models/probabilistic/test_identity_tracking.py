"""The Fourier filter, beside one that keeps a chance for every assignment."""

from itertools import permutations

import numpy as np
import pytest

from rankopt.errors import InputError, TooLargeError
from rankopt.models.probabilistic import IdentityTracker

WHO, TRACKS = ["fox", "ant", "owl", "bee", "elk"], ["e", "b", "d", "a", "c"]
START = {"e": "owl", "b": "fox", "d": "elk", "a": "ant", "c": "bee"}


class PlainTracker:
    def __init__(self, start):
        self.belief = dict.fromkeys(permutations(WHO), 1.0)
        self.condition(lambda on: start.items() <= on.items())

    def predict(self, moves):
        new = dict.fromkeys(self.belief, 0.0)
        for move, chance in [*moves, ({}, 1 - sum(chance for _, chance in moves))]:
            for state, old in self.belief.items():
                on = {move.get(track, track): who for track, who in zip(TRACKS, state, strict=True)}
                new[tuple(on[track] for track in TRACKS)] += chance * old
        self.belief = new

    def swap(self, track, other, chance):
        self.predict([({track: other, other: track}, chance)])

    def mix(self, tracks, chance):
        moves = [dict(zip(tracks, to, strict=True)) for to in permutations(tracks)]
        self.predict([(move, chance / len(moves)) for move in moves])

    def observe(self, track, likelihood, others):
        self.condition(lambda on: likelihood.get(on[track], others))

    def condition(self, likelihood):
        new = {state: old * likelihood(dict(zip(TRACKS, state, strict=True))) for state, old in self.belief.items()}
        total = sum(new.values())
        self.belief = {state: value / total for state, value in new.items()}

    def marginals(self):
        return np.array([[sum(p for s, p in self.belief.items() if s[k] == who) for k in range(5)] for who in WHO])


STEPS = [
    lambda tracker: tracker.swap("e", "a", 0.3),
    lambda tracker: tracker.predict([({"b": "d", "d": "c", "c": "b"}, 0.4), ({"e": "b", "b": "e"}, 0.25)]),
    lambda tracker: tracker.mix(["c", "e", "d"], 0.6),
    lambda tracker: tracker.observe("d", {"fox": 0.8, "owl": 0.3}, others=0.1),
    lambda tracker: tracker.swap("d", "a", 0.5),
    lambda tracker: tracker.observe("a", {"elk": 0.7}, others=0.2),
    lambda tracker: tracker.observe("e", {"ant": 0.1}, others=0.4),
    lambda tracker: tracker.condition(lambda on: 0.9 if on["b"] < on["c"] else 0.4),
]


@pytest.mark.parametrize(
    ("start", "band", "exact_steps"),
    [
        *((start, None, 8) for start in (START, {}, {"d": "fox", "c": "ant"})),
        *[(START, 1, 3), (START, 2, 5), (START, 3, 6), ({}, 1, 6), ({}, 2, 7), ({}, 3, 8), ({"b": "elk"}, 1, 5)],
    ],
)
def test_it_matches_the_plain_filter_for_as_long_as_it_says(start, band, exact_steps):
    tracker, plain = IdentityTracker(WHO, TRACKS, start=start, band=band), PlainTracker(start)
    for done, step in enumerate(STEPS):
        step(tracker)
        step(plain)
        found = tracker.marginals()
        assert found.is_exact == (done < exact_steps)
        assert (np.abs(found.value - plain.marginals()) <= found.error + 1e-12).all(axis=None)
        np.testing.assert_allclose([found.value.sum(axis=0), found.value.sum(axis=1)], 1, atol=1e-9)
    if band is None:
        assert tracker.probabilities().to_dict() == pytest.approx(plain.belief, abs=1e-12)


def test_a_higher_band_comes_closer():
    plain, trackers = PlainTracker(START), [IdentityTracker(WHO, TRACKS, start=START, band=k) for k in (1, 2, 3)]
    for tracker in (plain, *trackers):
        for step in STEPS:
            step(tracker)
    first, second, third = (np.linalg.norm(tracker.marginals().value - plain.marginals()) for tracker in trackers)
    assert first > second > third


def test_a_reading_at_one_track_settles_another_among_many():
    names = [f"player {k}" for k in range(16)]
    tracker = IdentityTracker(names, start=dict(enumerate(names, 1)), band=2)
    tracker.swap(3, 14)
    tracker.observe(3, {"player 13": 0.9}, others=0.1)
    assert tracker.marginals().value.loc["player 2", 14] == pytest.approx(0.9)
    assert tracker.assignment()[[3, 14, 5]].tolist() == ["player 13", "player 2", "player 4"]


def test_rounding_never_grows_into_a_chance():
    tracker = IdentityTracker(WHO, TRACKS, start=START)
    for _ in range(30):
        tracker.observe("e", {"ant": 0.99}, others=0.01)
    assert tracker.marginals().value.loc["owl", "e"] == pytest.approx(1)


@pytest.mark.parametrize("band", [None, 2])
@pytest.mark.parametrize(
    ("step", "message"),
    [
        (lambda tracker: tracker.observe("e", {"ant": 1}, others=0), "no chance"),
        (lambda tracker: tracker.observe("e", {"ant": 1}), "others="),
        (lambda tracker: tracker.observe("e", {"ants": 1}, others=1), 'mean "ant"'),
        (lambda tracker: tracker.observe("e", {"ant": -1}, others=1), "at least 0"),
        (lambda tracker: tracker.observe("e", "ant"), "dict by identity"),
        (lambda tracker: tracker.condition(lambda on: 0), "no chance"),
        (lambda tracker: tracker.swap("e", "e"), "twice"),
        (lambda tracker: tracker.swap("e", "a", 2), "from 0 to 1"),
        (lambda tracker: tracker.mix(["e"]), "two tracks"),
        (lambda tracker: tracker.predict([({"e": "a"}, 0.5)]), "nobody on it"),
        (lambda tracker: tracker.predict([({}, 0.6), ({}, 0.6)]), "sum to 1.2"),
        (lambda tracker: tracker.predict({"e": "a", "a": "e"}), "list of pairs"),
    ],
)
def test_a_bad_step_is_refused_and_changes_nothing(band, step, message):
    tracker = IdentityTracker(WHO, TRACKS, start=START, band=band)
    before = tracker.marginals().value
    with pytest.raises(InputError, match=message):
        step(tracker)
    assert tracker.marginals().value.equals(before)


def test_limits():
    for n, band, message in [(10, None, "band=2"), (40, 2, "at most 1"), (16, 9, "at most 2"), (101, 1, "100")]:
        with pytest.raises(TooLargeError, match=message):
            IdentityTracker(range(n), band=band)
    with pytest.raises(TooLargeError, match="Use observe"):
        IdentityTracker(range(12), band=1).condition(len)
    with pytest.raises(InputError, match="its marginals"):
        IdentityTracker(WHO, band=2).probabilities()
    with pytest.raises(InputError, match="a track for each"):
        IdentityTracker(WHO, [1, 2])
    with pytest.raises(InputError, match='identity "fox" twice'):
        IdentityTracker(WHO, start={1: "fox", 2: "fox"})


def test_a_list_is_not_a_label():
    with pytest.raises(InputError, match="not the label of one identity"):
        IdentityTracker([["a"], ["b"]])
    with pytest.raises(InputError, match="not the label of one track"):
        IdentityTracker(["a", "b"]).observe([1], {"a": 1}, others=0)
