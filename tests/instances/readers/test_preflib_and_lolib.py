from collections import Counter

import pytest
from preflibtools.instances import CategoricalInstance, OrdinalInstance

import rankopt
from rankopt import Ballots
from rankopt.errors import InputError, TooLargeError

HEADER = "# DATA TYPE: toi\n# NUMBER ALTERNATIVES: 4\n# NUMBER VOTERS: 5\n" + "".join(
    f"# ALTERNATIVE NAME {k}: {name}\n" for k, name in enumerate(["Twin", "B: the sequel", "Twin", "Unranked"], start=1)
)


@pytest.fixture
def read(read):
    return lambda text, name="votes.toi", **options: read(text, name, **options)


def tally(ballots):
    counts = Counter()
    for order, count in zip(ballots.orders(), ballots.count, strict=True):
        counts[tuple(frozenset(tier) for tier in order)] += count
    return counts


def peer_tally(path):
    instance = (CategoricalInstance if path.suffix == ".cat" else OrdinalInstance)(str(path))
    names, counts = instance.alternatives_name, Counter()
    for order, count in instance.multiplicity.items():
        counts[tuple(frozenset(names[each] for each in tier) for tier in order if tier)] += count
    return counts


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_both_formats_give_the_same_ballots(read, newline):
    present = read((HEADER + "3: 2, {1, 3}\n\n2: 3,2\n").replace("\n", newline))
    old = read("4\n1,Twin\n2,B: the sequel\n3,Twin \n4,Unranked\n5,5,2\n3,2,{1,3}\n2,3,2\n".replace("\n", newline))
    for ballots in (present, old):
        assert ballots.orders() == [[["B: the sequel"], ["Twin (1)", "Twin (3)"]], [["Twin (3)"], ["B: the sequel"]]]
        assert (ballots.count.tolist(), len(ballots.items), len(ballots.notes)) == ([3, 2], 4, 1)


def test_an_empty_category_still_takes_a_position(read):
    ballots = read("# DATA TYPE: cat\n# NUMBER ALTERNATIVES: 3\n1: {1,2},{},3\n1: {},3,{}\n", "bids.cat")
    assert ballots.position.tolist() == [1, 1, 3, 2]


def test_a_file_cut_short_gets_a_note(read):
    assert "promises 5 ballots" in read(HEADER + "3: 1,2\n").notes[1]


@pytest.mark.parametrize(
    ("text", "error", "message"),
    [
        (HEADER + "3: 1,2\n2: 1,{2,3\n", InputError, 'line 9: "2: 1,{2,3" is not a ballot'),
        (HEADER + "3: 1,,2\n", InputError, "line 8: .* is not a ballot"),
        (HEADER + "-3: 1,2\n", InputError, "line 8: .* is not a ballot"),
        (HEADER + "3: 1,9\n", InputError, "line 8: there is no item 9"),
        (HEADER + "3: 1,{2,1}\n", InputError, "line 8: item 1 stands twice"),
        (HEADER, InputError, "no ballots"),
        (HEADER.replace("toi", "wmd") + "1,2,1\n", InputError, "holds no ballots"),
        ("# NUMBER ALTERNATIVES: 1000000000\n1: 1\n", TooLargeError, "past the limit"),
        ("1000000000\n1,A\n", TooLargeError, "past the limit"),
        ("2\n1,A\nB\n", InputError, "line 3"),
    ],
)
def test_faults_are_named(read, text, error, message):
    with pytest.raises(error, match=message):
        read(text)


@pytest.mark.parametrize(
    ("type", "orders"),
    [
        ("soc", [["a", "b: 2", "#c"], ["#c", "a", "b: 2"], ["a", "b: 2", "#c"]]),
        ("soi", [["a", "b"], ["c"]]),
        ("toc", [[{"a", "b"}, "c"], ["c", "b", "a"]]),
        ("toi", [[{"a", "b"}], ["c", "a"]]),
        ("cat", [[{"a", "b"}, "c"], ["c", "a"]]),
    ],
)
def test_written_files_read_back_here_and_in_preflibtools(tmp_path, type, orders):
    ballots, path = Ballots.from_orders(orders), tmp_path / f"out.{type}"
    rankopt.write_preflib(ballots, path)
    assert tally(rankopt.read(path)) == tally(ballots) == peer_tally(path)


@pytest.mark.parametrize(("type", "message"), [("soi", "cannot hold ties"), ("toc", "every item"), ("csv", "ends in")])
def test_a_type_that_would_lose_something_is_refused(tmp_path, type, message):
    with pytest.raises(InputError, match=message):
        rankopt.write_preflib(Ballots.from_orders([[{"a", "b"}], ["c"]]), tmp_path / f"out.{type}")


@pytest.mark.parametrize(
    "name", ["00002-00000001.toc", "00016-00000001.toi", "00028-00000001.soi", "00039-00000001.cat"]
)
def test_real_files_agree_with_preflibtools(shared, name):
    path = shared / "data/preflib" / name
    assert tally(rankopt.read(path)) == peer_tally(path)


def test_the_old_format_and_unlisted_last_give_the_reference_costs(shared):
    folder = shared / "data/preflib-old"
    costs = {"00002-00000001.soi": 590, "00002-00000001.toc": 655, "00016-00000001.toi": 14938}
    assert {name: rankopt.rank(folder / name).objective for name in costs} == costs
    apa = folder / "00028-00000001.soi"
    assert any("--unlisted last" in note for note in rankopt.rank(apa).notes)
    assert rankopt.rank(rankopt.read(apa, unlisted="last")).objective == 63329


@pytest.mark.parametrize("title", ["", "a table of 1975\n"])
def test_lolib_reports_the_sum_above_the_diagonal(read, title):
    ranking = rankopt.rank(read(title + "3\n9 1 5\n4 9 0\n2\n3 9\n", "matrix", layout="lolib"))
    assert (ranking.sense, ranking.objective, ranking.bound) == ("max", 9, 9)
    assert ranking.order in (["2", "1", "3"], ["1", "3", "2"], ["3", "2", "1"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("2\n0 1 2", "has 4 numbers"),
        ("2\n0 1\nx 0", 'line 3: "x" is not a number'),
        ("1000000000\n0", "past the limit"),
    ],
)
def test_lolib_faults_are_named(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text, "matrix", layout="lolib")
