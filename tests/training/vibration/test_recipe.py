import json

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner

from auvdiag.commands import cli
from auvdiag.errors import AuvdiagError
from auvdiag.models.model import load_model
from auvdiag.recordings import ReadOptions
from auvdiag_training.dataset import list_dataset
from auvdiag_training.request import Recipe
from auvdiag_training.vibration import evaluation, recipe, signals
from auvdiag_training.vibration.networks import PAPER, PROPOSED, architecture


@pytest.fixture(autouse=True)
def few_frames(monkeypatch):
    monkeypatch.setattr(recipe, "POOL_FRAMES", 512)
    monkeypatch.setattr(recipe, "PAPER_FRAMES_PER_EPOCH", 64)


def auvdiag(*words):
    result = CliRunner().invoke(cli, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def lesson_for(folder, **choices):
    dataset = list_dataset(folder, ReadOptions())
    loaded = signals.load_signals(dataset)
    card = recipe.blank_card(dataset, loaded, choices.get("axes"), "test")
    return recipe.plan(card, signals.conform(loaded, card, dataset), Recipe(**choices))


def test_a_rig_is_learnt_at_its_own_rate_and_scored_through_the_engine(rig, tmp_path):
    folder = rig(axes=2, rates=(8_000, 16_000))
    auvdiag("train", folder, "--out", tmp_path / "rig.onnx")
    card = load_model(tmp_path / "rig.onnx").card
    assert (card.rate_hz, card.channels, card.labels) == (8_000, ("x", "y"), ("normal", "worn"))
    assert card.stopped_rms_g == pytest.approx(0.5 * np.hypot(0.5**0.5, 0.3) / 3, rel=0.1)

    printed = auvdiag("evaluate", folder, "--model", tmp_path / "rig.onnx", "--json")
    clean = json.loads(printed)["tables"]["noise"]["rows"]["clean"]["rig"]
    assert (clean["count"], clean["total"]) == (16, 16)


def test_the_papers_experiments_give_their_tables_and_plots(rig, tmp_path, monkeypatch):
    monkeypatch.setattr(evaluation, "PAPER", (PROPOSED,))
    options = ("--group-by", "day", "--hold-out", "day1", "--epochs", 2, "--repeats", 1)
    auvdiag("evaluate", rig(), "--paper", *options, "--out", tmp_path / "out")
    results = json.loads((tmp_path / "out" / "results.json").read_text())
    assert list(results["tables"]["noise"]["rows"]["-4 dB"]) == [PROPOSED, "default", "rms"]
    assert results["tables"]["quality"]["rows"]["AUC"]["default"] == 1
    assert len(results["details"]["learning"][PROPOSED]["val_accuracy"]) == 2
    plots = {path.stem for path in (tmp_path / "out").glob("*.png")}
    assert plots == {"noise", "confusion", "tsne", "calibration", "learning"}


@pytest.mark.parametrize(
    ("arch", "parameters"), list(zip(PAPER, (65_728, 52_736, 45_376, 42_560), strict=True))
)
def test_the_papers_networks_have_the_documented_sizes(arch, parameters):
    import keras

    frame = keras.Input((2048, 3))
    assert keras.Model(frame, architecture(arch).body(frame)).count_params() == parameters


def test_a_faster_recording_keeps_its_pitch_when_resampled(rig):
    for signal in lesson_for(rig(rates=(8_000, 20_000))).signals:
        spectrum = abs(np.fft.rfft(signal.values[0]))
        assert spectrum.argmax() * 8_000 / signal.values.shape[1] == pytest.approx(
            200 * 3**signal.label, abs=2
        )


def test_no_training_frame_spans_a_lost_sample(rig):
    folder = rig(count=1, seconds=1)
    values, rate = soundfile.read(folder / "worn" / "0.wav")
    values[3_000] = np.nan
    soundfile.write(folder / "worn" / "0.wav", values, rate, "FLOAT")
    assert [signal.values.shape[1] for signal in lesson_for(folder).signals] == [8_000, 3_000, 4_999]


@pytest.mark.parametrize(
    ("values", "cause"),
    [(np.ones(100), "no unbroken run of 2048"), (np.ones(5_000), "flat"), (np.full(5_000, 1e9), "its scale")],
)
def test_a_useless_recording_is_refused_by_name(rig, values, cause):
    folder = rig(count=1)
    soundfile.write(folder / "worn" / "0.wav", values, 8_000, "FLOAT")
    with pytest.raises(AuvdiagError, match=f"worn/0.wav: .*{cause}"):
        lesson_for(folder)


def test_a_clipped_part_is_left_out_with_a_note(rig, capsys):
    folder = rig(count=1, seconds=2)
    values, rate = soundfile.read(folder / "worn" / "0.wav")
    values[7_168:9_216] = np.sign(values[7_168:9_216]) * 9
    soundfile.write(folder / "worn" / "0.wav", values, rate, "FLOAT")
    assert [signal.values.shape[1] for signal in lesson_for(folder).signals] == [16_000, 7_168, 6_144]
    assert "worn/0.wav: clipped signal on axis x" in capsys.readouterr().err


def test_too_much_data_is_refused(rig, monkeypatch):
    monkeypatch.setattr(signals, "MAX_SAMPLES", 10_000)
    with pytest.raises(AuvdiagError, match=r"normal/1\.wav: the data passes 10,000 samples"):
        lesson_for(rig())


@pytest.mark.parametrize(("choices", "cause"), [({"axes": 2}, "fewer axes"), ({"arch": "gru"}, "wdcnn")])
def test_an_impossible_recipe_is_refused(rig, choices, cause):
    with pytest.raises(AuvdiagError, match=cause):
        lesson_for(rig(), **choices)
