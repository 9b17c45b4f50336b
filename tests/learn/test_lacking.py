"""A navigation baseline goes on without a channel, in learning and in diagnosis."""

import math

import numpy as np
import pytest
from msgspec.structs import replace

from auvdiag.channels import ACCELERATIONS, ATTITUDE, RATES, wrapped
from auvdiag.engine import learning, offline
from auvdiag.learn.anomaly.navigation import learn_navigation
from auvdiag.simulator.quadrotor import dive
from logs import anomalies, changed, hovering, raised, torpedo, without, without_parts

PWMS = ("pwm1", "pwm2", "pwm3", "pwm4")


@pytest.fixture(scope="module")
def model():
    return without_parts(learn_navigation([list(dive(120, seed=seed)) for seed in range(2)]))


def offset(log, name, by, from_s=0.0):
    return changed(log, lambda it, t: it | {name: wrapped(it[name] + by)} if t >= from_s else it)


def with_dvl(log, lost=lambda t: False, speed=lambda t: 1.5):
    noise = iter(np.random.default_rng(len(log)).normal(0, 0.02, len(log)).tolist())
    return changed(log, lambda it, t: it if lost(t) else it | {"speed": speed(t) + next(noise)})


@pytest.mark.parametrize("names", [("pressure",), ("depth",), ("yaw",), ACCELERATIONS, RATES, PWMS[:1], PWMS])
@pytest.mark.parametrize("from_s", [0, 8])
def test_a_list_is_caught_and_nothing_else_while_channels_are_absent_or_have_stopped(model, names, from_s):
    log = without(dive(32, seed=50), names, from_s)
    diagnosis = offline.last_diagnosis(log, model)
    assert (diagnosis.state, diagnosis.reason) == ("ok", f"without {', '.join(names)}")
    at, alarm = anomalies(offset(log, "roll", 30, from_s=20), model)[0]
    assert at > 20
    assert alarm.channels[0] == "roll"
    assert set(names).isdisjoint(alarm.channels)


def test_a_failed_sensor_is_not_judged_and_the_rest_are(model):
    log = changed(dive(30, seed=50), lambda it, t: it | {"accel_z": 999.0} if t > 5 else it)
    assert anomalies(log, model) == []
    ((_, alarm),) = anomalies(offset(log, "pitch_rate", 5, from_s=20), model)
    assert alarm.channels[0] == "pitch_rate"


def test_what_a_lacking_channel_holds_changes_nothing(model):
    *_, view = learning.windows(dive(10, seed=50), model.card)
    lacking = ("depth", "roll_rate", "pwm2")
    spoilt = view.values.copy()
    spoilt[[model.card.channels.index(name) for name in lacking]] *= 3
    first, second = (model.predict(view._replace(values=it, lacking=lacking)) for it in (view.values, spoilt))
    assert second.probabilities == pytest.approx(first.probabilities, rel=0.01)
    assert model.predict(view._replace(values=spoilt)).probabilities[1] > 0.99


def test_a_brief_drop_out_is_not_filled_in_to_contradict_the_other_channels(model):
    def reason(lost_s):
        log = list(dive(20, seed=50))
        gap = without([it for it in log if 17 <= it.t < 17 + lost_s], ["yaw"])
        spoilt = [it for it in log if it.t < 17] + gap + [it for it in log if it.t >= 17 + lost_s]
        return offline.last_diagnosis(spoilt, model).reason

    assert (reason(0.2), reason(1.2)) == (None, "without yaw")


def test_with_too_little_left_there_is_no_verdict(model):
    log = without(dive(20, seed=50), (*ATTITUDE, *RATES, *ACCELERATIONS), from_s=8)
    assert offline.last_diagnosis(log, model).state == "unknown"


@pytest.mark.parametrize(
    ("names", "stopped"), [(("pressure",), False), ((*ATTITUDE, *RATES, *ACCELERATIONS), True)]
)
def test_a_sensors_alarm_says_that_diagnosis_has_stopped_only_if_it_has(model, names, stopped):
    ((_, alarm),) = raised(without(dive(20, seed=50), names, from_s=8), model)
    assert ("Diagnosis that needs it has stopped" in alarm.text) == stopped


def test_channels_that_are_too_slow_are_done_without(model):
    slow = ("depth", "pressure", *ACCELERATIONS, *PWMS)
    log = changed(dive(20, seed=50), lambda it, t: {k: it[k] for k in it if k not in slow or t % 1 < 0.01})
    diagnosis = offline.last_diagnosis(log, model)
    assert (diagnosis.state, diagnosis.reason) == ("ok", f"without {', '.join(slow)}")


@pytest.mark.parametrize("degrees", [15, 80, -170])
def test_a_heading_that_jumps_is_not_blamed_on_the_gyro(model, degrees):
    assert anomalies(offset(dive(25, seed=50), "yaw", degrees, from_s=12), model) == []


def test_an_attitude_that_settles_after_the_heading_has_jumped_is_not_blamed_on_a_gyro(model):
    def settling(values, t):
        return values | {"pitch_rate": values["pitch_rate"] + 4 * (12 < t < 21)}

    log = changed(offset(dive(35, seed=50), "yaw", 80, from_s=12), settling)
    assert [alarm.label for _, alarm in raised(log, model)] == ["heading_step"]


@pytest.mark.parametrize("bias", [5, 30])
def test_a_gyro_bias_is_caught_after_the_heading_has_jumped(model, bias):
    log = offset(offset(dive(35, seed=50), "yaw", 80, from_s=8), "yaw_rate", bias, from_s=20)
    at, alarm = anomalies(log, model)[0]
    assert (at > 20, alarm.channels[0]) == (True, "yaw_rate")


def test_a_sensor_that_grows_quieter_is_no_anomaly_and_one_that_grows_louder_is():
    def scaled(factor):
        return changed(hovering(200, 9), lambda it, t: it | {"roll": it["roll"] * (factor if t > 60 else 1)})

    model = learn_navigation([hovering(600, seed) for seed in range(3)])
    assert raised(scaled(0.05), model) == []
    assert {alarm.channels[0] for _, alarm in raised(scaled(8), model)} == {"roll"}


def test_the_offset_of_a_current_sensor_changes_nothing():
    def log(seed, rest_a):
        noise = iter(np.random.default_rng(seed + 99).normal(0, 0.3, 300).tolist())
        return changed(torpedo(300, seed), lambda it, _: it | {"current": rest_a + 4 + next(noise)})

    model = learn_navigation([log(seed, -11) for seed in range(3)])
    assert "current" in model.card.channels
    risks = [offline.last_diagnosis(log(5, rest_a), model).risk for rest_a in (-11, 0, 20)]
    assert risks == pytest.approx([risks[0]] * 3, rel=0.01)
    assert risks[0] < 0.5


@pytest.mark.parametrize(
    "lost", [lambda seed, t: seed == 0, lambda seed, t: t % 100 > 55], ids=["one", "all"]
)
def test_logs_that_lack_a_channel_or_lose_it_teach_that_channel_and_the_others(lost):
    logs = [with_dvl(torpedo(400, seed), lambda t, seed=seed: lost(seed, t)) for seed in range(3)]
    model = learn_navigation(logs)
    assert model.card.origin["seconds"] == 1200
    assert model.card.healthy["speed"] == pytest.approx((1.5, 1.5), abs=0.3)
    assert anomalies(with_dvl(torpedo(200, 5), lambda t: t % 50 > 30), model) == []
    slowed = with_dvl(torpedo(200, 5), speed=lambda t: 1.5 - (t > 100))
    assert anomalies(slowed, model)[0][1].channels[0] == "speed"


def test_what_is_only_seen_while_a_channel_is_lost_is_learnt():
    def log(seed):
        steep = hovering(900, seed, roll=lambda t: 15 * (t % 150 > 100))
        return with_dvl(steep, lambda t: t % 150 > 95 or t % 150 < 5)

    assert anomalies(log(9), learn_navigation([log(seed) for seed in range(2)])) == []


def test_a_channel_that_is_hardly_ever_read_is_left_out():
    logs = [with_dvl(torpedo(400, 0), lambda t: t > 30), torpedo(400, 1)]
    assert learn_navigation(logs).card.origin["left_out"] == {"speed": "too seldom read"}


def test_an_altimeter_is_kept_and_another_altitude_is_no_anomaly():
    def log(seed, cruise_m):
        noise = iter(np.random.default_rng(seed + 99).normal(0, 0.03, 900).tolist())
        height = {t: cruise_m + 6 * math.exp(-t / 15) + next(noise) for t in range(900)}
        return [replace(it, values=it.values | {"altitude": height[it.t]}) for it in torpedo(900, seed)]

    model = learn_navigation([log(0, 4)])
    assert "altitude" in model.card.channels
    assert anomalies(log(1, 30)[100:300], model) == []
