"""What needs no model: the hull, the autopilot's own warnings, the vehicle's state and users' limits."""

import csv
import math
import random

import pytest

from auvdiag import recordings
from auvdiag.engine import offline
from auvdiag.engine.setup import Setup
from auvdiag.events import AutopilotReport
from auvdiag.settings import Limit, Navigation, Sensors, Settings, Vehicle
from rig import Rig, swimming


def bare(**settings):
    return Rig(navigation=Navigation(), **settings)


def at_depth(depth):
    def change(t):
        metres = (depth(t) if callable(depth) else depth) + 0.01 * math.sin(29 * t)
        return {"depth": metres, "pressure": 1013 + 99 * metres}

    return change


def hull(hpa, celsius=lambda t: 25.0):
    noise = random.Random(0)
    return lambda t: {"hull_pressure": hpa(t) + noise.gauss(0, 0.2), "hull_temperature": celsius(t)}


def autopilot(rig, seconds, armed=True, text=None, **state):
    """Its state comes each second."""
    if text:
        rig.handle(AutopilotReport(at=rig.now, text=text))
    for _ in range(seconds):
        rig.handle(AutopilotReport(at=rig.now, **{"critical": False, "unhealthy": ()} | state))
        rig.run(1, at_depth(5 if armed else 0), armed=armed)
    return rig


def test_one_wet_reading_of_a_probe_is_critical_at_once_and_latches():
    rig = bare().run(5.1, leak=0).run(0.05, leak=1)
    assert [(each.part, each.label, each.severity) for each in rig.on("alarm")] == [
        ("hull", "leak", "critical")
    ]
    assert rig.run(70, leak=0).standing == {"hull": "leak"}
    rig.control("ack", "hull-1")
    assert rig.run(1, leak=0).standing == {}


@pytest.mark.parametrize(("hpa_s", "within_s"), [(0.6, 15), (0.05, 240)])
def test_pressure_that_rises_under_water_is_a_leak(hpa_s, within_s):
    rig = bare().run(30 + within_s, hull(lambda t: 700 + hpa_s * max(0, t - 30)))
    (alarm,) = rig.on("alarm")
    assert (alarm.label, alarm.severity, alarm.channels) == ("leak", "critical", ("hull_pressure",))
    assert alarm.measured["hull_pressure"] > alarm.expected["hull_pressure"] + 4


def test_warming_is_no_leak_though_the_thermometer_lags_and_nor_is_cooling():
    def warm(t):
        return 20 + 30 * (1 - math.exp(-max(0, t) / 300))

    assert bare().run(600, hull(lambda t: 1013 * (273 + warm(t)) / 293, lambda t: warm(t - 10))).changes == []
    assert bare().run(60, hull(lambda t: 1013 - t / 10, lambda t: 40 - t / 3)).changes == []


def test_a_vacuum_and_an_open_vent_on_deck_are_no_leak():
    vacuum = hull(lambda t: 1013 - 10 * t if t < 40 else min(1013, 613 + 50 * max(0, t - 60)))
    rig = bare().run(90, lambda t: vacuum(t) | at_depth(0)(t), armed=False)
    assert rig.run(30, hull(lambda t: 1013), armed=True).changes == []


def test_overheating_clears_once_the_hull_has_cooled():
    rig = bare().run(10, hull_temperature=63.0).run(10, hull_temperature=61.0)
    assert (rig.standing, rig.run(5, hull_temperature=55.0).standing) == ({"hull": "overheating"}, {})


def test_a_leak_by_text_probe_and_critical_state_is_one_alarm():
    rig = autopilot(bare(), 5).run(0.05, leak=1)
    for _ in range(3):
        autopilot(rig, 20, text="Leak Detected", critical=True)
    assert rig.changes == [("raised", "hull", "leak")]


@pytest.mark.parametrize(
    ("text", "part", "severity"),
    [
        ("Leak Detected", "hull", "critical"),
        ("Internal pressure critical!", "hull", "warning"),
        ("Internal temperature critical!", "hull", "warning"),
        ("Depth sensor error!", "depth", "critical"),
        ("EKF bad", "estimator", "warning"),
        ("Lost manual control", "link", "warning"),
        ("Crash detected", "vehicle", "critical"),
        ("Low battery", "battery", "critical"),
        ("Battery 1 is low 13.2V used 900 mAh", "battery", "critical"),
    ],
)
def test_each_failsafe_is_one_alarm_with_a_part_however_often_it_is_repeated(text, part, severity):
    rig = autopilot(bare(), 2)
    for _ in range(3):
        autopilot(rig, 20, text=text, critical=True)
    (alarm,) = rig.on("alarm")
    assert (alarm.part, alarm.severity) == (part, severity)
    assert text in alarm.text


def test_a_failsafe_clears_when_the_autopilot_leaves_its_critical_state():
    rig = autopilot(autopilot(bare(), 2), 60, text="Lost manual control", critical=True)
    assert (rig.standing, autopilot(rig, 5).standing) == ({"autopilot": "no_pilot"}, {})


@pytest.mark.parametrize(
    "text",
    ["Warning: Arming Checks Disabled", "EKF3 lane switch 1", "PreArm: Battery 1 is low", "#Gain is 75%"],
)
def test_chatter_is_no_alarm(text):
    assert autopilot(autopilot(bare(), 2), 10, text=text).changes == []


@pytest.mark.parametrize(
    ("state", "part"),
    [
        ({"critical": True}, "autopilot"),
        ({"unhealthy": ("compass", "gps")}, "compass"),
        ({"variances": {"compass": 1.2, "velocity": 0.9}}, "estimator"),
    ],
)
def test_the_autopilots_state_alarms_if_it_lasts_while_armed_and_clears_when_it_says_so(state, part):
    well = {"variances": {"compass": 1.4, "velocity": 0.1}}
    rig = autopilot(autopilot(bare(), 10, armed=False, **state), 5, **well)
    assert autopilot(autopilot(rig, 1, **state), 30, **well).changes == []
    assert [alarm.part for alarm in autopilot(rig, 10, **state).on("alarm")] == [part]
    assert autopilot(rig, 5, **well).standing == {}


def tilted(roll, pitch):
    return lambda t: {"roll": roll + math.sin(9 * t), "pitch": pitch + math.sin(7 * t) / 2}


@pytest.mark.parametrize(
    ("roll", "pitch", "capsized"), [(90, 0, 1), (-178, 20, 1), (45, 0, 0), (170, -89, 0)]
)
def test_lying_on_its_side_or_back_is_a_capsize_and_pointing_down_is_not(roll, pitch, capsized):
    assert bare().run(6, tilted(roll, pitch)).raised == [("vehicle", "capsized")] * capsized


def test_a_vehicle_that_flies_at_any_attitude_or_lies_on_deck_is_not_capsized():
    assert bare(vehicle=Vehicle(any_attitude=True)).run(10, tilted(178, 0)).changes == []
    assert bare().run(10, lambda t: tilted(178, 0)(t) | at_depth(0)(t)).changes == []


@pytest.mark.parametrize(
    ("told", "sinking"),
    [
        ({"pwm1": 1500.0}, 1),
        ({"pwm1": 1700.0, "climb_command": 0.8}, 1),
        ({"pwm1": 1700.0, "climb_command": -0.5}, 0),
        ({"pwm1": 1700.0}, 0),
        ({}, 0),
    ],
)
def test_going_down_is_sinking_only_where_the_commands_say_otherwise(told, sinking):
    rig = bare(sensors=Sensors(pwm_stopped=1500.0)).run(15, at_depth(lambda t: 2 + 0.4 * t), **told)
    assert rig.raised == [("vehicle", "sinking")] * sinking


def test_disarming_at_depth_is_an_alarm_until_it_is_armed_again():
    rig = bare().run(5, armed=True).run(7, armed=False)
    assert (rig.standing, rig.run(5, armed=True).standing) == ({"vehicle": "disarmed_at_depth"}, {})


def test_a_limit_has_the_users_own_name_severity_and_advice():
    limit = Limit(name="too_deep", channel="depth", above=95, for_s=2, severity="critical", advice="Ascend.")
    rig = bare(limit=(limit,)).run(20, at_depth(lambda t: 90 + t / 2))
    (alarm,) = rig.on("alarm")
    assert (alarm.label, alarm.severity, alarm.advice) == ("too_deep", "critical", "Ascend.")
    assert (alarm.expected, alarm.t) == ({"depth": 95}, pytest.approx(12.3, abs=0.5))
    assert rig.run(30, at_depth(lambda t: 110 - t / 2)).standing == {}


def test_a_limit_on_a_rate_of_change_is_not_fooled_by_the_wrap_of_a_heading():
    def turning(rate):
        limit = Limit(name="spinning", channel="yaw", above=30, below=-30, rate=True)
        return bare(limit=(limit,)).run(30, lambda t: {"yaw": (rate * t + 180) % 360 - 180}).raised

    assert (turning(20), turning(-40)) == ([], [("limit.spinning", "spinning")])


def test_a_limit_holds_beyond_the_sensors_configured_range():
    limited = bare(
        limit=(Limit(name="too_deep", channel="depth", above=5),), sensors=Sensors(range={"depth": (0, 3)})
    )
    assert ("limit.too_deep", "too_deep") in limited.run(5, depth=swimming(0)["depth"] + 1).raised


def raised_in(path):
    options = recordings.ReadOptions(profile=next(path.parent.glob("*.toml"), None))
    run = offline.run(recordings.read(path, options), Setup(Settings(), {}))
    return [
        body for _, messages in run for topic, body in messages if topic == "alarm" and body.event == "raised"
    ]


@pytest.mark.parametrize("vehicle", ["heavy", "standard"])
def test_each_simulated_leak_alarms_in_time(data, vehicle):
    with (data / "sitl" / vehicle / "labels.csv").open() as file:
        leaks = [row for row in csv.DictReader(file) if row["label"] == "leak"]
    assert len(leaks) == 2
    for row in leaks:
        (alarm,) = raised_in(data / "sitl" / vehicle / row["file"])
        assert alarm.label == "leak"
        assert -0.1 < alarm.uptime_s - float(row["from_s"]) < (20 if row["size"] else 1)


def test_healthy_logs_raise_only_what_they_bear_out(data):
    patterns = (
        "sitl/*/healthy/*.tlog",
        "sea/rov/*.csv",
        "sea/iver/*.csv",
        "sea/glider/2015-06-29*",
        "ardusub/*.[tB][lI]*",
    )
    paths = [path for pattern in patterns for path in sorted(data.glob(pattern))]
    assert len(paths) > 30
    assert [(path.name, alarm.headline) for path in paths for alarm in raised_in(path)] == [
        # A bare board, armed with no depth sensor and no joystick, whose link stalls once.
        ("bench.tlog", "Depth: sensor failed"),
        ("bench.tlog", "Navigation: stale"),
        ("bench.tlog", "Link: no ground station"),
        ("bench.tlog", "Estimator: unhealthy"),
        ("bench.tlog", "Link: no pilot"),
        ("robosub_dive.tlog", "Battery: low battery"),
    ]


@pytest.mark.parametrize("hpa", [5.0, 690.0, 720.0])
def test_one_wild_hull_pressure_is_no_leak(hpa):
    steady = hull(lambda t: 700)
    assert bare().run(10, steady).run(0.6, hull(lambda t: hpa)).run(20, steady).changes == []


@pytest.mark.parametrize(
    "where",
    [
        lambda t: at_depth(0.2)(t) | {"pwm1": 1700.0},
        at_depth(lambda t: 0.6 + 0.4 * math.sin(t)),
        lambda t: {"depth": None, "pressure": None},
    ],
)
def test_a_leak_is_found_afloat_between_waves_and_with_no_depth_and_stands_while_it_rises(where):
    leaking = hull(lambda t: 700 + 0.3 * t)
    rig = bare(sensors=Sensors(pwm_stopped=1500.0)).run(40, lambda t: leaking(t) | where(t))
    rig.control("ack", "hull-1")
    assert rig.run(90, lambda t: leaking(t) | where(t) | {"armed": False}).standing == {"hull": "leak"}


def test_overheating_hides_no_wet_reading():
    rig = bare().run(5.1, hull_temperature=70.0, leak=0).run(0.05, hull_temperature=70.0, leak=1)
    assert rig.raised == [("hull", "overheating"), ("hull", "leak")]


def test_one_reading_that_is_held_does_not_last():
    def slowly(t):
        return (
            {"altitude": 0.0 if t == 20 else 9.0, "voltage": 9.0 if t == 20 else 12.0} if t % 10 == 0 else {}
        )

    limit = Limit(name="low", channel="altitude", below=1)
    assert bare(limit=(limit,), sensors=Sensors(low_voltage=11)).run(50, slowly).changes == []


def test_a_flat_battery_alarms_though_it_rises_at_each_rest():
    rig = bare(sensors=Sensors(low_voltage=13)).run(15, lambda t: {"voltage": 13.05 if t % 4 < 0.6 else 12.0})
    assert rig.raised == [("sensor.battery", "low_battery")]


def test_swell_at_a_limit_is_one_alarm():
    limit = Limit(name="too_deep", channel="depth", above=20)
    assert len(bare(limit=(limit,)).run(90, at_depth(lambda t: 20 + math.sin(t * 0.6))).changes) == 1


def test_an_unhealthy_sensor_shows_on_deck_and_disarming_does_not_clear_it():
    rig = autopilot(bare(), 3, armed=False, unhealthy=("gyro", "gps"))
    assert rig.on("status")[-1].unhealthy == ["gyro"]
    assert autopilot(rig, 60, armed=False, unhealthy=("gyro",)).changes == [
        ("raised", "autopilot", "unhealthy")
    ]


def test_the_autopilots_all_clear_clears():
    rig = autopilot(autopilot(bare(), 2), 2, text="GCS Failsafe")
    assert (len(rig.standing), autopilot(rig, 5, text="GCS Failsafe Cleared").standing) == (1, {})
