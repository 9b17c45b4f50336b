import math
import random

import pytest

from auvdiag import recordings
from auvdiag.channels import describe
from auvdiag.engine import offline
from auvdiag.engine.setup import Setup
from auvdiag.events import NavSample
from auvdiag.models.model import load_model
from auvdiag.settings import Navigation, Sensors, Settings
from auvdiag.simulator.quadrotor import dive
from rig import Puppet, Rig, swimming


def still_water(t):
    return {
        "depth": 5.0,
        "pressure": 1508.0,
        "roll": 0.1 * math.sin(t),
        "roll_rate": 0.1 * math.cos(t),
        "accel_z": -9.8 + 0.01 * math.sin(9 * t),
    }


def test_a_steady_depth_in_still_water_is_no_alarm():
    rig = Rig().run(1, change=lambda t: still_water(t) | {"depth": 5 + t / 100}).run(30, change=still_water)
    assert (rig.changes, rig.last.state) == ([], "ok")


def test_a_depth_frozen_in_motion_is_one_alarm_that_clears_on_recovery():
    rig = Rig().run(12.5).run(10, depth=5.0)
    assert (rig.raised, rig.standing) == ([("sensor.depth", rig.changes[0][2])], {"sensor.depth": "frozen"})
    assert rig.last.state == "unknown"
    assert (rig.run(15).standing, rig.last.state) == ({}, "ok")


@pytest.mark.parametrize(("reading", "label"), [(1.0, "frozen"), (None, "stale"), (9e9, "out_of_range")])
def test_a_dead_imu_is_one_sensor_alarm_and_no_vehicle_fault(reading, label):
    dead = dict.fromkeys(("roll", "roll_rate", "accel_z"), reading)
    rig = Rig().run(10).run(1, **dead)
    rig.model.say(severe=1)
    assert (rig.run(20, **dead).raised, rig.last.state) == ([("sensor.imu", label)], "unknown")


@pytest.mark.parametrize("reading", ["hold", 0.0, None])
@pytest.mark.parametrize("sensor", ["depth", "imu"])
def test_a_sensor_dying_under_a_real_model_is_one_alarm(sensor, reading):
    samples = list(dive(45, seed=11))
    held = {name: value for name, value in samples[400].values.items() if describe(name).sensor == sensor}
    for sample in samples[400:]:
        sample.values |= held if reading == "hold" else dict.fromkeys(held, reading)
    alarms = [body for topic, body in offline.diagnose(samples, load_model("sim-nav")) if topic == "alarm"]
    assert {alarm.id for alarm in alarms} == {f"sensor.{sensor}-1"}


def test_repeated_spikes_are_a_sensor_alarm():
    rig = Rig().run(20, change=lambda t: {"pressure": 9000.0} if round(t * 20) % 60 == 59 else {})
    assert (rig.raised, rig.last.state) == ([("sensor.depth", "spiking")], "ok")
    assert rig.run(40).standing == {}


def test_depth_drifting_from_pressure_is_an_alarm():
    rig = Rig().run(40, change=lambda t: {"depth": 5 + math.sin(t / 2) + t / 20})
    assert rig.raised == [("sensor.depth", "disagreement")]


def test_starting_at_twenty_metres_is_no_alarm():
    def rising(t):
        return {"depth": 20 - t / 2, "pressure": 990 + 100.5 * (20 - t / 2)}

    assert Rig().run(40, change=rising).changes == []


def test_deck_handling_splash_down_arming_and_first_thrust_are_no_alarm():
    rig = Rig(sensors=Sensors(pwm_stopped=1500.0))
    rig.run(30, depth=0.0, pressure=1013.0, armed=False, pwm1=1500.0)
    rig.run(0.2, depth=0.6, pressure=1070.0, accel_z=25.0, armed=False, pwm1=1500.0)
    rig.run(10, depth=0.15, pressure=1028.0, armed=False, pwm1=1500.0)
    rig.run(10, depth=0.15, pressure=1028.0, armed=True, pwm1=1500.0)
    start = rig.now
    rig.run(
        10,
        lambda t: {"depth": 0.15 + (t - start) / 3, "pressure": 1028 + 33 * (t - start)},
        armed=True,
        pwm1=1700.0,
    )
    assert rig.changes == []


def test_a_channel_that_is_always_zero_is_unavailable_not_broken():
    rig = Rig().run(30, pitch=0.0, pressure=0.0)
    assert (rig.changes, rig.on("status")[-1].channels["pitch"].state) == ([], "unavailable")


def test_an_expected_channel_that_never_comes_is_an_alarm():
    rig = Rig(sensors=Sensors(expect=("voltage",)))
    assert (rig.run(14).changes, rig.run(2).raised) == ([], [("sensor.battery", "never_seen")])
    assert rig.run(5, voltage=12.0).standing == {}


def test_a_silent_input_is_one_alarm_after_its_grace():
    assert (Rig().wait(14).changes, Rig().wait(16).raised) == ([], [("input.nav", "never_seen")])
    rig = Rig().run(5).wait(8)
    assert rig.run(10).raised == [("input.nav", "stale")]
    assert rig.standing == {}


def test_lasting_heavy_loss_is_one_advisory():
    chance = random.Random(2)
    rig = Rig().run(600, keep=lambda _: chance.random() > 0.4)
    assert rig.changes == []
    assert rig.run(30, keep=lambda _: chance.random() > 0.7).raised == [("sensor.link", "lossy")]


def test_a_channel_that_slows_down_is_an_advisory():
    rig = Rig().run(10).run(20, change=lambda t: {"pressure": None} if round(t * 20) % 10 else {})
    assert rig.raised == [("sensor.link", "slow")]


def test_configured_rates_and_ranges_apply():
    assert Rig(sensors=Sensors(min_rate_hz={"roll": 50.0})).run(10).raised == [("sensor.link", "slow")]
    assert Rig(sensors=Sensors(range={"depth": (0, 3)})).run(5).raised == [("sensor.depth", "out_of_range")]


def test_a_low_battery_alarms_only_against_a_limit_and_not_for_a_dip():
    def limited():
        return Rig(sensors=Sensors(low_voltage=11.0))

    assert Rig().run(20, voltage=9.0).changes == []
    rig = limited().run(5, voltage=12.0).run(2, voltage=10.0).run(5, voltage=12.0)
    assert rig.changes == []
    assert rig.run(7, voltage=10.5).run(10, voltage=11.2).standing == {"sensor.battery": "low_battery"}


def test_the_checks_need_no_model():
    rig = Rig(navigation=Navigation()).run(10).run(10, roll=1.0)
    assert (rig.raised, rig.on("fault.nav")) == ([("sensor.imu", "frozen")], [])


def test_no_real_haizhe_dive_raises_a_sensor_alarm(data):
    for path in recordings.find(data / "haizhe"):
        for _, messages in offline.run(recordings.read(path), Setup(Settings(), {})):
            assert "alarm" not in dict(messages), path


def test_ardusub_logs_are_unknown_to_haizhe(data):
    for path in recordings.find(data / "ardusub"):
        for topic, body in offline.diagnose(recordings.samples(path), load_model("haizhe")):
            assert topic != "fault.nav" or body.state not in ("ok", "fault")


def test_a_heading_that_rests_on_the_wrap_is_no_motion():
    rig = Rig().run(40, change=lambda t: still_water(t) | {"yaw": math.sin(5 * t) / 5 % 360})
    assert rig.changes == []


def test_an_imu_stuck_from_power_on_is_an_alarm():
    assert Rig().run(20, roll=1.0, roll_rate=0.0, accel_z=-9.8).raised == [("sensor.imu", "frozen")]


def drifted(t):
    return {"depth": 5 + math.sin(t / 2) + min(t / 4, 3)}


@pytest.mark.parametrize(
    "fault", [drifted, lambda t: {"roll": 1.0 if t > 5 else t}, lambda t: {"roll": None if t > 5 else t}]
)
def test_a_senders_restart_or_a_gap_clears_no_sensor_alarm(fault):
    rig = Rig().run(20, fault)
    before = rig.changes
    rig.wait(3).run(10, fault)
    for seq in range(400):
        t = rig.now + seq / 20
        rig.handle(NavSample(values=swimming(t) | fault(t), t=seq / 20, seq=seq, at=t))
    assert rig.changes == before != []


def test_drift_from_before_the_daemon_started_stands_until_acknowledged():
    rig = Rig()
    rig.engine.alarms.standing.update(Rig().run(20, drifted).engine.alarms.standing)
    assert rig.run(60).standing == {"sensor.depth": "disagreement"}
    rig.control("ack", "sensor.depth-1")
    assert rig.run(1).standing == {}


def test_heavy_jitter_is_not_loss():
    rig, chance = Rig(), random.Random(1)
    for seq in range(1200):
        t = seq / 20 + chance.uniform(-0.024, 0.024)
        rig.handle(NavSample(values=swimming(t), t=t, seq=seq, at=seq / 20))
    assert rig.changes == []


@pytest.mark.parametrize("jolt", [{"accel_z": 150.0, "roll_rate": 1500.0}, {"accel_x": 19.0}])
def test_one_jolt_is_no_damaged_propeller(jolt):
    samples = list(dive(30, seed=11))
    samples[400].values |= jolt
    messages = dict(offline.diagnose(samples, load_model("sim-nav")))
    assert (messages.get("alarm"), messages["fault.nav"].state) == (None, "ok")


def test_a_model_that_needs_a_channel_that_is_always_zero_says_unknown():
    rig = Rig().run(10, roll=0.0)
    assert (rig.last.reason, rig.changes) == ("the model needs roll, which is always zero", [])


def test_sensors_that_stop_together_are_one_alarm():
    rig = Rig().run(5, voltage=12.0).run(10, voltage=12.0, **dict.fromkeys(swimming(0)))
    assert rig.raised == [("sensor.link", "stale")]


def test_depth_that_is_too_slow_for_a_model_is_unknown_and_no_fault():
    samples = list(dive(30, seed=11))
    for sample in samples:
        if sample.seq % 4:
            del sample.values["depth"]
    messages = dict(offline.diagnose(samples, load_model("sim-nav")))
    assert messages["alarm"].id == "watch.nav-1"
    assert "depth arrives too slowly" in messages["fault.nav"].reason


@pytest.mark.parametrize("name", ["roll", "roll_rate", "accel_z"])
def test_one_imu_channel_stuck_since_start_up_is_an_alarm(name):
    (alarm,) = Rig().run(20, **{name: 1.25}).on("alarm")
    assert (alarm.label, alarm.channels) == ("frozen", (name,))


@pytest.mark.parametrize("name", ["dvl_speed", "current"])
def test_a_frozen_channel_of_any_name_is_an_alarm(name):
    noise = random.Random(0)
    rig = Rig().run(10, lambda t: {name: round(3 + noise.gauss(0, 0.2), 3)})
    (alarm,) = rig.run(10, **{name: 3.01}).on("alarm")
    assert (alarm.label, alarm.channels) == ("frozen", (name,))


def test_a_setting_a_command_and_an_actuator_at_rest_are_not_frozen():
    def steering(t):
        fin = 20 * math.sin(t) if t < 20 else 4.0
        return {"lights": 50.0 + 10 * (t > 5), "fin_command": fin, "fin": fin, "rudder": min(t, 8)}

    assert Rig().run(90, steering).changes == []


def test_rounded_readings_may_rest_while_the_rest_moves():
    def rounded(t):
        return {"depth": round(5 + min(t, 10) / 10, 1), "pressure": None, "yaw": float(round(min(t, 10)))}

    assert Rig().run(70, rounded).changes == []


def test_a_sender_that_repeats_all_of_its_last_readings_is_an_alarm():
    assert "frozen" in Rig().run(10).run(10, **swimming(10)).standing.values()


def slow_stream(skip=(), dead_after=math.inf):
    rig = Rig(navigation=Navigation())
    for seq in range(100):
        t = seq / 0.3
        if seq not in skip:
            values = swimming(t / 7) | ({"depth": None, "pressure": None} if seq > dead_after else {})
            rig.handle(NavSample(values=values, t=t, seq=seq, at=t))
    return rig


def test_limits_follow_a_slow_streams_own_rate():
    rig = slow_stream(skip={50})
    assert rig.changes == []
    assert "stale" not in {status.streams["nav"].state for status in rig.on("status")[4:]}
    assert slow_stream(dead_after=50).standing == {"sensor.depth": "stale"}
    assert [event for event, *_ in slow_stream(skip=range(40, 60)).changes] == ["raised", "cleared"]


def test_extra_heartbeats_on_arming_make_nothing_slow():
    beats = {*range(0, 2000, 20), 201, 203, 205, 207, 209}
    assert Rig().run(90, lambda t: {"armed": t > 10} if round(t * 20) in beats else {}).changes == []


@pytest.mark.parametrize("pressure", [1013.0, None])
def test_a_depth_sensor_that_dies_at_its_surface_value_is_an_alarm(pressure):
    rig = Rig(navigation=Navigation()).run(15, **({} if pressure else {"pressure": None}))
    assert ("sensor.depth", "frozen") in rig.run(25, depth=0.0, pressure=pressure).raised


@pytest.mark.parametrize("held", [0.0, 0.5])
def test_a_rounded_channel_that_never_rested_is_frozen_when_it_does(held):
    noise = random.Random(0)
    rig = Rig().run(20, lambda t: {"dvl": round(0.5 + noise.gauss(0, 0.01), 2)})
    assert rig.run(25, dvl=held).raised == [("sensor.dvl", "frozen")]


def test_an_expected_sensor_that_only_reads_zero_is_an_alarm():
    rig = Rig(navigation=Navigation(), sensors=Sensors(expect=("pitch",))).run(20, pitch=0.0)
    assert rig.raised == [("sensor.imu", "never_seen")]


def test_slow_channels_on_a_link_that_loses_forty_percent_are_neither_stale_nor_lossy():
    rig, chance = Rig(navigation=Navigation()), random.Random(4)
    for step in range(18_000):
        values = {"roll": math.sin(step)} | ({"armed": True} if step % 10 == 0 else {})
        values |= {"hull_temperature": 25.0} if step % 5 == 0 else {}
        if chance.random() > 0.4:
            rig.handle(NavSample(values=values, t=step / 10, at=step / 10))
    assert rig.changes == []


def test_a_level_axis_of_a_live_accelerometer_may_read_zero_for_a_while():
    rig = Rig(Puppet(channels=("depth", "accel_x"))).run(30, accel_x=0.0)
    assert (rig.last.state, rig.changes) == ("ok", [])
    assert rig.run(110, accel_x=0.0).raised == [("watch.nav", "blind")]
