import gzip
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
import soundfile

from auvdiag import recordings
from auvdiag.errors import FileError
from auvdiag.recordings import Identity, ReadOptions
from foreign import DataFlash, attitude, haizhe_text, tlog


@pytest.fixture
def dive(tmp_path):
    (tmp_path / "dive.csv").write_text(haizhe_text())
    return tmp_path / "dive.csv"


def test_a_haizhe_dive_suggests_its_model(dive):
    assert recordings.identify(dive) == Identity("navigation", "csv", "haizhe", "haizhe")


def test_the_selection_includes_its_start_and_not_its_end(dive):
    assert [it.seq for it in recordings.read(dive, ReadOptions(from_s=0.15, to_s=0.35))] == [3, 4, 5, 6]


def test_a_selection_past_the_end_says_how_long_the_recording_is(dive):
    with pytest.raises(FileError, match=r"ends after 1\.6 s"):
        list(recordings.read(dive, ReadOptions(from_s=60)))


def test_those_who_take_only_samples_are_warned_of_damage(dive, caplog):
    dive.write_text(haizhe_text() + "junk\n")
    assert len(list(recordings.samples(dive))) == 32
    assert "dive.csv: 1 skipped; the first: line 34" in caplog.text


def test_recordings_are_found_in_natural_order(tmp_path):
    (tmp_path / "b").mkdir()
    (tmp_path / "b" / "loop").symlink_to(tmp_path)
    for name in ("d10.csv", "d2.CSV", "b/x.wav", "manifest.csv", "Labels.csv", "._d2.csv", "notes.md"):
        (tmp_path / name).touch()
    assert [path.name for path in recordings.find(tmp_path)] == ["x.wav", "d2.CSV", "d10.csv"]


@pytest.mark.parametrize(
    "text",
    [
        "Remember to grease the O-rings\n",
        "date,diver,remark\n2024-06-01,Ann,calm\n2024-06-02,Ann,calm\n",
        "dive;notes\n1;ok\n2;ok\n3;ok\n",
        "dive,depth,minutes,volts,notes\n1,12,30,15.2,weed\n2,8,25,15.9,\n3,9,41,14.8,strong tide\n",
        "date,time,depth,notes\n2024-06-01,10:30,12,weed\n2024-06-02,09:15,8,strong tide\n",
    ],
)
def test_a_table_of_notes_is_passed_over_and_that_is_said_once(tmp_path, caplog, text):
    (tmp_path / "june.csv").write_text(text)
    assert recordings.find(tmp_path) == recordings.find(tmp_path) == []
    assert caplog.text.count("june.csv: passed over") == 1


@pytest.mark.parametrize(
    "text",
    [
        "",
        "\0" * 500,
        "t,depth\n",
        "time,depth,roll\n",
        "t,depth\nsensor error,retrying\nbus fault,gave up\n",
        "Logger v2\nClock,Z,Mode\n" + "".join(f"{n},1.5,AUTO\n" for n in range(9)),
        "Clock,Wet,Armed\n" + "".join(f"{n},false,true\n" for n in range(9)),
        "Clock,Mode,State\n" + "".join(f"{n},AUTO,step {n}\n" for n in range(400)),
    ],
    ids=range(8),
)
def test_a_log_that_is_damaged_or_needs_a_profile_is_still_found(tmp_path, text):
    (tmp_path / "notes.csv").write_text(text)
    assert recordings.find(tmp_path) == [tmp_path / "notes.csv"]


def test_a_manifests_name_may_be_in_any_case(tmp_path):
    (tmp_path / "Manifest.CSV").write_text("File,Scale\na.wav,0.5\n")
    assert recordings.manifest.number_for(tmp_path / "a.wav", "scale") == 0.5


@pytest.mark.parametrize("suffix", [".csv", ".wav", ".tlog", ".BIN", ".png"])
@pytest.mark.parametrize("size", [None, 0, 5000])
def test_a_missing_empty_or_random_file_is_refused_by_name(tmp_path, suffix, size):
    if size is not None:
        (tmp_path / f"log{suffix}").write_bytes(np.random.default_rng(0).bytes(size))
    with pytest.raises(FileError, match=f"log{suffix}: "):
        list(recordings.read(tmp_path / f"log{suffix}"))


def write_log(path, repeats):
    if path.suffix == ".wav":
        soundfile.write(path, np.zeros(30 * repeats, np.int16), 8000)
    elif path.suffix == ".csv":
        path.write_text("t,depth,note\n" + "".join(f"{row // 20},1.5,{'x' * 40}\n" for row in range(repeats)))
    elif path.suffix == ".tlog":
        path.write_bytes(tlog([(0, attitude(1, yawspeed=1))]) * repeats)
    else:
        log = DataFlash().add("ATT", 1, Roll=0, Pitch=0, Yaw=1)
        path.write_bytes(log.data + log.data[-23:] * 2 * repeats)


@pytest.mark.parametrize("suffix", [".csv", ".wav", ".tlog", ".BIN"])
def test_memory_does_not_grow_with_the_file(tmp_path, suffix):
    path, peaks = tmp_path / f"log{suffix}", []
    write_log(path, 100)
    list(recordings.read(path))  # Imports the reader.
    for repeats in (4_500, 13_500):
        write_log(path, repeats)
        tracemalloc.start()
        assert sum(1 for _ in recordings.read(path))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] - peaks[0] < 100_000


def test_a_csv_needs_neither_pymavlink_nor_soundfile(dive):
    script = (
        "import sys; from auvdiag import recordings; list(recordings.read(sys.argv[1])); print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", script, dive], text=True).split()
    assert "auvdiag.recordings.table" in modules
    assert not {"pymavlink", "soundfile"} & set(modules)


@pytest.mark.parametrize("suffix", [".csv", ".wav", ".tlog", ".BIN"])
def test_a_gzipped_log_is_read_as_the_plain_one_and_a_cut_one_as_far_as_it_goes(tmp_path, suffix):
    path, packed = tmp_path / f"log{suffix}", tmp_path / f"log{suffix}.gz"
    write_log(path, 1000)
    packed.write_bytes(gzip.compress(path.read_bytes(), 0))
    whole = list(recordings.read(path))
    assert recordings.find(tmp_path) == [path, packed] and list(recordings.read(packed)) == whole
    packed.write_bytes(packed.read_bytes()[:-500])
    cut = list(recordings.read(packed))
    assert cut[: len(whole) // 2] == whole[: len(whole) // 2] and "compression is cut off" in cut[-1].cause


@pytest.mark.parametrize("suffix", [".csv", ".wav", ".mcap"])
def test_a_file_that_inflates_without_bound_is_refused(tmp_path, suffix):
    (tmp_path / f"log{suffix}.gz").write_bytes(
        gzip.compress(b"t,depth\n") + gzip.compress(bytes(1 << 20)) * 2000
    )
    with pytest.raises(FileError, match="inflates to over 250 times"):
        list(recordings.read(tmp_path / f"log{suffix}.gz"))


@pytest.mark.parametrize(("suffix", "kind"), [(".wav", "wav"), (".tlog", "tlog"), (".BIN", "dataflash")])
def test_a_format_is_known_by_its_content_whatever_its_name(tmp_path, suffix, kind):
    write_log(tmp_path / f"log{suffix}", 10)
    assert recordings.identify((tmp_path / f"log{suffix}").rename(tmp_path / "log.csv")).format == kind
