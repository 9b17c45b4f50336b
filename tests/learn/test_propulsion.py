import pytest
from msgspec.structs import replace

from auvdiag import recordings
from auvdiag.learn.anomaly.navigation import learn_navigation
from auvdiag.recordings import ReadOptions
from logs import diver, raised, torpedo


@pytest.fixture(scope="module", params=[1.0, 5.0], ids=["1 Hz", "a row every 5 s"])
def vehicle(request):
    period_s = request.param
    logs = [torpedo(600 * period_s, seed, period_s) for seed in range(2)]
    return period_s, learn_navigation(logs, declared_commands=["rpm", "elevator"])


def named(log, model):
    return [(at, alarm) for at, alarm in raised(log, model) if alarm.label != "anomaly"]


def test_a_healthy_finned_vehicle_raises_nothing(vehicle):
    period_s, model = vehicle
    assert raised(torpedo(600 * period_s, 5, period_s), model) == []


def test_a_vehicle_that_is_driven_and_held_fast_is_stuck(vehicle):
    period_s, model = vehicle
    ((at, alarm),) = named(torpedo(130 * period_s, 5, period_s, aground_s=70 * period_s), model)
    assert (alarm.part, alarm.label, alarm.severity) == ("propulsion", "stuck", "critical")
    assert 70 < at / period_s < 90
    assert abs(alarm.measured["depth trend"]) < abs(alarm.expected["depth trend"]) / 10


def test_a_vehicle_that_rests_with_its_motor_off_is_not_stuck(vehicle):
    period_s, model = vehicle
    log = torpedo(130 * period_s, 5, period_s, aground_s=70 * period_s)
    log[70:] = [replace(each, values=each.values | {"rpm": 0.0}) for each in log[70:]]
    assert named(log, model) == []


def test_a_hovering_vehicle_that_thrusts_in_vain_is_warned_of():
    model = learn_navigation([diver(400, seed) for seed in range(2)])
    assert raised(diver(200, 5), model) == []
    alarms = [(at, it) for at, it in raised(diver(130, 5, snagged_s=80), model) if it.label == "stuck"]
    ((at, alarm),) = alarms
    assert (alarm.part, alarm.severity) == ("propulsion", "warning")
    assert 80 < at < 100


def test_an_actuator_that_stops_following_its_command_is_named(vehicle):
    period_s, model = vehicle
    at, alarm = raised(torpedo(130 * period_s, 5, period_s, jammed_s=70 * period_s), model)[0]
    assert (alarm.part, alarm.label) == ("rudder", "not_following")
    assert 70 < at / period_s < 95


def test_the_iver_is_stuck_well_before_its_own_flag(data):
    path, profile = data / "sea" / "iver" / "stuck.csv", data / "sea" / "iver" / "iver.toml"
    model = learn_navigation([list(recordings.read(path, ReadOptions(profile=profile, to_s=1400)))])
    log = list(recordings.read(path, ReadOptions(profile=profile)))
    alarms = [(at - log[0].at, alarm.label) for at, alarm in raised(log, model)]
    assert alarms[0][0] > 1534
    assert next(at for at, label in alarms if label == "stuck") < 1564


@pytest.mark.parametrize("lost", [None, -32.768])
def test_a_vehicle_is_stuck_though_its_dvl_has_lost_the_bottom(lost):
    def with_dvl(log, until_s):
        for step, each in enumerate(log):
            each.values["rpm"] += 200 * (step // 50 % 2)
            each.values["speed"] = each.values["rpm"] / 600 if each.t < until_s else lost
        return log

    logs = [with_dvl(torpedo(600, seed), 600) for seed in range(2)]
    model = learn_navigation(logs, declared_commands=["rpm", "elevator"])
    assert "speed" in model.card.propulsion.channels
    alarms = raised(with_dvl(torpedo(130, 5, aground_s=70), 40), model)
    (at,) = [at for at, alarm in alarms if alarm.label == "stuck"]
    assert 70 < at < 90
