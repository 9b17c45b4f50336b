"""Format 3 of the alarm state, from the simulated six-thruster frame. The files are never regenerated."""

from pathlib import Path

import pytest

from auvdiag.daemon.alarm_store import AlarmStore
from auvdiag.engine import snapshot

V3 = Path(__file__).with_name("v3")


@pytest.mark.parametrize(
    "load",
    [AlarmStore(V3).load, lambda: snapshot.load((V3 / "snapshot.msgpack").read_bytes()).state.alarms],
    ids=["state folder", "snapshot"],
)
def test_the_alarms_the_dive_and_the_wiring_are_read(load):
    state = load()
    parts = {alarm.label: alarm.holds for alarm in state.every().values() if alarm.source == "parts"}
    assert parts == {"no_thrust": True, "depth_sensor_bias": False}
    assert state.dive.parts == ("thruster2",)
    assert state.dive.figures["buoyancy"] == pytest.approx((0.0067, 0.0126), abs=1e-4)
    assert state.wiring[1].directions["pwm3"] == -1


def test_an_alarm_of_an_earlier_format_holds():
    assert AlarmStore(V3.with_name("v2")).load().standing["hull-1"].holds
