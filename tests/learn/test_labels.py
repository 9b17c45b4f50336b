import math
import random
from pathlib import Path

import pytest

from auvdiag.errors import FileError
from auvdiag.learn.labels import check_onsets, has_table, spans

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
        (".,1,,leak,,", "is a folder"),
    ],
)
def test_a_bad_row_is_refused_by_its_line(tmp_path, row, cause):
    (tmp_path / "labels.csv").write_text(HEADER + row)
    with pytest.raises(FileError, match=f"line 2: .*{cause}"):
        spans(touch(tmp_path / "1.csv"))


LEAK_AT_90 = [(0, 90, "normal"), (90, 120, "leak"), (120, math.inf, "normal")]


def labelled(folder, text, name="labels.csv"):
    (folder / name).write_text(text)
    return touch(folder / "1.tlog")


@pytest.mark.parametrize("name", ["Labels.csv", "LABELS.CSV"])
def test_the_tables_name_may_be_in_any_case(tmp_path, name):
    (tmp_path / "june").mkdir()
    assert brief(spans(labelled(tmp_path / "june", HEADER + "1.tlog,90,120,leak", name))) == LEAK_AT_90
    assert has_table(tmp_path) and has_table(tmp_path / "june")


@pytest.mark.parametrize("name", ["label.csv", "labels.csv.txt", "labels (1).csv", "Labels.xlsx"])
def test_labels_under_a_name_that_is_not_read_are_refused_unless_the_table_is_there_too(tmp_path, name):
    log = labelled(tmp_path, HEADER + "1.tlog,5,,leak", name)
    with pytest.raises(FileError, match=r"read only from labels\.csv"):
        spans(log)
    (tmp_path / "mended").mkdir()
    labelled(tmp_path / "mended", HEADER + "1.tlog,5,,leak", name)
    assert brief(spans(labelled(tmp_path / "mended", HEADER + "1.tlog,90,120,leak"))) == LEAK_AT_90


def test_two_tables_in_one_folder_are_refused(tmp_path):
    labelled(tmp_path, HEADER, "Labels.csv")
    with pytest.raises(FileError, match="lies beside it"):
        spans(labelled(tmp_path, HEADER))


@pytest.mark.parametrize(
    ("titles", "times"),
    [
        ("from,to", "90,120"),
        ("Start (s),End (s)", "90,120"),
        ("start_time,end_time", "90,120"),
        ("t_start,t_end", "90,120"),
        ("onset (min),until_min", "1.5,2"),
        ("from_ms,to_ms", "90000,120000"),
    ],
)
def test_times_are_read_under_their_usual_titles_and_in_the_unit_stated(tmp_path, titles, times):
    assert brief(spans(labelled(tmp_path, f"file,{titles},label\n1.tlog,{times},leak"))) == LEAK_AT_90


@pytest.mark.parametrize(
    ("titles", "cause"),
    [
        ("form_s,to_s,label", "'form_s' is not understood"),
        ("from_s,duration,label", "'duration' is not understood"),
        ("from (UTC),to,label", "must be in seconds"),
        ("from,start,label", "both 'from' and 'start'"),
        ("from_s,to_s,kind", "no column named 'label'"),
    ],
)
def test_a_title_that_would_lose_a_time_or_a_label_is_refused(tmp_path, titles, cause):
    with pytest.raises(FileError, match=cause):
        spans(labelled(tmp_path, f"file,{titles}\n1.tlog,90,120,leak"))


def test_numbers_under_unknown_titles_in_a_table_with_no_times_are_spoken_of(tmp_path, caplog):
    (span,) = spans(labelled(tmp_path, "file,von,label,group\n1.tlog,90,leak,2"))
    assert span.cells["von"] == "90" and "'von' is not read as a time" in caplog.text
    assert "group" not in caplog.text


@pytest.mark.parametrize(
    ("written", "read", "alarmed"),
    [
        ("Thruster 1", "thruster1", "thruster1"),
        ("THRUSTER_01", "thruster1", "thruster1"),
        ("1", "thruster1", "thruster1"),
        ("Buoyancy", "buoyancy", "buoyancy"),
        ("Stern plane", "stern_plane", "stern_plane"),
        ("Port_Aft", "Port_Aft", "Port_Aft"),
        ("port aft", "port_aft", "Port-Aft"),
        ("Thruster_1", "thruster1", "Thruster_1"),
    ],
)
def test_a_part_is_known_however_it_is_spelt(tmp_path, written, read, alarmed):
    (span,) = spans(labelled(tmp_path, f"{HEADER}1.tlog,,,Weak Thrust,{written},50%"))
    assert (span.label, span.part, span.size) == ("weak_thrust", read, 0.5)
    assert span.is_on(alarmed) and not span.is_on("thruster11")


def test_a_label_is_one_label_however_it_is_spelt(tmp_path):
    log = labelled(tmp_path, HEADER + "1.tlog,,5,BentShaft\n1.tlog,5,,bent shaft")
    assert {span.label for span in spans(log)} == {"BentShaft"}
    assert brief(spans(touch(tmp_path / "No Thrust" / "2.tlog"))) == [(0, math.inf, "no_thrust")]


@pytest.mark.parametrize(
    ("row", "recording"),
    [
        ("june/bag", "june/bag"),
        ("june/bag/bag_0.mcap", "june/bag"),
        ("00000001-0000000a.vib.mcap", "00000001-0000000a.nav.mcap"),
    ],
)
def test_a_row_may_name_any_file_of_a_recording(tmp_path, row, recording):
    for name in ("june/bag/bag_0.mcap", "00000001-0000000a.vib.mcap", "00000001-0000000a.nav.mcap"):
        touch(tmp_path / name)
    (tmp_path / "june/bag/metadata.yaml").write_text("rosbag2_bagfile_information:")
    labelled(tmp_path, f"{HEADER}{row},90,120,leak")
    assert brief(spans(tmp_path / recording)) == LEAK_AT_90


def test_an_onset_past_the_end_is_refused_but_not_a_fault_that_ignore_cuts_there(tmp_path):
    log = labelled(tmp_path, HEADER + "1.tlog,90,,leak\n1.tlog,100,999,ignore")
    check_onsets(log, 120)
    with pytest.raises(FileError, match=r"labels\.csv: leak begins at 90 s, but 1\.tlog ends after 60\.0 s"):
        check_onsets(log, 60)


def test_the_folder_is_searched_once_for_all_bare_names(tmp_path, monkeypatch):
    logs = [touch(tmp_path / "june" / f"{number}.csv") for number in range(50)]
    labelled(tmp_path, HEADER + "".join(f"{log.name},90,120,leak\n" for log in logs))
    searches, rglob = [], Path.rglob
    monkeypatch.setattr(Path, "rglob", lambda *given: searches.append(given) or rglob(*given))
    assert all(brief(spans(log)) == LEAK_AT_90 for log in logs) and len(searches) == 1


def test_each_second_has_the_labels_that_overlapping_rows_give_it(tmp_path):
    chance = random.Random(1)
    starts = [chance.randrange(400) for _ in range(90)]
    rows = [(at, at + chance.randint(1, 9), chance.choice(["ignore", "normal", "bent"])) for at in starts]
    (tmp_path / "leak").mkdir()
    found = spans(
        labelled(tmp_path / "leak", HEADER + "".join("1.tlog,{},{},{}\n".format(*it) for it in rows))
    )
    assert all(span.from_s < span.to_s for span in found)
    for second in range(420):
        stated = [label for begin, end, label in rows if begin <= second < end]
        first = next((it for it in ("ignore", "bent", "normal") if it in stated), "leak")
        count = stated.count(first) if first in ("ignore", "bent") else 1
        assert [span.label for span in found if span.from_s <= second < span.to_s] == [first] * count
