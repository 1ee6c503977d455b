import importlib
import sys

import pytest

SOURCE = """
from statselect.numerics.compiling import compiled

@compiled("doubler")
def double(value):
    return 2 * value
"""


@pytest.fixture
def start(tmp_path, monkeypatch, capsys):
    """Load a compiled function afresh, as a new process would. Gives whether that had to compile it."""
    (tmp_path / "doubling.py").write_text(SOURCE)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path / "cache"))

    def run():
        sys.modules.pop("doubling", None)
        monkeypatch.setattr("statselect.numerics.compiling._announced_purposes", set())
        assert importlib.import_module("doubling").double(21) == 42
        return "compiling its doubler" in capsys.readouterr().err

    return run


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("damage", [lambda _: b"", lambda old: old[: len(old) // 2], lambda _: b"not a cache"])
def test_a_damaged_cache_is_replaced(start, tmp_path, suffix, damage):
    assert start()
    (file,) = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(damage(file.read_bytes()))
    assert start()
    assert not start()


def test_a_cache_that_cannot_be_written_is_done_without(start, tmp_path):
    start()
    (index,) = tmp_path.rglob("*.nbi")
    index.unlink()
    index.mkdir()
    assert start()
