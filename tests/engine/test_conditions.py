"""An alarm is a condition: none hides another, and only seeing the thing work clears it."""

import math

import msgspec
import pytest

from auvdiag.engine.alarms.state import AlarmState
from auvdiag.engine.core import Engine, EngineState
from auvdiag.events import NavSample, Utc
from auvdiag.messages import AlarmChange, Published
from auvdiag.models.model import Prediction
from auvdiag.settings import Navigation, Sensors
from rig import Puppet, Rig, swimming


def wobbling(name, level):
    return lambda t: {name: level + math.sin(41 * t)}


def restarted(rig):
    """The daemon starts again, with nothing but its stored alarms."""
    alarms = msgspec.json.decode(msgspec.json.encode(rig.engine.state.alarms), type=AlarmState)
    rig.engine, rig.messages = Engine(rig.engine.setup, EngineState(rig.now, alarms)), []
    return rig


@pytest.mark.parametrize("current", [None, 9e9])
def test_a_failed_current_sensor_does_not_hide_a_low_battery(current):
    rig = Rig(sensors=Sensors(low_voltage=11.0)).run(5, wobbling("current", 9), voltage=12.0)
    rig.run(10, current=current, voltage=12.0).run(10, current=current, voltage=10.0)
    assert [alarm.severity for alarm in rig.on("status")[-1].alarms] == ["critical", "warning"]
    assert rig.raised[-1] == ("sensor.battery", "low_battery")


def test_a_range_on_the_voltage_does_not_hide_a_low_battery():
    rig = Rig(sensors=Sensors(low_voltage=11.0, range={"voltage": (10.5, 17)})).run(5, voltage=12.0)
    assert ("sensor.battery", "low_battery") in rig.run(10, voltage=10.0).raised


def test_more_of_a_sensor_failing_after_an_acknowledgement_is_a_new_alarm():
    rig = Rig().run(10, wobbling("yaw", 90)).run(10, yaw=90.0)
    rig.control("ack", "sensor.imu-1")
    rig.run(10, yaw=90.0, roll=1.0, roll_rate=2.0, accel_z=-9.0)
    first, second = rig.on("status")[-1].alarms
    assert (first.channels, first.acknowledged) == (("yaw",), True)
    assert (set(second.channels), second.acknowledged) == ({"roll", "roll_rate", "accel_z"}, False)


def test_losing_depth_after_an_acknowledged_stale_voltage_is_a_new_alarm():
    rig = Rig().run(5, voltage=12.0).run(10)
    rig.control("ack", "sensor.battery-1")
    assert rig.run(10, depth=None, pressure=None).raised == [
        ("sensor.battery", "stale"),
        ("sensor.depth", "stale"),
    ]


def test_a_channel_that_recovers_and_fails_again_is_news_while_its_neighbour_stays_dead():
    rig = Rig().run(5).run(10, roll=None, accel_z=None).run(10, accel_z=None)
    assert rig.run(10, roll=None, accel_z=None).raised == [("sensor.imu", "stale")] * 2


class Baseline(Puppet):
    def __init__(self):
        super().__init__(
            labels=("normal", "anomaly"), role="baseline", costs=(), channels=("current", "roll")
        )
        self.blame = None

    def predict(self, view):
        return Prediction([0.0, 1.0], blame=self.blame) if self.blame else Prediction([1.0, 0.0])


def test_an_anomaly_in_another_sensor_is_a_new_alarm_and_none_is_critical():
    rig = Rig(Baseline()).run(5, wobbling("current", 9))
    for blame in ([9.0, 0.1], None, [0.1, 9.0], [9.0, 0.1]):
        rig.model.blame = blame
        rig.run(5, wobbling("current", 9))
    assert [(each.event, each.channels, each.severity) for each in rig.on("alarm")] == [
        ("raised", ("current",), "warning"),
        ("raised", ("roll",), "warning"),
        ("raised", ("current",), "warning"),
    ]
    assert "probability" not in rig.on("alarm")[0].text


def test_a_named_fault_explains_the_anomaly_that_it_causes():
    def capsized(t):
        return wobbling("current", 9)(t) | wobbling("roll", 170)(t)

    rig = Rig(Baseline()).run(5, capsized)
    rig.model.blame = [0.1, 9.0]
    assert rig.run(10, capsized).raised == [("vehicle", "capsized")]


@pytest.mark.parametrize(
    "fault", [{"roll": 1.0}, {"roll": None}, {"roll": 9e9}, {"depth": 5.0}, {"depth": None, "pressure": None}]
)
def test_a_restart_clears_no_sensor_alarm_until_the_sensor_works(fault):
    rig = Rig(navigation=Navigation()).run(10).run(10, **fault)
    assert len(rig.standing) == 1
    assert restarted(rig).run(90, **fault).changes == []
    assert rig.run(15).standing == {}


def test_a_restart_clears_no_alarm_of_format_1_either():
    text = "stale on sensor.depth since t=9.9 s: depth has stopped arriving. Check the sensor's cable."
    alarm = {"id": "sensor.depth-1", "source": "sensor.depth", "label": "stale", "severity": "warning"}
    stored = {"standing": {"sensor.depth": alarm | {"risk": None, "text": text, "advice": ""}}}
    rig = Rig(navigation=Navigation())
    rig.engine = Engine(rig.engine.setup, EngineState(0.0, msgspec.convert(stored, AlarmState)))
    assert rig.run(60, depth=None).standing == {"sensor.depth": "stale"}
    assert rig.run(5).standing == {}


def test_a_depth_that_steps_is_one_alarm_after_which_diagnosis_resumes():
    rig = Rig().run(10).run(30, lambda t: {"depth": swimming(t)["depth"] - 1.2})
    assert (rig.changes, rig.last.state) == ([("raised", "sensor.depth", "disagreement")], "ok")


def test_an_alarm_is_dated_in_utc_where_the_data_knows_it_and_else_from_the_first_sample():
    def failed(rig):
        for seq in range(400):
            values = swimming(seq / 20) | ({"roll": None} if seq > 200 else {})
            rig.handle(NavSample(values=values, t=7000 + seq / 20, seq=seq, at=5 + seq / 20))
        return rig.on("alarm")[0].text

    dated = Rig()
    dated.handle(Utc(5.0, 1_800_000_000.5))
    assert failed(Rig()).startswith("IMU: stale, since 10.0 s into the dive: roll has stopped arriving.")
    assert failed(dated).startswith("IMU: stale, since 08:00:10 UTC: ")


def test_an_alarm_message_has_the_keys_of_every_message():
    assert set(Published.__struct_fields__) <= set(AlarmChange.__struct_fields__)
