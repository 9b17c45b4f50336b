import numpy as np
import pytest
import soundfile

from auvdiag import recordings
from auvdiag.errors import FileError
from auvdiag.events import VibPacket
from auvdiag.recordings import ReadOptions

COUNTS = np.random.default_rng(0).integers(-100, 100, (3000, 3))


def in_g(path, **options):
    packets = recordings.samples(path, ReadOptions(**options))
    return np.hstack([packet.counts() * packet.scale for packet in packets]).T


@pytest.fixture
def wav(tmp_path):
    (tmp_path / "normal").mkdir()
    soundfile.write(tmp_path / "normal" / "a.wav", COUNTS.astype(np.int16), 1000)
    return tmp_path / "normal" / "a.wav"


@pytest.mark.parametrize(("subtype", "bits"), [("PCM_U8", 8), ("PCM_16", 16), ("PCM_24", 24), ("PCM_32", 32)])
def test_the_scale_is_per_count_at_any_width(tmp_path, subtype, bits):
    soundfile.write(tmp_path / "a.wav", (COUNTS << 32 - bits).astype(np.int32), 1000, subtype)
    assert np.array_equal(in_g(tmp_path / "a.wav", scale=0.5), COUNTS / 2)


def test_float_samples_are_g(tmp_path):
    soundfile.write(tmp_path / "a.wav", COUNTS / 4, 1000, "FLOAT")
    assert np.array_equal(in_g(tmp_path / "a.wav"), COUNTS / 4)


def test_with_no_scale_full_scale_is_one_g(wav):
    assert np.array_equal(in_g(wav), COUNTS / 32768)


def test_a_manifest_gives_the_scale_unless_the_user_does(wav):
    (wav.parents[1] / "manifest.csv").write_text('\ufeffFile;Note;Scale\nnormal\\a.wav;"two\nlines";0,25\n')
    assert recordings.manifest.row_for(wav)["note"] == "two\nlines"
    assert np.array_equal(in_g(wav), COUNTS / 4)
    assert np.array_equal(in_g(wav, scale=2), COUNTS * 2)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [("a.wav,0", "positive"), ("a.wav,0,5", "line 2: it has 3 cells"), ("a.wav,1\na.wav,2", "second time")],
)
def test_a_bad_manifest_is_refused(wav, rows, cause):
    (wav.parent / "manifest.csv").write_text(f"file,scale\n{rows}\n")
    with pytest.raises(FileError, match=f"manifest.csv.*{cause}"):
        in_g(wav)


def test_packets_are_numbered_and_timed(wav):
    packets = recordings.read(wav, ReadOptions(thruster="aft"))
    assert [(it.thruster, it.seq, it.t) for it in packets] == [("aft", n, n * 1024 / 1000) for n in range(3)]


def test_seconds_are_selected_to_the_sample(wav):
    assert np.array_equal(in_g(wav, scale=1, from_s=0.7, to_s=2.1), COUNTS[700:2100])


def test_a_cut_off_wav_gives_what_it_has(wav):
    wav.write_bytes(wav.read_bytes()[:-601])
    assert np.array_equal(in_g(wav, scale=1), COUNTS[:2899])


def test_more_than_three_channels_need_a_choice(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.hstack([COUNTS, -COUNTS]).astype(np.int16), 1000)
    with pytest.raises(FileError, match="--columns"):
        in_g(tmp_path / "a.wav")
    assert np.array_equal(in_g(tmp_path / "a.wav", scale=1, columns=("4",)), -COUNTS[:, :1])


def test_a_rate_that_contradicts_the_file_is_refused(wav):
    with pytest.raises(FileError, match="recorded at 1000 Hz"):
        in_g(wav, rate_hz=2000)


def write_csv(tmp_path, header, row):
    lines = [row.format(*counts / 4, t=index / 8000) for index, counts in enumerate(COUNTS)]
    (tmp_path / "a.csv").write_text(header + "\n".join(lines) + "\n")
    return tmp_path / "a.csv"


@pytest.mark.parametrize(
    ("header", "row", "axes"),
    [
        ("", "{0}", 1),
        ("", "{t} {0} {1}", 2),
        ("Rig 4\nvibration\n", "{0}", 1),
        ("Time (s);X;Y;Z;state\n", "{t};{0};{1};{2};on", 3),
        ("accel_z,accel_x,accel_y\n", "{2},{0},{1}", 3),
    ],
)
def test_a_table_with_a_rate_is_vibration(tmp_path, header, row, axes):
    path = write_csv(tmp_path, header, row)
    assert recordings.identify(path, ReadOptions(rate_hz=8000)).kind == "vibration"
    assert np.array_equal(in_g(path, rate_hz=8000), COUNTS[:, :axes] / 4)


@pytest.mark.parametrize("header", ["", "x\n"])
def test_one_column_with_decimal_commas_is_not_two(tmp_path, header):
    path = write_csv(tmp_path, header, "{0}")
    path.write_text(path.read_text().replace(".", ","))
    assert np.array_equal(in_g(path, rate_hz=8000), COUNTS[:, :1] / 4)


def test_columns_are_chosen_by_title_and_converted_from_their_unit(tmp_path):
    path = write_csv(tmp_path, "a,b (mg)\n", "{0},{1}")
    assert in_g(path, rate_hz=8000, columns=("B",)) == pytest.approx(COUNTS[:, 1:2] / 4000)


@pytest.mark.parametrize(("rate_hz", "cause"), [(None, "--rate"), (12800, "does not fit 12800 Hz")])
def test_a_missing_or_contradicted_rate_is_refused(tmp_path, rate_hz, cause):
    with pytest.raises(FileError, match=cause):
        in_g(write_csv(tmp_path, "t,x\n", "{t},{0}"), rate_hz=rate_hz)


@pytest.mark.parametrize("row", ["3,", "nan,3", "#DIV/0!,3"])
def test_a_lost_sample_breaks_the_sequence_and_is_never_invented(tmp_path, row):
    (tmp_path / "a.csv").write_text(f"x,y\n1,1\n2,2\n{row}\n4,4\n5,5\n")
    events = list(recordings.read(tmp_path / "a.csv", ReadOptions(rate_hz=10)))
    packets = [(it.seq, it.t, it.counts()[0].tolist()) for it in events if isinstance(it, VibPacket)]
    assert packets == [(0, 0, [1, 2]), (2, 0.3, [4, 5])]
    assert events[1].cause == "sample 3 is not a number"
