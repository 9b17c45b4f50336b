"""Sensors as they are at sea: offset, without a bottom, blocked, loose or realigned."""

import math
import random

import msgspec
import pytest

from auvdiag.channels import wrapped
from auvdiag.daemon import predive
from auvdiag.engine.alarms.state import AlarmState
from auvdiag.engine.core import Engine, EngineState
from auvdiag.events import NavSample
from auvdiag.settings import Limit, Navigation, Sensors
from rig import Puppet, Rig

OFFSETS_A = [-11.0, 0.0, 25.0]


def bare(**settings):
    return Rig(navigation=Navigation(), **{"sensors": Sensors(pwm_stopped=1500.0)} | settings)


def restarted(rig):
    alarms = msgspec.json.decode(msgspec.json.encode(rig.engine.state.alarms), type=AlarmState)
    rig.engine = Engine(rig.engine.setup, EngineState(rig.now, alarms))
    return rig


def no_go(rig):
    results = predive._judge(rig.engine.status(rig.now), rig.engine.setup)
    return [text for verdict, text in results if verdict == predive.NO_GO]


def afloat(t, depth=0.03):
    depth += 0.004 * math.sin(29 * t)
    return {"depth": depth, "pressure": 1013 + 99 * depth}


def drawing(amps):
    return lambda t: afloat(t) | {"current": amps + 0.1 * math.sin(43 * t)}


@pytest.mark.parametrize("offset", OFFSETS_A)
def test_the_resting_current_follows_the_lights_and_neither_thrust_nor_a_glitch(offset):
    rig = bare().run(10, drawing(offset + 1), pwm1=1500.0).run(0.5, drawing(-300), pwm1=1500.0)
    context = rig.run(20, drawing(offset + 8), pwm1=1700.0).engine.state.context
    assert context.load_a(offset + 8) == pytest.approx(7, abs=0.2)
    rig.run(60, drawing(offset + 4), pwm1=1500.0)
    assert context.resting_current_a == pytest.approx(offset + 4, abs=0.2)


@pytest.mark.parametrize("offset", OFFSETS_A)
def test_a_current_is_frozen_under_changing_thrust_and_not_at_rest_whatever_its_offset(offset):
    def pulsing(t):
        return {"pwm1": 1500.0 + 200 * (t % 2 > 1), "current": round(offset + 6 * (t % 2 > 1), 1)}

    rig = bare().run(5, pwm1=1500.0, current=offset + 0.1).run(20, pulsing)
    assert rig.run(30, pwm1=1500.0, current=offset).changes == []
    rig.run(15, lambda t: pulsing(t) | {"current": offset + 3})
    assert rig.raised == [("sensor.battery", "frozen")]


@pytest.mark.parametrize("offset", OFFSETS_A)
def test_a_motor_that_runs_while_disarmed_is_a_warning_and_lights_are_not(offset):
    rig = bare().run(10, drawing(offset), armed=False).run(20, drawing(offset + 5), armed=False)
    rig.run(10, drawing(offset + 30), armed=True, pwm1=1800.0).run(2, drawing(offset + 30), armed=False)
    assert rig.run(10, drawing(offset), armed=False, pwm1=1500.0).changes == []
    (alarm,) = rig.run(60, drawing(offset + 15), armed=False, pwm1=1500.0).on("alarm")
    assert (alarm.label, alarm.severity) == ("runs_disarmed", "warning")
    assert restarted(rig).run(20, drawing(offset + 15), armed=False).standing == {"power": "runs_disarmed"}
    assert rig.run(10, drawing(offset), armed=False).standing == {}


@pytest.mark.parametrize("offset", OFFSETS_A)
@pytest.mark.parametrize("low_s", [4, 60])
def test_a_current_that_comes_back_from_a_charger_or_a_drop_out_is_no_motor(offset, low_s):
    rig = bare().run(2, drawing(offset), armed=True).run(10, drawing(offset), armed=False)
    rig.run(low_s, drawing(offset - 12), armed=False).run(10, drawing(offset), armed=False)
    assert rig.changes == []
    assert rig.engine.state.context.resting_current_a == pytest.approx(offset, abs=0.2)
    assert rig.run(10, drawing(offset + 12), armed=False).raised == [("power", "runs_disarmed")]


def test_a_vehicle_that_starts_on_its_charger_may_be_unplugged():
    rig = bare().run(20, drawing(-12), armed=False).run(20, drawing(0.6), armed=False)
    assert rig.changes == []
    assert rig.run(10, drawing(12), armed=False).raised == [("power", "runs_disarmed")]


def test_the_current_of_motors_that_are_stopping_is_no_rest():
    rig = bare().run(10, drawing(30), armed=True, pwm1=1800.0).run(2, drawing(30), armed=False, pwm1=1500.0)
    rig.run(10, drawing(1), armed=False, pwm1=1500.0).run(10, drawing(16), armed=False, pwm1=1500.0)
    assert rig.raised == [("power", "runs_disarmed")]


def test_a_reset_accepts_a_heavy_payload():
    rig = bare().run(10, drawing(1), armed=False).run(10, drawing(16), armed=False)
    rig.control("ack", "power-1", reset=True)
    assert rig.run(20, drawing(16), armed=False).standing == {}


def locked(t):
    return {"speed": 1.5 + math.sin(31 * t) / 10, "altitude": 4 + math.sin(37 * t) / 10}


NO_BOTTOM = [(None, None), (math.nan, math.nan), (-32.768, -32.768), (0.0, -1.0), (0.0, 0.0), (-9.99, 999.99)]


@pytest.mark.parametrize(("speed", "altitude"), NO_BOTTOM)
def test_a_lost_bottom_is_missing_at_once_and_no_alarm(speed, altitude):
    rig = bare().run(10, locked).run(2.5, speed=speed, altitude=altitude)
    context, tracks = rig.engine.state.context, rig.engine.state.navigation.screen.tracks
    assert (set(context.failed), context.doubted) == ({"speed", "altitude"}, [])
    assert tracks["speed"].value is tracks["altitude"].value is None
    assert no_go(rig.run(60, speed=speed, altitude=altitude)) == []
    assert (rig.run(1, locked).changes, context.failed) == ([], {})


def test_a_bottom_that_comes_and_goes_is_neither_slow_nor_lossy():
    chance = random.Random(0)
    assert bare().run(10, locked).run(60, lambda t: locked(t) if chance.random() < 0.1 else {}).changes == []


@pytest.mark.parametrize("lost", [None, -32.768])
@pytest.mark.parametrize(
    "relying",
    [
        {"sensors": Sensors(expect=("altitude",))},
        {"limit": (Limit(name="low", channel="altitude", below=1),)},
    ],
)
def test_a_lost_bottom_is_an_alarm_where_the_configuration_relies_on_it(relying, lost):
    rig = bare(**relying).run(10, locked).run(10, speed=lost, altitude=lost)
    assert rig.raised == [("sensor.altitude", "stale")]
    assert no_go(rig)
    assert rig.run(5, locked).standing == {}


def test_a_model_that_cannot_do_without_the_bottom_says_so():
    rig = Rig(Puppet(channels=("depth", "speed"))).run(10, locked).run(2)
    assert "lost the bottom" in rig.last.reason
    assert rig.run(15).raised == [("watch.nav", "blind")]


def test_a_glider_whose_depth_has_an_offset_may_switch_sensors_off_afloat():
    rig = bare()
    for step in range(250):
        t, depth = 4.0 * step, 2.8 + max(0, 190 - abs(190 - 2 * step)) + math.sin(step) / 20
        values = {"depth": depth} | ({"roll": math.sin(step)} if step < 190 else {})
        rig.handle(NavSample(values=values, t=t, at=t))
    assert rig.changes == []


DOWN = {"armed": True, "pwm1": 1650.0, "climb_command": -0.4}


def test_a_blocked_depth_port_is_an_alarm_that_wakes_the_monitors_and_outlasts_a_restart():
    rig = Rig(Puppet(channels=("roll", "accel_z"), submerged_only=True)).run(10, afloat, **DOWN)
    assert rig.last.reason == "the vehicle is at the surface"
    assert (rig.run(10, afloat, **DOWN).raised, rig.last.state) == ([("sensor.depth", "blocked")], "ok")
    assert "depth: blocked" in no_go(restarted(rig).run(30, afloat, armed=False))
    assert rig.run(10, lambda t: afloat(t, (t - 50) / 4), **DOWN).standing == {}


def test_a_finned_vehicle_that_flies_nose_down_at_the_surface_has_a_blocked_port():
    def flying(t):
        return afloat(t) | locked(t) | {"pitch": -15 + math.sin(3 * t)}

    rig = bare().run(45, flying)
    assert (rig.changes, rig.run(20, flying).raised) == ([], [("sensor.depth", "blocked")])


@pytest.mark.parametrize(
    "innocent",
    [
        pytest.param(lambda t: {"climb_command": -0.1}, id="driving at the surface"),
        pytest.param(lambda t: {"climb_command": -1.0 * (t % 20 < 3)}, id="short pushes"),
        pytest.param(lambda t: afloat(t, min(0.25, t / 20)), id="hovering just under"),
        pytest.param(lambda t: {"roll": math.sin(9 * t) / 5, "roll_rate": math.cos(9 * t)}, id="on a bench"),
        pytest.param(drawing(-10.5), id="dry, on a rolling deck"),
    ],
)
def test_thrust_at_the_surface_or_on_deck_is_no_blocked_port(innocent):
    assert bare().run(90, lambda t: afloat(t) | DOWN | innocent(t)).changes == []


def battery(low):
    return lambda t: {"voltage": (low(t) or 16.0) + 0.02 * math.sin(43 * t)}


@pytest.mark.parametrize("dip_s", [0.05, 0.5, 2.0])
def test_a_voltage_that_flickers_is_one_warning_until_it_has_held_for_a_minute(dip_s):
    rig = bare().run(30, battery(lambda t: 3.7 * (0 <= (t - 0.21) % 6 < dip_s)))
    steady = battery(lambda t: 0)
    assert [(each.part, each.label, each.severity) for each in rig.run(40, steady).on("alarm")] == [
        ("battery", "flickering", "warning")
    ]
    assert "voltage" in rig.engine.state.context.failed
    assert rig.run(30, steady).standing == {}


@pytest.mark.parametrize(
    "low",
    [
        pytest.param(lambda t: 10.5 * (t % 4 > 2), id="bursts of thrust"),
        pytest.param(lambda t: 0.4 * (t % 16 > 8), id="a kill switch"),
        pytest.param(lambda t: 0.6 + math.sin(5 * t) / 2, id="unwired"),
    ],
)
def test_sag_a_switch_and_an_unwired_input_are_no_flicker(low):
    assert bare().run(60, battery(low)).changes == []


def steering(jump, rate=10.0):
    return lambda t: {"yaw": wrapped(170 + rate * t + jump(t)), "yaw_rate": rate + math.sin(41 * t)}


@pytest.mark.parametrize("degrees", [80, -25, 179])
def test_a_heading_that_jumps_is_a_warning_that_latches_while_diagnosis_resumes(degrees):
    jumping = steering(lambda t: degrees * (t > 10))
    rig = Rig(Puppet(channels=("yaw", "yaw_rate"))).run(12, jumping)
    assert rig.last.state == "unknown"
    (alarm,) = rig.run(20, jumping).on("alarm")
    assert (alarm.part, alarm.label, alarm.severity) == ("heading", "heading_step", "warning")
    assert (alarm.measured["yaw step"], rig.last.state) == (pytest.approx(degrees, abs=1), "ok")
    rig.control("ack", alarm.id)
    assert rig.run(5, jumping).standing == {}


@pytest.mark.parametrize(
    "innocent",
    [
        pytest.param(steering(lambda t: 0, rate=200.0), id="a spin"),
        pytest.param(steering(lambda t: 90 * (t == 10)), id="one wild reading"),
        pytest.param(steering(lambda t: -40 * (t % 1), rate=40.0), id="a heading that is held"),
        pytest.param(steering(lambda t: random.Random(t).gauss(0, 6)), id="a noisy compass"),
        pytest.param(lambda t: steering(lambda t: 90 * (t > 10))(t) | afloat(t), id="at the surface"),
        pytest.param(
            lambda t: steering(lambda t: 180 * (t > 10))(t) | {"pitch": abs(t - 10) - 90}, id="straight down"
        ),
        pytest.param(
            lambda t: {"yaw": 30.0 * (t > 10.2) + math.sin(t), "yaw_rate": 600.0 * (t == 10.2) + math.cos(t)},
            id="a knock that the gyro felt",
        ),
    ],
)
def test_what_is_no_step_of_the_heading(innocent):
    assert bare().run(30, innocent).changes == []


@pytest.mark.parametrize("over_s", [10.1, 10.25, 10.4])
def test_a_tumble_through_the_vertical_between_two_checks_is_no_step(over_s):
    def tumbling(t):
        pitch = max(0, 90 - 200 * abs(t - over_s)) + math.sin(7 * t) / 2
        return steering(lambda t: 180 * (t > over_s))(t) | {"pitch": pitch}

    assert bare().run(20, tumbling).changes == []


def test_a_turn_during_a_silence_is_no_step():
    assert bare().run(10, steering(lambda t: 0)).wait(3).run(10, steering(lambda t: 120)).changes == []


def test_a_flicker_to_nothing_is_not_also_an_unwired_input():
    rig = bare(sensors=Sensors(low_voltage=11)).run(40, battery(lambda t: 0.3 * (t > 16 and t % 6 > 4)))
    assert rig.raised == [("sensor.battery", "flickering")]
