import math

import numpy as np
import pytest

from auvdiag.engine import offline
from auvdiag.events import NavSample, Tick
from auvdiag.messages import Diagnosis
from auvdiag.report import history as history_module
from auvdiag.report.history import History, Key


def history_of(events):
    history = History()
    for event in events:
        history.add(event.at, event, [])
    history.flush()
    return history


def diagnosed(diagnoses):
    history = History()
    for at, diagnosis in enumerate(diagnoses):
        history.add(at, Tick(at), [("fault.nav", diagnosis)])
    history.flush()
    return history


def sample(seq, delay_s=0, **values):
    return NavSample(values=values, t=seq / 20, seq=seq, at=seq / 20 + delay_s)


def gaps(history, channel):
    return history.series[Key("signal", channel)].gaps.round(3).tolist()


@pytest.mark.parametrize("batch", [150, 4096])
def test_lost_readings_are_gaps_but_a_slow_channel_has_none(monkeypatch, batch):
    monkeypatch.setattr(history_module, "BATCH", batch)
    both = (sample(seq, roll=seq % 7, voltage=None if seq % 10 else 15.0) for seq in range(600))
    history = history_of(each for each in both if each.seq not in (301, 302, 303))
    assert (gaps(history, "roll"), gaps(history, "voltage")) == ([[15, 15.2]], [])


@pytest.mark.parametrize("fast", [range(400), range(400, 800)])
def test_a_change_of_rate_is_no_gap(fast):
    samples = (sample(seq, roll=1.0) for seq in range(800) if seq in fast or seq % 10 == 9)
    assert gaps(history_of(samples), "roll") == []


def test_a_stall_is_a_gap_though_the_senders_clock_runs_on_unbroken_and_a_late_packet_is_none():
    delays = [0] * 50 + [0.045] + [0] * 49 + [5.9] * 100
    samples = (sample(seq, delay_s, roll=1.0) for seq, delay_s in enumerate(delays))
    assert gaps(history_of(samples), "roll") == [[4.95, 10.9]]


def test_many_channels_share_the_budget_and_keep_their_spikes():
    values = ({f"c{number}": 99.0 * (seq == 1234) for number in range(10)} for seq in range(5000))
    history = history_of(sample(seq, **each) for seq, each in enumerate(values))
    history.thin(6000)
    assert sum(len(series.t) for series in history.series.values()) <= 6040
    assert {series.t[series.values.argmax()] for series in history.series.values()} == {1234 / 20}


def test_readings_that_are_no_numbers_are_not_drawn():
    values = [1.0, math.nan, math.inf, None, 1e300]
    history = history_of(sample(seq, x=value) for seq, value in enumerate(values))
    assert np.isfinite(history.series[Key("signal", "x")].values.astype(np.float32)).tolist() == [True, True]


@pytest.mark.parametrize("batch", [2, 1000])
def test_probabilities_break_where_the_model_gave_none(monkeypatch, batch):
    monkeypatch.setattr(history_module, "BATCH", batch)
    known = Diagnosis(state="ok", label="normal", probabilities={"normal": 1.0}, risk=0.0, model="m")
    history = diagnosed([known, known, Diagnosis(state="unknown", model="m"), known])
    assert history.series[Key("probability", "nav", "normal")].gaps.tolist() == [[1, 3]]
    assert [span.kind for span in history.states["nav"].spans] == ["ok", "unknown", "ok"]


def test_the_reason_for_unknown_follows_the_diagnosis():
    reasons = ["disarmed", "disarmed", "missing depth"]
    history = diagnosed(Diagnosis(state="unknown", reason=reason, model="m") for reason in reasons)
    assert [(span.t, span.detail) for span in history.states["nav"].spans] == [
        (0, "disarmed"),
        (2, "missing depth"),
    ]


@pytest.mark.parametrize("size", [8, 1024])
def test_vibration_is_measured_in_g_without_gravity_whatever_the_packets(size):
    signal = np.array([np.sin(np.arange(8192) * np.pi / 32) * 2, np.ones(8192)], np.float32)
    history = history_of(offline.packets(signal, 12_800, size))
    assert history.series[Key("rms", "thruster")].values == pytest.approx([2**0.5] * 8)
    assert history.series[Key("peak", "thruster")].values == pytest.approx([2] * 8)
