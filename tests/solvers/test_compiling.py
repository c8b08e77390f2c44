"""No fault of numba's cache is fatal."""

import errno
import importlib.util
import sys

import numba
import pytest
from numba.core.caching import IndexDataCacheFile

SOURCE = "from rankopt.solvers.compiling import compiled\n\n@compiled\ndef double(x):\n    return 2 * x\n"


@pytest.fixture
def loaded(tmp_path, monkeypatch):
    """A compiled function, as a new process would get it."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "loop.py").write_text(SOURCE)

    def load():
        spec = importlib.util.spec_from_file_location("loop", tmp_path / "loop.py")
        monkeypatch.setitem(sys.modules, "loop", module := importlib.util.module_from_spec(spec))
        spec.loader.exec_module(module)
        return module.double

    return load


@pytest.mark.parametrize("ending", ["nbi", "nbc"])
@pytest.mark.parametrize("damage", [lambda whole: b"", lambda whole: whole[: len(whole) // 2], lambda whole: b"junk"])
def test_a_damaged_cache_is_written_anew(loaded, tmp_path, ending, damage):
    loaded()(1)
    (file,) = tmp_path.rglob(f"*.{ending}")
    file.write_bytes(damage(file.read_bytes()))
    assert loaded()(2) == 4
    assert (again := loaded())(3) == 6
    assert sum(again.stats.cache_hits.values()) == 1


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS])
@pytest.mark.parametrize("is_damaged", [False, True])
def test_a_cache_that_cannot_be_written_is_done_without(loaded, tmp_path, monkeypatch, code, is_damaged):
    def refuse(*_):
        raise OSError(code, "refused")

    if is_damaged:
        loaded()(1)
        next(tmp_path.rglob("*.nbi")).write_bytes(b"junk")
    monkeypatch.setattr(IndexDataCacheFile, "_open_for_write", refuse)
    assert loaded()(2) == 4
