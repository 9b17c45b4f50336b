import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from auvdiag import recordings
from auvdiag.engine import learning, offline
from auvdiag.errors import AuvdiagError
from auvdiag.evaluation.conditions import at_default_rates
from auvdiag.learn.anomaly.navigation import learn_navigation
from auvdiag.simulator.quadrotor import FAULTS, dive
from logs import changed, without_parts


@pytest.fixture(scope="module")
def model():
    return without_parts(learn_navigation([list(dive(120, seed=seed)) for seed in range(3)]))


def raised(samples, model):
    said = offline.diagnose(samples, model)
    return [body for topic, body in said if topic == "alarm" and body.event == "raised"]


def shifted(samples, name, by, from_t=0.0):
    return changed(samples, lambda it, t: it | {name: it[name] + by} if name in it and t >= from_t else it)


@pytest.mark.parametrize("loss", [0, 0.4])
def test_another_healthy_dive_raises_nothing(model, loss):
    kept = np.random.default_rng(0).random(2400) >= loss
    samples = list(itertools.compress(dive(120, seed=50), kept))
    assert not [alarm for alarm in raised(samples, model) if alarm.source == "nav"]
    assert offline.last_diagnosis(samples, model).state == "ok"


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_begun_mid_dive_alarms_within_half_a_minute(model, fault):
    first = raised(dive(50, seed=51, fault=fault, fault_at_s=20), model)[0]
    assert first.label == "anomaly"
    assert first.t > 20


@pytest.mark.parametrize(("name", "by"), [("yaw_rate", 5), ("roll_rate", -4), ("accel_z", 2)])
def test_the_channel_at_fault_is_named_first(model, name, by):
    diagnosis = offline.last_diagnosis(shifted(dive(30, seed=52), name, by, from_t=20), model)
    assert (diagnosis.state, diagnosis.label) == ("fault", "anomaly")
    assert diagnosis.reason.split()[1].rstrip(",") == name


@settings(max_examples=12)
@given(st.floats(0, 360), st.floats(-30, 30), st.floats(0, 50), st.floats(-3, 0))
def test_heading_air_pressure_depth_and_battery_change_nothing(model, heading, air_hpa, deeper_m, volts):
    def elsewhere(values, _):
        return values | {
            "yaw": (values["yaw"] + heading + 180) % 360 - 180,
            "pressure": values["pressure"] + air_hpa + 98.1 * deeper_m,
            "depth": values["depth"] + deeper_m,
            "voltage": values["voltage"] + volts,
        }

    samples = list(dive(12, seed=53))
    risk = offline.last_diagnosis(samples, model).risk
    assert offline.last_diagnosis(changed(samples, elsewhere), model).risk == pytest.approx(risk, rel=0.02)


def test_a_vehicle_that_ignores_its_thrust_commands_is_an_anomaly(model):
    def commands(values, t):
        return values | {name: values[name] + 120 for name in ("pwm3", "pwm4")} if t > 20 else values

    assert model.card.origin["follows_thrust"]
    assert offline.last_diagnosis(changed(dive(30, seed=54), commands), model).state == "fault"


def test_a_gyro_that_contradicts_the_attitude_is_told_from_odd_motion(model):
    def inconsistent(samples):
        *_, view = learning.windows(samples, model.card)
        prediction = model.predict(view)
        assert prediction.probabilities[1] > 0.5
        return prediction.inconsistent

    assert inconsistent(shifted(dive(30, seed=52), "roll_rate", 5, from_t=20))
    assert not inconsistent(dive(30, seed=51, fault="propeller_severe", fault_at_s=20))


def test_ardusubs_default_rates_are_judged_by_a_model_of_faster_logs(model):
    thinned = list(at_default_rates(dive(60, seed=50)))
    assert not [alarm for alarm in raised(thinned, model) if alarm.label in ("anomaly", "blind")]
    assert offline.last_diagnosis(thinned, model).state == "ok"


def test_a_wild_value_is_a_certain_anomaly_and_not_an_overflow():
    def with_heat(samples, heat):
        return changed(samples, lambda it, t: it | {"heat": heat + it["accel_x"] / 1000})

    model = learn_navigation([with_heat(dive(70, seed=1), 0)])
    assert offline.last_diagnosis(with_heat(dive(8, seed=1), 1e9), model).risk == pytest.approx(1)


def test_channels_at_several_rates_are_learnt_and_the_useless_left_out():
    def like_mavlink(values, t):
        step = round(t * 20)
        every = {"acc": 10, "pre": 10, "pwm": 10, "arm": 20, "vol": 10}
        due = {name: value for name, value in values.items() if step % every.get(name[:3], 2) == 0}
        return due | {"leak": 0, "used_mah": t} | ({"hull": values["roll"]} if step % 100 == 0 else {})

    logs = [changed(dive(150, seed=seed), like_mavlink) for seed in range(3)]
    model = learn_navigation(logs[:2], ignore=["pwm4"])
    assert model.card.rate_hz == 10
    assert {"accel_x", "pressure", "pwm1"} < set(model.card.channels)
    assert set(model.card.origin["left_out"]) == {"leak", "used_mah", "hull", "pwm4", "voltage", "armed"}
    assert raised(logs[2], model) == []
    assert offline.last_diagnosis(logs[2], model).state == "ok"
    assert [alarm.label for alarm in raised(shifted(logs[2][:800], "pitch_rate", 5, 30), model)] == [
        "anomaly"
    ]


@pytest.mark.parametrize(
    "names", [("depth",), ("roll", "pitch", "accel_x", "accel_y", "accel_z"), ("yaw", "pitch")]
)
def test_any_few_channels_will_do(names):
    log = changed(dive(90, seed=1), lambda it, _: {name: it[name] for name in names})
    model = learn_navigation([log, []])
    assert set(model.card.channels) == set(names) - {"yaw"}
    assert offline.last_diagnosis(log, model).state == "ok"


def test_time_disarmed_is_neither_learnt_nor_judged(model):
    log = changed(dive(200, seed=1), lambda it, t: it | {"armed": t < 30})
    with pytest.raises(AuvdiagError, match=r"too little data: .* 30 s with the vehicle armed.* needs 60 s"):
        learn_navigation([log])
    assert offline.last_diagnosis(log[:700], model).state == "unknown"


@pytest.mark.parametrize("log", [[], list(dive(0.1, seed=1)), list(dive(4, seed=1)), list(dive(50, seed=1))])
def test_too_little_data_is_refused(log):
    with pytest.raises(AuvdiagError, match="too little data"):
        learn_navigation([log])


def test_the_robosub_dive_learnt_on_its_first_half_is_quiet_but_for_injected_faults(data):
    samples = list(recordings.samples(data / "ardusub" / "robosub_dive.tlog"))
    model = without_parts(learn_navigation([[each for each in samples if 65 <= each.at < 238]]))
    second = [each for each in samples if 238 <= each.at < 412]
    assert len(raised(second, model)) <= 1
    early = [each for each in second if each.at < 275]
    assert raised(early, model) == []
    for name, by in (("roll_rate", 5), ("roll", 15)):
        assert [it.label for it in raised(shifted(early, name, by, early[-1].t - 10), model)] == ["anomaly"]


def test_haizhe_launches_are_learnt_without_their_pwm_levels(data):
    def dives(label):
        return [list(recordings.samples(path)) for path in recordings.find(data / "haizhe" / label)]

    def risks(logs):
        return [offline.last_diagnosis(log, model).risk for log in logs]

    healthy, biased = dives("Normal"), dives("PressureGain_constant")[:8]
    model = learn_navigation([log for number, log in enumerate(healthy) if number % 4])
    assert np.mean(np.subtract.outer(risks(biased), risks(healthy[::4])) > 0) > 0.85
    faster = changed(biased[0], lambda it, _: it | {"pwm1": it["pwm1"] + 40 * (it["pwm1"] > 1150)})
    assert risks([faster]) == risks(biased[:1])
