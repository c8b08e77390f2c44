"""The built wheel holds everything, under one name, and works away from the checkout."""

import os
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest

from rankopt.errors import EXTRA_PACKAGES

ROOT = Path(__file__).parents[1]
FOLDERS = {"rankopt": "rankopt"} | {name: f"rankopt/{name}" for name in ("instances", "models", "solvers")}
USE = """
import sys
import rankopt
from rankopt.instances.examples import contest
from rankopt.models import CloseRankings

print(CloseRankings(contest()).solve().order[0], rankopt.fit(contest()).ranking.status)
print(*(module.__file__ for name, module in sys.modules.items() if name.split(".")[0] == "rankopt"), sep="\\n")
"""


def python(code, folder, **environment):
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=folder, env=os.environ | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


@pytest.mark.long
def test_the_wheel_is_whole_and_ranks(tmp_path):
    source, site = tmp_path / "source", tmp_path.resolve() / "site"
    for folder in FOLDERS:
        shutil.copytree(
            ROOT / folder, source / folder, symlinks=True, ignore=shutil.ignore_patterns("__pycache__", ".*")
        )
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    expected = {
        f"{package}/{Path(parent, name).relative_to(source / folder).as_posix()}"
        for folder, package in FOLDERS.items()
        for parent, _, names in os.walk(source / folder)
        for name in names
    }

    python("from setuptools import build_meta; build_meta.build_wheel('dist')", source)
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected
        wheel.extractall(site)

    winner, *files = python(USE, tmp_path, PYTHONPATH=str(site))
    assert winner == "9 optimal"
    assert {Path(file).is_relative_to(site) for file in files} == {True}


def test_the_advice_for_a_missing_extra_names_its_packages():
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["optional-dependencies"]
    assert {name: extras[name] for name in EXTRA_PACKAGES} == EXTRA_PACKAGES
