import time

import pytest

from statselect import runtime


@pytest.mark.parametrize("progress, speaks", [(None, True), (False, False)])
def test_long_work_says_so_without_a_terminal(progress, speaks, monkeypatch, capsys):
    monkeypatch.setattr(runtime, "_SECONDS_BEFORE_A_LINE", 0.05)
    with runtime.working(1, progress), runtime.progress_bar("Folds", 10) as show:
        show(3)
        time.sleep(0.5)
    assert ("Folds: 30%" in capsys.readouterr().err) == speaks


@pytest.mark.parametrize("content, is_limited", [("1048576\n", True), ("max\n", False)])
def test_memory_is_within_the_containers_limit(content, is_limited, tmp_path, monkeypatch):
    (tmp_path / "limit").write_text(content)
    monkeypatch.setattr(runtime, "_MEMORY_LIMITS", [tmp_path / "limit", tmp_path / "absent"])
    assert (runtime.total_memory.__wrapped__() == 2**20) == is_limited
