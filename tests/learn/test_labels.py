import math

import pytest

from auvdiag.errors import FileError
from auvdiag.learn.labels import spans

HEADER = "file,from_s,to_s,label,part,size\n"


def touch(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    return path


def brief(found):
    return [(span.from_s, span.to_s, span.label) for span in found]


def test_time_with_no_row_is_healthy_and_ignore_cuts_a_fault(tmp_path):
    log = touch(tmp_path / "faulty" / "1.tlog")
    (tmp_path / "labels.csv").write_text(
        HEADER + "faulty/1.tlog,90,,fouled,thruster2,0.3\n1.tlog,80,95,ignore,,\n"
    )
    assert brief(spans(log)) == [(0, 80, "normal"), (80, 95, "ignore"), (95, math.inf, "fouled")]
    assert (spans(log)[-1].part, spans(log)[-1].size) == ("thruster2", 0.3)
    assert brief(spans(touch(tmp_path / "faulty" / "2.tlog"))) == [(0, math.inf, "normal")]


def test_a_table_saved_by_a_spreadsheet_reads_the_same(tmp_path):
    log = touch(tmp_path / "a" / "1.csv")
    text = '\ufeffFile;From_s;To_s;Label\r\n"a\\1.csv";1,5;1.300;Leak\r\n;;;\r\n'
    (tmp_path / "labels.csv").write_bytes(text.encode())
    assert brief(spans(log)) == [(0, 1.5, "normal"), (1.5, 1300, "leak"), (1300, math.inf, "normal")]


def test_a_folder_names_a_fault_if_it_is_known_or_lies_beside_normal(tmp_path):
    touch(tmp_path / "Normal" / "1.csv")
    bent, leak = touch(tmp_path / "bent" / "day1" / "1.csv"), touch(tmp_path / "leak" / "1.csv")
    assert brief(spans(bent, tmp_path)) == [(0, math.inf, "bent")]
    assert brief(spans(bent, tmp_path / "bent")) == [(0, math.inf, "normal")]
    assert brief(spans(leak)) == [(0, math.inf, "leak")]


@pytest.mark.parametrize("row", ["leak/1.csv,,20,normal,,", "leak/1.csv,20,,leak,,"])
def test_a_row_says_when_a_folders_fault_began(tmp_path, row):
    log = touch(tmp_path / "leak" / "1.csv")
    (tmp_path / "labels.csv").write_text(HEADER + row)
    assert brief(spans(log)) == [(0, 20, "normal"), (20, math.inf, "leak")]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("2.csv,1,,leak,,", "no file"),
        ("1.csv,soon,,leak,,", "not a number of seconds"),
        ("1.csv,9,3,leak,,", "must be later"),
        ("1.csv,1,,,,", "no label"),
    ],
)
def test_a_bad_row_is_refused_by_its_line(tmp_path, row, cause):
    (tmp_path / "labels.csv").write_text(HEADER + row)
    with pytest.raises(FileError, match=f"line 2: .*{cause}"):
        spans(touch(tmp_path / "1.csv"))
