"""Format 2 of recordings, alarm state and profiles, from the simulators. The files are never regenerated."""

from pathlib import Path

import pytest

from auvdiag import recordings
from auvdiag.daemon.alarm_store import AlarmStore
from auvdiag.recordings import ReadOptions
from auvdiag.recordings.flight.layout import EVENT_TOPICS
from bags import imu, write
from flying import replay

V2 = Path(__file__).with_name("v2")
(RECORDING,) = V2.glob("*.nav.mcap")


def test_every_kind_of_event_is_read():
    events = list(recordings.read(RECORDING))
    assert set(map(type, events)) == set(EVENT_TOPICS)
    assert sum(hasattr(each, "values") for each in events) == 100


def test_the_alarm_that_stood_when_the_recording_began_still_stands_and_is_acknowledged():
    records = replay(RECORDING)[0]
    first = next(each for each in records if each["topic"] == "status")
    assert [(each["id"], each["label"], each["part"]) for each in first["alarms"]] == [
        ("hull-1", "leak", "hull")
    ]
    assert ("hull-1", "acknowledged") in [(each.get("id"), each.get("event")) for each in records]


def test_stored_alarms_still_stand():
    store = AlarmStore(V2)
    leak = store.load().standing["hull-1"]
    assert (leak.label, leak.severity, leak.acknowledged, store.damaged) == ("leak", "critical", True, [])


def test_a_tables_profile_still_reads(tmp_path):
    (tmp_path / "log.csv").write_text("Time,Z,Fin,State,qw,qx,qy,qz\n500,-150,4,Survey,0.8,0,0,0.6\n")
    report, sample = recordings.read(tmp_path / "log.csv", ReadOptions(profile=V2 / "table-profile.toml"))
    assert (report.mode, sample.t) == ("SURVEY", 0.5)
    assert sample.values == pytest.approx(
        {"depth": 1.5, "rudder": 4, "roll": 0, "pitch": 0, "yaw": 73.74}, abs=0.01
    )


def test_a_bags_profile_still_reads(tmp_path):
    own = "team_msgs/msg/Own", {"depth_cm": 250, "fin": [5, -7], "state": "SURVEY"}
    path = write(tmp_path / "dive", "mcap", [(0, "/nav", own), (0, "/imu", imu(roll=10))])
    (sample,) = recordings.samples(path, ReadOptions(profile=V2 / "ros-profile.toml"))
    expected = {"depth": 2.5, "rudder_command": -7, "roll": 10, "accel_x": 0}
    assert {name: sample.values[name] for name in expected} == pytest.approx(expected)
