"""CBC and GLPK read exported files as we mean them, and a failed export loses nothing."""

import errno
import os
import re
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import rankopt
from rankopt.errors import InputError
from rankopt.instances import Comparisons
from rankopt.instances.examples import contest
from rankopt.models import AliCookKress, ChandranGoldenWasil, Footrule, Kemeny, Parity, Proportional


def votes():
    scores = np.random.default_rng(3).integers(1, 6, (5, 6))
    names = ["New York", "New_York", "e1", "end", "Zoë", "x" * 60]
    rows = [(f"j{judge}", names[item], score) for (judge, item), score in np.ndenumerate(scores)]
    return rankopt.read(pd.DataFrame(rows, columns=["judge", "item", "score"]))


def maximised_with_whole_numbers():
    import cvxpy as cp

    form = AliCookKress(votes()).to_cvxpy()
    free, positive = cp.Variable(integer=True, name="free"), cp.Variable(integer=True, nonneg=True, name="bin")
    lead = form["e1"] - form["end"]
    rows = [lead <= -1.5, free <= lead, positive <= 5.5 + free, 0 * lead <= 1]
    return form.extended({"own": rows}, cp.Maximize(free + positive + 7))


def maximised_order():
    import cvxpy as cp

    form = Kemeny(votes()).to_cvxpy()
    return form.extended({}, cp.Maximize(3 * form.rank("e1") - form.rank("end") + 10))


MODELS = {
    "kemeny": lambda: Kemeny(votes(), locks=[("end", "e1")]),
    "ties": lambda: Kemeny(votes(), ties=True),
    "parity": lambda: Kemeny(votes(), constraints=[Parity({item: len(item) > 3 for item in votes().items}, 0.15)]),
    "footrule": lambda: Footrule(votes()),
    "footrule-rules": lambda: Footrule(votes(), constraints=[Proportional(["e1", "end"])], locks=[("end", "Zoë", 2)]),
    "ali-cook-kress": lambda: AliCookKress(votes(), bounds=(-1, 4), locks=[("end", "e1", 0.5)]),
    "ratios": lambda: ChandranGoldenWasil(Comparisons.from_ratios([[1, 2, 0.5], [0.5, 1, 3], [2, 1 / 3, 1]])),
    "whole-numbers": maximised_with_whole_numbers,
    "maximised-order": maximised_order,
}


def by_cbc(path):
    said = subprocess.run(["cbc", path, "-solve", "-solu", f"{path}.out"], capture_output=True, text=True).stdout
    assert not re.search("###|[1-9] errors|Bad image|No match", said), said
    return float(re.match(r"Optimal - objective value (\S+)", path.with_name(f"{path.name}.out").read_text())[1])


def by_glpk(path):
    flag = "--lp" if path.suffix == ".lp" else "--freemps"
    said = subprocess.run(["glpsol", flag, path, "-o", f"{path}.out"], capture_output=True, text=True)
    assert said.returncode == 0, said.stdout
    return float(re.search(r"OPTIMAL\nObjective: .*= (\S+)", path.with_name(f"{path.name}.out").read_text())[1])


@pytest.mark.skipif(not (shutil.which("cbc") and shutil.which("glpsol")), reason="needs CBC and GLPK")
@pytest.mark.parametrize("name", MODELS if os.environ.get("RANKOPT_EVERY") else ["ties", "whole-numbers"])
def test_cbc_and_glpk_find_our_optimum(name, tmp_path):
    model = MODELS[name]()
    ours = model.solve()
    for extension in ("lp", "mps"):
        rankopt.export(model, path := tmp_path / f"model.{extension}")
        is_negated = extension == "mps" and ours.sense == "max"
        assert path.read_text().startswith("* The model is maximised") == is_negated
        expected = pytest.approx(-ours.objective if is_negated else ours.objective, abs=1e-6)
        assert (by_cbc(path), by_glpk(path)) == (expected, expected)


FULL_DISK = """
import resource, signal, sys
import highspy, pyomo.environ, rankopt
from rankopt.errors import SolverError
from rankopt.instances.examples import contest
from rankopt.models import AliCookKress, Kemeny

signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
for model, extension in [(AliCookKress, "lp"), (AliCookKress, "mps"), (Kemeny, "lp"), (Kemeny, "mps")]:
    # Kemeny's MPS file is far longer than Pyomo's draft, so there it is HiGHS that runs out of room.
    room = 100_000 if (model, extension) == (Kemeny, "mps") else 1000
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, resource.RLIM_INFINITY))
    try:
        rankopt.export(model(contest()), f"{sys.argv[1]}/model.{extension}")
    except SolverError as error:
        print(error)
"""


@pytest.mark.skipif(os.name == "nt", reason="needs a limit on the size of files")
def test_with_no_room_for_the_draft_the_old_files_stay(tmp_path):
    old = [tmp_path / f"model.{extension}{end}" for extension in ("lp", "mps") for end in ("", ".names.csv")]
    for path in old:
        path.write_text("old")
    said = subprocess.run([sys.executable, "-B", "-c", FULL_DISK, tmp_path], capture_output=True, text=True, check=True)
    assert said.stdout.count("temporary files") == 4
    assert said.stdout.count("HiGHS could not finish") == 3
    assert {path: path.read_text() for path in tmp_path.iterdir()} == dict.fromkeys(old, "old")


def test_a_model_is_not_replaced_without_its_names(tmp_path, monkeypatch):
    (path := tmp_path / "model.lp").write_text("old")
    written = []

    def fill_up(descriptor):
        if written:
            raise OSError(errno.ENOSPC, "No space left on device")
        written.append(descriptor)

    monkeypatch.setattr(os, "fsync", fill_up)
    with pytest.raises(InputError, match=r"names\.csv cannot be written"):
        rankopt.export(AliCookKress(contest()), path)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]
