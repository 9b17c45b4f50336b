import json

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner

from auvdiag.commands import cli
from auvdiag.errors import AuvdiagError
from auvdiag.models.model import load_model
from auvdiag.recordings import ReadOptions
from auvdiag_training import dataset, recipes
from auvdiag_training.vibration.signals import outline
from auvdiag_training.vibration.trials import with_noise

PROPOSED = "clstm-cnn-attention"


@pytest.fixture(autouse=True)
def few_frames(monkeypatch):
    monkeypatch.setattr("auvdiag_training.vibration.default.FRAMES_PER_LABEL", 256)
    monkeypatch.setattr("auvdiag_training.papers.clstm.FRAMES_PER_EPOCH", 64)


def auvdiag(*words):
    result = CliRunner().invoke(cli, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def signals_in(folder, **choices):
    return outline(dataset.load_dataset(folder, ReadOptions()), recipes.Choices(**choices), "level")[1]


def test_a_rig_is_learnt_at_its_own_rate_and_scored_through_the_engine(rig, tmp_path):
    folder = rig(axes=2, rates=(8_000, 16_000))
    auvdiag("train", folder, "--out", tmp_path / "rig.onnx")
    card = load_model(tmp_path / "rig.onnx").card
    assert (card.rate_hz, card.channels, card.labels) == (8_000, ("x", "y"), ("normal", "worn"))
    assert card.stopped_rms_g == pytest.approx(0.5 * np.hypot(0.5**0.5, 0.3) / 3, rel=0.1)

    printed = auvdiag("evaluate", folder, "--model", tmp_path / "rig.onnx", "--json")
    clean = json.loads(printed)["tables"]["noise"]["rows"]["Clean"]["rig"]
    assert (clean["count"], clean["total"]) == (16, 16)


def test_the_papers_experiments_give_their_tables_and_plots(rig, tmp_path, monkeypatch):
    monkeypatch.setitem(recipes.PAPERS, "vibration", (PROPOSED,))
    options = ("--group-by", "day", "--hold-out", "day1", "--epochs", 2, "--repeats", 1)
    auvdiag("evaluate", rig(), "--paper", *options, "--out", tmp_path / "out")
    results = json.loads((tmp_path / "out" / "results.json").read_text())
    assert list(results["tables"]["noise"]["rows"]["-4 dB"]) == [PROPOSED, "default", "rms"]
    assert results["tables"]["accuracy_default"]["rows"]["50 dB"]["AUC"] == 1
    assert len(results["details"]["learning"][PROPOSED]["val_accuracy"]) == 2
    plots = {path.stem for path in (tmp_path / "out").glob("*.png")}
    assert plots >= {"noise", "confusion_default", "tsne", "calibration_default", "learning"}


def test_a_faster_recording_keeps_its_pitch_when_resampled(rig):
    for signal in signals_in(rig(rates=(8_000, 20_000))):
        spectrum = abs(np.fft.rfft(signal.values[0]))
        assert spectrum.argmax() * 8_000 / signal.values.shape[1] == pytest.approx(
            200 * 3**signal.label, abs=2
        )


def test_no_training_frame_spans_a_lost_sample(rig):
    folder = rig(count=1, seconds=1)
    values, rate = soundfile.read(folder / "worn" / "0.wav")
    values[3_000] = np.nan
    soundfile.write(folder / "worn" / "0.wav", values, rate, "FLOAT")
    assert [signal.values.shape[1] for signal in signals_in(folder)] == [7_168, 2_048, 4_096]


@pytest.mark.parametrize("values", [np.sin(np.arange(100)), np.ones(5_000), 1e9 * np.sin(np.arange(5_000))])
def test_a_label_with_no_usable_frame_is_refused_by_name(rig, values):
    folder = rig(count=1)
    soundfile.write(folder / "worn" / "0.wav", values, 8_000, "FLOAT")
    with pytest.raises(AuvdiagError, match="'worn' have no 2048 samples"):
        signals_in(folder)


def test_too_much_data_is_refused(rig, monkeypatch):
    monkeypatch.setattr(dataset, "MAX_BYTES", 40_000)
    with pytest.raises(AuvdiagError, match=r"normal/1\.wav: the data passes 40,000 bytes"):
        signals_in(rig())


def test_a_clipped_part_is_left_out(rig):
    folder = rig(count=1, seconds=2)
    values, rate = soundfile.read(folder / "worn" / "0.wav")
    values[7_168:9_216] = np.sign(values[7_168:9_216]) * 9
    soundfile.write(folder / "worn" / "0.wav", values, rate, "FLOAT")
    assert [signal.values.shape[1] for signal in signals_in(folder)] == [15_360, 7_168, 6_144]


def test_a_weak_signal_in_whole_counts_is_learnt_from_and_scored_as_the_daemon_takes_it(rig):
    folder = rig(count=1)
    soundfile.write(folder / "worn" / "0.wav", np.rint(6 * np.sin(np.arange(9_000) / 7)).astype("<i2"), 8_000)
    worn = dataset.load_dataset(folder, ReadOptions(), only=("worn",), training=False).recordings[0]
    assert signals_in(folder)[1].values.shape[1] == 8_192
    assert with_noise(worn.packets(), 150, np.random.default_rng(0)) == worn.packets()


def test_a_fault_unlike_any_label_is_alarmed_without_a_name(rig):
    folder = rig(labels=("normal", "worn", "cracked"), seconds=2)
    tables = json.loads(auvdiag("evaluate", folder, "--unseen", "--json"))["tables"]
    assert tables["unseen"]["rows"]["every fault"]["alarmed, with no wrong name"]["value"] == 1
    assert tables["accuracy"]["rows"]["Clean"]["accuracy"]["value"] > 0.95


@pytest.mark.parametrize(("option", "cause"), [(("--axes", 2), "fewer axes"), (("--arch", "gru"), "wdcnn")])
def test_an_impossible_recipe_is_refused(rig, tmp_path, option, cause):
    with pytest.raises(AuvdiagError, match=cause):
        auvdiag("train", rig(), "--out", tmp_path / "m.onnx", *option)
