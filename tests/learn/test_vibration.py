import numpy as np
import pytest
from msgspec.structs import replace

from auvdiag.engine import offline
from auvdiag.errors import AuvdiagError
from auvdiag.learn.anomaly.vibration import learn_vibration
from auvdiag.learn.stopped import stopped_rms_g
from auvdiag.simulator.thruster import FAULTS, spin


@pytest.fixture(scope="module")
def model():
    return learn_vibration([list(spin(1, seed=seed)) for seed in range(16)])


def said(packets, model, prefix):
    return [body for topic, body in offline.diagnose(packets, model) if topic.startswith(prefix)]


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_alarms_only_once_it_has_begun(model, fault):
    first = said(spin(6, seed=40, fault=fault, fault_at_s=3, severity=1), model, "alarm")[0]
    assert first.label == "anomaly"
    assert first.t > 3


def test_the_axis_at_fault_is_named(model):
    signal = np.hstack([each.counts() * each.scale for each in spin(1, seed=40)])
    signal[2] += 3 * np.sin(np.arange(signal.shape[1]) / 4)
    assert said(offline.packets(signal, 12_800), model, "fault.")[-1].reason == "mostly z"


def test_a_stopped_thruster_is_unknown(model):
    faint = [replace(each, scale=each.scale / 100) for each in spin(1, seed=40)]
    assert said(faint, model, "fault.")[-1].reason == "the thruster is stopped"


def test_the_model_keeps_the_spectrum_of_the_turning_thruster_for_reports():
    noise = np.random.default_rng(0).normal(0, 0.01, (1, 8 * 12_800))
    turning = noise + 2**0.5 * np.sin(2 * np.pi * 400 * np.arange(noise.size) / 12_800)
    recordings = [list(offline.packets(signal, 12_800)) for signal in (noise, turning, turning)]
    spectrum = learn_vibration(recordings).card.scaling["healthy_spectrum"]
    assert (np.argmax(spectrum) * 12_800 / 2048, max(spectrum)) == (400, pytest.approx(1, abs=0.01))


@pytest.mark.parametrize("rest_s", [10, 60])
def test_time_at_rest_is_not_learnt_however_much_there_is(rest_s):
    rest = offline.packets(np.random.default_rng(0).normal(0, 0.005, (3, rest_s * 12_800)), 12_800)
    model = learn_vibration([rest, *(list(spin(1, seed=seed)) for seed in range(16))])
    assert model.card.origin["seconds"] <= 16
    assert said(rest[:20], model, "fault.")[-1].reason == "the thruster is stopped"
    assert said(spin(2, seed=40), model, "alarm") == []
    assert said(spin(3, seed=40, fault="unbalance", severity=1), model, "alarm")[0].label == "anomaly"


def test_a_knock_does_not_make_steady_running_look_like_rest():
    assert stopped_rms_g([0.3] * 100 + [9.0] * 3 + [0.3] * 100) == pytest.approx(0.1)


def test_one_recording_of_one_axis_will_do():
    model = learn_vibration([list(spin(8, seed=1, axes=1))])
    assert model.card.channels == ("x",)
    assert said(spin(2, seed=1, axes=1), model, "fault.")[-1].state == "ok"


@pytest.mark.parametrize("seconds", [0, 0.05, 2])
def test_too_little_data_is_refused(seconds):
    with pytest.raises(AuvdiagError, match="too little data"):
        learn_vibration([list(spin(seconds, seed=1))])
