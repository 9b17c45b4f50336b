import math

import numpy as np
import pytest

from auvdiag.engine import offline
from auvdiag.engine.setup import Setup
from auvdiag.events import NavSample, Tick
from auvdiag.messages import Alarm, Diagnosis, Status
from auvdiag.report import Chart
from auvdiag.report import chart as chart_module
from auvdiag.report.chart import Key
from auvdiag.settings import Settings


def charted(events):
    chart = Chart()
    for event, messages in offline.run(events, Setup(Settings(), {})):
        chart.add(event, messages)
    chart.flush()
    return chart


def sample(seq, **values):
    return NavSample(values=values, t=seq / 20, seq=seq, at=500 + seq / 20)


def test_lost_readings_are_gaps_but_a_slow_channel_has_none():
    both = (sample(seq, roll=seq % 7, voltage=None if seq % 10 else 15.0) for seq in range(600))
    chart = charted(each for each in both if each.seq not in (301, 302, 303))
    roll = chart.series[Key("signal", "roll")]
    assert roll.t[roll.gap > 0] == pytest.approx([15.2])
    assert roll.gap.max() == pytest.approx(0.2)
    assert not chart.series[Key("signal", "voltage")].gap.any()


def test_a_channel_that_speeds_up_had_no_gaps_while_it_was_slow():
    chart = charted(sample(seq, roll=seq % 7 if seq > 400 or seq % 10 == 0 else None) for seq in range(800))
    assert not chart.series[Key("signal", "roll")].gap.any()


def test_many_channels_share_the_budget_and_keep_their_spikes(monkeypatch):
    monkeypatch.setattr(chart_module, "PAGE_POINTS", 3000)
    chart = charted(
        sample(seq, **{f"c{number}": 99.0 * (seq == 1234) for number in range(10)}) for seq in range(5000)
    )
    assert sum(len(series.t) for series in chart.series.values()) <= 3000
    assert {series.high.max() for series in chart.series.values()} == {99.0}


def test_readings_that_are_no_numbers_are_not_drawn():
    chart = charted(sample(seq, x=value) for seq, value in enumerate([1.0, math.nan, math.inf, None, 1e300]))
    assert np.isfinite(chart.series[Key("signal", "x")].high.astype(np.float32)).tolist() == [True, True]


@pytest.mark.parametrize("batch", [2, 1000])
def test_probabilities_break_where_the_model_gave_none(monkeypatch, batch):
    monkeypatch.setattr(chart_module, "BATCH", batch)
    known = Diagnosis(state="ok", label="normal", probabilities={"normal": 1.0}, risk=0.0, model="m")
    chart = Chart()
    for at, diagnosis in enumerate([known, known, Diagnosis(state="unknown", model="m"), known]):
        chart.add(Tick(at), [("fault.nav", diagnosis)])
    chart.flush()
    assert chart.series[Key("probability", "nav", "normal")].gap.tolist() == [0, 0, 2]
    assert [spell.kind for spell in chart.states["nav"].spells] == ["ok", "unknown", "ok"]


@pytest.mark.parametrize("size", [8, 1024])
def test_vibration_is_measured_in_g_without_gravity_whatever_the_packets(size):
    signal = np.array([np.sin(np.arange(8192) * np.pi / 32) * 2, np.ones(8192)], np.float32)
    chart = charted(offline.packets(signal, 12_800, size))
    assert chart.series[Key("rms", "thruster")].high == pytest.approx([2**0.5] * 8)
    assert chart.series[Key("peak", "thruster")].high == pytest.approx([2] * 8)


def test_an_alarm_from_before_the_recording_is_shown():
    alarm = Alarm(
        id="nav-1", source="nav", label="leak", severity="critical", risk=1.0, text="leak", advice=""
    )
    chart = Chart()
    chart.add(Tick(9.0), [("status", Status(streams={}, inputs={}, channels={}, alarms=[alarm]))])
    assert chart.alarms["nav"].spells == [(0.0, "critical", "leak", "leak")]
