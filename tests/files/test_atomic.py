import os

import pytest

from statselect.errors import StatselectError
from statselect.files.atomic import write_bytes


def test_a_read_only_file_is_kept(save):
    path = save("old")
    path.chmod(0o444)
    with pytest.raises(StatselectError, match="read-only"):
        write_bytes(path, b"new")
    assert path.read_text() == "old"


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="no named pipes")
def test_a_named_pipe_is_kept(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(StatselectError, match="pipe or a device"):
        write_bytes(tmp_path / "pipe", b"new")
    assert (tmp_path / "pipe").is_fifo()


def test_a_link_is_written_through(save, tmp_path):
    (tmp_path / "link").symlink_to(save("old"))
    write_bytes(tmp_path / "link", b"new")
    assert (tmp_path / "link").is_symlink() and (tmp_path / "data.csv").read_text() == "new"
