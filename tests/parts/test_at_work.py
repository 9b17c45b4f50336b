"""What an ROV meets at work is no anomaly, and being held is as grave as who is flying it."""

import functools
import math
import random

import pytest

from auvdiag.channels import ACCELERATIONS, RATES
from auvdiag.engine.tracks import Track
from auvdiag.engine.waves import Waves
from auvdiag.events import AutopilotReport
from auvdiag.simulator.rov import Fault, dive
from auvdiag.simulator.situations import Held, Launch, Load
from hovering import Flown, edited
from rig import Rig, swimming


@functools.cache
def held(down):
    return list(dive(60, seed=3, situations=[Held(25, sticks=(0, 0, down, 0, 0, 0))]))


def stuck(samples, *reports):
    return [alarm for alarm in Flown([*reports, *samples]).alarms if alarm.label == "stuck"]


@pytest.mark.parametrize(
    ("mode", "severity"),
    [("ALT_HOLD", "advisory"), ("GUIDED", "critical"), ("AUTO.MISSION", "critical"), ("MODE_7", "warning")],
)
def test_being_stuck_is_as_grave_as_who_is_flying(mode, severity):
    (alarm,) = stuck(held(1.0), AutopilotReport(at=0.0, mode=mode))
    assert alarm.severity == severity


def test_a_mode_is_no_evidence_of_a_pilot_whose_input_is_lost():
    lost = AutopilotReport(at=26.0, text="Lost manual control", priority=2)
    samples = [*held(1.0)[:260], lost, *held(1.0)[260:]]
    assert stuck(samples, AutopilotReport(at=0.0, mode="MANUAL"))[-1].severity == "warning"


def test_a_vehicle_that_is_held_down_is_not_told_to_stop_its_thrust():
    (alarm,) = stuck(held(-1.0))
    assert alarm.advice.startswith("Keep the thrust on")


def test_a_load_in_the_gripper_is_at_most_a_weight():
    flown = Flown(
        [AutopilotReport(at=0.0, mode="ALT_HOLD"), *dive(100, seed=3, situations=[Load(40, weight_n=6)])]
    )
    assert set(flown.named.values()) <= {"added_weight"}


@pytest.mark.parametrize(
    ("mode", "degrees", "count"), [("ALT_HOLD", 15, 0), ("ALT_HOLD", 40, 1), ("AUTO", 15, 1)]
)
def test_a_pilots_work_may_pitch_the_vehicle_but_only_so_far(mode, degrees, count):
    def pitched(t, values):
        more = degrees * min(max(t - 25, 0) / 5, 1)
        return dict.fromkeys((*RATES, *ACCELERATIONS)) | {"pitch": values["pitch"] - more}

    assert len(anomalies([AutopilotReport(at=0.0, mode=mode), *edited(dive(55, seed=3), pitched)])) == count


def anomalies(samples):
    return [alarm for alarm in Flown(samples).alarms if alarm.label == "anomaly"]


@pytest.mark.parametrize(("heave_m", "count"), [(0.2, 0), (0.0, 1)], ids=["in waves", "in calm water"])
def test_accelerations_that_leave_the_attitude_are_an_anomaly_only_in_calm_water(heave_m, count):
    def tossed(t, values):
        lift_m = heave_m * math.sin(1.5 * t) * min(t / 5, 1)
        moved = {"depth": values["depth"] + lift_m, "pressure": values["pressure"] + 100 * lift_m}
        return moved | {"accel_y": values["accel_y"] + 1.2 * (t > 30)}

    assert len(anomalies(edited(dive(50, seed=3), tossed))) == count


@pytest.mark.parametrize(("lasts_s", "count"), [(6, 0), (60, 1)])
def test_an_attitude_that_settles_after_the_launch_is_no_anomaly(lasts_s, count):
    samples = list(dive(50, seed=3, situations=[Launch()]))
    under_s = next(each.t for each in samples if each.t > 5 and each.values["depth"] > 0.5)

    def astray(t, values):
        return {"accel_x": values["accel_x"] + 1.5 * (under_s < t < under_s + lasts_s)}

    assert len(anomalies(edited(samples, astray))) == count


def test_a_list_under_manual_control_is_an_anomaly_later():
    def listing(t, values):
        return dict.fromkeys((*RATES, *ACCELERATIONS)) | {
            "roll": values["roll"] + 4 * min(max(t - 25, 0), 10)
        }

    samples = edited(dive(60, seed=3), listing)
    levelled, manual = (
        anomalies([AutopilotReport(at=0.0, mode=mode), *samples]) for mode in ("AUTO", "MANUAL")
    )
    assert levelled[0].t + 2 < manual[0].t


def test_a_flickering_depth_is_no_wave():
    assert anomalies(dive(50, seed=3, faults=[Fault("depth_flicker", 0, size=0.3)]))


@pytest.mark.parametrize(
    ("depth_at", "felt"),
    [
        (lambda t: 0.2 * math.sin(1.5 * t), True),
        (lambda t: 0.5 * abs(t - 15), False),
        (lambda t: random.Random(t).gauss(0, 0.3), False),
    ],
    ids=["waves", "a dive and a climb", "noise"],
)
def test_waves_are_told_from_manoeuvres_and_noise(depth_at, felt):
    waves, depth = Waves(), Track(0, 100, 1, 0, [])
    for index in range(300):
        depth.read_s, depth.value = index / 10, 10 + depth_at(index / 10)
        waves.follow(depth)
    assert waves.are_felt == felt


def test_slow_channels_that_stop_with_fast_ones_are_in_the_first_alarm():
    rig = Rig().run(40, lambda t: {"voltage": 12 + t / 100 if t % 2 == 0 else None})
    rig.run(15, lambda t: {"hull_temperature": 20 + t / 100}, **dict.fromkeys(swimming(0)))
    (alarm,) = [each for each in rig.on("alarm") if each.label == "stale"]
    assert alarm.part == "link" and {"roll", "voltage"} <= set(alarm.channels)
