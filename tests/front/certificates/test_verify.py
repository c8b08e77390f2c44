"""The two commands, the options on votes, files that are not well formed, and the stored format."""

import copy
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from certificates import certify, places, verified

import rankopt
from rankopt import Ballots, Comparisons, Ratings
from rankopt.cli import main
from rankopt.errors import InputError
from rankopt.models import AliCookKress, CloseRankings, Kemeny, Model, Position

ROOT = Path(__file__).parents[3]
STORED = ROOT / "tests/stored/1/certificates"
EXAMPLES = sorted(STORED.glob("*.json"))
PANEL = str(STORED / "panel.csv")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "proof.json"


def votes_of(example):
    return STORED / f"{example.name.partition('-')[0]}.csv"


def ratings():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame([(u, i) for u in range(6) for i in rng.choice(6, 2 + u % 3, False)], columns=["judge", "item"])
    frame["score"], frame["weight"] = rng.integers(2, 11, len(frame)) / 2, rng.choice([0, 0.3, 1, 2], len(frame))
    frame["time"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 400, len(frame)), unit="D")
    facts = {"owner": {0: 1, 3: 2}, "categories": {item: ["all", "ab"[item % 2]] for item in range(6)}}
    weights = dict(enumerate([1, 0.7, 3, 0, 1, 2]))
    return Ratings.from_frame(frame, vote_weight="weight", time="time", judge_weight=weights, items=[9], **facts)


def ballots():
    return Ballots.from_orders([["A", {"B", "C"}], list("DCA"), list("BD"), ["C"]], count=[3, 2, 4, 1], unlisted="last")


def comparisons():
    rows = [("A", "B", 1.5, 2, "x"), ("B", "C", 0.1, 1, "x"), ("C", "A", 2, 3, "y"), ("A", "D", 0, 1, "y")]
    frame = pd.DataFrame(rows, columns=["winner", "loser", "margin", "count", "judge"])
    return Comparisons.from_frame(frame, margin="margin", count="count", judge="judge", judge_weight={"x": 2, "y": 0.5})


@pytest.mark.parametrize("model", [Kemeny, AliCookKress, CloseRankings])
@pytest.mark.parametrize(
    ("votes", "options"),
    [
        (ratings, {"as_of": "2025-06-01", "equal_say": "vote"}),
        (ratings, {"age_discount": False, "normalize": True, "default_votes": "all", "equal_say": "judge"}),
        (ratings, {"age_discount": False, "default_votes": "sqrt", "seed": 3, "control_judges": 2}),
        (ratings, {"confidence": ["intensity", "categories"], "deviation": 0.3, "direction": 0.6, "refine": True}),
        (ballots, {"control_judges": 1, "equal_say": "judge", "integer": True, "tie_cost": 1 / 3}),
        (comparisons, {"equal_say": "judge", "control_judges": 1}),
        (comparisons, {"lock_to": list("DBA"), "bounds": (-0.25, None)}),
    ],
)
def test_the_checker_counts_votes_as_the_model_does(model, votes, options, path):
    taken = rankopt.methods.options_of(model.method)
    own = {name: value for name, value in (options | {"ties": "control_judges" in options}).items() if name in taken}
    ranking, certificate, result = certify(path, model(votes(), **own))
    assert certificate["order"] == ranking.order
    assert (result.objective, result.bound) == pytest.approx((ranking.objective, ranking.objective), rel=1e-9)


class Nearly(Position):
    def rows(self, scope):
        return super().rows(scope)


def extended(data):
    form = Kemeny(data).to_cvxpy()
    return form.extended({"own": form.before("A", "B") >= 1})


@pytest.mark.parametrize(
    ("method", "options", "reason"),
    [
        ("average", {}, "this model"),
        (extended, {}, "extended"),
        ("kemeny", {"constraints": [Nearly("A", 1)]}, "rule of your own"),
        ("close-rankings", {"loss": "huber"}, "Huber"),
        ("ali-cook-kress", {"confidence": lambda pairs: 1}, "function"),
    ],
)
def test_what_cannot_be_checked_is_refused_before_solving(method, options, reason, path, monkeypatch):
    monkeypatch.delattr(Model, "solve")
    with pytest.raises(InputError, match=f"There is no certificate for .*{reason}"):
        rankopt.rank(PANEL, method, certificate=path, **options)
    assert not path.exists()


def test_the_commands(path, tmp_path, capsys):
    (table := tmp_path / "items.csv").write_text("item,region\n" + "".join(f"{i},{i < 'D'}\n" for i in "ABCDEFG"))
    reading, rules = ["--lower-is-better"], ["--lock", "G", "A", "--proportional", "region", "--item-table", str(table)]
    assert main(["rank", PANEL, "--method", "kemeny", *reading, *rules, "--certificate", str(path)]) == 0
    assert "The order is optimal" in "".join(capsys.readouterr())
    assert main(["verify", PANEL, str(path), *reading]) == 0
    said = capsys.readouterr().out
    assert all(part in said for part in ("The order is optimal", '"G" above "A"', "3/7 of every top k"))
    assert main(["verify", PANEL, str(path)]) == 1
    assert "does not hold. It gives the objective as" in capsys.readouterr().out
    assert main(["verify", PANEL, str(tmp_path / "missing.json")]) == 2


def test_one_panel_at_a_time_and_no_file_is_lost(path, tmp_path):
    frame, votes = pd.read_csv(PANEL), str(tmp_path / "votes.csv")
    frame.assign(room=np.where(frame["judge"] < "j3", "a", "b")).to_csv(votes, index=False)
    before, rank = Path(votes).read_text(), ["rank", votes, "--certificate"]
    assert main([*rank, str(path), "--by", "room"]) == 2
    assert main([*rank, str(path), "-o", str(path)]) == 2
    assert main([*rank, str(tmp_path / "no" / "proof.json")]) == 2
    assert main([*rank, votes]) == 2
    assert (path.exists(), Path(votes).read_text()) == (False, before)
    assert main([*rank, str(path), "--by", "room", "--only", "a"]) == 0
    assert [main(["verify", votes, str(path), "--by", "room", "--only", room]) for room in "ab"] == [0, 1]


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.stem)
def test_certificates_stored_in_format_1_hold(example):
    assert rankopt.verify(votes_of(example), example).is_optimal


def test_the_manual_shows_a_certificate_that_holds(path):
    path.write_text((ROOT / "docs/certificates.md").read_text("utf-8").split("```json")[1].split("```")[0])
    assert rankopt.verify(STORED / "cycle.csv", path).is_optimal


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.stem)
def test_a_value_of_any_kind_in_any_place_is_no_traceback(example, path):
    data, whole, rng = rankopt.read(votes_of(example)), json.loads(example.read_text()), np.random.default_rng(0)
    odd = [None, True, -1, 0.5, 10**400, 1e308, float("nan"), "", "1/0", "1e999999999", "\ud800", [], [[]], {}, [0, 0]]
    for _ in range(800 if os.environ.get("RANKOPT_EVERY") else 60):
        certificate = copy.deepcopy(whole)
        key = list(whole)[rng.integers(len(whole))]
        found = [(certificate, key), *places(certificate[key])]
        holder, place = found[rng.integers(len(found))]
        holder[place] = odd[rng.integers(len(odd))]
        result = verified(path, data, certificate)
        assert result.message.encode().startswith(b"The certificate holds" if result else b"The certificate does not")


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (b"", "not JSON"),
        (b"\xff\xfe\xfd", "not JSON"),
        (b"9" * 10_000, "not JSON"),
        (b"[" * 100_000, "nested too deeply"),
        (b'{"order": []}', "not a certificate"),
        (b'{"proof": 1, "proof": 2}', "twice"),
        (b'{"proof": 1, "format": 2}', "this rankopt reads 1"),
    ],
    ids=range(7),
)
def test_other_files_are_refused(text, reason, path):
    path.write_bytes(text)
    assert reason in rankopt.verify(PANEL, path).message


@pytest.mark.parametrize("limit", ["verification.MAX_BYTES", "kemeny.MAX_WORK", "order_rules.MAX_ENTRIES"])
def test_a_certificate_past_a_limit_is_refused(limit, monkeypatch):
    monkeypatch.setattr(f"rankopt.checker.{limit}", 10)
    assert not rankopt.verify(PANEL, STORED / "panel-kemeny-rules.json")


def test_the_checker_imports_no_model_and_no_solver():
    checks = "; ".join(f"assert rankopt.verify({str(votes_of(each))!r}, {str(each)!r})" for each in EXAMPLES)
    script = f"import sys, rankopt; {checks}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    banned = ("rankopt.models", "rankopt.solvers", "rankopt.certifying", "highspy", "cvxpy", "pyomo", "scipy.optimize")
    assert "rankopt.checker.kemeny" in loaded
    assert not [name for name in loaded if name.startswith(banned)]
