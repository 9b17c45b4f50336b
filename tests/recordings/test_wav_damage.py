import numpy as np
import pytest
import soundfile

from auvdiag import recordings
from auvdiag.errors import FileError
from auvdiag.events import Skipped, VibPacket
from auvdiag.recordings import ReadOptions

COUNTS = np.random.default_rng(0).integers(-9000, 9000, (3001, 3), np.int16)
SCALED = ReadOptions(scale=0.001)


@pytest.fixture(params=["PCM_16", "PCM_24"])
def wav(tmp_path, request):
    soundfile.write(tmp_path / "rig.wav", COUNTS, 8000, request.param)
    return tmp_path / "rig.wav"


def read(path):
    events = list(recordings.read(path, SCALED))
    counts = np.hstack([it.counts() for it in events if type(it) is VibPacket])
    return counts.T.tolist(), [it.cause for it in events if type(it) is Skipped]


def test_a_file_that_is_cut_gives_its_whole_samples_and_says_so(wav):
    whole, _ = read(wav)
    wav.write_bytes(wav.read_bytes()[:-14])
    samples, (cause,) = read(wav)
    assert samples == whole[: len(samples)] and len(samples) >= 2998 and "cut off" in cause


@pytest.mark.parametrize("stated", [0, 1800])
def test_a_header_that_was_not_finished_hides_no_sample(wav, stated):
    whole, data = read(wav)[0], bytearray(wav.read_bytes())
    data[4:8], data[40:44] = (stated and stated + 36).to_bytes(4, "little"), stated.to_bytes(4, "little")
    wav.write_bytes(data)
    samples, (cause,) = read(wav)
    assert samples == whole and "header was not finished" in cause


@pytest.mark.parametrize("tag", [b"LIST\x04\0\0\0INFO", b"id3 \x02\0\0\0ab", b"TAG" + bytes(125)], ids=len)
def test_an_editors_tags_are_neither_samples_nor_damage(wav, tag):
    whole = read(wav)
    wav.write_bytes(wav.read_bytes() + tag)
    assert read(wav) == whole and whole[1] == []


def test_integers_of_unknown_scale_are_refused_where_g_is_needed(wav):
    with pytest.raises(FileError, match="--scale"):
        list(recordings.read(wav, ReadOptions(needs_g=True)))
    assert list(recordings.read(wav, ReadOptions(needs_g=True, scale=0.001)))


def test_learning_knows_whether_its_files_are_in_g_and_refuses_a_mixture(wav):
    floats = wav.with_name("floats.wav")
    soundfile.write(floats, COUNTS / 1000, 8000, "FLOAT")
    assert not recordings.in_g([wav]) and recordings.in_g([floats]) and recordings.in_g([wav, floats], SCALED)
    with pytest.raises(FileError, match=r"rig\.wav: its scale is unknown.*--scale"):
        recordings.in_g([wav, floats])


@pytest.mark.parametrize(("cells", "rpm"), [("0.002;1800", 1800), ("0,002;1.800", 1800), ("0.002;n/a", None)])
def test_a_manifest_gives_the_scale_and_the_shafts_speed(wav, cells, rpm):
    wav.with_name("manifest.csv").write_text(f"file;scale;speed_rpm\nrig.wav;{cells}\n")
    packet = next(recordings.read(wav, ReadOptions(needs_g=True)))
    assert (packet.scale, packet.speed_rpm) == (0.002, rpm)
