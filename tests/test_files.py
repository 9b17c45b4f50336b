import os
from pathlib import Path

import pytest

from auvdiag.errors import FileError
from auvdiag.files import replacing


def test_the_old_content_stands_until_the_new_is_whole(tmp_path):
    path = tmp_path / "report.html"
    path.write_text("old")
    path.chmod(0o600)
    with replacing(path) as partial:
        partial.write_text("new")
        assert path.read_text() == "old"
    assert (path.read_text(), path.stat().st_mode & 0o777, os.listdir(tmp_path)) == (
        "new",
        0o600,
        [path.name],
    )


def test_a_failed_write_leaves_the_old_file_and_no_other(tmp_path):
    path = tmp_path / "model.onnx"
    path.write_text("old")
    with (
        pytest.raises(FileError, match=r"model\.onnx: it cannot be written \(No space"),
        replacing(path) as new,
    ):
        new.write_text("half")
        Path("/dev/full").write_text("the rest")
    assert (path.read_text(), os.listdir(tmp_path)) == ("old", [path.name])


def test_a_link_stays_a_link_and_missing_folders_are_made(tmp_path):
    link = tmp_path / "latest"
    link.symlink_to(tmp_path / "new" / "model.onnx")
    with replacing(link) as partial:
        partial.write_text("new")
    assert link.is_symlink() and link.read_text() == "new"


def test_a_folder_is_not_replaced(tmp_path):
    with pytest.raises(FileError, match="Is a directory"), replacing(tmp_path) as partial:
        partial.write_text("new")
