"""An output replaces a file's content, and nothing else."""

import os

import pytest

from regretopt import InputError
from regretopt.io.files import write_text


def test_a_private_file_stays_private_and_a_link_stays_a_link(tmp_path):
    (file := tmp_path / "mine.json").touch(0o600)
    (link := tmp_path / "link.json").symlink_to(file)
    write_text(link, "new")
    assert (file.read_text(), file.stat().st_mode & 0o777, link.is_symlink()) == ("new", 0o600, True)


def test_a_pipe_is_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with pytest.raises(InputError, match="a device or a pipe"):
        write_text(pipe, "new")
    assert pipe.is_fifo()
